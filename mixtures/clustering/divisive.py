"""Building a tree of clusters from the whole table down."""

import heapq
import math
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components

from mixtures.clustering.affinities import neighbour_affinities, smoothest
from mixtures.clustering.hierarchy import Hierarchy
from mixtures.clustering.lloyd import lloyd
from mixtures.clustering.seeding import plus_plus
from mixtures.scales import Units
from pgm.core.errors import PGMError, check_choice, check_count
from pgm.core.progress import progress
from pgm.core.types import Array, RandomState
from pgm.distances import MetricLike, Space, neighbour_graph
from pgm.distances.numeric import Minkowski
from pgm.estimators import MetricEstimator, parametrized

# From the positions of a cluster's objects, to its height and which of them go to one side.
Splitter = Callable[[Array], tuple[float, Array]]

_MOST_STARTS, _ROWS_PER_START = 5, 8


@parametrized
class Divisive(Hierarchy, MetricEstimator):
    """Split clusters in two until each holds one distinct row. It needs no table of distances.

    `fit` leaves the tree in `linkage_`, as scipy lays it out, and its cut in `labels_`.

    Parameters
    ----------
    split
        With "kmeans" a cluster's height is the root of twice its sum of squares, so the loosest is
        split first. With "spectral" the neighbour graph is cut where it is weakest, and the height
        is 1 / (1 + the normalised cut), or over 1 where the graph is in parts.
    n_neighbors
        The number of neighbours of each row in the graph for "spectral".

    >>> Divisive(3).fit_predict([[0], [1], [10], [11], [30], [31]])
    array([0, 0, 1, 1, 2, 2])
    """

    _: KW_ONLY
    split: str = "kmeans"
    metric: MetricLike = "euclidean"
    n_neighbors: int = 10
    random_state: RandomState = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build `linkage_`, and cut it into `labels_`."""
        splitters = {"kmeans": self._by_means, "spectral": self._by_cuts}
        check_choice("split", self.split, splitters)
        space = self._fit_space(X)[1]
        firsts, copies = space.distinct()
        splits = []
        if len(firsts) > 1:
            splitter = splitters[self.split](space.subset(firsts), np.bincount(copies) * 1.0)
            splits = _split_all(splitter, len(firsts))
        repeats = np.setdiff1d(np.arange(len(space)), firsts)
        merges = [(firsts[copies[row]], row, 0.0) for row in repeats]
        merges += [(firsts[left], firsts[right], height) for left, right, height in splits[::-1]]
        self._keep(_linkage(merges))
        return self

    def _by_means(self, space: Space, counts: Array) -> Splitter:
        metric = space.metric
        if not isinstance(metric, Minkowski) or metric.power != 2:
            raise PGMError(
                f"Means make no sense under the metric {metric!r}. Use split='spectral'."
            )
        units = Units.of(space.points, common=True)
        scaled, rng = units.scaled(space.points), np.random.default_rng(self.random_state)

        def split(members: Array) -> tuple[float, Array]:
            points, weights = scaled[members] - scaled[members[0]], counts[members]
            centred = points - weights @ points / weights.sum()
            norm = math.sqrt(2 * weights @ (centred**2).sum(axis=1)) * units.unit[:1]
            height = float(metric.finish(norm)[0])
            if len(members) == 2:
                return height, np.array([True, False])
            runs = (
                lloyd(points, weights, plus_plus(points, weights, 2, rng), 100, 1e-4, self.n_jobs)
                for _ in range(min(_MOST_STARTS, 1 + len(members) // _ROWS_PER_START))
            )
            return height, min(runs, key=lambda run: run.inertia).labels == 0

        return split

    def _by_cuts(self, space: Space, counts: Array) -> Splitter:
        wanted = check_count("n_neighbors", self.n_neighbors, least=1)
        graph = neighbour_graph(space, min(wanted, max(1, len(space) // 2 - 1)), connect=True)
        affinities = neighbour_affinities(graph, counts)

        def split(members: Array) -> tuple[float, Array]:
            if graph.parts[members].min() == graph.parts[members].max():
                return _weakest_cut(affinities[members][:, members])
            # Between parts there is nothing to cut, so the longest link goes first.
            lengths = graph.matrix[members][:, members].tocoo()
            links = graph.parts[members[lengths.row]] != graph.parts[members[lengths.col]]
            longest = lengths.data[links].max()
            lengths.data[links & (lengths.data == longest)] = 0.0
            lengths.eliminate_zeros()
            height = 1 + longest / max(length for _, _, length in graph.links)
            return height, connected_components(lengths, directed=False)[1] == 0

        return split


def _weakest_cut(affinities: Any) -> tuple[float, Array]:
    """The best normalised cut along the Fiedler vector (Shi and Malik)."""
    size = affinities.shape[0]
    n_parts, parts = connected_components(affinities, directed=False)
    if n_parts > 1:
        return 1.0, parts == 0
    degrees = affinities.sum(axis=1)
    order = np.argsort(smoothest(affinities, 2)[1][:, 1] / np.sqrt(degrees), kind="stable")
    places, edges = np.argsort(order), sparse.coo_array(affinities)
    signs = np.sign(places[edges.col] - places[edges.row])
    cuts = np.cumsum(np.bincount(places[edges.row], signs * edges.data, size))[:-1]
    volumes = np.cumsum(degrees[order])
    costs = cuts / volumes[:-1] + cuts / (volumes[-1] - volumes[:-1])
    return 1 / (1 + costs.min()), places <= costs.argmin()


def _split_all(split: Splitter, size: int) -> list[tuple[int, int, float]]:
    """An object from each side of every split, and its height, from the highest down."""
    waiting: list[tuple[float, int, Array, Array]] = []

    def plan(members: Array, ceiling: float) -> None:
        if len(members) > 1:
            height, side = split(members)
            if side.all() or not side.any():  # The rows differ by less than rounding.
                side = np.arange(len(members)) < len(members) // 2
            entry = -min(height, ceiling), members[0], members[side], members[~side]
            heapq.heappush(waiting, entry)

    plan(np.arange(size), math.inf)
    splits = []
    for _ in progress(range(size - 1), "Splitting"):
        depth, _, left, right = heapq.heappop(waiting)
        splits.append((left[0], right[0], -depth))
        plan(left, -depth)
        plan(right, -depth)
    return splits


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
