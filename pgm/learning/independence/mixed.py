"""The test for any columns. It keeps to straight lines unless the rows show a curve."""

from functools import cached_property

import numpy as np
import pandas as pd

from pgm.core.regression import rescaled
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.independence import pillai
from pgm.learning.independence.contingency import CountTester
from pgm.learning.independence.curvature import Curvature
from pgm.learning.independence.partial_correlation import FisherTester, fisher_outcomes
from pgm.learning.independence.shares import CORRELATION, DOF, SPARE, STATISTIC
from pgm.learning.independence.strata import Columns
from pgm.learning.independence.testers import Outcomes, Tester, chi_square_outcomes
from pgm.learning.independence.wild_values import tamed

_MANY_ROWS = 5000  # A test on fewer is too cheap for its answer to be kept.
_MISFIT_LEVEL = 0.01  # Splines replace the given lines if they fit an end better at this level.
_CURVE_FACTOR = 20  # so that looking for a curve adds at most a twentieth to the level
_WEAKEST_CURVE = 0.1  # Past this p-value a curve shows nothing, and the line's result stands.
# By how many ends are numbers, the p-value that needs no closer look. A spread that two numbers
# share can make a very small one by chance.
_SETTLED = np.array([np.inf, 1e-8, 1e-30])


class MixedTester(Tester):
    """G2 for discrete columns, Fisher's z for continuous ones, and Pillai's trace for a mix."""

    name = "mixed"

    def __init__(self, table: Table, n_jobs: int | None = None) -> None:
        super().__init__(table)
        self._n_jobs = n_jobs
        self._answers: dict[tuple[int, ...], list[float]] = {}
        counted, self._as_given = tamed(self.table.take(self.table.row_weights > 0))
        self._counted = counted
        self._is_discrete = np.array([column.is_discrete for column in counted.columns], bool)
        self._has_gaps = np.array(
            [counted.gaps(at).any() for at in range(len(counted.names))], bool
        )
        self._is_full_number = ~self._is_discrete & ~self._has_gaps & (counted.n_rows > 0)

    def outcomes(self, queries: Array) -> Outcomes:
        queries = np.hstack([queries[:, :2], self._as_given[queries[:, 2:]]])
        results = np.zeros((3, len(queries)))
        are_labels = self._is_discrete[queries].all(axis=1)
        if are_labels.any():
            results[:, are_labels] = self._counts.outcomes(queries[are_labels])
        are_straight = self._is_full_number[queries].all(axis=1)
        if are_straight.any():
            fisher, curvature = self._products
            own = (np.cumsum(self._is_full_number) - 1)[queries[are_straight]]
            results[:, are_straight] = fisher.outcomes(own)
            are_straight[np.flatnonzero(are_straight)[curvature.is_seen(own)]] = False
        if (others := ~are_labels & ~are_straight).any():
            results[:, others] = self._read_once(queries[others])
        return Outcomes(*results)

    @cached_property
    def _counts(self) -> CountTester:
        return CountTester(self.table, n_jobs=self._n_jobs)

    @cached_property
    def _products(self) -> tuple[FisherTester, Curvature]:
        """What answers for the numbers that have no gaps, with no pass over the rows."""
        names = self._counted.names
        table = self._counted.select(names[at] for at in np.flatnonzero(self._is_full_number))
        return FisherTester(table), Curvature(table)

    @cached_property
    def _columns(self) -> Columns:
        table, is_number = self._counted, ~self._is_discrete
        codes = np.empty((len(is_number), table.n_rows), np.int32)
        numbers = np.empty((is_number.sum(), table.n_rows))
        places = np.where(is_number, np.cumsum(is_number) - 1, -1)
        for at, values in enumerate(table.values):
            codes[at] = pd.factorize(values)[0] if is_number[at] else values
            if is_number[at]:
                numbers[places[at]] = rescaled(values)[0]
        n_levels = codes.max(axis=1, initial=0).astype(np.int64) + 1
        weights = np.array(table.row_weights, float)
        return Columns(codes, n_levels, self._has_gaps, places, numbers, weights)

    def _read_once(self, queries: Array) -> Array:
        """A search asks again from an edge's other end, and when it polls for colliders."""
        if self._counted.n_rows < _MANY_ROWS:
            return self._read_rows(queries)
        keys = [(x, y, *sorted(given)) for x, y, *given in queries.tolist()]
        if new := [key for key in dict.fromkeys(keys) if key not in self._answers]:
            self._answers |= zip(new, self._read_rows(np.array(new)).T.tolist(), strict=True)
        return np.array([self._answers[key] for key in keys]).T

    def _read_rows(self, queries: Array) -> Array:
        """The outcomes of the ends' lines, or of their ramps where those show far more."""
        queries = np.array(queries, np.int64, order="C")
        n_states = (self._columns.n_levels * self._is_discrete)[queries[:, :2]]
        turned = n_states[:, 0] > n_states[:, 1]
        queries[turned, :2] = queries[turned, 1::-1]
        results = self._of_lines(
            queries, pillai.traces(self._columns, queries, False, self._n_jobs)
        )
        n_numbers = (~self._is_discrete[queries[:, :2]]).sum(axis=1)
        again = np.flatnonzero(results[2] > _SETTLED[n_numbers])
        parts = pillai.traces(self._columns, queries[again], True, self._n_jobs)
        results[:, again] = self._of_lines(queries[again], parts)
        for part in parts[pillai.RAMPS :]:
            curved = _chi_square(part)
            curved[2] *= _CURVE_FACTOR * n_numbers[again]
            wins = curved[2] < np.minimum(results[2, again], _WEAKEST_CURVE)
            results[:, again[wins]] = curved[:, wins]
        return results

    def _of_lines(self, queries: Array, parts: Array) -> Array:
        """The outcomes of the ends' lines, given lines or splines as the rows call for."""
        x_misfit, y_misfit = (_chi_square(parts[pillai.MISFIT + end])[2] for end in range(2))
        # The chance of a state is never a straight line in a number.
        bends = self._is_discrete[queries[:, 0]] | (np.minimum(x_misfit, y_misfit) < _MISFIT_LEVEL)
        part = np.where(bends, parts[pillai.SPLINES], parts[pillai.LINES])
        fisher = fisher_outcomes(part[CORRELATION], np.maximum(part[SPARE] - 2, 0))
        return np.where(self._is_discrete[queries].any(axis=1), _chi_square(part), fisher)


def _chi_square(part: Array) -> Array:
    return np.array(chi_square_outcomes(part[STATISTIC], part[DOF]))
