"""Encoded columns as a matrix of numbers, for methods that need one."""

import numpy as np
from scipy.sparse import csr_array

from pgm.core.memory import require_memory
from pgm.core.types import Array, Name
from pgm.data.column import GAP
from pgm.data.table import Table


def state_starts(table: Table) -> Array:
    """Where each discrete column's states begin when laid end to end, and then their total."""
    return np.cumsum([0, *(len(column.states) for column in table.columns)])


def indicators(table: Table) -> csr_array:
    """A 1 for the state of each cell of a discrete table, and none for a gap."""
    codes, starts = np.stack(table.values, axis=1), state_starts(table)
    seen = codes != GAP
    ends = np.append(0, seen.sum(axis=1).cumsum())
    places = (codes + starts[:-1])[seen]
    return csr_array((np.ones(len(places)), places, ends), (table.n_rows, starts[-1]))


class Design:
    """Standardised numbers, and indicators of every state, as regressions take them.

    A gap among labels marks no state. A gap among numbers takes the mean and, if the training rows
    had gaps there, an indicator of its own. `owners` holds the column behind each feature.
    """

    def __init__(self, table: Table) -> None:
        self._names = table.names
        records: list[tuple[Name, int, float, float]] = []  # feature, owner, origin and unit
        for position, (column, values) in enumerate(zip(table.columns, table.values, strict=True)):
            if column.is_discrete:
                records += [(f"{column.name}={own}", position, 0.0, 1.0) for own in column.states]
                continue
            gaps = np.isnan(values)
            seen = np.zeros(1) if gaps.all() else values[~gaps]
            records.append((column.name, position, seen.mean(), seen.std() if np.ptp(seen) else 1))
            if gaps.any():
                records.append((f"{column.name} is missing", position, 0.0, 1.0))
        self.features = [record[0] for record in records]
        self.owners, self.origin, self.unit = map(np.array, [*zip(*records, strict=True)][1:])

    def matrix(self, table: Table) -> Array:
        """`features[row, feature]`."""
        shape = table.n_rows, len(self.owners)
        require_memory(8 * shape[0] * shape[1], f"A matrix of {shape} features", "Use fewer rows.")
        matrix = np.zeros(shape)
        table = table.select(self._names)
        for position, (column, values) in enumerate(zip(table.columns, table.values, strict=True)):
            first, end = np.searchsorted(self.owners, [position, position + 1])
            if column.is_discrete:
                rows = np.flatnonzero(values != GAP)
                matrix[rows, first + values[rows].astype(np.int64)] = 1.0
            else:
                matrix[:, first] = np.nan_to_num((values - self.origin[first]) / self.unit[first])
                matrix[:, first + 1 : end] = np.isnan(values)[:, None]
        return matrix
