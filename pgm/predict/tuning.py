"""Choosing parameters by cross-validation."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Tags, get_tags

from pgm.core.errors import PGMError
from pgm.core.progress import progress
from pgm.core.types import Label, RandomState
from pgm.estimators import SUPERVISED, Estimator, Folds, Weights, parametrized
from pgm.predict.validation import Trial, as_model, loss_sign, task_of

_METHODS = ("predict", "predict_proba", "decision_function")
_ATTRIBUTES = ("classes_", "n_features_in_", "feature_names_in_")


@parametrized
class Tuned(MetaEstimatorMixin, Estimator):
    """An estimator, with the parameters that cross-validate best on the training rows.

    It has that estimator's `predict`, `predict_proba`, `decision_function` and `classes_`.
    Passing it to `cross_validate` gives nested cross-validation.

    Parameters
    ----------
    estimator
        Ours or scikit-learn's, or a name in `MODELS`.
    grid
        The values to try for each parameter, by name. Every combination is tried.

    Attributes
    ----------
    best_params_, best_estimator_
        The best choice, and the estimator with it, fitted to all the rows.
    results_
        A row for each choice, with its mean measure.

    >>> from pgm.predict import KNeighbors
    >>> tuned = Tuned(KNeighbors(), {"n_neighbors": [1, 16]})
    >>> tuned.fit([[x] for x in range(20)], [x // 10 for x in range(20)]).best_params_
    {'n_neighbors': 1}
    """

    _glossary = SUPERVISED

    estimator: BaseEstimator | str
    grid: Mapping[str, Iterable[Any]] | None = None
    _: KW_ONLY
    cv: Folds = 5
    scoring: str | None = None
    positive: Label = None
    random_state: RandomState = 0

    def fit(self, X: Any, y: Any, sample_weight: Weights = None) -> Self:
        """Try every combination, and fit the best to all the rows.

        Weights count in fitting and in measuring. An estimator that takes none is fitted to rows
        drawn in proportion to them.
        """
        if not isinstance(self.grid, Mapping):
            raise PGMError(
                'Tuned needs a grid: a dict of the values to try, such as {"max_depth": [2, 4]}.'
            )
        grid = {name: list(own) if np.iterable(own) else [] for name, own in self.grid.items()}
        if not all(grid.values()):
            raise PGMError("Each parameter in the grid needs a list of at least one value.")
        trial = Trial(self.estimator, X, y, self.positive, sample_weight)
        splits, name = trial.splits(self.cv, 1, self.random_state), trial.measures(self.scoring)[0]
        choices, means = list(ParameterGrid(grid)), []
        for choice in progress(choices, "Parameters"):
            trial.use(self._with(choice))
            means.append(trial.mean(splits, name))
        self.results_ = pd.DataFrame(choices, columns=list(grid)).assign(**{name: means})
        self.best_params_ = choices[np.argmin(np.multiply(means, loss_sign(name)))]
        trial.model = self._with(self.best_params_)
        self.best_estimator_ = trial.fit(np.arange(len(trial.target)))
        return self

    def __getattr__(self, name: str) -> Any:
        if name not in _METHODS + _ATTRIBUTES:
            raise AttributeError(name)
        return getattr(self._best(), name)

    def score(self, X: Any, y: Any, sample_weight: Weights = None) -> float:
        """The best estimator's own score."""
        trial = Trial(self.estimator, X, y, weights=sample_weight)  # scikit-learn heeds no labels.
        weighted = {} if sample_weight is None else {"sample_weight": trial.weights}
        return self._best().score(trial.rows, trial.target, **weighted)

    @property
    def task(self) -> str:
        return task_of(as_model(self.estimator))

    def _with(self, choice: Mapping[str, Any]) -> BaseEstimator:
        return clone(as_model(self.estimator)).set_params(**clone(choice, safe=False))

    def _best(self) -> BaseEstimator:
        """Before `fit`, an unfitted copy: it has the same methods, and they refuse to run."""
        return self.best_estimator_ if hasattr(self, "best_estimator_") else self._with({})

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._best())
