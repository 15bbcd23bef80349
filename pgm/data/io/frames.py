"""Taking in a DataFrame, whose text may spell numbers as a file's does."""

from collections.abc import Collection, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, listing
from pgm.core.types import Array, Label, Name
from pgm.data.cells import UNREAD, Ambiguous, Cells, Coded, Notation, Source, coded
from pgm.data.column import Column
from pgm.data.column_types import FEW_VALUES, are_mostly_numbers
from pgm.data.io.readings import Readings, narrowed, shared_mark
from pgm.data.slips import headings_for
from pgm.data.spelling import is_code, read_amount

_VALUES_LOOKED_AT = 20
_LONG = 5000


def frame_cells(frame: pd.DataFrame, only: Collection[Name] | None = None) -> dict[Name, Cells]:
    """The columns by name, not copied. Those that `only` does not need are `UNREAD`."""
    names = frame.columns.tolist()
    wanted = headings_for(only, names)
    # Each public way to the cells (items, iloc, to_numpy) takes longer than all the rest of a
    # question about one wide row.
    array_at = frame._get_column_array
    cells = {name: array_at(at) if name in wanted else UNREAD for at, name in enumerate(names)}
    if len(cells) < frame.shape[1]:
        repeated = frame.columns[frame.columns.duplicated()].unique().tolist()
        raise PGMError(f"The table has duplicate column names: {listing(repeated)}. Rename them.")
    return cells


def read_amounts(source: Source, known: Mapping[Name, Column]) -> None:
    """Put numbers in place of text such as "1.200 €", which only a whole column explains.

    A column of few values keeps its labels, unless a model has numbers there.
    """
    cells, columns = source.cells, {}
    for name, own in cells.items():
        model = known.get(name)
        if model and model.kind == "left out":
            model = None
        if (model and not model.takes_numbers) or not _holds_text(own):
            continue
        with suppress(TypeError):  # Cells that hold lists are dealt with later.
            if not _is_free_text(own):
                cells[name] = coded(cells[name])
                if readings := _readings(cells[name], model, source.markers.get(name, ())):
                    columns[name] = readings
    shown = shared_mark(readings.fitting_marks(readings.numeric) for readings in columns.values())
    for name, readings in columns.items():
        try:
            _read_column(source, name, readings, shown, known.get(name))
        except PGMError as error:
            cells[name] = Ambiguous(cells[name], name, error)
        source.is_open |= readings.is_open


def _holds_text(cells: Cells) -> bool:
    values = cells.distinct if isinstance(cells, Coded) else cells
    return (
        cells is not UNREAD and not isinstance(values, pd.Categorical) and values.dtype.kind in "OU"
    )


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


def _read_column(
    source: Source, name: Name, readings: Readings, shown: str, model: Column | None
) -> None:
    cells, markers = source.cells[name], source.markers.get(name, ())
    kept = Notation(model.decimal, model.unit) if model else Notation()
    # Text in a DataFrame is as it was typed, so the model's mark outweighs the usual one.
    mark = readings.mark(shown, "" if kept.decimal else ",", kept=kept.decimal)
    if mark == "." and not readings.is_special.any():
        return  # Each text says what it is, and may yet be wanted as a label.
    has_plain = any(
        isinstance(own, int | float) and own not in (0, *markers) for own in cells.distinct
    )
    readings.check_units(readings.numeric, has_plain, kept.unit)
    numbers = readings.numbers[mark]
    is_read = ~np.isnan(numbers)
    values = narrowed(numbers) if is_read.all() else np.where(is_read, numbers, cells.distinct)
    source.cells[name] = Coded(values, cells.codes).merged()
    source.notations[name] = readings.notation(mark, shown, is_read)
