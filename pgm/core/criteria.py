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

from pgm.core.options import documented, glossary
from pgm.core.weights import WEIGHING, WeightSummary, check_weights


def aic(log_likelihood: float, n_parameters: float) -> float:
    """-2 log L + 2p."""
    return -2 * log_likelihood + 2 * n_parameters


def bic(log_likelihood: float, n_parameters: float, n_rows: float) -> float:
    """-2 log L + p log n."""
    return -2 * log_likelihood + n_parameters * math.log(n_rows)


@documented(WEIGHING, glossary(__doc__))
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
        """The sum of the rows' log-likelihoods, each times its weight."""
        return self._total_and_size(data, weights)[0]

    def aic(self, data: Any, weights: Any = None, *, weight_kind: str | None = None) -> float:
        """Akaike's criterion, -2 log L + 2p. Lower is better."""
        return aic(self._total_and_size(data, weights, weight_kind)[0], self.n_parameters)

    def bic(self, data: Any, weights: Any = None, *, weight_kind: str | None = None) -> float:
        """The Bayesian information criterion, -2 log L + p log n. Lower is better."""
        total, size = self._total_and_size(data, weights, weight_kind)
        return bic(total, self.n_parameters, size)

    def _total_and_size(
        self, data: Any, weights: Any, weight_kind: str | None = "count"
    ) -> tuple[float, float]:
        return weighted_total(self.score_samples(data), weights, weight_kind)


def weighted_total(scores: Any, weights: Any, kind: str | None = "count") -> tuple[float, float]:
    """The rows' log-likelihoods together, and the number of rows that they stand for."""
    weights = check_weights(weights, scores.index if hasattr(scores, "iloc") else len(scores))
    weights *= WeightSummary.of(weights).survey_scale(kind) or 1.0
    counted = weights > 0  # An impossible row of weight zero must not give NaN.
    return float(np.asarray(scores)[counted] @ weights[counted]), float(weights.sum())
