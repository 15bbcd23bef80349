"""What projections and embeddings share."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_count
from pgm.core.labels import by_column
from pgm.core.types import Array, Name
from pgm.data.estimator import Rows, as_pandas, labelled
from pgm.distances import Space
from pgm.distances.base import Points, as_rows
from pgm.distances.names import given_dissimilarities
from pgm.estimators import MetricEstimator, Transformer, parametrized
from reduction.plots import plot_embedding

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Reducer(Transformer):
    """Gives each row `n_components_` coordinates."""

    _prefix: ClassVar[str] = "dim"
    n_components_: int

    @abstractmethod
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the rows. `y` is ignored."""

    @abstractmethod
    def transform(self, X: Any) -> Any:
        """The coordinates of rows, seen in `fit` or not."""

    def _names_out(self, names: Array) -> list[Name]:
        return [f"{self._prefix}{at + 1}" for at in range(self.n_components_)]

    def _coordinates(self, values: Array, rows: Any) -> Any:
        return labelled(values, rows, self._names_out(np.empty(0)))

    def _given_coordinates(self, coordinates: Any) -> Array:
        names, coordinates = list(self.get_feature_names_out()), as_pandas(coordinates)
        if isinstance(coordinates, pd.DataFrame) and coordinates.columns.isin(names).any():
            coordinates = by_column("The table of coordinates", coordinates, names)
        values = np.asarray(coordinates, dtype=np.float64)
        if values.shape[1:] != (self.n_components_,):
            raise PGMError(f"Expected {self.n_components_} coordinates a row, not {values.shape}.")
        return values


class Projection(Reducer):
    """Projects rows onto the rows of `components_`, which have unit length."""

    _takes_sparse = True
    components_: Array

    @property
    def loadings_(self) -> pd.DataFrame:
        """`components_`, with a row for each of the table's columns."""
        names = self.get_feature_names_out()
        return pd.DataFrame(self.components_.T, self._column_names(), names)

    def _checked_count(self, asked: Any, shape: tuple[int, int]) -> int:
        if check_count("n_components", asked, least=1) > min(shape):
            raise PGMError(
                f"n_components={asked} is too many for n_samples={shape[0]} and "
                f"n_features={shape[1]}. Ask for at most {min(shape)}."
            )
        return int(asked)


@parametrized
class Embedding(Reducer, MetricEstimator):
    """Places objects by their distances, and keeps their places in `embedding_`.

    With `metric="auto"`, a table of dissimilarities (square with a zero diagonal, or a triangle) is
    taken as such, complete numbers get Euclidean distance, and other tables Gower's. `notes_` tells
    of anything unusual that the fit met.
    """

    n_components: int = 2

    def _embed(self, space: Space) -> Array:
        """The places of the training objects. A subclass supplies this, or its own `fit`."""
        raise NotImplementedError

    @abstractmethod
    def _place(self, points: Points) -> Array: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        """Place the objects.

        Parameters
        ----------
        X
            The objects: rows or, if `metric` is "precomputed" or "auto", a table of their
            dissimilarities.
        """
        rows = self._training_rows(X)
        self._space = Space(rows, "precomputed" if self._is_given else self.metric, self.n_jobs)
        self.embedding_ = self._coordinates(self._embed(self._space), rows)
        return self

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> Any:
        """Fit, and give `embedding_`.

        Parameters
        ----------
        X
            The objects: rows or, if `metric` is "precomputed" or "auto", a table of their
            dissimilarities.
        **options
            Further arguments for `fit`.
        """
        return self.fit(X, **options).embedding_.copy()

    def transform(self, X: Any) -> Any:
        """Place new objects. After a fit on dissimilarities, give theirs to the first objects."""
        self._check_fitted()
        rows, points = self._new_points(X, self._space)
        return self._coordinates(self._place(points), rows)

    def plot(self, groups: Any = None, labels: Any = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the embedding, as `plot_embedding` does.

        Parameters
        ----------
        labels
            A text for each object. None labels a few named objects by their names.
        """
        self._check_fitted()
        return plot_embedding(self.embedding_, groups, labels, ax=ax)

    def _training_rows(self, X: Any) -> Rows:
        self.n_components_ = check_count("n_components", self.n_components, least=1)
        self.notes_: list[str] = []
        given = given_dissimilarities(X := as_pandas(X), self.metric)
        self._is_given = given is not None
        rows = self._rows(given if self._is_given else as_rows(X), fitting=True)
        if rows.shape[0] < 2:
            raise PGMError("An embedding needs at least two objects, but n_samples=1.")
        return rows

    def _distinct(self, space: Space) -> Array:
        """Keep one copy of each object in `_space`, and say which of those each row is."""
        firsts, copies = space.distinct()
        if len(firsts) < 2:
            raise PGMError("All the rows are the same, so there is nothing to embed.")
        if len(firsts) < len(copies):
            repeats = len(copies) - len(firsts)
            self.notes_.append(f"{repeats} rows repeat others, and share their places.")
            self._space = space.subset(firsts)
        self._labels = pd.Index(firsts) if space.index is None else space.index[firsts]
        return copies

    def _neighbour_count(self, asked: int) -> int:
        count = min(check_count("n_neighbors", asked, least=1), len(self._space) - 1)
        if count < asked:
            self.notes_.append(f"There are only {count} neighbours to be had, not {asked}.")
        return count


def stable_signs(vectors: Array) -> Array:
    """For each row, the sign that makes its first entry of (nearly) the largest size positive."""
    sizes = np.abs(vectors)
    leading = (sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.where(vectors[np.arange(len(vectors)), leading] < 0, -1.0, 1.0)


def start_vector(size: int) -> Array:
    """A fixed start for an iterative eigensolver, so that results repeat."""
    return np.random.default_rng(0).uniform(-1, 1, size)
