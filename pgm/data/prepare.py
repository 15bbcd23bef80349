"""From a raw table to a `Table`: deciding about columns, or applying earlier decisions.

Parameters
----------
data
    The rows: a DataFrame, a dict of columns, or the path of a CSV, Parquet or xlsx file.
kind
    "discrete" bins numbers, and is what None means for a new model. "mixed" keeps them continuous,
    and "gaussian" requires every column to be.
bins
    A count, "auto", "quantile", "width", a method with a count, a list of edges, or a dict of these
    by column. None chooses the cuts that best predict the other columns.
types
    Overrules what columns are taken for: a dict from names to "states", "binned", "continuous" or
    "left out".
missing
    The values that mean a gap: a list for all columns, or a dict of lists by column.
gaps
    "state" makes a gap a state of its own, in each discrete column that has one. "unknown", which
    None means for a new model, sums gaps out. Or a dict of these by column.
sentinels
    False takes every number for a measurement. Otherwise codes such as -999 are kept apart. Or a
    dict by column.
weights
    One number per row, or the name of a column.
target
    The column that bins should predict. None means all of them.
unknown
    What a label that the model has never seen is: an "error", a "gap", or with "pool" one more of
    a column's pooled rare labels.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack, get_args

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_choice, listing
from pgm.core.labels import check_states
from pgm.core.options import documented, glossary
from pgm.core.types import Array, Label, Name
from pgm.core.weights import WEIGHING
from pgm.data.binning.rules import add_bins, described
from pgm.data.cells import Cells, Source, coded
from pgm.data.choices import Choices
from pgm.data.column import GAP, Column, Unknown
from pgm.data.column_types import lookalike_note
from pgm.data.gaps import with_gap_state
from pgm.data.io.read import as_source
from pgm.data.schema import Columns, Schema
from pgm.data.sentinels import (
    explains_zeros,
    refuse_new_sentinels,
    sentinel_note,
    warn_of_doubts,
    without_sentinel,
)
from pgm.data.table import Table, all_gaps
from pgm.data.weighting import Weighting, read_weights, reweighted

TABLE = WEIGHING | glossary(__doc__)


class TableOptions(TypedDict, total=False):
    """The keywords of `prepare`, which every learner takes too."""

    kind: str | None
    bins: Any
    types: Mapping[Name, str] | None
    missing: Any
    gaps: str | Mapping[Name, str] | None
    sentinels: bool | Mapping[Name, bool] | None
    weights: Any
    weight_kind: str | None
    target: Name


@documented(TABLE)
def prepare(data: Any, schema: Schema | None = None, **options: Unpack[TableOptions]) -> Table:
    """Decide what each column of a DataFrame or file is, and encode it.

    With a model's `schema`, only its columns are read. Each stays as it is, with any new labels
    added, unless an option asks for something else. A `Table` has been decided already.

    >>> table = prepare({"size": [1.5, 2.5, 7.0, 9.5], "sold": ["no", "no", "yes", "yes"]})
    >>> [column.states for column in table.columns]
    [('< 5', '>= 5'), ('no', 'yes')]
    """
    kind, weights, target = options.get("kind"), options.get("weights"), options.get("target")
    if isinstance(data, Table):
        return reweighted(data, weights, options.get("weight_kind"))
    schema = schema or Schema()
    choices = Choices(options, schema)
    source = as_source(data, options.get("missing"), choices.standing.values())
    if not source.cells or not len(source.index):
        raise PGMError(f"The table is empty: it has no {'rows' if source.cells else 'columns'}.")
    for name in (*choices.named, *([] if target is None else [target])):
        check_choice("column", name, source.cells)
    headings, is_new = list(source.cells), not schema
    schema, weighting = read_weights(schema, weights, options.get("weight_kind"), source)
    schema.refuse_misspelt(schema.variables, source.cells)
    names, repeats = headings if is_new else list(schema), weighting.repeats
    columns = {name: column for name, column in schema.items() if column.kind == "left out"}
    values: dict[Name, Array] = {}
    numeric: dict[Name, Cells] = {}
    for name in [name for name in names if name not in columns]:
        if name not in source.cells and schema[name].role == "hidden":
            columns[name], values[name] = schema[name], all_gaps(schema[name], len(source.index))
            continue
        cells, markers = _take_cells(source, name, headings), source.markers.get(name, ())
        if standing := choices.standing.get(name):
            cells = standing.coded(cells) if standing.kind == "states" else cells
        elif isinstance(cells, pd.Categorical) and choices.types.get(name, "states") == "states":
            columns[name], values[name] = _categorical(name, cells, markers)
            continue
        else:
            cells = _compact(cells)
        column = choices.column(name, cells, markers, repeats)
        columns[name] = column = _with_notation(column, source)
        if column.kind == "states":
            values[name] = column.encode(cells, index=source.index)
        elif column.kind != "left out":
            numeric[name] = cells
        if column.kind == "continuous" and 0 not in column.sentinels:  # Its cells can go now.
            columns[name], values[name] = _encoded(column, numeric.pop(name), source, weighting)
        if note := lookalike_note(column):
            source.notes.append(note)
    if kind == "gaussian":
        _refuse_discrete(columns.values())
    pending = []
    for name, cells in numeric.items():
        column = columns[name]
        if 0 in column.sentinels and not (name in schema and 0 in schema[name].sentinels):
            labels = {own: values[own] for own in values if columns[own].kind == "states"}
            column = columns[name] = _with_zeros_judged(column, cells, labels, source, repeats)
        if column.kind == "binned" and name not in choices.standing:
            pending.append((column, cells, choices.rule(name)))
        else:
            columns[name], values[name] = _encoded(column, cells, source, weighting)
    for column in (columns[name] for name in names if columns[name].sentinels):
        source.notes.append(sentinel_note(column))
        if not column.is_discrete:
            warn_of_doubts(column)
    if pending:
        discrete = {name: codes for name, codes in values.items() if columns[name].is_discrete}
        columns |= add_bins(pending, discrete, len(source.index), weighting.weights, target)
        for column, cells, _ in pending:
            values[column.name] = columns[column.name].encode(cells, index=source.index)
    for name, codes in values.items() if choices.may_want_gap_states else ():
        if choices.wants_gap_state(columns[name]) and GAP in codes and not columns[name].role:
            columns[name], values[name] = with_gap_state(columns[name], codes)
    table = _table([columns[name] for name in names], values, source, weighting, is_prepared=True)
    if not table.columns:
        reasons = (f"{column.name!r}: {column.reason}" for column in table.left_out[:3])
        raise PGMError(f"No column is left to learn from. {' '.join(reasons)}")
    return table


def encode(
    data: Any,
    columns: Columns,
    *,
    unknown: Unknown = "error",
    absent: Literal["error", "gap"] = "error",
    ignored: Name = None,
    missing: Any = None,
    weights: Any = None,
    weight_kind: str | None = None,
    weighted: bool = False,
    adding: bool = False,
) -> Table:
    """Encode new rows as `columns` say. `unknown` is for unseen states, `absent` for columns.

    The `ignored` variable is all gaps, whatever its column holds.
    If the rows are `weighted` and no `weights` are given, the schema's column of them is read.
    If they are `adding` to a model's training rows, they count in its histograms and bounds.

    >>> encode({"size": [0, 100]}, prepare({"size": [1.5, 2.5, 7.0, 9.5]}).columns).values
    (array([0, 1], dtype=int8),)
    """
    check_choice("value of unknown=", unknown, get_args(Unknown))
    check_choice("value of absent=", absent, ("error", "gap"))
    schema = Schema(columns)
    if isinstance(data, Table):
        own = {column.name: column.states for column in data.columns}
        if all(own.get(name) == schema[name].states for name in schema.variables):
            return reweighted(data.select(schema.variables), weights, weight_kind)
        if weights is None and data.weights is not None:
            weights, weight_kind = data.weights, "count"
        data = data.to_frame()
    source, weighting = as_source(data, missing, schema.values()), Weighting()
    if weighted or weights is not None:
        schema, weighting = read_weights(schema, weights, weight_kind, source)
    values, read, headings = {}, dict(schema), list(source.cells)
    schema.refuse_misspelt((name for name in schema.variables if name != ignored), source.cells)
    for name in schema.variables:
        is_absent = name not in source.cells and (absent == "gap" or schema[name].role == "hidden")
        if is_absent or name == ignored:
            values[name] = all_gaps(schema[name], len(source.index))
            continue
        column = read[name] = schema[name].with_markers(source.markers.get(name, ()))
        cells = _take_cells(source, name, headings)
        values[name] = column.encode(cells, unknown, source.index)
        if adding and column.kind != "states":
            refuse_new_sentinels(column, cells, weighting.repeats)
            read[name] = described(column, cells, weighting.weights, adding=True)
    return _table(read.values(), values, source, weighting)


def _encoded(
    column: Column, cells: Cells, source: Source, weighting: Weighting
) -> tuple[Column, Array]:
    """A column of numbers that needs no new bins, as these rows describe it, and its values."""
    values = column.encode(cells, index=source.index)
    return described(column, cells if column.n_bins else values, weighting.weights), values


def _with_zeros_judged(
    column: Column, cells: Cells, labels: dict[Name, Array], source: Source, weights: Array | None
) -> Column:
    """The column in which 0 is a measurement after all, if another's labels account for it."""
    measured = without_sentinel(column, 0)
    zeros = measured.numbers(cells) == 0
    reasons = [name for name, own in labels.items() if explains_zeros(column, zeros, own, weights)]
    if not reasons:
        return column
    source.notes.append(
        f"The zeros of {column.name!r} follow from {listing(reasons)}, so they count as measured. "
        f"If 0 means no value, pass missing={{{column.name!r}: [0]}}."
    )
    return measured


def _with_notation(column: Column, source: Source) -> Column:
    """A model keeps the way in which its first rows were written."""
    notation = source.notations.get(column.name)
    if notation is None or column.kind == "left out":
        return column
    return replace(
        column, decimal=column.decimal or notation.decimal, unit=column.unit or notation.unit
    )


def _take_cells(source: Source, name: Name, headings: list[Name]) -> Cells:
    """The source lets go of them, so that a large file is never held in both forms."""
    if name not in source.cells:
        raise PGMError(f"The rows have no column {name!r}, only {listing(headings)}.")
    return source.cells.pop(name)


def _categorical(name: Name, cells: Cells, markers: tuple[Label, ...]) -> tuple[Column, Array]:
    if markers:
        cells = cells.remove_categories([label for label in cells.categories if label in markers])
    categories = cells.dtype.categories.array
    # This runs before every search, and Arrow lists its strings five times as fast as pandas.
    if getattr(categories.dtype, "storage", None) == "pyarrow":
        states = tuple(categories.__arrow_array__().to_pylist())
    else:
        states = check_states(name, np.asarray(categories, object)) if len(categories) else ()
    if not states:
        return Column(name, "left out", reason="It is empty."), cells.codes
    return Column.of_states(name, states, "Categorical, taken as it is.", markers), cells.codes


def _compact(cells: Cells) -> Cells:
    """Text is costly to tally, so that is done once, for deciding and for encoding alike."""
    if getattr(cells, "dtype", None) is not None and cells.dtype.kind == "O":
        with suppress(TypeError):  # Cells that hold lists are left out when they are decided.
            return coded(cells)
    return cells


def _refuse_discrete(columns: Iterable[Column]) -> None:
    if names := [column.name for column in columns if column.is_discrete]:
        raise PGMError(
            f"kind='gaussian' needs numbers in every column, but these are discrete: "
            f"{listing(names)}. Use kind='mixed', or leave them out."
        )


def _table(
    columns: Iterable[Column],
    values: dict[Name, Array],
    source: Source,
    weighting: Weighting,
    is_prepared: bool = False,
) -> Table:
    kept = tuple(column for column in columns if column.kind != "left out")
    return Table(
        kept,
        tuple(values[column.name] for column in kept),
        source.index,
        weighting.weights,
        tuple(column for column in columns if column.kind == "left out"),
        tuple(source.notes),
        weighting.survey_scale,
        is_prepared,
    )
