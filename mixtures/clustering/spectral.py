"""Spectral clustering on a sparse graph."""

import sys
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components
from sklearn.utils import Tags

from mixtures.checks import require_distinct
from mixtures.clustering.affinities import check_similarities, neighbour_affinities, smoothest
from mixtures.clustering.base import Clusterer, in_order_of_appearance
from mixtures.clustering.kmeans import KMeans
from pgm.core.errors import PGMError, check_choice, check_count
from pgm.core.memory import require_memory
from pgm.core.types import Array, RandomState
from pgm.data.estimator import is_sparse
from pgm.distances import NeighbourGraph, neighbour_graph
from pgm.estimators import MetricEstimator, TableEstimator, parametrized

UNLINKED = -1


@parametrized
class Spectral(Clusterer, MetricEstimator):
    """Cut a similarity graph where it is weakest, which finds clusters of any shape.

    A node that is similar to no other gets the label -1. `notes_` tells of any such trouble.

    Parameters
    ----------
    affinity
        "nearest_neighbors" links rows to their nearest under `metric`. With "precomputed", `X` is a
        dense or sparse table of similarities.

    >>> Spectral(2).fit_predict([[0], [100], [200], [1000], [1100], [1200]])
    array([0, 0, 0, 1, 1, 1])
    """

    n_clusters: int = 8
    _: KW_ONLY
    affinity: str = "nearest_neighbors"
    n_neighbors: int = 10
    random_state: RandomState = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find `labels_`, in the order of the rows or of the graph's nodes.

        Parameters
        ----------
        X
            Rows, a networkx graph or, with `affinity="precomputed"`, similarities.
        """
        check_count("n_clusters", self.n_clusters, least=1)
        check_choice("affinity", self.affinity, ("nearest_neighbors", "precomputed"))
        self.notes_: tuple[str, ...] = ()
        # Whoever has a graph has imported networkx, and the others need not wait for it.
        if "networkx" in sys.modules and isinstance(X, sys.modules["networkx"].Graph):
            self.labels_ = self._label_nodes(check_similarities(_adjacency(X)))
            self._index = pd.Index(list(X), tupleize_cols=False)
        elif self.affinity == "precomputed":
            self.labels_ = self._label_nodes(self._given_similarities(X))
        else:
            self.labels_ = in_order_of_appearance(self._label_rows(X))
        return self

    def _given_similarities(self, data: Any) -> Any:
        reader = _Similarities()
        rows = reader._rows(data, fitting=True)
        if not is_sparse(rows):
            remedy = "Keep the largest, in a sparse matrix."
            require_memory(48 * rows.shape[0] ** 2, "A dense table of similarities", remedy)
        self.n_features_in_, self._index = rows.shape[1], getattr(rows, "index", None)
        if isinstance(rows, pd.DataFrame) and set(rows.columns) == set(rows.index):
            rows = rows.loc[:, rows.index]
        return check_similarities(reader._numbers(rows))

    def _label_rows(self, data: Any) -> Array:
        space = self._fit_space(data)[1]
        firsts, copies = space.distinct()
        require_distinct(len(firsts), self.n_clusters)
        if self.n_clusters in (1, len(firsts)):
            return copies % self.n_clusters
        # More neighbours than a cluster has rows would tie every cluster to the others.
        most = max(2, len(firsts) // self.n_clusters - 1)
        n_neighbors = min(check_count("n_neighbors", self.n_neighbors, least=1), most)
        graph = neighbour_graph(space.subset(firsts), n_neighbors, connect=True)
        if graph.n_parts > self.n_clusters:
            self.notes_ += (f"The graph has {graph.n_parts} parts; the nearest were joined.",)
            return _joined_parts(graph, self.n_clusters)[copies]
        return self._partition(neighbour_affinities(graph, np.bincount(copies)))[copies]

    def _label_nodes(self, affinities: Any) -> Array:
        linked = np.flatnonzero(affinities.sum(axis=1))
        labels = np.full(affinities.shape[0], UNLINKED)
        if len(linked) < self.n_clusters:
            raise PGMError(
                f"Cannot make {self.n_clusters} clusters: only {len(linked)} of n_samples="
                f"{len(labels)} are similar to any other. Widen the similarities, or ask for fewer."
            )
        if len(linked) < len(labels):
            self.notes_ += (
                f"{len(labels) - len(linked)} nodes have no edge, and are labelled -1.",
            )
        labels[linked] = in_order_of_appearance(self._partition(affinities[linked][:, linked]))
        return labels

    def _partition(self, affinities: Any) -> Array:
        n_parts, parts = connected_components(affinities, directed=False)
        if n_parts > self.n_clusters:
            self.notes_ += (f"The graph has {n_parts} parts; the smallest share a cluster.",)
        if n_parts >= self.n_clusters:
            ranks = np.argsort(np.argsort(-np.bincount(parts), kind="stable"))
            return np.minimum(ranks, self.n_clusters - 1)[parts]
        points = _embedding(affinities, parts, self.n_clusters)
        options: dict[str, Any] = {"random_state": self.random_state, "n_jobs": self.n_jobs}
        return KMeans(self.n_clusters, **options).fit(points).labels_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise |= self.affinity == "precomputed"
        return tags


class _Similarities(TableEstimator):
    """Reads a table of similarities, which no metric should see."""

    _takes_sparse = True


def _adjacency(graph: Any) -> Any:
    import networkx as nx

    if not len(graph):
        raise PGMError("The graph has no nodes.")
    try:
        matrix = nx.to_scipy_sparse_array(graph, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise PGMError(f"Edge weights must be numbers: {error}") from None
    return _Similarities()._numbers(matrix + matrix.T)


def _joined_parts(graph: NeighbourGraph, n_clusters: int) -> Array:
    joined = DisjointSet(range(graph.n_parts))
    shortest_first = sorted(graph.links, key=lambda link: link[2])
    for start, end, _ in shortest_first[: graph.n_parts - n_clusters]:
        joined.merge(graph.parts[start], graph.parts[end])
    return np.array([joined[part] for part in range(graph.n_parts)])[graph.parts]


def _embedding(affinities: Any, parts: Array, count: int) -> Array:
    """The graph's `count` smoothest vectors, with rows of unit length (Ng, Jordan and Weiss).

    Each part is solved alone, as an iterative solver can miss a repeated eigenvalue of zero.
    """
    require_memory(32 * len(parts) * count, "The spectral embedding", "Ask for fewer clusters.")
    found = []
    for part in range(parts.max() + 1):
        nodes = np.flatnonzero(parts == part)
        values, vectors = smoothest(affinities[nodes][:, nodes], count - parts.max())
        values[0] = -1.0  # Rounding must not cost a part its own vector.
        found += [(value, nodes, vector) for value, vector in zip(values, vectors.T, strict=True)]
    points = np.zeros((len(parts), count))
    for axis, (_, nodes, vector) in enumerate(sorted(found, key=lambda item: item[0])[:count]):
        points[nodes, axis] = vector
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(float).tiny)
