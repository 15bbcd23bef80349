"""Driving any estimator, ours or scikit-learn's, from inside another."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from pgm.core.errors import PGMError
from pgm.core.types import Array
from pgm.data.estimator import Rows


def require_estimator(model: Any) -> BaseEstimator:
    """Refuse a name, a class, or anything else that cannot be copied and fitted."""
    if isinstance(model, type) or not hasattr(model, "get_params"):
        raise PGMError(f"Expected an estimator, such as DecisionTree(), but got {model!r}.")
    return model


def configured(estimator: BaseEstimator, **settings: Any) -> BaseEstimator:
    """An unfitted copy, with each setting applied wherever it or a nested estimator has it."""
    copy = clone(estimator)
    keys = {key: key.rpartition("__")[2] for key in copy.get_params()}
    return copy.set_params(
        **{key: settings[name] for key, name in keys.items() if name in settings}
    )


def take(rows: Rows, positions: Array) -> Rows:
    """Some rows of a DataFrame, Series or array."""
    return rows.iloc[positions] if hasattr(rows, "iloc") else rows[positions]


def fit_weighted(
    model: BaseEstimator, rows: Rows, targets: Array, weights: Array, seed: int
) -> BaseEstimator:
    """Fit with weights or, if the model takes none, on rows drawn in proportion to them."""
    if np.allclose(weights, 1, rtol=1e-12, atol=0):
        return model.fit(rows, targets)
    if has_fit_parameter(model, "sample_weight"):
        with config_context(enable_metadata_routing=False):  # They are ours, not the caller's.
            return model.fit(rows, targets, sample_weight=weights)
    drawn = np.random.default_rng(seed).choice(
        len(weights), len(weights), p=weights / weights.sum()
    )
    return model.fit(take(rows, drawn), take(targets, drawn))


def outputs_of(model: BaseEstimator, rows: Rows, n_classes: int | None) -> Array:
    """The outputs of a model fitted to class positions or, if `n_classes` is None, to amounts."""
    if n_classes is None:
        return np.asarray(model.predict(rows), dtype=np.float64).reshape(-1, 1)
    if not hasattr(model, "predict_proba"):
        if (positions := np.asarray(model.predict(rows))).dtype.kind == "f":
            raise PGMError(f'{type(model).__name__} predicts amounts. Set task="regression".')
        return np.eye(n_classes)[positions]
    return np.asarray(model.predict_proba(rows)) @ np.eye(n_classes)[model.classes_]
