"""Fitting Gaussian CPDs from moments about the mean, one regression per discrete setting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgm.core.errors import listing
from pgm.core.regression import EXACT, Moments, cholesky, collinear, least_squares
from pgm.core.types import Array, Name

SPARE_ROWS = 6  # Beyond one per coefficient: with fewer, a variance is too often far too small.


@dataclass(frozen=True, eq=False)
class MomentFit(Moments):
    """What a fitted regression rests on, for each setting of the discrete parents.

    The trailing axes run over the continuous parents and then the child.
    """

    method: str = "bayes"
    complete: Array | None = None  # after EM: the part of `counts` from rows with the whole family
    imputed: Moments | None = None  # under each filling of the gaps, after the parents' axes

    @property
    def statistics(self) -> Moments:
        return self

    @property
    def support(self) -> Array:
        """The rows behind each parent setting. Those that EM filled in are no evidence."""
        return np.asarray(self.counts if self.complete is None else self.complete)

    def scaled(self, factor: float) -> "MomentFit":
        """The fit in which each row counts `factor` times as much."""
        held = {key: vars(self)[key] for key in ("counts", "scatters", "complete", "imputed")}
        return replace(self, **{key: own * factor for key, own in held.items() if own is not None})


@dataclass(frozen=True)
class Borrowing:
    """What steadies the regressions of a family. EM holds it fixed, so its objective is too."""

    rows: Array  # for each setting, how many rows it borrows
    covariance: Array  # of a borrowed row, about the setting's own mean
    floor: float  # the least variance


def choose_borrowing(fit: Moments, method: str) -> Borrowing:
    """Let settings that are too thin for a regression of their own borrow the others' spread."""
    fit = fit.reshaped((-1,))
    mean, overall = fit.pooled()
    width = len(mean)
    seen = np.count_nonzero(fit.counts)
    within = fit.scatters.sum(axis=0) / (fit.counts.sum() or 1.0)
    floor = EXACT * (within[-1, -1] or overall[-1, -1] or mean[-1] ** 2 or 1.0)
    exact = cholesky(fit.scatters)[:, -1, -1] ** 2 <= EXACT * fit.scatters[:, -1, -1]
    rows = np.where(exact, np.maximum(width + 1 - fit.counts, 0), 0.0)
    if method != "mle" and seen > 1:
        rows = np.maximum(width + SPARE_ROWS - fit.counts, exact & ~exact[fit.counts > 0].all())
    if exact.all() and fit.counts.sum() <= seen + width - 1:
        # Even together the rows leave no residual, so only each column's own spread is known.
        within = np.diag(np.diag(overall))
    if not exact.all():
        floor = min(floor, EXACT * (fit.scatters[~exact, -1, -1] / fit.counts[~exact]).min())
    return Borrowing(rows, within, float(floor))


def regression(fit: Moments, borrowing: Borrowing) -> Array:
    """For each setting: the intercept, the coefficients and the variance."""
    fit = fit.reshaped((-1,))
    means, counts = fit.means.copy(), fit.counts + borrowing.rows
    scatters = fit.scatters + borrowing.rows[:, None, None] * borrowing.covariance
    if (unseen := fit.counts <= 0).any():
        means[unseen], scatters[unseen] = fit.pooled()
        counts[unseen] = 1.0
    slopes, left = least_squares(scatters)
    intercepts = means[:, -1] - (slopes * means[:, :-1]).sum(axis=1)
    return np.column_stack([intercepts, slopes, np.maximum(left / counts, borrowing.floor)])


def log_likelihood(fit: Moments, parameters: Array) -> float:
    """That of the rows with these moments. With no variance, they count as impossible."""
    fit = fit.reshaped((-1,))
    if not parameters[fit.counts > 0, -1].all():
        return -math.inf
    direction = np.column_stack([-parameters[:, 1:-1], np.ones(len(parameters))])
    squares = _squares_along(direction, fit.scatters)
    squares += fit.counts * ((direction * fit.means).sum(axis=1) - parameters[:, 0]) ** 2
    variances = np.where(fit.counts > 0, parameters[:, -1], 1.0)
    return -float(fit.counts @ np.log(2 * math.pi * variances) + squares @ (1 / variances)) / 2


def log_borrowed(fit: Moments, borrowing: Borrowing, parameters: Array) -> float:
    """The log-likelihood of the borrowed rows: with it, `regression` is the maximum."""
    direction = np.column_stack([-parameters[:, 1:-1], np.ones(len(parameters))])
    squares = _squares_along(direction, borrowing.covariance)
    variances = parameters[:, -1]
    rows = borrowing.rows * (fit.counts.ravel() > 0)
    return float(-0.5 * rows @ (np.log(2 * math.pi * variances) + squares / variances))


def _squares_along(directions: Array, scatters: Array) -> Array:
    """As a sum of squares, so that rounding does not swamp the residual of an exact fit."""
    return (np.einsum("...i,...ij->...j", directions, cholesky(scatters)) ** 2).sum(axis=-1)


def regression_notes(fit: MomentFit, names: Sequence[Name]) -> list[str]:
    """Remarks on constant and collinear columns, and on thin settings. The child's name is last."""
    covariance = fit.pooled()[1]
    spread = np.sqrt(np.diag(covariance))
    varying = np.flatnonzero(spread > 0)
    correlations = covariance[np.ix_(varying, varying)] / spread[varying] / spread[varying, None]
    related = varying[collinear(correlations)]
    notes = [
        f"{names[position]!r} is constant." for position in np.flatnonzero(spread == 0).tolist()
    ]
    if related.size:
        columns = listing(names[position] for position in related)
        notes.append(f"{columns} are collinear: one is an exact linear function of the others.")
    if thin := np.sum(fit.counts <= len(names)):
        notes.append(
            f"{names[-1]!r} has too few rows for a regression in {thin} of its {fit.counts.size} "
            "parent settings, which borrow from the rows as a whole."
        )
    return notes


def draw_regressions(fit: MomentFit, parameters: Array, n: int, rng: np.random.Generator) -> Array:
    """Draws under the reference prior, which gives the classical t intervals."""
    # Without fillings, nothing else will add the doubt about any gaps.
    sure = np.ravel(fit.support if fit.imputed is None else fit.counts)
    width = parameters.shape[1] - 2
    counts, thin = fit.counts.ravel(), sure < width + 2
    means = fit.means.reshape(len(counts), -1)[:, :-1].copy()
    scatters = fit.scatters.reshape(len(counts), width + 1, -1)[:, :-1, :-1]
    means[counts == 0] = counts @ means / counts.sum()
    scatters = np.where(
        thin[:, None, None],
        scatters.sum(axis=0) / counts.sum(),
        scatters * (sure / np.where(thin, 1, counts))[:, None, None],
    )
    shape = (n, len(counts))
    rows = np.maximum(sure, width + 2)
    variances = parameters[:, -1] * rows / rng.chisquare(rows - width - 1, shape)
    noise = rng.standard_normal((*shape, width + 1)) * np.sqrt(variances)[..., None]
    tilts = np.einsum("sij,nsj->nsi", _inverse_roots(scatters), noise[..., 1:])
    lifts = noise[..., 0] / np.sqrt(np.maximum(sure, 1)) - (tilts * means).sum(axis=-1)
    return np.dstack([parameters[:, 0] + lifts, parameters[:, 1:-1] + tilts, variances])


def _inverse_roots(scatters: Array) -> Array:
    """For each matrix, an R such that R R' is its inverse within the directions that vary."""
    spreads = np.sqrt(np.einsum("sii->si", scatters))
    spreads = np.where(spreads > 0, spreads, 1.0)
    sizes, directions = np.linalg.eigh(scatters / spreads[:, :, None] / spreads[:, None, :])
    roots = np.sqrt(np.where(sizes > EXACT, sizes, np.inf))
    return directions / roots[:, None, :] / spreads[:, :, None]
