"""What classifiers and regressors share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.metrics import r2_score
from sklearn.utils import RegressorTags, Tags, column_or_1d
from sklearn.utils.metaestimators import available_if

from pgm.core.errors import PGMError, check_choice, check_number
from pgm.core.labels import row_labels
from pgm.core.types import Array, Label
from pgm.core.weights import check_weights
from pgm.data.column import Unknown
from pgm.data.estimator import Rows, as_pandas, is_sparse
from pgm.data.io.read import as_frame
from pgm.data.table import Table
from pgm.estimators import (
    SUPERVISED,
    RawTableEstimator,
    TableEstimator,
    Weights,
    beside,
    described,
    parametrized,
    row_weights,
)
from pgm.predict.metrics import accuracy, classes_of

_MOST_WHOLE_CLASSES = 20


def split_target(X: Any, y: Any) -> tuple[Any, pd.Series]:
    """The features and the target. `y` holds the targets, or names their column in `X`."""
    if y is None:
        raise PGMError("A predictor requires y to be passed, but the target y is None.")
    if isinstance(y, str | int | np.integer):
        frame = as_frame(as_pandas(X))
        check_choice("column", y, list(frame.columns))
        return frame.drop(columns=y), frame[y]
    rows, y = as_pandas(X), as_pandas(y)
    rows = as_frame(X) if isinstance(X, str | os.PathLike | dict) and not is_sparse(X) else rows
    y = y if isinstance(y, list | pd.Series | pd.DataFrame | pd.Categorical) else np.asarray(y)
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else column_or_1d(y, warn=True)
    elif np.ndim(y) != 1:
        raise PGMError(f"y should be a 1d array of targets, not of shape {np.shape(y)}.")
    target = pd.Series(beside("targets", y, X, rows)).infer_objects()
    # From here on they are pairs, under one index.
    is_whole = isinstance(rows, pd.DataFrame | pd.Series) and len(rows) == len(target)
    return rows, target.set_axis(rows.index) if is_whole else target


def paired_weights(weights: Weights, X: Any, y: Any, rows: Any) -> Array:
    """The weights, by the labels of `rows` as read from `X` or, if those have none, of `y`."""
    return row_weights(weights, y if row_labels(X, rows) is None else X, rows)


def is_regression(target: pd.Series, task: str = "auto") -> bool:
    """Whether a target is an amount: fractions, or over 20 different whole numbers."""
    check_choice("task", task, ("auto", "classification", "regression"))
    if task != "auto":
        return task == "regression"
    return _has_fractions(target) or (
        target.dtype.kind in "iuf" and target.nunique() > _MOST_WHOLE_CLASSES
    )


def check_target(target: pd.Series, n_rows: int) -> None:
    """Refuse targets that do not pair up with the rows, or have gaps."""
    if len(target) != n_rows:
        raise PGMError(f"There are {n_rows} rows, but {len(target)} targets.")
    if target.isna().any():
        raise PGMError(
            f"The target is a gap (NaN) in {target.isna().sum()} rows, first in row "
            f"{target.index[target.isna().argmax()]}. Keep only the labelled rows."
        )
    if target.dtype.kind == "c":
        raise PGMError("Complex data not supported: the target holds complex numbers.")
    if target.dtype.kind == "f" and np.isinf(target).any():
        raise PGMError("The target holds infinity.")


def _has_fractions(target: pd.Series) -> bool:
    return target.dtype.kind == "f" and bool((target % 1 > 0).any())


@parametrized
class Predictor(ClassifierMixin, TableEstimator, ABC):
    """Predicts a target from a raw table. Its answers are arrays, as scikit-learn's tools need."""

    _takes_gaps = _takes_text = True
    _glossary = SUPERVISED
    task = "classification"

    _: KW_ONLY
    class_weight: str | Mapping[Label, float] | pd.Series | None = None

    @abstractmethod
    def _fit(self, rows: Rows, targets: Array, weights: Array) -> None:
        """Learn from rows whose weights are positive. `targets` are class positions, or amounts."""

    @abstractmethod
    def _outputs(self, rows: Rows) -> Array:
        """`probabilities[row, class]`, or one column of amounts."""

    def fit(self, X: Any, y: Any, sample_weight: Weights = None) -> Self:
        """Learn to predict the target."""
        features, target = split_target(X, y)
        rows = self._rows(features, fitting=True)
        check_target(target, len(rows))
        weights = paired_weights(sample_weight, X, y, rows)
        self._target_name = target.name
        self._regresses = is_regression(target, self.task)
        self.__dict__.pop("classes_", None)
        if self._regresses:
            targets = as_amounts(target)
        else:
            targets = self._classify(target)
            weights *= self._class_weights(np.bincount(targets, weights))[targets]
        kept = check_weights(weights, len(rows)) > 0
        self._fit(rows if kept.all() else rows[kept], targets[kept], weights[kept])
        return self

    def predict(self, X: Any) -> Array:
        """The most probable class of each row, or its expected amount."""
        outputs = self._outputs(self._rows(X))
        return outputs[:, 0] if self._regresses else self.classes_[outputs.argmax(axis=1)]

    @available_if(lambda self: self._classifies())
    @described
    def predict_proba(self, X: Any) -> Array:
        """The probabilities of each row, with a column for each of `classes_`."""
        return self._outputs(self._rows(X))

    def score(self, X: Any, y: Any, sample_weight: Weights = None) -> float:
        """The accuracy or, for a regression, R squared."""
        features, target = split_target(X, y)
        predicted = self.predict(rows := self._rows(features))
        check_target(target, len(predicted))
        weights = paired_weights(sample_weight, X, y, rows)
        if self._regresses:
            return float(r2_score(as_amounts(target), predicted, sample_weight=weights))
        return accuracy(target, predicted, weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if not self._classifies():
            tags.estimator_type, tags.classifier_tags = "regressor", None
            tags.regressor_tags = RegressorTags()
        return tags

    def _classifies(self) -> bool:
        return not getattr(self, "_regresses", self.task == "regression")

    def _responses(self, targets: Array) -> Array:
        """What `_outputs` should give for these targets."""
        return targets[:, None] if self._regresses else np.eye(len(self.classes_))[targets]

    def _classify(self, target: pd.Series) -> Array:
        if _has_fractions(target):
            raise PGMError(
                f"Unknown label type: the target is continuous, and {type(self).__name__} is "
                "classifying. Bin it, or use a regression."
            )
        classes = classes_of(target)
        self.classes_: Array = pd.Series(classes).to_numpy()
        return pd.Index(classes, tupleize_cols=False).get_indexer(target)

    def _class_weights(self, masses: Array) -> Array:
        if self.class_weight is None:
            return np.ones(len(masses))
        if not isinstance(self.class_weight, Mapping | pd.Series):
            check_choice("class_weight", self.class_weight, ("balanced",))
            return masses.sum() / np.count_nonzero(masses) / np.where(masses > 0, masses, 1.0)
        classes, given = self.classes_.tolist(), dict(self.class_weight.items())
        if set(classes) - set(given):  # A fold may lack a class that is listed.
            for label in given:
                check_choice("class", label, classes)
        return np.array([check_number("A class weight", given.get(own, 1)) for own in classes])


@parametrized
class TablePredictor(Predictor, RawTableEstimator):
    """A predictor that types and encodes the columns itself."""

    _: KW_ONLY
    unknown: Unknown = "error"

    def _typed(self, rows: Rows) -> Table:
        return self._prepare_numbers(rows, self.types, self.missing)

    def _new_table(self, rows: Rows) -> Table:
        return self._encode(rows, self.unknown)


def as_amounts(target: pd.Series) -> Array:
    """The target of a regression, as floats."""
    try:
        return target.to_numpy(np.float64)
    except ValueError as error:
        raise PGMError(f"A regression needs a numeric target: {error}.") from None
