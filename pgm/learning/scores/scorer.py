"""A score bound to a table: the one object through which searches see the data."""

import math
from collections.abc import Sequence

import numpy as np

from pgm.core.errors import TooLarge
from pgm.core.threads import stop_if_abandoned, thread_count
from pgm.core.types import Array
from pgm.data.counting.counter import counter_of
from pgm.data.counting.tallies import MOST_SETTINGS
from pgm.data.table import Table
from pgm.learning.scores import mixed
from pgm.learning.scores.builtin import SCORES
from pgm.learning.scores.callbacks import Callback, threaded_score
from pgm.learning.scores.choice import Score
from pgm.learning.scores.custom import custom_score
from pgm.learning.scores.discrete import MOST_CELLS, discrete_score
from pgm.learning.scores.gaussian import gaussian_score
from pgm.learning.scores.request import CompiledScore, evaluate, new_request
from pgm.learning.scores.standardising import Standardised
from pgm.learning.scores.structure_priors import edge_log_odds

_THREADS_FROM_NANOSECONDS = 1e6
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
        self._shared = new_request(len(table.names), edge_log_odds(table, score.structure_prior))
        self._request = request = self._shared.fields
        self.address = self._shared.address
        self._compiled: list[CompiledScore] = []
        self._callback = None
        n_threads = thread_count(n_jobs)
        if callable(score.local):
            self._callback = Callback(custom_score(table, score.local), request)
        else:
            self._bind(score.local)
            if self.nanoseconds * len(table.names) > _THREADS_FROM_NANOSECONDS:
                most = max(1, _MOST_ROWS_PER_CALL // table.n_rows)
                self._callback = Callback(threaded_score(request, n_threads, most), request)
        if self._callback:
            request.functions[:] = self._callback.address

    def _bind(self, name: str) -> None:
        table, definition = self.table, SCORES[name]
        discrete = np.array([column.is_discrete for column in table.columns])
        if discrete.any():
            parameters = {**definition.parameters, **self.score.parameters}
            self._assign(discrete, discrete_score(table, definition, parameters))
        if not discrete.all():
            columns = Standardised(table)
            self.notes, self.constant = columns.notes, columns.constant
            compiled = mixed.mixed_score if discrete.any() else gaussian_score
            self._assign(~discrete, compiled(columns, definition.cost(table.total_weight)))

    def _assign(self, children: Array, compiled: CompiledScore) -> None:
        self._compiled.append(compiled)
        self._request.functions[children] = compiled.address
        self._request.inputs[children] = compiled.inputs.address
        self.nanoseconds = compiled.nanoseconds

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
        if columns[child].is_discrete and has_numbers and isinstance(name, str):
            return self._logistic(name, child, parents)
        return float(self.changes(child, parents)[0])

    def _logistic(self, name: str, child: int, parents: Sequence[int]) -> float:
        cost = SCORES[name].cost(self.table.total_weight)
        odds = edge_log_odds(self.table, self.score.structure_prior)
        prior = 0.0 if odds is None else odds[child, list(parents)].sum()
        return mixed.logistic_score(self.table, child, parents, cost) + prior

    def total(self, edges: Array) -> float:
        """The score of a graph, given as a matrix indexed [child, parent]."""
        self.require_countable(edges)
        return math.fsum(self.family(child, row.nonzero()[0]) for child, row in enumerate(edges))

    def oversized(self, edges: Array, most_cells: float = MOST_CELLS) -> Array:
        """The children whose tables in this graph are larger than a search would grow them."""
        return np.flatnonzero(~self.fits(slice(None), edges, most_cells))

    def fits(self, children: int | slice, parents: Array, most_cells: float = MOST_CELLS) -> Array:
        """Whether a search would grow these tables. `parents` has a mask for each child."""
        bits = np.log2(np.maximum(self._n_states, 1))
        most = np.log2(np.where(self._n_states[children] > 0, most_cells, mixed.MOST_SETTINGS))
        return parents @ bits + bits[children] <= most + 1e-9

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
