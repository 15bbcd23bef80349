"""The rows of a text file or a workbook, as lists of strings with their line numbers."""

import bz2
import csv
import gzip
import io
import lzma
import os
import warnings
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

from pgm.core.errors import PGMError, check_choice
from pgm.core.extras import import_extra

Rows: TypeAlias = Generator[tuple[int, list[str]], None, None]

OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "windows-1252"}  # by preference
_ENCODING_BYTES = 2**24
_DIALECT_LINES = 40


@dataclass(frozen=True)
class TableFile:
    """A path with instructions for reading it. It can go wherever the path of a table can.

    What is left as None is found from the file.

    Parameters
    ----------
    path
        Delimited text (compressed too), a workbook or Parquet.
    encoding
        That of a text file, such as "cp1252".
    separator
        The character between cells.
    decimal
        The decimal mark: "." or ",".
    header
        The number of the line that holds the column names, or False if none does.
    sheet
        The title of a workbook's sheet. None reads the largest.
    """

    path: str | os.PathLike[str]
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | Literal[False] | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        check_choice("decimal mark", self.decimal, (".", ",", None))
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise PGMError(f"The separator must be one character, not {self.separator!r}.")

    def __fspath__(self) -> str:
        return os.path.expanduser(self.path)

    @property
    def suffix(self) -> str:
        """The last extension, in lower case."""
        return Path(self).suffix.lower()


def advice(option: str, example: Any) -> str:
    """How to give a reading option, in Python and on the command line."""
    return f"pass pgm.TableFile(path, {option}={example!r}) or --{option} {example!r}"


def text_rows(file: TableFile, notes: list[str]) -> tuple[Rows, str]:
    """The rows of a delimited text file, and its separator."""
    opener = OPENERS.get(file.suffix, open)
    with opener(file, "rb") as stream:
        sample = stream.read(_ENCODING_BYTES)
    encoding = file.encoding or _encoding_of(sample)
    if encoding == "windows-1252" != file.encoding:
        notes.append("The file is not in UTF-8, and was read as Windows-1252.")
    start = io.TextIOWrapper(io.BytesIO(sample), encoding, errors="replace")
    lines = start.readlines(2**14)[:_DIALECT_LINES]
    if lines and "\0" in lines[0]:
        raise PGMError(f"It is not text. If it is UTF-16, {advice('encoding', 'utf-16-le')}.")
    separator = file.separator or _separator_of(lines)

    def rows() -> Rows:
        with opener(file, "rt", encoding=encoding, newline="") as stream:
            reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
            line = 1
            try:
                for row in reader:
                    yield line, row
                    line = reader.line_num + 1
            except csv.Error as error:
                raise PGMError(f"Line {line} is malformed ({error}). Check its quotes.") from None
            except UnicodeError:
                remedy = advice("encoding", "windows-1252")
                raise PGMError(f"Text after line {line} is not {encoding}: {remedy}.") from None

    return rows(), separator


def sheet_rows(file: TableFile, notes: list[str]) -> Rows:
    """The rows of one sheet of a workbook, all of one length."""
    openpyxl = import_extra("openpyxl", "excel", "Reading a workbook")
    with open(file, "rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They concern styles and the like, which are not read.
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        sizes = {name: (one.max_row or 0) * (one.max_column or 0) for name, one in sheets.items()}
        title = max(sizes, key=sizes.__getitem__) if file.sheet is None else file.sheet
        check_choice("sheet", title, sheets)
        if len(sheets) > 1 and file.sheet is None:
            notes.append(
                f"Of the workbook's {len(sheets)} sheets, the largest was read: {title!r}."
            )
        sheets[title].reset_dimensions()  # Some programs declare a wrong size.
        rows = [["" if cell is None else str(cell) for cell in row] for row in sheets[title].values]
    width = max(map(len, rows), default=0)
    return ((line, row + [""] * (width - len(row))) for line, row in enumerate(rows, start=1))


def _encoding_of(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    if len(sample) == _ENCODING_BYTES:  # End on a whole character.
        sample = sample[
            : next((end for end in range(len(sample), 0, -2) if sample[end - 1] < 128), 0)
        ]
    matches = from_bytes(sample, cp_isolation=list(_ENCODINGS), threshold=100)
    possible = {name for match in matches for name in match.could_be_from_charset}
    for name, encoding in _ENCODINGS.items():
        if name in possible:
            return encoding
    raise PGMError(
        "It is not text in UTF-8, UTF-16 or Windows-1252. If it is in another encoding, "
        f"{advice('encoding', 'shift-jis')}."
    )


def _separator_of(lines: list[str]) -> str:
    sample = "".join(line[:4096] for line in lines)
    candidates = [mark for mark in ",;\t|" if mark in sample] or [","]
    if len(candidates) == 1:
        return candidates[0]
    from clevercsv import Detector  # It takes as long to import as a small table takes to learn.

    dialect = Detector().detect(sample, candidates)
    return (dialect and dialect.delimiter) or candidates[0]
