"""The flat arrays that the kernels of exact inference share, by `pgm.core.jit.pointers`."""

from typing import NamedTuple

from pgm.core.jit.pointers import Floats, Ints, opener

UNSEEN = -1
NONE = -1

# What becomes of an unseen variable, in the order of elimination.
SUM, MAXIMISE, KEEP = range(3)
# Which part of the model a question needs.
AROUND_KEPT, ANCESTORS, EVERYTHING = range(3)
# Where a factor stands while that part is chosen.
PRUNED, WAITING, TAKEN = range(3)


class Tables(NamedTuple):
    """A model. If it is directed, parents are numbered first and factor i is variable i's CPD."""

    n_variables: Ints
    n_factors: Ints
    directed: Ints
    sizes: Ints
    state_start: Ints  # where each variable begins in arrays that have an entry per state
    scope_start: Ints
    scope: Ints  # each factor's variables; a child comes last
    strides: Ints
    value_start: Ints
    values: Floats
    spreads: Floats  # see `flat_model.spreads_of`; 0 for a factor that is held as logarithms
    has_zeros: Ints
    can_fail: Ints  # per state: whether some parent setting rules it out
    user_start: Ints
    users: Ints  # each variable's factors


class Work(NamedTuple):
    """One question: its evidence, its plan, and room to work it out."""

    # The question, by variable.
    state: Ints
    soft_spread: Floats  # of its likelihoods, which lie at the front of the arena; 0 for none
    cut: Ints  # whether an intervention has removed its CPD
    role: Ints
    rank: Ints  # its place in the order that was planned for the whole model
    # The part of the model that matters.
    needed: Ints
    standing: Ints
    n_members: Ints
    members: Ints  # the unseen variables
    member_of: Ints  # the inverse of `members`
    n_taken: Ints
    taken: Ints  # the factors
    # The graph of the members, while an order is sought.
    neighbour_start: Ints
    degree: Ints
    capacity: Ints
    neighbours: Ints
    pool_used: Ints
    effort: Ints
    marks: Ints
    last_mark: Ints
    member_size: Floats
    scores: Floats
    winners: Ints
    trial_order: Ints
    # The plan. A step multiplies its inputs into a table, and sums the table into a message.
    order: Ints  # variables
    position: Ints  # the inverse of `order`
    cost: Floats  # the cells in all the tables
    n_steps: Ints
    first_input: Ints
    table_at: Ints  # NONE for a table that is made in the scratch space, and does not stay
    scratch_at: Ints
    table_size: Ints
    table_axes: Ints  # where its axes begin; they end with those of its message
    message_size: Ints
    first_message: Ints  # inputs are numbered factors first, then likelihoods, then messages
    next_input: Ints
    input_at: Ints
    input_spread: Floats  # 0 for a message that is held as logarithms
    axes_start: Ints
    axes_end: Ints
    axis_position: Ints
    axis_stride: Ints
    # Running it, from the first step to the end one. `lay_out` makes that all of them.
    first_step: Ints
    end_step: Ints
    stride_at: Ints
    digits: Ints
    offsets: Ints
    log_total: Floats
    marginals: Floats
    arena: Floats


tables_at = opener(Tables)
work_at = opener(Work, after=Tables)
