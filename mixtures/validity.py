"""How good a clustering is: by its own shape, or against known labels.

`metric="auto"` is Euclidean for complete numbers, and Gower's distance for any other table.
"""

from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_count
from pgm.core.labels import paired, row_labels
from pgm.core.types import Array, RandomState
from pgm.data.io.read import as_frame
from pgm.distances import MetricLike, Space
from pgm.estimators import beside, described, paired_alike


@described
def silhouette_samples(
    X: Any, labels: Any, *, metric: MetricLike = "auto", n_jobs: int | None = None
) -> Any:
    """For each row, (b - a) / max(a, b); 0 for a row that is alone.

    a is its mean distance to the rest of its cluster, and b that to the nearest other cluster.
    """
    space = Space(X, metric, n_jobs)
    codes = _codes(beside("labels", labels, X, space), len(space))
    sizes = np.bincount(codes)
    if not 1 < len(sizes) < len(codes):
        raise PGMError(f"A silhouette needs 2 to {len(codes) - 1} clusters, not {len(sizes)}.")

    def widths(rows: slice, block: Array) -> Array:
        sums, own = _sums_by_cluster(block, codes), (np.arange(len(block)), codes[rows])
        within = sums[own] / np.maximum(sizes[own[1]] - 1, 1)
        sums[own] = np.inf
        nearest = (sums / sizes).min(axis=1)
        larger = np.maximum(within, nearest)
        return np.where(sizes[own[1]] > 1, nearest - within, 0.0) / np.where(larger, larger, 1.0)

    values = np.concatenate(list(space.map_blocks(widths)))
    return values if space.index is None else pd.Series(values, space.index, name="silhouette")


@described
def silhouette(
    X: Any, labels: Any, *, metric: MetricLike = "auto", n_jobs: int | None = None
) -> float:
    """The mean of `silhouette_samples`: near 1 for tight, distant clusters.

    >>> round(silhouette([[0], [1], [10], [11]], [0, 0, 1, 1]), 3)
    0.9
    """
    return float(silhouette_samples(X, labels, metric=metric, n_jobs=n_jobs).mean())


@described
def cohesion(X: Any, labels: Any) -> float:
    """The sum of squared distances from the rows to their cluster's mean. Lower is tighter."""
    points, codes = _clustered(X, labels)
    return float(((points - _cluster_means(points, codes)) ** 2).sum())


@described
def separation(X: Any, labels: Any) -> float:
    """The sum over rows of the squared distance from their cluster's mean to the overall mean.

    With `cohesion`, it makes up the total sum of squares.
    """
    points, codes = _clustered(X, labels)
    return float((_cluster_means(points, codes) ** 2).sum())


@described
def cophenetic_correlation(X: Any, linkage: Any, *, metric: MetricLike = "auto") -> float:
    """How well a hierarchy's heights follow the distances.

    Parameters
    ----------
    linkage
        A fitted hierarchy, or scipy's linkage matrix.
    """
    from scipy.cluster.hierarchy import cophenet

    space, fitted_on = Space(X, metric), getattr(linkage, "_index", None)
    if (index := row_labels(X, space)) is not None:
        space = space.subset(
            paired("rows", pd.Series(range(len(index)), index), fitted_on).to_numpy()
        )
    return float(cophenet(getattr(linkage, "linkage_", linkage), space.condensed())[0])


@described
def hopkins(X: Any, n_samples: int | None = None, *, random_state: RandomState = 0) -> float:
    """Clustering tendency: near 0.5 for uniform rows, and near 1 for clustered ones.

    It compares the distance to the nearest row from uniform points and from as many rows.

    Parameters
    ----------
    n_samples
        The number of points. None is a tenth of the rows, between 20 and 1,000.
    """
    # A stream of its own, or rows drawn with the same seed would be the uniform points.
    points, [rng] = _points(X), np.random.default_rng(random_state).spawn(1)
    usual = int(np.clip(len(points) // 10, 20, 1000))
    count = min(check_count("n_samples", n_samples or usual, least=1), len(points))
    space = Space(points)
    uniform = rng.uniform(points.min(axis=0), points.max(axis=0), (count, points.shape[1]))
    empty = space.neighbours(1, space.encode(uniform))[0].sum()
    real = space.neighbours(2, space.encode(rng.choice(points, count, replace=False)))[0].sum()
    if not empty + real:
        raise PGMError("All the rows are the same, so they have no clustering tendency.")
    return float(empty / (empty + real))


@described
def purity(truth: Any, labels: Any) -> float:
    """The share of rows whose class is the commonest in their cluster."""
    table = _metrics().contingency_matrix(*_both(truth, labels), sparse=True)
    return float(table.max(axis=0).sum() / table.sum())


@described
def adjusted_rand(truth: Any, labels: Any) -> float:
    """Agreement on which pairs of rows go together: 1 for the same clusters, 0 for chance.

    >>> adjusted_rand(list("aabb"), [1, 1, 0, 0])
    1.0
    """
    return float(_metrics().adjusted_rand_score(*_both(truth, labels)))


@described
def normalized_mutual_information(truth: Any, labels: Any) -> float:
    """Mutual information over the mean of the two entropies."""
    return min(float(_metrics().normalized_mutual_info_score(*_both(truth, labels))), 1.0)


def _codes(labels: Any, n_rows: int) -> Array:
    codes = pd.factorize(pd.Series(labels))[0]
    if len(codes) != n_rows or not n_rows:
        raise PGMError(f"There are {n_rows} rows and {len(codes)} labels; each row needs one.")
    if (codes < 0).any():
        raise PGMError(f"The label at position {codes.argmin()} is a gap. Leave that row out.")
    return codes


def _both(truth: Any, labels: Any) -> tuple[Array, Array]:
    return _codes(truth, len(truth)), _codes(paired_alike("labels", labels, truth), len(truth))


def _metrics() -> ModuleType:
    from sklearn.metrics import cluster  # The import takes longer than most silhouettes.

    return cluster


def _sums_by_cluster(block: Array, codes: Array) -> Array:
    return np.array([np.bincount(codes, distances) for distances in block])


def _points(X: Any) -> Array:
    frame = as_frame(X)
    Space(frame)  # Refuses text and gaps, and names the column.
    points = frame.to_numpy(np.float64)
    return points - points.mean(axis=0)


def _clustered(X: Any, labels: Any) -> tuple[Array, Array]:
    frame = as_frame(X)
    return _points(frame), _codes(beside("labels", labels, X, frame), len(frame))


def _cluster_means(points: Array, codes: Array) -> Array:
    return (_sums_by_cluster(points.T, codes) / np.bincount(codes)).T[codes]
