"""Sums of Gaussian bumps, for many widths at once."""

import numpy as np

from mixtures.clustering.lloyd import squared_distances
from pgm.core.jit.kernels import kernel, summing_kernel
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array

_BLOCK_CELLS, _TASK_CELLS = 2**15, 2**22
_NEGLIGIBLE_LOG, _NEGLIGIBLE = -300.0, 1e-130  # Much smaller numbers slow the processor down.


def bump_sums(
    centres: Array, weights: Array, points: Array | None, widths: Array, n_jobs: int | None
) -> tuple[Array, Array]:
    """`sums[point, width]` of weighted bumps, and each point's least squared distance to a centre.

    Each sum is in units of the nearest bump, so that none underflows. Without `points`, each
    centre is measured against the others. Each width must be the last but one over root 2: its
    bumps are then the squares of that one's, which spares nearly every exponential.
    """
    columns = np.ascontiguousarray(centres.T)
    sources = np.ascontiguousarray(centres if points is None else points)
    sums, nearest = np.empty((len(sources), len(widths))), np.empty(len(sources))

    def work(blocks: list[slice]) -> None:
        for rows in blocks:
            squares = _squares(columns, sources[rows], rows.start if points is None else -1)
            nearest[rows] = squares.min(axis=1)
            with np.errstate(invalid="ignore"):  # A point may be too far to square its distance.
                squares -= nearest[rows, None]
            for first, width in enumerate(widths[:2]):
                bumps = squares * (-0.5 / width**2)
                np.exp(np.fmax(bumps, _NEGLIGIBLE_LOG, out=bumps), out=bumps)
                sums[rows, first::2] = _sums_of_powers(bumps, weights, len(widths[first::2]))

    blocks = chunks(len(sources), max(1, _BLOCK_CELLS // len(centres)))
    tasks = [blocks[span] for span in chunks(len(blocks), _TASK_CELLS // _BLOCK_CELLS)]
    for _ in progress(thread_results(work, tasks, n_jobs), "Densities", len(tasks)):
        pass
    return sums, nearest


@kernel
def _squares(columns: Array, points: Array, own: int) -> Array:
    """Squared distances. Unless `own` is -1, the points are the centres from there, left out."""
    squares = np.empty((len(points), columns.shape[1]))
    for row in range(len(points)):
        squared_distances(columns, points[row], squares[row])
        if own >= 0:
            squares[row, own + row] = np.inf
    return squares


@summing_kernel
def _sums_of_powers(bumps: Array, weights: Array, count: int) -> Array:
    """Each row's weighted sum, then that of its squares, of their squares, and so on."""
    sums = np.empty((len(bumps), count))
    for row in range(len(bumps)):
        terms = bumps[row]
        for step in range(count):
            total = 0.0
            for at in range(len(weights)):
                total += terms[at] * weights[at]
            sums[row, step] = total
            for at in range(len(weights) if step + 1 < count else 0):
                terms[at] = terms[at] * terms[at] if terms[at] > _NEGLIGIBLE else 0.0
    return sums
