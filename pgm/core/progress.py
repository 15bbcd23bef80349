"""Progress bars and time limits for long work."""

import math
import sys
import threading
import time
from collections.abc import Generator, Iterable, Sized
from numbers import Real
from typing import TypeVar

from pgm.core.errors import PGMError
from pgm.core.threads import stop_if_abandoned

Item = TypeVar("Item")

_QUIET_SECONDS = 1.0
_bar = threading.Lock()  # Only one shows at a time: a notebook cannot stack them.


def progress(
    items: Iterable[Item], label: str, total: int | None = None
) -> Generator[Item, None, None]:
    """Yield the items. On a terminal or in a notebook, show a bar once a second has passed."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    remaining = iter(items)
    started = time.monotonic()
    for done, item in enumerate(remaining, start=1):
        stop_if_abandoned()
        yield item
        if time.monotonic() - started > _QUIET_SECONDS and _is_watched() and _bar.acquire(False):
            from tqdm import tqdm

            try:
                yield from tqdm(remaining, desc=label, total=total, initial=done, leave=False)
            finally:
                _bar.release()


def _is_watched() -> bool:
    if threading.current_thread() is not threading.main_thread():
        return False
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Deadline:
    """The moment at which a `time_limit`, in seconds, runs out. None never does."""

    def __init__(self, time_limit: float | None) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise PGMError(f"time_limit must be a number of seconds, not {time_limit!r}.")
        self._end = math.inf if time_limit is None else time.monotonic() + float(time_limit)

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end

    @property
    def remaining(self) -> float | None:
        """The seconds left, as a `time_limit` for a part of the work."""
        return None if self._end == math.inf else max(0.0, self._end - time.monotonic())
