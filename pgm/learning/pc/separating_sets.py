"""Listing the sets that might separate pairs of variables, likeliest first."""

import functools
import math

import numpy as np

from pgm.core.types import Array


class Candidates:
    """For each pair, the variables that either of its ends offers as members of a set.

    `offered` is a mask by pair, end and variable. Variables are ranked by the weaker of their
    ties to the two ends, as one that separates them must depend on both.
    """

    def __init__(self, pairs: Array, offered: Array, strength: Array) -> None:
        self.pairs = pairs
        ends, members = np.divmod(np.flatnonzero(offered), len(strength))
        x, y = pairs.T[:, ends // 2]
        ties = np.minimum(strength[x, members], strength[y, members])
        self._members = members[np.lexsort((-ties, ends))]
        self._counts = np.bincount(ends, minlength=2 * len(pairs))
        self._starts = self._counts.cumsum() - self._counts

    def queries(self, wanted: Array, size: int, ranks: range) -> Array:
        """The distinct tests of the `wanted` pairs, given each end's sets with these `ranks`."""
        subsets = _subsets(size, ranks.start, ranks.stop)
        n_sets = np.searchsorted(subsets.max(axis=1, initial=-1), self._counts) * wanted.repeat(2)
        ends = np.arange(len(n_sets)).repeat(n_sets)
        chosen = np.arange(len(ends)) - (n_sets.cumsum() - n_sets)[ends]
        given = self._members[self._starts[ends, None] + subsets[chosen]]
        queries = np.hstack([self.pairs[ends // 2], given])
        # Sorting brings repeats together, and small integers sort far sooner.
        small = np.min_scalar_type(queries.max(initial=0))
        queries = queries[np.lexsort(queries.T[::-1].astype(small))]
        is_new = np.ones(len(queries), bool)
        is_new[1:] = (queries[1:] != queries[:-1]).any(axis=1)
        return queries[is_new]


@functools.lru_cache(maxsize=256)
def _subsets(size: int, start: int, stop: int) -> Array:
    """Subsets of 0, 1, 2, ... by rank, where all those of the first m numbers come before m."""
    ranks = np.arange(start, stop if size else min(stop, 1))
    subsets = np.empty((len(ranks), size), np.int64)
    for place in reversed(range(size)):
        counts = [0]
        while counts[-1] < stop:
            counts.append(math.comb(len(counts), place + 1))
        subsets[:, place] = np.searchsorted(counts, ranks, "right") - 1
        ranks = ranks - np.array(counts)[subsets[:, place]]
    return subsets
