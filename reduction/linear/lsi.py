"""Latent semantic indexing."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy import sparse

from pgm.core.errors import check_choice
from pgm.data.estimator import labelled
from pgm.estimators import parametrized
from reduction.base import Projection
from reduction.linear.svd import spectrum


@parametrized
class LSI(Projection):
    """The truncated SVD of term counts, not centred, so that sparse counts stay sparse.

    Parameters
    ----------
    weighting
        "tfidf" first weighs each term by 1 + log((1 + documents) / (1 + those with it)), and scales
        each document to unit length. None takes the counts as they are.

    Attributes
    ----------
    components_, singular_values_
        The axes as rows, and their singular values. `loadings_` labels the axes.

    >>> LSI(1).fit([[3, 4], [0, 0]]).components_.round(3).tolist()
    [[0.6, 0.8]]
    """

    n_components: int = 2
    _: KW_ONLY
    weighting: str | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find `components_` and `singular_values_`."""
        check_choice("weighting", self.weighting, (None, "tfidf"))
        counts = sparse.csr_array(self._numbers(self._rows(X, fitting=True)))
        self.n_components_ = self._checked_count(self.n_components, counts.shape)
        self._rarity = 1 + np.log((1 + counts.shape[0]) / (1 + (counts != 0).sum(axis=0)))
        self.singular_values_, self.components_ = spectrum(
            self._weighted(counts), np.zeros(counts.shape[1]), self.n_components_
        )
        return self

    def transform(self, X: Any) -> Any:
        """The coordinates of documents or queries."""
        rows = self._rows(X)
        counts = sparse.csr_array(self._numbers(rows))
        return self._coordinates(self._weighted(counts) @ self.components_.T, rows)

    def inverse_transform(self, X: Any) -> Any:
        """The (weighted) counts that these coordinates stand for.

        Parameters
        ----------
        X
            Coordinates, as `transform` gives them.
        """
        return labelled(self._given_coordinates(X) @ self.components_, X, self._column_names())

    def _weighted(self, counts: sparse.csr_array) -> sparse.csr_array:
        if self.weighting is None:
            return counts
        weighted = counts @ sparse.diags_array(self._rarity)
        lengths = np.sqrt((weighted**2).sum(axis=1))
        return sparse.csr_array(sparse.diags_array(1 / np.where(lengths, lengths, 1.0)) @ weighted)
