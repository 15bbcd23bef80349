"""From the user's rows to a `Table`, and from filled gaps back to the user's rows."""

import contextlib
from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, listing
from pgm.core.notes import warn
from pgm.core.options import Default
from pgm.core.types import Array, Name
from pgm.data.column import GAP, Column, Unknown
from pgm.data.interventions import remembered_masks
from pgm.data.io.read import as_source
from pgm.data.prepare import encode, named_in
from pgm.data.schema import Schema
from pgm.data.table import Table
from pgm.data.typical_values import stand_ins, within_bounds
from pgm.inference.rows import Rows


class RowOptions(TypedDict, total=False):
    """The keywords of a question about each of many rows."""

    unknown: Annotated[Unknown, Default("error")]
    missing: Any
    n_jobs: int | None


def read_rows(rows: Any, schema: Schema, ignored: Name = None, **options: Any) -> Table:
    """The rows, encoded. A variable with no column is all gaps."""
    options.pop("n_jobs", None)
    if not isinstance(rows, Table):
        wanted = [*schema.in_use, *named_in(options)]
        rows = as_source(rows, options.get("missing"), schema.values(), wanted)
    headings = rows.names if isinstance(rows, Table) else list(rows.cells)
    if isinstance(rows, Table) and ignored is not None and ignored not in headings:
        rows = rows.with_hidden([schema[ignored]])  # The others then need no encoding again.
    if schema.masks and not isinstance(rows, Table):
        options["intervened"] = remembered_masks(schema, headings)
    table = encode(rows, schema, absent="gap", ignored=ignored, **options)
    if {*headings}.isdisjoint(schema.variables) and not schema.keys() >= {*headings}:
        raise PGMError(
            f"None of the columns {listing(headings)} is a variable. The network has "
            f"{listing(schema.variables)}."
        )
    return table


def warn_if_set(table: Table) -> None:
    """For answers that take every value in a row as seen."""
    if table.intervened:
        warn(
            f"Experiments set {listing(table.intervened)} in some of these rows, but those values "
            "are taken as observed, and so as evidence about their causes. Ask about such rows "
            "with do=."
        )


def impute_values(rows: Rows, columns: Mapping[int, Column]) -> None:
    """Fill the gaps of these variables, by number, but never with a state that means no value."""
    barred = {at: column.non_values for at, column in columns.items() if column.non_values}
    asked = rows.take(np.arange(rows.codes.shape[1])) if barred else rows
    rows.impute(list(columns))
    is_settled = not barred
    while not is_settled:
        is_settled = True
        for at, states in barred.items():
            if len(wrong := np.flatnonzero((asked[at] == GAP) & np.isin(rows[at], states))):
                chances = asked.take(wrong).posteriors(at)
                chances[:, states] *= 1e-300  # They remain for a row in which nothing else can be.
                asked[at][wrong] = chances.argmax(axis=1)
                (again := asked.take(wrong)).impute(list(columns))
                rows.codes[:, wrong], rows.values[:, wrong] = again.codes, again.values
                is_settled = False


def with_gaps_filled(frame: pd.DataFrame, table: Table, filled: Table) -> pd.DataFrame:
    """A copy of the rows in which each of the table's gaps has its value in `filled`."""
    result = frame.copy()
    for column, values in zip(filled.columns, filled.values, strict=True):
        gaps = table.gaps(table.position(column.name))
        if column.name in frame and gaps.any():
            result[column.name] = _filled_column(frame[column.name], column, values, gaps)
    return result


def _filled_column(raw: pd.Series, column: Column, values: Array, gaps: Array) -> pd.Series:
    """Each state that fills a gap is written and checked once, however many gaps it fills."""
    if column.is_discrete:
        picks, meant = pd.factorize(values[gaps])
        fillings = stand_ins(column, raw)[meant]
    else:
        picks, meant = np.arange(gaps.sum()), within_bounds(column, values[gaps])
        fillings = meant
    if raw.dtype == fillings.dtype == np.float64:
        cells = raw.to_numpy(copy=True)
        cells[gaps] = fillings
        return pd.Series(cells, raw.index, copy=False)
    with contextlib.suppress(TypeError, ValueError):  # The type may not hold the new values.
        wider = raw
        if isinstance(raw.dtype, pd.CategoricalDtype):
            known = set(raw.dtype.categories)
            if new := [own for own in dict.fromkeys(fillings) if own not in known]:
                labels = [*raw.dtype.categories, *new]
                wider = raw.astype(pd.CategoricalDtype(labels, raw.dtype.ordered))
        typed = pd.Series(fillings, dtype=object).astype(wider.dtype)
        if np.allclose(column.encode(typed), meant, rtol=1e-6, atol=0):
            places = np.arange(len(raw))  # A sparse array cannot be written to.
            places[gaps] = len(raw) + picks
            return pd.concat([wider, typed], ignore_index=True).take(places).set_axis(raw.index)
    cells = raw.to_numpy(object, copy=True)
    cells[gaps] = fillings[picks]
    return pd.Series(cells, raw.index, dtype=object).infer_objects()
