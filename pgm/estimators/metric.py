"""The base of estimators that take a `metric`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

from sklearn.utils import Tags

from pgm.data.column import Column
from pgm.data.estimator import Rows, is_sparse
from pgm.distances.base import Points, as_rows
from pgm.distances.names import MetricLike, as_metric, is_precomputed
from pgm.distances.precomputed import square_table
from pgm.distances.space import Space
from pgm.estimators.base import TableEstimator
from pgm.estimators.parameters import parametrized


@parametrized
class MetricEstimator(TableEstimator):
    """An estimator with the parameter `metric` ("precomputed" included) and `n_jobs`.

    `fit` starts with `rows, space = self._fit_space(X)`, and methods for new rows with
    `rows, points = self._new_points(X, space)`. `rows` is for `labelled`.
    """

    _: KW_ONLY
    metric: MetricLike = "auto"
    n_jobs: int | None = None

    def _fit_space(self, data: Any) -> tuple[Rows, Space]:
        rows = square_table(data) if is_precomputed(self.metric) else as_rows(data)
        rows = self._rows(rows, fitting=True)
        return rows, Space(rows, self.metric, self.n_jobs)

    def _new_points(self, data: Any, space: Space) -> tuple[Rows, Points]:
        rows = self._rows(as_rows(data))
        return rows, space.encode(rows)

    def _two_dimensional(self, data: Any, columns: Sequence[Column] = ()) -> Rows:
        if is_sparse(data):
            return as_metric(self.metric)._two_dimensional(data)
        return super()._two_dimensional(data, columns)

    def __sklearn_tags__(self) -> Tags:
        tags, metric = super().__sklearn_tags__(), as_metric(self.metric)
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed(metric)
        tags.input_tags.allow_nan = metric._takes_gaps
        tags.input_tags.string = metric._takes_text
        tags.input_tags.sparse = metric._takes_sparse
        return tags
