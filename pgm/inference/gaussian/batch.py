"""Exact answers and draws for many rows of a network that has continuous variables."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pgm.core.jit.kernels import as_int, kernel
from pgm.core.jit.pointers import floats_from
from pgm.core.jit.random import new_seed
from pgm.core.memory import memory_limit
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array
from pgm.inference.discrete.batch import COUNT, MEAN, SCORE, Batch, eliminate, finish_row, job_at
from pgm.inference.discrete.exact import VariableElimination
from pgm.inference.discrete.layouts import UNSEEN, work_at
from pgm.inference.discrete.pruning import select
from pgm.inference.evidence import Evidence
from pgm.inference.gaussian.blocks import cost_of_taken, split
from pgm.inference.gaussian.conditioning import draw_gaps, weigh
from pgm.inference.gaussian.layouts import blocks_at
from pgm.inference.gaussian.moments import FAMILIES, GAPS, add_expected

_LIGHT_CASES = 2**13
_LIGHT_STEPS = 2**22
_CASES_PER_TARGET = 32
_DRAWS_PER_CHUNK = 2**16


@dataclass
class MixedBatch(Batch):
    """A `Batch` whose rows also have `values[continuous variable, row]`, with NaN for gaps.

    MEAN gives each continuous target's gaps a weight of 1, a mean and a variance. With several
    targets, it leaves undone the rows in which they are better asked about one at a time. COUNT
    adds each continuous family's moments. A gap on which nothing known depends tells nothing about
    its family, and is not counted there.
    """

    values: Array = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._most_cases = _LIGHT_CASES
        if self._has_many_means:
            self.posteriors = np.zeros((len(self.posteriors), 3 * len(self.targets)))
            self._most_cases = min(_LIGHT_CASES, _CASES_PER_TARGET * len(self.targets))

    @property
    def _has_many_means(self) -> bool:
        return self.task == MEAN and len(self.targets) > 1

    def _answer_heavy(self, row: int, n_hard: Callable[[], int]) -> list[Any]:
        return [] if self._has_many_means else super()._answer_heavy(row, n_hard)

    def _pose(self, space: Any) -> None:
        if self.task == MEAN:
            space.pose(self.evidence, self.targets, is_joint=False)
        else:
            super()._pose(space)

    def _load(self, space: Any, row: int) -> None:
        _load_row(space.blocks_address, self.codes, self.values, row)
        space.reserve_gaps(len(self.values))

    def _run_kernel(self, space: Any, rows: slice | int, room: int) -> list[Any]:
        if isinstance(rows, slice):
            space.reserve_cases(min(_LIGHT_CASES, memory_limit() // 128))
            space.reserve_gaps(len(self.values))
        job, counts = self._job(space, space.widened(self._part))
        records = np.zeros(space.linear.linear.record_start[-1] if self.task == COUNT else 0)
        shared = space.blocks_address, job.address, records
        if isinstance(rows, slice):
            weighs_all = space.linear.has_atoms or self.task in (SCORE, COUNT)
            most_cases = min(self._most_cases, len(space.tables.values) - space.n_entries)
            limits = room, most_cases, _LIGHT_STEPS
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
        stream = np.random.default_rng([seed, rows.start])
        noise = stream.standard_normal(shape) if noises is None else noises[rows]
        space: Any
        with solver.workspace() as space:
            space.pose(evidence)
            space.reserve_gaps(len(values))
            _draw_rows(space.blocks_address, rows.start, codes, values, noise, logs)

    parts = chunks(len(logs), _DRAWS_PER_CHUNK // len(values) + 1)
    list(progress(thread_results(draw, parts, n_jobs), "Sampling", len(parts)))
    return logs


@kernel
def _load_row(address: int, codes: Array, values: Array, row: int) -> None:
    """The blocks and their trees stay, if the last row had the same gaps."""
    blocks, first, is_new = blocks_at(address), len(codes), False
    for variable in range(first):
        code = work_at(blocks.discrete).state[variable] = codes[variable, row]
        is_new |= (code == UNSEEN) != math.isnan(blocks.row[variable])
        blocks.means[variable] = blocks.row[variable] = math.nan if code == UNSEEN else code
    for variable in range(first, first + len(values)):
        value = values[variable - first, row]
        is_new |= math.isnan(value) != math.isnan(blocks.row[variable])
        blocks.means[variable] = blocks.row[variable] = value
    if is_new:
        split(address)


@kernel
def _draw_rows(
    address: int, start: int, codes: Array, values: Array, noise: Array, logs: Array
) -> None:
    for done in range(len(noise)):
        _load_row(address, codes, values, start + done)
        own = floats_from(as_int(noise.ctypes.data), done * len(values))
        logs[start + done] = draw_gaps(address, own)
        for variable in range(len(values)):
            values[variable, start + done] = blocks_at(address).means[len(codes) + variable]


@kernel
def _answer_rows(
    address: int,
    job_address: int,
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
        _load_row(address, job.codes, values, row)
        select(discrete, job.part)
        n_cases, n_steps = cost_of_taken(address)
        if n_cases > most_cases or n_steps > most_steps:
            continue
        log_scale = weigh(address, weighs_all)
        job.log_totals[row] = -math.inf
        if log_scale > -math.inf:
            job.log_totals[row] = log_scale + eliminate(discrete, job.task, room)
        if job.log_totals[row] > -math.inf:
            _finish_row(address, job_address, records, row)


@kernel
def _finish_row(address: int, job_address: int, records: Array, row: int) -> None:
    job = job_at(job_address)
    finish_row(blocks_at(address).discrete, job_address, row)
    if job.task >= COUNT:
        sums = as_int(records.ctypes.data if job.task == COUNT else job.posteriors[row].ctypes.data)
        kind = as_int(FAMILIES if job.task == COUNT else GAPS)
        add_expected(address, job.weights[row], job.counts, kind, sums)
