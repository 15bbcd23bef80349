"""Histograms as densities."""

import math
from typing import Any, Self

import numpy as np

from mixtures.clustering.base import draw_rows
from mixtures.density.base import DensityEstimator
from mixtures.scales import Grain
from pgm.core.errors import PGMError, check_choice, check_count
from pgm.core.information import safe_log
from pgm.core.memory import require_memory
from pgm.core.types import Array
from pgm.estimators import Weights, parametrized, row_weights

_RULES = ("fd", "scott", "sturges", "sqrt")


@parametrized
class Histogram(DensityEstimator):
    """A density that is level within each cell of a grid, and zero outside it.

    Parameters
    ----------
    bins
        A count, a list of edges, one of numpy's rules ("fd", "scott", "sturges", "sqrt"), or "cv":
        the count with the least leave-one-out squared error, but no bin narrower than the values'
        rounding.

    Attributes
    ----------
    edges_, density_
        Each column's edges, and the density in each cell.

    >>> Histogram([0, 1, 3]).fit([[0.5], [2.0]]).density_.tolist()
    [0.5, 0.25]
    """

    bins: Any = "cv"

    def fit(self, X: Any, y: Any = None, sample_weight: Weights = None) -> Self:
        """Choose the edges, and count the rows."""
        rows = self._rows(X, fitting=True)
        numbers, weights = self._numbers(rows), row_weights(sample_weight, X, rows)
        numbers, weights = numbers[weights > 0], weights[weights > 0]
        self.edges_ = self._edges(numbers, weights)
        cells = math.prod(len(edges) + 1 for edges in self.edges_)
        require_memory(32 * cells, "The histogram", "Use fewer bins or columns, or KernelDensity.")
        self._counts = np.histogramdd(numbers, self.edges_, weights=weights)[0]
        if not np.isclose(self._counts.sum(), weights.sum(), rtol=1e-9, atol=0):
            raise PGMError("Some rows lie outside the given edges. Widen the edges.")
        volumes = math.prod(np.ix_(*map(np.diff, self.edges_)))
        self.density_ = self._counts / weights.sum() / volumes
        return self

    def _edges(self, numbers: Array, weights: Array) -> list[Array]:
        if np.ndim(self.bins):
            edges = np.array(self.bins, dtype=np.float64)
            if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
                raise PGMError(f"Edges must be two or more rising numbers, not {self.bins!r}.")
            return [edges] * numbers.shape[1]
        if isinstance(self.bins, str):
            check_choice("bins", self.bins, ("cv", *_RULES))
        else:
            check_count("bins", self.bins, least=1)
        if self.bins != "cv":
            return [np.histogram_bin_edges(own, self.bins) for own in numbers.T]
        steps = [Grain.of(own).step or 1.0 for own in numbers.T]
        most = min(4 * max(weights.sum(), len(numbers)) ** (1 / (numbers.shape[1] + 1)), 1000)
        counts = np.unique(np.geomspace(1, most, 40).astype(int))
        grids = (
            [_grid(own, step, count) for own, step in zip(numbers.T, steps, strict=True)]
            for count in counts
            if float(count + 2) ** numbers.shape[1] < 1e6 or count == 1
        )
        return min(grids, key=lambda edges: _risk(numbers, weights, edges))

    def _log_densities(self, numbers: Array) -> Array:
        lows, highs = np.transpose([edges[[0, -1]] for edges in self.edges_])
        inside = (numbers >= lows) & (numbers <= highs)
        return safe_log(self.density_[_cells(numbers, self.edges_)] * inside.all(axis=1))

    def _draw(self, count: int, rng: np.random.Generator) -> Array:
        cells = np.unravel_index(draw_rows(self._counts.ravel(), count, rng), self._counts.shape)
        pairs = zip(self.edges_, cells, strict=True)
        return np.column_stack([rng.uniform(edges[at], edges[at + 1]) for edges, at in pairs])


def _grid(values: Array, step: float, count: int) -> Array:
    """About `count` bins, each a whole number of steps wide, so rounded values fill them evenly."""
    n_steps = round(np.ptp(values) / step) + 1
    per_bin = math.ceil(n_steps / count)
    edges = values.min() + step * (per_bin * np.arange(math.ceil(n_steps / per_bin) + 1.0) - 0.5)
    edges[-1] = max(edges[-1], values.max())
    return edges


def _cells(numbers: Array, grid: list[Array]) -> tuple[Array, ...]:
    pairs = zip(grid, numbers.T, strict=True)
    return tuple(np.searchsorted(edges[1:-1], own, side="right") for edges, own in pairs)


def _risk(numbers: Array, weights: Array, grid: list[Array]) -> float:
    """Rudemo's estimate of the integrated squared error, up to a constant and a factor."""
    cells = np.ravel_multi_index(_cells(numbers, grid), [len(edges) - 1 for edges in grid])
    shares = np.bincount(cells, weights) / weights.sum()
    spans = np.ptp(numbers, axis=0)
    volume = np.prod([edges[1] - edges[0] for edges in grid] / np.where(spans, spans, 1.0))
    return float((2 - (weights.sum() + 1) * (shares @ shares)) / volume)
