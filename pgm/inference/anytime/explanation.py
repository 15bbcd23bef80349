"""Spending a time limit on the most probable states, and on a bound for them.

Each round takes larger mini-buckets, which lower the bound, and wider beams. Then it improves the
best states by solving for one neighbourhood at a time exactly.
"""

import contextlib
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgm.core.memory import memory_limit
from pgm.core.threads import stop_if_abandoned
from pgm.inference.anytime.beam import Beam
from pgm.inference.anytime.budget import Budget
from pgm.inference.anytime.exact import Order, exactly, order_for, turns_of
from pgm.inference.anytime.ladder import Ladder
from pgm.inference.discrete.exact import VariableElimination
from pgm.inference.discrete.flat_model import LogFactor
from pgm.inference.discrete.layouts import ANCESTORS, MAXIMISE
from pgm.inference.evidence import Evidence, ZeroProbability
from pgm.inference.sampling.join_graph import mini_buckets
from pgm.inference.sampling.mini_buckets import MiniBuckets

_GROWTH = 4
_FIRST_WIDTH, _MOST_WIDTH = 16, 2**20
_FIRST_NEIGHBOURS = 16
_NEIGHBOURHOOD_CELLS = 2**20
_ROUNDING = 1e-12  # of the logs' size


class Explainer:
    """The best `states` so far of the chosen variables, and how far short they may be.

    Any others are summed out. Those should be cheap once the chosen are known, as the links of a
    noisy-OR's chain are.
    """

    def __init__(
        self, solver: VariableElimination, evidence: Evidence, chosen: Sequence[int], budget: Budget
    ) -> None:
        self._solver, self._evidence, self._budget = solver, evidence, budget
        self._chosen, self._sizes = sorted(chosen), solver.model.sizes
        likelihoods = {own: np.ones(self._sizes[own]) for own in chosen} | evidence.likelihoods
        self._factors = solver.log_factors(replace(evidence, likelihoods=likelihoods), None)
        self._neighbours = defaultdict[int, set[int]](set)
        for scope, _ in self._factors:
            for variable in scope:
                self._neighbours[variable].update(scope)
        self._rng, self._n_neighbours = np.random.default_rng(0), float(_FIRST_NEIGHBOURS)
        self.states: dict[int, int] | None = None
        self._score, self._bound = -math.inf, math.inf

    @property
    def gap(self) -> float:
        """The most by which other states' log-probability could be greater. 0 is a proof."""
        gap = self._bound - self._score
        return 0.0 if gap <= self._rounding else gap

    @property
    def _rounding(self) -> float:
        return 0.0 if self.states is None else _ROUNDING * (abs(self._score) + len(self._factors))

    def search(self, order: Order) -> None:
        """Until there is a proof, or the time runs out."""
        budget, chosen = self._budget, set(self._chosen)
        ties = [int(own in chosen) for own in range(len(self._sizes))]
        ladders = [
            Ladder(self._factors, self._sizes, turns, maximised=chosen)
            for turns in [ties, turns_of(order, ties)][: 1 + bool(order.variables)]
        ]
        width, best = _FIRST_WIDTH, None
        with budget.within():
            for ladder in itertools.cycle(ladders):
                stopwatch = budget.stopwatch()
                if buckets := ladder.climb(budget, budget.left / 2, _GROWTH**2):
                    self._bound = min(self._bound, buckets.log_scale)
                    if best is None or buckets.log_scale < best.log_scale:
                        best, beam = buckets, Beam(buckets, buckets.unsettled.keys() & chosen)
                    del buckets
                assert best is not None
                widest = min(memory_limit() / 4 / beam.bytes_per_row(True), _MOST_WIDTH)
                width, seconds = int(min(width, max(widest, _FIRST_WIDTH))), stopwatch()
                self._run(best, beam, width)
                if not self.gap:
                    break
                if stopwatch() - seconds < budget.left / _GROWTH / 2:
                    width *= _GROWTH if stopwatch() < 2 * seconds else 2
                self._polish(stopwatch() / 2)
                if not self.gap:
                    break

    def _run(self, buckets: MiniBuckets, beam: Beam, width: int) -> None:
        stop_if_abandoned()
        for rng in (None, self._rng):
            found = beam.search(width, self._score + self._rounding, rng)
            if found.states is not None:
                self._offer(self._completed(buckets, found.states))
            self._bound = min(self._bound, max(found.log_score, found.log_dropped, self._score))
            if self._bound == -math.inf:
                raise ZeroProbability
            if self.states is not None:
                break

    def _completed(self, buckets: MiniBuckets, states: dict[int, int]) -> dict[int, int]:
        """With the variables whose tables are exact, and so need no search."""
        missing = set(self._chosen) - states.keys()
        for variable in (own for own in reversed(buckets.buckets) if own in missing):
            (part,) = buckets.buckets[variable]
            setting = tuple(states[own] for own in buckets.scopes[part][1:])
            states[variable] = int(np.moveaxis(buckets.inputs(part), 0, -1)[setting].argmax())
        return states

    def _offer(self, states: dict[int, int]) -> None:
        if (score := self._log_product(states)) > self._score:
            self.states, self._score = states, score

    def _log_product(self, states: dict[int, int]) -> float:
        left: list[LogFactor] = []
        for scope, logs in self._factors:
            sliced = logs[tuple(states.get(own, slice(None)) for own in scope)]
            left.append(([own for own in scope if own not in states], sliced))
        scopes, ties = [scope for scope, _ in left], [0] * len(self._sizes)
        with contextlib.suppress(ZeroProbability):
            parts = mini_buckets(scopes, self._sizes, math.inf, ties)
            return MiniBuckets(left, self._sizes, parts, is_weighted=True).log_scale
        return -math.inf

    def _polish(self, seconds: float) -> None:
        """Neighbourhoods grow for as long as they are quick to solve."""
        stopwatch = self._budget.stopwatch()
        while self.states is not None and self.gap and stopwatch() < seconds:
            stop_if_abandoned()
            is_quick = self._solve(self.states, self._neighbourhood(self.states))
            grown = self._n_neighbours * (1.25 if is_quick else 0.7)
            self._n_neighbours = min(max(grown, 1.0), len(self._chosen))

    def _solve(self, states: dict[int, int], free: list[int]) -> bool:
        fixed = states.copy()
        for variable in free:
            del fixed[variable]
        soft = {own: at for own, at in self._evidence.likelihoods.items() if own not in fixed}
        given = replace(self._evidence, states=self._evidence.states | fixed, likelihoods=soft)
        solver, budget = self._solver, self._budget
        roles = dict.fromkeys(free, MAXIMISE)
        n_cells = order_for(solver, given, ANCESTORS, roles, _NEIGHBOURHOOD_CELLS).n_cells
        if n_cells > _NEIGHBOURHOOD_CELLS:
            return False
        found = exactly(lambda: solver.most_probable(given, free), n_cells, budget)
        if found and found[0] != [states[own] for own in free]:
            self._offer(states | dict(zip(free, found[0], strict=True)))
        if found and not fixed:
            self._bound = self._score
        return found is not None

    def _neighbourhood(self, states: dict[int, int]) -> list[int]:
        """Chosen variables that lie together, in a patch of random shape."""
        free, reached, waiting = list[int](), set[int](), list[int]()
        starts = iter(self._rng.permutation(self._chosen).tolist())
        while len(free) < min(int(self._n_neighbours), len(self._chosen)):
            if waiting:
                at = int(self._rng.random() * len(waiting))
                waiting[at], waiting[-1] = waiting[-1], waiting[at]
            variable = waiting.pop() if waiting else next(starts)
            if variable not in reached:
                reached.add(variable)
                waiting += sorted(self._neighbours[variable] - reached)
                free += [variable] * (variable in states)
        return free
