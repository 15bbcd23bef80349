"""Estimating a logistic CPD that has continuous parents, which no counts summarise.

The fit reads the rows, and keeps only the posterior's mode and curvature (Laplace's approximation).
That Gaussian is the prior for any later rows. Its numbers are the *terms*: a row for each
intercept, then for each state of a discrete parent, then for each continuous one in standard units.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import scipy

from pgm.core.errors import PGMError
from pgm.core.multinomial import Basis, Cases, maximise
from pgm.core.regression import rescaled
from pgm.core.types import Array, Name
from pgm.factors.logistic_fit import Design, LogisticFit

_WILD = 7.0  # median absolute deviations, beyond which a value does not stretch the unit
_LEAST_UNIT = 1e-7  # of the standard deviation


@dataclass(frozen=True, eq=False)
class FamilyRows:
    """The statistics of a label with continuous parents. No CPD keeps any."""

    counts: Array  # by discrete parent and state
    cells: Array  # each row's flat place in `counts`
    values: Array  # by row and continuous parent
    weights: Array

    @classmethod
    def of(cls, shape: tuple[int, ...], cells: Array, values: Array, weights: Array) -> Self:
        """The rows, with their counts in this shape."""
        counts = np.bincount(cells, weights, int(np.prod(shape))).reshape(shape).astype(float)
        return cls(counts, cells, values, weights)

    def __add__(self, other: "FamilyRows") -> "FamilyRows":
        parts = ((vars(self)[key], vars(other)[key]) for key in ("cells", "values", "weights"))
        return FamilyRows(self.counts + other.counts, *map(np.concatenate, parts))

    def __mul__(self, factor: float) -> "FamilyRows":
        return replace(self, counts=self.counts * factor, weights=self.weights * factor)


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionFit(LogisticFit):
    """What such a CPD rests on, beside its own numbers, which are the mode."""

    centres: Array  # of the continuous parents
    units: Array
    root: Array  # of the flattened terms' covariance, which is this times its transpose
    imputed: None = field(default=None, kw_only=False)  # The doubt that gaps add is in `root`.

    @property
    def statistics(self) -> FamilyRows:  # type: ignore[override]
        """The earlier rows are gone, and `root` stands for them."""
        none = np.zeros(0, np.int64)
        return FamilyRows(self.counts, none, np.zeros((0, len(self.units))), np.zeros(0))

    def check(self, name: Name, n_parents: int, n_terms: int) -> None:
        """Refuse what a faulty file may hold."""
        if not self.centres.shape == self.units.shape == (n_parents,) or self.units.min() <= 0:
            raise PGMError(
                f"The fit of {name!r} needs a centre and a positive unit per continuous parent."
            )
        if self.root.ndim != 2 or len(self.root) != n_terms:
            raise PGMError(f"The root in the fit of {name!r} must be a matrix of {n_terms} rows.")

    def scaled(self, factor: float) -> "RegressionFit":
        return replace(self, counts=self.counts * factor, root=self.root / np.sqrt(factor))

    def resting_on(self, complete: Array | None) -> "RegressionFit":
        """`root` allows for gaps, so `complete` is kept only to say that no row was whole."""
        return replace(self, complete=None if complete is None or complete.any() else complete)

    def widened(self, terms: Array) -> "RegressionFit":
        """With the spread between estimates from several fillings of the gaps (Rubin 1987)."""
        n, flat = len(terms), terms.reshape(len(terms), -1)
        between = (flat - flat.mean(axis=0)) * np.sqrt((1 + 1 / n) / (n - 1))
        return replace(self, root=np.linalg.qr(np.vstack([self.root.T, between]))[1].T)

    def standardised(self, terms: Array, n_intercepts: int) -> Array:
        """Terms in the parents' own units, in standard ones."""
        terms, slopes = terms.copy(), terms[-len(self.units) :]
        terms[:n_intercepts] += self.centres @ slopes
        terms[-len(self.units) :] *= self.units[:, None]
        return terms

    def in_own_units(self, terms: Array, n_intercepts: int) -> Array:
        """The inverse of `standardised`, for any number of sets of terms."""
        terms, first = terms.copy(), terms.shape[-2] - len(self.units)
        terms[..., first:, :] /= self.units[:, None]
        terms[..., :n_intercepts, :] -= (self.centres @ terms[..., first:, :])[..., None, :]
        return terms


def first_fit(
    rows: FamilyRows, design: Design, held: LogisticFit, flat: float, slopes: Sequence[Array]
) -> tuple[Array, RegressionFit]:
    """The terms, and their fit. `held` has the imaginary rows, which lie at the centres.

    An intercept's prior has the deviation `flat`. `slopes` has the bases of the slopes' priors.
    """
    k, pseudo_counts = design.shape[-1] - 1, held.pseudo_counts.reshape(-1, design.shape[-1])
    centres, units = np.array([_standard(own, rows.weights) for own in rows.values.T]).T
    basis = Basis([flat * np.eye(len(pseudo_counts) * k), *design.bases, *slopes]).matrix
    fit = RegressionFit(
        rows.counts, held.prior, held.method, centres=centres, units=units, root=basis
    )
    cases = _cases(rows, design, fit)
    columns = np.zeros((len(pseudo_counts), cases.columns.shape[1]), np.int32)
    values = np.zeros(columns.shape)
    columns[:, -1], values[:, -1] = np.arange(len(columns)), 1.0
    imaginary = Cases(np.zeros(len(columns), np.int64), columns, values, pseudo_counts)
    cases = Cases(*map(np.concatenate, zip(cases, imaginary, strict=True)))
    return _posterior(cases, np.zeros((len(basis) // k, k)), fit)


def later_fit(
    rows: FamilyRows, design: Design, terms: Array, fit: RegressionFit
) -> tuple[Array, RegressionFit]:
    """The terms and their fit, after more rows."""
    return _posterior(_cases(rows, design, fit), terms, replace(fit, counts=rows.counts))


def _posterior(cases: Cases, centre: Array, fit: RegressionFit) -> tuple[Array, RegressionFit]:
    start = np.zeros((1, centre.shape[1])), np.zeros(fit.root.shape[1])
    mode = maximise(cases, Basis([fit.root]), *start, centre=centre.ravel())
    root = scipy.linalg.solve_triangular(mode.root, fit.root.T, lower=True).T
    return mode.slopes, replace(fit, root=root)


def _cases(rows: FamilyRows, design: Design, fit: RegressionFit) -> Cases:
    """The intercepts are columns like any other, since a later prior ties them to the slopes."""
    shape, n_rows, n_slopes = design.shape, len(rows.cells), len(fit.units)
    codes = np.unravel_index(rows.cells, shape)
    n_intercepts = int(np.prod(shape[: design.n_table_parents]))
    starts = n_intercepts + design.starts
    columns = np.empty((n_rows, 1 + len(design.axes) + n_slopes), np.int32)
    columns[:, 0] = rows.cells // np.prod(shape[design.n_table_parents :])
    for place, axis in enumerate(design.axes):
        columns[:, 1 + place] = starts[place] + codes[axis]
    columns[:, -n_slopes:] = starts[-1] + np.arange(n_slopes)
    values = np.ones(columns.shape)
    values[:, -n_slopes:] = (rows.values - fit.centres) / fit.units
    counts = np.zeros((n_rows, shape[-1]))
    counts[np.arange(n_rows), codes[-1]] = rows.weights
    return Cases(np.zeros(n_rows, np.int64), columns, values, counts)


def _standard(values: Array, weights: Array) -> tuple[float, float]:
    """A centre and a unit, which a few wild values do not decide."""
    if not len(values):
        return 0.0, 1.0
    (values, power), shares = rescaled(values), weights / weights.sum()
    offsets = values - (middle := _median(values, shares))
    reach = _WILD * _median(abs(offsets), shares) or np.inf
    tame = offsets.clip(-reach, reach)
    deviation, whole = (np.sqrt(shares @ (own - shares @ own) ** 2) for own in (tame, offsets))
    unit = max(deviation, _LEAST_UNIT * whole) or 1.0
    return np.ldexp(middle + shares @ tame, power), np.ldexp(unit, power)


def _median(values: Array, shares: Array) -> float:
    order = np.argsort(values)
    middles = np.searchsorted(np.cumsum(shares[order]), [0.5 - 1e-9, 0.5 + 1e-9])
    return float(values[order[middles]].mean())
