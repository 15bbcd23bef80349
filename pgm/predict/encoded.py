"""scikit-learn's estimators, on raw tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pgm.core.errors import check_choice
from pgm.core.estimator import clone
from pgm.core.extras import import_extra
from pgm.core.types import Array, Name, RandomState
from pgm.data.column import Unknown
from pgm.data.indicators import Design
from pgm.predict.base import Predictor
from pgm.predict.wrapping import fit_weighted, outputs_of


class Encoded(Predictor):
    """Any estimator, fed standardised numbers and indicators of labels and gaps.

    `estimator` may be "svm" or "neural_network", from the sklearn extra; `options` is then a dict
    of that model's parameters. `fit` leaves the fitted `estimator_`.
    """

    def __init__(
        self,
        estimator: Any = "svm",
        *,
        options: Mapping[str, Any] | None = None,
        task: str = "auto",
        types: Mapping[Name, str] | None = None,
        class_weight: Any = None,
        unknown: Unknown = "error",
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.options = options
        self.task = task
        self.types = types
        self.class_weight = class_weight
        self.unknown = unknown
        self.random_state = random_state

    def _fit(self, rows: Any, targets: Array, weights: Array) -> None:
        table, rng = (
            self._prepare_numbers(rows, self.types),
            np.random.default_rng(self.random_state),
        )
        self._design, self._origin, self._unit = Design(table), 0.0, 1.0
        if self._regresses:
            self._origin, self._unit = targets.mean(), targets.std() or 1.0
            targets = (targets - self._origin) / self._unit
        model = self._model(targets, int(rng.integers(2**31)))
        self.estimator_ = fit_weighted(model, self._design.matrix(table), targets, weights, rng)

    def _outputs(self, rows: Any) -> Array:
        features = self._design.matrix(self._new_table(rows))
        n_classes = None if self._regresses else len(self.classes_)
        return self._origin + self._unit * outputs_of(self.estimator_, features, n_classes)

    def _model(self, targets: Array, seed: int) -> Any:
        options = dict(self.options or {})
        if not isinstance(self.estimator, str):
            return clone(self.estimator).set_params(**options)
        check_choice("estimator", self.estimator, ("svm", "neural_network"))
        module = import_extra(f"sklearn.{self.estimator}", "sklearn", repr(self.estimator))
        if self.estimator == "neural_network":
            make = module.MLPRegressor if self._regresses else module.MLPClassifier
            usual = {"random_state": seed, "max_iter": 1000, "early_stopping": len(targets) > 2000}
            return make(**usual | options)
        if self._regresses:
            return module.SVR(**options)
        folds = min(3, np.unique(targets, return_counts=True)[1].min())
        if folds < 2:  # Too few rows to learn probabilities from.
            return module.SVC(**options)
        calibration = import_extra("sklearn.calibration", "sklearn", "'svm'")
        return calibration.CalibratedClassifierCV(
            module.SVC(**options), cv=int(folds), ensemble=False
        )
