"""k-means."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from mixtures.checks import check_array, count_distinct, count_starts, require_distinct
from mixtures.clustering.base import Clusterer
from mixtures.clustering.lloyd import Partition, assign, lloyd
from mixtures.clustering.seeding import search_centres
from mixtures.scales import Units
from pgm.core.errors import check_choice, check_count, check_number
from pgm.core.progress import progress
from pgm.core.types import Array, Name, RandomState
from pgm.data.estimator import labelled
from pgm.distances import pairwise
from pgm.estimators import Transformer, Weights, parametrized, row_weights


@parametrized
class KMeans(Clusterer, Transformer):
    """The centres that make the sum of squared distances small.

    Parameters
    ----------
    init
        "k-means++" (followed by a search that moves badly placed centres), "random" or a table of
        centres.
    tol
        A run ends when no row changes cluster, or the centres' squared shifts fall below this times
        the variance within clusters.

    Attributes
    ----------
    cluster_centers_, labels_
        The centres, and the nearest one to each training row.
    inertia_
        The sum of squared distances to them.

    >>> model = KMeans(2).fit([[0], [1], [10], [11]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([0.5, 10.5], 1.0)
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    random_state: RandomState = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Weights = None) -> Self:
        """Find `cluster_centers_`, `labels_` and `inertia_`."""
        rows = self._rows(X, fitting=True)
        numbers, weights = self._numbers(rows), row_weights(sample_weight, X, rows)
        counted = slice(None) if weights.all() else weights > 0
        self._units = Units.of(numbers[counted], common=True)
        best = self._best_run(self._units.scaled(numbers[counted]), weights[counted])
        self._centres = best.centres
        self.cluster_centers_ = self._units.restored(best.centres)
        self.labels_ = best.labels if weights.all() else self._assign(numbers).labels
        self.inertia_ = float(best.inertia * self._units.unit[0] ** 2)
        self.n_iter_ = best.n_iter
        return self

    def predict(self, X: Any) -> Any:
        """The nearest centre of each row."""
        rows = self._rows(X)
        return labelled(self._assign(self._numbers(rows)).labels, rows, name="cluster")

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre."""
        rows = self._rows(X)
        points = self._units.scaled(self._numbers(rows))
        distances = pairwise(points, self._centres, n_jobs=self.n_jobs)
        return labelled(distances * self._units.unit[0], rows)

    def score(self, X: Any, y: Any = None, sample_weight: Weights = None) -> float:
        """Minus the inertia of these rows, so that higher is better."""
        rows = self._rows(X)
        squares = self._assign(self._numbers(rows)).squares
        weights = row_weights(sample_weight, X, rows)
        return -float(squares @ weights * self._units.unit[0] ** 2)

    def _names_out(self, names: Array) -> list[Name]:
        return [f"cluster{at}" for at in range(len(self._centres))]

    def _assign(self, numbers: Array) -> Partition:
        return assign(self._units.scaled(numbers), self._centres, self.n_jobs)

    def _best_run(self, points: Array, weights: Array) -> Partition:
        n_clusters = check_count("n_clusters", self.n_clusters, least=1)
        max_iter, tol = check_count("max_iter", self.max_iter), check_number("tol", self.tol)
        require_distinct(count_distinct(points, n_clusters), n_clusters)
        runs = (
            lloyd(points, weights, centres, max_iter, tol, self.n_jobs)
            for centres in self._starts(points, weights)
        )
        return min(runs, key=lambda run: run.inertia)

    def _starts(self, points: Array, weights: Array) -> Iterator[Array]:
        if not isinstance(self.init, str):
            shape = self.n_clusters, points.shape[1]
            yield self._units.scaled(check_array("init", self.init, shape, self._input_names))
            return
        check_choice("init", self.init, ("k-means++", "random"))
        rng = np.random.default_rng(self.random_state)
        for _ in progress(range(count_starts(self.n_init, len(points))), "k-means restarts"):
            if self.init == "random":
                yield rng.choice(points, self.n_clusters, replace=False, p=weights / weights.sum())
            else:
                yield search_centres(points, weights, self.n_clusters, rng, self.n_jobs)
