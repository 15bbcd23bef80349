"""Numbers so far from the rest of their column that they would decide a regression alone."""

from dataclasses import replace

import numpy as np

from pgm.core.regression import rescaled
from pgm.core.types import Array
from pgm.data.column import Column
from pgm.data.table import Table

_TAIL = 0.1  # The bulk leaves out this share at each end, and no more of the rows can be wild.
_FAR = 4  # widths of the bulk


def tamed(table: Table) -> tuple[Table, Array]:
    """The table with wild values pulled in, and for each column the one to give in its place.

    That is an added copy with gaps for those values, as a value pulled in no longer separates.
    Neither change makes a dependence where there is none. The weights must be positive.
    """
    columns, values = list(table.columns), list(table.values)
    as_given = np.arange(len(columns))
    for at, column in enumerate(table.columns):
        if column.is_discrete:
            continue
        own = rescaled(values[at])[0]
        low, high = _bounds(own)
        is_wild = (own < low) | (own > high)
        if 0 < table.row_weights[is_wild].sum() <= _TAIL * table.row_weights[~np.isnan(own)].sum():
            values[at], as_given[at] = own.clip(low, high), len(columns)
            columns.append(Column(object(), "continuous"))
            values.append(np.where(is_wild, np.nan, own))
    return replace(table, columns=tuple(columns), values=tuple(values)), as_given


def _bounds(values: Array) -> tuple[float, float]:
    """A little past the last tame values. Ties count once, or the bulk could have no width."""
    distinct = np.unique(values[~np.isnan(values)])
    n_tail = int(_TAIL * len(distinct))
    if not n_tail:
        return -np.inf, np.inf
    low, high = distinct[n_tail], distinct[-1 - n_tail]
    width = high - low
    tame = distinct[(distinct >= low - _FAR * width) & (distinct <= high + _FAR * width)]
    return tame[0] - width / 4, tame[-1] + width / 4
