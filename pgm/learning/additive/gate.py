"""Deciding whether a sparse graph has missed enough for weak edges to be worth having.

A sample of a sparse network leaves a few traces of dependence, and a real table leaves many.
"""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.special import bdtrc

from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.learning.additive.regression import Regressions
from pgm.learning.additive.screening import screen
from pgm.learning.independence.multiple_testing import adjust_p_values

_LEVEL = 0.025  # for each of two tests that anything was missed
_JOINED_LEVEL, _LONE_LEVEL = 0.2, 0.005  # the same, about one variable with main edges or none
_SMALL = 0.05  # a p-value
_FALSE_SHARE = 0.25  # among the pairs whose gains are added up
# Held-out gains that matter, in nats per row: on average, and for one variable.
_MEAN_GAIN, _OWN_GAIN = 0.002, 0.05
_FIRST_LOOK = 30_000_000  # pairs times rows
_MOST_PAIRS = 2**22  # A table with more is judged on those of some children.
_LEAST_EVIDENCE = 0.25


class Opening(NamedTuple):
    """The edges that may be added, as [child, parent], and the evidence that each needs."""

    allowed: Array
    least_evidence: float
    is_widespread: bool  # Twice as many pairs seem dependent as chance would make.


class _Tests(NamedTuple):
    pairs: Array
    p_values: Array
    gains: Array


def opening(families: Regressions, allowed: Array, rng: np.random.Generator) -> Opening | None:
    """Which of the allowed edges deserve a closer look, if any."""
    size, pairs = len(allowed), _pairs(families.parents, allowed)
    children = rng.permutation(np.flatnonzero(pairs.any(axis=1)))
    n_pairs = np.cumsum(pairs.sum(axis=1)[children])
    children = children[: 1 + np.searchsorted(n_pairs, _MOST_PAIRS)]
    n_first = 1 + int(np.searchsorted(n_pairs * len(families.rows.weights), _FIRST_LOOK))
    tests = _tested(families, pairs, children[:n_first])
    wanting = _wanting(tests, families, pairs.sum())
    if wanting.any() and n_first < len(children):
        tests = _tested(families, pairs, children)
        wanting = _wanting(tests, families, pairs.sum())
    if not wanting.any():
        return None
    # A column that lacks nothing would pick up edges by chance.
    joined = {
        own
        for child, parents in enumerate(families.parents)
        if parents
        for own in (child, *parents)
    }
    is_related = np.zeros(size, bool)
    ends = tests.pairs.ravel()
    by_end = np.split(ends.argsort(kind="stable"), np.bincount(ends, minlength=size).cumsum()[:-1])
    for variable, own in enumerate(by_end):
        level = _JOINED_LEVEL if variable in joined else _LONE_LEVEL
        is_related[variable] = _is_significant(tests.p_values[own // 2], level)
    kept = np.outer(is_related, is_related) & (wanting | wanting[:, None])
    small = tests.p_values[kept[tuple(tests.pairs.T)]] < _SMALL
    # The fewer of the candidates are real, the longer the odds that each must overcome.
    real = np.clip(2 * (small.sum() / max(len(small), 1) - _SMALL), 1 / max(len(small), 2), 0.5)
    least_evidence = max(_LEAST_EVIDENCE, float(np.log((1 - real) / real)))
    is_widespread = wanting.all() and np.mean(tests.p_values < _SMALL) > 2 * _SMALL
    return Opening(allowed & kept, least_evidence, bool(is_widespread))


def _pairs(parents: Sequence[Sequence[int]], allowed: Array) -> Array:
    """The pairs that are not joined, each once, in a direction that closes no cycle."""
    graph = nx.DiGraph(dict(enumerate(parents)))  # from each child to its parents
    order, free = list(nx.topological_sort(graph)), allowed.copy()
    ancestors, ranks = np.zeros_like(allowed), np.argsort(order)
    for child in reversed(order):
        ancestors[child] = ancestors[parents[child]].any(axis=0)
        ancestors[child, parents[child]], free[child, parents[child]] = True, False
    free[ancestors.T] = False
    free &= ~free.T | (ranks[:, None] < ranks)
    return free


def _tested(families: Regressions, pairs: Array, children: Array) -> _Tests:
    found = [_Tests(np.zeros((0, 2), int), np.zeros(0), np.zeros(0))]
    for child in progress(children.tolist(), "Looking for weak dependences"):
        parents = np.flatnonzero(pairs[child])
        own = np.column_stack([np.full(len(parents), child), parents])
        found.append(_Tests(own, *screen(families[child], parents.tolist())))
    return _Tests(*map(np.concatenate, zip(*found, strict=True)))


def _is_significant(p_values: Array, level: float) -> bool:
    """Whether a few of the p-values are tiny, or too many are small."""
    if not len(p_values):
        return False
    by_count = bdtrc(np.sum(p_values < _SMALL) - 1, len(p_values), _SMALL)
    return bool(min(adjust_p_values(p_values).min(), by_count) < level)


def _wanting(tests: _Tests, families: Regressions, n_pairs: int) -> Array:
    """The variables about which held-out rows say that much was missed."""
    size = len(families.parents)
    if not _is_significant(tests.p_values, _LEVEL):
        return np.zeros(size, bool)
    gains = tests.gains * (adjust_p_values(tests.p_values) < _FALSE_SHARE)
    gains /= families.rows.weights.sum()
    n_varying = np.sum(np.array(families.rows.sizes) > 1)
    is_general = gains.mean() * n_pairs > _MEAN_GAIN * n_varying
    return is_general | (np.bincount(tests.pairs.ravel(), gains.repeat(2), size) > _OWN_GAIN)
