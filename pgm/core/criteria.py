"""AIC and BIC, for every model in the three packages. Lower is better; logs are natural.

Parameters
----------
data
    The rows, as `score_samples` takes them.
weights
    One number per row. A network also takes the name of a column, and by default reads the one that
    it was fitted with, if the rows have it.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.options import documented, glossary
from pgm.core.types import Array


def aic(log_likelihood: float, n_parameters: float) -> float:
    """-2 log L + 2p."""
    return -2 * log_likelihood + 2 * n_parameters


def bic(log_likelihood: float, n_parameters: float, n_rows: float) -> float:
    """-2 log L + p log n."""
    return -2 * log_likelihood + n_parameters * math.log(n_rows)


def check_weights(weights: Any, n_rows: int) -> Array:
    """Row weights as floats. A weight of 2 counts a row twice; None counts each once."""
    if weights is None:
        return np.ones(n_rows)
    try:
        checked = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise PGMError(f"Row weights must be numbers: {error}.") from error
    if checked.shape != (n_rows,):
        raise PGMError(f"There are {n_rows} rows, but the weights have shape {checked.shape}.")
    bad = np.flatnonzero(~np.isfinite(checked) | (checked < 0))
    if bad.size:
        raise PGMError(
            f"Row {bad[0]} has the weight {checked[bad[0]]}. Weights must be finite and not "
            "negative."
        )
    if n_rows and not checked.any():
        raise PGMError("Every row weight is zero, so no row would count.")
    return checked


@documented(glossary(__doc__))
class LikelihoodModel(ABC):
    """Gives `log_likelihood`, `aic` and `bic` to a model that can score rows."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """The number of free parameters."""

    @abstractmethod
    def score_samples(self, data: Any, /) -> Any:
        """The log-likelihood of each row."""

    def log_likelihood(self, data: Any, weights: Any = None) -> float:
        """The log-likelihood of all the rows together."""
        return self._total_and_size(data, weights)[0]

    def aic(self, data: Any, weights: Any = None) -> float:
        """Akaike's criterion, -2 log L + 2p. Lower is better."""
        return aic(self.log_likelihood(data, weights), self.n_parameters)

    def bic(self, data: Any, weights: Any = None) -> float:
        """The Bayesian information criterion, -2 log L + p log n. Lower is better."""
        total, size = self._total_and_size(data, weights)
        return bic(total, self.n_parameters, size)

    def _total_and_size(self, data: Any, weights: Any) -> tuple[float, float]:
        return weighted_total(self.score_samples(data), weights)


def weighted_total(scores: Any, weights: Any) -> tuple[float, float]:
    """The rows' log-likelihoods together, and their total weight."""
    scores = np.asarray(scores)
    weights = check_weights(weights, len(scores))
    counted = weights > 0  # An impossible row of weight zero must not give NaN.
    return float(scores[counted] @ weights[counted]), float(weights.sum())
