"""Flat tables of logarithms. numpy is slow on these, as they have many short axes.

A projection says how a table's cells map to those of a table over some of its variables: a row of
the axes' lengths, and a row of their strides in the smaller table.
"""

import math
from collections.abc import Sequence

import numpy as np

from pgm.core.jit.kernels import as_int, helper, kernel
from pgm.core.types import Array

_INNER_CELLS = 256
_NEGLIGIBLE = -40.0  # A term this far below the greatest is lost in rounding.


def projection(scope: Sequence[int], onto: Sequence[int], sizes: Sequence[int]) -> Array:
    """From a table over `scope` to one over `onto`."""
    strides, stride = {}, 1
    for variable in reversed(onto):
        strides[variable], stride = stride, stride * sizes[variable]
    return np.array([[sizes[own] for own in scope], [strides.get(own, 0) for own in scope]])


@kernel
def add_to(table: Array, axes: Array, smaller: Array) -> None:
    """Add a smaller table to every cell that projects onto it."""
    outer, inner = _offsets(axes)
    for block in range(len(outer)):
        for cell in range(len(inner)):
            table[block * len(inner) + cell] += smaller[outer[block] + inner[cell]]


@kernel
def power_sum(table: Array, axes: Array, weight: float) -> Array:
    """`weight * log(sum(exp(table / weight)))` for each projected cell. Weight 0 is the maximum."""
    outer, inner = _offsets(axes)
    n_cells = outer[-1] + inner[-1] + 1
    peaks, totals = np.empty(n_cells), np.empty(n_cells)
    for at in range(n_cells):
        peaks[at], totals[at] = -math.inf, 0.0
    for block in range(len(outer)):
        for cell in range(len(inner)):
            at = outer[block] + inner[cell]
            peaks[at] = max(peaks[at], table[block * len(inner) + cell])
    if weight == 0:
        return peaks
    for block in range(len(outer)):
        for cell in range(len(inner)):
            at = outer[block] + inner[cell]
            below = (table[block * len(inner) + cell] - peaks[at]) / weight
            if below > _NEGLIGIBLE:
                totals[at] += math.exp(below) if below else 1.0
    for at in range(n_cells):
        if totals[at] > 1:
            peaks[at] += weight * math.log(totals[at])
    return peaks


@kernel
def over(top: Array, bottom: Array) -> Array:
    """A ratio. What the bottom rules out is impossible, and stays so."""
    ratio = np.empty(len(top))
    for cell in range(len(top)):
        ratio[cell] = top[cell] - bottom[cell] if bottom[cell] > -math.inf else -math.inf
    return ratio


@helper
def _offsets(axes: Array) -> tuple[Array, Array]:
    """Where the settings of the first axes project to, and those of the last."""
    split, n_inner = axes.shape[1], 1
    while split > 0 and n_inner < _INNER_CELLS:
        split -= 1
        n_inner *= axes[0, split]
    return _offsets_of(axes, as_int(0), split), _offsets_of(axes, split, axes.shape[1])


@helper
def _offsets_of(axes: Array, start: int, stop: int) -> Array:
    n_cells = 1
    for axis in range(start, stop):
        n_cells *= axes[0, axis]
    offsets, n_filled = np.empty(n_cells, np.int64), 1
    offsets[0] = 0
    for axis in range(stop - 1, start - 1, -1):
        for cell in range(n_filled, n_filled * axes[0, axis]):
            offsets[cell] = offsets[cell - n_filled] + axes[1, axis]
        n_filled *= axes[0, axis]
    return offsets
