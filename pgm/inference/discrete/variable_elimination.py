"""Running a plan: up the tree, and then down it for marginals, counts or states.

A message is scaled to a peak of 1. A step whose product could leave the range of a float works in
logarithms, and so does its message for as long as its entries lie that far apart. A table that
stays is left as the distribution of its variable given the later ones, so that nothing on the way
down can underflow unless the posterior itself does.
"""

import math

import numpy as np

from pgm.core.jit.kernels import as_int, helper, kernel
from pgm.core.jit.pointers import floats_from
from pgm.core.jit.random import draw_state
from pgm.core.types import Array
from pgm.inference.discrete.flat_model import SAFE_SPREAD
from pgm.inference.discrete.layouts import MAXIMISE, NONE, tables_at, work_at

BLOCK_CELLS = 64  # Offsets are listed for a block of at least this many cells, and then reused.

_COPY, _MULTIPLY, _ADD, _ADD_LOG, _SCATTER = range(5)
_LOG_SAFE_SPREAD = math.log(SAFE_SPREAD)
# Many processors take a hundred times longer over a subnormal number, so none is ever made: what
# would be less than the least normal one is 0. Lifted, two numbers then multiply to below 1.
_LIFT = 2.0**511
_LOG_NEGLIGIBLE = -690.0  # It leaves room for a division by the number of cells.
_INFINITY_BITS = 0x7FF << 52
_CELLS_PER_CALL = 50_000_000


@kernel
def collect(address: int, step: int) -> int:
    """Run some steps from `step` on. Returns the next, or NONE at the end step."""
    tables, work = tables_at(address), work_at(address)
    if step == 0:
        work.log_total[0] = 0.0
    cells = 0
    while step < work.end_step[0] and work.log_total[0] > -math.inf:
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
    source = work.first_input[step] if step == work.n_steps[0] else NONE
    while source != NONE:
        if source < work.n_taken[0]:
            entry = tables.values[work.input_at[source]]
            work.log_total[0] += math.log(entry) if work.input_spread[source] > 0 else entry
        source = work.next_input[source]
    return NONE


@kernel
def distribute(address: int, weight: float, counts_address: int) -> None:
    """Fill `marginals`. If there are counts, add each factor's posterior times `weight` to them."""
    tables, work = tables_at(address), work_at(address)
    end = work.end_step[0]
    for step in range(end if end == work.n_steps[0] else end - 1, work.first_step[0] - 1, -1):
        is_root = step == work.n_steps[0]
        table = floats_from(work.arena, work.scratch_at[0] if is_root else work.table_at[step])
        if not is_root:
            variable, n_settings = work.order[step], work.message_size[step]
            later = floats_from(work.arena, work.input_at[work.first_message[0] + step])
            for state in range(tables.sizes[variable]):
                cells = floats_from(table, state * n_settings)
                for setting in range(n_settings):
                    lifted = (cells[setting] * _LIFT) * (later[setting] * _LIFT)
                    cells[setting] = (cells[setting] if lifted >= 1 else 0.0) * later[setting]
                work.marginals[tables.state_start[variable] + state] = _total(cells, n_settings)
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
    for step in range(work.end_step[0] - 1, work.first_step[0] - 1, -1):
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
    in_logs, action = False, as_int(_COPY)
    # A logarithm costs twenty products, so all the inputs that safely can go first, as numbers.
    for is_second in range(2):
        spread, source = 1.0, work.first_input[step]
        while source != NONE:
            is_safe = spread * work.input_spread[source] >= SAFE_SPREAD
            spread *= work.input_spread[source] if is_safe else 1.0
            in_logs |= not is_safe
            if is_safe != is_second:
                if is_second:
                    action = _ADD_LOG if work.input_spread[source] > 0 else _ADD
                home = tables_at(address).values if source < work.n_taken[0] else work.arena
                entries = floats_from(home, work.input_at[source])
                _combine(address, step, source, table, entries, action)
                action = _MULTIPLY
            source = work.next_input[source]
        if is_second or not in_logs:
            break
        for cell in range(work.table_size[step]):
            table[cell] = 0.0 if action == _COPY else _log(table[cell])
    return in_logs


@helper
def _log(number: float) -> float:
    return math.log(number) if number > 0 else -math.inf  # The library is slow to say so.


@helper
def _total(cells: Array, size: int) -> float:
    """Four sums at once, which do not wait for one another."""
    first = second = third = fourth = 0.0
    for cell in range(0, size - 3, 4):
        first, second = first + cells[cell], second + cells[cell + 1]
        third, fourth = third + cells[cell + 2], fourth + cells[cell + 3]
    for cell in range(size & ~3, size):
        first += cells[cell]
    return (first + second) + (third + fourth)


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
    offsets, block, is_run, is_same = work.offsets, 1, True, True
    offsets[0] = 0
    while end > first and block < BLOCK_CELLS:
        end -= 1
        position = work.axis_position[end]
        filled, stride = block * sizes[work.order[position]], work.stride_at[position]
        is_run &= stride == block
        is_same &= stride == 0
        for cell in range(block, filled):
            offsets[cell] = offsets[cell - block] + stride
        block = filled
    start = shift = 0
    while True:
        cells, own = floats_from(table, start), floats_from(entries, shift)
        if is_run and action <= _MULTIPLY:  # These loops need no offsets, and so vectorise.
            for cell in range(block):
                cells[cell] = own[cell] * (cells[cell] if action == _MULTIPLY else 1.0)
        elif is_same and action <= _MULTIPLY:
            entry = own[0]
            for cell in range(block):
                cells[cell] = entry * (cells[cell] if action == _MULTIPLY else 1.0)
        elif is_run and action == _SCATTER:
            for cell in range(block):
                own[cell] += cells[cell]
        elif is_same and action == _SCATTER:
            own[0] += _total(cells, block)
        else:
            _combine_block(cells, own, offsets, block, action)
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
            cells[cell] += entry if action == _ADD else _log(entry)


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
    # Positive floats sort as their bits do, and only a search among integers vectorises.
    least_bits, peak_bits = as_int(_INFINITY_BITS), as_int(0)
    for setting in range(size):
        bits = as_int(np.float64(message[setting]).view(np.int64))
        peak_bits = max(peak_bits, bits)
        least_bits = min(least_bits, bits if bits > 0 else _INFINITY_BITS)
    least, peak = np.int64(least_bits).view(np.float64), np.int64(peak_bits).view(np.float64)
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
            below = table[cell] - top
            table[cell] = math.exp(below) if below > _LOG_NEGLIGIBLE else 0.0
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
