"""Linear regression from weighted moments about the mean, which no offset or unit upsets."""

import math
from dataclasses import dataclass

import numpy as np

from pgm.core.jit.kernels import kernel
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
        return Moments(*_weighted_moments(values, groups, weights, math.prod(shape))).reshaped(
            shape
        )

    def __add__(self, other: "Moments") -> "Moments":
        counts = self.counts + other.counts
        share = (other.counts / np.where(counts > 0, counts, 1))[..., None]
        step = other.means - self.means
        means = np.where(self.counts[..., None] > 0, self.means + share * step, other.means)
        between = (self.counts[..., None] * share * step)[..., :, None] * step[..., None, :]
        return Moments(counts, means, self.scatters + other.scatters + between)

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


@kernel
def _weighted_moments(
    values: Array, settings: Array, weights: Array, n_settings: int
) -> tuple[Array, Array, Array]:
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
