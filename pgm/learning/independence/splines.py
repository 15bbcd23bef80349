"""Terms that let a regression bend. Each kernel reads the first `n` places of its rows."""

import math

import numpy as np

from pgm.core.jit.kernels import summing_kernel
from pgm.core.types import Array

MOST_PIECES = 16
N_RAMPS = 4

_TIE = 1e-7  # in standard deviations


@summing_kernel
def centre(values: Array, weights: Array, n: int) -> None:
    """Take away the mean. Measuring from the first value keeps a constant exactly constant."""
    origin, shift, total = values[0], 0.0, 0.0
    for row in range(n):
        values[row] -= origin
        shift += weights[row] * values[row]
        total += weights[row]
    shift /= total
    for row in range(n):
        values[row] -= shift


@summing_kernel
def place_knots(values: Array, weights: Array, n: int, n_pieces: int, knots: Array) -> None:
    """Cut centred values at their mean, each part at its own, and so on. The ends are infinite.

    Like quantiles, such knots follow a skew, but they need no sorting. `n_pieces` is a power of 2.
    """
    squares, total = 0.0, 0.0
    for row in range(n):
        squares += weights[row] * values[row] * values[row]
        total += weights[row]
    tie = _TIE * math.sqrt(squares / total)  # A value on a knot is in neither part.
    knots[n_pieces // 2] = 0.0
    knots[0], knots[n_pieces] = -np.inf, np.inf
    step = n_pieces // 4
    while step:
        for at in range(step, n_pieces, 2 * step):
            low, high = knots[at - step] + tie, knots[at + step] - tie
            part, total = 0.0, 0.0
            for row in range(n):
                weight = weights[row] * ((values[row] > low) & (values[row] < high))
                part += weight * values[row]
                total += weight
            inner = knots[at + step] if 2 * at < n_pieces else knots[at - step]
            knots[at] = part / total if total else inner
        step //= 2


@summing_kernel
def parabola(values: Array, n: int, low: float, high: float, term: Array) -> None:
    """A term of a quadratic spline: flat at the mean, bent between two knots, straight beyond."""
    start = min(max(0.0, low), high)
    for row in range(n):
        inside = min(max(values[row], low), high) - start
        term[row] = inside * (2 * (values[row] - start) - inside)


@summing_kernel
def ramp(values: Array, n: int, low: float, high: float, term: Array) -> None:
    """A term that rises between two knots. It is bounded, so no outlier can sway it."""
    for row in range(n):
        term[row] = min(max(values[row], low), high) - low
