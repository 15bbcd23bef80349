"""Writing a table so that spreadsheets run none of it, and pgm reads the same labels back."""

import csv
import os
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.extras import import_extra
from pgm.core.files import atomic_path
from pgm.core.progress import progress
from pgm.core.threads import chunks
from pgm.core.types import Array
from pgm.data.cells import cells_of, coded, objects
from pgm.data.io.read import NOT_READ, PARQUET, WORKBOOKS
from pgm.data.io.rows import OPENERS
from pgm.data.spelling import guard, guard_copy

_BLOCK_CELLS = 2**18
_LEAST_ROWS = 2**9  # Each column of a block has a fixed cost.


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str], n_copied: int = 0) -> None:
    """Save the columns, whole or not at all, as CSV, TSV (compressed too) or Parquet.

    `n_copied` is as in `write_csv`.
    """
    suffix = check_writable(path)
    with atomic_path(path) as draft:
        if suffix in PARQUET:
            import_extra("pyarrow", "parquet", "Writing Parquet")
            frame.rename(columns=str).apply(_of_one_type).to_parquet(draft, index=False)
            return
        with OPENERS.get(suffix, open)(draft, "wt", encoding="utf-8", newline="") as stream:
            separator = "\t" if ".tsv" in map(str.lower, draft.suffixes) else ","
            write_csv(frame, stream, separator, n_copied)


def check_writable(path: str | os.PathLike[str]) -> str:
    """The file's extension, unless it names a kind of table that is not written."""
    suffix = Path(path).suffix.lower()
    if suffix in (*WORKBOOKS, *NOT_READ):
        raise PGMError(f"Cannot save {path}: use the extension .csv, .tsv or .parquet.")
    return suffix


def write_csv(
    frame: pd.DataFrame, stream: IO[str], separator: str = ",", n_copied: int = 0
) -> None:
    """Write the columns to an open text stream.

    The first `n_copied` came from the user's file, so only what could do harm is changed in them.
    """
    guards = [guard_copy] * n_copied + [guard] * (frame.shape[1] - n_copied)

    def writer(texts: Iterable[str]) -> Any:
        # Before Python 3.13, a carriage return is not quoted unless lines end in one.
        quoting: Any = csv.QUOTE_ALL if "\r" in "".join(texts) else csv.QUOTE_MINIMAL
        return csv.writer(stream, delimiter=separator, lineterminator="\n", quoting=quoting)

    header = [safe(str(name)) for safe, name in zip(guards, frame.columns, strict=True)]
    writer(header).writerow(header)
    for rows in progress(
        chunks(len(frame), max(_BLOCK_CELLS // frame.shape[1], _LEAST_ROWS)), "Writing"
    ):
        columns = [coded(cells_of(values)) for _, values in frame.iloc[rows].items()]
        texts = [_texts(own.distinct, safe) for safe, own in zip(guards, columns, strict=True)]
        cells = (c.spread(objects(own), "") for c, own in zip(columns, texts, strict=True))
        writer(chain(*texts)).writerows(zip(*cells, strict=True))


def _texts(values: Array, safe: Callable[[str], str]) -> list[str]:
    if (values.dtype.kind in "iu" or values.dtype == np.float64) and np.isfinite(values).all():
        return list(map(str, values.tolist()))  # No number is taken for a formula.
    return [safe(str(value)) for value in values]


def _of_one_type(values: pd.Series) -> pd.Series:
    """Parquet cannot hold text and numbers in one column."""
    if values.dtype != object and not isinstance(values.dtype, pd.CategoricalDtype):
        return values
    mixed = pd.api.types.infer_dtype(coded(cells_of(values)).distinct).startswith("mixed")
    return values.map(str, na_action="ignore") if mixed else values
