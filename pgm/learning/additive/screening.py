"""Quick score tests of many variables against the residuals of one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from pgm.core.threads import chunks
from pgm.core.types import Array
from pgm.learning.additive.regression import Regression

_MOST_COUNTS = 2**21  # in one tally


class Screening(NamedTuple):
    """For each candidate parent. Neither allows for what it shares with the present parents."""

    p_values: Array
    gains: Array  # in log-likelihood, to first order, with each row held out in turn


def screen(family: Regression, candidates: Sequence[int]) -> Screening:
    """Test each candidate by state and, where both have an order, for a trend."""
    rows, size = family.rows, family.size
    excess, squares, variance = np.split(_moments(family, candidates), 3, axis=2)
    # With the larger of the two, a few unlikely rows cannot pass for a pattern.
    spread, free = np.maximum(squares, variance), 1 - 1 / size
    margins = variance.sum(axis=2)

    def total(cells: Array) -> Array:
        return cells.sum(axis=(1, 2))

    def centred(weights: Array) -> Array:
        ranks = np.arange(weights.shape[1])
        return ranks - (weights @ ranks / (weights.sum(axis=1) + 1e-12))[:, None]

    kept = 1 - 1 / np.maximum((margins > 0).sum(axis=1), 2)
    statistic, dof = free * total(excess**2 / (spread + 1)), free * total(spread / (spread + 1))
    p_values = chdtrc((kept * dof).clip(1), statistic)
    gains = (statistic - free * kept * total(squares / (spread + 1))) / 2
    if size > 2 and not rows.n_ordered[family.child]:
        return Screening(p_values, gains)
    scores = centred(margins)[:, :, None] * centred(variance.sum(axis=1))[:, None, :]
    scale = free / (total(scores**2 * spread) + 1)
    trend = total(scores * excess) ** 2 * scale
    has_order = np.array([rows.n_ordered[own] > 0 or rows.sizes[own] == 2 for own in candidates])
    is_better = has_order & (2 * chdtrc(1, trend) < p_values)
    return Screening(
        np.where(is_better, 2 * chdtrc(1, trend), p_values),
        np.where(is_better, (trend - total(scores**2 * squares) * scale) / 2, gains),
    )


def _moments(family: Regression, candidates: Sequence[int]) -> Array:
    """The residuals, their squares and their variances, summed by each state of each candidate."""
    cells = family.cells(family.parents)
    shares = family.probabilities(cells.parents)
    residuals = np.eye(family.size)[cells.states] - shares
    moments = np.hstack([residuals, residuals**2, shares * (1 - shares)])
    sizes = np.array([family.rows.sizes[own] for own in candidates])
    parts = chunks(len(sizes), max(1, _MOST_COUNTS // (len(moments) * sizes.max())))
    counts = (family.cells(family.parents, candidates[part]).counts[1:] for part in parts)
    sums = np.zeros((len(sizes), sizes.max(), moments.shape[1]))
    sums[np.arange(sizes.max()) < sizes[:, None]] = np.vstack([own @ moments for own in counts])
    return sums
