"""The raw values that may fill a gap: one for each state, or any within a column's bounds."""

import datetime
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.types import Array
from pgm.data.cells import objects
from pgm.data.column import Column
from pgm.data.dates import ISO, moment_text

_DAY = 86_400.0
_LEAST_PILE = 5  # This many rows at an end, and 1% of all, show that nothing lies beyond it.


def with_bounds(column: Column, numbers: Array, adding: bool) -> Column:
    """A continuous column with the limits that its rows keep to: their sign, a floor or a cap."""
    if np.isnan(numbers).all():
        return column
    floor, ceiling = _floor(numbers), _floor(-numbers)
    ceiling = ceiling and -ceiling
    if adding:  # A limit stands until a row passes it.
        floor, ceiling = column.floor, column.ceiling
        if floor is not None and (numbers < floor).any():
            floor = 0.0 if np.nanmin(numbers) >= 0 else None
        if ceiling is not None and (numbers > ceiling).any():
            ceiling = 0.0 if np.nanmax(numbers) <= 0 else None
    return replace(column, floor=floor, ceiling=ceiling)


def within_bounds(column: Column, numbers: Array) -> Array:
    """The nearest numbers that a continuous column can hold."""
    return numbers.clip(-np.inf if column.floor is None else column.floor, column.ceiling)


def typical_numbers(column: Column) -> Array:
    """Each bin's median in the training rows. Where that is unknown, a number that it holds."""
    edges, found = column.edges, column.histogram
    medians = found.by_bin(found.medians, edges) if found else np.full(len(edges) + 1, np.nan)
    return np.where(np.isnan(medians), _by_edges(column), medians) if edges else medians


def stand_ins(column: Column, raw: pd.Series) -> Array:
    """A value for each state, written like the `raw` cells: numbers stay numbers."""
    values = objects(column.states)
    if column.kind != "binned":
        return values
    # Only objects need a look: for the others, the dtype says how values are written.
    cells = objects(raw.dropna().unique() if raw.dtype.kind == "O" else ())
    bins = column.states[: column.n_bins]
    names = raw.dtype.categories if isinstance(raw.dtype, pd.CategoricalDtype) else cells
    if any(isinstance(name, str) and name in bins for name in names):
        return values
    example = next(iter(cells[~np.isnan(column.numbers(cells))]), None)
    for code, number in enumerate(typical_numbers(column).tolist()):
        if not math.isnan(number):
            values[code] = _written(number, column.date_format, raw.dtype, example)
    return values


def _floor(numbers: Array) -> float | None:
    least = float(np.fmin.reduce(numbers))
    if (
        max(_LEAST_PILE, len(numbers) / 100)
        <= (numbers == least).sum()
        < np.isfinite(numbers).sum()
    ):
        return least
    return 0.0 if least >= 0 else None


def _by_edges(column: Column) -> Array:
    """An end bin may reach no further than its edge, so its number stays beside that."""
    edges = np.array(column.edges)
    units = [_DAY, 1.0] if column.date_format else 10.0 ** -np.arange(16)
    fitting = (own for own in units if np.allclose(edges, (edges / own).round() * own, 1e-14, 0))
    unit = next(fitting, np.abs(edges).max() / 1000)
    inner = edges[:-1] + np.floor(np.diff(edges) / unit / 2) * unit
    lowest = min(float(f"{edges[0] - unit:.15g}"), np.nextafter(edges[0], -np.inf))
    return np.array([lowest, *inner, edges[-1]])


def _written(number: float, date_format: str, dtype: Any, example: Any) -> Any:
    if dtype.kind == "m" or isinstance(example, datetime.timedelta):
        return pd.Timedelta(seconds=number)
    if not date_format:
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    moment = pd.Timestamp(np.datetime64(int(number), "s"))
    if zone := getattr(dtype, "tz", None) or getattr(example, "tzinfo", None):
        return moment.tz_localize("UTC").tz_convert(zone)
    if isinstance(dtype, pd.PeriodDtype):
        return moment.to_period(dtype.freq)
    if type(example) is datetime.date:
        return moment.date()
    if isinstance(example, str) or (example is None and dtype.kind != "M" and date_format != ISO):
        return moment_text(number) if date_format == ISO else moment.strftime(date_format)
    return moment
