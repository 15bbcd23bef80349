"""A score bound to a table: the one object through which searches see the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from pgm.core import criteria
from pgm.core.errors import PGMError, TooLarge, check_choice
from pgm.core.threads import thread_count
from pgm.core.types import Array
from pgm.data.counting.tallies import MOST_SETTINGS
from pgm.data.table import Table
from pgm.learning.scores import mixed
from pgm.learning.scores.callbacks import Callback, threaded_answerer
from pgm.learning.scores.custom import LocalScore, custom_answerer
from pgm.learning.scores.discrete import MOST_CELLS, DiscreteScore
from pgm.learning.scores.gaussian import GaussianScore
from pgm.learning.scores.request import (
    CHILD,
    EDGE_PRIOR,
    INTERRUPTED,
    N_CANDIDATES,
    N_PARENTS,
    answer,
    new_request,
)
from pgm.learning.scores.standardising import Standardised
from pgm.learning.scores.structure_priors import edge_log_odds

SCORES = ("loglik", "aic", "bic", "mdl", "bdeu", "k2", "qnml")
_FOR_CONTINUOUS = SCORES[:4]

_BITSET_ROWS_PER_NANOSECOND = 16
_THREADS_FROM_NANOSECONDS = 1e6
_MOST_ROWS_PER_CALL = 10**8  # summed over the candidates, so that Ctrl-C is heard


@dataclass(frozen=True)
class Score:
    """A choice of score, not yet bound to rows."""

    local: str | LocalScore
    structure_prior: Any = None
    equivalent_sample_size: float = 1.0

    @property
    def name(self) -> str:
        return self.local if isinstance(self.local, str) else getattr(self.local, "__name__", "own")


def choose_score(
    table: Table,
    score: str | LocalScore | None,
    structure_prior: Any = None,
    equivalent_sample_size: float | None = None,
) -> Score:
    """Check the user's choice. None is the score that recovers graphs best for this table."""
    continuous = [column.name for column in table.columns if not column.is_discrete]
    if score is None:
        score = "bic" if continuous else "qnml"
        structure_prior = "sparse" if structure_prior is None else structure_prior
    if not callable(score):
        check_choice("score", score, SCORES)
        if continuous and score not in _FOR_CONTINUOUS:
            raise PGMError(
                f"The score {score!r} is for discrete variables, but {continuous[0]!r} is "
                'continuous. Use "bic", "aic" or "loglik", or kind="discrete".'
            )
    size = equivalent_sample_size
    if size is not None and (score != "bdeu" or not (isinstance(size, Real) and 0 < size < 1e300)):
        raise PGMError(f'equivalent_sample_size must be positive, with score="bdeu"; not {size!r}.')
    if table.total_weight <= 1 and table.weights is not None:
        raise PGMError(
            f"The weights sum to {table.total_weight:g}, and a score counts that as the number of "
            "rows. Scale them to sum to the sample size."
        )
    return Score(score, structure_prior, size or 1.0)


class Scorer:
    """Scores families of a table without gaps, by the columns' positions. For one thread only.

    Kernels fill in the request at `address`. Call `check` after any kernel that did.
    """

    def __init__(self, table: Table, score: Score, n_jobs: int | None = None) -> None:
        self.table, self.score = table, score
        self.tolerance = 1e-10 * max(table.total_weight, 100)  # Smaller gains are rounding.
        self.notes: tuple[str, ...] = ()
        self.constant = np.zeros(len(table.names), bool)
        self.nanoseconds = 100 + table.n_rows / _BITSET_ROWS_PER_NANOSECOND  # roughly, per score
        self._request = request = new_request(len(table.names))
        self.address: int = request.header.ctypes.data
        self._owners: list[Any] = []
        self._callback = None
        n_threads = thread_count(n_jobs)
        if callable(score.local):
            self._callback = Callback(custom_answerer(table, score.local), request)
            self.nanoseconds += 20_000
        else:
            self._bind(score)
            if self.nanoseconds * len(table.names) > _THREADS_FROM_NANOSECONDS:
                most = max(1, _MOST_ROWS_PER_CALL // table.n_rows)
                self._callback = Callback(threaded_answerer(request, n_threads, most), request)
        if self._callback:
            request.answerers[:] = self._callback.answerer
        self._edge_prior = edge_log_odds(table, score.structure_prior)
        if self._edge_prior is not None:
            request.header[EDGE_PRIOR] = self._edge_prior.ctypes.data

    def _bind(self, score: Score) -> None:
        table, n_rows = self.table, self.table.total_weight
        bic_cost = criteria.bic(0, 1, n_rows) / 2
        cost = {"aic": criteria.aic(0, 1) / 2, "bic": bic_cost, "mdl": bic_cost}.get(score.name, 0)
        discrete = np.array([column.is_discrete for column in table.columns])
        if discrete.any():
            size = score.equivalent_sample_size
            self._assign(discrete, DiscreteScore(table, score.name, cost, size))
        if not discrete.all():
            columns = Standardised.of(table)
            self.notes, self.constant = columns.notes, columns.constant
            if discrete.any():
                self._assign(~discrete, mixed.MixedScore(table, columns, cost))
                self.nanoseconds = 100 + 10 * table.n_rows
            else:
                self._assign(~discrete, GaussianScore(columns, n_rows, cost))
                self.nanoseconds = 30

    def _assign(self, children: Array, owner: Any) -> None:
        self._owners.append(owner)
        self._request.answerers[children] = owner.answerer
        self._request.contexts[children] = owner.context.ctypes.data

    def changes(self, child: int, parents: Sequence[int], candidates: Any = ()) -> Array:
        """The family's score with each candidate added or removed, and last as it stands."""
        request, n_candidates = self._request, len(candidates)
        request.header[CHILD] = child
        request.header[N_PARENTS], request.header[N_CANDIDATES] = len(parents), n_candidates
        request.parents[: len(parents)], request.candidates[:n_candidates] = parents, candidates
        answer(self.address)
        self.check()
        return request.scores[: n_candidates + 1].copy()

    def family(self, child: int, parents: Sequence[int]) -> float:
        """The score of one family."""
        return float(self.changes(child, parents)[0])

    def total(self, edges: Array) -> float:
        """The score of a graph, given as a matrix indexed [child, parent]."""
        self.require_countable(edges)
        return math.fsum(self.family(child, row.nonzero()[0]) for child, row in enumerate(edges))

    def oversized(self, edges: Array, most_cells: float = MOST_CELLS) -> Array:
        """The children whose tables in this graph are larger than a search would grow them."""
        sizes = np.array([len(column.states) for column in self.table.columns])
        bits = np.log2(np.maximum(sizes, 1))
        most = np.log2(np.where(sizes > 0, most_cells, mixed.MOST_SETTINGS))
        return np.flatnonzero(edges @ bits + bits > most + 1e-9)

    def require_countable(self, edges: Array) -> None:
        """Raise `TooLarge` if a family of the graph has too many settings to be scored."""
        for child in self.oversized(edges, MOST_SETTINGS) if edges.any() else ():
            name = self.table.names[child]
            raise TooLarge(f"The parents of {name!r} have too many settings to score. Use fewer.")

    def check(self) -> None:
        """Raise whatever interrupted a request."""
        if self._request.header[INTERRUPTED]:
            if self._callback and self._callback.errors:
                raise self._callback.errors.pop()
            raise MemoryError("Scoring ran out of memory.")
