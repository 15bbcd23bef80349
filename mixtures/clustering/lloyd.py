"""Lloyd's iterations, with Hamerly's bounds to skip the rows that cannot change cluster.

Distances come from differences, never from expanded squares, so far clusters lose no digits.
"""

from dataclasses import dataclass

import numpy as np

from pgm.core.jit.kernels import kernel, summing_kernel
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_map
from pgm.core.types import Array

_TILE = 128  # rows measured at a time, which then stay in the fastest cache
_CHUNK_STEPS, _LEAST_CHUNK = 2**23, 1024


@summing_kernel
def squared_distances(columns: Array, centre: Array, squares: Array) -> None:
    """Fill `squares` for rows stored column by column."""
    n_columns, n_rows = columns.shape
    for row in range(n_rows):
        squares[row] = 0.0
    # Four columns a pass, so that arithmetic, not memory, sets the pace.
    for group in range(n_columns // 4):
        at = 4 * group
        first, second, third, fourth = centre[at], centre[at + 1], centre[at + 2], centre[at + 3]
        for row in range(n_rows):
            squares[row] += (
                (columns[at, row] - first) ** 2
                + (columns[at + 1, row] - second) ** 2
                + (columns[at + 2, row] - third) ** 2
                + (columns[at + 3, row] - fourth) ** 2
            )
    for at in range(n_columns - n_columns % 4, n_columns):
        first = centre[at]
        for row in range(n_rows):
            squares[row] += (columns[at, row] - first) ** 2


@kernel
def _two_nearest(tile: Array, centres: Array, closest: Array, least: Array, second: Array) -> None:
    squares = np.empty(_TILE)
    for slot in range(_TILE):
        closest[slot], least[slot], second[slot] = 0, np.inf, np.inf
    for cluster in range(len(centres)):
        squared_distances(tile, centres[cluster], squares)
        for slot in range(_TILE):
            square, best = squares[slot], least[slot]
            second[slot] = min(second[slot], max(square, best))
            closest[slot] = cluster if square < best else closest[slot]
            least[slot] = min(square, best)


@kernel
def _reassign(
    points: Array,
    weights: Array,
    centres: Array,
    drifts: Array,
    labels: Array,
    margins: Array,
    changes: Array,
) -> int:
    """Move rows to their nearest centres, and count those that moved. A label of -1 is none.

    A row's margin is at most how much farther its second centre is than its own, and a cluster's
    drift is the most that its rows' margins have shrunk. `changes` gains each cluster's change
    in weighted sum and, last, in weight.
    """
    n_rows, n_columns = points.shape
    doubtful, n_doubtful, n_moved = np.empty(n_rows + 1, np.int64), 0, 0
    for row in range(n_rows):
        margins[row] -= drifts[labels[row]]
        doubtful[n_doubtful] = row
        n_doubtful += margins[row] <= 0
    tile = np.zeros((n_columns, _TILE))
    closest, least, second = np.empty(_TILE, np.int64), np.empty(_TILE), np.empty(_TILE)
    for start in range(0, n_doubtful, _TILE):
        size = min(_TILE, n_doubtful - start)
        for slot in range(size):
            row = doubtful[start + slot]
            for column in range(n_columns):
                tile[column, slot] = points[row, column]
        _two_nearest(tile, centres, closest, least, second)
        for slot in range(size):
            row = doubtful[start + slot]
            margins[row] = np.sqrt(second[slot]) - np.sqrt(least[slot])
            old, new, weight = labels[row], closest[slot], weights[row]
            if new != old:
                labels[row] = new
                n_moved += 1
                for column in range(n_columns):
                    changes[new, column] += weight * points[row, column]
                changes[new, n_columns] += weight
                if old >= 0:
                    for column in range(n_columns):
                        changes[old, column] -= weight * points[row, column]
                    changes[old, n_columns] -= weight
    return n_moved


@summing_kernel
def own_squares(points: Array, centres: Array, labels: Array) -> Array:
    """The squared distance from each row to its own centre."""
    squares = np.empty(len(points))
    for row in range(len(points)):
        cluster, total = labels[row], 0.0
        for column in range(points.shape[1]):
            total += (points[row, column] - centres[cluster, column]) ** 2
        squares[row] = total
    return squares


@dataclass(frozen=True)
class Partition:
    """Centres, with each row at its nearest."""

    centres: Array
    labels: Array
    squares: Array  # from each row to its centre
    inertia: float
    n_iter: int


class _Assignment:
    """Each row's nearest centre and each cluster's totals, kept up to date as centres move."""

    def __init__(self, points: Array, weights: Array, centres: Array, n_jobs: int | None) -> None:
        self.points, self.weights, self.centres, self.n_jobs = points, weights, centres, n_jobs
        self.labels = np.full(len(points), -1)
        self.margins = np.zeros(len(points))
        self.totals = np.zeros((len(centres), points.shape[1] + 1))
        self.chunks = chunks(len(points), max(_LEAST_CHUNK, _CHUNK_STEPS // (centres.size + 32)))
        self.least_weight = weights.min()
        self.move(centres)

    def move(self, centres: Array) -> int:
        """Put the centres here, and count the rows that change cluster."""
        shifts = np.sqrt(((centres - self.centres) ** 2).sum(axis=1))
        drifts = shifts + shifts.max()
        self.centres = centres

        def work(rows: slice) -> tuple[int, Array]:
            changes = np.zeros_like(self.totals)
            state = self.labels[rows], self.margins[rows], changes
            n_moved = _reassign(self.points[rows], self.weights[rows], centres, drifts, *state)
            return n_moved, changes

        n_moved, changes = zip(*thread_map(work, self.chunks, self.n_jobs), strict=True)
        self.totals += sum(changes)
        return sum(n_moved)

    def fill_empty(self) -> None:
        """Move each centre that has no rows onto the row that is worst served."""
        for _ in self.centres:
            empty = np.flatnonzero(self.totals[:, -1] < self.least_weight / 2)
            if not len(empty):
                return
            centres = self.centres.copy()
            centres[empty[0]] = self.points[own_squares(self.points, centres, self.labels).argmax()]
            self.totals[empty[0]] = 0.0
            self.move(centres)

    def means(self) -> Array:
        sums, masses = self.totals[:, :-1], self.totals[:, -1:]
        return np.divide(sums, masses, out=self.centres.copy(), where=masses > 0)

    def partition(self, n_iter: int) -> Partition:
        squares = own_squares(self.points, self.centres, self.labels)
        return Partition(self.centres, self.labels, squares, (squares * self.weights).sum(), n_iter)


def assign(points: Array, centres: Array, n_jobs: int | None = None) -> Partition:
    """Each row at its nearest centre."""
    return _Assignment(points, np.ones(len(points)), centres, n_jobs).partition(0)


def lloyd(
    points: Array,
    weights: Array,
    centres: Array,
    max_iter: int = 300,
    tol: float = 0.0,
    n_jobs: int | None = None,
) -> Partition:
    """Iterate until no row moves, or the centres' squared shifts sum to `tol` variances or less.

    The variance is that of a column within the first clusters, which far clusters cannot inflate.
    """
    assignment = _Assignment(points, weights, centres, n_jobs)
    assignment.fill_empty()
    least_shift = tol and tol * assignment.partition(0).inertia / weights.sum() / points.shape[1]
    n_iter = 0
    for _ in progress(range(max_iter), "k-means"):
        n_iter += 1
        means = assignment.means()
        shift = ((means - assignment.centres) ** 2).sum()
        n_moved = assignment.move(means)
        assignment.fill_empty()
        if not n_moved or shift <= least_shift:
            break
    return assignment.partition(n_iter)
