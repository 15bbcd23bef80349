"""Scoring a continuous child of continuous parents, from the correlation matrix."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from pgm.core.jit.pointers import Floats, Shared, opener
from pgm.core.regression import EXACT, regress
from pgm.learning.scores.request import CompiledScore, parent_place, request_at
from pgm.learning.scores.standardising import Standardised


class _Inputs(NamedTuple):
    size: int
    correlations: Annotated[Floats, "size", "size"]
    log_variances: Floats
    n_rows: float
    cost: float


_inputs_at = opener(_Inputs)


def gaussian_score(columns: Standardised, cost: float) -> CompiledScore:
    """The scoring function of a table of numbers. `cost` is the charge for a free parameter."""
    logs = np.log(columns.variances) + 2 * columns.log_units
    inputs = _Inputs(len(logs), columns.correlations, logs, columns.table.total_weight, cost)
    return CompiledScore(_score_changes, Shared(inputs), nanoseconds=30)


def _score_changes(address: int) -> None:
    """Factor the parents' correlations once; each change then takes one triangular solve."""
    request = request_at(address)
    child, n_parents, n_candidates = request.child[0], request.n_parents[0], request.n_candidates[0]
    _, correlations, log_variances, n_rows, cost = _inputs_at(request.inputs[child])

    # Rows: the parents' Cholesky factor, then the solutions for the child and for one candidate.
    factor = np.empty((n_parents + 2, n_parents))
    unexplained = 1.0
    offset = -n_rows / 2 * (math.log(2 * math.pi) + 1 + log_variances[child]) - cost * (
        n_parents + 2
    )
    for step in range(n_parents + 1 + n_candidates):
        row, n_before = min(step, n_parents + 1), min(step, n_parents)
        if step <= n_parents:
            other, place = request.parents[step] if step < n_parents else child, -1
        else:
            other = request.candidates[step - n_parents - 1]
            place = parent_place(request, other)
        for i in range(n_before):
            # For a parent, solving for its unit vector gives its precision and its coefficient.
            factor[row, i] = correlations[request.parents[i], other] if place < 0 else i == place
        squares = regress(factor, row, n_before)
        own = max(correlations[other, other] - squares, EXACT / 2)
        if step < n_parents:
            factor[row, row] = 1 / math.sqrt(own)
        elif step == n_parents:
            unexplained = own
        else:
            overlap = 0.0
            for i in range(n_parents):
                overlap += factor[row, i] * factor[n_parents, i]
            if place < 0:
                left = unexplained - (correlations[child, other] - overlap) ** 2 / own
            else:
                left = unexplained + overlap**2 / squares
            fit = -n_rows / 2 * math.log(max(left, EXACT / 2))
            request.scores[step - n_parents - 1] = offset + fit + (-cost if place < 0 else cost)
    request.scores[n_candidates] = offset - n_rows / 2 * math.log(unexplained)
