"""The seconds that a question may take, and stopping its work when they are gone."""

import math
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from numba.core import event

from pgm.core.errors import PGMError
from pgm.core.progress import Deadline, progress
from pgm.core.threads import checking

_LEAST_SECONDS = 0.1  # so that a small question is answered whatever the limit
_TICKS = 100


class OutOfTime(Exception):
    """Raised from a long loop, for the `Budget.within` that is its argument."""


class Budget(event.Listener):
    """A `time_limit` that stands still while code is compiled or loaded."""

    def __init__(self, time_limit: float) -> None:
        if Deadline(time_limit).remaining is None:
            raise PGMError("time_limit must be finite. For no limit, leave it out.")
        self._seconds = self._left = max(float(time_limit), _LEAST_SECONDS)
        self._depth, self._lock = 0, threading.Lock()
        self._resume()

    @property
    def left(self) -> float:
        """The seconds that remain."""
        with self._lock:
            self._look()
            return self._left

    def on_start(self, _: Any) -> None:
        with self._lock:
            self._look()
            self._depth += 1

    def on_end(self, _: Any) -> None:
        with self._lock:
            if self._depth == 1:
                self._resume()
            self._depth = max(self._depth - 1, 0)

    def _look(self) -> None:
        if self._depth:
            return
        if len(sys.modules) != self._n_modules:  # An import may take longer than a small question.
            self._resume()
        else:
            self._left = self._deadline.remaining or 0.0

    def _resume(self) -> None:
        """Go on from the last look at the clock, as if no time had passed since."""
        self._deadline, self._n_modules = Deadline(self._left), len(sys.modules)

    @contextmanager
    def running(self) -> Iterator[None]:
        """A `with` block around all the work, whose progress is the share of the time gone."""
        thread, shown = threading.current_thread(), 0
        ticks: Any = progress(range(_TICKS), "Time used")

        def tick() -> None:
            nonlocal shown
            if threading.current_thread() is thread and not ticks.gi_running:
                while shown < _TICKS * (1 - self.left / self._seconds):
                    shown += 1
                    next(ticks, None)

        with ExitStack() as stack:
            stack.enter_context(event.install_listener("numba:compiler_lock", self))
            stack.enter_context(closing(ticks))
            stack.enter_context(checking(tick))
            yield

    @contextmanager
    def within(self, seconds: float = math.inf) -> Iterator[None]:
        """A `with` block that is left early, with no error, if these seconds or all run out."""
        end = max(self.left - seconds, 0.0)

        def check() -> None:
            if self.left <= end:
                raise OutOfTime(check)

        try:
            with checking(check):
                yield
        except OutOfTime as error:
            if error.args[0] is not check:
                raise

    def stopwatch(self) -> Callable[[], float]:
        """What gives the seconds since this call. They are never quite zero."""
        start = self.left
        return lambda: max(start - self.left, 1e-6)
