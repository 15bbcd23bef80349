"""The score of a continuous child in a mixed network: a regression per discrete setting."""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import bare_helper, helper
from pgm.core.jit.pointers import array_at
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.scores.request import (
    CHILD,
    N_CANDIDATES,
    N_PARENTS,
    N_VARIABLES,
    addresses,
    answerer_address,
    open_request,
    parent_place,
)
from pgm.learning.scores.standardising import EXACT, Standardised

MOST_SETTINGS = 2**16  # No search gives a continuous variable more regressions than this.
_SPARE_ROWS = 3  # Beyond one per coefficient: with fewer, a variance is too often far too small.


class MixedScore:
    """Owns what the compiled answerer reads. `cost` is the charge for a free parameter."""

    def __init__(self, table: Table, columns: Standardised, cost: float) -> None:
        n_states = np.array([len(column.states) for column in table.columns], np.int64)
        values = columns.values.copy()
        for position in np.flatnonzero(n_states):
            values[position] = table.values[position]
        weights = np.ones(table.n_rows) if table.weights is None else table.weights.copy()
        self._kept = n_states, values, weights, columns.log_variances, np.array([cost])
        self.context = addresses(table.n_rows, *self._kept)
        self.answerer = answerer_address(_answer)


class _Rows(NamedTuple):
    n_states: Array  # 0 for a continuous column
    values: Array  # columns x rows: codes, or standardised numbers
    weights: Array


def _answer(address: int) -> None:
    request = open_request(address)
    size, child = request.header[N_VARIABLES], request.header[CHILD]
    n_parents, n_candidates = request.header[N_PARENTS], request.header[N_CANDIDATES]
    context = array_at(request.contexts[child], 6, np.int64)
    rows = _Rows(
        array_at(context[1], size, np.int64),
        array_at(context[2], (size, context[0]), np.float64),
        array_at(context[3], context[0], np.float64),
    )
    log_variance = array_at(context[4], size, np.float64)[child]
    cost = array_at(context[5], 1, np.float64)[0]
    regressors, settings = np.empty(n_parents + 2, np.int64), np.empty(context[0], np.int64)
    for i in range(n_candidates + 1):
        other = request.candidates[i] if i < n_candidates else -1
        removed = parent_place(request, other)
        n_regressors, n_settings = 0, 1
        for row in range(len(settings)):
            settings[row] = 0
        for place in range(n_parents + 1):
            parent = request.parents[place] if place < n_parents else other
            if parent < 0 or (removed >= 0 and parent == other):
                continue
            if rows.n_states[parent] == 0:
                regressors[n_regressors] = parent
                n_regressors += 1
                continue
            n_settings *= rows.n_states[parent]
            for row in range(len(settings)):
                settings[row] = settings[row] * rows.n_states[parent] + int(
                    rows.values[parent, row]
                )
        if n_settings > MOST_SETTINGS:
            request.scores[i] = -math.inf
            continue
        regressors[n_regressors] = child
        moments = _moments(rows, regressors[: n_regressors + 1], settings, n_settings)
        fit = _log_likelihood(moments, log_variance)
        request.scores[i] = fit - cost * n_settings * (n_regressors + 2)


@helper
def _moments(rows: _Rows, variables: Array, settings: Array, n_settings: int) -> Array:
    """For each setting, the lower triangle of the sums of products of 1 and the variables."""
    width = len(variables) + 1
    moments = np.zeros((n_settings, width, width))
    for i in range(width):
        for j in range(i + 1):
            left = rows.values[variables[i - 1]]
            right = rows.values[variables[j - 1]]
            for row in range(len(settings)):
                product = (left[row] if i else 1.0) * (right[row] if j else 1.0)
                moments[np.uint64(settings[row]), i, j] += rows.weights[row] * product
    return moments


@bare_helper
def _log_likelihood(moments: Array, log_variance: float) -> float:
    """Regress the last variable on the others in each setting.

    A setting that is too thin for a variance of its own, or is fitted exactly, takes at least the
    pooled one. Otherwise a few identical rows would have an unbounded likelihood.
    """
    last = moments.shape[1] - 1
    n_rows, pooled = 0.0, 0.0
    for setting in range(len(moments)):
        count = moments[setting, 0, 0]
        for pivot in range(last):
            if moments[setting, pivot, pivot] > EXACT * count:
                for i in range(pivot + 1, last + 1):
                    share = moments[setting, i, pivot] / moments[setting, pivot, pivot]
                    for j in range(pivot + 1, i + 1):
                        moments[setting, i, j] -= share * moments[setting, j, pivot]
        n_rows += count
        pooled += moments[setting, last, last]
    pooled = max(pooled / n_rows, EXACT)
    total = -n_rows / 2 * (math.log(2 * math.pi) + log_variance)
    for setting in range(len(moments)):
        count = moments[setting, 0, 0]
        if count > 0:
            variance = own = max(moments[setting, last, last] / count, EXACT)
            if own == EXACT or count < last + _SPARE_ROWS:
                variance = max(own, pooled)
            total -= count / 2 * (math.log(variance) + own / variance)
    return total
