"""Scoring a discrete child: the counting engine's tallies, handed to a score's formula."""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numba import types

from pgm.core.jit.kernels import as_int, bare_helper, c_function, helper
from pgm.core.jit.pointers import Floats, Shared, address_of, caller, opener
from pgm.core.types import Array
from pgm.data.counting.counter import counter_of
from pgm.data.counting.tallies import call_tally, rows_at
from pgm.data.table import Table
from pgm.learning.scores.definition import N_LOGS, Cells, Definition
from pgm.learning.scores.request import CompiledScore, parent_place, request_at

MOST_CELLS = 2**20  # No search grows a table past this.
_CELLS_PER_TALLY = 2**18
_BITSET_ROWS_PER_NANOSECOND = 16
_PASSES_PER_COLUMN = 2  # to split the rows into cells
_CELLS_PER_PASS = 500  # These many cost as much by bits as a pass by index: a nanosecond a row.


class _Inputs(NamedTuple):
    counter: int
    formula: int
    constants: Floats
    cost: float
    n_rows: float
    per_unit: float
    logs: Floats
    nanoseconds_per_cell: float


_inputs_at = opener(_Inputs)
_call_formula = caller(types.float64)


def discrete_score(
    table: Table, score: Definition, parameters: Mapping[str, float]
) -> CompiledScore:
    """The scoring function of the table's discrete columns."""
    counter, n_rows = counter_of(table), table.total_weight
    inputs = _Inputs(
        counter.address,
        c_function(score.formula, types.float64),
        np.asarray(score.constants(n_rows, **parameters)),
        score.cost(n_rows),
        n_rows,
        1 / (counter.unit or math.inf),
        _count_log_counts(counter.unit or 1.0),
        score.nanoseconds_per_cell,
    )
    nanoseconds = 100 + table.n_rows / _BITSET_ROWS_PER_NANOSECOND
    return CompiledScore(_score_changes, Shared(inputs, counter), nanoseconds)


@functools.cache
def _count_log_counts(unit: float) -> Array:
    counts = np.arange(N_LOGS) * unit
    return counts * np.log(np.maximum(counts, unit))


def _score_changes(address: int) -> None:
    request = request_at(address)
    child, n_parents, n_candidates = request.child[0], request.n_parents[0], request.n_candidates[0]
    inputs = _inputs_at(request.inputs[child])
    n_states = rows_at(inputs.counter).n_states
    width = n_states[child]

    family = np.empty(n_parents + 1, np.int64)
    n_settings = 1.0
    for place in range(n_parents):
        family[place] = request.parents[place]
        n_settings *= n_states[family[place]]
    family[n_parents] = child
    fewer, batch = np.empty(n_parents, np.int64), np.empty(n_candidates, np.int64)
    places, scratch = np.empty(n_candidates, np.int64), np.empty(2 * width)
    room = _CELLS_PER_TALLY / min(n_settings * width, rows_at(inputs.counter).n_rows)

    done = 0
    own, one = as_int(0), as_int(1)  # Literals would each compile `_score` again.
    while True:
        n_batched, n_batched_states = 0, 0
        while done < n_candidates and (n_batched < 4 or n_batched_states < room):
            other = request.candidates[done]
            place = parent_place(request, other)
            if place >= 0:
                for kept in range(n_parents):
                    fewer[kept] = family[kept + (kept >= place)]
                keys, counts = call_tally(inputs.counter, fewer, batch[:0])
                tallied = counts, keys, _split_keys(keys, width), width, scratch
                request.scores[done] = _score(
                    inputs, tallied, own, one, n_settings / n_states[other]
                )
                request.work[0] += _work(inputs, len(keys), _PASSES_PER_COLUMN * n_parents)
            elif n_settings * n_states[other] * width > MOST_CELLS:
                request.scores[done] = -math.inf
            else:
                batch[n_batched], places[n_batched] = other, done
                n_batched += 1
                n_batched_states += n_states[other]
            done += 1
        keys, counts = call_tally(inputs.counter, family, batch[:n_batched])
        tallied, row = (counts, keys, _split_keys(keys, width), width, scratch), one
        n_filled = 0  # Which empty cells a tally lists depends on the batch, and so on the threads.
        for cell in range(len(keys)):
            n_filled += counts[0, cell] > 0
        for i in range(n_batched):
            size = n_states[batch[i]]
            request.scores[places[i]] = _score(inputs, tallied, row, size, n_settings * size)
            row += size
            request.work[0] += _work(inputs, n_filled * size, one)
        if done == n_candidates:
            request.scores[done] = _score(inputs, tallied, own, one, n_settings)
            return


@bare_helper
def _work(inputs: _Inputs, n_cells: int, n_passes: int) -> int:
    """Roughly the nanoseconds to count and score a table."""
    share = min(n_cells / _CELLS_PER_PASS, 1.0) if inputs.per_unit else 1.0
    counting = share * n_passes * rows_at(inputs.counter).n_rows
    return int(counting + n_cells * inputs.nanoseconds_per_cell)


@helper
def _split_keys(keys: Array, width: int) -> Array:
    """Turn keys into the child's states. Returns where each setting starts, and the last ends."""
    starts, n_runs, first = np.empty(len(keys) + 1, np.int64), 0, -width
    for cell in range(len(keys)):
        if keys[cell] >= first + width:
            starts[n_runs], first = cell, keys[cell] - keys[cell] % width
            n_runs += 1
        keys[cell] -= first
    starts[n_runs] = len(keys)
    return starts[: n_runs + 1]


@bare_helper
def _score(
    inputs: _Inputs,
    tallied: tuple[Array, Array, Array, int, Array],
    first: int,
    n_blocks: int,
    n_settings: float,
) -> float:
    """The score of the family whose parent settings are the runs in some rows of a tally."""
    counts, states, starts, width, scratch = tallied
    _, formula, constants, cost, n_rows, per_unit, logs, _ = inputs
    runs = n_blocks, len(states), len(starts) - 1, counts[first], starts, states
    cells = Cells(*runs, width, n_settings, n_rows, constants, per_unit, logs, scratch)
    return _call_formula(formula, address_of(cells)) - cost * n_settings * (width - 1)
