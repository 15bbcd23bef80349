"""Kernel density estimation."""

import math
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from mixtures.clustering.base import draw_rows
from mixtures.density.base import DensityEstimator
from mixtures.density.bumps import bump_sums
from mixtures.scales import Grain, robust_spread
from pgm.core.errors import PGMError, check_choice, check_number
from pgm.core.information import safe_log
from pgm.core.labels import by_column
from pgm.core.types import Array
from pgm.estimators import Weights, parametrized, row_weights

_ROWS_TO_VALIDATE = 1500
_FARTHEST = 1e100  # so that distances can be squared
_LEAST_SHARE = 1e-100
_TRIED_FACTORS = 2.0 ** np.arange(1.5, -6.1, -0.25)


@parametrized
class KernelDensity(DensityEstimator):
    """A Gaussian bump on every row. `bandwidth_` is its standard deviation in each column.

    Parameters
    ----------
    bandwidth
        A number, one per column, "scott" or "silverman" (rules of thumb on each column's standard
        deviation), or "cv", which takes the best leave-one-out likelihood.

    >>> model = KernelDensity(1.0).fit([[0.0]])
    >>> round(math.exp(model.score([[0.0]])), 4)
    0.3989
    """

    bandwidth: Any = "cv"
    _: KW_ONLY
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Weights = None) -> Self:
        """Keep the rows, and choose the bandwidth."""
        rows = self._rows(X, fitting=True)
        numbers, weights = self._numbers(rows), row_weights(sample_weight, X, rows)
        self._points, copies = np.unique(numbers[weights > 0], axis=0, return_inverse=True)
        self._weights = np.bincount(copies.ravel(), weights[weights > 0])
        self._origin = np.median(self._points, axis=0)
        self.bandwidth_ = self._widths()
        return self

    def _widths(self) -> Array:
        size = self.n_features_in_
        if not isinstance(self.bandwidth, str):
            widths = np.ravel(by_column("bandwidth", self.bandwidth, self._input_names))
            given = [check_number("bandwidth", width, positive=True) for width in widths]
            if len(given) not in (1, size):
                raise PGMError(f"There are {size} columns, but {len(given)} bandwidths.")
            return np.resize(given, size)
        check_choice("bandwidth", self.bandwidth, ("cv", "scott", "silverman"))
        for position in np.flatnonzero(np.ptp(self._points, axis=0) == 0):
            raise PGMError(
                f"Column {self._column_names()[position]!r} is constant (n_samples="
                f"{len(self._points)} without repeats). Leave it out, or give a bandwidth."
            )
        if self.bandwidth == "cv":
            return self._validated()
        n_rows, moved = self._weights.sum(), self._points - self._origin
        squares = self._weights @ (moved - self._weights @ moved / n_rows) ** 2
        spreads = np.sqrt(squares / (n_rows - 1 if n_rows > 1 else n_rows))
        effective = n_rows if self.bandwidth == "scott" else n_rows * (size + 2) / 4
        return spreads * effective ** (-1 / (size + 4))

    def _validated(self) -> Array:
        """A row is left out with its copies, or repeated values would shrink the width to 0."""
        n_rows, size = self._points.shape
        some = np.random.default_rng(0).permutation(n_rows)[:_ROWS_TO_VALIDATE]
        rule = np.array([robust_spread(own) for own in self._points.T]) * len(some) ** (
            -1 / (size + 4)
        )
        points, weights = (self._points[some] - self._origin) / rule, self._weights[some]
        points = points.clip(-_FARTHEST, _FARTHEST)
        sums, nearest = bump_sums(points, weights, None, _TRIED_FACTORS, self.n_jobs)
        # One far outlier would otherwise widen every bump.
        nearest = np.minimum(nearest, 25 * np.quantile(nearest, 0.99, method="lower"))
        logs = np.log(sums) - nearest[:, None] / (2 * _TRIED_FACTORS**2)
        factor = _TRIED_FACTORS[(weights @ (logs - size * np.log(_TRIED_FACTORS))).argmax()]
        best = rule * factor * (len(some) / n_rows) ** (1 / (size + 4))
        return np.maximum(best, [Grain.of(own).step / 2 for own in self._points.T])

    def _log_densities(self, numbers: Array) -> Array:
        centres, points = (
            (own - self._origin) / self.bandwidth_ for own in (self._points, numbers)
        )
        shares = self._weights / self._weights.sum()
        if shares.min() < _LEAST_SHARE:
            # A far bump may outweigh the nearest, so the shares become distances on one more axis.
            centres = np.column_stack([centres, np.sqrt(-2 * safe_log(shares))])
            points, shares = np.pad(points, [(0, 0), (0, 1)]), np.ones(len(shares))
        sums, nearest = bump_sums(centres, shares, points, np.ones(1), self.n_jobs)
        volume = np.log(self.bandwidth_ * math.sqrt(2 * math.pi)).sum()
        return np.log(sums[:, 0]) - nearest / 2 - volume

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        centres = self._points[draw_rows(self._weights, count, rng)]
        return rng.normal(centres, self.bandwidth_)
