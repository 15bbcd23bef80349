"""How well an embedding keeps the distances among the rows `X`, or given dissimilarities."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pgm.core.errors import PGMError, check_count
from pgm.core.options import documented
from pgm.core.regression import Moments, least_squares
from pgm.core.types import Array
from pgm.distances import MetricLike, Space
from pgm.distances.names import given_dissimilarities
from pgm.estimators import GLOSSARY, beside

_described = documented(GLOSSARY, {"X": "The rows, or a table of their dissimilarities."})


@_described
def stress(X: Any, embedding: Any, *, metric: MetricLike = "auto") -> float:
    """The sum of squared differences between the two distances, over that of the squared given.

    >>> stress([[0], [2]], [[0], [1]])
    0.25
    """
    pairs = distance_pairs(X, embedding, metric)
    misfit, total = np.sum([(((a - b) ** 2).sum(), a @ a) for a, b in pairs], axis=0)
    return float(misfit / total)


@_described
def residual_variance(X: Any, embedding: Any, *, metric: MetricLike = "auto") -> float:
    """1 minus the squared correlation of the given and the embedded distances."""
    pairs = distance_pairs(X, embedding, metric)
    parts = (Moments.ungrouped(np.array(pair), np.ones(len(pair[0]))) for pair in pairs)
    scatter = functools.reduce(Moments.__add__, parts).scatters
    return float(least_squares(scatter)[1] / scatter[1, 1])


@_described
def trustworthiness(
    X: Any, embedding: Any, *, n_neighbors: int = 5, metric: MetricLike = "auto"
) -> float:
    """1 if every neighbour in the embedding is a true one; less, the farther the intruders are."""
    return _rank_agreement(*_spaces(X, embedding, metric), n_neighbors)


@_described
def continuity(
    X: Any, embedding: Any, *, n_neighbors: int = 5, metric: MetricLike = "auto"
) -> float:
    """1 if every true neighbour is one in the embedding; less, the farther they are torn apart."""
    given, embedded = _spaces(X, embedding, metric)
    return _rank_agreement(embedded, given, n_neighbors)


@_described
def distance_pairs(X: Any, embedding: Any, metric: MetricLike) -> Iterator[tuple[Array, Array]]:
    """Yield the given and the embedded distances of each known pair, a block at a time."""
    given: Any
    blocks: Iterable[tuple[slice, Array]]
    if (table := given_dissimilarities(X, metric)) is not None:
        given, blocks = table, [(slice(0, len(table)), np.asarray(table))]
    else:
        given = Space(X, metric)
        blocks = given.blocks()
    size, embedded = len(given), _embedded(embedding, X, given)
    for rows, block in blocks:
        kept = (np.arange(size) < np.arange(size)[rows, None]) & ~np.isnan(block)
        if kept.any():
            yield block[kept], embedded.distances(embedded.points[rows])[kept]


def _spaces(X: Any, embedding: Any, metric: MetricLike) -> tuple[Space, Space]:
    table = given_dissimilarities(X, metric)
    given = Space(X, metric) if table is None else Space(table, "precomputed")
    return given, _embedded(embedding, X, given)


def _embedded(embedding: Any, X: Any, given: Any) -> Space:
    """The places, in the order of the objects `given`, which were read from `X`."""
    embedded = Space(beside("places", embedding, X, given))
    n_objects, n_places = len(given), len(embedded)
    if n_objects != n_places or n_objects < 2:
        raise PGMError(
            f"There are {n_objects} objects and {n_places} places; two or more need one each."
        )
    return embedded


def _rank_agreement(judge: Space, judged: Space, n_neighbors: int) -> float:
    size, count = len(judge), check_count("n_neighbors", n_neighbors, least=1)
    if 2 * count >= size:
        raise PGMError(f"n_neighbors must be less than half of the {size} objects.")
    positions = judged.neighbours(count)[1]

    def excess(rows: slice, block: Array) -> int:
        np.fill_diagonal(block[:, rows], np.inf)
        reached = np.take_along_axis(block, positions[rows], axis=1)
        ranks = [(block < own[:, None]).sum(axis=1) + 1 for own in reached.T]
        return int(np.maximum(np.subtract(ranks, count), 0).sum())

    return 1 - 2 * sum(judge.map_blocks(excess)) / (size * count * (2 * size - 3 * count - 1))
