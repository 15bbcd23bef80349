"""The results file of a recovery experiment."""

import itertools
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.files import save_target
from pgm.data.io.write import write_table
from pgm.data.spelling import tidy

Row = dict[str, Any]
Key = tuple[str, str]

_TEXT = ("network", "size", "repeat", "learner", "error", "trial", "setup")
_WORK_PER_SAVE = 20  # Saving takes at most a twentieth of the time.
_LONGEST_WAIT = 600  # in seconds, for another run's save


def key_of(row: Row) -> Key:
    """Which trial a row is, and what it was run with."""
    return row["trial"], row["setup"]


class Journal:
    """Rows by `key_of`, saved atomically and in turn with other runs, so that none is lost.

    A `setup` is a digest of the network and the seed and then, unless it is a search under its own
    name, one of the learner.
    """

    def __init__(self, path: str | os.PathLike[str] | None, columns: list[str]) -> None:
        self.rows: dict[Key, Row] = {}
        self._unsaved: list[Row] = []
        self._path = None if path is None else Path(path).expanduser()
        self._columns, self._next_save = columns, 0.0
        if self._path is not None and self._path.suffix.lower() != ".csv":
            raise PGMError(f"The results file must end in .csv, unlike {path}.")
        self.save()

    def add(self, row: Row) -> None:
        self.rows[key_of(row)] = row
        self._unsaved.append(row)
        if time.monotonic() >= self._next_save:
            self.save()

    def save(self) -> None:
        """Add the new rows to those that the file has now."""
        if self._path is None:
            return
        with _turn_at(self._path):
            started = time.monotonic()
            saved = {key_of(row): row for row in self._read(self._path)}
            _merge(saved, self._unsaved)
            write_table(pd.DataFrame(saved.values(), columns=self._columns), self._path)
        self.rows = saved | self.rows
        self._unsaved = []
        self._next_save = started + _WORK_PER_SAVE * (time.monotonic() - started)

    def _read(self, path: Path) -> list[Any]:
        if not (path.is_file() and path.stat().st_size):
            return []
        try:
            frame = pd.read_csv(path, dtype=str, keep_default_na=False)
            for name in frame:  # read_csv may lose a number's last digit.
                read = tidy if name in _TEXT else lambda text: float(text or "nan")
                frame[name] = list(map(read, frame[name]))
        except ValueError:
            frame = pd.DataFrame()
        if not set(_TEXT) <= set(frame.columns) <= set(self._columns):
            raise PGMError(f"{path} holds something other than recovery results. Name a new file.")
        return frame.reindex(columns=self._columns).to_dict("records")  # A figure may be absent.


def _merge(saved: dict[Key, Row], new: list[Row]) -> None:
    """A changed learner gets a number after its name, so that its rows are not pooled with old."""

    def learner_of(row: Row) -> list[str]:
        return row["setup"].split()[1:2]

    owners = {row["learner"]: learner_of(row) for row in saved.values() if not row["error"]}
    tried = {row["trial"] for row in new}
    for key in [key for key, row in saved.items() if row["error"] and row["trial"] in tried]:
        del saved[key]
    for row in new:
        name, own = tidy(row["learner"]), learner_of(row)
        labels = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        label = next(label for label in labels if owners.setdefault(label, own) == own)
        saved.setdefault(key_of(row), row | {"learner": label})


@contextmanager
def _turn_at(path: Path) -> Iterator[None]:
    """SQLite's is the standard library's one portable lock. A killed process releases it."""
    target = save_target(path)
    try:
        with closing(
            sqlite3.connect(target.with_name(f".{target.name}.lock"), _LONGEST_WAIT)
        ) as db:
            db.execute("BEGIN EXCLUSIVE")
            yield
    except sqlite3.Error as error:
        raise PGMError(f"Cannot lock {path} ({error}). Name a file in another folder.") from None
