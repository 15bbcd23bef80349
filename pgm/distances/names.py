"""From whatever was passed as `metric` to a `Metric`."""

import copy
from collections.abc import Callable
from typing import Any, TypeAlias

import pandas as pd

from pgm.core.errors import check_choice
from pgm.data.estimator import Rows, is_sparse
from pgm.data.io.read import as_frame
from pgm.distances import numeric
from pgm.distances.base import Metric
from pgm.distances.mixed import Gower, Matching
from pgm.distances.objects import Edit, Function, Jaccard
from pgm.distances.precomputed import Precomputed, square_table, square_table_if_any

MetricLike: TypeAlias = str | Metric | Callable[[Any, Any], float]

METRICS: dict[str, type[Metric]] = {
    "euclidean": numeric.Euclidean,
    "manhattan": numeric.Manhattan,
    "standardized": numeric.Standardized,
    "mahalanobis": numeric.Mahalanobis,
    "cosine": numeric.Cosine,
    "correlation": numeric.Correlation,
    "shape": numeric.Shape,
    "rbf": numeric.GaussianInduced,
    "gower": Gower,
    "matching": Matching,
    "jaccard": Jaccard,
    "edit": Edit,
    "precomputed": Precomputed,
}
_FOR_NUMBERS = {"auto": numeric.Euclidean, "scaled": numeric.Standardized}


def as_metric(metric: MetricLike, rows: Any = None) -> Metric:
    """An unfitted metric.

    For complete numbers, "auto" is Euclidean and "scaled" is standardised. For other `rows`, both
    are Gower's distance, with gaps counted as usual differences.
    """
    if isinstance(metric, Metric):
        return copy.deepcopy(metric)
    if callable(metric):
        return Function(metric)
    check_choice("metric", metric, [*METRICS, *_FOR_NUMBERS])
    if metric in _FOR_NUMBERS:
        is_plain = rows is not None and is_numeric(rows)
        return _FOR_NUMBERS[metric]() if is_plain else Gower(gaps="usual")
    return METRICS[metric]()


def is_numeric(rows: Any) -> bool:
    """Whether a table holds only numbers, with no gaps."""
    if is_sparse(rows):
        return True
    frame = (rows if isinstance(rows, pd.DataFrame) else as_frame(rows)).infer_objects()
    return all(dtype.kind in "biuf" for dtype in frame.dtypes) and not frame.isna().any(axis=None)


def is_precomputed(metric: MetricLike) -> bool:
    """Whether the data that go with `metric` are themselves distances."""
    return isinstance(metric, Precomputed) or (isinstance(metric, str) and metric == "precomputed")


def given_dissimilarities(data: Any, metric: MetricLike) -> "Rows | None":
    """The data as a square table, if `metric` or, under "auto", their form marks them as such."""
    if is_precomputed(metric):
        return square_table(data)
    return square_table_if_any(data) if metric == "auto" else None
