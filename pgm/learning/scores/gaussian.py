"""The score of a continuous child of continuous parents, from the correlation matrix."""

import math

import numpy as np

from pgm.core.jit.pointers import array_at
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


class GaussianScore:
    """Owns what the compiled answerer reads. `cost` is the charge for a free parameter."""

    def __init__(self, columns: Standardised, n_rows: float, cost: float) -> None:
        self._kept = columns.correlations, columns.log_variances, np.array([n_rows, cost])
        self.context = addresses(*self._kept)
        self.answerer = answerer_address(_answer)


def _answer(address: int) -> None:
    """Factor the parents' correlations once; each change then takes one triangular solve."""
    request = open_request(address)
    size, child = request.header[N_VARIABLES], request.header[CHILD]
    n_parents, n_candidates = request.header[N_PARENTS], request.header[N_CANDIDATES]
    context = array_at(request.contexts[child], 3, np.int64)
    correlations = array_at(context[0], (size, size), np.float64)
    log_variance = array_at(context[1], size, np.float64)[child]
    numbers = array_at(context[2], 2, np.float64)
    n_rows, cost = numbers[0], numbers[1]

    # Rows: the parents' Cholesky factor, then the solutions for the child and for one candidate.
    solved = np.empty((n_parents + 2, n_parents))
    inverse_pivots = np.empty(n_parents)
    unexplained = 1.0
    offset = -n_rows / 2 * (math.log(2 * math.pi) + 1 + log_variance) - cost * (n_parents + 2)
    for step in range(n_parents + 1 + n_candidates):
        row = min(step, n_parents + 1)
        if step <= n_parents:
            other, place = request.parents[step] if step < n_parents else child, -1
        else:
            other = request.candidates[step - n_parents - 1]
            place = parent_place(request, other)
        squares, overlap = 0.0, 0.0
        for i in range(min(row, n_parents)):
            # For a parent, solving for its unit vector gives its precision and its coefficient.
            value = correlations[request.parents[i], other] if place < 0 else 1.0 * (i == place)
            for j in range(i):
                value -= solved[i, j] * solved[row, j]
            solved[row, i] = value = value * inverse_pivots[i]
            squares += value * value
            if step > n_parents:
                overlap += value * solved[n_parents, i]
        own = max(correlations[other, other] - squares, EXACT / 2)
        if step < n_parents:
            inverse_pivots[step] = 1 / math.sqrt(own)
        elif step == n_parents:
            unexplained = own
        else:
            if place < 0:
                left = unexplained - (correlations[child, other] - overlap) ** 2 / own
            else:
                left = unexplained + overlap**2 / squares
            fit = -n_rows / 2 * math.log(max(left, EXACT / 2))
            request.scores[step - n_parents - 1] = offset + fit + (-cost if place < 0 else cost)
    request.scores[n_candidates] = offset - n_rows / 2 * math.log(unexplained)
