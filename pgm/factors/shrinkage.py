"""Gaussian priors on the effect of one parent on the log odds of a child's states."""

import functools
from typing import NamedTuple

import numpy as np

from pgm.core.types import Array

SMOOTHNESSES = (0.0, 1.0, 2.0)


class Shrinkage(NamedTuple):
    """How large and how smooth a parent's effect is likely to be.

    Over states that are in order, the effect is a sum of orthogonal polynomials, whose deviations
    fall as their degree to the power `smoothness`. So neighbouring states are alike.
    """

    scale: float = 1.0  # the typical deviation of one coefficient
    smoothness: float = 0.0
    n_ordered: int = 0  # the first states of the parent, such as its bins
    n_ordered_child: int = 0

    def basis(self, n_states: int, n_child_states: int) -> Array:
        """What turns standard normal numbers into the flattened coefficients."""
        return self.scale * _basis(*self[1:], n_states, n_child_states)


@functools.lru_cache(256)
def _basis(
    smoothness: float, n_ordered: int, n_ordered_child: int, n_states: int, n_child_states: int
) -> Array:
    child = _root(n_child_states, n_ordered_child, smoothness)
    against_first = child[1:] - child[0]
    child = np.linalg.cholesky(against_first @ against_first.T)
    return np.kron(_root(n_states, n_ordered, smoothness), child)


def _root(n_states: int, n_ordered: int, smoothness: float) -> Array:
    """A square root of the covariance between states, whose mean variance is 1."""
    root, size = np.eye(n_states), min(n_ordered, n_states)
    if size > 2 and smoothness:
        polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, size), size - 1)
        deviations = np.arange(size).clip(1) ** -smoothness
        deviations *= np.sqrt(size / (deviations @ deviations))
        root[:size, :size] = np.linalg.qr(polynomials)[0] * deviations
    return root
