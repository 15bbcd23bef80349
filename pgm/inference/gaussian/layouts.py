"""The flat arrays that the Gaussian kernels share, by `pgm.core.jit.pointers`."""

from typing import NamedTuple

from pgm.core.jit.pointers import Floats, Ints, Words, opener


class Linear(NamedTuple):
    """The continuous variables, numbered parents first, from `first` (after the discrete) to `end`.

    Arrays that go by variable have room for the discrete ones too.
    """

    first: int
    end: int
    first_link: int  # The last nodes may be links; see `pgm.inference.links`.
    family_start: Ints
    continuous_start: Ints
    family: Ints  # each variable's discrete parents, its continuous ones, and itself
    number_start: Ints
    numbers: Floats  # for each parent setting: the intercept, the slopes and the deviation
    record_start: Ints  # where its statistics begin; see `moments.add_moments`


class Blocks(NamedTuple):
    """One row or question, and room to condition on it."""

    discrete: int  # the address of its `Tables` and `Work`
    atom: Floats
    is_joint: Ints  # whether the wanted gaps share a block
    # By variable.
    row: Floats  # a value or a state's position; NaN for a gap
    blur: Floats
    fixed: Ints
    wanted: Ints  # 1 more than the position of its first record, or 0
    leaders: Ints  # the first member of its block, or NONE if it does not matter
    following: Ints  # the next member
    listed_by: Ints  # the last block whose scope took it in
    n_cases: Floats  # of the block that it leads
    n_steps: Floats  # multiplications for each case; 0 until the block is arranged
    # The elimination trees.
    top: Ints  # by leader: the first in a list of the gaps that has each after those above it
    later: Ints  # the next in that list
    above: Ints
    depths: Ints
    line_start: Ints
    delays: Ints  # A gap is eliminated after those with less.
    # While a tree is sought. A slot is a gap's position in `members`.
    slots: Ints
    degrees: Ints
    rounds: Ints
    # The case that was solved last.
    means: Floats
    offsets: Floats  # a gap's intercept, as a distance from its prior mean
    variances: Floats  # of its noise
    probes: Floats  # a typical draw of that distance
    scales: Floats  # its size before anything cancelled
    equation: Floats  # by depth
    members: Ints  # the variables that are being worked on
    shifts: Floats
    room: Ints  # the length of `lines`, and how much of that has been used
    neighbours: Words  # the same memory as `lines`
    lines: Floats  # for each gap, a number for each gap above it and one for itself


linear_at = opener(Linear)
blocks_at = opener(Blocks, after=Linear)
