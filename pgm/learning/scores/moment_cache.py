"""The moments of continuous columns within the settings of some labels, each worked out once.

A search asks about many families that share their labels and most of their numbers. So each mean
and each product of two columns is kept, and a family whose moments are known reads no row.
"""

from typing import Annotated, NamedTuple

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper
from pgm.core.jit.pointers import Floats, Ints, Shared, Words, opener
from pgm.core.jit.random import scramble
from pgm.learning.scores.standardising import Standardised, rescaled_columns

MOST_SETTINGS = 2**16  # No search gives a continuous variable more regressions than this.
NONE = -1  # in place of a column
WORK, _N_LABELS, _LABELS, _GROUPED, _N_GROUPS, _N_KEPT, _TOP = range(7)

_MOST_SLOTS = 2**19
_NUMBERS_PER_SLOT = 8
_ENTRIES_AT_ONCE = 3  # a product and two means
_NANOSECONDS_PER_ROW = 2  # in a pass


class MomentCache(NamedTuple):
    """A hash table that is emptied when it is full. It is for one thread at a time.

    An entry is a number for each *group*: a setting that has rows. They are in the order of their
    first rows, so the order of the labels does not matter.
    """

    n_columns: int
    n_rows: int
    n_states: Ints  # 0 for a continuous column
    values: Annotated[Floats, "n_columns", "n_rows"]  # codes, or rescaled numbers
    weights: Floats
    n_slots: int
    keys: Words  # 0 in a free slot
    places: Ints  # in `numbers`
    room: int
    numbers: Floats  # each entry's length, and then the entry
    labels: Ints
    groups: Ints  # of each row
    numbering: Ints  # scratch space
    counts: Floats  # of each group
    shifts: Floats  # scratch space
    state: Ints  # WORK is the nanoseconds spent so far, roughly.


cache_at = opener(MomentCache)


def new_moment_cache(columns: Standardised) -> Shared[MomentCache]:
    """An empty one."""
    table, values = columns.table, rescaled_columns(columns.table)[0]
    n_states = np.array([len(column.states) for column in table.columns])
    for position in np.flatnonzero(n_states):
        values[position] = table.values[position]
    n_labels, most_groups = int(np.count_nonzero(n_states)), min(table.n_rows, MOST_SETTINGS)
    n_entries = (len(values) - n_labels + 1) ** 2 << n_labels
    n_slots = min(1 << n_entries.bit_length(), _MOST_SLOTS)
    room = _NUMBERS_PER_SLOT * (n_slots + most_groups)
    slots = n_slots, np.zeros(n_slots, np.uint64), np.empty(n_slots, np.int64), room, np.empty(room)
    grouping = (np.empty(size, np.int64) for size in (n_labels, table.n_rows, MOST_SETTINGS))
    rest = *grouping, *np.empty((2, most_groups)), np.zeros(7, np.int64)
    return Shared(
        MomentCache._make((*values.shape, n_states, values, columns.weights, *slots, *rest))
    )


@bare_helper
def clear_labels(cache: MomentCache) -> None:
    """Put all the rows in one group."""
    cache.state[_N_LABELS], cache.state[_LABELS] = 0, 1


@bare_helper
def add_label(cache: MomentCache, label: int) -> None:
    """Split the groups by a discrete column."""
    cache.labels[cache.state[_N_LABELS]] = label
    cache.state[_N_LABELS] += 1
    cache.state[_LABELS] ^= as_int(scramble(np.uint64(label + 1)))


@bare_helper
def moment(cache: MomentCache, first: int, second: int) -> int:
    """Where two columns' sums of products about their means are, until the next call.

    With `NONE` for one column it is the other's means, and for both the groups' weights.
    """
    first, second = max(first, second), min(first, second)
    slot = _slot(cache, first, second)
    return cache.places[slot] if cache.keys[slot] else _worked_out(cache, first, second)


@bare_helper
def _key(cache: MomentCache, first: int, second: int) -> np.uint64:
    pair = scramble(np.uint64((first + 2 << 32) + second + 1))
    return np.uint64(cache.state[_LABELS]) ^ pair


@bare_helper
def _slot(cache: MomentCache, first: int, second: int) -> int:
    key = _key(cache, first, second)
    slot = as_int(key) & (cache.n_slots - 1)
    while cache.keys[slot] and cache.keys[slot] != key:
        slot = (slot + 1) & (cache.n_slots - 1)
    return slot


@bare_helper
def _worked_out(cache: MomentCache, first: int, second: int) -> int:
    state, numbers, values = cache.state, cache.numbers, cache.values
    if state[_GROUPED] != state[_LABELS]:
        _group_rows(cache)
    is_full = state[_TOP] + _ENTRIES_AT_ONCE * (state[_N_GROUPS] + 1) > cache.room
    if is_full or 2 * state[_N_KEPT] > cache.n_slots:
        state[_TOP] = state[_N_KEPT] = 0
        for slot in range(cache.n_slots):
            cache.keys[slot] = 0
    if first == NONE:
        place = _new_entry(cache, first, second)
        for group in range(state[_N_GROUPS]):
            numbers[place + group] = cache.counts[group]
        return place
    means = _means(cache, first)
    if second == NONE:
        return means
    others, place = _means(cache, second), _new_entry(cache, first, second)
    for row in range(cache.n_rows):
        group = cache.groups[row]
        offset = cache.weights[row] * (values[first, row] - numbers[means + group])
        numbers[place + group] += offset * (values[second, row] - numbers[others + group])
    return place


@bare_helper
def _means(cache: MomentCache, column: int) -> int:
    slot = _slot(cache, column, as_int(NONE))
    if cache.keys[slot]:
        return cache.places[slot]
    place, n_seen = _new_entry(cache, column, as_int(NONE)), 0
    for row in range(cache.n_rows):
        group, value = cache.groups[row], cache.values[column, row]
        # Measuring from a row of the group itself keeps a constant exactly constant.
        if group == n_seen:
            cache.numbers[place + group], cache.shifts[group] = value, 0.0
            n_seen += 1
        cache.shifts[group] += cache.weights[row] * (value - cache.numbers[place + group])
    for group in range(n_seen):
        cache.numbers[place + group] += cache.shifts[group] / cache.counts[group]
    return place


@bare_helper
def _new_entry(cache: MomentCache, first: int, second: int) -> int:
    """One of zeros, which a pass over the rows will fill."""
    state, slot = cache.state, _slot(cache, first, second)
    place, n_groups = state[_TOP] + 1, state[_N_GROUPS]
    cache.keys[slot], cache.places[slot] = _key(cache, first, second), place
    cache.numbers[place - 1] = n_groups
    for group in range(n_groups):
        cache.numbers[place + group] = 0.0
    state[_TOP] = place + n_groups
    state[_N_KEPT] += 1
    state[WORK] += _NANOSECONDS_PER_ROW * cache.n_rows
    return place


@bare_helper
def _group_rows(cache: MomentCache) -> None:
    state, groups = cache.state, cache.groups
    n_settings, n_groups = 1, 0
    for row in range(cache.n_rows):
        groups[row] = 0
    for place in range(state[_N_LABELS]):
        label = cache.labels[place]
        radix = cache.n_states[label]
        n_settings *= radix
        for row in range(cache.n_rows):
            groups[row] = groups[row] * radix + int(cache.values[label, row])
    for setting in range(n_settings):
        cache.numbering[setting] = -1
    for row in range(cache.n_rows):
        if cache.numbering[groups[row]] < 0:
            cache.numbering[groups[row]], cache.counts[n_groups] = n_groups, 0.0
            n_groups += 1
        groups[row] = cache.numbering[groups[row]]
        cache.counts[groups[row]] += cache.weights[row]
    state[_GROUPED], state[_N_GROUPS] = state[_LABELS], n_groups
    state[WORK] += (state[_N_LABELS] // 2 + 1) * cache.n_rows + n_settings // 8
