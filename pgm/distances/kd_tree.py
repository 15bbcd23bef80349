"""Exact neighbours from scipy's KD-tree, with ties settled as a full search settles them."""

import numpy as np

from pgm.core.types import Array

_MOST_CELLS = 2**21


def first_copies(points: Array) -> Array:
    """For each row of numbers, the position of the first row that equals it."""
    leading = np.sort(points[:, 0])
    if (leading[1:] > leading[:-1]).all():  # Most measurements differ in their first column.
        return np.arange(len(points))
    cells = np.ascontiguousarray(points + 0.0)  # -0.0 becomes 0.0
    keys = cells.view(np.dtype((np.void, cells[0].nbytes)))
    _, first, groups = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    return first[groups]


class Tree:
    """Finds the `count` nearest of `targets` under the `power`-norm."""

    def __init__(self, targets: Array, count: int, power: int) -> None:
        from scipy.spatial import KDTree

        # Only the first `count` copies of a row can ever be chosen, and a tree is slow on more.
        groups = first_copies(targets)
        order = np.argsort(groups, kind="stable")
        copy_number = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        self._kept = np.sort(order[copy_number < count])
        self._tree = KDTree(targets[self._kept])
        self._count, self._power = count, power

    def query(self, points: Array) -> tuple[Array, Array]:
        """The norms and positions of each point's neighbours. The earlier target wins a tie."""
        count = self._count
        norms, positions = np.empty((len(points), count)), np.empty((len(points), count), np.int64)
        pending = [(np.arange(len(points)), count + 1)]
        while pending:
            rows, width = pending.pop()
            width = min(width, len(self._kept))
            if len(rows) > 1 and len(rows) * width > _MOST_CELLS:
                pending += [(half, width) for half in np.array_split(rows, 2)]
                continue
            found, where = self._tree.query(points[rows], range(1, width + 1), p=self._power)
            order = np.lexsort((where, found))[:, :count]
            norms[rows] = found[:, :count]
            positions[rows] = self._kept[np.take_along_axis(where, order, axis=1)]
            tied = found[:, count - 1] == found[:, -1]
            if tied.any() and width < len(self._kept):
                pending.append((rows[tied], 2 * width))
        return norms, positions
