"""Spending a time limit on an estimate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pgm.core.errors import PGMError, TooLarge
from pgm.core.memory import memory_limit
from pgm.core.threads import stop_if_abandoned, thread_count, thread_results
from pgm.core.types import Array
from pgm.factors.settings import require_labelled
from pgm.inference.anytime.beam import Beam
from pgm.inference.anytime.budget import Budget
from pgm.inference.anytime.ladder import Ladder
from pgm.inference.anytime.pooling import Pooled, exact_shares, pooled
from pgm.inference.anytime.problem import Problem
from pgm.inference.evidence import ZeroProbability
from pgm.inference.sampling.estimates import Estimates

_FIRST_SAMPLES, _MOST_GROWTH = 1000, 16
_TABLE_SHARE = 0.3  # of the time, for the mini-buckets
_FIRST_WIDTH, _MOST_WIDTH = 32, 2**17
_RUNS = 16  # of each beam, at the last width
_MOST_RUNS = 256  # More add little, where memory keeps the beams narrow.


def by_more_samples(estimate: Callable[[int], Estimates], budget: Budget) -> Estimates | None:
    """The estimate from the most samples that fit. A refusal stands unless more overturn it."""
    found: Estimates | PGMError | None = None
    n_samples, growth = _FIRST_SAMPLES, math.inf
    with budget.within():
        while growth > 1.5:
            stopwatch = budget.stopwatch()
            try:
                found = estimate(n_samples)
            except TooLarge as error:
                found = found or error
                break
            except PGMError as error:
                found = error
            growth = 0.8 * budget.left / stopwatch()
            # A step that left too little for the next would waste what it left.
            growth = growth if growth < _MOST_GROWTH else min(growth / 8, _MOST_GROWTH)
            n_samples = int(n_samples * growth)
    if isinstance(found, PGMError):
        raise found
    return found


@dataclass
class BeamEstimator:
    """Estimates the shares of discrete targets from three beams that err in different ways."""

    problem: Problem
    targets: Sequence[int]
    shape: Sequence[int]  # of their table
    budget: Budget
    rng: np.random.Generator
    n_jobs: int | None

    def __post_init__(self) -> None:
        self._n_settings = math.prod(self.shape)
        require_labelled(self.shape, n_numbers=16 + 12 * _RUNS)
        left = np.ix_(*(self.problem.states[target] for target in self.targets))
        self._settings = np.ravel_multi_index(left, self.shape).ravel()
        self._beams, self._width = list[Beam](), 0
        self._runs: list[list[Array]] = []  # each beam's, at the present width
        self._earlier: Pooled | None = None
        self._exact: Estimates | None = None

    def estimate(self, is_directed: bool) -> Pooled | None:
        """None if no possible row was reached in time."""
        with self.budget.within():
            self._build(self._ladders(is_directed))
            self._sample()
        if self._exact:
            return Pooled(self._exact, True)
        return self._pooled() or self._earlier

    def _ladders(self, is_directed: bool) -> list[Ladder]:
        first, second = self.problem.turns((), self.budget)
        # Taken children first, CPDs that no finding bears on send flat messages.
        third = range(len(first), 0, -1) if is_directed else second
        kinds = (first, True), (second, True), (third, False)
        return [Ladder(self.problem, *kind) for kind in kinds]

    def _build(self, ladders: list[Ladder]) -> None:
        """Beams that are as strong as their share of the time allows."""
        end = (1 - _TABLE_SHARE) * self.budget.left
        self._start(_FIRST_WIDTH)
        while True:
            seconds, n_climbed = (self.budget.left - end) / len(ladders), 0
            for at, ladder in enumerate(ladders):
                if buckets := ladder.climb(self.budget, seconds, 32):
                    self._beams[at : at + 1] = [Beam(buckets, buckets.unsettled, self.targets)]
                    del buckets
                    self._runs[at].append(self._run(self._beams[at], self.rng))
                    n_climbed += 1
                if self._exact:
                    return
            if not n_climbed:
                return

    def _sample(self) -> None:
        """Widen the beams until a few runs of each fill the time, and make those runs."""
        n_threads = thread_count(self.n_jobs)
        room = memory_limit() / 2 / n_threads / max(own.bytes_per_row(False) for own in self._beams)
        widest = min(room, _MOST_WIDTH)
        self._start(_FIRST_WIDTH)
        while not self._exact and len(self._runs[0]) < _MOST_RUNS:
            stopwatch, is_first = self.budget.stopwatch(), not self._runs[0]
            self._sweep(n_threads)
            growth = self.budget.left / stopwatch() * n_threads / _RUNS
            width = int(min(self._width * min(growth, _MOST_GROWTH), widest))
            if is_first and width > 1.5 * self._width:
                self._start(width)

    def _start(self, width: int) -> None:
        """Put the runs so far aside, as weaker ones would only add noise."""
        self._earlier = self._pooled() or self._earlier
        self._runs, self._width = [[], [], []], width

    def _pooled(self) -> Pooled | None:
        return pooled([np.array(own) for own in self._runs], self._width)

    def _sweep(self, n_runs: int) -> None:
        """Some more runs of each beam."""
        beams = list(range(len(self._beams))) * n_runs
        jobs = zip(beams, self.rng.integers(2**63, size=len(beams)), strict=True)

        def run(job: tuple[int, int]) -> Array:
            return self._run(self._beams[job[0]], np.random.default_rng(job[1]))

        for at, log_totals in zip(beams, thread_results(run, jobs, self.n_jobs), strict=True):
            self._runs[at].append(log_totals)

    def _run(self, beam: Beam, rng: np.random.Generator) -> Array:
        stop_if_abandoned()
        run, log_totals = beam.sample(self._width, rng), np.full(self._n_settings, -np.inf)
        log_totals[self._settings[run.settings]] = run.log_totals
        if run.is_exact:
            if not len(run.settings):
                raise ZeroProbability
            self._exact = exact_shares(log_totals)
        return log_totals
