"""Linear regression from weighted moments about the mean, which no offset or unit upsets."""

import math
from dataclasses import dataclass

import numpy as np

from pgm.core.jit.kernels import bare_helper, bare_kernel, kernel
from pgm.core.types import Array

EXACT = 1e-12  # A share of a column's variance below which nothing but rounding is left.


@dataclass(frozen=True, eq=False)
class Moments:
    """The weight, means and scatter matrix of some variables, in each group of rows.

    The groups' axes come first. A scatter is a sum of products about the means.
    """

    counts: Array
    means: Array
    scatters: Array

    @staticmethod
    def of(values: Array, weights: Array, groups: Array, shape: tuple[int, ...]) -> "Moments":
        """From `values[variable, row]`, and each row's flat position among groups of this shape.

        Rows of weight zero are not read.
        """
        moments = weighted_moments(
            values, np.arange(len(values)), groups, weights, math.prod(shape)
        )
        return Moments(*moments).reshaped(shape)

    @staticmethod
    def ungrouped(values: Array, weights: Array) -> "Moments":
        """`of` for a single group with positive weights: far quicker for many variables."""
        total = weights.sum()
        origin = values[:, 0] if total else np.zeros(len(values))
        centred = values - origin[:, None]
        shift = centred @ weights / (total or 1.0)
        centred -= shift[:, None]
        centred *= np.sqrt(weights)
        return Moments(total, origin + shift, centred @ centred.T)

    def __add__(self, other: "Moments") -> "Moments":
        counts = self.counts + other.counts
        share = (other.counts / np.where(counts > 0, counts, 1))[..., None]
        step = other.means - self.means
        means = np.where(self.counts[..., None] > 0, self.means + share * step, other.means)
        between = (self.counts[..., None] * share * step)[..., :, None] * step[..., None, :]
        return Moments(counts, means, self.scatters + other.scatters + between)

    def __mul__(self, factor: float) -> "Moments":
        return Moments(self.counts * factor, self.means, self.scatters * factor)

    def reshaped(self, shape: tuple[int, ...]) -> "Moments":
        """The moments with their groups laid out in `shape`."""
        width = self.means.shape[-1]
        means = self.means.reshape(*shape, width)
        return Moments(
            self.counts.reshape(shape), means, self.scatters.reshape(*shape, width, width)
        )

    def pooled(self) -> tuple[Array, Array]:
        """The mean and covariance over all groups."""
        flat = self.reshaped((-1,))
        total = flat.counts.sum() or 1.0
        origin = flat.means[flat.counts.argmax()]
        shift = flat.counts @ (flat.means - origin) / total
        offsets = flat.means - origin - shift
        between = (offsets.T * flat.counts) @ offsets
        return origin + shift, (flat.scatters.sum(axis=0) + between) / total


def rescaled(values: Array) -> tuple[Array, int]:
    """A column over a power of two, so that no square overflows or vanishes; and that power."""
    power = max(math.frexp(np.fmax.reduce(np.abs(values), initial=0))[1], -1000)
    return values * 2.0**-power, power


def cholesky(scatters: Array) -> Array:
    """The lower Cholesky factors of a stack of scatter matrices, which may be singular.

    Row i holds the coordinates of variable i on the earlier ones, made orthonormal, and then the
    root of its sum of squares left over. If they determine it, its column is zero.
    """
    factors = np.array(scatters, np.float64, order="C")
    _factorise_each(factors.reshape(math.prod(factors.shape[:-2]), *factors.shape[-2:]))
    return factors


def least_squares(scatters: Array) -> tuple[Array, Array]:
    """The coefficients of the last variable on the others, and the sum of squares left over.

    A constant parent gets none, and collinear parents share theirs.
    """
    factors = cholesky(scatters)
    spread = np.sqrt(np.einsum("...ii->...i", scatters))[..., :-1]
    spread = np.where(spread > 0, spread, np.inf)
    inverse = np.linalg.pinv(factors[..., :-1, :-1] / spread[..., None], EXACT)
    standard = np.einsum("...i,...ij->...j", factors[..., -1, :-1], inverse)
    return standard / spread, factors[..., -1, -1] ** 2


def collinear(correlations: Array) -> Array:
    """Which variables take part in an exact linear relation."""
    try:
        np.linalg.cholesky(correlations - EXACT * np.eye(len(correlations)))
    except np.linalg.LinAlgError:
        sizes, directions = np.linalg.eigh(correlations)
        return (np.abs(directions[:, sizes < 2 * EXACT]) > 1e-4).any(axis=1)
    return np.zeros(len(correlations), bool)


@bare_helper
def regress(factor: Array, row: int, n_regressors: int) -> float:
    """One row of a Cholesky factor, by forward substitution. Returns the sum of squares explained.

    `row` starts as a variable's products with the regressors, whose rows come first and are done.
    Their diagonal holds reciprocals, with zero for a regressor that the earlier ones determine.
    """
    explained = 0.0
    for i in range(n_regressors):
        value = factor[row, i]
        for j in range(i):
            value -= factor[i, j] * factor[row, j]
        factor[row, i] = value = value * factor[i, i]
        explained += value * value
    return explained


@bare_kernel
def _factorise_each(scatters: Array) -> None:
    for group in range(len(scatters)):
        factorise(scatters[group])


@bare_helper
def factorise(scatter: Array) -> None:
    """`cholesky` of one matrix, in place."""
    for row in range(len(scatter)):
        left = scatter[row, row] - regress(scatter, row, row)
        scatter[row, row] = 1 / math.sqrt(left) if left > EXACT * scatter[row, row] else 0.0
    for row in range(len(scatter)):
        scatter[row, row] = 1 / scatter[row, row] if scatter[row, row] else 0.0
        for later in range(row + 1, len(scatter)):
            scatter[row, later] = 0.0


@kernel
def weighted_moments(
    values: Array, variables: Array, groups: Array, weights: Array, n_groups: int
) -> tuple[Array, Array, Array]:
    """The fields of `Moments.of`, for some `variables` of `values`."""
    width, n_rows = len(variables), len(groups)
    counts, scatters = np.zeros(n_groups), np.zeros((n_groups, width, width))
    means, shifts = np.zeros((n_groups, width)), np.zeros((n_groups, width))
    centred = np.zeros(width)
    for row in range(n_rows):
        weight, group = weights[row], np.uint64(groups[row])
        if weight > 0:
            for i in range(width):
                value = values[np.uint64(variables[i]), row]
                # Measuring from a row of the group itself keeps a constant exactly constant.
                if counts[group] == 0:
                    means[group, i] = value
                shifts[group, i] += weight * (value - means[group, i])
            counts[group] += weight
    for seen in range(n_groups):
        for i in range(width if counts[seen] else 0):
            means[seen, i] += shifts[seen, i] / counts[seen]
    for row in range(n_rows):
        weight, group = weights[row], np.uint64(groups[row])
        if weight > 0:
            for i in range(width):
                centred[i] = values[np.uint64(variables[i]), row] - means[group, i]
                for j in range(i + 1):
                    scatters[group, i, j] += weight * centred[i] * centred[j]
    for seen in range(n_groups):
        for i in range(width):
            for j in range(i):
                scatters[seen, j, i] = scatters[seen, i, j]
    return counts, means, scatters
