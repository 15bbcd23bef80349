"""Turning independent runs of several beams into one estimate, and judging it.

Each run's totals are unbiased, but a beam that overlooks an explanation of the evidence does so in
nearly every run, and they then agree on a total that is too small. So an estimate is trusted only
if two different beams reach the greatest total, in runs of which many count.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm.core.information import log_sum_exp
from pgm.core.types import Array
from pgm.inference.sampling.estimates import Estimates

_LEAST_RUNS = 4  # of each beam
_LEAST_EFFECTIVE_RUNS, _LEAST_EFFECTIVE_SHARE = 8, 0.3
_MOST_ERRORS_SHORT = 3.0


class Pooled(NamedTuple):
    """An estimate. If it is not trusted, two errors either way cover every probability."""

    estimates: Estimates
    is_trusted: bool


def pooled(log_totals: Sequence[Array], width: int) -> Pooled | None:
    """From `log_totals[beam][run, setting]`. None if no run reached a possible row."""
    peak = max((own.max(initial=-np.inf) for own in log_totals), default=-np.inf)
    if peak == -np.inf:
        return None
    beams = [np.exp(own - peak) for own in log_totals if len(own)]
    if min(map(len, beams)) >= _LEAST_RUNS:
        beams = _not_short(beams)
    runs = np.concatenate(beams)
    shares = runs.sum(axis=0) / runs.sum()
    n_effective = runs.sum() ** 2 / (runs.sum(axis=1) ** 2).sum()
    enough = max(_LEAST_EFFECTIVE_RUNS, _LEAST_EFFECTIVE_SHARE * len(runs))
    if len(beams) < 2 or min(map(len, beams)) < _LEAST_RUNS or n_effective < enough:
        widest = np.maximum(shares, 1 - shares) / 2
        return Pooled(Estimates(shares, widest, np.zeros(len(shares))), False)
    # With few runs the scatter is itself unsure. This is about Student's t over the normal.
    variances = _jackknife(runs) * (1 + 3 / n_effective) + _disagreement(beams, shares)
    independent, sizes = shares * (1 - shares), np.full(len(shares), float(width * len(runs)))
    np.divide(independent, variances, sizes, where=independent < sizes * variances)
    sizes = np.where(shares * sizes.min() > 1, sizes, sizes.min())
    return Pooled(Estimates(shares, np.sqrt(variances), sizes).allowing_for_unseen(), True)


def _not_short(beams: list[Array]) -> list[Array]:
    """The beams whose total is not clearly less than another's."""
    totals = [own.sum(axis=1) for own in beams]
    means = np.array([own.mean() for own in totals])
    errors = np.array([own.std(ddof=1) / len(own) ** 0.5 for own in totals])
    margins = _MOST_ERRORS_SHORT * np.hypot.outer(errors, errors) + 0.01 * means
    is_short = (means - means[:, None] > margins).any(axis=1) | (means == 0)
    return [own for own, short in zip(beams, is_short, strict=True) if not short]


def _jackknife(runs: Array) -> Array:
    """The variance of the pooled shares, from how they move as each run is left out."""
    others = runs.sum(axis=0) - runs
    return (len(runs) - 1) * (others / others.sum(axis=1, keepdims=True)).var(axis=0)


def _disagreement(beams: list[Array], shares: Array) -> Array:
    """The square of how far a beam is from the rest, beyond what its runs' scatter explains."""
    excess = np.zeros(len(shares))
    for runs in beams:
        terms = runs - shares * runs.sum(axis=1, keepdims=True)
        unexplained = terms.mean(axis=0) ** 2 - 4 * terms.var(axis=0, ddof=1) / len(runs)
        excess = np.maximum(excess, unexplained * (len(runs) / sum(map(np.sum, beams))) ** 2)
    return excess * len(beams) ** 2


def exact_estimates(values: Array) -> Estimates:
    """Values that have no error."""
    return Estimates(values, np.zeros(len(values)), np.full(len(values), np.inf))


def exact_shares(log_totals: Array) -> Estimates:
    """From a run that was never thinned."""
    return exact_estimates(np.exp(log_totals - log_sum_exp(log_totals)))
