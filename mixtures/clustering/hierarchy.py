"""A tree of clusters as a scipy linkage matrix: its cuts and its dendrogram."""

from abc import abstractmethod
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.cluster import hierarchy

from mixtures.clustering.base import Clusterer, in_order_of_appearance
from pgm.core.errors import PGMError, check_count, check_number
from pgm.core.labels import paired
from pgm.core.types import Array
from pgm.estimators import parametrized
from pgm.plotting import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LEAVES, _LONGEST_LABEL = 200, 40


@parametrized
class Hierarchy(Clusterer):
    """A clusterer that leaves a whole tree in `linkage_`, and one cut of it in `labels_`."""

    _glossary: ClassVar = {"distance_threshold": "A height to cut at, in place of `n_clusters`."}

    n_clusters: int | None = 2
    _: KW_ONLY
    distance_threshold: float | None = None

    def cut(self, n_clusters: int | None = None, *, height: float | None = None) -> Any:
        """Each training row's cluster, with the tree cut anew.

        Parameters
        ----------
        height
            The height at which to cut, in place of `n_clusters`.
        """
        self._check_fitted()
        if (n_clusters is None) == (height is None):
            raise PGMError("Give either n_clusters or a height at which to cut.")
        return self._by_row(self._labels(n_clusters, height))

    def dendrogram(
        self, labels: Any = None, *, max_leaves: int = 30, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the top of the tree.

        Parameters
        ----------
        labels
            A name for each training row. None takes their index.
        max_leaves
            The most branches to draw, up to 200.
        """
        self._check_fitted()
        size = len(self.labels_)
        if labels is None:
            labels = range(size) if self._index is None else self._index
        if len(names := list(paired("labels", labels, self._index))) != size:
            raise PGMError(f"There are {size} rows, but {len(names)} labels.")
        n_leaves = min(check_count("max_leaves", max_leaves, least=2), size)
        if not 2 <= n_leaves <= _MOST_LEAVES:
            raise PGMError(f"A dendrogram shows 2 to {_MOST_LEAVES} leaves, not {n_leaves}.")
        return _draw(self._top(n_leaves), names, self.labels_, n_leaves, ax)

    @abstractmethod
    def _cut_into(self, n_clusters: int) -> Array: ...

    @abstractmethod
    def _cut_at(self, height: float) -> Array: ...

    @abstractmethod
    def _top(self, n_leaves: int) -> Array:
        """A linkage matrix that is right at least for the merges of these last branches."""

    def _keep_cut(self) -> None:
        self.labels_ = self._labels(self.n_clusters, self.distance_threshold)
        self.n_clusters_ = int(self.labels_.max()) + 1

    def _labels(self, n_clusters: int | None, height: float | None) -> Array:
        if height is None:
            labels = self._cut_into(check_count("n_clusters", n_clusters, least=1))
        else:
            labels = self._cut_at(check_number("The height of a cut", height))
        return in_order_of_appearance(labels)


def _draw(linkage: Array, names: list[Any], labels: Array, n_leaves: int, ax: Any) -> "Axes":
    size = len(names)
    clusters = labels.tolist()  # of every node of the tree; -1 for one that spans several
    for left, right in linkage[:, :2].astype(int).tolist():
        clusters.append(clusters[left] if clusters[left] == clusters[right] else -1)

    def colour(node: int) -> str:
        return style.GREY if clusters[node] < 0 else style.series_style(clusters[node])["color"]

    def name(node: int) -> str:
        if node >= size:
            return f"({linkage[node - size, 3]:,.0f} rows)"
        text = str(names[node])
        return style.literal(text[:_LONGEST_LABEL] + "…" * (len(text) > _LONGEST_LABEL))

    tree: Any = hierarchy.dendrogram(
        linkage, n_leaves, "lastp", no_plot=True, link_color_func=colour, leaf_label_func=name
    )
    ax = style.axes(ax, (6.4, max(2.5, 0.8 + 0.17 * n_leaves)))
    for heights, places, shade in zip(
        tree["dcoord"], tree["icoord"], tree["color_list"], strict=True
    ):
        ax.plot(heights, places, color=shade, linewidth=1.3)
    places = 5 + 10 * np.arange(n_leaves)
    for place, node in zip(places, tree["leaves"], strict=True):
        look = style.series_style(clusters[node]) if clusters[node] >= 0 else {}
        ax.plot(0, place, markersize=4, clip_on=False, **look)
    ax.set_yticks(places, tree["ivl"], fontsize=8)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.spines["left"].set_visible(False)
    ax.set(xlabel="height", xlim=(0, None), ylim=(10 * n_leaves, 0))
    return ax
