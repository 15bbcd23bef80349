"""Taking in a DataFrame, whose text may spell numbers as a file's does."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, listing
from pgm.core.types import Array, Label, Name
from pgm.data.cells import Ambiguous, Cells, Coded, cells_of, coded
from pgm.data.column import Column
from pgm.data.column_types import FEW_VALUES, are_mostly_numbers
from pgm.data.io.readings import Readings, narrowed, shared_mark, takes_numbers
from pgm.data.spelling import is_code, read_amount

_VALUES_LOOKED_AT = 20
_LONG = 5000


def frame_cells(frame: pd.DataFrame) -> dict[Name, Cells]:
    """The columns by name, not copied."""
    cells = {name: cells_of(values) for name, values in frame.items()}
    if len(cells) < frame.shape[1]:
        repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
        raise PGMError(f"The table has duplicate column names: {listing(repeated)}. Rename them.")
    return cells


def with_amounts_read(
    cells: dict[Name, Cells],
    known: Mapping[Name, Column],
    markers: Mapping[Name, tuple[Label, ...]],
) -> dict[Name, Cells]:
    """The columns, with numbers for text such as "1.200 €" that only a whole column explains.

    A column of few values keeps its labels, unless a model has numbers there.
    """
    result, columns = dict(cells), {}
    for name, own in cells.items():
        model = known[name] if name in known and known[name].kind != "left out" else None
        if _holds_text(own) and (model is None or takes_numbers(model)):
            with suppress(TypeError):  # Cells that hold lists are dealt with later.
                if _is_free_text(own):
                    continue
                result[name] = coded(own)
                if readings := _readings(result[name], model, markers.get(name, ())):
                    columns[name] = readings
    shown = shared_mark(readings.fitting_marks(readings.numeric) for readings in columns.values())
    for name, readings in columns.items():
        try:
            result[name] = _as_numbers(result[name], readings, shown, markers.get(name, ()))
        except PGMError as error:
            result[name] = Ambiguous(result[name], name, error)
    return result


def _holds_text(cells: Cells) -> bool:
    values = cells.distinct if isinstance(cells, Coded) else cells
    return not isinstance(values, pd.Categorical) and values.dtype.kind in "OU"


def _is_free_text(cells: Cells) -> bool:
    """A look at its first rows spares a long column, which may never be used, from being coded."""
    if isinstance(cells, Coded) or len(cells) < _LONG:
        return False
    start = coded(cells[: _VALUES_LOOKED_AT * 5]).distinct
    return len(start) >= _VALUES_LOOKED_AT and not _has_amounts(start)


def _has_amounts(distinct: Array) -> bool:
    return any(read_amount(str(own).strip()) for own in distinct[:_VALUES_LOOKED_AT])


def _readings(cells: Coded, model: Column | None, markers: tuple[Label, ...]) -> Readings | None:
    """What the texts may spell, if the column is one of numbers."""
    if model is None and (len(cells.distinct) <= FEW_VALUES or not _has_amounts(cells.distinct)):
        return None
    labels = {*map(str, markers), *(model.states + model.pooled + model.missing if model else ())}
    is_text = np.array([isinstance(own, str) and own not in labels for own in cells.distinct], bool)
    texts = [own.strip() if text else "" for own, text in zip(cells.distinct, is_text, strict=True)]
    readings = Readings(texts, ".,")
    is_number = np.array([isinstance(own, int | float) for own in cells.distinct], bool)
    if model or (are_mostly_numbers(readings.numeric | is_number) and not any(map(is_code, texts))):
        return readings
    return None


def _as_numbers(cells: Coded, readings: Readings, shown: str, markers: tuple[Label, ...]) -> Coded:
    mark = readings.mark(shown, ",")
    if mark == "." and not readings.is_special.any():
        return cells  # Each text says what it is, and may yet be wanted as a label.
    has_plain = any(
        isinstance(own, int | float) and own not in (0, *markers) for own in cells.distinct
    )
    readings.check_units(readings.numeric, has_plain)
    numbers = readings.numbers[mark]
    is_read = ~np.isnan(numbers)
    values = narrowed(numbers) if is_read.all() else np.where(is_read, numbers, cells.distinct)
    return Coded(values, cells.codes).merged()
