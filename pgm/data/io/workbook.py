"""The rows of a workbook's sheet."""

import math
import re
import warnings
from typing import IO, Any
from zipfile import ZipFile

from pgm.core.errors import PGMError, check_choice
from pgm.core.extras import import_extra
from pgm.data.io.rows import Rows, TableFile, advice

_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[ >/]")
_TO_BE_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")


class Stored(str):
    """A numeric cell's fraction, as text. Unlike the text "1.125", it cannot mean 1125."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stored) and str.__eq__(self, other)


def sheet_rows(file: TableFile, notes: list[str]) -> Rows:
    """The rows of one sheet, all of one length."""
    with open(file, "rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They concern styles and the like, which are not read.
        sheets = _sheets(stream, formulas=False)
        if file.sheet is None:
            title, cells = _largest_visible(sheets)
            if len(sheets) > 1:
                notes.append(
                    f"Of the workbook's {len(sheets)} sheets, the largest visible one was read: "
                    f"{title!r}."
                )
        else:
            check_choice("sheet", file.sheet, sheets)
            title, cells = file.sheet, _cells(sheets[file.sheet])
        _check_formulas(stream, title, cells)
    width = max(map(len, cells), default=0)
    return (
        (line, [_text(value) for value in row] + [""] * (width - len(row)))
        for line, row in enumerate(cells, start=1)
    )


def _sheets(stream: IO[bytes], formulas: bool) -> dict[str, Any]:
    openpyxl = import_extra("openpyxl", "excel", "Reading a workbook")
    book = openpyxl.load_workbook(stream, read_only=True, data_only=not formulas)
    return {sheet.title: sheet for sheet in book.worksheets}


def _cells(sheet: Any) -> list[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs declare a wrong size.
    return list(sheet.values)


def _text(value: Any) -> str:
    return Stored(value) if isinstance(value, float) else "" if value is None else str(value)


def _largest_visible(sheets: dict[str, Any]) -> tuple[str, list[tuple[Any, ...]]]:
    """The sheet with the most values. A declared size counts empty cells, so it is only a bound."""
    bounds = {
        title: size if (size := (sheet.max_row or 1) * (sheet.max_column or 1)) > 1 else math.inf
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    if not bounds:
        raise PGMError(f"Every sheet is hidden: {advice('sheet', next(iter(sheets), ''))}.")
    most = -1
    for title in sorted(bounds, key=bounds.__getitem__, reverse=True):
        if bounds[title] > most:
            cells = _cells(sheets[title])
            if (filled := sum(len(row) - row.count(None) for row in cells)) > most:
                most, largest = filled, (title, cells)
    return largest


def _check_formulas(stream: IO[bytes], title: str, cells: list[tuple[Any, ...]]) -> None:
    """Refuse formulas that were never calculated. Programs save them with no value, or with 0."""
    with ZipFile(stream) as archive:  # Searching is far quicker than parsing the sheet again.
        parts = [name for name in archive.namelist() if name.endswith(".xml")]
        if not any(_FORMULA_TAG.search(archive.read(n)) for n in parts if "worksheets/" in n):
            return
        is_stale = any(_TO_BE_CALCULATED.search(archive.read(n)) for n in parts if "workbook" in n)
    if not is_stale and not any(None in row for row in cells):
        return
    formulas = _sheets(stream, formulas=True)[title]
    formulas.reset_dimensions()
    saved = {
        cell.coordinate: value
        for row, values in zip(formulas.rows, cells, strict=True)
        for cell, value in zip(row, values, strict=True)
        if cell.data_type == "f"
    }
    lacking = list(saved) if is_stale and not any(saved.values()) else []
    if not lacking and None in saved.values():
        results = _sheets(stream, formulas=False)[title]
        results.reset_dimensions()
        lacking = [  # A formula that gave "" has no value either, but it has the type of text.
            cell.coordinate
            for row in results.rows
            for cell in row
            if cell.value is None and cell.data_type != "str"
            if getattr(cell, "coordinate", None) in saved
        ]
    if lacking:
        raise PGMError(
            f"In sheet {title!r}, {len(lacking)} formula(s), from cell {lacking[0]} on, have no "
            "saved value. Open the workbook in a spreadsheet program, recalculate it and save it."
        )
