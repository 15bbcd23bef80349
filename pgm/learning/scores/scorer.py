"""A score bound to a table: the one object through which searches see the data."""

import math
from collections.abc import Sequence

import numpy as np

from pgm.core.errors import TooLarge
from pgm.core.memory import require_memory
from pgm.core.threads import stop_if_abandoned, thread_count
from pgm.core.types import Array
from pgm.data.counting.counter import counter_of
from pgm.data.counting.tallies import MOST_SETTINGS
from pgm.data.table import Table
from pgm.learning.scores import mixed, moment_cache
from pgm.learning.scores.builtin import SCORES
from pgm.learning.scores.callbacks import Callback, threaded_score
from pgm.learning.scores.choice import Score
from pgm.learning.scores.custom import custom_score
from pgm.learning.scores.discrete import MOST_CELLS, discrete_score
from pgm.learning.scores.gaussian import gaussian_score
from pgm.learning.scores.request import CompiledScore, evaluate, new_request, no_rows_score
from pgm.learning.scores.standardising import standardised
from pgm.learning.scores.structure_priors import edge_log_odds

ROWS_PER_PARENT = 3  # With nearly as many parents as rows, a regression fits anything.

_BYTES_PER_VALUE = 4  # in a copy of the rows, and in its counter
_THREADS_FROM_NANOSECONDS = 1e6
_LARGE_REQUEST_NANOSECONDS = 1e5  # A smaller one is not worth a call to Python.
_MOST_ROWS_PER_CALL = 10**8  # summed over the candidates, so that Ctrl-C is heard


class Scorer:
    """Scores families of a table without gaps, by the columns' positions. For one thread only.

    Kernels fill in the request at `address`. Call `check` after any kernel that did.
    """

    def __init__(self, table: Table, score: Score, n_jobs: int | None = None) -> None:
        self.table, self.score, self.n_jobs = table, score, n_jobs
        self.tolerance = 1e-10 * max(table.total_weight, 100)  # Smaller gains are rounding.
        self.notes: list[str] = []
        self.constant = np.zeros(len(table.names), bool)
        self.nanoseconds = 20_100 + table.n_rows / 16  # roughly, per score; this is a user's
        self._n_states = np.array([len(column.states) for column in table.columns])
        self._bits = np.log2(np.maximum(self._n_states, 1))
        self._shared = new_request(len(table.names), edge_log_odds(table, score.structure_prior))
        self._request = request = self._shared.fields
        self.address = self._shared.address
        self._compiled: list[CompiledScore] = []
        self._callback = None
        self._rows = _rows_by_child(table)
        for child in map(table.position, table.intervened):
            n_rows = self._rows[child].total_weight
            if not (n_rows and table.columns[child].is_discrete):
                request.most_parents[child] = min(n_rows // ROWS_PER_PARENT, len(table.names))
        self._n_threads = np.full(len(table.names), thread_count(n_jobs))
        if callable(score.local):
            self._callback = Callback(custom_score(self._rows, score.local), request)
            request.functions[:] = self._callback.address
        else:
            # The whole table comes last, as the notes and the estimates of time go by it.
            for rows in dict.fromkeys([*(own for own in self._rows if own is not table), table]):
                self._bind(score.local, rows, np.array([own is rows for own in self._rows]))
            if self.nanoseconds * len(table.names) > _THREADS_FROM_NANOSECONDS:
                most = max(1, _MOST_ROWS_PER_CALL // table.n_rows)
                self._callback = Callback(threaded_score(request, self._n_threads, most), request)
                fewest = int(_LARGE_REQUEST_NANOSECONDS / self.nanoseconds)
                request.threaded[:] = self._callback.address, fewest

    @property
    def is_equivalent(self) -> bool:
        """Whether DAGs with the same independences are known to get the same score."""
        return self.score.is_equivalent and not self.table.intervened

    @property
    def work(self) -> int:
        """The estimated nanoseconds so far of mixed families, which no table's size foretells."""
        return sum(sum(own.tally) for own in self._compiled)

    def _bind(self, name: str, table: Table, children: Array) -> None:
        if table is not self.table and not table.total_weight:
            return self._assign(children, no_rows_score())
        definition = SCORES[name]
        discrete = np.array([column.is_discrete for column in table.columns])
        if discrete.any():
            parameters = {**definition.parameters, **self.score.parameters}
            self._assign(children & discrete, discrete_score(table, definition, parameters))
        if not discrete.all():
            columns = self._columns = standardised(table)
            self.notes, self.constant = columns.notes, columns.constant
            compiled = mixed.mixed_score if discrete.any() else gaussian_score
            cost = definition.cost(table.total_weight)
            self._assign(children & ~discrete, compiled(columns, cost))

    def _assign(self, children: Array, compiled: CompiledScore) -> None:
        self._compiled.append(compiled)
        self._request.functions[children] = compiled.address
        self._request.inputs[children] = compiled.inputs.address
        self.nanoseconds = compiled.nanoseconds
        self._n_threads[children & compiled.has_state] = 1

    def changes(
        self, child: int, parents: Sequence[int], candidates: Sequence[int] | Array = ()
    ) -> Array:
        """The family's score with each candidate added or removed, and last as it stands."""
        request, n_candidates = self._request, len(candidates)
        request.parents[: len(parents)], request.candidates[:n_candidates] = parents, candidates
        evaluate(self.address, int(child), len(parents), n_candidates)
        self.check()
        return request.scores[: n_candidates + 1].copy()

    def family(self, child: int, parents: Sequence[int]) -> float:
        """The score of one family."""
        columns, name = self.table.columns, self.score.local
        has_numbers = not all(columns[at].is_discrete for at in parents)
        has_rows = has_numbers and self._rows[child].total_weight > 0
        if columns[child].is_discrete and has_rows and isinstance(name, str):
            return self._logistic(name, child, parents)
        return float(self.changes(child, parents)[0])

    def _logistic(self, name: str, child: int, parents: Sequence[int]) -> float:
        cost = SCORES[name].cost(self._rows[child].total_weight)
        odds, shape = self._request.edge_prior, (len(self._bits),) * 2
        prior = np.broadcast_to(odds, shape)[child, list(parents)].sum() if odds.size else 0.0
        return mixed.logistic_score(self._rows[child], child, parents, cost) + prior

    def total(self, edges: Array) -> float:
        """The score of a graph, given as a matrix indexed [child, parent]."""
        self.require_countable(edges)
        return math.fsum(self.family(child, row.nonzero()[0]) for child, row in enumerate(edges))

    def oversized(self, edges: Array, most_cells: float = MOST_CELLS) -> Array:
        """The children whose tables in this graph are larger than a search would grow them."""
        children, parents = np.divmod(np.flatnonzero(edges), len(edges))
        bits = np.bincount(children, self._bits[parents], len(edges))
        return np.flatnonzero(bits > self._spare_bits(slice(None), most_cells))

    def fits(self, child: int, parents: Sequence[int]) -> bool:
        """Whether a search would grow this table."""
        return bool(self._bits[parents].sum() <= self._spare_bits(child, MOST_CELLS))

    def _spare_bits(self, children: int | slice, most_cells: float) -> Array:
        most = np.log2(
            np.where(self._n_states[children] > 0, most_cells, moment_cache.MOST_SETTINGS)
        )
        return most - self._bits[children] + 1e-9

    def require_countable(self, edges: Array) -> None:
        """Raise `TooLarge` if a family of the graph has too many settings to be scored."""
        for child in self.oversized(edges, MOST_SETTINGS) if edges.any() else ():
            name = self.table.names[child]
            raise TooLarge(f"The parents of {name!r} have too many settings to score. Use fewer.")
        for child in self.oversized(edges) if edges.any() else ():
            if self.table.columns[child].is_discrete:
                counter_of(self.table).require_room([*np.flatnonzero(edges[child]), child])

    def check(self) -> None:
        """Raise whatever interrupted a request."""
        stop_if_abandoned()
        if self._request.interrupted[0]:
            if self._callback and self._callback.errors:
                raise self._callback.errors.pop()
            raise MemoryError("Scoring ran out of memory.")


def _rows_by_child(table: Table) -> list[Table]:
    """The rows that count for each column's family. Those that were set together share theirs."""
    rows = dict.fromkeys(table.names, table)
    if groups := table.set_together:
        n_bytes = table.n_rows * sum(own.itemsize + _BYTES_PER_VALUE for own in table.values)
        what = f"Scoring {len(groups)} different experiments"
        require_memory(len(groups) * n_bytes, what, "Use fewer columns or rows.")
    for group in groups:
        rows |= dict.fromkeys(group, table.for_child(group[0]))
    return list(rows.values())
