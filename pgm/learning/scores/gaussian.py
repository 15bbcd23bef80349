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
    """Factor the parents' correlations once, then solve for all the candidates side by side."""
    request = request_at(address)
    child, n_parents, n_candidates = request.child[0], request.n_parents[0], request.n_candidates[0]
    _, correlations, log_variances, n_rows, cost = _inputs_at(request.inputs[child])

    # Rows: the parents' Cholesky factor, then the solution for the child.
    factor = np.empty((n_parents + 1, n_parents))
    for row in range(n_parents + 1):
        member = request.parents[row] if row < n_parents else child
        for i in range(row):
            factor[row, i] = correlations[request.parents[i], member]
        unexplained = max(correlations[member, member] - regress(factor, row, row), EXACT / 2)
        if row < n_parents:
            factor[row, row] = 1 / math.sqrt(unexplained)
    # `regress` for each candidate. With the candidates innermost, it runs on vectors.
    solved = np.empty((n_parents, n_candidates))
    for at in range(n_candidates):
        other = request.candidates[at]
        place = parent_place(request, other)
        for i in range(n_parents):
            # For a parent, solving for its unit vector gives its precision and its coefficient.
            solved[i, at] = correlations[request.parents[i], other] if place < 0 else i == place
    for i in range(n_parents):
        for j in range(i):
            for at in range(n_candidates):
                solved[i, at] -= factor[i, j] * solved[j, at]
        for at in range(n_candidates):
            solved[i, at] *= factor[i, i]
    offset = -n_rows / 2 * (math.log(2 * math.pi) + 1 + log_variances[child])
    offset -= cost * (n_parents + 2)
    for at in range(n_candidates):
        other, squares, overlap, is_parent = request.candidates[at], 0.0, 0.0, False
        for i in range(n_parents):
            squares += solved[i, at] ** 2
            overlap += solved[i, at] * factor[n_parents, i]
            is_parent |= request.parents[i] == other
        if is_parent:
            left = unexplained + overlap**2 / squares
        else:
            own = max(correlations[other, other] - squares, EXACT / 2)
            left = unexplained - (correlations[child, other] - overlap) ** 2 / own
        fit = -n_rows / 2 * math.log(max(left, EXACT / 2))
        request.scores[at] = offset + fit + (cost if is_parent else -cost)
    request.scores[n_candidates] = offset - n_rows / 2 * math.log(unexplained)
