"""Spending a time limit on the most probable states, and on a bound for them.

Each round takes larger mini-buckets, which lower the bound, and a wider beam. Then it improves the
best states one neighbourhood at a time.
"""

import contextlib
import itertools
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pgm.core.memory import memory_limit
from pgm.inference.anytime.beam import Beam
from pgm.inference.anytime.budget import Budget
from pgm.inference.anytime.ladder import Ladder
from pgm.inference.anytime.neighbourhoods import Neighbourhoods
from pgm.inference.anytime.problem import Problem
from pgm.inference.evidence import Evidence, ZeroProbability
from pgm.inference.sampling.mini_buckets import MiniBuckets

_TABLE_GROWTH, _BEAM_GROWTH = 16, 4
_FIRST_WIDTH, _MOST_WIDTH = 64, 2**20
_ROUNDING = 1e-12  # of the logs' size


class Explainer:
    """Seeks the best states of the chosen variables.

    Any others are summed out. Those should be cheap once the chosen are known, as the links of a
    noisy-OR's chain are.
    """

    def __init__(self, problem: Problem, chosen: Sequence[int], budget: Budget) -> None:
        self._problem, self._chosen, self._budget = problem, sorted(chosen), budget
        self._rng, self._states = np.random.default_rng(0), dict.fromkeys(self._chosen, 0)
        self._polished, self._score = self._states, -math.inf
        # Until there are mini-buckets: every factor at its peak, in every term of the sum.
        summed = set(range(len(problem.sizes))).difference(chosen)
        self._bound = problem.whole[1] + sum(math.log(problem.sizes[own]) for own in summed)

    def search(self) -> tuple[dict[int, int], float] | None:
        """The best states, and the most by which others' log-probability could be greater.

        It ends when that is 0, or the time is up. None if no possible states were found.
        """
        with self._budget.within():
            self._rounds()
        self._offer(self._polished)  # The time may have run out while it was being improved.
        if self._score == -math.inf:
            return None
        codes = {own: self._problem.states[own].item(at) for own, at in self._states.items()}
        return codes, self._gap

    @property
    def _gap(self) -> float:
        return 0.0 if self._bound <= self._floor else self._bound - self._score

    @property
    def _floor(self) -> float:
        """A score that is above the best so far by more than rounding."""
        if self._score == -math.inf:
            return self._score
        return self._score + _ROUNDING * (abs(self._score) + len(self._problem.factors))

    def _rounds(self) -> None:
        budget, chosen = self._budget, set(self._chosen)
        orders = self._problem.turns(chosen, budget)
        ladders = [Ladder(self._problem, turns, maximised=chosen) for turns in orders[:2]]
        width, best = _FIRST_WIDTH, None
        for ladder in itertools.cycle(ladders):
            stopwatch = budget.stopwatch()
            buckets = ladder.climb(budget, budget.left / (3 if best else 50), _TABLE_GROWTH)
            if buckets and (best is None or buckets.log_scale < best.log_scale):
                best, beam = buckets, Beam(buckets, buckets.unsettled.keys() & chosen)
            del buckets
            assert best is not None
            self._bound = min(self._bound, best.log_scale)
            widest = min(memory_limit() / 4 / beam.bytes_per_row(True), _MOST_WIDTH)
            width, climbing = int(min(width, max(widest, _FIRST_WIDTH))), stopwatch()
            self._run(best, beam, width)
            seconds = stopwatch()
            if self._gap:
                self._polish(seconds / 2)
            if not self._gap:
                return
            if 2 * _BEAM_GROWTH * (seconds - climbing) < budget.left:
                width *= _BEAM_GROWTH

    def _run(self, buckets: MiniBuckets, beam: Beam, width: int) -> None:
        for rng in (None, self._rng):
            found = beam.search(width, self._floor, rng)
            if found.states is not None:
                self._offer(self._completed(buckets, found.states))
            self._bound = min(self._bound, max(found.log_score, found.log_dropped, self._score))
            if self._bound == -math.inf:
                raise ZeroProbability
            if self._score > -math.inf:
                break

    def _completed(self, buckets: MiniBuckets, states: dict[int, int]) -> dict[int, int]:
        """With the variables whose tables are exact, and so need no search."""
        missing = self._states.keys() - states.keys()
        for variable in (own for own in reversed(buckets.buckets) if own in missing):
            (part,) = buckets.buckets[variable]
            setting = tuple(states[own] for own in buckets.scopes[part][1:])
            states[variable] = int(np.moveaxis(buckets.inputs(part), 0, -1)[setting].argmax())
        return states

    def _polish(self, seconds: float) -> None:
        self._polished = self._states.copy()
        self._neighbourhoods.improve(self._polished, seconds)
        self._offer(self._polished)

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self._problem, self._chosen, self._budget)

    def _offer(self, states: dict[int, int]) -> None:
        """Until possible states are found, the latest are kept, to be mended."""
        (solver, log_scale), score = self._problem.whole, -math.inf
        with contextlib.suppress(ZeroProbability):
            score = solver.log_total(Evidence(states)) + log_scale
        if score >= self._score:
            self._states, self._score = states, score
