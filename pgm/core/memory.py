"""Refusing work that would not fit, before anything is allocated."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

from pgm.core.errors import PGMError, TooLarge

Result = TypeVar("Result")

_limit = 2 * 2**30
_task_limits: dict[object, int] = {}  # those that came with the tasks now running in this process


def memory_limit() -> int:
    """The most bytes that one piece of work may allocate."""
    return min(_task_limits.copy().values(), default=_limit) if _task_limits else _limit


def set_memory_limit(n_bytes: float) -> int:
    """Set the size past which work raises `TooLarge` (2 GiB at first). Returns the old limit.

    It also holds in the workers that this process gives tasks to.

    Parameters
    ----------
    n_bytes
        The most that one piece of work may allocate.
    """
    global _limit
    if not 0 < n_bytes < math.inf:
        raise PGMError(f"The memory limit must be a positive number of bytes, not {n_bytes!r}.")
    previous, _limit = memory_limit(), int(n_bytes)
    _task_limits.clear()
    return previous


def with_memory_limit(work: Callable[..., Result]) -> Callable[..., Result]:
    """`work`, held to the present limit in whichever process it runs."""
    return functools.partial(_run_within, memory_limit(), work)


def _run_within(limit: int, work: Callable[..., Result], *arguments: Any) -> Result:
    _task_limits[task := object()] = limit
    try:
        return work(*arguments)
    finally:
        _task_limits.pop(task, None)


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise `TooLarge` if `what` needs more than the limit. `remedy` is a whole sentence."""
    if n_bytes > (limit := memory_limit()):
        raise TooLarge(
            f"{what} needs {_size(n_bytes)}, over the limit of {_size(limit)} "
            f"(see pgm.set_memory_limit). {remedy}"
        )


def _size(n_bytes: float) -> str:
    if n_bytes >= 2**60:
        return "more than an exabyte"
    power = int(math.log2(max(n_bytes, 1)) // 10)
    return f"{n_bytes / 1024**power:.4g} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB')[power]}"
