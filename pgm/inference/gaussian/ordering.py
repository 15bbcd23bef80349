"""Arranging a block's gaps in an elimination tree, in which each regresses on those above it.

Each round eliminates gaps that have few neighbours and are not neighbours themselves. That keeps
the tree low: a chain is halved in every round.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pgm.core.errors import TooLarge
from pgm.core.jit.kernels import as_int, helper
from pgm.inference.discrete.layouts import NONE
from pgm.inference.gaussian.layouts import blocks_at, linear_at

_CASE_STEPS = 64
_GONE = 2**62  # in place of the round in which a gap's neighbour was last eliminated
_LATE = 2**32  # more than any degree
_NO_ROOM = (
    "The unknown continuous variables are so entangled that their posterior needs more memory than "
    "the limit (see pgm.set_memory_limit). Give values for some of them."
)
_ONE = np.uint64(1)


def most_room(n_gaps: int) -> int:
    """The cells that a block of this many gaps can need: its tree may be one path."""
    return (n_gaps + 1) * (n_gaps + 2) // 2


@helper
def arrange(address: int, leader: int) -> None:
    """Find a block's tree, the places of its lines, and the multiplications that one case takes."""
    blocks, n_gaps, n_known, node = blocks_at(address), as_int(0), 0, leader
    while node != NONE:
        if math.isnan(blocks.row[node]):
            blocks.slots[node], blocks.members[n_gaps] = n_gaps, node
            blocks.degrees[n_gaps] = blocks.rounds[n_gaps] = 0
            n_gaps += 1
        else:
            n_known += 1
        node = blocks.following[node]
    blocks.top[leader], blocks.n_steps[leader] = NONE, _CASE_STEPS
    if not n_gaps:
        return
    width = (n_gaps + 63) >> 6
    if (n_gaps + 1) * width > blocks.room[0]:
        raise TooLarge(_NO_ROOM)
    _moralise(address, leader, n_gaps, width)
    _eliminate(address, leader, n_gaps, width)
    node, n_cells, height = blocks.top[leader], 0, 0
    while node != NONE:
        above, depth = NONE, 0
        for word in range(width):
            bits = blocks.neighbours[blocks.slots[node] * width + word]
            while bits:
                other = blocks.members[64 * word + as_int(trailing_zeros(bits))]
                if blocks.depths[other] >= depth:
                    above, depth = other, blocks.depths[other] + 1
                bits &= bits - _ONE
        blocks.above[node], blocks.depths[node], blocks.line_start[node] = above, depth, n_cells
        node, n_cells, height = blocks.later[node], n_cells + depth + 1, max(height, depth + 1)
    if n_cells > blocks.room[0]:
        raise TooLarge(_NO_ROOM)
    blocks.n_steps[leader] += (n_known + 1.0) * height**2 + n_cells
    blocks.room[1] = max(blocks.room[1], n_cells, (n_gaps + 1) * width)


@helper
def _moralise(address: int, node: int, n_gaps: int, width: int) -> None:
    """Give each gap the set of its neighbours and itself. One more set holds a family at a time."""
    linear, blocks = linear_at(address), blocks_at(address)
    for word in range(n_gaps * width):
        blocks.neighbours[word] = 0
    while node != NONE:
        for word in range(width):
            blocks.neighbours[n_gaps * width + word] = 0
        for place in range(linear.continuous_start[node], linear.family_start[node + 1]):
            if math.isnan(blocks.row[linear.family[place]]):
                slot = blocks.slots[linear.family[place]]
                blocks.neighbours[n_gaps * width + (slot >> 6)] |= _ONE << np.uint64(slot & 63)
        _join(address, n_gaps, width, as_int(0))
        node = blocks.following[node]


@helper
def _eliminate(address: int, leader: int, n_gaps: int, width: int) -> None:
    """List the gaps from `top`, which went last. Each keeps the neighbours that it had left."""
    blocks, n_left, this_round = blocks_at(address), n_gaps, as_int(0)
    while n_left:
        this_round, least = this_round + 1, _GONE
        for slot in range(n_gaps):
            if blocks.rounds[slot] != _GONE:
                least = min(
                    least, blocks.delays[blocks.members[slot]] * _LATE + blocks.degrees[slot]
                )
        # The inside of a band has twice the neighbours of its ends.
        most = least + max(least % _LATE - 1, 1)
        for slot in range(n_gaps - 1, -1, -1):
            node = blocks.members[slot]
            is_free = blocks.rounds[slot] < this_round
            if is_free and blocks.delays[node] * _LATE + blocks.degrees[slot] <= most:
                blocks.neighbours[slot * width + (slot >> 6)] ^= _ONE << np.uint64(slot & 63)
                _join(address, slot, width, this_round)
                blocks.rounds[slot], n_left = _GONE, n_left - 1
                blocks.later[node], blocks.top[leader] = blocks.top[leader], node


@helper
def _join(address: int, slot: int, width: int, this_round: int) -> None:
    """Make the gaps in a slot's set neighbours. From round 1 on, they lose that slot's gap."""
    blocks = blocks_at(address)
    sets = blocks.neighbours
    for word in range(width):
        bits = sets[slot * width + word]
        while bits:
            other = 64 * word + as_int(trailing_zeros(bits))
            for part in range(width):
                new = sets[slot * width + part] & ~sets[other * width + part]
                sets[other * width + part] |= new
                while new:
                    blocks.degrees[other] += 1
                    new &= new - _ONE
            if this_round:
                sets[other * width + (slot >> 6)] ^= _ONE << np.uint64(slot & 63)
                blocks.degrees[other], blocks.rounds[other] = blocks.degrees[other] - 1, this_round
            bits &= bits - _ONE
