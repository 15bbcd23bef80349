"""Turning an order into steps, from shapes alone.

Step i multiplies the inputs in which the i-th variable is the first to go, and sends the sum over
that variable to a later step. The kept variables share one last step. A table's axes follow the
order, so the variable to be summed out varies slowest. The steps form a junction tree.
"""

from pgm.core.jit.kernels import helper, kernel
from pgm.inference.discrete.layouts import KEEP, NONE, SUM, UNSEEN, tables_at, work_at


@kernel
def lay_out(address: int, n_given: int, keeps_tables: bool) -> int:
    """Plan the steps, and return the length of arena that they need.

    The answer is conditional on the last `n_given` kept variables. With `keeps_tables`, every
    table stays for a pass back down the tree. Inputs with no axis go to step `n_steps`.
    """
    tables, work = tables_at(address), work_at(address)
    n_members, n_steps = work.n_members[0], 0
    while n_steps < n_members and (n_steps == 0 or work.role[work.order[n_steps - 1]] != KEEP):
        n_steps += 1
    work.first_step[0] = 0
    work.n_steps[0] = work.end_step[0] = n_steps
    for step in range(n_steps + 1):
        work.first_input[step] = NONE
    n_axes = _list_factors(address)
    used, scratch = tables.state_start[tables.n_variables[0]], 0
    for step in range(n_steps):
        role = work.role[work.order[step]]
        n_leading = n_members - step - n_given if role == KEEP else 1
        work.table_axes[step] = n_axes
        n_axes = _list_axes(address, step, n_axes)
        message = work.first_message[0] + step
        work.axes_start[message], work.axes_end[message] = work.table_axes[step] + n_leading, n_axes
        work.message_size[step] = work.axis_stride[work.axes_start[message] - 1]
        work.input_at[message] = used
        used += work.message_size[step]
        work.table_at[step] = NONE
        if keeps_tables or role != SUM:
            work.table_at[step] = used
            used += work.table_size[step]
        else:
            scratch = max(scratch, work.table_size[step])
        if role != KEEP:
            _send(address, message)
    work.scratch_at[0] = used
    return used + scratch


@helper
def _list_factors(address: int) -> int:
    """Make inputs of the factors, sliced at the evidence, and of the likelihoods."""
    tables, work = tables_at(address), work_at(address)
    n_inputs, n_axes = work.n_taken[0], 0
    for source in range(n_inputs):
        factor = work.taken[source]
        entry, work.axes_start[source] = tables.value_start[factor], n_axes
        for axis in range(tables.scope_start[factor], tables.scope_start[factor + 1]):
            variable = tables.scope[axis]
            if work.state[variable] == UNSEEN:
                work.axis_position[n_axes] = work.position[variable]
                work.axis_stride[n_axes] = tables.strides[axis]
                n_axes += 1
            else:
                entry += work.state[variable] * tables.strides[axis]
        work.input_at[source], work.axes_end[source] = entry, n_axes
        work.input_spread[source] = tables.spreads[factor]
    for position in range(work.n_members[0]):
        variable = work.order[position]
        if work.soft_spread[variable] > 0:
            work.input_at[n_inputs] = tables.state_start[variable]
            work.input_spread[n_inputs] = work.soft_spread[variable]
            work.axes_start[n_inputs], work.axes_end[n_inputs] = n_axes, n_axes + 1
            work.axis_position[n_axes], work.axis_stride[n_axes] = position, 1
            n_inputs, n_axes = n_inputs + 1, n_axes + 1
    work.first_message[0] = n_inputs
    for source in range(n_inputs):
        _send(address, source)
    return n_axes


@helper
def _send(address: int, source: int) -> None:
    """Hand an input to the first step that eliminates one of its variables."""
    work = work_at(address)
    step = work.n_steps[0]
    for axis in range(work.axes_start[source], work.axes_end[source]):
        step = min(step, work.axis_position[axis], work.n_steps[0] - 1)
    work.next_input[source], work.first_input[step] = work.first_input[step], source


@helper
def _list_axes(address: int, step: int, start: int) -> int:
    """Write a step's axes, in order, from `start`. Returns where they end."""
    tables, work = tables_at(address), work_at(address)
    end = start
    for position in range(
        step, work.n_members[0] if work.role[work.order[step]] == KEEP else step + 1
    ):
        work.axis_position[end] = position
        end += 1
    source = work.first_input[step]
    while source != NONE:
        for axis in range(work.axes_start[source], work.axes_end[source]):
            position, slot = work.axis_position[axis], end
            while work.axis_position[slot - 1] > position:
                slot -= 1
            if work.axis_position[slot - 1] < position:
                for moved in range(end, slot, -1):
                    work.axis_position[moved] = work.axis_position[moved - 1]
                work.axis_position[slot] = position
                end += 1
        source = work.next_input[source]
    size = 1
    for axis in range(end - 1, start - 1, -1):
        work.axis_stride[axis] = size
        size *= tables.sizes[work.order[work.axis_position[axis]]]
    work.table_size[step] = size
    return end
