"""Training objects under a fitted metric: their distances and nearest neighbours."""

import copy
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_count
from pgm.core.memory import require_memory
from pgm.core.options import documented
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_count, thread_results
from pgm.core.types import Array
from pgm.data.estimator import labelled
from pgm.data.io.read import as_frame
from pgm.distances.base import DISTANCES, Points, as_rows
from pgm.distances.kd_tree import Tree, first_copies
from pgm.distances.kernels import smallest
from pgm.distances.names import MetricLike, as_metric, is_precomputed
from pgm.distances.numeric import Minkowski
from pgm.distances.objects import Function
from pgm.distances.precomputed import square_table

Result = TypeVar("Result")

_BLOCK_CELLS, _BLOCK_STEPS = 2**21, 2**29
_TREE_MOST_COLUMNS, _TREE_LEAST_ROWS, _TREE_BLOCK = 8, 500, 2048
_REMEDY = "Take a sample of the rows, or use a method that needs only neighbours or landmarks."


@documented(DISTANCES)
class Space:
    """Some objects, under a metric fitted to them.

    Methods that take `points` measure from those to these objects.

    >>> space = Space([[0.0], [1.0], [5.0]])
    >>> space.neighbours(1)[1].ravel().tolist()
    [1, 0, 1]
    >>> space.distances(space.encode([[4.0]]))
    array([[4., 3., 1.]])
    """

    def __init__(self, data: Any, metric: MetricLike = "euclidean", n_jobs: int | None = None):
        rows = square_table(data) if is_precomputed(metric) else _table(data)
        self.metric = as_metric(metric, rows).fit(rows)
        self.index = rows.index if isinstance(rows, pd.DataFrame) else None
        self.points = self.metric.encode(rows)
        self._targets = np.arange(len(rows)) if is_precomputed(metric) else self.points
        self._cost = self.metric.cost(self.points)
        # A user's function holds the GIL, and may not be safe on threads.
        self._n_jobs = 1 if isinstance(self.metric, Function) else n_jobs

    def __len__(self) -> int:
        return self.points.shape[0]

    def encode(self, data: Any) -> Points:
        """New rows as points. For "precomputed", each holds distances to the training objects."""
        return self.metric.encode(_table(data))

    def subset(self, positions: Array | slice) -> "Space":
        """Some of the objects, under the same fitted metric. It takes the same points.

        Parameters
        ----------
        positions
            The positions of the objects to keep, or a slice.
        """
        part = copy.copy(self)
        part.points = self.points[positions]
        part._targets = part.points if self._targets is self.points else self._targets[positions]
        part.index = None if self.index is None else self.index[positions]
        return part

    def map_blocks(
        self, function: Callable[[slice, Array], Result], points: Points = None
    ) -> Iterator[Result]:
        """Yield `function(rows, distances)` for successive blocks of rows, run on threads.

        Parameters
        ----------
        function
            Takes a slice of the points and their distances, about 16 MB, which it may overwrite.
        """
        sources = self.points if points is None else points

        def work(rows: slice) -> Result:
            block = self.metric.between(sources[rows], self._targets)
            if points is None:
                np.fill_diagonal(block[:, rows], 0.0)
            return function(rows, block)

        size = max(1, int(min(_BLOCK_CELLS, _BLOCK_STEPS / self._cost) / len(self)))
        return self._run(work, chunks(sources.shape[0], size))

    def blocks(self, points: Points = None) -> Iterator[tuple[slice, Array]]:
        """Yield (rows, their distances to every object), within bounded memory."""
        return self.map_blocks(lambda rows, block: (rows, block), points)

    def distances(self, points: Points = None) -> Array:
        """The whole table of distances. Raises `TooLarge` if it would not fit."""
        shape = len(self) if points is None else points.shape[0], len(self)
        require_memory(8 * shape[0] * shape[1], f"A table of {shape} distances", _REMEDY)
        table = np.empty(shape)
        for _ in self.map_blocks(table.__setitem__, points):
            pass
        return table

    def condensed(self) -> Array:
        """The distance of each pair once, in the order of scipy's `pdist`."""
        size = len(self)
        require_memory(4 * size * (size - 1), f"The distances among {size} rows", _REMEDY)
        pairs, filled = np.empty(size * (size - 1) // 2), 0
        for rows, block in self.blocks():
            for row, distances in enumerate(block, start=rows.start + 1):
                pairs[filled : filled + size - row] = distances[row:]
                filled += size - row
        return pairs

    def neighbours(self, n_neighbors: int, points: Points = None) -> tuple[Array, Array]:
        """The distances and positions of each point's nearest objects, nearest first.

        The earlier object wins a tie. Without `points`, an object is not its own neighbour, though
        its copies are.
        """
        own = points is None
        count = check_count("n_neighbors", n_neighbors, least=1) + own
        if count > len(self):
            raise PGMError(
                f"n_neighbors={n_neighbors} needs at least {count} rows, but n_samples={len(self)}."
                " Lower n_neighbors."
            )
        sources = self.points if own else points
        require_memory(32 * count * sources.shape[0], "The neighbour list", "Lower n_neighbors.")
        if isinstance(self.metric, Minkowski) and self._suits_a_tree(sources, count):
            tree = Tree(self.points, count, self.metric.power)
            blocks = chunks(len(sources), _TREE_BLOCK)
            norms, positions = _stacked(self._run(lambda rows: tree.query(sources[rows]), blocks))
            distances = self.metric.finish(norms)
        else:
            found = self.map_blocks(lambda _, block: smallest(block, count), points)
            distances, positions = _stacked(found)
        if not own:
            return distances, positions
        others = positions != np.arange(len(self))[:, None]
        others[others.all(axis=1), -1] = False
        return distances[others].reshape(len(self), -1), positions[others].reshape(len(self), -1)

    def distinct(self) -> tuple[Array, Array]:
        """The position of the first copy of each object, and which of those each object is."""
        if isinstance(self.points, np.ndarray) and self.points.dtype.kind in "biuf":
            first = first_copies(self.points)
        elif isinstance(self.points, np.ndarray) and all(isinstance(p, str) for p in self.points):
            _, earliest, groups = np.unique(self.points, return_index=True, return_inverse=True)
            first = earliest[groups]
        else:
            first = np.concatenate(list(self.map_blocks(lambda _, block: block.argmin(axis=1))))
        return np.unique(first, return_inverse=True)

    def _suits_a_tree(self, points: Array, count: int) -> bool:
        enough = len(self) >= max(_TREE_LEAST_ROWS, 10 * count) and len(points) >= _TREE_LEAST_ROWS
        return enough and points.shape[1] <= _TREE_MOST_COLUMNS

    def _run(self, work: Callable[[slice], Result], blocks: list[slice]) -> Iterator[Result]:
        # A few blocks at a time, so that results never pile up ahead of a slow reader.
        batches = chunks(len(blocks), 4 * thread_count(self._n_jobs))
        for batch in progress(batches, "Distances"):
            yield from thread_results(work, blocks[batch], self._n_jobs)


def _table(data: Any) -> Any:
    if isinstance(data, str | os.PathLike | dict):
        return as_frame(data)
    rows = as_rows(data)
    if isinstance(rows, list | tuple | np.ndarray) and len(rows) and np.ndim(rows[0]) == 0:
        return np.reshape(rows, (-1, 1))
    return rows


def _stacked(parts: Iterator[tuple[Array, Array]]) -> tuple[Array, Array]:
    distances, positions = zip(*parts, strict=True)
    return np.concatenate(distances), np.concatenate(positions)


@documented(DISTANCES)
def pairwise(
    data: Any, others: Any = None, *, metric: MetricLike = "euclidean", n_jobs: int | None = None
) -> Any:
    """The distance from each object to each of some others. Labelled rows give a DataFrame.

    >>> pairwise([[0, 0]], [[3, 4], [0, 1]])
    array([[5., 1.]])
    """
    space = Space(data if others is None else others, metric, n_jobs)
    if others is None:
        table = space.distances()
        return table if space.index is None else pd.DataFrame(table, space.index, space.index)
    rows = _table(data)
    return labelled(space.distances(space.encode(rows)), rows, space.index)


@documented(DISTANCES)
def nearest(
    data: Any,
    others: Any = None,
    *,
    n_neighbors: int = 5,
    metric: MetricLike = "euclidean",
    n_jobs: int | None = None,
) -> tuple[Array, Array]:
    """Each object's nearest `others` or, without those, its nearest fellows.

    Returns
    -------
    distances, positions
        Arrays with a row for each object, nearest first.

    >>> nearest(["colour"], ["cooler", "color", "collar"], n_neighbors=1, metric="edit")
    (array([[1.]]), array([[1]]))
    """
    space = Space(data if others is None else others, metric, n_jobs)
    return space.neighbours(n_neighbors, None if others is None else space.encode(data))
