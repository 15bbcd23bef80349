"""Bagging and boosting, over any estimator."""

import math
from typing import Any

import numpy as np
from scipy import special

from pgm.core.errors import check_count, check_number
from pgm.core.progress import progress
from pgm.core.types import Array, RandomState
from pgm.data.column import Unknown
from pgm.predict.base import Predictor
from pgm.predict.trees import DecisionTree
from pgm.predict.wrapping import configured, fit_weighted, outputs_of


class _Ensemble(Predictor):
    estimator: Any
    n_estimators: int
    random_state: RandomState

    def _members(self, rows: Any, usual: Any, rng: np.random.Generator) -> Any:
        """Yield unfitted members. Each sees only some labels, so the ensemble checks them."""
        if self._checks_labels():
            self._prepare_numbers(rows)
        self.estimators_: list[Any] = []
        task = "regression" if self._regresses else "classification"
        for _ in progress(
            range(check_count("n_estimators", self.n_estimators, least=1)), "Members"
        ):
            template = usual if self.estimator is None else self.estimator
            yield configured(
                template, task=task, unknown="gap", random_state=int(rng.integers(2**31))
            )

    def _checks_labels(self) -> bool:
        return self.estimator is None or "unknown" in self.estimator.get_params()

    def _member_outputs(self, rows: Any) -> Any:
        if self._checks_labels():
            self._new_table(rows)
        return (self._output(member, rows) for member in self.estimators_)

    def _output(self, member: Any, rows: Any) -> Array:
        return outputs_of(member, rows, None if self._regresses else len(self.classes_))


class Bagging(_Ensemble):
    """The mean of copies of `estimator`, by default a full tree, each fitted to resampled rows."""

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 25,
        *,
        task: str = "auto",
        class_weight: Any = None,
        unknown: Unknown = "error",
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.task = task
        self.class_weight = class_weight
        self.unknown = unknown
        self.random_state = random_state

    def _fit(self, rows: Any, targets: Array, weights: Array) -> None:
        rng, size = np.random.default_rng(self.random_state), len(targets)
        for member in self._members(rows, DecisionTree(prune=False), rng):
            drawn = weights * np.bincount(rng.integers(size, size=size), minlength=size)
            self.estimators_.append(fit_weighted(member, rows, targets, drawn, rng))

    def _outputs(self, rows: Any) -> Array:
        return np.asarray(sum(self._member_outputs(rows))) / len(self.estimators_)


class Boosting(_Ensemble):
    """Copies of `estimator`, by default a tree of depth 3, that each mend the earlier ones' errors.

    Classes get AdaBoost (SAMME). Amounts get steps along the residuals. `learning_rate` shrinks
    each step: by default 1 for classes and 0.2 for amounts.
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 50,
        *,
        learning_rate: float | None = None,
        task: str = "auto",
        class_weight: Any = None,
        unknown: Unknown = "error",
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.task = task
        self.class_weight = class_weight
        self.unknown = unknown
        self.random_state = random_state

    def _fit(self, rows: Any, targets: Array, weights: Array) -> None:
        rng, rate = np.random.default_rng(self.random_state), 0.2 if self._regresses else 1.0
        if self.learning_rate is not None:
            rate = check_number("learning_rate", self.learning_rate, positive=True)
        members = self._members(rows, DecisionTree(max_depth=3, prune=False), rng)
        self.estimator_weights_: list[float] = []
        if self._regresses:
            self._start = np.average(targets, weights=weights)
            residuals = targets - self._start
            for member in members:
                self.estimators_.append(fit_weighted(member, rows, residuals, weights, rng))
                self.estimator_weights_.append(rate)
                residuals = residuals - rate * self._output(member, rows)[:, 0]
            return
        total, n_others = weights.sum(), max(len(self.classes_) - 1, 1)
        for member in members:
            fit_weighted(member, rows, targets, weights, rng)
            is_wrong = self._output(member, rows).argmax(axis=1) != targets
            error = float(np.clip(weights @ is_wrong / total, 1e-10, 1 - 1e-10))
            say = rate * math.log(n_others * (1 - error) / error)
            if say > 0 or not self.estimators_:
                self.estimators_.append(member)
                self.estimator_weights_.append(max(say, 1e-9))
            if say <= 0 or not is_wrong.any():
                break
            weights = weights * np.exp(-say * ~is_wrong)
            weights *= total / weights.sum()

    def _outputs(self, rows: Any) -> Array:
        pairs = zip(self.estimator_weights_, self._member_outputs(rows), strict=True)
        if self._regresses:
            return self._start + sum(say * outputs for say, outputs in pairs)
        votes = sum(say * self._responses(outputs.argmax(axis=1)) for say, outputs in pairs)
        return special.softmax(votes, axis=1)
