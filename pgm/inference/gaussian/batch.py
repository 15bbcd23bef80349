"""Exact answers and draws for many rows of a network that has continuous variables."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pgm.core.jit.kernels import as_int, helper, kernel
from pgm.core.jit.pointers import floats_from
from pgm.core.memory import memory_limit
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array
from pgm.inference.discrete.batch import COUNT, MEAN, SCORE, Batch, eliminate, finish_row
from pgm.inference.discrete.exact import VariableElimination
from pgm.inference.discrete.layouts import ANCESTORS, AROUND_KEPT, NONE, work_at
from pgm.inference.discrete.pruning import select
from pgm.inference.evidence import Evidence
from pgm.inference.gaussian.blocks import cost_of_taken, split
from pgm.inference.gaussian.conditioning import add_expected, draw_gaps, weigh
from pgm.inference.gaussian.layouts import blocks_at
from pgm.inference.gaussian.workspace import MixedWorkspace

_LIGHT_CASES = 2**13
_LIGHT_STEPS = 2**22
_LIGHT_GAPS = 2**10
_DRAWS_PER_CHUNK = 2**16


@dataclass
class MixedBatch(Batch):
    """A `Batch` whose rows also have `values[continuous variable, row]`, with NaN for gaps.

    MEAN has one continuous target, and COUNT adds each continuous family's moments. A gap on which
    nothing known depends tells nothing about its family, and is not counted there.
    """

    values: Array = field(kw_only=True)

    def _pose(self, space: Any) -> None:
        if self.task == MEAN:
            space.pose(self.evidence, self.targets)
        else:
            super()._pose(space)

    def _load(self, space: Any, row: int) -> None:
        _load_row(space.blocks_address, self.codes, self.values, row)
        space.split()

    def _run_light(self, space: Any, rows: slice, room: int) -> list[Any]:
        n_cases = min(_LIGHT_CASES, memory_limit() // 128)
        space.reserve_cases(n_cases)
        space.reserve_gaps(min(len(self.values), _LIGHT_GAPS, math.isqrt(memory_limit() // 8)))
        has_atoms, (counts, records) = space.linear.has_atoms, self._blank(space)
        part = ANCESTORS if has_atoms and self._part == AROUND_KEPT else self._part
        task = space.blocks_address, self.task, self.codes, self.values, rows.start, rows.stop
        how = part, has_atoms or self.task in (SCORE, COUNT), room, n_cases, self._target
        results = counts, records, self.posteriors, self.log_totals
        _answer_rows(*task, *how, self._weights, self.seed, *results)
        return self._statistics(space, counts, records)

    def _finish(self, space: Any, row: int) -> list[Any]:
        counts, records = self._blank(space)
        arguments = row, self._weights[row], self.seed, counts, records, self.posteriors
        _finish_row(space.blocks_address, self.task, self.codes, self._target, *arguments)
        return self._statistics(space, counts, records)

    @property
    def _target(self) -> int:
        return self.targets[0] if self.task == MEAN else NONE

    def _blank(self, space: MixedWorkspace) -> tuple[Array, Array]:
        n_records = space.linear.linear.record_start[-1] if self.task == COUNT else 0
        return np.zeros(len(space.tables.values) if self.task >= COUNT else 0), np.zeros(n_records)

    def _statistics(self, space: MixedWorkspace, counts: Array, records: Array) -> list[Any]:
        if self.task != COUNT:
            return []
        return [counts[: space.n_entries], *space.linear.statistics(records)]


def draw_values(
    solver: VariableElimination,
    evidence: Evidence,
    codes: Array,
    values: Array,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Array:
    """Fill the gaps in `values` with draws, for rows whose `codes` have none.

    Returns each row's log-likelihood of the values that it had, given its states.
    """
    seed, logs = int(rng.integers(2**63)), np.empty(codes.shape[1])

    def draw(rows: slice) -> None:
        shape = rows.stop - rows.start, len(values)
        noise, done = np.random.default_rng([seed, rows.start]).standard_normal(shape), 0
        space: Any
        with solver.workspace() as space:
            space.pose(evidence)
            while done < len(noise):
                arrays = codes, values, noise[done:], logs
                done += _draw_rows(space.blocks_address, rows.start + done, *arrays)
                space.split()  # which makes room for the row that stopped it

    parts = chunks(len(logs), _DRAWS_PER_CHUNK // len(values) + 1)
    list(progress(thread_results(draw, parts, n_jobs), "Sampling", len(parts)))
    return logs


@kernel
def _load_row(address: int, codes: Array, values: Array, row: int) -> None:
    blocks = blocks_at(address)
    for variable in range(len(codes)):
        work_at(blocks.discrete).state[variable] = codes[variable, row]
    for variable in range(len(values)):
        blocks.row[len(codes) + variable] = values[variable, row]


@helper
def _has_room(address: int, codes: Array, values: Array, row: int) -> bool:
    _load_row(address, codes, values, row)
    return split(address) < blocks_at(address).room[0]


@kernel
def _draw_rows(
    address: int, start: int, codes: Array, values: Array, noise: Array, logs: Array
) -> int:
    """Returns how many rows were done before one needed more room."""
    for done in range(len(noise)):
        if not _has_room(address, codes, values, start + done):
            return done
        own = floats_from(as_int(noise.ctypes.data), done * len(values))
        logs[start + done] = draw_gaps(address, own)
        for variable in range(len(values)):
            values[variable, start + done] = blocks_at(address).means[len(codes) + variable]
    return len(noise)


@kernel
def _answer_rows(
    address: int,
    task: int,
    codes: Array,
    values: Array,
    start: int,
    stop: int,
    part: int,
    weighs_all: bool,
    room: int,
    most_cases: int,
    target: int,
    weights: Array,
    seed: int,
    counts: Array,
    records: Array,
    posteriors: Array,
    log_totals: Array,
) -> None:
    discrete = blocks_at(address).discrete
    for row in range(start, stop):
        if not _has_room(address, codes, values, row):
            continue
        select(discrete, part)
        n_cases, n_steps = cost_of_taken(address)
        if n_cases > most_cases or n_steps > _LIGHT_STEPS:
            continue
        log_scale = weigh(address, weighs_all)
        is_possible = log_scale > -math.inf
        log_totals[row] = log_scale + eliminate(discrete, task, room) if is_possible else -math.inf
        if log_totals[row] > -math.inf:
            _finish_row(
                address, task, codes, target, row, weights[row], seed, counts, records, posteriors
            )


@kernel
def _finish_row(
    address: int,
    task: int,
    codes: Array,
    target: int,
    row: int,
    weight: float,
    seed: int,
    counts: Array,
    records: Array,
    posteriors: Array,
) -> None:
    finish_row(blocks_at(address).discrete, task, codes, row, weight, seed, counts, posteriors)
    if task >= COUNT:
        home = as_int(records.ctypes.data if task == COUNT else posteriors.ctypes.data)
        start = 0 if task == COUNT else row * posteriors.shape[1]
        own = floats_from(as_int(counts.ctypes.data), as_int(0))
        add_expected(address, weight, own, target, floats_from(home, start))
