"""What the clusterers share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin

from mixtures.plots import plot_clusters
from pgm.core.types import Array, Name
from pgm.data.estimator import Rows
from pgm.estimators import TableEstimator

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Clusterer(ClusterMixin, TableEstimator, ABC):
    """An estimator whose `fit` leaves the cluster of each training row in `labels_`."""

    labels_: Array
    _index: pd.Index | None

    @abstractmethod
    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows. `y` is ignored."""

    def fit_predict(self, X: Any, y: Any = None, **options: Any) -> Any:
        """Fit, and give the cluster of each row.

        Parameters
        ----------
        **options
            Further arguments for `fit`, such as `sample_weight`.
        """
        return self._by_row(self.fit(X, **options).labels_)

    def plot(self, X: Any, columns: Any = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the training rows by cluster.

        Parameters
        ----------
        X
            The rows given to `fit`.
        """
        self._check_fitted()
        return plot_clusters(X, self._by_row(self.labels_), columns, ellipses=self._ellipses, ax=ax)

    def _ellipses(self, names: list[Name]) -> list[tuple[Array, Array]]:
        """Each cluster's mean and covariance on these columns, for a model that has them."""
        return []

    def _rows(self, data: Any, *, fitting: bool = False) -> Rows:
        rows = super()._rows(data, fitting=fitting)
        if fitting:
            self._index = rows.index if isinstance(rows, pd.DataFrame) else None
        return rows

    def _by_row(self, labels: Array) -> Any:
        return labels if self._index is None else pd.Series(labels, self._index, name="cluster")


def in_order_of_appearance(labels: Array) -> Array:
    """The same clusters, numbered from 0 as they first occur."""
    return pd.factorize(labels)[0]


def draw_rows(chances: Array, count: int, rng: np.random.Generator) -> Array:
    """Positions drawn with replacement, in proportion to `chances`."""
    totals = np.cumsum(chances)
    drawn = np.searchsorted(totals, rng.random(count) * totals[-1], side="right")
    return np.minimum(drawn, len(chances) - 1)
