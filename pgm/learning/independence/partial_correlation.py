"""Tests on what is left of x and y after regression on the given columns."""

import functools

import numpy as np

from pgm.core.memory import require_memory
from pgm.core.regression import EXACT, Moments, cholesky, rescaled
from pgm.core.threads import chunks, stop_if_abandoned
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.independence.contingency import CountTester
from pgm.learning.independence.testers import Outcomes, Tester, chi_square_outcomes

_CELLS_PER_BATCH = 2**20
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
        return chi_square_outcomes(*np.array([self._pillai(*query) for query in queries]).T)

    def _pillai(self, x: int, y: int, *given: int) -> tuple[float, float]:
        """Sum the squared canonical correlations of the residuals, stratum by stratum."""
        stop_if_abandoned()
        weights = self.table.row_weights
        kept = (weights > 0) & ~np.any([self.table.gaps(at) for at in (x, y, *given)], axis=0)
        if not kept.any():
            return 0.0, 0.0
        weights, strata, numbers = weights[kept], np.zeros(kept.sum(), np.int64), []
        for position in given:
            values = self.table.values[position][kept]
            if self._is_discrete[position]:
                strata = _split(strata, values)
            else:
                numbers.append(rescaled(values)[0])
        if self._is_discrete[x] and self._is_discrete[y]:
            numbers = [ramp for values in numbers for ramp in _ramps(values, weights, strata)]
        ends = [self.table.values[at][kept] for at in sorted((x, y), key=self._is_discrete.item)]
        x_at, codes = len(numbers), [end for end in ends if end.dtype.kind != "f"]
        y_at = x_at + (int(ends[0].max()) + 1 if len(codes) == 2 else 1)
        numbers += [rescaled(end)[0] for end in ends if end.dtype.kind == "f"]
        moments = _moments_by_stratum(np.array(numbers), codes, strata, weights)
        ranks, trace = _canonical_trace(moments.scatters, x_at, y_at)
        spare = moments.counts - 1 - ranks[0]
        varied = spare > np.maximum(*ranks[1:])  # Otherwise the fit is perfect on any data.
        return (spare * trace) @ varied, (ranks[1] * ranks[2]) @ varied


def _split(groups: Array, codes: Array) -> Array:
    """The groups of rows, split by a discrete column and numbered with none skipped."""
    groups = groups * (int(codes.max()) + 1) + codes
    if groups.max() > 8 * len(groups):
        return np.unique(groups, return_inverse=True)[1]
    return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]


def _ramps(values: Array, weights: Array, strata: Array) -> list[Array]:
    """A piecewise linear basis. The chance of a state is not a straight line in a number."""
    means = Moments.of(values[None], weights, strata, (strata.max() + 1,)).means
    values = values - means[strata, 0]
    knots = np.quantile(values, _KNOTS, weights=weights, method="inverted_cdf")
    return [values, *(np.maximum(values, knot) for knot in knots)]


def _moments_by_stratum(
    numbers: Array, codes: list[Array], strata: Array, weights: Array
) -> Moments:
    """The moments of the numbers, and then of an indicator for each state of the codes."""
    cells = functools.reduce(_split, codes, strata)
    n_strata, n_cells, n_numbers = strata.max() + 1, cells.max() + 1, len(numbers)
    width = n_numbers + sum(int(own.max()) + 1 for own in codes)
    n_bytes = 8 * (5 * n_strata * width**2 + n_cells * (2 * width + n_numbers**2))
    require_memory(n_bytes, "This test", "Give fewer columns, or pool states.")
    # Indicators are constant within a cell, so they need a value for each cell, not for each row.
    within, member = Moments.of(numbers, weights, cells, (n_cells,)), np.empty(n_cells, np.int64)
    member[cells] = np.arange(len(cells))
    terms, homes = [within.means.T], strata[member]
    for states in (own[member] for own in codes):
        # One state of each stratum gets no indicator, as the others determine it.
        implied = states[np.searchsorted(homes, homes)]
        terms.append((states == np.arange(int(states.max()) + 1)[:, None]) & (states != implied))
    moments = Moments.of(np.ascontiguousarray(np.vstack(terms)), within.counts, homes, (n_strata,))
    np.add.at(moments.scatters[:, :n_numbers, :n_numbers], homes, within.scatters)
    return moments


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
