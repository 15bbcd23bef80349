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
        self._scales: dict[int, tuple[float, float, bool]] = {}
        self.features: list[Name] = []
        owners: list[int] = []
        for position, (column, values) in enumerate(zip(table.columns, table.values, strict=True)):
            own: list[Name] = [f"{column.name}={state}" for state in column.states]
            if not column.is_discrete:
                gaps = np.isnan(values)
                seen = np.zeros(1) if gaps.all() else values[~gaps]
                spread = float(seen.std()) if np.ptp(seen) else 1.0
                self._scales[position] = float(seen.mean()), spread, bool(gaps.any())
                own = [column.name, f"{column.name} is missing"][: 1 + int(gaps.any())]
            self.features += own
            owners += [position] * len(own)
        self.owners = np.array(owners)
        self.origin, self.unit = np.zeros(len(owners)), np.ones(len(owners))
        for position, (origin, unit, _) in self._scales.items():
            first = owners.index(position)
            self.origin[first], self.unit[first] = origin, unit

    def matrix(self, table: Table) -> Array:
        """`features[row, feature]`."""
        shape = table.n_rows, len(self.owners)
        require_memory(8 * shape[0] * shape[1], f"A matrix of {shape} features", "Use fewer rows.")
        matrix = np.zeros(shape)
        for position, values in enumerate(table.select(self._names).values):
            first = np.searchsorted(self.owners, position)
            if position in self._scales:
                origin, unit, marks_gaps = self._scales[position]
                matrix[:, first] = np.nan_to_num((values - origin) / unit)
                if marks_gaps:
                    matrix[:, first + 1] = np.isnan(values)
            else:
                rows = np.flatnonzero(values != GAP)
                matrix[rows, first + values[rows].astype(np.int64)] = 1.0
        return matrix
