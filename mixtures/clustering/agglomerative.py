"""Building a tree of clusters from the rows up."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.cluster import hierarchy

from mixtures.checks import require_distinct
from mixtures.clustering.hierarchy import Hierarchy
from pgm.core.errors import check_choice
from pgm.core.memory import require_memory
from pgm.core.types import Array
from pgm.distances.numeric import unit_of
from pgm.estimators import MetricEstimator, parametrized

LINKAGES = ("single", "complete", "average", "centroid", "ward")


@parametrized
class Agglomerative(Hierarchy, MetricEstimator):
    """Merge the two closest clusters until one is left.

    `fit` leaves the tree in `linkage_`, as scipy lays it out, and its cut in `labels_`.

    Parameters
    ----------
    linkage
        "single", "complete", "average", "centroid" or "ward". The last two treat any `metric` as if
        it were Euclidean.

    >>> tree = Agglomerative(2, linkage="single").fit([[0], [1], [5], [7]])
    >>> tree.labels_, tree.cut(3), tree.linkage_[:, 2]
    (array([0, 0, 1, 1]), array([0, 0, 1, 2]), array([1., 2., 4.]))
    """

    _: KW_ONLY
    linkage: str = "ward"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build `linkage_`, and cut it into `labels_`."""
        check_choice("linkage", self.linkage, LINKAGES)
        space = self._fit_space(X)[1]
        require_memory(
            8 * len(space) ** 2,  # each pair once, and scipy's working copy
            f"Merging {len(space)} rows",
            "Take a sample, or use Divisive, which needs no table of distances.",
        )
        linkage = np.empty((0, 4))
        if len(space) > 1:
            pairs = space.condensed()
            unit = unit_of(pairs.max(keepdims=True))  # scipy squares the distances
            pairs /= unit
            linkage = hierarchy.linkage(pairs, self.linkage)
            linkage[:, 2] *= unit
        self.linkage_: Array = linkage
        self._keep_cut()
        return self

    def _cut_into(self, n_clusters: int) -> Array:
        linkage = self.linkage_.copy()
        require_distinct(int(np.count_nonzero(linkage[:, 2])) + 1, n_clusters)
        # Cut by the order of the merges, as equal heights would give too few clusters.
        linkage[:, 2] = np.arange(1, len(linkage) + 1)
        return _flat(linkage, len(linkage) + 1 - n_clusters)

    def _cut_at(self, height: float) -> Array:
        return _flat(self.linkage_, height)

    def _top(self, n_leaves: int) -> Array:
        return self.linkage_


def _flat(linkage: Array, height: float) -> Array:
    return hierarchy.fcluster(linkage, height, "distance") if len(linkage) else np.zeros(1, int)
