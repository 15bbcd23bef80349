"""Making a Series quickly: pandas' constructor alone takes longer than a small query."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.types import Array, Label, Name

_NAME = "probability"


class SeriesMaker:
    """Makes Series of probabilities on one index. Renaming one's index leaves the rest alone."""

    def __init__(self, index: pd.Index) -> None:
        self._index = index
        self._parts = _manager_parts(len(index)) if _HAS_SHORTCUT else None

    def __call__(self, values: Array) -> pd.Series:
        if self._parts is None:
            return pd.Series(values, self._index.view(), name=_NAME, copy=False)
        manager, block, places = self._parts
        series = pd.Series._from_mgr(manager(block(values, places, 1), self._index.view()), None)
        object.__setattr__(series, "_name", _NAME)
        return series


def text_index(states: tuple[Label, ...], name: Name) -> pd.Index:
    """The index of states that are all text. Many variables have the same ones."""
    index = _unnamed_index(states).view()
    index.name = name
    return index


@functools.lru_cache(maxsize=1024)
def _unnamed_index(states: tuple[Label, ...]) -> pd.Index:
    return pd.Index(states)


@functools.lru_cache(maxsize=256)
def _manager_parts(length: int) -> tuple[Any, Any, Any]:
    manager = pd.Series(np.zeros(length))._mgr
    return type(manager), type(manager.blocks[0]), manager.blocks[0].mgr_locs


# The shortcut uses pandas' internals, so it is kept to the versions that the tests run it on.
_HAS_SHORTCUT = (2, 2) <= tuple(map(int, pd.__version__.split(".")[:2])) <= (3, 1)
