"""Choosing each term's prior by its marginal likelihood, in Laplace's approximation."""

from typing import NamedTuple

import numpy as np

from pgm.core.types import Array
from pgm.factors.shrinkage import SMOOTHNESSES, Shrinkage

# The approximation holds only near the present fit, so a new term starts small.
FIRST_SCALES = 2.0 ** np.arange(-5, 0.1, 0.5)
SCALES = 2.0 ** np.arange(-5, 2.1, 0.5)


class Choice(NamedTuple):
    """A term's best prior, and its log Bayes factor against no term."""

    evidence: float
    shrinkage: Shrinkage


def best_shrinkage(
    gradient: Array, information: Array, n_states: int, like: Shrinkage, scales: Array
) -> Choice:
    """For a term whose log-likelihood has these derivatives at zero. `like` gives the orders."""
    n_child_states, found = len(gradient) // n_states + 1, []
    is_ordered = max(like.n_ordered, like.n_ordered_child) > 2
    for smoothness in SMOOTHNESSES if is_ordered else SMOOTHNESSES[:1]:
        unit = like._replace(scale=1.0, smoothness=smoothness)
        basis = unit.basis(n_states, n_child_states)
        curvatures, directions = np.linalg.eigh(basis.T @ information @ basis)
        pulls, variances = gradient @ basis @ directions, scales[:, None] ** 2
        spreads = 1 + variances * curvatures.clip(0)
        evidence = (variances * pulls**2 / spreads - np.log(spreads)).sum(axis=1) / 2
        best = int(evidence.argmax())
        found.append(Choice(float(evidence[best]), unit._replace(scale=float(scales[best]))))
    return max(found)


def integrated(
    gradient: Array, information: Array, term: slice, basis: Array
) -> tuple[Array, Array]:
    """The derivatives of the log-likelihood once a term is summed over its prior."""
    reach = information[:, term] @ basis
    precision = basis.T @ reach[term] + np.eye(basis.shape[1])
    pulled = np.linalg.solve(precision, reach.T)
    return gradient - gradient[term] @ basis @ pulled, information - reach @ pulled
