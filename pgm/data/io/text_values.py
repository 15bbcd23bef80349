"""What a file's texts stand for: numbers, truth values, labels or gaps."""

import re
from collections.abc import Mapping

import numpy as np

from pgm.core.errors import PGMError, listing
from pgm.core.types import Array, Label, Name
from pgm.data.cells import GAP, Ambiguous, Cells, Coded, Source, objects
from pgm.data.column import Column
from pgm.data.column_types import FEW_VALUES, are_mostly_numbers
from pgm.data.io.readings import narrowed, shared_mark, takes_numbers
from pgm.data.io.text_column import TextColumn
from pgm.data.spelling import BOOLEANS, FILE_MARKERS, MARKERS, is_code, read_amount

_USUAL_GAPS = frozenset({"", "?"})
_MEASURE = re.compile(r"-?[\d.,]*\d ?([^\d\s.,]\S*)")


class Interpreter:
    """Reads each column in the light of the whole file: its decimal mark, and its gap markers.

    `decimals` holds the marks that the file may use. Where its numbers do not tell which it does,
    its `separator` may; a workbook's is "". `missing` has the user's own markers.
    """

    def __init__(
        self,
        columns: Mapping[Name, TextColumn],
        missing: Mapping[Name, tuple[Label, ...]],
        decimals: str,
        separator: str,
    ) -> None:
        self._missing = missing
        self._separator = separator
        self._readings = {name: column.readings(decimals) for name, column in columns.items()}
        self._marks = {name: self._fitting_marks(name, column) for name, column in columns.items()}
        self._decimal = shared_mark(
            marks
            for name, marks in self._marks.items()
            if columns[name].decimal or not self._readings[name].may_be_labels(marks, separator)
        )
        self._own_markers = {
            name: MARKERS.intersection(column.texts) if self._marks[name] else frozenset()
            for name, column in columns.items()
            if name not in missing
        }
        self._file_markers = FILE_MARKERS & frozenset().union(*self._own_markers.values())

    def add(self, source: Source, name: Name, column: TextColumn, known: Column | None) -> None:
        """Put the column's values in `source`. `known` is how a model reads this column."""
        gaps = self._gaps(name)
        if known is not None and name not in self._missing:
            gaps |= {str(marker) for marker in known.missing}
            gaps |= MARKERS if known.kind != "states" else frozenset()
            gaps = frozenset(text for text in gaps if not known.is_label(text))
        kept = np.array([text not in gaps for text in column.texts], bool)
        texts, codes = Coded(objects(column.texts), column.codes).only(kept)
        try:
            if known is None:
                self._tell(source, name, column, gaps)
                values = self._typed(source, name, column, texts, kept)
            else:
                values = self._parsed(name, known, texts, kept)
        except PGMError as error:
            source.cells[name] = Ambiguous(_merged(texts, codes, column), name, error)
        else:
            source.cells[name] = _merged(values, codes, column)

    def _gaps(self, name: Name) -> frozenset[str]:
        if name in self._missing:
            return frozenset(["", *map(str, self._missing[name])])
        return _USUAL_GAPS | self._file_markers | self._own_markers[name]

    def _fitting_marks(self, name: Name, column: TextColumn) -> str:
        """The decimal marks under which the column is all numbers and gaps."""
        if column.decimal:
            return column.decimal
        gaps = self._gaps(name) if name in self._missing else _USUAL_GAPS | MARKERS
        filled = np.array([text not in gaps for text in column.texts], bool)
        return self._readings[name].fitting_marks(filled)

    def _typed(
        self, source: Source, name: Name, column: TextColumn, texts: Array, kept: Array
    ) -> Array:
        readings = self._readings[name]
        if not column.decimal:
            if len(texts) and all(text.lower() in BOOLEANS for text in texts):
                return objects([BOOLEANS[text.lower()] for text in texts])
            numeric = readings.numeric[kept]
            if not (numeric.all() or are_mostly_numbers(numeric)) or any(map(is_code, texts)):
                return texts
        mark = readings.mark(self._decimal, self._separator)
        if not column.decimal and readings.may_be_labels(mark, self._separator):
            return texts
        readings.check_units(kept, beside_plain=bool(column.decimal))
        numbers = readings.numbers[mark][kept]
        is_read = ~np.isnan(numbers)
        if not (is_read.all() or column.decimal or are_mostly_numbers(is_read)):
            return texts
        if any(notation := readings.notation(mark, self._decimal, kept)):
            source.notations[name] = notation
        return (
            narrowed(numbers) if is_read.all() else np.where(is_read, numbers.astype(object), texts)
        )

    def _parsed(self, name: Name, known: Column, texts: Array, kept: Array) -> Array:
        readings = self._readings[name]
        is_label = np.array([known.is_label(text) for text in readings.texts], bool)
        mark = readings.mark(self._decimal, self._separator, kept & ~is_label, known.decimal)
        values = objects([known.parse(text, mark) for text in texts])
        if takes_numbers(known):
            readings.check_units(kept & ~is_label, kept=known.unit)
            numbers = readings.numbers[mark]
            unread = readings.is_special & ~is_label & ~np.isnan(numbers)
            values[unread[kept]] = numbers[kept & unread]
        return values

    def _tell(self, source: Source, name: Name, column: TextColumn, gaps: frozenset[str]) -> None:
        if name in self._missing:
            return
        if markers := sorted(gaps - _USUAL_GAPS):
            source.markers[name] = tuple(markers)
        if not self._marks[name] and (unit := _shared_unit(column.texts)):
            source.notes.append(
                f"In {name!r}, the numbers are typed with the unit {unit!r}, so they were read as "
                "text. To have numbers, move the unit to the heading."
            )
        present = MARKERS.intersection(column.texts)
        if taken := sorted(present & gaps):
            source.notes.append(f"In {name!r}, {listing(taken)} was read as a gap.")
        if labels := sorted((present & FILE_MARKERS) - gaps):
            source.notes.append(
                f"In {name!r}, {listing(labels)} was read as a label. If it is a gap, pass "
                f"missing={labels}."
            )


def _shared_unit(texts: list[str]) -> str:
    """A word after most of many numbers. A model does not store it, so it cannot be dropped."""
    found = [match[1] for text in texts[:100] if (match := _MEASURE.fullmatch(text))]
    is_shared = len(found) > max(FEW_VALUES, len(texts[:100]) / 2) and len(set(found)) == 1
    return found[0] if is_shared and read_amount(f"1 {found[0]}") is None else ""


def _merged(values: Array, codes: Array, column: TextColumn) -> Cells:
    """The column's cells, with texts that stand for one value joined."""
    cells = Coded(values, codes).merged()
    if not column.decimal:
        return cells
    if not len(values):
        return narrowed(column.numbers)
    if values.dtype == object:
        return np.where(codes == GAP, column.numbers, cells.spread(cells.distinct, None))
    return narrowed(np.where(codes == GAP, column.numbers, cells.spread(cells.distinct, 0)))
