"""Improving an assignment by solving for one patch of it at a time, exactly."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pgm.core.threads import stop_if_abandoned
from pgm.core.types import Array
from pgm.inference.anytime.budget import Budget
from pgm.inference.anytime.exact import exactly, greedy_order
from pgm.inference.anytime.problem import Problem
from pgm.inference.discrete.layouts import EVERYTHING, MAXIMISE
from pgm.inference.evidence import Evidence

_FIRST_SIZE = 16
_MOST_CELLS = 2**19
_PENALTY = 30.0  # how far a zero is put below its factor's least positive entry, in logs


class Neighbourhoods:
    """Zeros count as penalties here, so an impossible assignment can be mended by parts."""

    def __init__(self, problem: Problem, chosen: Sequence[int], budget: Budget) -> None:
        self._chosen, self._budget = chosen, budget
        softened = [(scope, _softened(logs)) for scope, logs in problem.factors]
        self._solver = problem.exact(softened)[0]
        self._neighbours = defaultdict[int, set[int]](set)
        for scope, _ in problem.factors:
            for variable in scope:
                self._neighbours[variable].update(scope)
        self._rng, self._size = np.random.default_rng(0), float(_FIRST_SIZE)

    def improve(self, states: dict[int, int], seconds: float) -> None:
        """Change the states in place. Patches grow for as long as they are quick to solve."""
        stopwatch = self._budget.stopwatch()
        while stopwatch() < seconds:
            stop_if_abandoned()
            is_quick = self._solve(states, self._patch(states))
            self._size = min(max(self._size * (1.25 if is_quick else 0.7), 1.0), len(states))

    def _solve(self, states: dict[int, int], free: list[int]) -> bool:
        solver, given = self._solver, Evidence(states.copy())
        for variable in free:
            del given.states[variable]
        roles = dict.fromkeys(free, MAXIMISE)
        n_cells = greedy_order(solver, given, EVERYTHING, roles, _MOST_CELLS).n_cells
        if n_cells > _MOST_CELLS:
            return False
        if found := exactly(lambda: solver.most_probable(given, free), n_cells, self._budget):
            states.update(zip(free, found[0], strict=True))
        return found is not None

    def _patch(self, states: dict[int, int]) -> list[int]:
        """Chosen variables that lie together, in a random shape."""
        free, reached, waiting = list[int](), set[int](), list[int]()
        starts = iter(self._rng.permutation(self._chosen).tolist())
        while len(free) < min(int(self._size), len(states)):
            if waiting:
                at = int(self._rng.random() * len(waiting))
                waiting[at], waiting[-1] = waiting[-1], waiting[at]
            variable = waiting.pop() if waiting else next(starts)
            if variable not in reached:
                reached.add(variable)
                waiting += sorted(self._neighbours[variable] - reached)
                free += [variable] * (variable in states)
        return free


def _softened(logs: Array) -> Array:
    if logs.min() > -np.inf:
        return logs
    return np.maximum(logs, logs[logs > -np.inf].min() - _PENALTY)
