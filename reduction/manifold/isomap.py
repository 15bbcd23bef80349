"""Isomap."""

from dataclasses import KW_ONLY

import numpy as np

from pgm.core.errors import check_count
from pgm.core.memory import require_memory
from pgm.core.threads import chunks
from pgm.core.types import Array, RandomState
from pgm.distances import Space, neighbour_graph
from pgm.distances.base import Points
from pgm.estimators import parametrized
from reduction.base import Embedding
from reduction.manifold.geodesics import all_paths, landmark_paths
from reduction.scaling.classical import Scaling

_MOST_WITHOUT_LANDMARKS, _USUAL_LANDMARKS, _BLOCK_CELLS = 10_000, 200, 2**21


@parametrized
class Isomap(Embedding):
    """Classical scaling of the distances along the graph of nearest neighbours.

    Parameters
    ----------
    n_landmarks
        Paths are measured from this many random objects only. "auto" takes 200 once there are over
        10,000, and None takes all.

    Attributes
    ----------
    embedding_
        The places of the training objects.
    links_
        The (object, object, length) of each shortest link that joins a split graph.

    >>> model = Isomap(1, n_neighbors=2).fit([[0], [1], [2], [100], [101], [102]])
    >>> model.links_, np.ptp(model.embedding_).round(6).item()
    ([(2, 3, 98.0)], 102.0)
    """

    _: KW_ONLY
    n_neighbors: int = 10
    n_landmarks: int | str | None = "auto"
    random_state: RandomState = 0

    def _embed(self, space: Space) -> Array:
        copies = self._distinct(space)
        size = len(self._space)
        count = self._landmark_count(size)
        require_memory(8 * size * count, "The table of path lengths", "Set fewer n_landmarks.")
        self._n_neighbors = self._neighbour_count(self.n_neighbors)
        graph = neighbour_graph(self._space, self._n_neighbors, connect=True)
        labels = self._labels.tolist()
        self.links_ = [(labels[start], labels[end], length) for start, end, length in graph.links]
        if graph.links:
            self.notes_.append(
                f"The neighbour graph fell into {graph.n_parts} parts, now joined by their "
                "shortest links (see links_). More neighbours may join them better."
            )
        if count < size:
            rng = np.random.default_rng(self.random_state)
            landmarks, squares = landmark_paths(graph.matrix, count, rng)
        else:
            squares = all_paths(graph.matrix)
        self._squares = np.square(squares, out=squares)
        self._scaling = Scaling.of(
            squares[landmarks] if count < size else squares, self.n_components_
        )
        self.eigenvalues_ = self._scaling.eigenvalues
        places = self._scaling.place(squares)
        self._centre = places.mean(axis=0)
        return (places - self._centre)[copies]

    def _landmark_count(self, size: int) -> int:
        if self.n_landmarks == "auto":
            usual = max(_USUAL_LANDMARKS, 5 * self.n_components_)
            return size if size <= _MOST_WITHOUT_LANDMARKS else min(usual, size)
        if self.n_landmarks is None:
            return size
        return min(check_count("n_landmarks", self.n_landmarks, self.n_components_ + 1), size)

    def _place(self, points: Points) -> Array:
        distances, positions = self._space.neighbours(self._n_neighbors, points)
        size = max(1, _BLOCK_CELLS // (self._n_neighbors * self._squares.shape[1]))
        parts = []
        for span in chunks(len(distances), size):
            paths = np.sqrt(self._squares[positions[span]]) + distances[span, :, None]
            parts.append(self._scaling.place(paths.min(axis=1) ** 2))
        return np.vstack(parts) - self._centre
