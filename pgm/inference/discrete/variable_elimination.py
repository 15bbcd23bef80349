"""Running a plan: up the tree, and then down it for marginals, counts or states.

A message is scaled to a peak of 1. A step whose product could leave the range of a float works in
logarithms, and so does its message for as long as its entries lie that far apart. A table that
stays is left as the distribution of its variable given the later ones, so that nothing on the way
down can underflow unless the posterior itself does.
"""

import math

from pgm.core.jit.kernels import as_int, helper, kernel
from pgm.core.jit.pointers import floats_from
from pgm.core.jit.random import draw_state
from pgm.core.types import Array
from pgm.inference.discrete.layouts import MAXIMISE, NONE, tables_at, work_at

BLOCK_CELLS = 64  # Offsets are listed for a block of at least this many cells, and then reused.

_COPY, _MULTIPLY, _ADD, _ADD_LOG, _SCATTER = range(5)
_SAFE_SPREAD = 1e-280
_LOG_SAFE_SPREAD = math.log(_SAFE_SPREAD)
_CELLS_PER_CALL = 50_000_000


@kernel
def collect(address: int, step: int) -> int:
    """Run some steps from `step` on. Returns the next, or NONE once `log_total` is ready."""
    tables, work = tables_at(address), work_at(address)
    if step == 0:
        work.log_total[0] = 0.0
    cells = 0
    while step < work.n_steps[0] and work.log_total[0] > -math.inf:
        if cells > _CELLS_PER_CALL:
            return step
        place = work.scratch_at[0] if work.table_at[step] == NONE else work.table_at[step]
        table = floats_from(work.arena, place)
        if _multiply_inputs(address, step, table):
            work.log_total[0] += _reduce_logs(address, step, table)
        else:
            work.log_total[0] += _reduce(address, step, table)
        cells += work.table_size[step]
        step += 1
    source = work.first_input[work.n_steps[0]]
    while source != NONE:
        if source < work.n_taken[0]:
            work.log_total[0] += math.log(tables.values[work.input_at[source]])
        source = work.next_input[source]
    return NONE


@kernel
def distribute(address: int, weight: float, counts_address: int) -> None:
    """Fill `marginals`. If there are counts, add each factor's posterior times `weight` to them."""
    tables, work = tables_at(address), work_at(address)
    for step in range(work.n_steps[0], -1, -1):
        is_root = step == work.n_steps[0]
        table = floats_from(work.arena, work.scratch_at[0] if is_root else work.table_at[step])
        if not is_root:
            variable, n_settings = work.order[step], work.message_size[step]
            later = floats_from(work.arena, work.input_at[work.first_message[0] + step])
            for state in range(tables.sizes[variable]):
                total = 0.0
                for setting in range(n_settings):
                    table[state * n_settings + setting] *= later[setting]
                    total += table[state * n_settings + setting]
                work.marginals[tables.state_start[variable] + state] = total
        source = work.first_input[step]
        while source != NONE:
            is_message = source >= work.first_message[0]
            if is_message:
                sums = floats_from(work.arena, work.input_at[source])
                for setting in range(work.message_size[source - work.first_message[0]]):
                    sums[setting] = 0.0
            else:
                sums = floats_from(counts_address, work.input_at[source])
            if is_message or (counts_address != 0 and source < work.n_taken[0]):
                if is_root:
                    sums[0] += weight
                else:
                    _combine(address, step, source, table, sums, as_int(_SCATTER))
            source = work.next_input[source]


@kernel
def choose_states(address: int, seed: int, count: int) -> None:
    """Set the `state` of each variable whose table stayed: the best if maximised, else a draw."""
    work = work_at(address)
    for step in range(work.n_steps[0] - 1, -1, -1):
        if work.table_at[step] == NONE:
            return
        variable, stride = work.order[step], work.message_size[step]
        entry, message = work.table_at[step], work.first_message[0] + step
        for axis in range(work.axes_start[message], work.axes_end[message]):
            entry += work.state[work.order[work.axis_position[axis]]] * work.axis_stride[axis]
        chances, n_states = floats_from(work.arena, entry), tables_at(address).sizes[variable]
        if work.role[variable] == MAXIMISE:
            best = 0
            for state in range(1, n_states):
                if chances[state * stride] > chances[best * stride]:
                    best = state
            work.state[variable] = best
        else:
            work.state[variable] = draw_state(chances, n_states, stride, seed, count + step)


@helper
def _multiply_inputs(address: int, step: int, table: Array) -> bool:
    """Fill a step's table with the product of its inputs. Returns whether it holds logarithms."""
    work = work_at(address)
    spread, source = 1.0, work.first_input[step]
    while source != NONE:
        spread *= work.input_spread[source]
        source = work.next_input[source]
    in_logs, source = spread < _SAFE_SPREAD, work.first_input[step]
    if in_logs:
        for cell in range(work.table_size[step]):
            table[cell] = 0.0
    while source != NONE:
        if in_logs:
            action = _ADD_LOG if work.input_spread[source] > 0 else _ADD
        else:
            action = _COPY if source == work.first_input[step] else _MULTIPLY
        home = tables_at(address).values if source < work.n_taken[0] else work.arena
        entries = floats_from(home, work.input_at[source])
        _combine(address, step, source, table, entries, as_int(action))
        source = work.next_input[source]
    return in_logs


@helper
def _combine(
    address: int, step: int, source: int, table: Array, entries: Array, action: int
) -> None:
    """Pair each cell of a step's table with its entry of an input, and do `action` to them."""
    sizes, work = tables_at(address).sizes, work_at(address)
    first, end = work.table_axes[step], work.axes_end[work.first_message[0] + step]
    for axis in range(first, end):
        work.stride_at[work.axis_position[axis]] = work.digits[axis - first] = 0
    for axis in range(work.axes_start[source], work.axes_end[source]):
        work.stride_at[work.axis_position[axis]] = work.axis_stride[axis]
    offsets, block = work.offsets, 1
    offsets[0] = 0
    while end > first and block < BLOCK_CELLS:
        end -= 1
        position = work.axis_position[end]
        filled, stride = block * sizes[work.order[position]], work.stride_at[position]
        for cell in range(block, filled):
            offsets[cell] = offsets[cell - block] + stride
        block = filled
    start = shift = 0
    while True:
        _combine_block(
            floats_from(table, start), floats_from(entries, shift), offsets, block, action
        )
        start += block
        if start == work.table_size[step]:
            return
        for axis in range(end - 1, first - 1, -1):
            position = work.axis_position[axis]
            shift += work.stride_at[position]
            work.digits[axis - first] += 1
            if work.digits[axis - first] < sizes[work.order[position]]:
                break
            shift -= work.stride_at[position] * work.digits[axis - first]
            work.digits[axis - first] = 0


@helper
def _combine_block(cells: Array, entries: Array, offsets: Array, size: int, action: int) -> None:
    if action == _COPY:
        for cell in range(size):
            cells[cell] = entries[offsets[cell]]
    elif action == _MULTIPLY:
        for cell in range(size):
            cells[cell] *= entries[offsets[cell]]
    elif action == _SCATTER:
        for cell in range(size):
            entries[offsets[cell]] += cells[cell]
    else:
        for cell in range(size):
            entry = entries[offsets[cell]]
            cells[cell] += entry if action == _ADD else math.log(entry)


@helper
def _reduce(address: int, step: int, table: Array) -> float:
    """Make a step's message, and return the log of the scale that was taken out of it."""
    work = work_at(address)
    size, source = work.message_size[step], work.first_message[0] + step
    message = floats_from(work.arena, work.input_at[source])
    maximises = work.role[work.order[step]] == MAXIMISE
    for setting in range(size):
        message[setting] = 0.0
    start = 0
    while start < work.table_size[step]:
        for setting in range(size):
            cell, so_far = table[start + setting], message[setting]
            message[setting] = max(so_far, cell) if maximises else so_far + cell
        start += size
    while start > 0 and work.table_at[step] != NONE:
        start -= size
        for setting in range(size):
            table[start + setting] /= message[setting] if message[setting] > 0 else 1.0
    least, peak = math.inf, 0.0
    for setting in range(size):
        peak = max(peak, message[setting])
        least = min(least, message[setting] if message[setting] > 0 else math.inf)
    scale = 1 / peak
    for setting in range(size):
        message[setting] *= scale
    work.input_spread[source] = least * scale
    return math.log(peak)


@helper
def _reduce_logs(address: int, step: int, table: Array) -> float:
    """`_reduce` for a table of logarithms."""
    work = work_at(address)
    size, source = work.message_size[step], work.first_message[0] + step
    message = floats_from(work.arena, work.input_at[source])
    for setting in range(size):
        top, total = -math.inf, 0.0
        for cell in range(setting, work.table_size[step], size):
            top = max(top, table[cell])
        for cell in range(setting, work.table_size[step], size):
            table[cell] = math.exp(table[cell] - top) if top > -math.inf else 0.0
            total += table[cell]
        if top > -math.inf:
            for cell in range(setting, work.table_size[step], size):
                table[cell] /= total
            if work.role[work.order[step]] != MAXIMISE:
                top += math.log(total)
        message[setting] = top
    peak, work.input_spread[source] = rescale_logs(message, size)
    return peak


@helper
def rescale_logs(logs: Array, size: int) -> tuple[float, float]:
    """Take the peak out of logarithms, and turn them into numbers if none would underflow.

    Returns the peak, and their spread: 0 if they stay logarithms.
    """
    least, peak = math.inf, -math.inf
    for cell in range(size):
        if logs[cell] > -math.inf:
            least, peak = min(least, logs[cell]), max(peak, logs[cell])
    fits = least - peak > _LOG_SAFE_SPREAD
    for cell in range(size):
        logs[cell] = math.exp(logs[cell] - peak) if fits else logs[cell] - peak
    return peak, math.exp(least - peak) if fits else 0.0
