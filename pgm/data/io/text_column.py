"""Collecting a column of text block by block, in as little memory as it allows."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import count

import numpy as np

from pgm.core.types import Array
from pgm.data.cells import GAP, Coded, code_type, objects
from pgm.data.io.readings import Readings
from pgm.data.io.workbook import Stored
from pgm.data.spelling import is_code, read_numbers, tidy

_MOST_TEXTS = 2**12  # Past this many spellings, a column of numbers keeps only the numbers.


class TextColumn:
    """The distinct texts of a column, and one small code per row.

    A column of many different numbers turns into floats as it is read. `numbers` then holds them,
    `decimal` is the mark they were written with, and only the other cells have texts and codes.
    """

    def __init__(self, decimals: str, keep_text: bool) -> None:
        self.decimal = ""
        self._decimals = "" if keep_text else decimals
        self._positions: defaultdict[str, int] = defaultdict(count().__next__)
        self._type = code_type(0)
        # One growing buffer goes back to the system when freed; many small arrays may not.
        self._codes, self._numbers = bytearray(), bytearray()

    @property
    def n_bytes(self) -> int:
        """Roughly the memory in use."""
        return len(self._codes) + len(self._numbers) + 120 * len(self._positions)

    @property
    def codes(self) -> Array:
        return np.frombuffer(self._codes, self._type)

    @property
    def numbers(self) -> Array:
        return np.frombuffer(self._numbers)

    @cached_property
    def texts(self) -> list[str]:
        """The tidied texts that the codes refer to, once all rows are in."""
        return [tidy(text) for text in self._positions]

    @property
    def as_written(self) -> Coded:
        """The cells as they are in the file, if the column was told to keep its text."""
        return Coded(objects([str(text) for text in self._positions]), self.codes)

    def readings(self, decimals: str) -> Readings:
        """The numbers that `texts` may spell, if the file uses one of these decimal marks."""
        stored = [type(text) is Stored for text in self._positions]
        return Readings(self.texts, self.decimal or decimals, np.array(stored, bool))

    def extend(self, cells: Sequence[str]) -> None:
        """Add the cells of some more rows."""
        if self.decimal:
            numbers = read_numbers(cells, self.decimal)
            others = np.flatnonzero(np.isnan(numbers)).tolist()
            codes = np.full(len(cells), GAP)
            codes[others] = [self._positions[cells[row]] for row in others]
            self._numbers += numbers.tobytes()
        else:
            codes = np.fromiter(map(self._positions.__getitem__, cells), np.intp, len(cells))
        if (wider := code_type(len(self._positions))) != self._type:
            self._codes, self._type = bytearray(self.codes.astype(wider)), wider
        self._codes += codes.astype(self._type).tobytes()
        if self._decimals and len(self._positions) > _MOST_TEXTS:
            self._try_numbers()

    def ends_in_its_sum(self) -> bool:
        """Whether the last cell is a number that the others add up to."""
        for read in Readings([tidy(text) for text in self._positions], ".,").numbers.values():
            numbers = self.numbers if self.decimal else read[self.codes]
            others = numbers[:-1][np.isfinite(numbers[:-1])]
            if len(others) > 1 and numbers[-1] and np.isclose(others.sum(), numbers[-1], 1e-3, 0):
                return True
        return False

    def drop_last(self) -> None:
        """Forget the last row."""
        if self.codes[-1] > self.codes[:-1].max():
            self._positions.popitem()
        del self._codes[-self._type.itemsize :], self._numbers[-8:]

    def _try_numbers(self) -> None:
        texts, decimals, self._decimals = list(self._positions), self._decimals, ""
        readings = [read_numbers(texts, decimal) for decimal in decimals]
        shares = [np.isfinite(numbers).mean() for numbers in readings]
        best = int(np.argmax(shares))
        tied = shares[0] == shares[-1] and not np.array_equal(readings[0], readings[-1], True)
        if shares[best] < 0.9 or tied or any(is_code(text.strip()) for text in texts):
            return
        cells = [texts[code] for code in self.codes.tolist()]
        self._positions, self._codes = defaultdict(count().__next__), bytearray()
        self.decimal = decimals[best]
        self.extend(cells)
