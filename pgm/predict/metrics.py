"""Losses and scores of predictions: scikit-learn's, for any labels and with our conventions.

Parameters
----------
predicted
    The predicted class or amount of each row. A Series is matched to the truth by its index.
scores
    One number per row, higher for the positive class; or a column for each class, labelled or else
    in sorted order.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike
from sklearn import metrics

from pgm.core.errors import PGMError, check_choice
from pgm.core.labels import row_labels, sort_key
from pgm.core.options import documented, glossary
from pgm.core.types import Array, Label
from pgm.core.weights import check_weights
from pgm.data.estimator import as_pandas
from pgm.estimators import GLOSSARY, Weights, beside, paired_alike

_LEAST_PROBABILITY, _ROUNDING = np.finfo(np.float64).eps, 1e-6
_described = documented(GLOSSARY, glossary(__doc__))


@_described
def zero_one_loss(truth: ArrayLike, predicted: ArrayLike, sample_weight: Weights = None) -> float:
    """The share of wrong labels."""
    return 1.0 - accuracy(truth, predicted, sample_weight)


@_described
def accuracy(truth: ArrayLike, predicted: ArrayLike, sample_weight: Weights = None) -> float:
    """The share of right labels."""
    first, second, weights = _paired(truth, predicted, object, sample_weight)
    return float(np.average(first == second, weights=weights))


@_described
def absolute_loss(truth: ArrayLike, predicted: ArrayLike, sample_weight: Weights = None) -> float:
    """The mean absolute error."""
    *pair, weights = _paired(truth, predicted, float, sample_weight)
    return float(metrics.mean_absolute_error(*pair, sample_weight=weights))


@_described
def squared_loss(truth: ArrayLike, predicted: ArrayLike, sample_weight: Weights = None) -> float:
    """The mean squared error."""
    *pair, weights = _paired(truth, predicted, float, sample_weight)
    return float(metrics.mean_squared_error(*pair, sample_weight=weights))


@_described
def rmse(truth: ArrayLike, predicted: ArrayLike, sample_weight: Weights = None) -> float:
    """The root of the mean squared error."""
    return squared_loss(truth, predicted, sample_weight) ** 0.5


@_described
def log_loss(truth: ArrayLike, probabilities: ArrayLike, sample_weight: Weights = None) -> float:
    """Minus the mean log-probability of the true class, with none taken as less than 2e-16.

    Parameters
    ----------
    probabilities
        A column for each class, labelled or else in sorted order; or the second class's alone.
    """
    table = _by_class(truth, probabilities)
    labels = _paired(truth, table.to_numpy()[:, 0], object)[0]
    weights = _weights(sample_weight, truth, probabilities)
    if not ((table >= -_ROUNDING) & (table <= 1 + _ROUNDING)).all(axis=None):
        raise PGMError("A log loss needs probabilities: numbers from 0 to 1, with no gaps.")
    given = (table.to_numpy() * (labels[:, None] == table.columns.to_numpy(object))).sum(axis=1)
    return float(-np.average(np.log(np.maximum(given, _LEAST_PROBABILITY)), weights=weights))


@_described
def confusion(truth: ArrayLike, predicted: ArrayLike) -> pd.DataFrame:
    """Counts, with a row for each true class and a column for each predicted one."""
    classes, codes = _coded(*_paired(truth, predicted, object)[:2])
    counts = metrics.confusion_matrix(*codes, labels=range(len(classes) + 1))[:-1, :-1]
    return pd.DataFrame(counts, classes.rename("true"), classes.rename("predicted"))


@_described
def precision(
    truth: ArrayLike, predicted: ArrayLike, positive: Label = None, sample_weight: Weights = None
) -> float:
    """The share of predicted positives that are right."""
    _, false_alarms, _, hits = _outcomes(truth, predicted, positive, sample_weight)
    return _mean_share(hits, false_alarms)


@_described
def recall(
    truth: ArrayLike, predicted: ArrayLike, positive: Label = None, sample_weight: Weights = None
) -> float:
    """The share of positives that are found; also called `sensitivity`."""
    _, _, misses, hits = _outcomes(truth, predicted, positive, sample_weight)
    return _mean_share(hits, misses)


sensitivity = recall


@_described
def specificity(
    truth: ArrayLike, predicted: ArrayLike, positive: Label = None, sample_weight: Weights = None
) -> float:
    """The share of negatives that are predicted to be negative."""
    return _mean_share(*_outcomes(truth, predicted, positive, sample_weight)[:2])


@_described
def f1(
    truth: ArrayLike, predicted: ArrayLike, positive: Label = None, sample_weight: Weights = None
) -> float:
    """The harmonic mean of precision and recall."""
    _, false_alarms, misses, hits = _outcomes(truth, predicted, positive, sample_weight)
    return _mean_share(2 * hits, false_alarms + misses)


@_described
def auc(
    truth: ArrayLike, scores: ArrayLike, positive: Label = None, sample_weight: Weights = None
) -> float:
    """The chance that a positive row outscores a negative one, with ties counted half.

    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    classes = classes_of(truth)
    if positive is None and len(classes) > 2 and np.ndim(scores) == 2:
        return float(np.mean([auc(truth, scores, own, sample_weight) for own in classes]))
    curve = roc(truth, scores, positive, sample_weight)
    return float(metrics.auc(curve["false_positive_rate"], curve["sensitivity"]))


@_described
def roc(
    truth: ArrayLike, scores: ArrayLike, positive: Label = None, sample_weight: Weights = None
) -> pd.DataFrame:
    """The rates of false and true positives among the rows that reach each threshold.

    Parameters
    ----------
    positive
        The class that counts as positive. None means the last of two.
    """
    is_positive, values = positive_scores(truth, scores, positive)
    weights = _weights(sample_weight, truth, scores)
    if not np.ptp(is_positive[weights > 0] * 1):
        raise PGMError("A ROC curve and its area need both positive and negative rows.")
    levels, ranks = np.unique(values, return_inverse=True)  # scikit-learn refuses infinite scores.
    false, true, reached = metrics.roc_curve(
        is_positive, ranks, sample_weight=weights, drop_intermediate=False
    )
    levels = np.append(np.inf, levels[reached[1:].astype(int)])
    return pd.DataFrame({"threshold": levels, "false_positive_rate": false, "sensitivity": true})


@_described
def positive_scores(truth: ArrayLike, scores: ArrayLike, positive: Label) -> tuple[Array, Array]:
    """Which rows are positive, and each row's score for the positive class.

    Parameters
    ----------
    positive
        The class that counts as positive. None means the last of two.
    """
    classes = classes_of(truth)
    if positive is None and len(classes) > 2:
        raise PGMError(f"There are {len(classes)} classes. Name one with positive=.")
    positive = classes[-1] if positive is None else positive
    check_choice("class", positive, classes)
    if np.ndim(scores) == 2:
        table = _by_class(truth, scores)
        scores = table.to_numpy()[:, table.columns.to_numpy(object) == positive].sum(axis=1)
    labels, values, _ = _paired(truth, scores, object)
    return labels == positive, values.astype(float)


def classes_of(labels: ArrayLike) -> list[Label]:
    """The different labels, in order.

    Parameters
    ----------
    labels
        A class for each row. Gaps are left out.
    """
    if isinstance(labels, pd.DataFrame):
        raise PGMError("The classes must be one column, as a Series or an array, and not a table.")
    return sorted(pd.Series(labels).dropna().unique().tolist(), key=sort_key)


def _paired(
    truth: ArrayLike, predicted: ArrayLike, kind: DTypeLike, weights: Weights = None
) -> tuple[Array, Array, Array]:
    matched = paired_alike("predictions", predicted, truth)
    try:
        first, second = np.asarray(truth, dtype=kind), np.asarray(matched, dtype=kind)
    except (TypeError, ValueError) as error:
        raise PGMError(f"A loss of amounts needs numbers: {error}.") from None
    if first.ndim != 1 or first.shape != second.shape or not len(first):
        raise PGMError(
            f"Each row needs one true value and one prediction; the shapes are {first.shape} and "
            f"{second.shape}."
        )
    if (gaps := pd.isna(first) | pd.isna(second)).any():
        raise PGMError(f"The value at position {gaps.argmax()} is a gap. Leave that row out.")
    if kind is float and np.isinf([first, second]).any():
        raise PGMError("An amount is infinite, and so is the loss.")
    return first, second, _weights(weights, truth, predicted)


def _weights(weights: Weights, truth: Any, predicted: Any) -> Array:
    labelled = predicted if row_labels(truth) is None else truth
    return check_weights(beside("weights", weights, labelled), len(truth))


def _by_class(truth: ArrayLike, scores: ArrayLike) -> pd.DataFrame:
    """The scores in the order of the truth, with a column named for each class."""
    classes, remedy = classes_of(truth), "pd.DataFrame(scores, X.index, model.classes_)"
    if isinstance(table := as_pandas(paired_alike("scores", scores, truth)), pd.DataFrame):
        found = [own in set(table.columns) for own in classes]
        if not any(found) and not isinstance(table.columns, pd.RangeIndex):
            raise PGMError(f"No column is named for a true class. Label them: {remedy}.")
        # The numbers that pandas gives to unnamed columns are not classes, unless they all fit.
        if all(found) or not isinstance(table.columns, pd.RangeIndex):
            return table
    table = np.asarray(table, dtype=float)
    if table.ndim == 1:
        table = np.column_stack([1 - table, table])
    if table.shape[1] != len(classes):
        raise PGMError(
            f"The truth has {len(classes)} classes, but there are {table.shape[1]} columns. "
            f"Say which is which: {remedy}."
        )
    return pd.DataFrame(table, columns=classes)


def _coded(*pair: Array) -> tuple[pd.Index, list[Array]]:
    """The classes, and positions among them: scikit-learn takes no labels of mixed types."""
    codes, found = pd.factorize(np.concatenate(pair))
    classes = pd.Index(classes_of(found), dtype=object, tupleize_cols=False)
    return classes, np.split(classes.get_indexer(pd.Index(found, dtype=object))[codes], 2)


def _outcomes(truth: ArrayLike, predicted: ArrayLike, positive: Label, weights: Weights) -> Array:
    """Right rejections, false alarms, misses and hits, for each class that counts as positive."""
    *pair, weights = _paired(truth, predicted, object, weights)
    classes, codes = _coded(*pair)
    outcomes = metrics.multilabel_confusion_matrix(*codes, sample_weight=weights).reshape(-1, 4).T
    if positive is None:
        return outcomes if len(classes) > 2 else outcomes[:, -1:]
    check_choice("class", positive, classes.tolist())
    return outcomes[:, [classes.get_loc(positive)]]


def _mean_share(right: Array, wrong: Array) -> float:
    return float(np.mean(right / np.where(right + wrong > 0, right + wrong, 1)))
