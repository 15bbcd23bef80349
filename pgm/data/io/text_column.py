"""Collecting a column of text block by block, in as little memory as it allows."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count, islice

import numpy as np

from pgm.core.types import Array
from pgm.data.cells import GAP, Coded, code_type, objects
from pgm.data.io.grid import Texts
from pgm.data.io.packed import factorized
from pgm.data.io.readings import Readings
from pgm.data.io.workbook import Stored
from pgm.data.spelling import any_code, are_mostly_words, read_numbers, tidied

_MOST_TEXTS = 2**12  # Past this many spellings, a column of numbers keeps only the numbers.


class TextColumn:
    """The distinct texts of a column, and one small code per row.

    A column of many different numbers turns into floats as it is read. `marks` then has those of
    the `decimals` that fit (whole numbers fit both), `numbers` holds what reads alike under them,
    and only the other cells have texts and codes. That is judged after a multiple of `stride` rows,
    so that it does not matter how many come at once.
    """

    def __init__(self, decimals: str = "", stride: int = 1) -> None:
        self.decimals, self._stride = decimals, stride
        self.marks, self.is_short = "", False
        self._clear()

    def _clear(self) -> None:
        self._positions: defaultdict[str, int] = defaultdict(count().__next__)
        self._written: list[str] = []
        self._type = code_type(0)
        # One growing buffer goes back to the system when freed; many small arrays may not.
        self._codes, self._numbers = bytearray(), bytearray()

    @property
    def n_bytes(self) -> int:
        """Roughly the memory in use."""
        return len(self._codes) + len(self._numbers) + 120 * len(self._written)

    @property
    def codes(self) -> Array:
        return np.frombuffer(self._codes, self._type)

    @property
    def numbers(self) -> Array:
        return np.frombuffer(self._numbers)

    @cached_property
    def texts(self) -> list[str]:
        """The tidied texts that the codes refer to, once all rows are in."""
        return tidied(self._written)

    @property
    def is_tidy(self) -> bool:
        """Whether tidying changed no text, so that `texts` are distinct too."""
        return self.texts == self._written

    @property
    def as_written(self) -> Coded:
        """The cells as they are in the file, if the column had no `decimals` to try."""
        return Coded(objects(list(map(str, self._written))), self.codes)

    def readings(self, decimals: str) -> Readings:
        """The numbers that `texts` may spell, if the file uses one of these decimal marks."""
        stored = [type(text) is Stored for text in self._written]
        return Readings(self.texts, self.marks or decimals, np.array(stored, bool))

    def take(self, marks: str, numbers: Array, is_whole: bool) -> bool:
        """Start as floats, unless these first numbers are so few that codes would save room."""
        is_many = (
            len(numbers) > _MOST_TEXTS and len(np.unique(numbers[: 16 * _MOST_TEXTS])) > _MOST_TEXTS
        )
        if is_many or is_whole:
            self.marks, self.is_short = marks, not is_many
        return bool(self.marks)

    def extend(self, cells: Texts, plain: Array | None = None) -> None:
        """Add the cells of some more rows, with their `plain_numbers` if those have been read."""
        if not self.marks:
            texts, places = factorized(cells)
            self._append(self._codes_of(texts), places)
            self._try_numbers(is_whole=False)
            return
        numbers = np.full(len(cells), np.nan) if plain is None else plain
        rows, codes = np.isnan(numbers).nonzero()[0], np.full(len(cells), GAP, np.int32)
        if len(rows):
            texts, places = factorized(cells if plain is None else cells[rows])
            read = self._read(texts)
            numbers[rows], codes[rows] = read[places], self._codes_of_others(texts, read)[places]
        self._numbers += numbers.data
        self._append(codes)

    def finish(self, cells: Array | None) -> None:
        """Take note that all rows are in. If they come only now, as `cells`, none is looked up."""
        if cells is not None:
            texts, places = factorized(cells)
            if isinstance(places, slice):
                self.extend(texts)
            else:
                self._written = list(texts)
                self._append(places)
        self._try_numbers(is_whole=True)

    def ends_in_its_sum(self) -> bool:
        """Whether the last cell is a number that the others add up to."""
        for read in Readings(tidied(self._written), ".,").numbers.values():
            numbers = Coded(read, self.codes).spread(read, np.nan)
            if self.marks:
                numbers = np.where(self.codes == GAP, self.numbers, numbers)
            others = numbers[:-1][np.isfinite(numbers[:-1])]
            if len(others) > 1 and numbers[-1] and np.isclose(others.sum(), numbers[-1], 1e-3, 0):
                return True
        return False

    def drop_last(self) -> None:
        """Forget the last row."""
        if self.codes[-1] > self.codes[:-1].max():
            self._written.pop()
        del self._codes[-self._type.itemsize :], self._numbers[-8:]

    def _read(self, texts: Sequence[str]) -> Array:
        first, *others = (read_numbers(texts, mark) for mark in self.marks)
        return np.where(first == others[0], first, np.nan) if others else first

    def _codes_of(self, texts: Sequence[str]) -> Array:
        positions = self._positions
        codes = np.fromiter(map(positions.__getitem__, texts), np.intp, len(texts))
        self._written += [*islice(reversed(positions), len(positions) - len(self._written))][::-1]
        return codes

    def _codes_of_others(self, texts: Sequence[str], numbers: Array) -> Array:
        codes, is_other = np.full(len(texts), GAP), np.isnan(numbers)
        codes[is_other] = self._codes_of(list(compress(texts, is_other.tolist())))
        return codes

    def _append(self, codes: Array, places: Array | slice = slice(None)) -> None:
        if (wider := code_type(len(self._written))) != self._type:
            self._codes, self._type = bytearray(self.codes.astype(wider)), wider
        self._codes += codes.astype(self._type)[places].data

    def _try_numbers(self, is_whole: bool) -> None:
        if len(self._written) <= _MOST_TEXTS or self.marks or not self.decimals:
            return
        codes = self.codes
        n_rows = ((codes >= _MOST_TEXTS).argmax() // self._stride + 1) * self._stride
        if n_rows > len(codes) and not is_whole:
            return
        texts, decimals, self.decimals = self._written, self.decimals, ""
        first = texts[: int(codes[:n_rows].max()) + 1]
        if are_mostly_words(first):
            return
        readings = [read_numbers(first, decimal) for decimal in decimals]
        shares = [np.isfinite(numbers).mean() for numbers in readings]
        tied = shares[0] == shares[-1] and not np.array_equal(readings[0], readings[-1], True)
        if max(shares) < 0.9 or tied or any_code(map(str.strip, first)):
            return
        self._clear()
        self.marks = "".join(compress(decimals, [share == max(shares) for share in shares]))
        numbers = self._read(texts)
        self._numbers += numbers[codes].data
        self._append(self._codes_of_others(texts, numbers), codes)
