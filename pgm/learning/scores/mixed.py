"""Scoring the families of a mixed network that have a continuous member."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from pgm.core.information import log_sum_exp
from pgm.core.jit.kernels import as_int, bare_helper
from pgm.core.jit.pointers import Floats, Ints, Shared, opener
from pgm.core.regression import EXACT, factorise, weighted_moments
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.factors.logistic import blank_logistic
from pgm.learning.scores.request import CompiledScore, parent_place, request_at
from pgm.learning.scores.standardising import Standardised

MOST_SETTINGS = 2**16  # No search gives a continuous variable more regressions than this.
_SPARE_ROWS = 3  # Beyond one per coefficient: with fewer, a variance is too often far too small.
_LAST_DIGITS = 2.0**-50  # A spread of this share of the mean is the rounding of a constant.


class _Inputs(NamedTuple):
    n_columns: int
    n_rows: int
    n_states: Ints  # 0 for a continuous column
    values: Annotated[Floats, "n_columns", "n_rows"]  # codes, or rescaled numbers
    weights: Annotated[Floats, "n_rows"]
    variances: Floats
    log_units: Floats
    cost: float


_inputs_at = opener(_Inputs)


def mixed_score(columns: Standardised, cost: float) -> CompiledScore:
    """The scoring function of the continuous columns. `cost` is the charge for a free parameter."""
    table, values = columns.table, columns.values.copy()
    n_states = np.array([len(column.states) for column in table.columns])
    for position in np.flatnonzero(n_states):
        values[position] = table.values[position]
    scales = columns.variances, columns.log_units
    inputs = _Inputs(len(values), table.n_rows, n_states, values, columns.weights, *scales, cost)
    return CompiledScore(_score_changes, Shared(inputs), nanoseconds=100 + 10 * table.n_rows)


def logistic_score(table: Table, child: int, parents: Sequence[int], cost: float) -> float:
    """That of a label that has a continuous parent, with the CPD that `pgm.fit` would give it."""
    states = {column.name: column.states for column in table.columns}
    cpd = blank_logistic(table.names[child], [table.names[at] for at in parents], states)
    rows = cpd.statistics(table)
    numbers = cpd.fitted(rows, "mle", None).linear_logits
    settings, codes = np.divmod(rows.cells, len(cpd.states))
    numbers = numbers.reshape(-1, *numbers.shape[-2:])[settings]
    logits = numbers[..., 0] + np.einsum("rsp,rp->rs", numbers[..., 1:], rows.values)
    logs = logits[np.arange(len(codes)), codes] - log_sum_exp(logits)
    return float(logs @ rows.weights) - cost * cpd.n_parameters


def _score_changes(address: int) -> None:
    request = request_at(address)
    child, n_parents, n_candidates = request.child[0], request.n_parents[0], request.n_candidates[0]
    _, n_rows, n_states, values, weights, variances, log_units, cost = _inputs_at(
        request.inputs[child]
    )
    variables, settings = np.empty(n_parents + 2, np.int64), np.empty(n_rows, np.int64)
    for i in range(n_candidates + 1):
        other = request.candidates[i] if i < n_candidates else -1
        removed = parent_place(request, other)
        n_regressors, n_settings = 0, as_int(1)
        for row in range(n_rows):
            settings[row] = 0
        for place in range(n_parents + 1):
            parent = request.parents[place] if place < n_parents else other
            if parent < 0 or (removed >= 0 and parent == other):
                continue
            radix = n_states[parent]
            if radix == 0:
                variables[n_regressors] = parent
                n_regressors += 1
                continue
            n_settings *= radix
            for row in range(n_rows):
                settings[row] = settings[row] * radix + int(values[parent, row])
        if n_settings > MOST_SETTINGS:
            request.scores[i] = -math.inf
            continue
        variables[n_regressors] = child
        family = variables[: n_regressors + 1]
        counts, means, scatters = weighted_moments(values, family, settings, weights, n_settings)
        fit = _log_likelihood(counts, means, scatters, variances[child], log_units[child])
        request.scores[i] = fit - cost * n_settings * (n_regressors + 2)


@bare_helper
def _log_likelihood(
    counts: Array, means: Array, scatters: Array, overall: float, log_unit: float
) -> float:
    """Regress the last variable, whose variance is `overall`, on the others in each setting.

    A setting that is too thin for a variance of its own, or is fitted exactly, takes at least the
    pooled one. Otherwise a few identical rows would have an unbounded likelihood.
    """
    last = means.shape[1] - 1
    n_rows, within, pooled = 0.0, 0.0, 0.0
    for setting in range(len(counts)):
        rounding = _LAST_DIGITS * means[setting, last]
        if scatters[setting, last, last] <= counts[setting] * rounding * rounding:
            scatters[setting, last, last] = 0.0
        within += scatters[setting, last, last]
        factorise(scatters[setting])
        scatters[setting, last, last] *= scatters[setting, last, last]
        pooled += scatters[setting, last, last]
        n_rows += counts[setting]
    pooled /= n_rows
    if pooled == 0:
        # All exact fits tie, so that none gains from a further parent. Only where the settings lie
        # so far apart that the floor would hide the fit does it follow the spread within them.
        pooled = min(EXACT * overall, math.sqrt(EXACT) * within / n_rows if within else math.inf)
    total = -n_rows * (math.log(2 * math.pi) / 2 + log_unit)
    for setting in range(len(counts)):
        count = counts[setting]
        if count > 0:
            variance = own = scatters[setting, last, last] / count
            if own == 0 or count < last + 1 + _SPARE_ROWS:
                variance = max(own, pooled)
            total -= count / 2 * (math.log(variance) + own / variance)
    return total
