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
from pgm.learning.scores.request import CHILD, N_CANDIDATES, N_PARENTS, answer, open_request
from pgm.learning.search.problem import Problem

MOST_CANDIDATES = 62
_ENTRIES_PER_VARIABLE = 4096
_MOST_ENTRIES = 2**20

_OWNER, _FAMILY, _IMPROVING = range(3)


class Families(NamedTuple):
    """The candidates, and a cache in which a new family replaces whichever had its place."""

    request: int
    max_parents: int
    tolerance: float
    candidates: Array  # each row lists a child's, and then -1
    fixed: Array  # each child's required parents
    keys: Array  # for each entry: the child plus 1, the parents, and the changes that gain
    scores: Array
    gains: Array  # of each change
    n_scored: Array  # one number: how many scores have been computed


def new_families(problem: Problem, candidates: Array) -> Families:
    """An empty cache for these candidates."""
    size, width = candidates.shape
    wanted = min(size * min(_ENTRIES_PER_VARIABLE, 2 ** (width + 1)), _MOST_ENTRIES)
    n_entries = 1 << (wanted - 1).bit_length()
    return Families(
        problem.scorer.address,
        problem.constraints.max_parents,
        problem.scorer.tolerance,
        candidates,
        as_masks(candidates, problem.constraints.required),
        np.zeros((n_entries, 3), np.int64),
        np.empty(n_entries),
        np.empty((n_entries, width), np.float32),
        np.zeros(1, np.int64),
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
def regrow(families: Families, child: int, family: int, available: int) -> tuple[int, float]:
    """Add, drop and exchange `available` parents while that gains. Returns them and the score."""
    score = -math.inf
    trial = family
    while True:
        entry = _entry(families, child, trial)
        if not families.scores[entry] > score and trial != family:
            return family, score
        family, score = trial, families.scores[entry]
        slot = _best_change(families, entry, available)
        if slot >= 0:
            trial = family ^ 1 << slot
            continue
        best = score + families.tolerance
        loose = family & ~families.fixed[child]
        while loose:
            fewer = family ^ (loose & -loose)
            loose &= loose - 1
            entry = _entry(families, child, fewer)
            slot = _best_change(families, entry, available & ~family)
            if slot >= 0 and families.scores[entry] + families.gains[entry, slot] > best:
                best, trial = (
                    families.scores[entry] + families.gains[entry, slot],
                    fewer | 1 << slot,
                )
        if trial == family:
            return family, score


@bare_helper
def _best_change(families: Families, entry: int, among: int) -> int:
    """The slot of the change that gains most, or -1."""
    best, left = -1, families.keys[entry, _IMPROVING] & among
    while left:
        slot = trailing_zeros(left)
        left &= left - 1
        if best < 0 or families.gains[entry, slot] > families.gains[entry, best]:
            best = slot
    return best


@bare_helper
def _entry(families: Families, child: int, family: int) -> int:
    """The family's place in the cache, which is good until the next call."""
    mixed = scramble(np.uint64(family) + np.uint64(child) * np.uint64(0x9E3779B97F4A7C15))
    entry = as_int(mixed) & (len(families.scores) - 1)
    if families.keys[entry, _OWNER] != child + 1 or families.keys[entry, _FAMILY] != family:
        _fill(families, entry, child, family)
    return entry


@bare_helper
def _fill(families: Families, entry: int, child: int, family: int) -> None:
    request, width = open_request(families.request), families.candidates.shape[1]
    n_parents, n_candidates = 0, 0
    for slot in range(width):
        if family >> slot & 1:
            request.parents[n_parents] = families.candidates[child, slot]
            n_parents += 1
    changeable = ~families.fixed[child] & (family if n_parents >= families.max_parents else -1)
    for slot in range(width):
        if changeable >> slot & 1 and families.candidates[child, slot] >= 0:
            request.candidates[n_candidates] = families.candidates[child, slot]
            n_candidates += 1
    request.header[CHILD] = child
    request.header[N_PARENTS], request.header[N_CANDIDATES] = n_parents, n_candidates
    families.scores[entry] = score = answer(families.request)
    improving = 0
    for i in range(n_candidates):
        slot = trailing_zeros(changeable)
        changeable &= changeable - 1
        if request.scores[i] - score > families.tolerance:
            families.gains[entry, slot] = request.scores[i] - score
            improving |= 1 << slot
    families.keys[entry, _OWNER], families.keys[entry, _FAMILY] = child + 1, family
    families.keys[entry, _IMPROVING] = improving
    families.n_scored[0] += n_candidates + 1
