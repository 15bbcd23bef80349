"""Frequent itemsets, level by level."""

import math
from typing import Any, Unpack

import numpy as np
import pandas as pd

from pgm.core.errors import check_count, check_share
from pgm.core.jit.kernels import kernel
from pgm.core.memory import require_memory
from pgm.core.options import documented
from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.data.counting.bitsets import aligned_words, count_common, intersect
from pgm.data.prepare import TABLE, TableOptions
from pgm.patterns.baskets import Baskets, as_baskets

BYTES_PER_SET = 800  # a frozenset and its row
REMEDY = "Raise min_support, or set max_length."
_CANDIDATES_AT_ONCE = 2**17


class Lattice:
    """The frequent itemsets. `members[k]` has a sorted row of item numbers for each of size k + 1.

    A set is found by its key: its prefix's position on the level below, and its last item.
    """

    def __init__(self, baskets: Baskets, min_support: float, max_length: int | None) -> None:
        least = max(1, math.ceil(check_share("min_support", min_support) * baskets.size - 1e-9))
        longest = math.inf if max_length is None else check_count("max_length", max_length, least=1)
        self.size, self._least = baskets.size, least
        self.items, self._words = baskets.bitsets(least)
        counts = np.bitwise_count(self._words).sum(axis=1, dtype=np.int64)
        singles = np.flatnonzero(counts >= least)
        self.members, self.counts, self._keys = [singles[:, None]], [counts[singles]], [singles]
        while len(self.members) < longest and len(self.members[-1]) > 1:
            self._add_level()

    def find(self, sets: Array) -> Array:
        """Each sorted row's position on its level, or -1 if it is not frequent."""
        positions, found = np.zeros(len(sets), np.int64), np.ones(len(sets), bool)
        for keys, items in zip(self._keys, sets.T, strict=False):
            wanted = positions * len(self.items) + items
            positions = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            found &= keys[positions] == wanted
        return np.where(found, positions, -1)

    def named(self) -> Array:
        """The sets, level after level, as frozensets of the items themselves."""
        rows = (row for members in self.members for row in self.items[members].tolist())
        return np.fromiter(map(frozenset, rows), object)

    def _add_level(self) -> None:
        members, prefixes = self.members[-1], self._keys[-1] // len(self.items)
        # Two sets with one prefix make a candidate.
        n_later = np.searchsorted(prefixes, prefixes, "right") - np.arange(len(members)) - 1
        cuts = np.flatnonzero(np.diff(n_later.cumsum() // _CANDIDATES_AT_ONCE)) + 1
        parts, total = [], sum(map(len, self.members))
        for some in progress(np.split(np.arange(len(members)), cuts), "Itemsets"):
            firsts = np.repeat(some, n_later[some])
            seconds = firsts + 1 + np.arange(len(firsts)) - np.searchsorted(firsts, firsts)
            sets = np.column_stack([members[firsts], members[seconds, -1]])
            for left_out in range(members.shape[1] - 1):
                possible = self.find(np.delete(sets, left_out, axis=1)) >= 0
                sets, firsts = sets[possible], firsts[possible]
            counts = _count(self._words.ravel(), sets, firsts, aligned_words(self._words.shape[1]))
            kept = counts >= self._least
            keys = firsts[kept] * len(self.items) + sets[kept, -1]
            parts.append((sets[kept], counts[kept], keys))
            total += kept.sum()
            require_memory(BYTES_PER_SET * total, f"Listing over {total:,} itemsets", REMEDY)
        for place, levels in enumerate((self.members, self.counts, self._keys)):
            levels.append(np.concatenate([part[place] for part in parts]))


@kernel
def _count(words: Array, sets: Array, firsts: Array, common: Array) -> Array:
    """The baskets with each set. Neighbours with the same `firsts` differ in the last item only."""
    counts, n_words = np.empty(len(sets), np.int64), len(common)
    for row in range(len(sets)):
        if row == 0 or firsts[row] != firsts[row - 1]:
            start = sets[row, 0] * n_words
            intersect(words, start, words, start, common, 0, n_words)
            for item in sets[row, 1:-1]:
                intersect(common, 0, words, item * n_words, common, 0, n_words)
        counts[row] = count_common(common, 0, words, sets[row, -1] * n_words, n_words)
    return counts


@documented(TABLE)
def itemsets(
    baskets: Any,
    min_support: float = 0.01,
    *,
    max_length: int | None = None,
    **options: Unpack[TableOptions],
) -> pd.DataFrame:
    """Every set of items that is in at least the share `min_support` of the baskets.

    Parameters
    ----------
    baskets
        Lists of items, a table, or a file of either. In a table of only 0 and 1, or true and false,
        each column is an item. Any other table, or one given with an option for reading it, is read
        as by `pgm.learn`, and gives items such as "Sex=female".
    min_support
        The least share of the baskets that must have all the items of a set.
    max_length
        The most items in a set. None is no limit.
    kind
        Only "discrete", which None means too: items come from labels and bins.
    weights
        Not taken here. Repeat the rows instead.

    Returns
    -------
    DataFrame
        Commonest first: the `itemset` as a frozenset, its `support` and `count` (the share and the
        number of baskets with it), and its `length`.

    >>> itemsets([["tea", "milk"], ["tea"], ["jam"]], 0.5)[["itemset", "count"]].values.tolist()
    [[frozenset({'tea'}), 2]]
    """
    lattice = Lattice(as_baskets(baskets, **options), min_support, max_length)
    counts, levels = np.concatenate(lattice.counts), range(len(lattice.counts))
    frame = pd.DataFrame(
        {
            "itemset": lattice.named(),
            "support": counts / lattice.size,
            "count": counts,
            "length": np.repeat(np.add(levels, 1), list(map(len, lattice.counts))),
        }
    )
    return frame.sort_values("count", ascending=False, kind="stable", ignore_index=True)
