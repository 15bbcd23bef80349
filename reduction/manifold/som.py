"""Kohonen's self-organising map, trained in batches."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import ndimage, sparse

from pgm.core.errors import PGMError, check_count, check_number
from pgm.core.memory import require_memory
from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.data.estimator import labelled
from pgm.distances import nearest
from pgm.estimators import parametrized
from pgm.plotting import style
from reduction.base import Reducer
from reduction.linear.svd import spectrum

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@parametrized
class SOM(Reducer):
    """A grid of prototypes that bends to follow the rows. A row's place is its nearest prototype's.

    Parameters
    ----------
    shape
        The rows and columns of the grid.
    radius
        The width, in cells, to which the neighbourhood shrinks.
    max_iter
        The number of passes over the rows.

    Attributes
    ----------
    prototypes_, embedding_
        `prototypes_[row, column]`, and each training row's cell.
    quantization_error_
        The mean distance from a training row to its prototype.
    u_matrix_
        Each prototype's mean distance to those beside it, which is high between clusters.

    >>> SOM((1, 3)).fit_transform([[0], [5], [10]])[:, 1].tolist()
    [0.0, 1.0, 2.0]
    """

    shape: tuple[int, int] = (10, 10)
    _: KW_ONLY
    radius: float = 0.5
    max_iter: int = 40
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train the map, from a flat grid on the first two principal components."""
        rows = self._rows(X, fitting=True)
        if np.shape(self.shape) != (2,):
            raise PGMError(f"shape must be (rows, columns), not {self.shape!r}.")
        height, width = (check_count("shape", side, least=1) for side in self.shape)
        numbers = self._numbers(rows)
        require_memory(64 * height * width * numbers.shape[1], "The map", "Use a smaller shape.")
        mean = numbers.mean(axis=0)
        points, last = numbers - mean, check_number("radius", self.radius, positive=True)
        grid = _flat_grid(points, height, width)
        self.n_iter_ = check_count("max_iter", self.max_iter, least=1)
        radii = np.geomspace(last, max(height / 3, width / 3, last), self.n_iter_)[::-1]
        extended = np.column_stack([points, np.ones(len(points))])
        for radius in progress(radii, "SOM"):
            cells = self._nearest(points, grid)[1]
            members = sparse.csr_array(
                (extended[:, -1], (cells, np.arange(len(cells)))), (height * width, len(cells))
            )
            sums = (members @ extended).reshape(height, width, -1)
            sums = ndimage.gaussian_filter(sums, (radius, radius, 0), mode="constant")
            np.divide(sums[..., :-1], sums[..., -1:], out=grid, where=sums[..., -1:] > 0)
        self.n_components_, self.prototypes_, self.u_matrix_ = 2, grid + mean, _u_matrix(grid)
        self.quantization_error_ = float(self._nearest(points, grid)[0].mean())
        self.embedding_ = self.transform(rows)
        return self

    def transform(self, X: Any) -> Any:
        """The grid row and column of each row's nearest prototype."""
        rows = self._rows(X)
        cells = self._nearest(self._numbers(rows), self.prototypes_)[1]
        places = np.unravel_index(cells, self.u_matrix_.shape)
        return self._coordinates(np.column_stack(places).astype(np.float64), rows)

    def inverse_transform(self, X: Any) -> Any:
        """The prototypes at these places.

        Parameters
        ----------
        X
            Coordinates, as `transform` gives them.
        """
        places = self._given_coordinates(X).round().astype(np.int64)
        if ((places < 0) | (places >= self.u_matrix_.shape)).any():
            raise PGMError(f"Some places lie outside the grid of {self.u_matrix_.shape}.")
        return labelled(self.prototypes_[tuple(places.T)], X, self._column_names())

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the U-matrix."""
        self._check_fitted()
        ax = style.axes(ax, (5.4, 4.2))
        image = ax.imshow(self.u_matrix_, cmap=style.SEQUENTIAL)
        ax.figure.colorbar(image, ax=ax, label="distance to neighbouring prototypes")
        return ax

    def _nearest(self, points: Array, grid: Array) -> tuple[Array, Array]:
        distances, cells = nearest(
            points, grid.reshape(-1, grid.shape[2]), n_neighbors=1, n_jobs=self.n_jobs
        )
        return distances[:, 0], cells[:, 0]


def _flat_grid(points: Array, height: int, width: int) -> Array:
    values, axes = spectrum(points, np.zeros(points.shape[1]), min(2, *points.shape))
    spans = np.zeros((2, points.shape[1]))
    spans[: len(axes)] = axes * values[:, None] / np.sqrt(len(points))
    down, across = spans if height >= width else spans[::-1]
    return np.linspace(-down, down, height)[:, None] + np.linspace(-across, across, width)


def _u_matrix(grid: Array) -> Array:
    sums, counts = np.zeros((2, *grid.shape[:2]))
    for axis in (0, 1):
        steps = np.linalg.norm(np.diff(grid, axis=axis), axis=2)
        for side in (slice(1, None), slice(-1)):
            cells = (slice(None), side) if axis else side
            sums[cells] += steps
            counts[cells] += 1
    return sums / np.maximum(counts, 1)
