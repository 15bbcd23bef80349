"""Bagging and boosting, over any estimator."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from scipy import special
from sklearn import config_context, ensemble
from sklearn.base import BaseEstimator

from pgm.core.errors import check_count, check_number
from pgm.core.progress import progress
from pgm.core.types import Array, RandomState
from pgm.data.column import Unknown
from pgm.data.estimator import Rows
from pgm.estimators import parametrized, seed_of
from pgm.predict.base import Predictor
from pgm.predict.meta import configured, fit_weighted, outputs_of, require_estimator
from pgm.predict.trees import DecisionTree

Train = Callable[[Array, Array, int], BaseEstimator]  # from targets, weights and a seed


@parametrized
class _Member(BaseEstimator):
    """Stands for a model in scikit-learn's ensembles, which would make an array of a raw table.

    They get a column of zeros, and choose the weights. The two functions hold the real rows.
    """

    train: Train
    classify: Callable[[BaseEstimator], Array] | None = None
    random_state: int = 0

    def fit(self, X: Array, y: Array, sample_weight: Array) -> Self:
        self.classes_, self.model_ = np.unique(y), self.train(y, sample_weight, self.random_state)
        return self

    def predict(self, X: Array) -> Array | None:
        return self.classify(self.model_) if self.classify else None


@parametrized
class _Ensemble(Predictor):
    estimator: BaseEstimator | None = None
    n_estimators: int = 25
    _: KW_ONLY
    task: str = "auto"
    unknown: Unknown = "error"
    random_state: RandomState = 0

    def _trainer(self, rows: Rows, usual: BaseEstimator) -> Train:
        template = usual if self.estimator is None else require_estimator(self.estimator)
        # Each member sees only some labels, so the ensemble checks them.
        self._checks_labels = "unknown" in (own := template.get_params())
        if self._checks_labels:
            self._prepare_numbers(rows, own.get("types"), own.get("missing"))
        task = "regression" if self._regresses else "classification"
        ticks = progress(range(check_count("n_estimators", self.n_estimators, least=1)), "Members")

        def train(targets: Array, weights: Array, seed: int) -> BaseEstimator:
            next(ticks, None)
            model = configured(template, task=task, unknown="gap", random_state=seed)
            return fit_weighted(model, rows, targets, weights, seed)

        return train

    def _member_outputs(self, rows: Rows, members: list[BaseEstimator]) -> Iterator[Array]:
        if self._checks_labels:
            self._encode(rows, self.unknown)
        return (self._output(member, rows) for member in members)

    def _output(self, member: BaseEstimator, rows: Rows) -> Array:
        return outputs_of(member, rows, None if self._regresses else len(self.classes_))


@parametrized
class Bagging(_Ensemble):
    """The mean of copies of an estimator, each fitted to resampled rows.

    Parameters
    ----------
    estimator
        Ours or scikit-learn's. It gets the rows as they were given. None is an unpruned tree.
    n_estimators
        The number of copies, which `fit` leaves in `estimators_`.

    >>> Bagging().fit([[x] for x in range(20)], list("a" * 10 + "b" * 10)).predict([[2]]).tolist()
    ['a']
    """

    def _fit(self, rows: Rows, targets: Array, weights: Array) -> None:
        train = self._trainer(rows, DecisionTree(prune=False))
        member = _Member(lambda _, draws, seed: train(targets, weights * draws, seed))
        seed = seed_of(self.random_state)
        bag = ensemble.BaggingRegressor(member, self.n_estimators, n_jobs=1, random_state=seed)
        with config_context(enable_metadata_routing=False):
            bag.fit(np.zeros((len(targets), 1)), targets)
        self.estimators_ = [own.model_ for own in bag.estimators_]

    def _outputs(self, rows: Rows) -> Array:
        return np.asarray(sum(self._member_outputs(rows, self.estimators_))) / len(self.estimators_)


@parametrized
class Boosting(_Ensemble):
    """Copies of an estimator that each mend the earlier ones' errors.

    Classes get AdaBoost (SAMME). Amounts get steps along the residuals.

    Parameters
    ----------
    estimator
        Ours or scikit-learn's. It gets the rows as they were given. None is a tree of depth 3.
    n_estimators
        The most copies. AdaBoost stops at one that is perfect, or no better than chance.
    learning_rate
        Shrinks each step. None is 1 for classes and 0.2 for amounts.

    Attributes
    ----------
    estimators_, estimator_weights_
        The fitted copies, and the say of each.

    >>> Boosting().fit([[x] for x in range(40)], range(40)).predict([[30]]).round().tolist()
    [30.0]
    """

    n_estimators: int = 50
    _: KW_ONLY
    learning_rate: float | None = None

    def _fit(self, rows: Rows, targets: Array, weights: Array) -> None:
        seed, rate = seed_of(self.random_state), 0.2 if self._regresses else 1.0
        if self.learning_rate is not None:
            rate = check_number("learning_rate", self.learning_rate, positive=True)
        train = self._trainer(rows, DecisionTree(max_depth=3, prune=False))
        if self._regresses:  # scikit-learn's gradient boosting takes only its own trees.
            self._start = np.average(targets, weights=weights)
            residuals, self.estimators_ = targets - self._start, []
            for own in np.random.default_rng(seed).integers(2**31, size=self.n_estimators):
                self.estimators_.append(train(residuals, weights, int(own)))
                residuals = residuals - rate * self._output(self.estimators_[-1], rows)[:, 0]
            self.estimator_weights_ = [rate] * self.n_estimators
            return
        member = _Member(
            # AdaBoost's weights sum to 1, which a prior or a penalty would take for one row.
            lambda _, shares, seed: train(targets, shares * weights.sum(), seed),
            lambda model: self._output(model, rows).argmax(axis=1),
        )
        booster = ensemble.AdaBoostClassifier(
            member, n_estimators=self.n_estimators, learning_rate=rate, random_state=seed
        )
        try:
            with config_context(enable_metadata_routing=False):
                booster.fit(np.zeros((len(targets), 1)), targets, weights)
        except ValueError:
            if booster.estimators_:  # It drops a first member that is no better than chance.
                raise
            self.estimators_, self.estimator_weights_ = [train(targets, weights, seed)], [1e-9]
            return
        self.estimators_ = [own.model_ for own in booster.estimators_]
        # A perfect member must outvote the rest, but scikit-learn gives it a say of 1.
        says = np.where(booster.estimator_errors_, booster.estimator_weights_, rate * np.log(1e10))
        self.estimator_weights_ = says[: len(self.estimators_)].tolist()

    def _outputs(self, rows: Rows) -> Array:
        outputs = self._member_outputs(rows, self.estimators_)
        pairs = zip(self.estimator_weights_, outputs, strict=True)
        if self._regresses:
            return self._start + sum(say * own for say, own in pairs)
        votes = sum(say * self._responses(own.argmax(axis=1)) for say, own in pairs)
        return special.softmax(votes, axis=1)
