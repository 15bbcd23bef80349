"""Cross-validation. Everything that is learned, bins and selections too, sees only its fold."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from pgm.core.errors import PGMError, check_choice
from pgm.core.progress import progress
from pgm.core.types import Array, Label, RandomState
from pgm.data.estimator import Rows, is_sparse
from pgm.distances.base import as_rows
from pgm.estimators import Folds, Split, Weights, split_rows, supervised
from pgm.predict import metrics
from pgm.predict.base import check_target, is_regression, paired_weights, split_target
from pgm.predict.encoded import Encoded
from pgm.predict.ensembles import Bagging, Boosting
from pgm.predict.linear import LogisticRegression, Perceptron
from pgm.predict.meta import configured, fit_weighted, require_estimator, take
from pgm.predict.neighbours import KNeighbors
from pgm.predict.networks import TAN, NaiveBayes, NetworkClassifier
from pgm.predict.trees import DecisionTree

MODELS: dict[str, Any] = {
    "naive_bayes": NaiveBayes,
    "tan": TAN,
    "network": NetworkClassifier,
    "tree": DecisionTree,
    "neighbors": partial(KNeighbors, metric="scaled"),
    "logistic": partial(LogisticRegression, standardize=True),
    "perceptron": Perceptron,
    "bagging": Bagging,
    "boosting": Boosting,
    "svm": partial(Encoded, "svm"),
    "neural_network": partial(Encoded, "neural_network"),
}
_OF_AMOUNTS = ("absolute_loss", "squared_loss", "rmse")
LOSSES = ("zero_one_loss", "log_loss", *_OF_AMOUNTS)
_BY_CLASS = ("precision", "recall", "sensitivity", "specificity", "f1", "auc")
MEASURES = ("accuracy", *_BY_CLASS, *LOSSES)


def as_model(model: Any) -> BaseEstimator:
    """An estimator as it is, or the one that has this name in `MODELS`."""
    if not isinstance(model, str):
        return require_estimator(model)
    check_choice("model", model, MODELS)
    return MODELS[model]()


def loss_sign(measure: str) -> int:
    """1 if less of the measure is better, and -1 if more is."""
    return 1 if measure in LOSSES else -1


class Trial:
    """A model and labelled rows, ready to be split, fitted and measured."""

    def __init__(
        self, model: Any, X: Any, y: Any, positive: Label = None, weights: Weights = None
    ) -> None:
        model = as_model(model)
        rows, self.target = split_target(X, y)
        if not isinstance(rows := as_rows(rows), pd.DataFrame):
            rows = rows.tocsr() if is_sparse(rows) else np.asarray(rows)
        self.rows: Any = rows
        check_target(self.target, self.rows.shape[0])
        self.regresses = is_regression(self.target, task_of(model))
        self.weights = paired_weights(weights, X, y, rows)
        self.use(model)
        self.classes = [] if self.regresses else metrics.classes_of(self.target)
        self._positive = (
            self.classes[-1] if positive is None and len(self.classes) == 2 else positive
        )

    def use(self, model: BaseEstimator) -> None:
        """Try this model from now on."""
        task = "regression" if self.regresses else "classification"
        # A held-out row may have a rare label that its fold never saw.
        self.model = configured(model, task=task, unknown="gap")

    def splits(self, cv: Folds, repeats: int = 1, random_state: RandomState = 0) -> list[Split]:
        """Shuffled folds, with each class spread evenly; or those that `cv` itself gives."""
        return split_rows(cv, self.rows, self.target, not self.regresses, repeats, random_state)

    def fit(self, positions: Array) -> BaseEstimator:
        """A fresh model, fitted to these rows."""
        rows, target = take(self.rows, positions), take(self.target, positions)
        return fit_weighted(clone(self.model), rows, target, self.weights[positions], seed=0)

    def measures(self, scoring: str | Iterable[str] | None) -> list[str]:
        """The names that `scoring` asks for."""
        if scoring is None:
            if self.regresses:
                return ["rmse", "absolute_loss"]
            if not hasattr(self.model, "predict_proba"):
                return ["accuracy"]
            rarest = np.bincount(pd.factorize(self.target)[0]).min()
            if rarest < 10:  # A fold may lack a class, and so an AUC.
                return ["accuracy", "log_loss"]
            return ["accuracy", "log_loss", "auc"]
        names = [scoring] if isinstance(scoring, str) else list(scoring)
        for name in names:
            check_choice("measure", name, MEASURES)
        return names

    def measure(
        self, fitted: BaseEstimator, positions: Array, names: list[str]
    ) -> dict[str, float]:
        """How a fitted model does on these rows."""
        if self.regresses and (unfit := [name for name in names if name not in _OF_AMOUNTS]):
            raise PGMError(
                f"{unfit[0]} measures classes, but {type(fitted).__name__} predicts amounts here. "
                'Score by "rmse", or give the model task="classification".'
            )
        rows, truth = take(self.rows, positions), self.target.array[positions]
        ranked = {"auc", "log_loss"}
        predicted = fitted.predict(rows) if set(names) - ranked else None
        scores = self.scores(fitted, rows, "log_loss" in names) if ranked & set(names) else None
        return {
            name: getattr(metrics, name)(
                truth,
                scores if name in ranked else predicted,
                *[self._positive] * (name in _BY_CLASS),
                sample_weight=self.weights[positions],
            )
            for name in names
        }

    def scores(self, fitted: BaseEstimator, rows: Rows, probabilities: bool) -> pd.DataFrame:
        """A column for each class: probabilities or, if those are not needed, decision values."""
        if hasattr(fitted, "predict_proba"):
            values = np.asarray(fitted.predict_proba(rows))
        elif probabilities or not hasattr(fitted, "decision_function"):
            raise PGMError(f"{type(fitted).__name__} gives no probabilities. Use another measure.")
        else:
            values = fitted.decision_function(rows)
            values = np.column_stack([-values, values]) if values.ndim == 1 else values
        table = pd.DataFrame(values, columns=list(fitted.classes_))
        return table.reindex(columns=self.classes, fill_value=0.0)

    def run(self, splits: list[Split], names: list[str]) -> Iterator[dict[str, float]]:
        """Yield the measures of each split."""
        for train, test in progress(splits, "Folds"):
            started = time.perf_counter()
            measures = self.measure(self.fit(train), test, names)
            yield measures | {"seconds": time.perf_counter() - started}

    def mean(self, splits: list[Split], name: str) -> float:
        """One measure, averaged over the splits."""
        return float(np.mean([measures[name] for measures in self.run(splits, [name])]))


def task_of(model: BaseEstimator) -> str:
    """Whether a model is for "classification" or "regression", or is "auto"."""
    if hasattr(model, "steps"):
        return task_of(model.steps[-1][1])
    if hasattr(model, "task"):
        return model.task
    kind = model.__sklearn_tags__().estimator_type if hasattr(model, "__sklearn_tags__") else None
    return {"classifier": "classification", "regressor": "regression"}.get(str(kind), "auto")


@supervised
def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Folds = 5,
    repeats: int = 1,
    scoring: str | Iterable[str] | None = None,
    positive: Label = None,
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """A row of held-out measures for each stratified fold.

    Parameters
    ----------
    repeats
        How many times to shuffle the rows into folds, if `cv` is a number.
    scoring
        One or more names in `MEASURES`. None picks a few that suit the target and the model.

    >>> import pgm
    >>> rows = pgm.examples.sprinkler().sample(500, random_state=0)
    >>> cross_validate("naive_bayes", rows, "Rain").columns.tolist()
    ['accuracy', 'log_loss', 'auc', 'seconds']
    """
    trial = Trial(model, X, y, positive)
    results = trial.run(trial.splits(cv, repeats, random_state), trial.measures(scoring))
    return pd.DataFrame(results).rename_axis("fold")


@supervised
def cross_predict(
    model: Any, X: Any, y: Any, *, cv: Folds = 5, random_state: RandomState = 0
) -> Any:
    """Each row's class probabilities, or amount, from the model that was fitted without it."""
    trial, parts = Trial(model, X, y), []
    splits = trial.splits(cv, 1, random_state)
    if sorted(np.concatenate([test for _, test in splits])) != list(range(len(trial.target))):
        raise PGMError("The folds must hold out each row exactly once.")
    for train, test in progress(splits, "Folds"):
        fitted, rows = trial.fit(train), take(trial.rows, test)
        found = (
            pd.Series(fitted.predict(rows)) if trial.regresses else trial.scores(fitted, rows, True)
        )
        parts.append(found.set_axis(test))
    return pd.concat(parts).sort_index().set_axis(getattr(trial.rows, "index", trial.target.index))
