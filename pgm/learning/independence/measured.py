"""A binned table that keeps its numbers: the model gets the bins, and the tests the numbers.

Within a bin a number still varies, so its bin does not separate the variables that it does.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Unpack

import numpy as np

from pgm.core.types import Array, Name
from pgm.data.cells import Cells
from pgm.data.column import Column
from pgm.data.prepare import TableOptions, prepare
from pgm.data.table import Table

# Labels among the numbers are gaps to a test. Past this share they say too much to pass over.
_MOST_LABELLED = 0.1


@dataclass(frozen=True, eq=False)
class MeasuredTable(Table):
    """A table with the `numbers` behind some of its binned columns."""

    numbers: Mapping[Name, Array] = field(default_factory=dict)

    def take(self, rows: Array | slice) -> Table:
        taken: Any = super().take(rows)
        return replace(taken, numbers={name: own[rows] for name, own in self.numbers.items()})


def measured(data: Any, only: list[Name] | None = None, **options: Unpack[TableOptions]) -> Table:
    """`prepare`, keeping the numbers of the columns that nobody asked to bin."""
    if isinstance(data, Table):
        return prepare(data, **options)
    cells: dict[Name, Cells] = {}
    table = prepare(data, only=only, binned=cells, **options)
    columns = [
        column
        for column in table.columns
        if column.kind == "binned" and not (column.chosen or column.date_format)
    ]
    numbers = {}
    for column in columns:
        position = table.position(column.name)
        values = replace(column, kind="continuous").numbers(cells.pop(column.name))
        is_seen = ~table.gaps(position)
        is_number = is_seen & np.isfinite(values) & (table.values[position] <= len(column.edges))
        if table.row_weights @ is_number >= (1 - _MOST_LABELLED) * (table.row_weights @ is_seen):
            numbers[column.name] = np.where(is_number, values, np.nan)
    parts = {own.name: getattr(table, own.name) for own in fields(table)}
    return MeasuredTable(**parts, numbers=numbers) if numbers else table


def unbinned(table: Table) -> Table:
    """The table as the tests see it."""
    if not isinstance(table, MeasuredTable):
        return table
    columns = tuple(
        Column(own.name, "continuous") if own.name in table.numbers else own
        for own in table.columns
    )
    values = tuple(map(table.numbers.get, table.names, table.values))
    return replace(table, columns=columns, values=values, numbers={})
