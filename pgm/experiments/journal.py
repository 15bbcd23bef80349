"""The results file of a recovery experiment."""

import os
import time
from pathlib import Path
from typing import Any

import pandas as pd

from pgm.core.errors import PGMError
from pgm.data.io.write import write_table

Row = dict[str, Any]

_TEXT = ("network", "learner", "error", "trial", "setup")
_WORK_PER_SAVE = 20  # Saving takes at most a twentieth of the time.


class Journal:
    """Rows by `trial`, saved whole and atomically, so that an interruption tears nothing."""

    def __init__(self, path: str | os.PathLike[str] | None, columns: list[str]) -> None:
        self.rows: dict[str, Row] = {}
        self._path, self._columns, self._next_save = path, columns, 0.0
        if path is None:
            return
        if Path(path).suffix.lower() != ".csv":
            raise PGMError(f"The results file must end in .csv, unlike {path}.")
        if Path(path).exists() and Path(path).stat().st_size:
            self.rows = {row["trial"]: row for row in self._read(Path(path))}
        self.save()

    def _read(self, path: Path) -> list[Any]:
        try:
            frame = pd.read_csv(
                path,
                dtype=dict.fromkeys(_TEXT, str),
                keep_default_na=False,
                na_values={name: [""] for name in self._columns if name not in _TEXT},
            )
        except ValueError:
            frame = pd.DataFrame()
        if list(frame.columns) != self._columns:
            raise PGMError(f"{path} holds something other than recovery results. Name a new file.")
        return frame.to_dict("records")

    def add(self, row: Row) -> None:
        self.rows[row["trial"]] = row
        if time.monotonic() >= self._next_save:
            self.save()

    def save(self) -> None:
        if self._path is not None:
            started = time.monotonic()
            write_table(pd.DataFrame(self.rows.values(), columns=self._columns), self._path)
            self._next_save = started + _WORK_PER_SAVE * (time.monotonic() - started)
