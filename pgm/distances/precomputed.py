"""Dissimilarities that the user already has."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.types import Array
from pgm.data.estimator import Rows, as_pandas, is_sparse
from pgm.data.io.read import as_frame
from pgm.distances.base import Metric, row_label


class Precomputed(Metric):
    """Each row holds an object's distances to the training objects, so a target is a position."""

    def between(self, points: Array, targets: Array) -> Array:
        return np.take(points, targets, axis=1)

    def cost(self, points: Array) -> float:
        return 1.0

    def _points(self, rows: Rows) -> Array:
        distances = self._numbers(rows)
        if (distances < 0).any():
            raise PGMError("Negative values in data: a distance cannot be below zero.")
        return distances


def square_table(dissimilarities: Any) -> Any:
    """Dissimilarities as a symmetric table: a DataFrame if they are labelled, or else an array.

    A pair that is given on neither side is NaN.

    Parameters
    ----------
    dissimilarities
        A square table or its file; one triangle of it, with the other empty or zero; the rows of a
        triangle, as a list or a mapping from names; a Series indexed by pairs; or scipy's condensed
        form.

    >>> square_table({"a": [], "b": [3], "c": [4, 5]})
         a    b    c
    a  0.0  3.0  4.0
    b  3.0  0.0  5.0
    c  4.0  5.0  0.0
    """
    if is_sparse(dissimilarities):
        raise PGMError("Dissimilarities cannot be sparse. Give a dense table.")
    try:
        table = _laid_out(as_pandas(dissimilarities))
        values = np.array(table, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise PGMError(f"Cannot read the dissimilarities: {error}") from None
    if values.ndim != 2 or len(values) != values.shape[1]:
        raise PGMError(f"Dissimilarities must be square, not of shape {values.shape}.")
    values = _symmetric(values, table)
    if isinstance(table, pd.DataFrame):
        return pd.DataFrame(values, index=table.index, columns=table.index)
    return values


def square_table_if_any(data: Any) -> "Rows | None":
    """The `square_table` of data that read as dissimilarities, and None for other data."""
    if is_sparse(data := as_pandas(data)) or isinstance(data, pd.Series):
        return None
    if isinstance(data, list | tuple | Mapping):
        rows = list(data.values()) if isinstance(data, Mapping) else data
        if not all(
            isinstance(row, list | tuple | Mapping | np.ndarray | pd.Series) for row in rows
        ):
            return None
        longest = max(map(len, rows), default=0)
        shape = len(rows), max(longest, len(rows)) if len(set(map(len, rows))) > 1 else longest
    else:
        data = as_frame(data) if isinstance(data, str | os.PathLike) else data
        shape = getattr(data, "shape", (0, 0))
    if len(shape) != 2 or shape[0] < 2 or shape[1] - shape[0] not in (0, 1):
        return None
    try:
        return table if len(table := square_table(data)) > 2 else None
    except PGMError:
        if _is_meant_as_such(data):
            raise
        return None


def _is_meant_as_such(table: Any) -> bool:
    """Whether a table has the same objects on both axes, or zeros only on its diagonal."""
    is_labelled = isinstance(table, pd.DataFrame) and not isinstance(table.index, pd.RangeIndex)
    if is_labelled and sorted(map(str, table.index)) == sorted(map(str, table.columns)):
        return True
    zeros = pd.DataFrame(table).eq(0) if not isinstance(table, Mapping) else pd.DataFrame()
    return len(zeros) > 2 and np.array_equal(zeros, np.eye(len(zeros)))


def _laid_out(given: Any) -> Any:
    if isinstance(given, str | os.PathLike | pd.DataFrame):
        return _aligned(as_frame(given))
    if isinstance(given, pd.Series) and given.index.nlevels == 2:
        names = given.index.unique(0).union(given.index.unique(1), sort=False)
        return given.unstack().reindex(index=names, columns=names)
    if isinstance(given, list | tuple) and given and all(hasattr(row, "iloc") for row in given):
        return _aligned(pd.DataFrame(list(given)))
    if isinstance(given, Mapping):
        if all(isinstance(row, Mapping | pd.Series) for row in given.values()):
            return _aligned(pd.DataFrame(given))
        return pd.DataFrame(_from_rows(list(given.values())), list(given), list(given))
    if len(given) and np.ndim(next(iter(given))) == 0:
        size = (1 + math.isqrt(1 + 8 * len(given))) // 2
        if size * (size - 1) != 2 * len(given):
            raise PGMError(f"{len(given)} values are not one for each pair of some objects.")
        table = np.full((size, size), np.nan)
        table[~np.tri(size, dtype=bool)] = given
        return table
    return _from_rows(given) if isinstance(given, list | tuple) else given


def _aligned(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with the same objects, in the same order, on both axes."""
    if isinstance(frame.index, pd.RangeIndex) and frame.shape[1] == len(frame) + 1:
        frame = frame.set_index(frame.columns[0]).rename_axis(None)
    by_text = {str(label): label for label in frame.index}  # A file's header is always text.
    frame = frame.rename(columns=lambda label: by_text.get(str(label), label))
    frame = frame.astype("Float64").astype(np.float64) if frame.isna().any(axis=None) else frame
    if frame.index.equals(frame.columns):
        return frame
    if len(frame) != frame.shape[1]:
        raise PGMError(f"the table must be square, not of shape {frame.shape}.")
    if frame.index.intersection(frame.columns).empty:
        if isinstance(frame.index, pd.RangeIndex):
            return frame.set_axis(frame.columns, axis="index")
        if frame.columns.equals(pd.RangeIndex(len(frame))):
            return frame.set_axis(frame.index, axis="columns")
    names = frame.index.union(frame.columns, sort=False)
    return frame.reindex(index=names, columns=names)


def _from_rows(rows: Any) -> Any:
    lengths = [len(row) for row in rows]
    if set(lengths) == {len(rows)} and len(rows) > 1:
        return rows
    lower = lengths == sorted(lengths)
    # An upper triangle is a lower one read backwards.
    rows = list(rows) if lower else [list(row)[::-1] for row in rows[::-1]]
    if rows and len(rows[0]) == 1 and any(len(row) and row[-1] != 0 for row in rows):
        rows.insert(0, [])
    if not rows or [len(row) - len(rows[0]) for row in rows] != list(range(len(rows))):
        raise PGMError(f"rows of lengths {lengths[:10]} are neither a square nor a triangle.")
    table = np.full((len(rows), len(rows)), np.nan)
    for position, row in enumerate(rows):
        table[position, : len(row)] = row
    return table if lower else table[::-1, ::-1]


def _symmetric(values: Array, table: Any) -> Array:
    def refuse(where: Array, problem: str) -> None:
        if where.any():
            row, column = np.argwhere(where)[0]
            raise PGMError(
                f"The dissimilarity from {row_label(table, row)!r} to "
                f"{row_label(table, column)!r} is {values[row, column]}{problem}"
            )

    refuse(np.isinf(values), ". Infinity is not allowed; use NaN for one that is unknown.")
    rounding = 1e-6 * np.fmax.reduce(values, axis=None, initial=0.0)
    refuse(values < -rounding, ". Negative values in data are not dissimilarities.")
    refuse(np.diag(np.diag(values) > rounding), ", not 0. Convert similarities first.")
    below = np.tri(len(values), k=-1, dtype=bool)
    for empty, filled in ((below, below.T), (below.T, below)):
        if not (values[empty] > 0).any() and (values[filled] > 0).any():
            values[empty] = np.nan
    refuse(
        np.abs(values - values.T) > rounding,
        ", but differs the other way. Average the two, or give one triangle.",
    )
    values = np.maximum(np.fmax(values, values.T), 0.0)
    np.fill_diagonal(values, 0.0)
    return values
