"""What a file's texts stand for: numbers, truth values, labels or gaps."""

from collections.abc import Mapping

import numpy as np

from pgm.core.errors import PGMError, listing
from pgm.core.types import Array, Label, Name
from pgm.data.cells import GAP, Cells, Coded, Source, coded, objects
from pgm.data.column import Column
from pgm.data.column_types import FEW_VALUES, are_mostly_numbers
from pgm.data.io.rows import advice
from pgm.data.io.text_column import TextColumn
from pgm.data.spelling import BOOLEANS, FILE_MARKERS, MARKERS, is_code, read_numbers

_USUAL_GAPS = frozenset({"", "?"})


class Interpreter:
    """Reads each column in the light of the whole file: its decimal mark, and its gap markers.

    `decimals` holds the marks that the file may use. Where its numbers do not tell which it does,
    its `separator` may. `missing` has the user's own markers.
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
        self._readings = {
            name: {mark: read_numbers(column.texts, mark) for mark in column.decimal or decimals}
            for name, column in columns.items()
        }
        self._marks = {name: self._fitting_marks(name, column) for name, column in columns.items()}
        shown = {
            marks
            for name, marks in self._marks.items()
            if len(marks) == 1 and not self._may_be_lists(name, columns[name], marks)
        }
        self._decimal = shown.pop() if len(shown) == 1 else ""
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
        if known is None:
            values = self._typed(name, column, texts, kept)
            self._tell(source, name, column, gaps)
        else:
            mark = self._mark(name, column) if self._marks[name] else self._decimal or "."
            values = objects([known.parse(text, mark) for text in texts])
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
        readings = self._readings[name].items()
        return "".join(
            mark for mark, read in readings if filled.any() and not np.isnan(read[filled]).any()
        )

    def _may_be_lists(self, name: Name, column: TextColumn, mark: str) -> bool:
        """Among few values in a comma-separated file, "1,2" is as likely to be two choices."""
        in_doubt = mark == self._separator and len(self._readings[name]) > 1
        return in_doubt and len(column.texts) <= FEW_VALUES

    def _mark(self, name: Name, column: TextColumn) -> str:
        """The decimal mark under which most of the column's texts are numbers."""
        readings = self._readings[name]
        unread = {mark: np.isnan(numbers).sum() for mark, numbers in readings.items()}
        best = [mark for mark in readings if unread[mark] == min(unread.values())]
        differ = np.flatnonzero(
            np.nan_to_num(readings[best[0]]) != np.nan_to_num(readings[best[-1]])
        )
        if not len(differ):
            return best[0]
        example = column.texts[differ[0]]
        if self._decimal:
            return self._decimal
        if self._separator == "," or (self._separator != ";" and "," not in example):
            return "."
        raise PGMError(
            f"In column {name!r}, {example} could be {readings['.'][differ[0]]:g} or "
            f"{readings[','][differ[0]]:g}. Say which decimal mark the file uses: "
            f"{advice('decimal', ',')}."
        )

    def _typed(self, name: Name, column: TextColumn, texts: Array, kept: Array) -> Array:
        if column.decimal:
            return texts
        if len(texts) and all(text.lower() in BOOLEANS for text in texts):
            return objects([BOOLEANS[text.lower()] for text in texts])
        numeric = np.any([~np.isnan(read[kept]) for read in self._readings[name].values()], axis=0)
        if not (numeric.all() or are_mostly_numbers(numeric)) or any(map(is_code, texts)):
            return texts
        mark = self._mark(name, column)
        if self._may_be_lists(name, column, mark):
            return texts
        numbers = self._readings[name][mark][kept]
        if not np.isnan(numbers).any():
            return _narrowed(numbers)
        if not are_mostly_numbers(~np.isnan(numbers)):
            return texts
        return np.where(np.isnan(numbers), texts, numbers.astype(object))

    def _tell(self, source: Source, name: Name, column: TextColumn, gaps: frozenset[str]) -> None:
        if name in self._missing:
            return
        if markers := sorted(gaps - _USUAL_GAPS):
            source.markers[name] = tuple(markers)
        present = MARKERS.intersection(column.texts)
        if taken := sorted(present & gaps):
            source.notes.append(f"In {name!r}, {listing(taken)} was read as a gap.")
        if labels := sorted((present & FILE_MARKERS) - gaps):
            source.notes.append(
                f"In {name!r}, {listing(labels)} was read as a label. If it is a gap, pass "
                f"missing={labels}."
            )


def _narrowed(numbers: Array) -> Array:
    whole = (abs(numbers) < 2**53).all() and (numbers == numbers.round()).all()
    return numbers.astype(np.int64) if whole else numbers


def _merged(values: Array, codes: Array, column: TextColumn) -> Cells:
    """The column's cells, with texts that stand for one value joined."""
    distinct, positions = coded(values)
    cells = Coded(values, codes)
    if len(distinct) < len(values):
        cells = Coded(distinct, cells.spread(positions, GAP))
    if not column.decimal:
        return cells
    if not len(values):
        return _narrowed(column.numbers)
    return np.where(codes == GAP, column.numbers, cells.spread(cells.distinct, None))
