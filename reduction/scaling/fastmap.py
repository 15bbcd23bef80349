"""FastMap (Faloutsos and Lin, 1995)."""

from dataclasses import KW_ONLY

import numpy as np

from pgm.core.progress import progress
from pgm.core.types import Array, RandomState
from pgm.distances import Space
from pgm.distances.base import Points
from pgm.estimators import parametrized
from reduction.base import Embedding

_HOPS, _NEGLIGIBLE = 4, 1e-12


@parametrized
class FastMap(Embedding):
    """Projects onto the line through two far objects, and repeats on what distance is left.

    It measures each object against a few others only, under any distance. `pivots_` holds the
    positions of each dimension's two objects.

    >>> places = FastMap(1, metric="edit").fit_transform(["a", "aa", "aaaa"])
    >>> np.ptp(places).item()
    3.0
    """

    _: KW_ONLY
    random_state: RandomState = 0

    def _embed(self, space: Space) -> Array:
        rng = np.random.default_rng(self.random_state)
        self._places = places = np.zeros((len(space), self.n_components_))
        self.pivots_: list[tuple[int, int]] = []
        self._squared_spans: list[float] = []
        for axis in progress(range(self.n_components_), "FastMap"):
            ends = [int(rng.integers(len(space)))]
            squares = [self._left_over(ends[0], space.points, places, axis)]
            for _ in range(_HOPS):
                ends.append(int(squares[-1].argmax()))
                seen = len(ends) > 2 and ends[-1] == ends[-3]
                squares.append(
                    squares[-2] if seen else self._left_over(ends[-1], space.points, places, axis)
                )
            span = float(squares[-2][ends[-1]])
            if span <= _NEGLIGIBLE * max(self._squared_spans, default=0.0):
                self.notes_.append(
                    f"The distances fill only {axis} dimensions; the rest are zeros."
                )
                break
            self.pivots_.append((ends[-2], ends[-1]))
            self._squared_spans.append(span)
            places[:, axis] = _along(squares[-2], squares[-1], span)
        return places.copy()

    def _place(self, points: Points) -> Array:
        places = np.zeros((points.shape[0], self.n_components_))
        for axis, pivots in enumerate(self.pivots_):
            first, second = (self._left_over(pivot, points, places, axis) for pivot in pivots)
            places[:, axis] = _along(first, second, self._squared_spans[axis])
        return places

    def _left_over(self, pivot: int, points: Points, places: Array, n_axes: int) -> Array:
        """The squared distances to a pivot that the first axes leave unexplained."""
        distances = self._space.subset(np.array([pivot])).distances(points)[:, 0]
        explained = ((places[:, :n_axes] - self._places[pivot, :n_axes]) ** 2).sum(axis=1)
        return np.maximum(distances**2 - explained, 0.0)


def _along(first: Array, second: Array, squared_span: float) -> Array:
    return (first + squared_span - second) / (2 * np.sqrt(squared_span))
