"""k nearest neighbours."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from pgm.core.errors import check_choice, check_count
from pgm.core.types import Array
from pgm.data.estimator import Rows
from pgm.distances import Space
from pgm.distances.base import as_rows
from pgm.estimators import MetricEstimator, parametrized
from pgm.predict.base import Predictor


@parametrized
class KNeighbors(Predictor, MetricEstimator):
    """The vote, or the mean, of the nearest training rows.

    Parameters
    ----------
    weights
        "uniform", or "distance" to weigh each neighbour by one over its distance.

    >>> KNeighbors(1, metric="edit").fit(["cat", "house"], [0, 1]).predict(["mouse"]).tolist()
    [1]
    """

    n_neighbors: int = 5
    _: KW_ONLY
    weights: str = "uniform"
    task: str = "auto"

    def _rows(self, data: Any, *, fitting: bool = False) -> Rows:
        return super()._rows(as_rows(data), fitting=fitting)

    def _fit(self, rows: Rows, targets: Array, weights: Array) -> None:
        check_choice("weights", self.weights, ("uniform", "distance"))
        self._count = min(check_count("n_neighbors", self.n_neighbors, least=1), len(targets))
        self._space = Space(rows, self.metric, self.n_jobs)
        self._answers, self._votes = self._responses(targets), weights

    def _outputs(self, rows: Rows) -> Array:
        distances, positions = self._space.neighbours(self._count, self._space.encode(rows))
        votes = self._votes[positions]
        if self.weights == "distance":
            is_copy = distances == 0
            votes *= np.where(is_copy[:, :1], is_copy, 1 / np.where(is_copy, 1.0, distances))
        votes /= votes.sum(axis=1, keepdims=True)
        return np.einsum("rn,rno->ro", votes, self._answers[positions])
