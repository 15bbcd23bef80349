"""Probabilistic PCA on rows with gaps: x = mean + W z + noise, with z standard normal."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgm.core.acceleration import Accelerated
from pgm.core.em import EMResult, run_em
from pgm.core.memory import require_memory
from pgm.core.threads import chunks
from pgm.core.types import Array
from reduction.linear.svd import spectrum

LEAST_NOISE = 1e-12  # as a share of the mean variance
_BLOCK_CELLS, _BLOCK_ROWS = 2**21, 1000


class Block(NamedTuple):
    """Some rows, as `[column, row]`, so that each step runs along all of them at once."""

    values: Array  # 0 in the gaps
    seen: Array  # 1 or 0


@dataclass(frozen=True)
class Latent:
    mean: Array
    loadings: Array  # W[column, factor]
    noise: float

    def posteriors(self, block: Block) -> tuple[Array, Array, Array]:
        """For each row: z's mean, a whitener of its precision, and the log-likelihood."""
        (values, seen), scaled = block, self.loadings.T / self.noise
        size, n_rows = len(scaled), seen.shape[1]
        pairs = (scaled[:, None] * self.loadings.T).reshape(size * size, len(seen))
        precisions = (pairs @ seen).reshape(size, size, n_rows)
        precisions[range(size), range(size)] += 1
        whiteners = _whiteners(precisions)
        residuals = values - seen * self.mean[:, None]
        white = np.einsum("ijn,jn->in", whiteners, scaled @ residuals)
        means = np.einsum("ijn,in->jn", whiteners, white)
        residuals -= self.loadings @ means
        residuals *= seen
        squares = np.einsum("cn,cn->n", residuals, residuals) / self.noise + (means**2).sum(axis=0)
        volumes = seen.sum(axis=0) * math.log(2 * math.pi * self.noise)
        return means, whiteners, np.log(whiteners.diagonal()).sum(axis=1) - (squares + volumes) / 2

    def complete(self, rows: Array) -> tuple[Array, Array]:
        """The rows with expectations in their gaps, and their log-likelihoods."""
        parts = [self.posteriors(block)[::2] for block in _blocks(rows, self.loadings.shape[1])]
        means, logs = map(np.hstack, zip(*parts, strict=True))
        return np.where(np.isnan(rows), self.mean + means.T @ self.loadings.T, rows), logs


Sums = tuple[Array, Array]


def fit_latent(rows: Array, size: int, max_iter: int, tol: float) -> EMResult[Latent, Sums]:
    """Fit `size` factors to centred rows by EM, started from the PCA with zeros in the gaps."""
    n_rows, n_columns = rows.shape
    require_memory(32 * n_columns * size**2, "PCA with gaps", "Ask for fewer components.")
    blocks = _blocks(rows, size)
    total = float(sum(np.vdot(block.values, block.values) for block in blocks))
    n_seen = float(sum(block.seen.sum() for block in blocks))
    variance = total / n_seen or 1.0
    floor = LEAST_NOISE * variance

    def start(_: np.random.Generator) -> Latent:
        zeroed = np.where(np.isnan(rows), 0.0, rows)
        values, axes = spectrum(zeroed, np.zeros(n_columns), max(size, 1))
        noise = max((total - values[:size] @ values[:size]) / n_seen, 1e6 * floor)
        return Latent(np.zeros(n_columns), (axes.T * values)[:, :size] / math.sqrt(n_rows), noise)

    def expect(model: Latent) -> tuple[Sums, float]:
        """Sums of [z, 1][z, 1]' where each column is seen and over all rows, and of x [z, 1]."""
        moments = np.zeros((n_columns + 1, (size + 1) ** 2))
        crosses, objective = np.zeros((n_columns, size + 1)), 0.0
        for block in blocks:
            means, whiteners, logs = model.posteriors(block)
            extended = np.vstack([means, np.ones(len(logs))])
            products = extended[:, None] * extended
            for at in range(size):  # the covariances; only their lower triangles are filled
                below = whiteners[at:]
                products[at, : at + 1] += np.einsum("kn,kjn->jn", below[:, at], below[:, : at + 1])
            products = products.reshape(-1, len(logs))
            moments[:-1] += block.seen @ products.T
            moments[-1] += products.sum(axis=1)
            crosses += block.values @ extended.T
            objective += logs.sum()
        lower = np.tril(moments.reshape(-1, size + 1, size + 1))
        return (lower + np.tril(lower, -1).mT, crosses), objective

    def maximise(sums: Sums) -> Latent:
        moments, crosses = sums
        slopes = np.linalg.solve(moments[:-1], crosses[:, :, None])[:, :, 0]
        noise = max((total - (slopes * crosses).sum()) / n_seen, floor)
        # Letting z's own mean and covariance move too makes EM converge many times sooner.
        centre = moments[-1, -1, :-1] / n_rows
        spread = np.linalg.cholesky(moments[-1, :-1, :-1] / n_rows - np.outer(centre, centre))
        return Latent(slopes[:, -1] + slopes[:, :-1] @ centre, slopes[:, :-1] @ spread, noise)

    def as_vector(model: Latent) -> Array:
        return np.concatenate([[math.sqrt(model.noise)], model.mean, model.loadings.ravel()])

    def from_vector(vector: Array) -> Latent:
        deviation, mean, loadings = np.split(vector, [1, 1 + n_columns])
        return Latent(mean, loadings.reshape(n_columns, size), max(deviation[0] ** 2, floor))

    # A factor that is hardly stronger than the noise takes plain EM thousands of steps to place.
    steps = Accelerated(expect, maximise, as_vector, from_vector)
    return run_em(start, steps.expect, steps.maximise, n_rows=n_rows, max_iter=max_iter, tol=tol)


def _blocks(rows: Array, size: int) -> list[Block]:
    length = min(_BLOCK_ROWS, max(1, _BLOCK_CELLS // ((size + 1) ** 2 + rows.shape[1])))
    parts = (rows[span].T.copy() for span in chunks(len(rows), length))
    return [Block(np.where(np.isnan(part), 0.0, part), 1.0 - np.isnan(part)) for part in parts]


def _whiteners(precisions: Array) -> Array:
    """The inverse of the Cholesky factor of each `precisions[:, :, row]`, which it overwrites."""
    factors, inverses = precisions, np.zeros_like(precisions)
    for at in range(len(factors)):
        column, before = factors[at:, at], factors[at, :at]
        column -= np.einsum("ikn,kn->in", factors[at:, :at], before)
        # A precision is at least the identity, so only rounding makes a pivot less than 1.
        inverses[at, at] = reciprocal = 1 / np.sqrt(np.maximum(column[0], 1.0))
        column *= reciprocal
        inverses[at, :at] = np.einsum("kn,kjn->jn", before, inverses[:at, :at]) * -reciprocal
    return inverses
