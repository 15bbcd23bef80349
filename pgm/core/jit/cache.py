"""The disk cache of compiled code. It only saves time, so no fault in it may stop a run."""

import contextlib
import hashlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import config
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys

from pgm.core.errors import PGMError

_IN_CACHE_DIR, _BESIDE_SOURCE = CompileResultCacheImpl._locator_classes[:2]

_folders: set[str] = set()  # that code was loaded from or saved in
_failures: list[str] = []


def cache_for(function: Callable[..., Any]) -> Any:
    """What a numba dispatcher or C function keeps as its `_cache`."""
    try:
        return _TolerantCache(function)
    except (RuntimeError, OSError):  # It has no source file: compile again in each process.
        return NullCache()


def cache_folder() -> str:
    """The folder that holds all the code that this process has used."""
    return os.path.commonpath(_folders)


def require_saved() -> None:
    """Refuse to go on if a later process would not find what this one has compiled."""
    if _failures:
        raise PGMError(
            f"Cannot save the compiled code: {_failures[0]}. Set NUMBA_CACHE_DIR to a folder that "
            "you can write to, with 50 MB free."
        )


def _first_choice(function: Callable[..., Any], source: str) -> Any:
    """Where the code belongs. numba passes over this folder if it cannot write there."""
    return (_IN_CACHE_DIR if config.CACHE_DIR else _BESIDE_SOURCE)(function, source)


class _LastResort:
    from_function = staticmethod(_first_choice)


class _TolerantCache(FunctionCache):
    """It also reads a folder that it cannot write to, such as one that another user has filled."""

    class _impl_class(CompileResultCacheImpl):
        _locator_classes = (*CompileResultCacheImpl._locator_classes, _LastResort)

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = inspect.getfile(function)
        # Older numbas go by the time of the source file, which a container image may round.
        stamp = hashlib.sha256(Path(source).read_bytes()).digest()
        self._first_choice = _first_choice(function, source).get_cache_path()
        self._files = {
            folder: IndexDataCacheFile(folder, self._impl.filename_base, stamp)
            for folder in (self._first_choice, self.cache_path)
        }

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # numba would also import all that compiling needs.
        for folder, file in self._files.items():
            self._cache_file = file
            try:
                if found := self._load_overload(sig, target_context):
                    _folders.add(folder)
                    return found
            except Exception:  # Unpickling a damaged file can raise nearly anything.
                self._drop_index()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        self._cache_file = self._files[self.cache_path]
        _folders.add(self.cache_path)
        if config.CACHE_DIR and self.cache_path != self._first_choice:
            _failures.append(f"{config.CACHE_DIR} cannot be written to")
        try:
            super().save_overload(sig, data)
        except Exception as error:  # The index is written first, so it may now point at older code.
            _failures.append(str(error))
            self._drop_index()

    def _drop_index(self) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._cache_file._index_path)
