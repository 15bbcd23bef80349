"""Mini-buckets that grow with the time there is for them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pgm.core.memory import memory_limit
from pgm.inference.anytime.budget import Budget
from pgm.inference.anytime.problem import Problem
from pgm.inference.sampling.join_graph import mini_buckets
from pgm.inference.sampling.mini_buckets import MiniBuckets

_FIRST_CELLS_PER_SECOND = 2e7  # a guess, until a rung has been timed
_FEWEST_CELLS, _MOST_FIRST_CELLS = 128, 2**13  # of one table
_MOST_CELLS = 2**23  # A larger table would keep the clock and Ctrl-C waiting.
_OVERHEAD_CELLS = 600  # what Python adds to each mini-bucket
_BYTES_PER_CELL = 64  # with its messages and copies, and the other ladders' tables
_SUMMING_PASSES, _MAXIMISING_PASSES = 3, 10
_FIRST_PASSES = 1  # so that there is soon something to show
_SET_UP_PASSES = 2  # what the rest of a rung costs


@dataclass(eq=False)
class Ladder:
    """Each rung is a `MiniBuckets` with larger tables, whose time is foreseen from the last."""

    problem: Problem
    turns: Sequence[float]
    is_weighted: bool = True
    maximised: Collection[int] = ()

    def __post_init__(self) -> None:
        self.log_scale = math.inf  # of the last rung
        self._most_cells, self._n_cells, self._overhead, self._cells_per_second = 1.0, 0, 0, 0.0

    def climb(self, budget: Budget, seconds: float, growth: float) -> MiniBuckets | None:
        """A rung up to `growth` times the last, if one fits. The first always does."""
        is_first, stopwatch = not self._overhead, budget.stopwatch()
        n_passes = _MAXIMISING_PASSES if self.maximised else _SUMMING_PASSES
        n_passes = _FIRST_PASSES if is_first else n_passes
        n_visits = n_passes + _SET_UP_PASSES
        room = memory_limit() / _BYTES_PER_CELL
        affordable = min(seconds * self._cells_per_second / n_visits - self._overhead, room)
        factors, sizes = self.problem.factors, self.problem.sizes
        if is_first:
            most_cells = min(seconds * _FIRST_CELLS_PER_SECOND, room) / (len(factors) + 1)
            most_cells = min(max(most_cells, _FEWEST_CELLS), _MOST_FIRST_CELLS)
        else:
            growth = min(growth, affordable / (self._n_cells + 1))
            most_cells = min(self._most_cells * growth, _MOST_CELLS)
        scopes = [scope for scope, _ in factors]
        while most_cells >= 2 * self._most_cells < math.inf:
            parts = mini_buckets(scopes, sizes, most_cells, self.turns)
            n_cells = sum(math.prod(sizes[own] for own in scope) for scope, _ in parts)
            if is_first or n_cells <= affordable:
                break
            most_cells /= max(n_cells / affordable, 2)
        else:
            return None
        buckets = MiniBuckets(factors, sizes, parts, self.is_weighted, self.maximised)
        buckets.tighten(n_passes)
        self._most_cells = math.inf if buckets.is_exact else most_cells
        self._n_cells, self._overhead = n_cells, _OVERHEAD_CELLS * (len(parts) + 1)
        self._cells_per_second = n_visits * (n_cells + self._overhead) / stopwatch()
        self.log_scale = buckets.log_scale
        return buckets
