"""A range on one continuous variable, which truncates each component of its posterior."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm.core.types import Array, Name
from pgm.data.histogram import Range
from pgm.inference.engine import Engine
from pgm.inference.evidence import Evidence


class Truncation(NamedTuple):
    """A continuous variable is known to lie in some disjoint ranges."""

    name: Name
    variable: int  # its number in the engine
    ranges: Sequence[Range]


def truncated(
    engine: Engine, evidence: Evidence, truncation: Truncation, by: Sequence[int], target: int
) -> tuple[Array, Array]:
    """For each setting of `by`: the ranges' log-probability, and the target's mean given them."""
    wanted = list(dict.fromkeys([truncation.variable, target]))
    settings, weights, means, covariances = engine.components(evidence, wanted, by)
    n_settings = math.prod(engine.model.sizes[own] for own in by)
    deviations = np.sqrt(covariances[:, 0, 0])
    logs, scores = np.stack([_in(own, means[:, 0], deviations) for own in truncation.ranges], 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = np.where(deviations > 0, covariances[:, 0, -1] / deviations, 0)
        logs = logs + np.log(weights / np.bincount(settings, weights)[settings])
        logs[np.isnan(logs)] = -np.inf
        totals = np.full(n_settings, -np.inf)
        np.logaddexp.at(totals, settings, np.logaddexp.reduce(logs))
        parts = np.exp(logs - totals[settings]) * (means[:, -1] + slopes * scores)
    sums = np.bincount(settings, np.where(logs > -np.inf, parts, 0).sum(axis=0), n_settings)
    return totals, np.where(totals > -np.inf, sums, np.nan)


def _in(within: Range, means: Array, deviations: Array) -> Array:
    """Each Gaussian's log-probability of the range, and its mean standard score there."""
    from scipy.special import log_ndtr

    with np.errstate(all="ignore"):
        low, high = (within.low - means) / deviations, (within.high - means) / deviations
        # The lower tail keeps its digits, so a range above the mean is mirrored.
        near, far = log_ndtr(np.minimum(high, -low)), log_ndtr(np.minimum(low, -high))
        logs = near + np.log(-np.expm1(far - near))
        heights = np.exp(-0.5 * np.array([low, high]) ** 2 - logs) / math.sqrt(2 * math.pi)
        scores = (heights[0] - heights[1]).clip(low, high)
        points = [np.log(1.0 * within.holds(means)), np.zeros(len(means))]
    return np.where(deviations > 0, [logs, scores], points)
