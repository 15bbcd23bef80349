"""Tests on contingency tables: G2, Pearson's chi-square, and G2 by permutation."""

import math

import numpy as np

from pgm.core.errors import PGMError, TooLarge, check_count, listing
from pgm.core.jit.kernels import kernel
from pgm.core.memory import memory_limit, require_memory
from pgm.core.threads import chunks, stop_if_abandoned, thread_count, thread_map
from pgm.core.types import Array, RandomState
from pgm.data.counting.counter import counter_of
from pgm.data.counting.tallies import call_tally
from pgm.data.table import Table
from pgm.learning.independence.testers import Outcomes, Tester, chi_square_outcomes

_CELLS_PER_CALL = 2**23  # rows read, or counts made
_CELLS_PER_DRAW = 2**20
_MOST_DRAWN_CELLS = 2**31  # some minutes of work
_MOST_SHUFFLED_ROWS = 10**9  # numpy's limit on a hypergeometric draw


class CountTester(Tester):
    """G2, or with `pearson` chi-square, summed over the strata that the given columns make."""

    def __init__(self, table: Table, pearson: bool = False, n_jobs: int | None = None) -> None:
        super().__init__(table)
        self._counter = counter_of(self.table)
        self.name = "chi2" if pearson else "g2"
        self._pearson, self._n_jobs = pearson, n_jobs

    def outcomes(self, queries: Array) -> Outcomes:
        queries = np.ascontiguousarray(queries, np.int64)
        statistic, dof = np.zeros(len(queries)), np.zeros(len(queries))
        counter = self._counter
        columns, others = np.delete(queries, 1, axis=1), queries[:, 1:2]
        needs = counter.tally_bytes(columns, others)
        if (n_bytes := needs.max(initial=1)) > memory_limit():
            counter.require_room(columns[needs.argmax()], others[needs.argmax()])

        def work(part: slice) -> None:
            results = statistic[part], dof[part]
            _test_all(counter.address, counter.n_states, queries[part], self._pearson, *results)

        size = 1 + int(_CELLS_PER_CALL / max(counter.n_rows, n_bytes / 8))
        n_threads = min(thread_count(self._n_jobs), int(memory_limit() / n_bytes))
        thread_map(work, chunks(len(queries), size), n_threads)
        return chi_square_outcomes(statistic, dof)


class PermutationTester(CountTester):
    """G2, ranked among tables in which y is shuffled within each stratum."""

    def __init__(
        self, table: Table, permutations: int, random_state: RandomState, n_jobs: int | None = None
    ) -> None:
        if table.weights is not None and (table.weights % 1).any():
            raise PGMError("Rows with fractional weights cannot be shuffled. Use test='g2'.")
        if table.total_weight >= _MOST_SHUFFLED_ROWS:
            raise TooLarge(
                f"The weights stand for {table.total_weight:,.0f} rows, and a permutation test "
                f"shuffles fewer than {_MOST_SHUFFLED_ROWS:,}. Use test='g2'."
            )
        super().__init__(table, n_jobs=n_jobs)
        self.name = "permutation"
        self.permutations: int = check_count("permutations", permutations, least=1)
        self._seed = int(np.random.default_rng(random_state).integers(2**63))
        self.smallest_p_value = 1 / (permutations + 1)

    def outcomes(self, queries: Array) -> Outcomes:
        statistic, dof, _ = super().outcomes(queries)
        p_values = thread_map(self._p_value, queries.tolist(), self._n_jobs)
        return Outcomes(statistic, dof, np.array(p_values))

    def _p_value(self, query: list[int]) -> float:
        from scipy.special import xlogy

        (x, y), given = sorted(query[:2]), sorted(query[2:])
        rng = np.random.default_rng([self._seed, x, y, *given])
        tables = self._strata(x, y, given)
        # With the margins fixed, G2 varies only through the sum of n log n over the cells.
        observed = xlogy(tables, tables).sum() * (1 - 1e-13)
        as_extreme = 0
        for part in chunks(self.permutations, 1 + _CELLS_PER_DRAW // max(tables.size, 1)):
            drawn = _shuffled_tables(tables, part.stop - part.start, rng)
            as_extreme += (xlogy(drawn, drawn).sum(axis=(0, 1, 3)) >= observed).sum()
        return (1 + as_extreme) / (1 + self.permutations)

    def _strata(self, x: int, y: int, given: list[int]) -> Array:
        """The counts, by x, y and stratum."""
        keys, counts = self._counter.tally([*given, x], [y])
        n_states = self._counter.n_states[x]
        seen, strata = np.unique(keys // n_states, return_inverse=True)
        shape = int(n_states), len(counts) - 1, len(seen)
        what = f"Shuffling {listing(self.table.names[at] for at in (x, y, *given))}"
        remedy = "Use fewer columns or permutations, or pool their states."
        require_memory(32 * math.prod(shape), what, remedy)
        if math.prod(shape) * self.permutations > _MOST_DRAWN_CELLS:
            raise TooLarge(f"{what} would draw over {_MOST_DRAWN_CELLS:,} counts. {remedy}")
        tables = np.zeros(shape, np.int64)
        tables[keys % n_states, :, strata] = counts[1:].T
        return tables


def _shuffled_tables(tables: Array, n_draws: int, rng: np.random.Generator) -> Array:
    """Random tables with the same margins, by x, y, draw and stratum. No row is touched."""
    drawn = np.empty((*tables.shape[:2], n_draws, tables.shape[2]), np.int64)
    urn = np.repeat(tables.sum(axis=0)[:, None], n_draws, axis=1)
    for x, wanted in enumerate(tables.sum(axis=1)[:-1]):
        stop_if_abandoned()
        later = urn.sum(axis=0)
        for y in range(len(urn)):
            later -= urn[y]
            drawn[x, y] = rng.hypergeometric(urn[y], later, wanted)
            wanted = wanted - drawn[x, y]
        urn -= drawn[x]
    drawn[-1] = urn
    return drawn


@kernel
def _test_all(
    address: int, n_states: Array, queries: Array, pearson: bool, statistic: Array, dof: Array
) -> None:
    """Add each stratum's share to each query's statistic and degrees of freedom."""
    n_given = queries.shape[1] - 2
    columns, others = np.empty(n_given + 1, np.int64), np.empty(1, np.int64)
    for query in range(len(queries)):
        for place in range(n_given):
            columns[place] = queries[query, 2 + place]
        columns[n_given], others[0] = queries[query, 0], queries[query, 1]
        keys, counts = call_tally(address, columns, others)
        n_x = n_states[columns[n_given]]
        x_totals = counts[0]  # Summed afresh below, to leave out the rows where y has a gap.
        end = 0
        while end < len(keys):
            start, total, x_seen, y_seen = end, 0.0, 0, 0
            next_stratum = (keys[start] // n_x + 1) * n_x
            while end < len(keys) and keys[end] < next_stratum:
                x_totals[end] = 0.0
                for y in range(1, len(counts)):
                    x_totals[end] += counts[y, end]
                total += x_totals[end]
                x_seen += x_totals[end] > 0
                end += 1
            if x_seen < 2:
                continue
            for y in range(1, len(counts)):
                y_total = 0.0
                for cell in range(start, end):
                    y_total += counts[y, cell]
                y_seen += y_total > 0
                for cell in range(start, end):
                    found, expected = counts[y, cell], x_totals[cell] * y_total / total
                    if pearson and expected > 0:
                        statistic[query] += (found - expected) ** 2 / expected
                    elif found > 0:
                        statistic[query] += 2 * found * math.log(found / expected)
            dof[query] += (x_seen - 1) * (y_seen - 1)
