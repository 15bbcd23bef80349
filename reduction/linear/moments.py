"""Each column's mean and variance, in a way that no offset upsets."""

from typing import Any

import numpy as np
from scipy import sparse

from pgm.core.jit.kernels import kernel
from pgm.core.types import Array


def column_moments(matrix: Any) -> tuple[Array, Array, Array]:
    """The number of values, the mean and the variance (divisor n - 1) of dense or CSR columns."""
    n_rows, size = matrix.shape
    if sparse.issparse(matrix):
        origin, counts = matrix[[0]].toarray()[0], np.full(size, n_rows)
        deviations = matrix.data - origin[matrix.indices]
        zeros = n_rows - np.bincount(matrix.indices, minlength=size)
        sums = np.bincount(matrix.indices, deviations, size) - zeros * origin
        squares = np.bincount(matrix.indices, deviations**2, size) + zeros * origin**2
    else:
        origin = matrix[0]
        if np.isnan(origin).any():
            origin = np.fmin.reduce(matrix, axis=0)
        counts, sums, squares = _powers(matrix, origin)
    shifts = sums / np.maximum(counts, 1)
    return counts, origin + shifts, (squares - sums * shifts) / np.maximum(counts - 1, 1)


@kernel
def _powers(matrix: Array, origin: Array) -> tuple[Array, Array, Array]:
    counts, sums, squares = np.zeros(len(origin)), np.zeros(len(origin)), np.zeros(len(origin))
    for row in range(len(matrix)):
        for column in range(len(origin)):
            deviation = matrix[row, column] - origin[column]
            counts[column] += deviation == deviation
            deviation = deviation if deviation == deviation else 0.0
            sums[column] += deviation
            squares[column] += deviation * deviation
    return counts, sums, squares
