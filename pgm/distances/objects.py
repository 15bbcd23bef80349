"""Metrics on strings and sets, and those that users write as functions."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.types import Array
from pgm.data.estimator import Rows, is_sparse
from pgm.distances.base import Metric, Points, row_label
from pgm.distances.kernels import levenshtein


class Edit(Metric):
    """The fewest insertions, deletions and replacements that turn one string into another."""

    _takes_text = True

    def between(self, points: Array, targets: Array) -> Array:
        return levenshtein(*_packed(points), *_packed(targets))

    def cost(self, points: Array) -> float:
        return 10 * (1 + sum(map(len, points)) / len(points)) ** 2

    def _points(self, rows: Rows) -> Array:
        if rows.shape[1] != 1:
            raise PGMError(f"Edit distance takes one column of strings, not {rows.shape[1]}.")
        words = np.asarray(rows, dtype=object)[:, 0]
        for position, word in enumerate(words):
            if not isinstance(word, str):
                row = row_label(rows, position)
                raise PGMError(f"Edit distance takes strings, but row {row!r} holds {word!r}.")
        return words


def _packed(words: Array) -> tuple[Array, Array]:
    letters = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.uint32)
    return letters, np.cumsum([0, *map(len, words)])


class Jaccard(Metric):
    """The share of the items in either of two sets that are not in both.

    Takes a sequence of sets, or a table or sparse matrix in which anything but 0 marks an item.
    """

    _takes_sparse = True

    def between(self, points: Points, targets: Points) -> Array:
        both = (points @ targets.T).toarray()
        either = points.sum(axis=1)[:, None] + targets.sum(axis=1) - both
        return np.ascontiguousarray((either - both) / np.maximum(either, 1))

    def cost(self, points: Points) -> float:
        return 50 + 5 * points.nnz / points.shape[0]

    def _learn(self, rows: Rows) -> None:
        items = dict.fromkeys(item for basket in _baskets(rows) or () for item in basket)
        self._positions = {item: position for position, item in enumerate(items)}

    def _points(self, rows: Rows) -> Points:
        from scipy import sparse

        baskets = _baskets(rows)
        if baskets is None:
            return sparse.csr_array(self._numbers(rows) != 0, dtype=np.float64)
        unseen = len(self._positions)  # One last column counts the items that no training row has.
        columns = [self._positions.get(item, unseen) for basket in baskets for item in basket]
        owners = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))
        shape = len(baskets), unseen + 1
        return sparse.csr_array((np.ones(len(columns)), (owners, columns)), shape=shape)


def _baskets(rows: Any) -> list[set[Any]] | None:
    if is_sparse(rows) or rows.shape[1] != 1:
        return None
    cells = np.asarray(rows)[:, 0]
    if all(isinstance(cell, Collection) and not isinstance(cell, str) for cell in cells):
        return [set(cell) for cell in cells]
    return None


class Function(Metric):
    """A user's function of two rows (as arrays), or of two strings or other objects."""

    _takes_gaps = _takes_text = True

    def __init__(self, function: Callable[[Any, Any], float]) -> None:
        self.function = function

    def between(self, points: Array, targets: Array) -> Array:
        distances = self._table(points, targets)
        bad = ~np.isfinite(distances) | (distances < -1e-12 * np.abs(distances).max(initial=1.0))
        if bad.any():
            point, target = np.argwhere(bad)[0]
            raise PGMError(
                f"The metric gave {distances[point, target]} for {points[point]!r} and "
                f"{targets[target]!r}. A distance must be finite and not negative."
            )
        return np.maximum(distances, 0.0)

    def cost(self, points: Array) -> float:
        return 1e4

    def _table(self, points: Array, targets: Array) -> Array:
        values = [self.function(point, target) for point in points for target in targets]
        return np.array(values, dtype=np.float64).reshape(len(points), len(targets))

    def _points(self, rows: Rows) -> Array:
        cells = np.array(rows)
        return cells[:, 0] if cells.dtype == object and cells.shape[1] == 1 else cells


class KernelInduced(Function):
    """The distance sqrt(k(a, a) + k(b, b) - 2 k(a, b)) for a kernel k.

    Parameters
    ----------
    function
        The kernel: a positive semi-definite function of two rows, or of two other objects.
    """

    def _table(self, points: Array, targets: Array) -> Array:
        own = np.add.outer(
            *([self.function(row, row) for row in rows] for rows in (points, targets))
        )
        squares = own - 2 * super()._table(points, targets)
        if (squares < -1e-9 * np.abs(own)).any():
            raise PGMError("The kernel is not positive semi-definite, so it induces no distance.")
        return np.sqrt(np.maximum(squares, 0.0))
