"""Fitting Gaussian CPDs from moments about the mean, one regression per discrete setting."""

import math
from dataclasses import dataclass

import numpy as np

from pgm.core.jit.kernels import kernel
from pgm.core.types import Array
from pgm.factors.gaussian import MomentFit

EXACT = 1e-12  # A share of a column's variance below which nothing but rounding is left.
SPARE_ROWS = 6  # Beyond one per coefficient: with fewer, a variance is too often far too small.


@dataclass(frozen=True)
class Support:
    """What steadies the regressions of a family. EM holds it fixed, so its objective is too."""

    rows: Array  # for each setting, how many rows it borrows
    covariance: Array  # of a borrowed row, about the setting's own mean
    floor: float  # the least variance


@kernel
def weighted_moments(
    values: Array, settings: Array, weights: Array, n_settings: int
) -> tuple[Array, Array, Array]:
    """The counts, means and scatters of `values`, which has a line per variable, by setting.

    Rows of weight zero are not read.
    """
    width, n_rows = values.shape
    counts, scatters = np.zeros(n_settings), np.zeros((n_settings, width, width))
    means, shifts = np.zeros((n_settings, width)), np.zeros((n_settings, width))
    for row in range(n_rows):
        if weights[row] > 0:
            setting = settings[row]
            for i in range(width):
                # Measuring from a row of the setting itself keeps a constant exactly constant.
                if counts[setting] == 0:
                    means[setting, i] = values[i, row]
                shifts[setting, i] += weights[row] * (values[i, row] - means[setting, i])
            counts[setting] += weights[row]
    for setting in range(n_settings):
        for i in range(width if counts[setting] else 0):
            means[setting, i] += shifts[setting, i] / counts[setting]
    for row in range(n_rows):
        if weights[row] > 0:
            setting = settings[row]
            for i in range(width):
                weighted = weights[row] * (values[i, row] - means[setting, i])
                for j in range(i + 1):
                    scatters[setting, i, j] += weighted * (values[j, row] - means[setting, j])
                    scatters[setting, j, i] = scatters[setting, i, j]
    return counts, means, scatters


def merged(first: MomentFit, second: MomentFit) -> MomentFit:
    """The moments of two sets of rows together."""
    counts = first.counts + second.counts
    share = (second.counts / np.where(counts > 0, counts, 1))[..., None]
    step = second.means - first.means
    means = np.where(first.counts[..., None] > 0, first.means + share * step, second.means)
    between = (first.counts[..., None] * share * step)[..., :, None] * step[..., None, :]
    return MomentFit(counts, means, first.scatters + second.scatters + between)


def reshaped(fit: MomentFit, shape: tuple[int, ...]) -> MomentFit:
    """The moments with their settings laid out in `shape`."""
    width = fit.means.shape[-1]
    return MomentFit(
        fit.counts.reshape(shape),
        fit.means.reshape(*shape, width),
        fit.scatters.reshape(*shape, width, width),
        fit.method,
    )


def pooled(fit: MomentFit) -> tuple[Array, Array]:
    """The mean and covariance over all settings."""
    fit = reshaped(fit, (-1,))
    total = fit.counts.sum() or 1.0
    origin = fit.means[fit.counts.argmax()]
    shift = fit.counts @ (fit.means - origin) / total
    offsets = fit.means - origin - shift
    return origin + shift, (fit.scatters.sum(axis=0) + (offsets.T * fit.counts) @ offsets) / total


def least_squares(scatters: Array) -> tuple[Array, Array]:
    """The coefficients of the last variable on the others, and the sum of squares left over.

    A constant parent gets none, and collinear parents share theirs.
    """
    spread = np.sqrt(np.einsum("...ii->...i", scatters))
    spread = np.where(spread > 0, spread, 1.0)
    correlations = scatters / spread[..., :, None] / spread[..., None, :]
    links = correlations[..., :-1, -1]
    inverse = np.linalg.pinv(correlations[..., :-1, :-1], EXACT, hermitian=True)
    standard = np.einsum("...ij,...j->...i", inverse, links)
    left = np.maximum(1 - (standard * links).sum(axis=-1), 0) * scatters[..., -1, -1]
    return standard * spread[..., -1:] / spread[..., :-1], left


def choose_support(fit: MomentFit) -> Support:
    """Let settings that are too thin for a regression of their own borrow the others' spread."""
    fit = reshaped(fit, (-1,))
    mean, overall = pooled(fit)
    width = len(mean)
    seen = np.count_nonzero(fit.counts)
    within = fit.scatters.sum(axis=0) / (fit.counts.sum() or 1.0)
    floor = EXACT * (within[-1, -1] or overall[-1, -1] or mean[-1] ** 2 or 1.0)
    exact = least_squares(fit.scatters)[1] <= EXACT * fit.scatters[:, -1, -1]
    rows = np.where(exact, np.maximum(width + 1 - fit.counts, 0), 0.0)
    if fit.method != "mle" and seen > 1:
        rows = np.maximum(width + SPARE_ROWS - fit.counts, exact & ~exact[fit.counts > 0].all())
    if exact.all() and fit.counts.sum() <= seen + width - 1:
        # Even together the rows leave no residual, so only each column's own spread is known.
        within = np.diag(np.diag(overall))
    if not exact.all():
        floor = min(floor, EXACT * (fit.scatters[~exact, -1, -1] / fit.counts[~exact]).min())
    return Support(rows, within, float(floor))


def regression(fit: MomentFit, support: Support) -> Array:
    """For each setting: the intercept, the coefficients and the variance."""
    fit = reshaped(fit, (-1,))
    means, counts = fit.means.copy(), fit.counts + support.rows
    scatters = fit.scatters + support.rows[:, None, None] * support.covariance
    if (unseen := fit.counts <= 0).any():
        means[unseen], scatters[unseen] = pooled(fit)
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
    covariance = pooled(fit)[1]
    spread = np.sqrt(np.diag(covariance))
    varying = np.flatnonzero(spread > 0)
    correlations = covariance[np.ix_(varying, varying)] / spread[varying] / spread[varying, None]
    sizes, directions = np.linalg.eigh(correlations)
    related = (np.abs(directions[:, sizes < EXACT * len(sizes)]) > 1e-6).any(axis=1)
    return np.flatnonzero(spread == 0), varying[related]
