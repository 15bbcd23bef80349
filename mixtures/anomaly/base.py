"""The one interface of the detectors."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from pgm.core.errors import check_share
from pgm.core.types import Array
from pgm.data.estimator import Rows, labelled
from pgm.estimators import TableEstimator, parametrized


@parametrized
class Detector(OutlierMixin, TableEstimator, ABC):
    """The base of the detectors. `anomaly_scores` and `predict` judge new rows.

    Attributes
    ----------
    scores_
        The score of each training row, higher meaning more unusual.
    threshold_
        The score that the share `contamination` of them exceeds.
    """

    _: KW_ONLY
    contamination: float = 0.05

    @abstractmethod
    def _fit(self, rows: Rows) -> Array:
        """Learn what is normal, and score the training rows."""

    @abstractmethod
    def _scores(self, rows: Rows) -> Array: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what is normal from rows that are all, or nearly all, normal."""
        share = check_share("contamination", self.contamination)
        rows = self._rows(X, fitting=True)
        scores = np.asarray(self._fit(rows))
        self.scores_ = labelled(scores, rows, name="anomaly_score")
        self.threshold_ = float(np.quantile(np.nan_to_num(scores), 1 - share))
        self.offset_ = -self.threshold_
        return self

    def anomaly_scores(self, X: Any) -> Any:
        """How unusual each new row is, on the scale of `scores_`."""
        rows = self._rows(X)
        return labelled(np.asarray(self._scores(rows)), rows, name="anomaly_score")

    def score_samples(self, X: Any) -> Any:
        """Minus `anomaly_scores`: as in scikit-learn, higher is more normal."""
        return -self.anomaly_scores(X)

    def decision_function(self, X: Any) -> Any:
        """How far below the threshold each new row scores; negative for an anomaly."""
        return self.score_samples(X) + self.threshold_

    def predict(self, X: Any) -> Any:
        """-1 for each new row that is an anomaly, and 1 for the others."""
        return 1 - 2 * (self.anomaly_scores(X) > self.threshold_)

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Fit, and give -1 for each training row that is an anomaly, and 1 for the others."""
        return 1 - 2 * (self.fit(X).scores_ > self.threshold_)
