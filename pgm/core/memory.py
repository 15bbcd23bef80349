"""Refusing work that would not fit, before anything is allocated."""

import math

from pgm.core.errors import PGMError, TooLarge

_limit = 2 * 2**30


def memory_limit() -> int:
    """The most bytes that one piece of work may allocate."""
    return _limit


def set_memory_limit(n_bytes: float) -> int:
    """Set the size past which work raises `TooLarge` (2 GiB at first). Returns the old limit.

    Parameters
    ----------
    n_bytes
        The most that one piece of work may allocate.
    """
    global _limit
    if not 0 < n_bytes < math.inf:
        raise PGMError(f"The memory limit must be a positive number of bytes, not {n_bytes!r}.")
    previous, _limit = _limit, int(n_bytes)
    return previous


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise `TooLarge` if `what` needs more than the limit. `remedy` is a whole sentence."""
    if n_bytes > _limit:
        raise TooLarge(
            f"{what} needs {_size(n_bytes)}, over the limit of {_size(_limit)} "
            f"(see pgm.set_memory_limit). {remedy}"
        )


def _size(n_bytes: float) -> str:
    if n_bytes >= 2**60:
        return "more than an exabyte"
    power = int(math.log2(max(n_bytes, 1)) // 10)
    return f"{n_bytes / 1024**power:.4g} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB')[power]}"
