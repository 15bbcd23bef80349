"""Classical (Torgerson) scaling."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from pgm.core.types import Array
from pgm.distances import Space
from pgm.distances.base import Points
from pgm.estimators import parametrized
from reduction.base import Embedding, stable_signs, start_vector

_ITERATE_FROM, _NEGLIGIBLE = 300, 1e-12


@dataclass(frozen=True)
class Scaling:
    """The leading eigenvalues of the doubly centred squared distances, and how to place objects."""

    eigenvalues: Array
    mean_squares: Array
    projector: Array

    @classmethod
    def of(cls, squares: Array, count: int) -> "Scaling":
        size, means = len(squares), squares.mean(axis=0)
        if size > max(_ITERATE_FROM, 10 * count) and means.any():

            def product(vector: Array) -> Array:
                result = squares @ (vector - vector.mean())
                return (result.mean() - result) / 2

            operator = LinearOperator(squares.shape, product, dtype=np.float64)
            values, vectors = eigsh(operator, count, which="LA", tol=1e-11, v0=start_vector(size))
        else:
            values, vectors = np.linalg.eigh((means + means[:, None] - means.mean() - squares) / 2)
        short = max(count - size, 0)
        values = np.pad(values[::-1][:count], (0, short))
        vectors = np.pad(vectors[:, ::-1][:, :count], ((0, 0), (0, short)))
        values[np.abs(values) <= _NEGLIGIBLE * values[0]] = 0.0
        lengths = np.sqrt(np.where(values > 0, values, np.inf))
        vectors -= vectors.mean(axis=0)
        return cls(values, means, vectors * stable_signs(vectors.T) / (2 * lengths))

    def place(self, squares: Array) -> Array:
        """The coordinates of objects with these squared distances to the first ones."""
        return self.mean_squares @ self.projector - squares @ self.projector


@parametrized
class ClassicalMDS(Embedding):
    """The coordinates whose inner products best match those that the distances imply.

    `fit` leaves `eigenvalues_`. A dimension whose eigenvalue is not positive is all zeros.

    >>> ClassicalMDS(1).fit({"a": [], "b": [1], "c": [3, 2]}).embedding_["dim1"].round(2).tolist()
    [-1.33, -0.33, 1.67]
    """

    def _embed(self, space: Space) -> Array:
        squares = space.distances()
        squares *= squares
        self._scaling = Scaling.of(squares, self.n_components_)
        self.eigenvalues_ = self._scaling.eigenvalues
        if (filled := int((self.eigenvalues_ > 0).sum())) < self.n_components_:
            self.notes_.append(f"The distances fill only {filled} dimensions; the rest are zeros.")
        return self._scaling.place(squares)

    def _place(self, points: Points) -> Array:
        parts = self._space.map_blocks(lambda _, block: self._scaling.place(block**2), points)
        return np.vstack(list(parts))
