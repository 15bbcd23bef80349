"""k-medoids, by the eager swaps of FasterPAM (Schubert and Rousseeuw, 2021)."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from mixtures.checks import count_starts, require_distinct
from mixtures.clustering.base import Clusterer, draw_rows
from pgm.core.errors import check_count
from pgm.core.jit.kernels import kernel
from pgm.core.progress import progress
from pgm.core.threads import chunks
from pgm.core.types import Array, RandomState
from pgm.data.estimator import labelled
from pgm.estimators import MetricEstimator, Weights, parametrized, row_weights

_CANDIDATES_PER_CALL = 512
_LEAST_GAIN = 1e-12  # of the cost; smaller gains are rounding, and could cycle


@parametrized
class KMedoids(Clusterer, MetricEstimator):
    """The rows, `medoid_indices_`, whose summed distance to the others, `inertia_`, is small.

    It takes any `metric`, and holds all n x n distances.

    Parameters
    ----------
    max_iter
        The most passes of swaps from each start.

    >>> words = ["cat", "cot", "cut", "horse", "house", "mouse"]
    >>> sorted(KMedoids(2, metric="edit").fit(words).predict(["coat", "louse"]).tolist())
    [0, 1]
    """

    n_clusters: int = 8
    _: KW_ONLY
    n_init: int | str = "auto"
    max_iter: int = 100
    random_state: RandomState = 0

    def fit(self, X: Any, y: Any = None, sample_weight: Weights = None) -> Self:
        """Find `medoid_indices_`, those rows as `cluster_centers_`, `labels_` and `inertia_`."""
        n_clusters = check_count("n_clusters", self.n_clusters, least=1)
        max_iter = check_count("max_iter", self.max_iter, least=1)
        rows, space = self._fit_space(X)
        weights = row_weights(sample_weight, X, rows)
        distances = space.distances()
        rng = np.random.default_rng(self.random_state)
        runs = (
            _improve(distances, weights, _spread_out(distances, weights, n_clusters, rng), max_iter)
            for _ in progress(range(count_starts(self.n_init, len(space))), "k-medoids restarts")
        )
        self.inertia_, medoids, self.n_iter_ = min(runs, key=lambda run: run[0])
        self.medoid_indices_ = medoids
        self.cluster_centers_ = getattr(rows, "iloc", rows)[medoids]
        self.labels_ = distances[medoids].argmin(axis=0)
        self._medoids = space.subset(medoids)
        return self

    def predict(self, X: Any) -> Any:
        """The nearest medoid of each row."""
        self._check_fitted()
        rows, points = self._new_points(X, self._medoids)
        return labelled(self._medoids.neighbours(1, points)[1][:, 0], rows, name="cluster")


def _spread_out(
    distances: Array, weights: Array, n_clusters: int, rng: np.random.Generator
) -> Array:
    """First medoids, each drawn in proportion to its distance from those before."""
    medoids = draw_rows(weights, 1, rng).tolist()
    least = distances[medoids[0]]
    while len(medoids) < n_clusters and (least * weights).any():
        medoids.append(draw_rows(least * weights, 1, rng)[0])
        least = np.minimum(least, distances[medoids[-1]])
    require_distinct(len(medoids), n_clusters)
    return np.array(medoids, np.int64)


def _improve(
    distances: Array, weights: Array, medoids: Array, max_iter: int
) -> tuple[float, Array, int]:
    """The cost, the medoids and the passes made, once no single swap helps."""
    n_swaps, n_passes = 1, 0
    while n_swaps and n_passes < max_iter:
        parts = progress(chunks(len(distances), _CANDIDATES_PER_CALL), "k-medoids")
        n_swaps = sum(_swap(distances, weights, medoids, part.start, part.stop) for part in parts)
        n_passes += 1
    return float(distances[medoids].min(axis=0) @ weights), np.sort(medoids), n_passes


@kernel
def _two_nearest(distances: Array, medoids: Array) -> tuple[Array, Array, Array]:
    size = len(distances)
    closest, least, second = np.zeros(size, np.int64), np.full(size, np.inf), np.full(size, np.inf)
    for cluster in range(len(medoids)):
        for row in range(size):
            distance = distances[medoids[cluster], row]
            second[row] = min(second[row], max(distance, least[row]))
            if distance < least[row]:
                closest[row], least[row] = cluster, distance
    return closest, least, second


@kernel
def _swap(distances: Array, weights: Array, medoids: Array, start: int, stop: int) -> int:
    """Let each candidate replace the medoid that it best replaces, if that lowers the cost."""
    closest, least, second = _two_nearest(distances, medoids)
    n_swaps = 0
    for candidate in range(start, stop):
        cost, gain, losses = 0.0, 0.0, np.zeros(len(medoids))
        for row in range(len(distances)):
            distance = distances[candidate, row]
            cost += weights[row] * least[row]
            if distance < least[row]:
                gain += weights[row] * (least[row] - distance)
            else:
                losses[closest[row]] += weights[row] * (min(distance, second[row]) - least[row])
        leaving = losses.argmin()
        if weights[candidate] > 0 and gain - losses[leaving] > _LEAST_GAIN * cost:
            medoids[leaving] = candidate
            closest, least, second = _two_nearest(distances, medoids)
            n_swaps += 1
    return n_swaps
