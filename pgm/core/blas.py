"""Keeping BLAS to one thread while it is given many small matrices.

numpy and scipy each bring a pool of threads that spin after every call. Taking turns on small
matrices, they starve each other, and a fit takes three times as long as on one thread.
"""

import functools
import importlib
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

# The setting is the whole process's, so the first block makes it and the last one undoes it.
_lock, _undo = threading.Lock(), ExitStack()
_n_blocks = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A `with` block, or a decorator. Blocks may nest, and overlap on several threads."""
    global _n_blocks
    with _lock:
        if not _n_blocks:
            _undo.enter_context(_libraries().limit(limits=1))
        _n_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _n_blocks = max(_n_blocks - 1, 0)  # A fork may have ended this block already.
            if not _n_blocks:
                _undo.close()


@functools.cache
def _libraries() -> ThreadpoolController:
    importlib.import_module("scipy.linalg")  # Only those that are loaded can be found.
    return ThreadpoolController().select(user_api="blas")


def _start_afresh() -> None:
    """A forked child has none of the threads that would have ended their blocks."""
    global _lock, _n_blocks
    _lock, _n_blocks = threading.Lock(), 0
    _undo.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
