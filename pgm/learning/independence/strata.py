"""The rows of each test: those with no gap, with repeats merged, stratum by stratum.

Tests run in an order that lets each keep what it can of the last one's work.
"""

from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import bare_helper
from pgm.core.types import Array

BYTES_PER_ROW = 40

_NONE = -1
_ROWS_PER_SORTED_STATE = 2
_N_SLOTS, _SHIFT = 2**16, np.uint64(48)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
_MERGING_FROM_ROWS, _ROWS_PER_LEVEL = 2**13, 16  # With fewer, too few rows repeat.


class Columns(NamedTuple):
    """A table's rows of positive weight."""

    codes: Array  # by column and row: a state, or which distinct value; negative for a gap
    n_levels: Array
    has_gaps: Array
    places: Array  # of each column in `numbers`, and -1 for a label
    numbers: Array
    weights: Array


class Rows(NamedTuple):
    """Room for one test's rows. Each pair of arrays holds rows, and then their strata."""

    distinct: Array
    weights: Array  # of a row and the repeats that it stands for, in that row's place
    ordered: Array  # a pair, with gaps
    kept: Array  # a pair
    counts: Array  # of `distinct` and `ordered`
    keys: Array
    slots: Array
    starts: Array
    spare: Array


def room_for(columns: Columns) -> Rows:
    """Empty `Rows`."""
    n_rows, most_states = len(columns.weights), columns.n_levels[columns.places < 0].max(initial=0)
    return Rows(
        distinct=np.empty(n_rows, np.uint32),
        weights=np.empty(n_rows),
        ordered=np.empty((2, n_rows), np.uint32),
        kept=np.empty((2, n_rows), np.uint32),
        counts=np.zeros(2, np.int64),
        keys=np.empty(n_rows, np.int64),
        slots=np.zeros(_N_SLOTS, np.uint32),
        starts=np.empty(most_states + 1, np.uint32),
        spare=np.empty(n_rows, np.uint32),
    )


def plan(columns: Columns, queries: Array) -> tuple[Array, Array]:
    """An order for the queries; and in it, the columns that each merges by and splits by."""
    n_rows, n_levels = len(columns.weights), columns.n_levels[queries].astype(float)
    repeat = (n_levels * _ROWS_PER_LEVEL <= n_rows).all(axis=1) & (n_levels.prod(axis=1) < 2**62)
    splits = (columns.places[queries] < 0) & (np.arange(queries.shape[1]) > 1)
    merges = repeat[:, None] & (n_rows >= _MERGING_FROM_ROWS)
    steps = np.sort(np.stack([np.where(own, queries, _NONE) for own in (merges, splits)], axis=1))
    order = np.lexsort(steps.reshape(len(queries), 2 * queries.shape[1]).T[::-1])
    return order, steps[order]


@bare_helper
def arrange(columns: Columns, rows: Rows, query: Array, steps: Array, number: int) -> int:
    """Put in `rows.kept` those of the query that is at `number` in `steps`. Returns how many."""
    codes, ordered, kept, counts = columns.codes, rows.ordered, rows.kept, rows.counts
    merges_anew = splits_anew = number == 0
    for at in range(len(query) if number else 0):
        merges_anew |= steps[number, 0, at] != steps[number - 1, 0, at]
        splits_anew |= steps[number, 1, at] != steps[number - 1, 1, at]
    if merges_anew:
        counts[0] = _merge(columns, rows, steps[number, 0])
    if merges_anew or splits_anew:
        counts[1] = counts[0]
        for at in range(counts[0]):
            ordered[0, at], ordered[1, at] = rows.distinct[at], 0
        for label in steps[number, 1]:
            if label != _NONE:
                if columns.has_gaps[label]:
                    counts[1] = _drop_gaps(codes[label], counts[1], ordered)
                _split(codes[label], columns.n_levels[label], counts[1], rows)
    n = counts[1]
    for side in range(2):
        for at in range(n):
            kept[side, at] = ordered[side, at]
    for at in range(len(query) if steps[number, 0, -1] == _NONE else 0):
        if columns.has_gaps[query[at]] and (at < 2 or columns.places[query[at]] >= 0):
            n = _drop_gaps(codes[query[at]], n, kept)
    return int(n)


@bare_helper
def _merge(columns: Columns, rows: Rows, merged_by: Array) -> int:
    """List a row for each setting of some columns that has no gap; with no columns, every row."""
    codes, weights = columns.codes, columns.weights
    distinct, merged, keys, slots = rows.distinct, rows.weights, rows.keys, rows.slots
    if merged_by[-1] == _NONE:
        for row in range(len(weights)):
            distinct[row], merged[row] = row, weights[row]
        return len(weights)
    for row in range(len(keys)):
        keys[row] = 0
    for column in merged_by:
        radix = columns.n_levels[column]
        for row in range(len(keys)):
            code, so_far = codes[column, row], keys[row]
            keys[row] = -1 if (code < 0) | (so_far < 0) else so_far * radix + code
    n = 0
    for row in range(len(keys)):  # Until the end, keys and weights are packed as `distinct` is.
        key = keys[row]
        if key >= 0:
            slot = (np.uint64(key) * _SCRAMBLE) >> _SHIFT
            # A clash only leaves a repeat unmerged. A slot from an earlier query fails the check.
            place = slots[slot]
            if place < n and keys[place] == key:
                merged[place] += weights[row]
            else:
                new = np.uint64(n)
                slots[slot], distinct[new], keys[new], merged[new] = n, row, key, weights[row]
                n += 1
    for at in range(n - 1, -1, -1):
        merged[distinct[at]] = merged[at]
    return n


@bare_helper
def _drop_gaps(codes: Array, n: int, pair: Array) -> int:
    n_kept = 0
    for at in range(n):
        row, place = pair[0, at], np.uint64(n_kept)
        pair[0, place], pair[1, place] = row, pair[1, at]
        n_kept += codes[row] >= 0
    return n_kept


@bare_helper
def _split(states: Array, n_states: int, n: int, rows: Rows) -> None:
    """Split each stratum of `rows.ordered` by one more label, with a counting sort."""
    ordered, spare, starts = rows.ordered, rows.kept, rows.starts
    _find_starts(states, n_states, ordered[0, :n], starts)
    for at in range(n):
        own = np.uint64(states[ordered[0, at]])
        place = starts[own]
        spare[0, place], spare[1, place] = ordered[0, at], ordered[1, at]
        starts[own] = place + 1
    stratum, start = 0, 0
    for state in range(n_states):
        before = -1
        for at in range(start, starts[state]):
            place = np.uint32(at)
            stratum += spare[1, place] != before
            before = spare[1, place]
            ordered[0, place], ordered[1, place] = spare[0, place], stratum
        start = starts[state]


@bare_helper
def sort_by(states: Array, n_states: int, own: Array, rows: Rows) -> None:
    """Bring together those of a stratum's rows that share a state, unless few would."""
    starts, spare = rows.starts, rows.spare
    if len(own) >= _ROWS_PER_SORTED_STATE * n_states:
        _find_starts(states, n_states, own, starts)
        for row in own:
            state = np.uint64(states[row])
            place = starts[state]
            spare[place], starts[state] = row, place + 1
        for at in range(len(own)):
            own[at] = spare[at]


@bare_helper
def _find_starts(states: Array, n_states: int, own: Array, starts: Array) -> None:
    """Where each state's rows would start, were they sorted."""
    for state in range(n_states + 1):
        starts[state] = 0
    for row in own:
        starts[np.uint64(states[row] + 1)] += 1
    for state in range(n_states):
        starts[state + 1] += starts[state]


@bare_helper
def find_runs(first: Array, second: Array, own: Array, bounds: Array) -> int:
    """Put in `bounds` where the rows' states change, in either label. Returns how many runs."""
    n_runs = at = 0
    while at < len(own):
        bounds[n_runs], n_runs = at, n_runs + 1
        one, other = first[own[at]], second[own[at]]
        while at < len(own):
            row = own[np.uint64(at)]
            if (first[row] != one) | (second[row] != other):
                break
            at += 1
    bounds[n_runs] = at
    return n_runs


@bare_helper
def renumber(states: Array, own: Array, starts: Array, numbers: Array, of_runs: Array) -> int:
    """Number the runs' states, with none skipped, and return how many. `numbers` stays all -1."""
    n_seen = 0
    for run in range(len(starts)):
        state = states[own[starts[run]]]
        if numbers[state] < 0:
            numbers[state] = n_seen
            n_seen += 1
        of_runs[run] = numbers[state]
    for start in starts:
        numbers[states[own[start]]] = -1
    return n_seen
