"""Fitting Gaussian CPDs from moments about the mean, one regression per discrete setting."""

import math
from dataclasses import dataclass

import numpy as np

from pgm.core.regression import EXACT, least_squares
from pgm.core.types import Array
from pgm.factors.gaussian import MomentFit

SPARE_ROWS = 6  # Beyond one per coefficient: with fewer, a variance is too often far too small.


@dataclass(frozen=True)
class Support:
    """What steadies the regressions of a family. EM holds it fixed, so its objective is too."""

    rows: Array  # for each setting, how many rows it borrows
    covariance: Array  # of a borrowed row, about the setting's own mean
    floor: float  # the least variance


def choose_support(fit: MomentFit) -> Support:
    """Let settings that are too thin for a regression of their own borrow the others' spread."""
    method, fit = fit.method, fit.reshaped((-1,))  # type: ignore[assignment]
    mean, overall = fit.pooled()
    width = len(mean)
    seen = np.count_nonzero(fit.counts)
    within = fit.scatters.sum(axis=0) / (fit.counts.sum() or 1.0)
    floor = EXACT * (within[-1, -1] or overall[-1, -1] or mean[-1] ** 2 or 1.0)
    exact = least_squares(fit.scatters)[1] <= EXACT * fit.scatters[:, -1, -1]
    rows = np.where(exact, np.maximum(width + 1 - fit.counts, 0), 0.0)
    if method != "mle" and seen > 1:
        rows = np.maximum(width + SPARE_ROWS - fit.counts, exact & ~exact[fit.counts > 0].all())
    if exact.all() and fit.counts.sum() <= seen + width - 1:
        # Even together the rows leave no residual, so only each column's own spread is known.
        within = np.diag(np.diag(overall))
    if not exact.all():
        floor = min(floor, EXACT * (fit.scatters[~exact, -1, -1] / fit.counts[~exact]).min())
    return Support(rows, within, float(floor))


def regression(fit: MomentFit, support: Support) -> Array:
    """For each setting: the intercept, the coefficients and the variance."""
    fit = fit.reshaped((-1,))  # type: ignore[assignment]
    means, counts = fit.means.copy(), fit.counts + support.rows
    scatters = fit.scatters + support.rows[:, None, None] * support.covariance
    if (unseen := fit.counts <= 0).any():
        means[unseen], scatters[unseen] = fit.pooled()
        counts[unseen] = 1.0
    slopes, left = least_squares(scatters)
    intercepts = means[:, -1] - (slopes * means[:, :-1]).sum(axis=1)
    return np.column_stack([intercepts, slopes, np.maximum(left / counts, support.floor)])


def log_support(fit: MomentFit, support: Support, parameters: Array) -> float:
    """The log-likelihood of the borrowed rows: with it, `regression` is the maximum."""
    direction = np.column_stack([-parameters[:, 1:-1], np.ones(len(parameters))])
    squares = ((direction @ support.covariance) * direction).sum(axis=1)
    variances = parameters[:, -1]
    rows = support.rows * (fit.counts.ravel() > 0)
    return float(-0.5 * rows @ (np.log(2 * math.pi * variances) + squares / variances))


def dependent_columns(fit: MomentFit) -> tuple[Array, Array]:
    """The positions of the family's constant columns, and of those in an exact linear relation."""
    covariance = fit.pooled()[1]
    spread = np.sqrt(np.diag(covariance))
    varying = np.flatnonzero(spread > 0)
    correlations = covariance[np.ix_(varying, varying)] / spread[varying] / spread[varying, None]
    sizes, directions = np.linalg.eigh(correlations)
    related = (np.abs(directions[:, sizes < EXACT * len(sizes)]) > 1e-6).any(axis=1)
    return np.flatnonzero(spread == 0), varying[related]
