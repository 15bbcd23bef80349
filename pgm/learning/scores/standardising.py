"""Continuous columns on a common scale, so that no score depends on their units."""

import math
import weakref

import numpy as np

from pgm.core.errors import listing
from pgm.core.regression import EXACT, Moments, collinear, rescaled
from pgm.core.threads import chunks
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.knowledge import require_room

# Keeps the likelihood of collinear columns finite. With less, rounding would add edges.
_RIDGE = 100 * EXACT
_ROWS_AT_ONCE = 256


class Standardised:
    """The rows that count, of a table without gaps. Arrays have an entry for every column."""

    def __init__(self, table: Table) -> None:
        size, self._given = len(table.columns), table
        require_room(size, 8 * size**2)
        self.table = table = table if table.weights is None else table.take(table.weights > 0)
        self.weights = table.row_weights
        continuous = np.array([not column.is_discrete for column in table.columns])
        values, self.log_units = rescaled_columns(table)
        # The scatters become the correlations in place, as a wide table has no room for a copy.
        self.correlations = Moments.ungrouped(values, self.weights).scatters
        self.correlations /= self.weights.sum()
        varying = self.correlations.diagonal() > 0
        self.variances = np.where(varying, self.correlations.diagonal(), 1.0)
        for part in chunks(size, _ROWS_AT_ONCE):
            self.correlations[part] /= np.sqrt(self.variances * self.variances[part, None])
        np.fill_diagonal(self.correlations, 1)
        # With as many columns as rows, each is a linear function of others.
        related = varying if varying.sum() >= table.n_rows else collinear(self.correlations)
        self.constant = continuous & ~varying
        if related.any():
            np.fill_diagonal(self.correlations, 1 + _RIDGE)

        names, self.notes = np.fromiter(table.names, object), []
        if self.constant.any():
            self.notes.append(
                f"Constant, and so joined to nothing: {listing(names[self.constant])}."
            )
        if related.any() and varying.sum() < table.n_rows - 1:
            self.notes.append(
                f"Collinear: {listing(names[related])}. One is a linear function of others, so "
                "the edges among them and their score are arbitrary. Leave one out."
            )


def rescaled_columns(table: Table) -> tuple[Array, Array]:
    """A copy of the columns in units that are powers of two, and the logs of those units.

    They are not centred, as that would round away the spread of a group of rows which lies far
    from the mean. Discrete columns are zero.
    """
    values, powers = np.zeros((len(table.columns), table.n_rows)), np.zeros(len(table.columns))
    for position, column in enumerate(table.columns):
        if not column.is_discrete:
            values[position], powers[position] = rescaled(table.values[position])
    return values, powers * math.log(2)


_in_use: weakref.WeakValueDictionary[int, Standardised] = weakref.WeakValueDictionary()


def standardised(table: Table) -> Standardised:
    """Those of this table that are in use, if any are. They keep it, and so its id, alive."""
    return _in_use.get(id(table)) or _in_use.setdefault(id(table), Standardised(table))
