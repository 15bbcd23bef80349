"""The rows to fit: one table in memory, or the partitions of a Dask DataFrame."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_count, unknown
from pgm.core.labels import check_states
from pgm.core.types import Name
from pgm.data.cells import GAP, code_type
from pgm.data.column import Column
from pgm.data.column_types import MOST_LABELS
from pgm.data.prepare import TableOptions, encode, prepare
from pgm.data.table import Table

Result = TypeVar("Result")

HIDDEN = "Hidden: no row has a value for it."
_DECIDING_ROWS = 200_000


@dataclass(frozen=True)
class Rows:
    """`table` is all the rows or, if there are `partitions`, a sample with the same columns."""

    table: Table
    partitions: Any = None  # delayed DataFrames
    missing: Any = None
    weights: Any = None

    def map(self, work: Callable[[Table], Result]) -> list[Result]:
        """The result of `work` on each part that has rows."""
        if self.partitions is None:
            return [work(self.table)]
        import dask

        how = work, self.table.columns, self.missing, self.weights
        shared = dask.delayed(how, traverse=False)
        results = dask.compute(*(dask.delayed(_work_on)(part, shared) for part in self.partitions))
        return [result for result in results if result is not None]


def read_rows(data: Any, options: TableOptions, decided: Iterable[Column] = ()) -> Rows:
    """The rows, read as the `decided` columns say if they fit, and else as `options` say."""
    if not _is_dask(data):
        return Rows(_prepare(data, options, list(decided)))
    rows = _partitioned(data, options.get("missing"), options.get("weights"))
    return rows(_prepare(_deciding_sample(data), options, list(decided)))


def encoded_rows(data: Any, columns: Iterable[Column], missing: Any, weights: Any) -> Rows:
    """The rows, read as `columns` say."""
    columns = tuple(columns)
    if not _is_dask(data):
        return Rows(encode_with_hidden(data, columns, missing=missing, weights=weights))
    return _partitioned(data, missing, weights)(encode_with_hidden(data._meta, columns))


def encode_with_hidden(data: Any, columns: Iterable[Column], **options: Any) -> Table:
    """`encode`, where the hidden columns need not be in the data."""
    columns = tuple(columns)
    table = encode(data, [column for column in columns if column.reason != HIDDEN], **options)
    table = with_hidden(table, [column for column in columns if column.reason == HIDDEN])
    return table.select(column.name for column in columns if column.kind != "left out")


def hidden_columns(hidden: Any, graph: Any) -> list[Column]:
    """The columns for `hidden`, a dict from names to states or to a number of them."""
    if not hasattr(hidden, "items"):
        raise PGMError(f"hidden must be a dict from names to numbers of states, not {hidden!r}.")
    columns = []
    for name, states in hidden.items():
        if name not in graph:
            raise unknown("variable", name, list(graph), "in hidden: it is not in the graph")
        if not isinstance(states, list | tuple):
            states = range(check_count(f"The number of states of {name!r}", states, least=1))
        columns.append(Column(name, "states", check_states(name, states), reason=HIDDEN))
    return columns


def with_hidden(table: Table, columns: list[Column]) -> Table:
    """The table with these discrete columns, all gaps, in place of any of the same names."""
    if not columns:
        return table
    added = {column.name for column in columns}
    for name in added.intersection(table.names):
        if not table.gaps(table.position(name)).all():
            raise PGMError(f"{name!r} is declared hidden, but the rows have values for it.")
    table = table.select(name for name in table.names if name not in added)
    gaps = (np.full(table.n_rows, GAP, code_type(len(column.states))) for column in columns)
    return replace(
        table,
        columns=(*table.columns, *columns),
        values=(*table.values, *gaps),
        left_out=tuple(column for column in table.left_out if column.name not in added),
    )


def _prepare(data: Any, options: TableOptions, decided: list[Column]) -> Table:
    if not decided or isinstance(data, Table) or options.keys() - {"missing", "weights"}:
        return prepare(data, **options)
    try:
        return encode(data, decided, missing=options.get("missing"), weights=options.get("weights"))
    except PGMError:  # Other rows, with other labels: keep only each column's type.
        types: dict[Name, str] = {c.name: c.kind for c in decided if c.kind != "left out"}
        return prepare(data, **(options | {"types": types}))


def _is_dask(data: Any) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame)


def _partitioned(data: Any, missing: Any, weights: Any) -> Callable[[Table], Rows]:
    if weights is not None and not (isinstance(weights, str | int) and weights in data.columns):
        raise PGMError("For a Dask DataFrame, weights must be the name of one of its columns.")
    return lambda sample: Rows(sample, data.to_delayed(), missing, weights)


def _deciding_sample(data: Any) -> pd.DataFrame:
    """All of a small table. Of a large one, a sample in which every rare label appears."""
    import dask
    from dask.dataframe.dispatch import concat

    share = _DECIDING_ROWS / max(len(data), 1)
    parts = (dask.delayed(_sample_of)(part, share) for part in data.to_delayed())
    return concat(list(dask.compute(*parts)), ignore_index=True)


def _sample_of(frame: pd.DataFrame, share: float) -> pd.DataFrame:
    taken = np.random.default_rng(0).random(len(frame)) < share
    for _, values in frame.items() if share < 1 else ():
        first = ~values.duplicated().to_numpy()
        if first.sum() <= 2 * MOST_LABELS:
            taken |= first
    return frame[taken]


def _work_on(frame: pd.DataFrame, how: tuple[Any, ...]) -> Any:
    work, columns, missing, weights = how
    if frame.empty or (weights is not None and (frame[weights] == 0).all()):
        return None
    return work(encode_with_hidden(frame, columns, missing=missing, weights=weights))
