"""The distinct texts and the plain numbers among cells that are packed as bytes."""

import io
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.types import Array
from pgm.data.io.grid import Texts

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_OTHER = 0x80  # the bit that marks a byte of no plain number
_DIGIT = 0x10  # Among the bytes of a plain number, only digits have this bit.
_NEXT, _LAST = 0xFE, 0xFF  # These are never in UTF-8, so they can end a cell and a line.
_LAST_AS_ZERO = bytes.maketrans(bytes([_LAST]), b"\0")
_FEW_CELLS = 50
_PER_LINE = 8
_EACH_BYTE = 0x0101010101010101
_BATCH_CELLS = 2**17
_ROUNDS_LAST_DIGIT = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACTLY: dict[str, Any] = {"float_precision": "round_trip"} if _ROUNDS_LAST_DIGIT else {}


def strings(cells: Texts) -> Sequence[str]:
    """One string for each cell."""
    if not isinstance(cells, np.ndarray):
        return cells
    if len(cells) < _FEW_CELLS:
        return list(map(bytes.decode, cells.tolist()))
    ended = cells.copy().view(np.uint8)
    ended[cells.itemsize - 1 :: cells.itemsize] = _LAST
    return ended.tobytes().translate(_LAST_AS_ZERO, b"\0")[:-1].decode().split("\0")


def factorized(cells: Texts) -> tuple[Sequence[str], Array | slice]:
    """Texts in the order in which they first come, and the place of each cell among them.

    Only packed cells are worth the search for repeats; others are given back as they are.
    """
    if not isinstance(cells, np.ndarray):
        return cells, slice(None)
    words = _words(cells)
    keys = words[:, 0]
    for word in words.T[1:]:
        keys = (keys ^ keys >> np.uint64(29)) * _MIXER + word
    is_varied = len(set(keys[:16].tolist())) == 16
    if is_varied and np.diff(np.sort(keys)).all():  # For ids, this is far quicker than hashing.
        return strings(cells), np.arange(len(cells))
    places, distinct = pd.factorize(keys, size_hint=None if is_varied else 64)
    if words.shape[1] == 1:
        return strings(distinct.view(cells.dtype)), places
    rows = np.empty(len(distinct), np.intp)
    rows[places] = np.arange(len(cells))
    if (words.take(rows.take(places), axis=0) == words).all():  # Two texts may share a key.
        return strings(cells[rows]), places
    return strings(cells), slice(None)


def plain_numbers(columns: Sequence[Array], mark: str) -> Iterator[Array]:
    """The numbers in equally long packed columns, and NaN where a cell needs a closer look.

    With no decimal `mark`, only whole numbers are read.
    """
    table = bytearray([_OTHER] * 256)
    for byte in b"\x000123456789+-" + b"eE" * bool(mark):
        table[byte] = byte
    table[_NEXT], table[_LAST] = b",\n"
    if mark:
        table[ord(mark)] = ord(".")
    step = _BATCH_CELLS // len(columns[0]) + 1
    for start in range(0, len(columns), step):
        yield from _parsed(columns[start : start + step], table)


def _parsed(columns: Sequence[Array], table: bytearray) -> list[Array]:
    """The cells become lines of CSV again, which pandas reads several times as fast as Python."""
    size = len(columns) * len(columns[0])
    cells = np.concatenate([*columns, np.zeros(-size % _PER_LINE, columns[0].dtype)])
    is_odd = ~_have_bit(cells, _DIGIT)
    if _OTHER in (text := _as_lines(cells, is_odd, table)):
        is_odd |= _have_bit(np.frombuffer(cells.tobytes().translate(table), cells.dtype), _OTHER)
        text = _as_lines(cells, is_odd, table)
    try:
        read = pd.read_csv(io.BytesIO(text), header=None, dtype=float, na_filter=False, **_EXACTLY)
        numbers = read.to_numpy().flatten()[:size]
        numbers[is_odd[:size]] = np.nan
    except ValueError:  # A cell such as 1-2 must not hold up the other columns.
        if half := len(columns) // 2:
            return _parsed(columns[:half], table) + _parsed(columns[half:], table)
        numbers = np.full(size, np.nan)
    return list(numbers.reshape(len(columns), -1))


def _as_lines(cells: Array, is_odd: Array, table: bytearray) -> bytes:
    cells[is_odd] = b"0"
    ends = cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize]
    ends[:], ends[_PER_LINE - 1 :: _PER_LINE] = _NEXT, _LAST
    return cells.tobytes().translate(table, b"\0")


def _have_bit(cells: Array, bit: int) -> Array:
    return reduce(np.bitwise_or, _words(cells).T) & np.uint64(bit * _EACH_BYTE) != 0


def _words(cells: Array) -> Array:
    return cells.view(np.uint64).reshape(len(cells), cells.itemsize // 8)
