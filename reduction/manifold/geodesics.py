"""Shortest paths in a neighbour graph."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra

from pgm.core.jit.kernels import kernel
from pgm.core.progress import progress
from pgm.core.threads import chunks
from pgm.core.types import Array

_MOST_LINKS, _BATCH = 256, 256


def all_paths(graph: Any) -> Array:
    """The length of the shortest path between every two nodes.

    Nodes with few links are eliminated, with shortcuts between their neighbours. Dijkstra's method
    runs from the nodes that remain, and each other row is a minimum over its neighbours' rows.
    """
    size, edges = graph.shape[0], graph.tocoo()
    table = np.full((size, size), np.inf)
    table[edges.row, edges.col] = edges.data
    order, links, lengths = _eliminate(table, np.diff(graph.indptr).astype(np.int64))
    table.fill(np.inf)
    done = np.ones(size, bool)
    done[order] = False
    core = np.flatnonzero(done)
    for span in progress(chunks(len(core), _BATCH), "Paths"):
        table[core[span]] = dijkstra(graph, indices=core[span])
    for span in progress(chunks(len(order), _BATCH)[::-1], "Paths"):
        _restore(table, done, order[span], links, lengths)
    return table


def landmark_paths(graph: Any, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Random landmarks, and `lengths[node, landmark]`."""
    landmarks = np.sort(rng.choice(graph.shape[0], count, replace=False))
    table = np.empty((graph.shape[0], count))
    for span in progress(chunks(count, 8), "Paths"):
        table[:, span] = dijkstra(graph, indices=landmarks[span]).T
    return landmarks, table


@kernel
def _eliminate(table: Array, degrees: Array) -> tuple[Array, Array, Array]:
    """The nodes in the order they went, and each one's links (ended by -1) at that moment."""
    size = len(table)
    order, alive = np.empty(size, np.int64), np.ones(size, np.bool_)
    links, lengths = np.full((size, _MOST_LINKS), -1, np.int32), np.empty((size, _MOST_LINKS))
    for step in range(size):
        node = np.argmin(degrees)
        if degrees[node] > _MOST_LINKS:
            return order[:step], links, lengths
        order[step], alive[node], degrees[node], count = node, False, size + _MOST_LINKS, 0
        for other in range(size):
            if table[node, other] < np.inf and alive[other]:
                links[node, count], lengths[node, count] = other, table[node, other]
                count += 1
        for first in range(count):
            row, added = table[links[node, first]], -1
            for second in range(count):
                if first != second:
                    end = links[node, second]
                    added += row[end] == np.inf
                    row[end] = min(row[end], lengths[node, first] + lengths[node, second])
            degrees[links[node, first]] += added
    return order, links, lengths


@kernel
def _restore(table: Array, done: Array, nodes: Array, links: Array, lengths: Array) -> None:
    for node in nodes[::-1]:
        row = table[node]
        for link in range(_MOST_LINKS):
            if links[node, link] < 0:
                break
            onward, length = table[links[node, link]], lengths[node, link]
            for other in range(len(row)):
                row[other] = min(row[other], length + onward[other])
        row[node], done[node] = 0.0, True
        for other in range(len(row)):
            if done[other]:
                table[other, node] = row[other]
