"""What the non-parametric density estimators share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin

from mixtures.plots import plot_density
from pgm.core.criteria import weighted_total
from pgm.core.errors import check_count
from pgm.core.types import Array, RandomState
from pgm.data.column import Column
from pgm.data.estimator import Rows, as_pandas, labelled
from pgm.estimators import TableEstimator, Weights, row_weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DensityEstimator(DensityMixin, TableEstimator, ABC):
    """A density over numeric columns. A Series counts as one column."""

    @abstractmethod
    def _log_densities(self, numbers: Array) -> Array: ...

    @abstractmethod
    def _draw(self, count: int, rng: np.random.Generator) -> Array: ...

    def score_samples(self, X: Any) -> Any:
        """The log-density at each row."""
        rows = self._rows(X)
        return labelled(self._log_densities(self._numbers(rows)), rows, name="log_likelihood")

    def score(self, X: Any, y: Any = None, sample_weight: Weights = None) -> float:
        """The log-likelihood of all the rows together."""
        rows = self._rows(X)
        return weighted_total(self.score_samples(rows), row_weights(sample_weight, X, rows))[0]

    def sample(self, n_samples: int = 1, random_state: RandomState = None) -> Any:
        """New rows."""
        self._check_fitted()
        drawn = self._draw(check_count("n_samples", n_samples), np.random.default_rng(random_state))
        return pd.DataFrame(drawn, columns=self._input_names) if self._input_names else drawn

    def plot(self, X: Any, *, ax: "Axes | None" = None) -> "Axes":
        """Draw a density of one or two columns over the rows `X`."""
        return plot_density(self, self._frame(self._rows(X)), self._column_names(), ax=ax)

    def _two_dimensional(self, data: Any, columns: Sequence[Column] = ()) -> Rows:
        data = as_pandas(data)
        rows = data.to_frame() if isinstance(data, pd.Series) else data
        return super()._two_dimensional(rows, columns)
