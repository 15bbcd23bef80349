"""Random numbers inside kernels, from a state that the caller owns."""

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper
from pgm.core.types import Array

_STEP = np.uint64(0x9E3779B97F4A7C15)


def new_stream(rng: np.random.Generator) -> Array:
    """The state for `uniform`, seeded from `rng`."""
    return rng.integers(2**64, size=1, dtype=np.uint64)


@bare_helper
def scramble(word: np.uint64) -> np.uint64:
    """SplitMix64's finaliser: every bit of the result depends on every bit of `word`."""
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@bare_helper
def uniform(stream: Array) -> float:
    """The next number in [0, 1)."""
    stream[0] += _STEP
    return _uniform_at(stream[0])


@bare_helper
def _uniform_at(place: np.uint64) -> float:
    return as_int(scramble(place) >> np.uint64(11)) * 2.0**-53


def new_seed(rng: np.random.Generator) -> int:
    """A seed for `draw_state`."""
    return int(rng.integers(2**63))


@bare_helper
def draw_state(probabilities: Array, n_states: int, stride: int, seed: int, count: int) -> int:
    """A state drawn by the random number at place `count` of a stream, so threads share nothing.

    Rounding never gives a state of probability zero.
    """
    chance = _uniform_at(np.uint64(seed) + np.uint64(count) * _STEP)
    chosen, total = 0, 0.0
    for state in range(n_states - 1):
        total += probabilities[state * stride]
        chosen += total <= chance
    while chosen > 0 and probabilities[chosen * stride] == 0:
        chosen -= 1
    return chosen
