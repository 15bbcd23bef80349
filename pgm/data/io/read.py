"""Taking a table in: from a DataFrame, a text file, a workbook or Parquet."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from pgm.core.errors import PGMError, check_choice, listing
from pgm.core.extras import import_extra
from pgm.core.labels import as_names
from pgm.core.memory import require_memory
from pgm.core.progress import progress
from pgm.core.types import Label, Name
from pgm.data.cells import Cells, Source, coded, expanded
from pgm.data.column import Column
from pgm.data.io.layout import Layout
from pgm.data.io.rows import TableFile, sheet_rows, text_rows
from pgm.data.io.text_column import TextColumn
from pgm.data.io.text_values import Interpreter
from pgm.data.schema import Columns, Schema
from pgm.data.spelling import folded

_ATTRIBUTE = "pgm"  # the key in `DataFrame.attrs` for what reading found out
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
NOT_READ = (".xls", ".ods", ".zip", ".json", ".feather")
_TOO_LARGE = "Read fewer rows or columns."


def read_table(
    path: str | os.PathLike[str],
    missing: Any = None,
    columns: Columns = (),
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | Literal[False] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a table's file as every learner reads it.

    Parameters
    ----------
    path
        Delimited text (compressed too), a workbook or Parquet; or a `TableFile`.
    missing
        The values that mean a gap: a list for all columns, or a dict of lists by column.
    columns
        A model's `columns`, so that text is read as their labels.
    encoding, separator, decimal, header, sheet
        As in `TableFile`. What is left as None is found from the file.
    """
    options = encoding, separator, decimal, header, sheet
    file = path if options == (None,) * 5 else TableFile(path, *options)
    source = as_source(file, missing, Schema(columns).values())
    values = {name: expanded(cells) for name, cells in source.cells.items()}
    frame = pd.DataFrame(values, index=source.index).infer_objects()
    for name, markers in source.markers.items() if missing is not None else ():
        frame[name] = frame[name].mask(frame[name].isin(markers))
    if source.notes or source.markers:
        frame.attrs[_ATTRIBUTE] = {"notes": source.notes, "markers": source.markers}
    return frame


def as_frame(data: Any, missing: Any = None, columns: Iterable[Column] = ()) -> pd.DataFrame:
    """A DataFrame from a DataFrame, a path, a dict of columns, an array or a list of rows."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, missing, columns)
    for conversion in ("to_pandas", "compute"):  # Arrow and Polars; Dask
        if hasattr(data, conversion):
            return getattr(data, conversion)()
    try:
        return pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise PGMError(
            f"A {type(data).__name__} could not be taken as a table ({error}). Pass a DataFrame or "
            "the path of a file."
        ) from None


def as_source(data: Any, missing: Any = None, columns: Collection[Column] = ()) -> Source:
    """The table's columns in compact form. A file is streamed, and never held as a DataFrame."""
    if isinstance(data, str | os.PathLike):
        source = _read(data if isinstance(data, TableFile) else TableFile(data), missing, columns)
    else:
        source = _frame_source(frame := as_frame(data))
        source.markers = {} if columns else _file_markers(frame)
    source.markers |= _by_column(missing, source.cells)
    return source


def _by_column(missing: Any, names: Iterable[Name]) -> dict[Name, tuple[Label, ...]]:
    if missing is None:
        return {}
    if not isinstance(missing, Mapping):
        missing = dict.fromkeys(names, missing)
    for name in missing.keys() - set(names):
        check_choice("column", name, list(names))
    return {
        name: tuple(marker for marker in as_names(markers) if not pd.isna(marker))
        for name, markers in missing.items()
    }


def _frame_source(frame: pd.DataFrame) -> Source:
    names = frame.columns.tolist()
    # The public routes build a Series per column, which takes longer than a small search.
    cells = dict(zip(names, frame._iter_column_arrays(), strict=True))
    if len(cells) < len(names):
        repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
        raise PGMError(f"The table has duplicate column names: {listing(repeated)}. Rename them.")
    found = frame.attrs.get(_ATTRIBUTE, {})
    return Source(cells, frame.index, list(found.get("notes", ())))


def _file_markers(frame: pd.DataFrame) -> dict[Name, tuple[Label, ...]]:
    """What meant a gap in the file behind a frame, for a new model to know in later rows.

    `read_table` made gaps of them all, so one that is in a column now was put there as a label.
    """
    return {
        name: tuple(marker for marker in markers if not frame[name].isin([marker]).any())
        for name, markers in frame.attrs.get(_ATTRIBUTE, {}).get("markers", {}).items()
        if name in frame
    }


def _read(file: TableFile, missing: Any, columns: Iterable[Column]) -> Source:
    path = Path(file)
    try:
        if not path.exists():
            raise PGMError("There is no such file.")
        if file.suffix in PARQUET or (path.is_dir() and any(path.glob("*.parquet"))):
            return _read_parquet(path)
        if not path.is_file():
            raise PGMError("It is not a regular file.")
        if file.suffix in NOT_READ:
            raise PGMError(f"A {file.suffix} file is not read. Save it as CSV, xlsx or Parquet.")
        return _read_rows(file, missing, {column.name: column for column in columns})
    except PGMError as error:
        raise type(error)(f"Cannot read {path}. {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise PGMError(f"Cannot read {path}. {type(error).__name__}: {error}") from error


def _read_parquet(path: Path) -> Source:
    """One column at a time, so that only one is ever wider than its codes."""
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading Parquet")
    schema = parquet.ParquetDataset(path).schema
    if len(set(schema.names)) < len(schema.names):
        raise PGMError(f"It has duplicate column names, among {listing(schema.names)}.")
    text = [field.name for field in schema if str(field.type).endswith("string")]
    dataset = parquet.ParquetDataset(path, read_dictionary=text)
    saved_index = (schema.pandas_metadata or {}).get("index_columns", ())
    names = [name for name in schema.names if name not in saved_index]
    n_rows = sum(part.count_rows() for part in dataset.fragments)
    require_memory(n_rows * len(names), "The table", _TOO_LARGE)
    cells: dict[Name, Cells] = {}
    for name in progress(names, "Reading"):
        values = dataset.read([name], use_threads=False).column(0).to_pandas()
        if name in text or values.dtype.kind in "iu":
            cells[name] = coded(values.array)
        else:
            cells[name] = values.to_numpy() if values.dtype.kind == "f" else values.array
    index = dataset.read([], use_pandas_metadata=True).to_pandas().index if saved_index else []
    return Source(cells, index if len(index) == n_rows > 0 else pd.RangeIndex(n_rows))


def _read_rows(file: TableFile, missing: Any, known: dict[Name, Column]) -> Source:
    notes: list[str] = []
    in_workbook = file.suffix in WORKBOOKS
    rows, separator = (sheet_rows(file, notes), ",") if in_workbook else text_rows(file, notes)
    decimals = file.decimal or ".,"
    with closing(rows):
        layout = Layout(rows, file.header, notes)
        names = [_known_name(name, layout.names, known) for name in layout.names]
        as_text = {name for name, column in known.items() if column.kind == "states"}
        columns = [TextColumn(decimals, keep_text=name in as_text) for name in names]
        for block in progress(layout.blocks(keep_gap_rows=bool(known)), "Reading"):
            for column, cells in zip(columns, zip(*block, strict=True), strict=True):
                column.extend(cells)
            require_memory(sum(column.n_bytes for column in columns), "The table", _TOO_LARGE)
    if layout.may_end_in_totals and any(column.ends_in_its_sum() for column in columns):
        notes.append(f"Line {layout.last_row[0]} holds totals, and was skipped.")
        for column in columns:
            column.drop_last()
    source = Source({}, pd.RangeIndex(len(columns[0].codes)), notes)
    named = _named(names, columns)
    interpreter = Interpreter(named, _by_column(missing, named), decimals, separator)
    for name, column in named.items():
        model = known.get(name)
        interpreter.add(source, name, column, model if model and model.kind != "left out" else None)
    if "" in source.cells:
        source.index = pd.Index(expanded(source.cells.pop("")))
        source.markers.pop("", None)
        notes.append("The first column has no name, and was taken for the row index.")
    return source


def _known_name(name: Name, names: list[Name], known: dict[Name, Column]) -> Name:
    """The model's name for a column whose header differs from it only in case or type."""
    if name in known or not known:
        return name
    alike = [other for other in known if folded(other) == folded(name) and other not in names]
    return (
        alike[0] if len(alike) == 1 and sum(folded(n) == folded(name) for n in names) == 1 else name
    )


def _named(names: list[Name], columns: list[TextColumn]) -> dict[Name, TextColumn]:
    """The columns by name. Only a leading one, a saved index, may have values but no name."""
    named = {}
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        if name != "":
            named[name] = column
        elif column.decimal or any(column.texts):
            if named.keys() - {""}:
                raise PGMError(f"Column {position + 1} has values but no name. Give it one.")
            named.setdefault("", column)  # A table saved twice has two.
    return named
