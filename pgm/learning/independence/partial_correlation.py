"""Tests on what is left of x and y after regression on the given columns."""

from itertools import combinations_with_replacement

import numpy as np

from pgm.core.memory import require_memory
from pgm.core.threads import chunks
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.independence.contingency import CountTester
from pgm.learning.independence.testers import Outcomes, TableTester, chi_square_outcomes

_EXPLAINED = 1e-11  # With less than this share of its variance left, a term is determined.
_CELLS_PER_BATCH = 2**20
_KNOTS = np.linspace(0, 1, 7)[1:-1]


class FisherTester(TableTester):
    """Fisher's z of the partial correlation. Its `dof` is rows - given columns - 3."""

    name = "fisher_z"

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._weights = np.ones(table.n_rows) if table.weights is None else table.weights
        self._continuous = np.flatnonzero([not column.is_discrete for column in self.table.columns])
        self._values = np.empty((len(self._continuous), table.n_rows))
        for place, position in enumerate(self._continuous):
            self._values[place] = _rescaled(self.table.values[position])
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
            free = _whiten(scatter, n_given, 1, np.einsum("sii->si", scatter))
            correlation[part] = np.clip(scatter[:, -2, -1], -1 + 1e-16, 1 - 1e-16)
            spare = np.maximum(sizes - free[:, :n_given].sum(axis=1) - 3, 0)
            dof[part] = spare * free[:, n_given:].all(axis=1)
        z = np.arctanh(correlation) * np.sqrt(dof)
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
        values, weights = values.compress(kept, axis=1), self._weights[kept]
        if not len(weights):
            return np.zeros((len(values), len(values))), 0.0
        values -= values[:, :1].copy()  # A constant becomes exactly zero.
        values -= (values @ weights / weights.sum())[:, None]
        values *= np.sqrt(weights)
        return values @ values.T, weights.sum()


class MixedTester(TableTester):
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
        weights = np.ones(self.table.n_rows) if self.table.weights is None else self.table.weights
        kept = (weights > 0) & ~np.any([self.table.gaps(at) for at in (x, y, *given)], axis=0)
        if not kept.any():
            return 0.0, 0.0
        strata, controls = np.zeros(kept.sum(), np.int64), []
        for position in given:
            values = self.table.values[position][kept]
            if self._is_discrete[position]:
                strata = _renumbered(strata * int(self._n_states[position]) + values)
            elif self._is_discrete[x] and self._is_discrete[y]:
                controls += _ramps(values)
            else:
                controls.append(values)
        terms = [*controls, self.table.values[x][kept], self.table.values[y][kept]]
        scatter, scale, sizes, widths = _scatter_by_stratum(terms, strata, weights[kept])
        x_at, y_at = len(controls), len(controls) + widths[-2]
        free = _whiten(scatter, x_at, widths[-2], scale)
        rank, x_rank, y_rank = (part.sum(axis=1) for part in np.split(free, [x_at, y_at], axis=1))
        spare = sizes - 1 - rank
        varied = spare > np.maximum(x_rank, y_rank)  # Otherwise the fit is perfect on any data.
        trace = (scatter[:, x_at:y_at, y_at:] ** 2).sum(axis=(1, 2))
        return (spare * trace) @ varied, (x_rank * y_rank) @ varied


def _rescaled(values: Array) -> Array:
    """The values times a power of two, so that their squares neither overflow nor vanish."""
    return np.ldexp(values, -np.frexp(np.nanmax(np.abs(values), initial=0))[1])


def _renumbered(codes: Array) -> Array:
    """The codes with no number skipped."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def _ramps(values: Array) -> list[Array]:
    """A piecewise linear basis. The chance of a state is not a straight line in a number."""
    return [values, *(np.maximum(values, knot) for knot in np.quantile(values, _KNOTS))]


def _scatter_by_stratum(
    terms: list[Array], strata: Array, weights: Array
) -> tuple[Array, Array, Array, list[int]]:
    """Each stratum's centred scatter, with a discrete term as one indicator per state.

    Also the diagonal before centring, the strata's weights, and the width of each term.
    """
    sizes = np.bincount(strata, weights)
    member = np.empty(len(sizes), np.int64)
    member[strata] = np.arange(len(strata))
    entries: list[tuple[Array | int, Array | float]] = [(0, 1.0)]  # each term's slot and value
    widths = [1]
    for term in terms:
        if term.dtype.kind == "f":
            entries.append((sum(widths), _rescaled(term - term[member][strata])))
            widths.append(1)
        else:
            entries.append((sum(widths) + term.astype(np.int64), 1.0))
            widths.append(int(term.max()) + 1)
    width = sum(widths)
    require_memory(24 * len(sizes) * width**2, "This test", "Give fewer columns, or pool states.")
    cells = np.zeros(len(sizes) * width**2)
    for (row, left), (column, right) in combinations_with_replacement(entries, 2):
        at = strata * width**2 + (row * width + column)
        cells += np.bincount(at, weights * left * right, len(cells))
    upper = cells.reshape(-1, width, width)
    raw = upper + np.triu(upper, 1).transpose(0, 2, 1)
    scatter = raw[:, 1:, 1:] - raw[:, 1:, :1] * raw[:, :1, 1:] / raw[:, :1, :1]
    return scatter, np.einsum("sii->si", raw)[:, 1:], sizes, widths[1:]


def _whiten(scatter: Array, n_given: int, n_x: int, scale: Array) -> Array:
    """Regress the first terms out of a stack of scatter matrices, in place.

    The `n_x` terms that follow are made orthonormal, and so are the rest, which leaves
    correlations between the two groups. Returns which terms were not determined by earlier ones.
    """
    width, floor = scatter.shape[1], _EXPLAINED * scale
    free = np.empty(floor.shape, bool)
    for term in range(width):
        free[:, term] = scatter[:, term, term] > floor[:, term]
        factor = np.where(free[:, term], scatter[:, term, term], np.inf)[:, None] ** -0.5
        scatter[:, term] *= factor
        scatter[:, :, term] *= factor
        later = slice(term + 1, n_given + n_x if 0 <= term - n_given < n_x else width)
        slopes = scatter[:, later, term].copy()
        scatter[:, later] -= slopes[:, :, None] * scatter[:, None, term]
        scatter[:, :, later] -= scatter[:, :, term, None] * slopes[:, None]
    return free
