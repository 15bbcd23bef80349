"""Choosing the cuts that best predict other columns in held-out rows.

A bin is scored by leave-one-out likelihood: each row's value in a partner column is predicted from
the other rows of the bin. That is a sum over bins, so dynamic programming finds the best cuts.
"""

from collections.abc import Sequence

import numpy as np

from pgm.core.types import Array
from pgm.data.cells import GAP

_PARTNERS = 3
_COARSE_CELLS = 6
_SHARE_OF_GAIN = 0.97  # The fewest bins that keep this much of the dependence are taken.
_PRIOR_ROWS = 2.0


class Partners:
    """Discrete columns against which to bin, with their states numbered through."""

    def __init__(self, codes: Sequence[Array], weights: Array | None) -> None:
        sizes = [int(column.max()) - GAP + 1 for column in codes]  # The first slot takes the gaps.
        self.starts = np.cumsum([0, *sizes])
        self._slots = np.array(codes, np.intp) - GAP + self.starts[:-1, None]
        self._weights = None if weights is None else np.tile(weights, (len(codes), 1))

    def tables(self, cells: Array, n_cells: int, rows: Array | slice = slice(None)) -> Array:
        """The weight of each cell with each state of each partner, among these rows."""
        width = self.starts[-1]
        keys = self._slots[:, rows] + (cells[rows].astype(np.intp) - GAP) * width
        weights = None if self._weights is None else self._weights[:, rows].ravel()
        counts = np.bincount(keys.ravel(), weights, (n_cells + 1) * width)
        counts = counts.reshape(-1, width)[1:].astype(np.float64)
        counts[:, self.starts[:-1]] = 0
        return counts


def best_cuts(
    tables: Array, starts: Array, totals: Array, own: int | None, most_bins: int, kept: list[int]
) -> list[int]:
    """The cells at which a new bin starts, or none if no cut helps to predict a partner.

    `tables` and `starts` are the partners' on a fine grid, `totals` the weight of each cell, and
    `own` the column's position among the partners. The `kept` cuts are made in any case.
    """
    n_cells = len(totals)
    tables, starts = _closest(tables, starts, own)
    if len(starts) == 1:
        return []
    first, last = np.triu_indices(n_cells + 1, 1)
    below = np.vstack([np.zeros(tables.shape[1]), tables.cumsum(axis=0)])
    scores = np.full((n_cells + 1, n_cells + 1), -np.inf)
    scores[first, last] = held_out(below[last] - below[first], below[-1], starts).sum(axis=1)
    scores -= np.log(n_cells)  # the price of having picked the best of many places for a cut
    weight_below = np.append(0, totals.cumsum())
    smallest = np.clip(totals.sum() / 200, min(5, totals.sum() / 4), 100)
    is_barred = weight_below - weight_below[:, None] < smallest
    for cut in kept:
        is_barred[:cut, cut + 1 :] = True
    is_barred[[0, *kept], [*kept, n_cells]] = False
    scores[is_barred] = -np.inf
    splits = best_splits(scores, most_bins)[len(kept) :]
    gains = np.array([score for score, _ in splits]) - splits[0][0]
    return splits[np.argmax(gains >= _SHARE_OF_GAIN * gains.max())][1]


def held_out(counts: Array, overall: Array, starts: Array) -> Array:
    """The leave-one-out log-likelihood of each partner (columns) in each bin (rows)."""
    sizes = np.diff(starts)
    shares = (overall + 1e-9) / np.repeat(np.add.reduceat(overall + 1e-9, starts[:-1]), sizes)
    hits = counts * np.log(np.maximum(counts - 1, 0) + _PRIOR_ROWS * shares)
    rows = np.add.reduceat(counts, starts[:-1], axis=1)
    tries = rows * np.log(np.maximum(rows - 1, 0) + _PRIOR_ROWS)
    return np.add.reduceat(hits, starts[:-1], axis=1) - tries


def best_splits(scores: Array, most_bins: int) -> list[tuple[float, list[int]]]:
    """The best total and its cuts for 1, 2, ... bins, if cells i to j - 1 score `scores[i, j]`."""
    best, splits = scores[0], [(float(scores[0, -1]), list[int]())]
    previous: list[Array] = []
    for _ in range(most_bins - 1):
        extended = best[:, None] + scores
        previous.append(extended.argmax(axis=0))
        best = extended.max(axis=0)
        cuts = [len(scores) - 1]
        for start_of_last in reversed(previous):
            cuts.append(int(start_of_last[cuts[-1]]))
        splits.append((float(best[-1]), cuts[:0:-1]))
    return splits


def _closest(tables: Array, starts: Array, own: int | None) -> tuple[Array, Array]:
    """The tables of the few partners that a rough binning predicts best."""
    overall = tables.sum(axis=0)
    groups = np.unique(np.arange(_COARSE_CELLS) * len(tables) // _COARSE_CELLS)
    gains = held_out(np.add.reduceat(tables, groups), overall, starts).sum(axis=0)
    gains -= held_out(overall[None], overall, starts)[0]
    ranked = [partner for partner in np.argsort(-gains, kind="stable") if partner != own]
    chosen = ranked[:1] + [partner for partner in ranked[1:_PARTNERS] if gains[partner] > 0]
    slots = [slot for partner in chosen for slot in range(starts[partner], starts[partner + 1])]
    return tables[:, slots], np.append(0, np.diff(starts)[chosen].cumsum())
