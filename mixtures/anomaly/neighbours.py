"""Anomalies by their distance to other rows."""

from abc import abstractmethod
from dataclasses import KW_ONLY

import numpy as np

from mixtures.anomaly.base import Detector
from pgm.core.errors import PGMError, check_count
from pgm.core.types import Array
from pgm.data.estimator import Rows
from pgm.distances import MetricLike, Space
from pgm.estimators import MetricEstimator, parametrized


class _ByNeighbours(Detector, MetricEstimator):
    n_neighbors: int
    _space: Space

    @abstractmethod
    def _from_neighbours(self, distances: Array, positions: Array) -> Array: ...

    def _scores(self, rows: Rows) -> Array:
        found = self._space.neighbours(self.n_neighbors_, self._space.encode(rows))
        return self._from_neighbours(*found)

    def _own_neighbours(self) -> tuple[Array, Array]:
        if len(self._space) < 2:
            raise PGMError("Neighbours need two different rows, but n_samples=1 without repeats.")
        asked = check_count("n_neighbors", self.n_neighbors, least=1)
        self.n_neighbors_: int = min(asked, len(self._space) - 1)
        return self._space.neighbours(self.n_neighbors_)


@parametrized
class NeighborDistance(_ByNeighbours):
    """The mean distance to the nearest rows. The recommended detector.

    >>> int(NeighborDistance(2).fit([[0], [1], [2], [30]]).scores_.argmax())
    3
    """

    n_neighbors: int = 20
    _: KW_ONLY
    metric: MetricLike = "scaled"

    def _fit(self, rows: Rows) -> Array:
        self._space = self._fit_space(rows)[1]
        return self._from_neighbours(*self._own_neighbours())

    def _from_neighbours(self, distances: Array, positions: Array) -> Array:
        return distances.mean(axis=1)


@parametrized
class LocalOutlierFactor(_ByNeighbours):
    """How much sparser a row's surroundings are than its neighbours': about 1 for a normal row.

    Copies of a row count once, so that they cannot make a density infinite.
    """

    n_neighbors: int = 20

    def _fit(self, rows: Rows) -> Array:
        space = self._fit_space(rows)[1]
        firsts, copies = space.distinct()
        self._space = space.subset(firsts)
        distances, positions = self._own_neighbours()
        positive = distances[distances > 0]
        self._radii = np.maximum(distances[:, -1], positive.min() if positive.size else 1.0)
        self._reaches = self._mean_reach(distances, positions)
        return self._from_neighbours(distances, positions)[copies]

    def _mean_reach(self, distances: Array, positions: Array) -> Array:
        return np.maximum(distances, self._radii[positions]).mean(axis=1)

    def _from_neighbours(self, distances: Array, positions: Array) -> Array:
        return self._mean_reach(distances, positions) * (1 / self._reaches[positions]).mean(axis=1)
