"""Exact answers and draws for many rows of a network that has continuous variables."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pgm.core.jit.kernels import as_int, helper, kernel
from pgm.core.jit.pointers import floats_from
from pgm.core.jit.random import new_seed
from pgm.core.memory import memory_limit
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array
from pgm.inference.discrete.batch import COUNT, MEAN, SCORE, Batch, eliminate, finish_row, job_at
from pgm.inference.discrete.exact import VariableElimination
from pgm.inference.discrete.layouts import NONE, work_at
from pgm.inference.discrete.pruning import select
from pgm.inference.evidence import Evidence
from pgm.inference.gaussian.blocks import cost_of_taken, split
from pgm.inference.gaussian.conditioning import add_expected, draw_gaps, weigh
from pgm.inference.gaussian.layouts import blocks_at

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

    def _run_kernel(self, space: Any, rows: slice | int, room: int) -> list[Any]:
        if isinstance(rows, slice):
            space.reserve_cases(min(_LIGHT_CASES, memory_limit() // 128))
            space.reserve_gaps(min(len(self.values), _LIGHT_GAPS, math.isqrt(memory_limit() // 8)))
        job, counts = self._job(space, space.widened(self._part))
        records = np.zeros(space.linear.linear.record_start[-1] if self.task == COUNT else 0)
        target = self.targets[0] if self.task == MEAN else NONE
        shared = space.blocks_address, job.address, target, records
        if isinstance(rows, slice):
            weighs_all = space.linear.has_atoms or self.task in (SCORE, COUNT)
            limits = room, len(space.tables.values) - space.n_entries, _LIGHT_STEPS
            _answer_rows(*shared, self.values, rows.start, rows.stop, weighs_all, limits)
        else:
            _finish_row(*shared, rows)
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
    noises: Array | None = None,
) -> Array:
    """Fill the gaps in `values` with draws, for rows whose `codes` have none.

    Returns each row's log-likelihood of the values that it had, given its states. The draws follow
    from standard normal `noises[row, continuous variable]`, if there are any.
    """
    codes = np.ascontiguousarray(codes)  # Another order would compile the kernel again.
    seed, logs = new_seed(rng), np.empty(codes.shape[1])

    def draw(rows: slice) -> None:
        shape = rows.stop - rows.start, len(values)
        stream, done = np.random.default_rng([seed, rows.start]), 0
        noise = stream.standard_normal(shape) if noises is None else noises[rows]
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
    job_address: int,
    target: int,
    records: Array,
    values: Array,
    start: int,
    stop: int,
    weighs_all: bool,
    limits: tuple[int, int, int],
) -> None:
    discrete, job = blocks_at(address).discrete, job_at(job_address)
    room, most_cases, most_steps = limits
    for row in range(start, stop):
        if not _has_room(address, job.codes, values, row):
            continue
        select(discrete, job.part)
        n_cases, n_steps = cost_of_taken(address)
        if n_cases > min(most_cases, _LIGHT_CASES) or n_steps > most_steps:
            continue
        log_scale = weigh(address, weighs_all)
        job.log_totals[row] = -math.inf
        if log_scale > -math.inf:
            job.log_totals[row] = log_scale + eliminate(discrete, job.task, room)
        if job.log_totals[row] > -math.inf:
            _finish_row(address, job_address, target, records, row)


@kernel
def _finish_row(address: int, job_address: int, target: int, records: Array, row: int) -> None:
    job, zero = job_at(job_address), as_int(0)
    finish_row(blocks_at(address).discrete, job_address, row)
    if job.task >= COUNT:
        sums = as_int(records.ctypes.data if job.task == COUNT else job.posteriors[row].ctypes.data)
        add_expected(
            address,
            job.weights[row],
            floats_from(job.counts, zero),
            target,
            floats_from(sums, zero),
        )
