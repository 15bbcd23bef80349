"""The flat arrays that the Gaussian kernels share, by `pgm.core.jit.pointers`."""

from typing import NamedTuple

from pgm.core.jit.pointers import Floats, Ints, opener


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
    record_start: Ints  # where its statistics begin; see `conditioning.add_moments`


class Blocks(NamedTuple):
    """One row or question, and room to condition on it."""

    discrete: int  # the address of its `Tables` and `Work`
    atom: Floats
    # By variable.
    row: Floats  # a value or a state's position; NaN for a gap
    blur: Floats
    fixed: Ints
    wanted: Ints
    leaders: Ints  # the first member of its block, or NONE if it does not matter
    following: Ints  # the next member
    listed_by: Ints  # the last block whose scope took it in
    n_cases: Floats  # of the block that it leads
    n_steps: Floats  # multiplications, over those cases
    # The posterior of the case that was solved last. A slot is a gap's line in `loadings`.
    means: Floats
    slots: Ints
    owners: Ints
    scales: Floats  # by slot: the deviation before anything cancelled
    members: Ints  # the variables whose moments are being added up
    shifts: Floats
    width: Ints  # the slots in a line
    room: Ints  # the most that there is room for
    loadings: Floats


linear_at = opener(Linear)
blocks_at = opener(Blocks, after=Linear)
