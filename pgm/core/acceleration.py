"""Speeding up a slow EM by squared extrapolation (SQUAREM, of Varadhan and Roland)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

import numpy as np

from pgm.core.em import Parameters, Statistics
from pgm.core.types import Array

_GROWTH = 4.0


@dataclass
class Accelerated(Generic[Parameters, Statistics]):
    """Steps for `run_em` that follow the curve of two plain ones further, if that gains."""

    plain_expect: Callable[[Parameters], tuple[Statistics, float]]
    plain_maximise: Callable[[Statistics], Parameters]
    as_vector: Callable[[Parameters], Array]
    from_vector: Callable[[Array], Parameters]
    longest: float = 1.0
    n_plain: int = 0  # The first steps are plain, since a quick EM needs no more.

    def expect(self, parameters: Parameters) -> tuple[Statistics, float]:
        self._latest = parameters
        return self.plain_expect(parameters)

    def maximise(self, statistics: Statistics) -> Parameters:
        """The step from the parameters last given to `expect`."""
        first = self.plain_maximise(statistics)
        if self.n_plain:
            self.n_plain -= 1
            return first
        statistics, to_beat = self.plain_expect(first)
        second = self.plain_maximise(statistics)
        origin, middle, end = map(self.as_vector, (self._latest, first, second))
        step, bend = middle - origin, end - 2 * middle + origin
        length = min(float(np.linalg.norm(step) / (np.linalg.norm(bend) or np.inf)), self.longest)
        if length == self.longest:
            self.longest *= _GROWTH
        if length <= 1:
            return second
        leap = self.from_vector(origin + 2 * length * step + length**2 * bend)
        statistics, objective = self.plain_expect(leap)
        if objective >= to_beat:
            return self.plain_maximise(statistics)
        self.longest = max(1.0, length / _GROWTH)
        return second
