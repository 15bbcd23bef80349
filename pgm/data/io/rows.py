"""The rows of a text file, as lists of strings with their line numbers."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

from pgm.core.errors import PGMError, check_choice, listing
from pgm.core.files import encoding_of

Rows: TypeAlias = Generator[tuple[int, list[str]], None, None]

OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_ENCODING_BYTES = 2**24
_DIALECT_LINES = 40
_OTHER_THAN_SPACE = re.compile(r"[;\t|]|\D,|,\D")  # A comma between digits may be decimal.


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
        The title of a workbook's sheet. None reads the largest that is not hidden.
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


def is_comment(line: str) -> bool:
    """Whether the line is a comment, if it stands above the table."""
    return line.startswith("#")


def text_rows(file: TableFile, notes: list[str]) -> tuple[Rows, str]:
    """The rows of a delimited text file, and its separator."""
    opener = OPENERS.get(file.suffix, open)
    with opener(file, "rb") as stream:
        sample = stream.read(_ENCODING_BYTES)
    encoding = file.encoding or _encoding_of(sample)
    if encoding == "windows-1252" != file.encoding:
        notes.append("The file is not in UTF-8, and was read as Windows-1252.")
    start = io.TextIOWrapper(io.BytesIO(sample), encoding, errors="replace").readlines(2**16)
    if start and "\0" in start[0]:
        raise PGMError(f"It is not text. If it is UTF-16, {advice('encoding', 'utf-16-le')}.")
    table = list(dropwhile(lambda line: is_comment(line) or line.isspace(), start)) or start
    separator = file.separator or _separator_of(table[:_DIALECT_LINES])
    if separator == " " != file.separator:
        notes.append("Spaces were taken to separate the cells.")
    n_comments = len(start) - len(table)

    def rows() -> Rows:
        split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
        with opener(file, "rt", encoding=encoding, newline="") as stream:
            line = 1
            try:
                for comment in islice(stream, n_comments):  # Its quotes need not pair up.
                    yield line, next(split([comment]))
                    line += 1
                reader = split(stream, strict=True)
                for row in reader:
                    yield line, row
                    line = n_comments + reader.line_num + 1
            except csv.Error as error:
                raise PGMError(
                    f"Line {line} is malformed ({error}). Check its quotes or, if {separator!r} is "
                    f"not what separates the cells, {advice('separator', ' ')}."
                ) from None
            except UnicodeError:
                remedy = advice("encoding", "windows-1252")
                raise PGMError(f"Text after line {line} is not {encoding}: {remedy}.") from None

    return rows(), separator


def _encoding_of(sample: bytes) -> str:
    end = len(sample)
    while len(sample) == _ENCODING_BYTES and end and sample[end - 1] > 127:
        end -= 2  # A sample must end on a whole character, in UTF-16 too.
    if not (encoding := encoding_of(sample[:end])):
        raise PGMError(
            "It is not text in UTF-8, UTF-16 or Windows-1252. If it is in another encoding, "
            f"{advice('encoding', 'shift-jis')}."
        )
    return encoding


def _separator_of(lines: list[str]) -> str:
    sample = "".join(line[:4096] for line in lines)
    marks = [mark for mark in ",;\t|" if mark in sample]
    # Labels hold spaces too, so spaces count only between quoted names, or if nothing else does.
    with_space = not _OTHER_THAN_SPACE.search(sample) or '" "' in lines[0]
    on_every_line = [
        mark
        for mark in marks + [" "] * with_space
        if all(mark in line.strip(" \r\n") for line in lines if not line.isspace())
    ]
    marks = on_every_line or marks
    if len(marks) < 2:
        return "".join(marks) or ","
    from clevercsv import Detector  # It takes as long to import as a small table takes to learn.

    dialect = Detector().detect(sample, marks)
    if dialect is None:
        raise PGMError(
            f"Any of {listing(marks)} could separate its cells: {advice('separator', marks[0])}."
        )
    return dialect.delimiter or marks[0]
