"""Random numbers inside kernels, from a state that the caller owns."""

import numpy as np

from pgm.core.jit.kernels import bare_helper
from pgm.core.types import Array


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
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return float(scramble(stream[0]) >> np.uint64(11)) * 2.0**-53
