"""The rows to fit: one table in memory, or the partitions of a Dask DataFrame."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError
from pgm.data.column_types import MOST_LABELS
from pgm.data.prepare import TableOptions, encode, prepare
from pgm.data.schema import Schema
from pgm.data.table import Table

Result = TypeVar("Result")

_DECIDING_ROWS = 200_000


@dataclass(frozen=True)
class Partitions:
    """`table` is all the rows or, if there are `parts`, a sample that was read as they will be."""

    table: Table
    parts: Any = None  # delayed DataFrames
    missing: Any = None

    def map(self, work: Callable[[Table], Result]) -> list[Result]:
        """The result of `work` on each part that has rows."""
        if self.parts is None:
            return [work(self.table)]
        import dask

        shared = dask.delayed((work, self.table.schema, self.missing), traverse=False)
        results = dask.compute(*(dask.delayed(_work_on)(part, shared) for part in self.parts))
        return [result for result in results if result is not None]


def prepared(data: Any, schema: Schema | None, options: TableOptions) -> Partitions:
    """The rows, read as `prepare` reads them."""
    if not _is_dask(data, options.get("weights")):
        return Partitions(prepare(data, schema, **options))
    sample = prepare(_deciding_sample(data), schema, **options)
    return Partitions(sample, data.to_delayed(), options.get("missing"))


def encoded(data: Any, schema: Schema, missing: Any, weights: Any) -> Partitions:
    """The rows, read as `encode` reads them."""
    if _is_dask(data, weights):
        schema = schema if weights is None else schema.weighted_by(weights)
        sample = encoded(data._meta, schema, missing, None).table
        return Partitions(sample, data.to_delayed(), missing)
    return Partitions(encode(data, schema, missing=missing, weights=weights, weighted=True))


def _is_dask(data: Any, weights: Any) -> bool:
    frames = sys.modules.get("dask.dataframe")
    if frames is None or not isinstance(data, frames.DataFrame):
        return False
    if weights is not None and not (isinstance(weights, str | int) and weights in data.columns):
        raise PGMError("For a Dask DataFrame, weights must be the name of one of its columns.")
    return True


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
    work, schema, missing = how
    if frame.empty or (schema.weights in frame and (frame[schema.weights] == 0).all()):
        return None
    return work(encoded(frame, schema, missing, None).table)
