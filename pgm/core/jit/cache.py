"""The disk cache of compiled code. It only saves time, so no fault in it may stop a run."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

from numba.core.caching import FunctionCache, NullCache


def cache_for(function: Callable[..., Any]) -> Any:
    """What a numba dispatcher or C function keeps as its `_cache`."""
    try:
        return _TolerantCache(function)
    except (RuntimeError, OSError):  # No folder can be written to: compile again in each process.
        return NullCache()


class _TolerantCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            self._drop_index()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:  # The index is written first, so it may now point at older code.
            self._drop_index()

    def _drop_index(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._cache_file._index_path)
