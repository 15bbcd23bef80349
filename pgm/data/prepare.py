"""From a raw table to a `Table`: deciding about columns, or applying earlier decisions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, TypedDict, get_args

import numpy as np
import pandas as pd

from pgm.core import errors
from pgm.core.criteria import check_weights
from pgm.core.errors import PGMError, check_choice, listing
from pgm.core.labels import check_states
from pgm.core.options import Option
from pgm.core.types import Array, Label, Name
from pgm.data.binning.rules import Rule, add_bins
from pgm.data.cells import GAP, Cells, Source, code_type, expanded
from pgm.data.column import Column, Kind, Unknown
from pgm.data.column_types import decide, lookalike_note
from pgm.data.io.read import as_source
from pgm.data.table import Table

KINDS = ("discrete", "gaussian", "mixed")
TABLE = {
    "data": "The rows: a DataFrame, a dict of columns, or the path of a CSV, Parquet or xlsx file.",
    "kind": '"discrete" bins numbers, and is what None means for a new model. "mixed" keeps them '
    'continuous, and "gaussian" requires every column to be.',
    "bins": 'A count, "auto", "quantile", "width", a method with a count, a list of edges, or a '
    "dict of these by column. None chooses the cuts that best predict the other columns.",
    "types": 'Overrules what columns are taken for: a dict from names to "states", "binned", '
    '"continuous" or "left out".',
    "missing": "The values that mean a gap: a list for all columns, or a dict of lists by column.",
    "weights": "One number per row, or the name of a column. A weight of 2 counts a row twice.",
    "target": "The column that bins should predict. None means all of them.",
    "unknown": 'What a label that the model has never seen is: an "error", or a "gap".',
}


class TableOptions(TypedDict, total=False):
    """The keywords of `prepare`, which every learner takes too."""

    kind: Annotated[str | None, Option(None, TABLE["kind"])]
    bins: Annotated[Any, Option(None, TABLE["bins"])]
    types: Annotated[Mapping[Name, str] | None, Option(None, TABLE["types"])]
    missing: Annotated[Any, Option(None, TABLE["missing"])]
    weights: Annotated[Any, Option(None, TABLE["weights"])]
    target: Annotated[Name, Option(None, TABLE["target"])]


def prepare(
    data: Any,
    *,
    kind: str | None = None,
    bins: Any = None,
    types: Mapping[Name, str] | None = None,
    missing: Any = None,
    weights: Any = None,
    target: Name = None,
) -> Table:
    """Decide what each column of a DataFrame or file is, and encode it.

    `kind` says whether numbers are binned ("discrete") or stay continuous ("gaussian", "mixed").
    `bins` is a count, "auto", "quantile", "width", a method with a count, a list of edges, or a
    dict of these by column. `types` overrules decisions: "states", "binned", "continuous" or
    "left out", by column. `missing` lists the values that mean a gap, for all columns or by column.
    `weights` is one number per row, or the name of a column. Bins keep what numbers say about
    `target`, if given, and otherwise about all columns. A `Table` has been decided already.

    >>> table = prepare({"size": [1.5, 2.5, 7.0, 9.5], "sold": ["no", "no", "yes", "yes"]})
    >>> [column.states for column in table.columns]
    [('< 5', '>= 5'), ('no', 'yes')]
    """
    if isinstance(data, Table):
        return _weighted(data, weights)
    kind = "discrete" if kind is None else kind
    check_choice("kind", kind, KINDS)
    source = as_source(data, missing)
    names = list(source.cells)
    if not names or not len(source.index):
        raise PGMError(f"The table is empty: it has no {'rows' if names else 'columns'}.")
    chosen, rules, usual_rule = _choices(names, types, bins, target)
    columns: dict[Name, Column] = {}
    if _is_name(weights):
        columns[weights] = Column(weights, "left out", reason="It holds the row weights.")
    weights = _row_weights(weights, source)
    counts = _as_row_counts(weights)
    values: dict[Name, Array] = {}
    pending = []
    for name in (name for name in names if name not in columns):
        cells = source.cells.pop(name)  # A large file is then never held in both forms.
        markers = source.markers.get(name, ())
        if isinstance(cells, pd.Categorical) and chosen.get(name, "states") == "states":
            column, values[name] = _categorical(name, cells, markers)
        else:
            column = decide(name, cells, kind, chosen.get(name), markers, counts)
            if column.kind == "binned":
                pending.append((column, cells, rules.get(name, usual_rule)))
            elif column.kind != "left out":
                values[name] = column.encode(cells, index=source.index)
            if note := lookalike_note(column):
                source.notes.append(note)
        columns[name] = column
    if kind == "gaussian":
        _refuse_discrete(columns.values())
    if pending:
        discrete = {name: codes for name, codes in values.items() if columns[name].is_discrete}
        columns |= add_bins(pending, discrete, len(source.index), counts, target)
        for column, cells, _ in pending:
            values[column.name] = columns[column.name].encode(cells, index=source.index)
    table = _table([columns[name] for name in names], values, source, weights)
    if not table.columns:
        reasons = (f"{column.name!r}: {column.reason}" for column in table.left_out[:3])
        raise PGMError(f"No column is left to learn from. {' '.join(reasons)}")
    return table


def encode(
    data: Any,
    columns: Iterable[Column],
    *,
    unknown: Unknown = "error",
    absent: Literal["error", "gap"] = "error",
    missing: Any = None,
    weights: Any = None,
) -> Table:
    """Encode new rows as `columns` say. `unknown` is for unseen states, `absent` for columns.

    >>> encode({"size": [0, 100]}, prepare({"size": [1.5, 2.5, 7.0, 9.5]}).columns).values
    (array([0, 1], dtype=int8),)
    """
    check_choice("value of unknown=", unknown, get_args(Unknown))
    check_choice("value of absent=", absent, get_args(Unknown))
    columns = tuple(columns)
    kept = [column for column in columns if column.kind != "left out"]
    if isinstance(data, Table):
        own = {column.name: column.states for column in data.columns}
        if all(own.get(column.name) == column.states for column in kept):
            return _weighted(data.select(column.name for column in kept), weights)
        data, weights = data.to_frame(), data.weights if weights is None else weights
    source = as_source(data, missing, columns)
    weights = _row_weights(weights, source)
    values = {}
    for column in kept:
        if column.name in source.cells:
            if markers := source.markers.get(column.name):
                column = replace(column, missing=column.missing + markers)
            values[column.name] = column.encode(
                source.cells.pop(column.name), unknown, source.index
            )
        elif absent == "gap":
            gap = code_type(len(column.states)).type(GAP) if column.is_discrete else np.nan
            values[column.name] = np.full(len(source.index), gap)
        else:
            others = [*values, *source.cells]
            raise PGMError(f"The rows have no column {column.name!r}, only {listing(others)}.")
    return _table(columns, values, source, weights)


def _choices(
    names: list[Name], types: Mapping[Name, str] | None, bins: Any, target: Name
) -> tuple[dict[Name, str], dict[Name, Rule], Rule]:
    """The kinds and the bins that the user chose by column, and the bins of the other columns."""
    if not isinstance(types, Mapping | None):
        raise PGMError(f"types must be a dict from column names to types, not {types!r}.")
    by_column = isinstance(bins, Mapping)
    rules = {name: Rule.of(rule) for name, rule in bins.items()} if by_column else {}
    chosen = dict.fromkeys(rules, "binned") | dict(types or {})
    for name, choice in chosen.items():
        check_choice("column", name, names)
        check_choice("type", choice, get_args(Kind))
    if target is not None:
        check_choice("column", target, names)
    return chosen, rules, Rule.of(None if by_column else bins)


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
    return Column(
        name, "states", states, (), "Categorical, taken as it is.", (), markers
    ), cells.codes


def _refuse_discrete(columns: Iterable[Column]) -> None:
    if names := [column.name for column in columns if column.is_discrete]:
        raise PGMError(
            f"kind='gaussian' needs numbers in every column, but these are discrete: "
            f"{listing(names)}. Use kind='mixed', or leave them out."
        )


def _is_name(weights: Any) -> bool:
    return isinstance(weights, str | int)


def _row_weights(weights: Any, source: Source) -> Array | None:
    if _is_name(weights):
        if weights not in source.cells:
            raise errors.unknown("column", weights, source.cells, "for the weights")
        weights = expanded(source.cells[weights])
    elif isinstance(weights, pd.Series) and weights.index.is_unique:
        weights = weights.loc[source.index] if source.index.isin(weights.index).all() else weights
    return None if weights is None else check_weights(weights, len(source.index))


def _as_row_counts(weights: Array | None) -> Array | None:
    """Weights that average at least 1, so that shares summing to 1 do not look like one row."""
    return None if weights is None else weights / min(1, weights[weights > 0].mean())


def _weighted(table: Table, weights: Any) -> Table:
    if weights is None or (_is_name(weights) and table.weights is not None):
        return table
    return replace(table, weights=check_weights(weights, table.n_rows))


def _table(
    columns: Iterable[Column], values: dict[Name, Array], source: Source, weights: Array | None
) -> Table:
    kept = tuple(column for column in columns if column.kind != "left out")
    return Table(
        kept,
        tuple(values[column.name] for column in kept),
        source.index,
        weights,
        tuple(column for column in columns if column.kind == "left out"),
        tuple(source.notes),
    )
