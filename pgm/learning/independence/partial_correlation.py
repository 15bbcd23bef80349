"""Tests on what is left of x and y after regression on the given columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pgm.core.memory import require_memory
from pgm.core.regression import EXACT, Moments, cholesky, rescaled
from pgm.core.threads import chunks, thread_map
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.independence.contingency import CountTester
from pgm.learning.independence.testers import Outcomes, Tester, chi_square_outcomes

_CELLS_PER_BATCH = 2**20
_THREADS_FROM_ROWS = 10_000  # With fewer, a test is mostly Python.
_REMEDY = "Give fewer columns, or pool states."
_KNOTS = np.linspace(0, 1, 7)[1:-1]


class FisherTester(Tester):
    """Fisher's z of the partial correlation. Its `dof` is rows - given columns - 3."""

    name = "fisher_z"

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._weights = table.row_weights
        self._continuous = np.flatnonzero([not column.is_discrete for column in self.table.columns])
        self._values = np.empty((len(self._continuous), table.n_rows))
        for place, position in enumerate(self._continuous):
            counted = np.where(self._weights > 0, self.table.values[position], 0)
            self._values[place] = rescaled(counted)[0]
        self._shared = None if np.isnan(self._values).any() else self._scatter(self._values)

    def is_feasible(self, queries: Array) -> Array:
        return np.full(len(queries), queries.shape[1] + 1 < self.table.total_weight)

    def outcomes(self, queries: Array) -> Outcomes:
        from scipy.special import ndtr

        n_given = queries.shape[1] - 2
        terms = np.searchsorted(self._continuous, np.roll(queries, -2, axis=1))
        correlation, dof = np.zeros(len(queries)), np.zeros(len(queries))
        for part in chunks(len(queries), 1 + _CELLS_PER_BATCH // queries.shape[1] ** 2):
            scatter, sizes = self._scatters(terms[part])
            factor = cholesky(scatter)
            free = np.einsum("sii->si", factor) > 0
            left = np.hypot(factor[:, -1, -2], factor[:, -1, -1])  # of y, before x is given
            free[:, -1] = left**2 > EXACT * scatter[:, -1, -1]
            correlation[part] = factor[:, -1, -2] / np.where(free[:, -1], left, np.inf)
            spare = np.maximum(sizes - free[:, :n_given].sum(axis=1) - 3, 0)
            dof[part] = spare * free[:, n_given:].all(axis=1)
        z = np.arctanh(np.clip(correlation, -1 + 1e-16, 1 - 1e-16)) * np.sqrt(dof)
        return Outcomes(z, dof, 2 * ndtr(-np.abs(z)))

    def _scatters(self, terms: Array) -> tuple[Array, Array]:
        """For each row of `terms`, the scatter matrix and weight of the rows that have them all."""
        if self._shared is not None:
            scatter, size = self._shared
            return scatter[terms[:, :, None], terms[:, None, :]], np.full(len(terms), size)
        scatters, sizes = zip(*(self._scatter(self._values[row]) for row in terms), strict=True)
        return np.array(scatters), np.array(sizes)

    def _scatter(self, values: Array) -> tuple[Array, float]:
        kept = ~np.isnan(values).any(axis=0) & (self._weights > 0)
        moments = Moments.ungrouped(values.compress(kept, axis=1), self._weights[kept])
        return moments.scatters, float(moments.counts)


class MixedTester(Tester):
    """G2 for discrete columns, Fisher's z for continuous ones, and Pillai's trace for a mix."""

    name = "mixed"

    def __init__(self, table: Table, n_jobs: int | None = None) -> None:
        super().__init__(table)
        self._counts, self._fisher = CountTester(table, n_jobs=n_jobs), FisherTester(table)
        self._is_discrete = np.array([column.is_discrete for column in self.table.columns])
        self._n_jobs = n_jobs if table.n_rows >= _THREADS_FROM_ROWS else 1
        counted = self.table.take(self.table.row_weights > 0)
        self._weights = counted.row_weights
        self._values = [
            own if own.dtype.kind != "f" else rescaled(own)[0] for own in counted.values
        ]
        gaps = map(counted.gaps, range(len(counted.names)))
        self._gaps = {at: own for at, own in enumerate(gaps) if own.any()}

    def outcomes(self, queries: Array) -> Outcomes:
        kinds = self._is_discrete[queries]
        discrete, continuous = kinds.all(axis=1), ~kinds.any(axis=1)
        results = np.zeros((3, len(queries)))
        for chosen, test in (
            (discrete, self._counts.outcomes),
            (continuous, self._fisher.outcomes),
            (~discrete & ~continuous, self._pillai_outcomes),
        ):
            if chosen.any():
                results[:, chosen] = test(queries[chosen])
        return Outcomes(*results)

    def _pillai_outcomes(self, queries: Array) -> Outcomes:
        results = thread_map(lambda own: self._pillai(*own), queries.tolist(), self._n_jobs)
        return chi_square_outcomes(*np.array(results).T)

    def _pillai(self, x: int, y: int, *given: int) -> tuple[float, float]:
        """Sum the squared canonical correlations of the residuals, stratum by stratum."""
        gaps = [self._gaps[at] for at in (x, y, *given) if at in self._gaps]
        kept = ~np.any(gaps, axis=0) if gaps else slice(None)
        weights = self._weights[kept]
        if not len(weights):
            return 0.0, 0.0
        labels = (self._values[at][kept] for at in given if self._is_discrete[at])
        strata = _split(np.zeros(len(weights), np.int64), labels)
        numbers = [self._values[at][kept] for at in given if not self._is_discrete[at]]
        if self._is_discrete[x] and self._is_discrete[y]:
            numbers = [ramp for values in numbers for ramp in _ramps(values, weights, strata)]
        ends = [self._values[at][kept] for at in sorted((x, y), key=self._is_discrete.item)]
        x_at, codes = len(numbers), [end for end in ends if end.dtype.kind != "f"]
        numbers += [end for end in ends if end.dtype.kind == "f"]
        cells = _Cells.of(np.array(numbers), codes, strata, weights)
        if len(codes) == 1:
            ranks, trace = _explained_share(cells)
        else:
            y_at = x_at + (int(codes[0].max()) + 1 if codes else 1)
            ranks, trace = _canonical_trace(cells.scatters(cells.states), x_at, y_at)
        spare = cells.summed(cells.within.counts) - 1 - ranks[0]
        varied = spare > np.maximum(*ranks[1:])  # Otherwise the fit is perfect on any data.
        return (spare * trace) @ varied, (ranks[1] * ranks[2]) @ varied


def _split(groups: Array, columns: Iterable[Array]) -> Array:
    """The groups of rows, split by some discrete columns and numbered with none skipped."""
    for codes in columns:
        groups = groups * (int(codes.max()) + 1) + codes
        if groups.max() > 8 * len(groups):
            groups = np.unique(groups, return_inverse=True)[1]
    return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]


def _ramps(values: Array, weights: Array, strata: Array) -> list[Array]:
    """A piecewise linear basis. The chance of a state is not a straight line in a number."""
    means = Moments.of(values[None], weights, strata, (strata.max() + 1,)).means
    values = values - means[strata, 0]
    if weights.min() == weights.max():  # Sorting alone is far quicker.
        shares = np.arange(1, len(values) + 1) / len(values)
        knots = np.sort(values)[np.searchsorted(shares, _KNOTS)]
    else:
        knots = np.quantile(values, _KNOTS, weights=weights, method="inverted_cdf")
    return [values, *(np.maximum(values, knot) for knot in knots)]


class _Cells(NamedTuple):
    """The rows of each stratum, split by the discrete ends of a test."""

    within: Moments  # of the numbers, in each cell
    strata: Array  # of each cell, ascending
    states: list[Array]  # of each cell, for each discrete end

    @staticmethod
    def of(numbers: Array, codes: list[Array], strata: Array, weights: Array) -> "_Cells":
        cells = _split(strata, codes)
        member = np.empty(cells.max() + 1, np.int64)
        member[cells] = np.arange(len(cells))
        require_memory(8 * len(member) * len(numbers) ** 2, "This test", _REMEDY)
        within = Moments.of(numbers, weights, cells, (len(member),))
        return _Cells(within, strata[member], [own[member] for own in codes])

    def summed(self, values: Array) -> Array:
        """The cells' values, added up in each stratum."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.strata, prepend=-1)))

    def scatters(self, ends: Sequence[Array] = ()) -> Array:
        """Each stratum's scatter of the numbers, and then of an indicator for each end's states."""
        (n_cells, n_numbers), n_strata = self.within.means.shape, self.strata[-1] + 1
        width = n_numbers + sum(int(own.max()) + 1 for own in ends)
        require_memory(8 * width * (5.0 * n_strata * width + 2 * n_cells), "This test", _REMEDY)
        # Indicators are constant within a cell, so they need a value for each cell, not each row.
        terms = [self.within.means.T]
        for states in ends:
            # One state of each stratum gets no indicator, as the others determine it.
            implied = states[np.searchsorted(self.strata, self.strata)]
            terms.append(
                (states == np.arange(int(states.max()) + 1)[:, None]) & (states != implied)
            )
        values = np.ascontiguousarray(np.vstack(terms))
        scatters = Moments.of(values, self.within.counts, self.strata, (n_strata,)).scatters
        scatters[:, :n_numbers, :n_numbers] += self.summed(self.within.scatters)
        return scatters


def _explained_share(cells: _Cells) -> tuple[list[Array], Array]:
    """`_canonical_trace` for a number and a label, by analysis of covariance.

    It needs no indicators, whose cost grows as the cube of the number of states.
    """
    before, after = (
        np.einsum("sii->si", cholesky(own)) ** 2
        for own in (cells.scatters(), cells.summed(cells.within.scatters))
    )
    n_given, n_within = (np.count_nonzero(own[:, :-1], axis=1) for own in (before, after))
    n_free = np.maximum(np.bincount(cells.strata) - 1 + n_within - n_given, 0)
    varies = before[:, -1] > 0
    left = np.divide(after[:, -1], before[:, -1], np.ones(len(before)), where=varies)
    return [n_given, varies, n_free], 1 - left


def _canonical_trace(scatters: Array, x_at: int, y_at: int) -> tuple[list[Array], Array]:
    """The ranks of the given, x and y terms, and the sum of squared canonical correlations."""
    factor, n_y = cholesky(scatters), scatters.shape[1] - y_at
    residuals = factor[:, y_at:, x_at:]  # of y, in coordinates of which the first span those of x
    floors = EXACT * np.einsum("sii->si", scatters)[:, y_at:]
    residuals[(residuals**2).sum(axis=2) <= floors] = 0
    axes = np.eye(y_at - x_at, residuals.shape[2])[None].repeat(len(factor), axis=0)
    both = np.concatenate([residuals, axes], axis=1)
    second = cholesky(both @ both.transpose(0, 2, 1))
    free, y_free = np.einsum("sii->si", factor) > 0, np.einsum("sii->si", second)[:, :n_y] > 0
    ranks = [part.sum(axis=1) for part in (free[:, :x_at], free[:, x_at:y_at], y_free)]
    return ranks, (second[:, n_y:, :n_y] ** 2).sum(axis=(1, 2))
