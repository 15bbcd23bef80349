"""Drawing one state inside a kernel."""

import numpy as np

from pgm.core.jit.kernels import as_int, helper
from pgm.core.jit.random import scramble
from pgm.core.types import Array


def new_seed(rng: np.random.Generator) -> int:
    """A seed for `draw_state`."""
    return int(rng.integers(2**63))


@helper
def draw_state(probabilities: Array, n_states: int, stride: int, seed: int, count: int) -> int:
    """A state drawn by the random number at place `count` of a stream, so threads share nothing.

    Rounding never gives a state of probability zero.
    """
    word = scramble(np.uint64(seed) + np.uint64(count) * np.uint64(0x9E3779B97F4A7C15))
    chance = as_int(word >> np.uint64(11)) * 2.0**-53
    chosen, total = 0, 0.0
    for state in range(n_states - 1):
        total += probabilities[state * stride]
        chosen += total <= chance
    while chosen > 0 and probabilities[chosen * stride] == 0:
        chosen -= 1
    return chosen
