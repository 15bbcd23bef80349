"""Drawing the variables of a directed model in turn, each given its parents."""

import math

import numpy as np

from pgm.core.jit.kernels import as_int, kernel
from pgm.core.jit.pointers import floats_from
from pgm.core.jit.random import draw_state, new_seed
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array
from pgm.inference.discrete.flat_model import FlatModel
from pgm.inference.discrete.layouts import tables_at

# What to do with a variable.
LEAVE, DRAW, WEIGH = range(3)

_CHUNK_ROWS = 4096


def draw_forward(
    model: FlatModel, codes: Array, actions: Array, rng: np.random.Generator, n_jobs: int | None
) -> Array:
    """Fill in `codes[variable, row]`. Returns each row's log-likelihood of those it weighs."""
    seed, log_weights = new_seed(rng), np.zeros(codes.shape[1])

    def fill(rows: slice) -> None:
        settings = np.empty(_CHUNK_ROWS, np.int64)
        _forward(model.address, codes, rows.start, rows.stop, actions, seed, settings, log_weights)

    parts = chunks(codes.shape[1], _CHUNK_ROWS)
    for _ in progress(thread_results(fill, parts, n_jobs), "Sampling", len(parts)):
        pass
    return log_weights


@kernel
def _forward(
    address: int,
    codes: Array,
    start: int,
    stop: int,
    actions: Array,
    seed: int,
    settings: Array,
    log_weights: Array,
) -> None:
    tables = tables_at(address)
    for variable in range(len(actions)):
        if actions[variable] == LEAVE:
            continue
        for row in range(stop - start):
            settings[row] = tables.value_start[variable]
        for axis in range(tables.scope_start[variable], tables.scope_start[variable + 1] - 1):
            parent, stride = tables.scope[axis], tables.strides[axis]
            for row in range(stop - start):
                settings[row] += codes[parent, start + row] * stride
        n_states, adjacent = tables.sizes[variable], as_int(1)
        for row in range(start, stop):
            probabilities = floats_from(tables.values, settings[row - start])
            if actions[variable] == WEIGH:
                log_weights[row] += math.log(probabilities[codes[variable, row]])
            else:
                count = row * len(actions) + variable
                codes[variable, row] = draw_state(probabilities, n_states, adjacent, seed, count)
