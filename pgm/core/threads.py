"""Running kernels on threads, with results that do not depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from pgm.core.errors import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

# A check for each call above this one that may give up on it, and then raises.
_checks: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("checks", default=())


def stop_if_abandoned() -> None:
    """Pass Ctrl-C on to a worker thread, as only the main one hears it. Long loops call this."""
    for check in _checks.get():
        check()


@contextmanager
def checking(check: Callable[[], None]) -> Iterator[None]:
    """A `with` block in which `stop_if_abandoned` also calls `check`, on worker threads too."""
    token = _checks.set((*_checks.get(), check))
    try:
        yield
    finally:
        _checks.reset(token)


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. None and -1 mean every core this process may use."""
    if n_jobs is None or n_jobs == -1:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    return check_count("n_jobs", n_jobs, least=1)


def chunks(length: int, size: int) -> list[slice]:
    """Slices of a fixed size, so that sums round the same way on any number of threads."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def thread_results(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order.

    Ctrl-C, or an error, waits for the items under way. So a long one must `stop_if_abandoned`,
    as any loop does that shows `progress`.
    """

    def work(item: Item) -> Result:
        stop_if_abandoned()
        return function(item)

    items = list(items)
    threads = min(thread_count(n_jobs), len(items))
    if threads <= 1:
        yield from map(work, items)
        return
    has_ended = threading.Event()

    def check() -> None:
        if has_ended.is_set():
            raise KeyboardInterrupt

    context = copy_context()  # The workers keep to the caller's limits.
    context.run(_checks.set, (*_checks.get(), check))
    # A pool made per call survives a fork and several calling threads.
    pool = ThreadPoolExecutor(threads, "pgm")
    try:
        yield from pool.map(lambda item: context.copy().run(work, item), items)
    finally:
        has_ended.set()
        pool.shutdown(cancel_futures=True)


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """`thread_results` as a list."""
    return list(thread_results(function, items, n_jobs))
