"""Which tests of numbers show any sign of a curve. The others need not read the rows."""

import numpy as np

from pgm.core.jit.kernels import kernel
from pgm.core.regression import EXACT, regress, rescaled
from pgm.core.threads import chunks, stop_if_abandoned
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.independence.splines import centre, parabola, place_knots

_N_PIECES = 4
_SIGN = 14.86  # Chi-square on four degrees of freedom passes this once in 200 times.
_CELLS_PER_BATCH = 2**21


class Curvature:
    """The products of each column with every column's line and spline.

    The table has only numbers, with no gaps and positive weights.
    """

    def __init__(self, table: Table) -> None:
        weights, n_columns = np.array(table.row_weights, float), len(table.names)
        self._size, roots = table.total_weight, np.sqrt(weights)
        values = np.array([rescaled(own)[0] for own in table.values])
        for own in values:
            centre(own, weights, len(own))
        lines = values * roots
        self._lines = lines @ lines.T
        self._splines = np.empty((n_columns, _N_PIECES, n_columns))
        for part in chunks(n_columns, 1 + _CELLS_PER_BATCH // (_N_PIECES * len(weights))):
            stop_if_abandoned()
            terms = np.vstack([_bends(own, weights, roots) for own in values[part]])
            self._splines[part] = (terms @ lines.T).reshape(-1, _N_PIECES, n_columns)

    def is_seen(self, queries: Array) -> Array:
        """Whether, past the given lines, an end follows a spline of some column of its query."""
        shares = np.zeros(len(queries))
        _largest_shares(self._lines, self._splines, np.ascontiguousarray(queries), shares)
        return shares * (self._size - queries.shape[1]) > _SIGN


def _bends(values: Array, weights: Array, roots: Array) -> Array:
    """A spline's terms, made orthonormal, and orthogonal to a straight line."""
    n, knots = len(values), np.empty(_N_PIECES + 1)
    terms = np.empty((2 + _N_PIECES, n))
    terms[0], terms[1] = 1, values
    place_knots(values, weights, n, _N_PIECES, knots)
    for piece in range(_N_PIECES):
        parabola(values, n, knots[piece], knots[piece + 1], terms[2 + piece])
    terms *= roots
    for at, term in enumerate(terms):
        whole = np.square(term).sum()  # BLAS would spend longer on waking its threads.
        term -= np.einsum("i,ij", np.einsum("ij,j", terms[:at], term), terms[:at])
        left = np.square(term).sum()
        term *= left**-0.5 if left > EXACT * whole else 0
    return terms[2:]


@kernel
def _largest_shares(lines: Array, splines: Array, queries: Array, shares: Array) -> None:
    """For each query, the most that one other column's spline explains of an end's residual."""
    width = queries.shape[1]
    n_given, factor, explained = width - 2, np.empty((width + 1, width)), np.empty(2)
    for number in range(len(queries)):
        query = queries[number]
        for row in range(width):  # the given, and then the ends
            column, n_before = query[(row + 2) % width], min(row, n_given)
            for at in range(n_before):
                factor[row, at] = lines[column, query[2 + at]]
            left = lines[column, column] - regress(factor, row, n_before)
            factor[row, row] = left**-0.5 if left > EXACT * lines[column, column] else 0.0
        for bent in range(width):
            explained[0] = explained[1] = 0.0
            for piece in range(_N_PIECES):
                for at in range(n_given):
                    factor[width, at] = splines[query[bent], piece, query[2 + at]]
                regress(factor, width, n_given)
                for end in range(2):
                    product, row = splines[query[bent], piece, query[end]], n_given + end
                    for at in range(n_given):
                        product -= factor[width, at] * factor[row, at]
                    explained[end] += (product * factor[row, row]) ** 2 * (end != bent)
            shares[number] = max(shares[number], explained[0], explained[1])
