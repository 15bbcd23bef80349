"""Allowing for residuals whose spread is uneven, which would make chance look like dependence."""

import math

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper, summing_kernel
from pgm.core.types import Array
from pgm.learning.independence.products import Work
from pgm.learning.independence.shares import (
    CORRELATION,
    ROUGH,
    STATISTIC,
    back_substitute,
    factorise_terms,
)
from pgm.learning.independence.splines import N_RAMPS


@bare_helper
def discount(part: Array, before: float, excess: float) -> None:
    """Shrink what this stratum has added, as it varies `excess` times as much as was assumed."""
    if excess > 1:
        part[STATISTIC] = before + (part[STATISTIC] - before) / excess
        part[CORRELATION] /= math.sqrt(excess)


@summing_kernel
def shared_spread(work: Work, n: int, x: int) -> float:
    """How many times more the slope between two residuals varies, for their uneven spread.

    Skewed numbers with a common cause are spread wide in the same rows. A true slope does that
    too, so it is first taken out, in whichever direction leaves less.
    """
    terms, weights, total, y = work.terms, work.weights, work.total, x + 1
    on_x, on_y = total[y, x] / total[x, x], total[y, x] / total[y, y]
    forward = backward = 0.0
    for row in range(n):
        forward += weights[row] * (terms[x, row] * (terms[y, row] - on_x * terms[x, row])) ** 2
        backward += weights[row] * (terms[y, row] * (terms[x, row] - on_y * terms[y, row])) ** 2
    even = total[x, x] * total[y, y] * max(1 - on_x * on_y, ROUGH) / total[0, 0]
    return float(min(forward, backward) / even)


@summing_kernel
def unevenness(work: Work, n: int, first: int, y: int) -> float:
    """The mean square of y, weighted by the rows' leverage on the ramps, over its plain one.

    It is high if a few rows make up both, and a chance meeting of those shows nothing.
    """
    terms, weights, factor = work.terms, work.weights, work.factors[0]
    factorise_terms(work, as_int(1), first, first + N_RAMPS, ROUGH, False)
    slopes, weighted, rank = work.slopes, 0.0, 0
    for axis in range(1, 1 + N_RAMPS):
        rank += factor[axis, axis] > 0
        back_substitute(factor, axis, slopes)
        for at in range(axis, 1 + N_RAMPS):
            slopes[at] = -1.0 if at == axis else 0.0
        squares = 0.0
        for row in range(n):
            value = slopes[0]
            for piece in range(N_RAMPS):
                value += slopes[1 + piece] * terms[np.uint64(first + piece), row]
            squares += weights[row] * (value * terms[y, row]) ** 2
        weighted += squares * factor[axis, axis] ** 2
    return float(weighted * work.total[0, 0] / (rank * work.total[y, y]))
