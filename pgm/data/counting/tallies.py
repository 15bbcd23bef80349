"""The counting kernels. `pgm.data.counting.counter.Counter` packs the rows that they read.

`tally` is the one entry: scores, independence tests and fits all call it.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numba import float64, int64, types

from pgm.core.jit.kernels import as_int, bare_helper, helper, kernel
from pgm.core.jit.pointers import Floats, Ints, Shorts, Words, kernel_caller, opener
from pgm.core.types import Array
from pgm.data.counting.bitsets import (
    BLOCK_WORDS,
    COUNT_BITS,
    GROUP,
    LANES,
    count_common,
    count_group,
    intersect,
    matching_word,
)

NO_BITS = -1
MOST_SETTINGS = 2.0**62  # A cell's key must fit an int64.


class PackedRows(NamedTuple):
    """A table's discrete columns, as codes and as bitsets."""

    n_columns: int
    n_rows: int  # with padding
    n_blocks: int
    complete: int  # 1 if there are no gaps, so that a count may be had by subtraction
    n_states: Ints
    codes: Annotated[Shorts, "n_columns", "n_rows"]  # -1 for gaps and padding
    row_weights: Floats
    first_bitset: Ints  # for each column, or NO_BITS
    bits: Words  # bitsets x words, flat
    state_totals: Floats  # for each bitset
    block_starts: Ints  # in words, with the end of the last block too
    block_weights: Floats  # what each row of a block counts for
    tally_code: int  # the `kernel_address` of `tally`


rows_at = opener(PackedRows)

TALLY_SIGNATURE = types.Tuple((int64[::1], float64[:, ::1]))(int64, int64[::1], int64[::1])
_call_tally = kernel_caller(TALLY_SIGNATURE)


@helper
def call_tally(address: int, columns: Array, others: Array) -> tuple[Array, Array]:
    """`tally`, for other kernels."""
    keys, counts = _call_tally(rows_at(address).tally_code, (address, columns, others))
    return keys, counts


@kernel
def pack_bits(address: int) -> bool:
    """Fill in the bitsets and their totals from the codes."""
    rows = rows_at(address)
    n_rows = rows.n_rows
    for column in range(rows.n_columns):
        if rows.first_bitset[column] == NO_BITS:
            continue
        for block in range(rows.n_blocks):
            start, end = rows.block_starts[block], rows.block_starts[block + 1]
            for state in range(rows.n_states[column]):
                bitset = rows.first_bitset[column] + state
                at = bitset * (n_rows // 64)
                for word in range(start, end):
                    rows.bits[at + word] = matching_word(
                        rows.codes, column * n_rows + 64 * word, state
                    )
                found = count_common(rows.bits, at + start, rows.bits, at + start, end - start)
                rows.state_totals[bitset] += found * rows.block_weights[block]
    return True


@kernel
def tally(address: int, columns: Array, others: Array) -> tuple[Array, Array]:
    """Split the rows into cells by `columns`, and count each of `others` within every cell.

    Returns `keys` and `counts`. A cell's key is its setting as a mixed-radix number, last column
    fastest. Keys ascend, and empty cells may be left out. `counts` has one entry per cell in each
    row: row 0 holds the cells' sizes, then comes a row for each state of each of `others`. A row
    with a gap in `columns` is in no cell; one with a gap in another column is in none of its
    states. Both arrays are int64, and `columns` has at least one and at most `MOST_SETTINGS`
    settings.
    """
    rows = rows_at(address)
    n_settings, n_other_states, have_bits = 1.0, 0, True
    for column in columns:
        n_settings *= rows.n_states[column]
        have_bits &= rows.first_bitset[column] != NO_BITS
    for column in others:
        n_other_states += rows.n_states[column]
        have_bits &= rows.first_bitset[column] != NO_BITS
    # Rough costs in cycles. Bits pay for every cell and state; indices for every row.
    n_rows = rows.n_rows
    bit_cost = n_settings * (3 + n_other_states - len(others)) * (8 + n_rows / 400)
    if have_bits and bit_cost < n_rows * (16 + 6 * len(others)):
        counts = np.zeros((1 + n_other_states, int(n_settings)))
        keys = np.empty(counts.shape[1], np.int64)
        for cell in range(len(keys)):
            keys[cell] = cell
        _count_by_bits(rows, columns, others, counts)
    else:
        cells = np.empty(n_rows, np.int64)
        keys = _number_cells(rows, columns, cells)
        counts = np.zeros((1 + n_other_states, len(keys)))
        _count_by_index(rows, cells, others, counts)
    return keys, counts


@helper
def _count_by_bits(rows: PackedRows, columns: Array, others: Array, counts: Array) -> None:
    """Visit the tree of settings depth first, intersecting bitsets and pruning empty branches.

    Cells are held until there is a group of them, as fetching the others' bitsets takes longest.
    """
    n_words, last = rows.n_rows // 64, len(columns) - 1
    masks = np.empty((last + GROUP) * BLOCK_WORDS + LANES, np.uint64)
    first_mask = -as_int(masks.ctypes.data) // 8 % LANES
    states, prefixes = np.empty(len(columns), np.int64), np.empty(len(columns), np.int64)
    held, first_held = np.empty(GROUP, np.int64), first_mask + last * BLOCK_WORDS
    inferred_cell, n_held = as_int(-1), as_int(0)
    for block in range(rows.n_blocks):
        start, weight = rows.block_starts[block], rows.block_weights[block]
        length = rows.block_starts[block + 1] - start
        depth, states[0], prefixes[0] = 0, -1, 0
        while depth >= 0:
            states[depth] += 1
            column = columns[depth]
            if states[depth] == rows.n_states[column]:
                depth -= 1
                continue
            at = (rows.first_bitset[column] + states[depth]) * n_words + start
            above = first_mask + (depth - 1) * BLOCK_WORDS
            mask = above + (1 + n_held * (depth == last)) * BLOCK_WORDS
            if depth == 0:
                size = intersect(rows.bits, at, rows.bits, at, masks, mask, length)
            else:
                size = intersect(rows.bits, at, masks, above, masks, mask, length)
            if size == 0:
                continue
            cell = prefixes[depth] * rows.n_states[column] + states[depth]
            if depth < last:
                depth += 1
                states[depth], prefixes[depth] = -1, cell
                continue
            counts[0, cell] += size * weight
            if rows.complete and (inferred_cell < 0 or inferred_cell == cell):
                inferred_cell = cell
                continue
            held[n_held] = cell
            n_held += 1
            if n_held == GROUP:
                _count_held(rows, block, masks, first_held, held, n_held, others, counts)
                n_held = 0
        _count_held(rows, block, masks, first_held, held, n_held, others, counts)
        n_held = 0
    if inferred_cell >= 0:
        _subtract_the_rest(rows, others, inferred_cell, counts)


@bare_helper
def _count_held(
    rows: PackedRows,
    block: int,
    masks: Array,
    first: int,
    held: Array,
    n_held: int,
    others: Array,
    counts: Array,
) -> None:
    """Count the others within some cells of a block, whose masks follow the `first`."""
    start, weight, row = rows.block_starts[block], rows.block_weights[block], 1
    length = rows.block_starts[block + 1] - start
    for place in range(len(others)):
        other = others[place]
        for state in range(rows.n_states[other] - rows.complete):
            at = (rows.first_bitset[other] + state) * (rows.n_rows >> 6) + start
            line = np.uint64(row + state)
            if n_held == GROUP:
                packed = count_group(masks, first, rows.bits, at, length)
                for own in range(GROUP):
                    found = packed >> own * COUNT_BITS & (1 << COUNT_BITS) - 1
                    counts[line, np.uint64(held[own])] += found * weight
            else:
                for own in range(n_held):
                    found = count_common(masks, first + own * BLOCK_WORDS, rows.bits, at, length)
                    counts[line, np.uint64(held[own])] += found * weight
        row += rows.n_states[other]


@helper
def _subtract_the_rest(rows: PackedRows, others: Array, inferred_cell: int, counts: Array) -> None:
    """Fill in one cell, and each column's last state, from the totals."""
    row = 1
    for other in others:
        last = row + rows.n_states[other] - 1
        for cell in range(counts.shape[1]):
            counts[last, cell] = counts[0, cell]
        for state in range(rows.n_states[other] - 1):
            remainder = rows.state_totals[rows.first_bitset[other] + state]
            for cell in range(counts.shape[1]):
                remainder -= counts[row + state, cell]
                counts[last, cell] -= counts[row + state, cell]
            counts[row + state, inferred_cell] = remainder
            counts[last, inferred_cell] -= remainder
        row = last + 1


@helper
def _number_cells(rows: PackedRows, columns: Array, cells: Array) -> Array:
    """Give each row the number of its cell, negative if it has none, and return the cells' keys."""
    for row in range(len(cells)):
        cells[row] = 0
    keys = np.empty(1, np.int64)
    keys[0] = 0
    spread = 1  # the settings of the columns taken in since the cells were last numbered
    for depth in range(len(columns)):
        column = columns[depth]
        n_states = rows.n_states[column]
        for row in range(len(cells)):
            code = rows.codes[column, row]
            cells[row] = cells[row] * n_states + code if (cells[row] | code) >= 0 else -1
        spread *= n_states
        if depth + 1 < len(columns) and len(keys) * spread <= len(cells):
            continue
        numbers = np.empty(len(keys) * spread, np.int64)
        for cell in range(len(numbers)):
            numbers[cell] = 0
        for row in range(len(cells)):
            if cells[row] >= 0:
                numbers[cells[row]] = 1
        n_seen = 0
        for cell in range(len(numbers)):
            n_seen += numbers[cell]
        seen_keys = np.empty(n_seen, np.int64)
        n_seen = 0
        for cell in range(len(numbers)):
            if numbers[cell]:
                seen_keys[n_seen] = keys[cell // spread] * spread + cell % spread
                numbers[cell] = n_seen
                n_seen += 1
        for row in range(len(cells)):
            if cells[row] >= 0:
                cells[row] = numbers[cells[row]]
        keys, spread = seen_keys, 1
    return keys


@helper
def _count_by_index(rows: PackedRows, cells: Array, others: Array, counts: Array) -> None:
    for row in range(len(cells)):
        if cells[row] >= 0:
            counts[0, cells[row]] += rows.row_weights[row]
    first = 1
    for other in others:
        for row in range(len(cells)):
            cell, code = cells[row], rows.codes[np.uint64(other), row]
            if (cell | code) >= 0:
                counts[np.uint64(first + code), np.uint64(cell)] += rows.row_weights[row]
        first += rows.n_states[other]
