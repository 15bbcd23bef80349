"""Exact answers for many rows, each with its own gaps.

A row's values cut the model into small groups of unseen variables, so each row gets a plan of its
own. Light rows are answered in chunks, without leaving compiled code; the others one at a time.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm.core.jit.kernels import as_int, kernel
from pgm.core.memory import memory_limit
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array
from pgm.inference.discrete.elimination_order import BY_SIZE, find_order
from pgm.inference.discrete.exact import Engine, plan_posed
from pgm.inference.discrete.flat_model import Evidence, ZeroProbability
from pgm.inference.discrete.layouts import (
    ANCESTORS,
    AROUND_KEPT,
    EVERYTHING,
    KEEP,
    MAXIMISE,
    SUM,
    work_at,
)
from pgm.inference.discrete.planning import lay_out
from pgm.inference.discrete.pruning import select
from pgm.inference.discrete.variable_elimination import choose_states, collect, distribute
from pgm.inference.discrete.workspace import Workspace

SCORE, PREDICT, IMPUTE, DRAW, COUNT = range(5)

_PARTS = {
    SCORE: ANCESTORS,
    PREDICT: AROUND_KEPT,
    IMPUTE: ANCESTORS,
    DRAW: EVERYTHING,
    COUNT: EVERYTHING,
}
_ROLES = {PREDICT: KEEP, IMPUTE: MAXIMISE}
_LIGHT_CELLS = 2**17
_MOST_CHUNK_ROWS = 1024
_CHUNK_VALUES = 2**17
_AT_ONCE = 32  # Bounds the arrays of counts that wait to be added up.


@dataclass
class Batch:
    """A task for each column of `codes[variable, row]`, and the results once it has run.

    IMPUTE fills the gaps of `targets` in `codes`, and DRAW fills all gaps. PREDICT has one target.
    A row whose plan is longer than `most_cells` is left undone, with NaN in `log_totals`.
    """

    engine: Engine
    task: int
    codes: Array
    targets: tuple[int, ...] = ()
    weights: Array | None = None
    seed: int = 0
    most_cells: float = math.inf

    def __post_init__(self) -> None:
        model, n_rows = self.engine.model, self.codes.shape[1]
        self._weights = np.ones(n_rows) if self.weights is None else np.array(self.weights, float)
        self.log_totals = np.full(n_rows, np.nan)  # -inf for an impossible row
        width = model.sizes[self.targets[0]] if self.task == PREDICT else 0
        self.posteriors = np.empty((n_rows, width))
        self.counts = np.zeros(len(model.tables.values) if self.task == COUNT else 0)

    def run(self, n_jobs: int | None) -> "Batch":
        """Answer every row."""
        size = min(_MOST_CHUNK_ROWS, _CHUNK_VALUES // len(self.codes) + 1)
        self._add_up(self._answer_light, chunks(len(self._weights), size), n_jobs)
        self._add_up(self._answer_heavy, np.flatnonzero(np.isnan(self.log_totals)).tolist(), n_jobs)
        return self

    def _add_up(self, answer: Callable[[Any], Array], items: list[Any], n_jobs: int | None) -> None:
        groups = chunks(len(items), _AT_ONCE if self.task == COUNT else len(items) + 1)
        results = (
            each for group in groups for each in thread_results(answer, items[group], n_jobs)
        )
        for counts in progress(results, "Rows", len(items)):
            self.counts += counts

    def _pose(self, space: Workspace) -> Array:
        space.pose(Evidence())
        space.work.role[list(self.targets)] = _ROLES.get(self.task, SUM)
        return np.zeros(len(self.counts))

    def _answer_light(self, rows: slice) -> Array:
        with self.engine.workspace() as space:
            counts = self._pose(space)
            room = min(2 * _LIGHT_CELLS, memory_limit() // 8)
            space.reserve(room)
            _answer_rows(
                *(space.address, self.task, self.codes, rows.start, rows.stop, _PARTS[self.task]),
                *(room, self._weights, self.seed, counts, self.posteriors, self.log_totals),
            )
        return counts

    def _answer_heavy(self, row: int) -> Array:
        with self.engine.workspace() as space:
            counts = self._pose(space)
            space.work.state[: len(self.codes)] = self.codes[:, row]
            n_cells = plan_posed(space, _PARTS[self.task], self.task >= DRAW, self.most_cells)
            if n_cells > self.most_cells:
                return counts
            space.reserve(n_cells)
            try:
                self.log_totals[row] = space.run()
            except ZeroProbability:
                self.log_totals[row] = -math.inf
            else:
                arguments = row, self._weights[row], self.seed, counts, self.posteriors
                _finish_row(space.address, self.task, self.codes, *arguments)
        return counts


@kernel
def _answer_rows(
    address: int,
    task: int,
    codes: Array,
    start: int,
    stop: int,
    part: int,
    room: int,
    weights: Array,
    seed: int,
    counts: Array,
    posteriors: Array,
    log_totals: Array,
) -> None:
    work, zero = work_at(address), as_int(0)
    for row in range(start, stop):
        for variable in range(len(codes)):
            work.state[variable] = codes[variable, row]
        select(address, part)
        if find_order(address, as_int(BY_SIZE), _LIGHT_CELLS / 8) > _LIGHT_CELLS:
            continue
        if lay_out(address, zero, task >= DRAW) > room:
            continue
        collect(address, zero)
        log_totals[row] = work.log_total[0]
        if log_totals[row] > -math.inf:
            _finish_row(address, task, codes, row, weights[row], seed, counts, posteriors)


@kernel
def _finish_row(
    address: int,
    task: int,
    codes: Array,
    row: int,
    weight: float,
    seed: int,
    counts: Array,
    posteriors: Array,
) -> None:
    work = work_at(address)
    if task == PREDICT:
        for state in range(posteriors.shape[1]):
            posteriors[row, state] = work.arena[work.table_at[work.n_steps[0] - 1] + state]
    elif task == COUNT:
        distribute(address, weight, as_int(counts.ctypes.data))
    elif task != SCORE:
        choose_states(address, seed, row * len(codes))
        for member in range(work.n_members[0]):
            codes[work.members[member], row] = work.state[work.members[member]]
