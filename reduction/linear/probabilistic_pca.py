"""Probabilistic PCA on rows with gaps: x = mean + W z + noise, with z standard normal."""

import math
from dataclasses import dataclass

import numpy as np

from pgm.core.em import EMResult, run_em
from pgm.core.memory import require_memory
from pgm.core.threads import chunks
from pgm.core.types import Array
from reduction.linear.svd import spectrum

LEAST_NOISE = 1e-12  # as a share of the mean variance
_BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Latent:
    mean: Array
    loadings: Array  # W[column, factor]
    noise: float

    def posteriors(self, rows: Array) -> tuple[Array, Array, Array]:
        """For each row: the mean and covariance of z, and the log-likelihood of its seen cells."""
        size, seen = self.loadings.shape[1], ~np.isnan(rows)
        centred = np.where(seen, rows - self.mean, 0.0)
        pairs = self.loadings[:, :, None] * self.loadings[:, None] / self.noise
        precisions = (seen @ pairs.reshape(len(pairs), -1)).reshape(len(rows), size, size)
        precisions += np.eye(size)
        pulls = (centred @ self.loadings / self.noise)[:, :, None]
        means = np.linalg.solve(precisions, pulls)[:, :, 0]
        residuals = seen * (centred - means @ self.loadings.T)
        squares = (residuals**2).sum(axis=1) / self.noise + (means**2).sum(axis=1)
        volumes = seen.sum(axis=1) * math.log(2 * math.pi * self.noise)
        logs = -(squares + volumes + np.linalg.slogdet(precisions)[1]) / 2
        return means, np.linalg.inv(precisions), logs

    def complete(self, rows: Array) -> tuple[Array, Array]:
        """The rows with expectations in their gaps, and their log-likelihoods."""
        parts = [self.posteriors(rows[span])[::2] for span in _spans(rows, self.loadings.shape[1])]
        means, logs = map(np.concatenate, zip(*parts, strict=True))
        return np.where(np.isnan(rows), self.mean + means @ self.loadings.T, rows), logs


Sums = tuple[Array, Array]


def fit_latent(rows: Array, size: int, max_iter: int, tol: float) -> EMResult[Latent, Sums]:
    """Fit `size` factors to centred rows by EM, started from the PCA with zeros in the gaps."""
    n_rows, n_columns = rows.shape
    require_memory(32 * n_columns * size**2, "PCA with gaps", "Ask for fewer components.")
    seen, zeroed = ~np.isnan(rows), np.nan_to_num(rows)
    total, n_seen = float((zeroed**2).sum()), seen.sum()
    floor = LEAST_NOISE * (total / n_seen or 1.0)

    def start(_: np.random.Generator) -> Latent:
        values, axes = spectrum(zeroed, np.zeros(n_columns), max(size, 1))
        noise = max((total - values[:size] @ values[:size]) / n_seen, 1e6 * floor)
        return Latent(np.zeros(n_columns), (axes.T * values)[:, :size] / math.sqrt(n_rows), noise)

    def expect(model: Latent) -> tuple[Sums, float]:
        """Sums of [z, 1][z, 1]' where each column is seen and over all rows, and of x [z, 1]."""
        moments = np.zeros((n_columns + 1, size + 1, size + 1))
        crosses, objective = np.zeros((n_columns, size + 1)), 0.0
        for span in _spans(rows, size):
            means, covariances, logs = model.posteriors(rows[span])
            extended = np.column_stack([means, np.ones(len(means))])
            products = extended[:, :, None] * extended[:, None]
            products[:, :size, :size] += covariances
            moments += np.tensordot(np.vstack([seen[span].T, extended[:, -1]]), products, 1)
            crosses += zeroed[span].T @ extended
            objective += logs.sum()
        return (moments, crosses), objective

    def maximise(sums: Sums) -> Latent:
        moments, crosses = sums
        slopes = np.linalg.solve(moments[:-1], crosses[:, :, None])[:, :, 0]
        noise = max((total - (slopes * crosses).sum()) / n_seen, floor)
        # Letting z's own mean and covariance move too makes EM converge many times sooner.
        centre = moments[-1, -1, :-1] / n_rows
        spread = np.linalg.cholesky(moments[-1, :-1, :-1] / n_rows - np.outer(centre, centre))
        return Latent(slopes[:, -1] + slopes[:, :-1] @ centre, slopes[:, :-1] @ spread, noise)

    return run_em(start, expect, maximise, n_rows=n_rows, max_iter=max_iter, tol=tol)


def _spans(rows: Array, size: int) -> list[slice]:
    return chunks(len(rows), max(1, _BLOCK_CELLS // ((size + 1) ** 2 + rows.shape[1])))
