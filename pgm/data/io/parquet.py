"""Reading a Parquet file, or a folder of them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, listing
from pgm.core.extras import import_extra
from pgm.core.memory import require_memory
from pgm.core.progress import progress
from pgm.core.threads import chunks
from pgm.core.types import Name
from pgm.data.cells import GAP, UNREAD, Cells, Coded, Source, cells_of, code_type, coded
from pgm.data.slips import headings_for

TOO_LARGE = "Read fewer rows or columns."
_FEW_COLUMNS = 64
_BATCH_CELLS = 2**24  # Each batch goes through the description of every column again.


def read_parquet(path: Path, only: Collection[Name] | None) -> tuple[Source, list[Name]]:
    """The table, and which columns are text from folder names such as year=2024.

    Of a narrow table, one column is read at a time, so that only one is ever wider than its codes.
    """
    datasets = import_extra("pyarrow.dataset", "parquet", "Reading Parquet")
    import pyarrow as pa

    found = datasets.dataset(path, partitioning="hive" if path.is_dir() else None)
    schema = _shared_schema(list(found.get_fragments()))
    # Left to itself, Arrow would read the folder zip=01234 as a number.
    stored = set(schema.names)
    keys = [name for name in found.schema.names if name not in stored]
    text = {field.name for field in schema if str(field.type).endswith("string")}
    labels = pa.dictionary(pa.int32(), pa.string())
    fields = [field.with_type(labels) if field.name in text else field for field in schema]
    folders = pa.schema([(name, pa.string()) for name in keys])
    dataset = datasets.dataset(
        path,
        pa.schema([*fields, *folders], schema.metadata),
        datasets.ParquetFileFormat(dictionary_columns=text),
        partitioning=datasets.partitioning(folders, flavor="hive"),
    )
    saved_index = (schema.pandas_metadata or {}).get("index_columns", ())
    names = [name for name in dataset.schema.names if name not in saved_index]
    n_rows = dataset.count_rows()
    wanted = headings_for(only, names).union(keys)
    require_memory(n_rows * len(wanted), "The table", TOO_LARGE)
    cells: dict[Name, Cells] = dict.fromkeys(names, UNREAD)
    used = [name for name in names if name in wanted]
    size = 1 if len(names) <= _FEW_COLUMNS else _BATCH_CELLS // (n_rows + 1) + 1
    for part in progress(chunks(len(used), size), "Reading"):
        batch = dataset.to_table(used[part], use_threads=False)
        for name, column in zip(used[part], batch.columns, strict=True):
            cells[name] = _cells(column, is_text=name in text or name in keys)
    stored_index = [name for name in saved_index if name in dataset.schema.names]
    index = dataset.to_table(stored_index).to_pandas().index if saved_index else []
    return Source(cells, index if len(index) == n_rows > 0 else pd.RangeIndex(n_rows)), keys


def _cells(column: Any, is_text: bool) -> Cells:
    import pyarrow as pa

    if pa.types.is_floating(column.type):
        return column.to_numpy()
    if pa.types.is_integer(column.type) and not column.null_count:
        return coded(column.to_numpy())
    if is_text and pa.types.is_dictionary(column.type) and column.num_chunks:
        parts = column.unify_dictionaries().chunks
        labels = parts[0].dictionary.to_numpy(zero_copy_only=False)
        codes = [own.indices.fill_null(GAP) if own.null_count else own.indices for own in parts]
        arrays = [own.to_numpy() for own in codes]
        return Coded(labels, np.concatenate(arrays, dtype=code_type(len(labels))))
    cells = cells_of(column.to_pandas(integer_object_nulls=True))
    return coded(cells) if is_text or pa.types.is_integer(column.type) else cells


def _shared_schema(parts: list[Any]) -> Any:
    """Arrow would take the first file's columns for those of all, and drop any others."""
    import pyarrow as pa

    if not parts:
        raise PGMError("The folder holds no Parquet files.")
    schemas = [part.physical_schema for part in parts]
    names = schemas[0].names
    if len(set(names)) < len(names):
        raise PGMError(f"It has duplicate column names, among {listing(names)}.")
    for part, schema in zip(parts, schemas, strict=True):
        if differ := sorted(set(schema.names) ^ set(names)):
            raise PGMError(
                f"Its files are not parts of one table: only one of {parts[0].path} and "
                f"{part.path} has {listing(differ)}. Read one file, or give them the same columns."
            )
    return pa.unify_schemas(schemas, promote_options="permissive")
