"""scikit-learn's estimators, on raw tables."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn import neural_network, svm
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV

from pgm.core.errors import check_choice
from pgm.core.types import Array, RandomState
from pgm.data.estimator import Rows
from pgm.data.indicators import Design
from pgm.estimators import parametrized, seed_of
from pgm.predict.base import TablePredictor
from pgm.predict.meta import fit_weighted, outputs_of, require_estimator


@parametrized
class Encoded(TablePredictor):
    """Any estimator, fed standardised numbers and indicators of labels and gaps.

    `fit` leaves the fitted `estimator_`.

    Parameters
    ----------
    estimator
        A scikit-learn estimator, "svm" or "neural_network".
    options
        A dict of parameters to set on that estimator.
    random_state
        A seed or a numpy generator, for "neural_network" and for drawing rows by weight where the
        estimator takes no weights.
    """

    estimator: BaseEstimator | str = "svm"
    _: KW_ONLY
    options: Mapping[str, Any] | None = None
    task: str = "auto"
    random_state: RandomState = 0

    def _fit(self, rows: Rows, targets: Array, weights: Array) -> None:
        table, seed = self._typed(rows), seed_of(self.random_state)
        self._design, self._origin, self._unit = Design(table), 0.0, 1.0
        if self._regresses:
            self._origin, self._unit = targets.mean(), targets.std() or 1.0
            targets = (targets - self._origin) / self._unit
        model = self._model(targets, seed)
        self.estimator_ = fit_weighted(model, self._design.matrix(table), targets, weights, seed)

    def _outputs(self, rows: Rows) -> Array:
        features = self._design.matrix(self._new_table(rows))
        n_classes = None if self._regresses else len(self.classes_)
        return self._origin + self._unit * outputs_of(self.estimator_, features, n_classes)

    def _model(self, targets: Array, seed: int) -> BaseEstimator:
        options = dict(self.options or {})
        if not isinstance(self.estimator, str):
            return clone(require_estimator(self.estimator)).set_params(**options)
        check_choice("estimator", self.estimator, ("svm", "neural_network"))
        if self.estimator == "neural_network":
            make = neural_network.MLPRegressor if self._regresses else neural_network.MLPClassifier
            usual = {"random_state": seed, "max_iter": 1000, "early_stopping": len(targets) > 2000}
            return make(**usual | options)
        if self._regresses:
            return svm.SVR(**options)
        folds = min(3, np.unique(targets, return_counts=True)[1].min())
        if folds < 2:  # Too few rows to learn probabilities from.
            return svm.SVC(**options)
        return CalibratedClassifierCV(svm.SVC(**options), cv=int(folds), ensemble=False)
