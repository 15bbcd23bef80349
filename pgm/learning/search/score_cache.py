"""Growing a family within a short list of candidate parents, through a cache of fixed size.

A set of parents is a mask whose bit i stands for the child's candidate i.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pgm.core.jit.kernels import as_int, bare_helper
from pgm.core.jit.random import scramble
from pgm.core.types import Array
from pgm.learning.scores.request import evaluate, request_at
from pgm.learning.search.problem import Problem

MOST_CANDIDATES = 62
_ENTRIES_PER_VARIABLE = 4096
_MOST_ENTRIES = 2**20

_OWNER, _FAMILY, _IMPROVING = range(3)


class ScoreCache(NamedTuple):
    """The candidates, and a cache in which a new family replaces whichever had its place."""

    request: int
    max_parents: int
    tolerance: float
    candidates: Array  # each row lists a child's, and then -1
    fixed: Array  # each child's required parents
    keys: Array  # for each entry: the child plus 1, the parents, and the changes that gain
    scores: Array
    gains: Array  # of each change
    nanoseconds: float  # for a score, as the scorer estimates them
    work: Array  # one number: the nanoseconds of all the scores so far


def new_cache(problem: Problem, candidates: Array) -> ScoreCache:
    """An empty cache for these candidates."""
    size, width = candidates.shape
    wanted = min(size * min(_ENTRIES_PER_VARIABLE, 2 ** (width + 1)), _MOST_ENTRIES)
    n_entries = 1 << (wanted - 1).bit_length()
    return ScoreCache(
        problem.scorer.address,
        problem.constraints.max_parents,
        problem.scorer.tolerance,
        candidates,
        as_masks(candidates, problem.constraints.required),
        np.zeros((n_entries, 3), np.int64),
        np.empty(n_entries),
        np.empty((n_entries, width), np.float32),
        float(problem.scorer.nanoseconds),
        np.zeros(1),
    )


def as_masks(candidates: Array, matrix: Array) -> Array:
    """Each row of a matrix indexed [child, parent], as a mask."""
    chosen = np.take_along_axis(matrix, candidates, axis=1) & (candidates >= 0)
    return (chosen.astype(np.int64) << np.arange(candidates.shape[1])).sum(axis=1)


def as_edges(candidates: Array, masks: Array) -> Array:
    """The inverse of `as_masks`."""
    children, slots = np.nonzero(masks[:, None] >> np.arange(candidates.shape[1]) & 1)
    edges = np.zeros((len(masks),) * 2, bool)
    edges[children, candidates[children, slots]] = True
    return edges


@bare_helper
def best_parents(cache: ScoreCache, child: int, family: int, available: int) -> tuple[int, float]:
    """Add, drop and exchange `available` parents while that gains. Returns them and the score."""
    score = -math.inf
    trial = family
    while True:
        entry = _entry(cache, child, trial)
        if not cache.scores[entry] > score and trial != family:
            return family, score
        family, score = trial, cache.scores[entry]
        slot = _best_change(cache, entry, available)
        if slot >= 0:
            trial = family ^ 1 << slot
            continue
        best = score + cache.tolerance
        loose = family & ~cache.fixed[child]
        while loose:
            fewer = family ^ (loose & -loose)
            loose &= loose - 1
            entry = _entry(cache, child, fewer)
            slot = _best_change(cache, entry, available & ~family)
            if slot >= 0 and cache.scores[entry] + cache.gains[entry, slot] > best:
                best = cache.scores[entry] + cache.gains[entry, slot]
                trial = fewer | 1 << slot
        if trial == family:
            return family, score


@bare_helper
def _best_change(cache: ScoreCache, entry: int, among: int) -> int:
    """The slot of the change that gains most, or -1."""
    best, left = -1, cache.keys[entry, _IMPROVING] & among
    while left:
        slot = trailing_zeros(left)
        left &= left - 1
        if best < 0 or cache.gains[entry, slot] > cache.gains[entry, best]:
            best = slot
    return best


@bare_helper
def _entry(cache: ScoreCache, child: int, family: int) -> int:
    """The family's place in the cache, which is good until the next call."""
    mixed = scramble(np.uint64(family) + np.uint64(child) * np.uint64(0x9E3779B97F4A7C15))
    entry = as_int(mixed) & (len(cache.scores) - 1)
    if cache.keys[entry, _OWNER] != child + 1 or cache.keys[entry, _FAMILY] != family:
        _fill(cache, entry, child, family)
    return entry


@bare_helper
def _fill(cache: ScoreCache, entry: int, child: int, family: int) -> None:
    request, width = request_at(cache.request), cache.candidates.shape[1]
    n_parents, n_candidates = as_int(0), as_int(0)
    for slot in range(width):
        if family >> slot & 1:
            request.parents[n_parents] = cache.candidates[child, slot]
            n_parents += 1
    changeable = ~cache.fixed[child] & (family if n_parents >= cache.max_parents else -1)
    for slot in range(width):
        if changeable >> slot & 1 and cache.candidates[child, slot] >= 0:
            request.candidates[n_candidates] = cache.candidates[child, slot]
            n_candidates += 1
    request.work[0] = 0
    cache.scores[entry] = score = evaluate(cache.request, child, n_parents, n_candidates)
    improving = 0
    for i in range(n_candidates):
        slot = trailing_zeros(changeable)
        changeable &= changeable - 1
        if request.scores[i] - score > cache.tolerance:
            cache.gains[entry, slot] = request.scores[i] - score
            improving |= 1 << slot
    cache.keys[entry, _OWNER], cache.keys[entry, _FAMILY] = child + 1, family
    cache.keys[entry, _IMPROVING] = improving
    cache.work[0] += (n_candidates + 1) * cache.nanoseconds + request.work[0]
