"""A tree of clusters that is split from the top, only as far as is asked."""

import heapq
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from pgm.core.progress import progress
from pgm.core.types import Array

Side = Callable[[], Array]  # works out which of a cluster's objects go to one side
Splitter = Callable[[Array], tuple[float, Side]]  # from their positions, to its height and that


class _Leaf(NamedTuple):
    depth: float  # minus the height, so that a heap gives the highest
    start: int
    stop: int
    side: Side


class _Split(NamedTuple):
    start: int
    middle: int
    height: float


class SplitTree:
    """Splits the highest cluster first. Every cluster is a run of `_order`.

    `firsts` and `copies` are as `Space.distinct` gives them. One object needs no `splitter`.
    """

    def __init__(self, splitter: Splitter | None, firsts: Array, copies: Array) -> None:
        self._splitter, self._firsts, self._copies = splitter, firsts, copies
        self._order = np.arange(len(firsts))
        self._splits: list[_Split] = []
        self._leaves = self._as_leaves(self._order.copy(), 0, math.inf)

    @property
    def n_objects(self) -> int:
        return len(self._order)

    def grow(self, n_splits: float = math.inf, above: float = -math.inf) -> Array:
        """Split until there are `n_splits`, or no leaf is `above`. Gives every split's height."""
        most = int(min(n_splits, len(self._order) - 1))
        self._order = np.require(self._order, requirements="W")  # joblib may load it read-only.
        for _ in progress(range(len(self._splits), most), "Splitting"):
            if -self._leaves[0].depth <= above:
                break
            self._split_highest()
        return np.array([split.height for split in self._splits])

    def labels(self, n_splits: int) -> Array:
        """Each row's cluster after the first splits, which must have been made."""
        borders = np.zeros(len(self._order), np.int64)
        borders[[split.middle for split in self._splits[:n_splits]]] = 1
        labels = np.empty_like(borders)
        labels[self._order] = borders.cumsum()
        return labels[self._copies]

    def linkage(self, n_splits: int) -> Array:
        """scipy's matrix for the first splits. Below them, rows merge at height zero."""
        self.grow(n_splits)
        rows, splits = self._firsts[self._order], self._splits[:n_splits]
        repeats = np.setdiff1d(np.arange(len(self._copies)), rows)
        unsplit = np.setdiff1d(np.arange(1, len(rows)), [split.middle for split in splits])
        merges = [(self._firsts[self._copies[row]], row, 0.0) for row in repeats]
        merges += [(rows[at - 1], rows[at], 0.0) for at in unsplit]
        merges += [(rows[start], rows[middle], height) for start, middle, height in splits[::-1]]
        return _linkage(merges)

    @cached_property
    def whole(self) -> Array:
        return self.linkage(len(self._order) - 1)

    def _split_highest(self) -> None:
        depth, start, stop, find_side = self._leaves[0]
        members, side = self._order[start:stop], find_side()
        if side.all() or not side.any():  # The rows differ by less than rounding.
            side = np.arange(len(members)) < len(members) // 2
        left, right = members[side], members[~side]
        middle = start + len(left)
        halves = self._as_leaves(left, start, -depth) + self._as_leaves(right, middle, -depth)
        # Nothing changes until the long work is done, so Ctrl-C leaves a sound tree.
        self._order[start:middle], self._order[middle:stop] = left, right
        self._splits.append(_Split(start, middle, -depth))
        heapq.heappop(self._leaves)
        for half in halves:
            heapq.heappush(self._leaves, half)

    def _as_leaves(self, members: Array, start: int, ceiling: float) -> list[_Leaf]:
        if len(members) == 1 or self._splitter is None:
            return []
        height, side = self._splitter(members)
        return [_Leaf(-min(height, ceiling), start, start + len(members), side)]


def _linkage(merges: list[tuple[Any, Any, float]]) -> Array:
    """scipy's linkage matrix, for merges that each name one row of either cluster."""
    size = len(merges) + 1
    sets, nodes = DisjointSet(range(size)), list(range(size))
    linkage = np.empty((size - 1, 4))
    for step, (left, right, height) in enumerate(merges):
        pair = sorted((nodes[sets[left]], nodes[sets[right]]))
        sets.merge(left, right)
        nodes[sets[left]] = size + step
        linkage[step] = *pair, height, sets.subset_size(left)
    return linkage
