"""Finding sharp thresholds that a grid of quantiles would blur: rare tails and narrow bands.

The grid shows roughly where a state's rate jumps. The rows around that place show exactly where.
Counts come in pairs: the rows that have the state (its hits), and all the rows that could have.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pgm.core.types import Array

_WIDTHS = 1, 2, 4, 8  # of the windows that are scanned, in cells
_ROWS_BESIDE = 800  # A window is compared with this many rows on each side, in 3 to 12 cells.
_MOST_JUMPS = 5
_LEAST_HITS = 4
_LEAST_SHARPNESS = 0.005  # the gain for each row of a window
_LEAST_ODDS_RATIO = 3.0
_STEEP = 2.0  # the odds ratio of a window, which may hold a stretch and more
_EDGE_PRICE = 3.5  # in log-likelihood, as are all gains
_SLACK = 1.5  # what a rounder edge may lose


class Jump(NamedTuple):
    """A window in which a state is much commoner than in the cells from `first` up to `last`."""

    first: int
    last: int
    slot: int
    rate: float
    usual_rate: float


class Threshold(NamedTuple):
    """The one or two edges of a stretch in which a state is common, and what they gain."""

    edges: list[float]
    slot: int
    gain: float


def jumps(hits: Array, rows: Array, owners: Array, price: float) -> Iterator[Jump]:
    """The sharpest few. The counts are by cell and state, and `owners` has each state's column."""
    n_cells = len(hits)
    reach = int(np.clip(_ROWS_BESIDE * n_cells / rows.sum(axis=0).max(), 3, 12))
    below = np.zeros((2, n_cells + 1, hits.shape[1]))
    np.cumsum([hits, rows], axis=1, out=below[:, 1:])
    widths = [width for width in _WIDTHS if width <= reach + 1]
    starts = [np.arange(0, n_cells - width + 1, max(1, width // 2)) for width in widths]
    start, stop = np.concatenate(starts), np.concatenate(list(map(np.add, starts, widths)))
    first, last = np.maximum(start - reach, 0), np.minimum(stop + reach, n_cells)
    own, near = (below.take(b, 1) - below.take(a, 1) for a, b in ((start, stop), (first, last)))
    # Logarithms are slow, so only the windows well above the rate nearby go on.
    rate = near[0] / (near[1] + 1e-9)
    expected = own[1] * rate
    is_high = own[0] > expected + 2.5 * np.sqrt(abs(expected * (1 - rate)))
    at, slots = (is_high & (own[0] >= _LEAST_HITS)).nonzero()
    own, beside = own[:, at, slots], near[:, at, slots] - own[:, at, slots]
    gains = _gain(own, beside)
    is_steep = own[0] * (beside[1] - beside[0]) > _STEEP * beside[0] * (own[1] - own[0])
    sharpness = np.where(is_steep & (gains > price), gains / own[1], 0)
    for _ in range(_MOST_JUMPS):
        if not (sharpness > _LEAST_SHARPNESS).any():
            return
        best = sharpness.argmax()
        window, slot = at[best], int(slots[best])
        rates = _rate(own[:, best]), _rate(beside[:, best])
        yield Jump(int(first[window]), int(last[window]), slot, *rates)
        margin = np.where(owners[slots] == owners[slot], reach // 2 + 1, 0)
        sharpness[(start[at] < stop[window] + margin) & (stop[at] > start[window] - margin)] = 0


def exact_threshold(
    jump: Jump, values: Array, counts: Array, price: float, rounded: Callable[[float, float], float]
) -> Threshold | None:
    """The stretch of `values` in which the state is common, if chance cannot account for it."""
    below = np.zeros((2, len(values) + 1))
    np.cumsum(counts, axis=1, out=below[:, 1:])
    rate, usual = jump.rate, jump.usual_rate
    for _ in range(3):
        hit, miss = np.log(rate / usual), np.log((1 - rate) / (1 - usual))
        scores = below[0] * (hit - miss) + below[1] * miss
        stop = int((scores - np.minimum.accumulate(scores)).argmax())
        start = int(scores[: stop + 1].argmin())
        inside = below[:, stop] - below[:, start]
        rate, usual = _rate(inside), _rate(below[:, -1] - inside)
    edges, apart = [], np.zeros(2)
    for outside, losses, first in (
        (below[:, start], scores[:stop] - scores[start], 0),
        (below[:, -1] - below[:, stop], scores[stop] - scores[start + 1 :], start + 1),
    ):
        odds = [own / (1 - own) for own in (rate, _rate(outside))]
        if odds[0] >= _LEAST_ODDS_RATIO * odds[1] and _gain(inside, outside) > _EDGE_PRICE:
            near = (first + (losses <= _SLACK).nonzero()[0]).clip(1, len(values) - 1)
            edges.append(rounded(float(values[near[0] - 1]), float(values[near[-1]])))
            apart += outside
    gain = float(_gain(inside, apart))
    return Threshold(edges, jump.slot, gain) if gain > price + _EDGE_PRICE * len(edges) else None


def added_gain(counts: Array, cuts: Sequence[int], more: Sequence[int]) -> float:
    """What a state, with these counts by cell, gains from more cuts."""
    before, after = (
        _fit(*np.add.reduceat(counts, np.unique([0, *own]), axis=1)).sum()
        for own in (cuts, [*cuts, *more])
    )
    return float(after - before)


def _rate(counts: Array) -> float:
    return float(np.clip((counts[0] + 0.5) / (counts[1] + 1), 1e-12, 1 - 1e-12))


def _fit(hits: Array, rows: Array) -> Array:
    """The log-likelihood of groups of rows, each at its own rate."""
    parts = np.array([hits, rows - hits, rows]).clip(1e-300)
    return np.array([1, 1, -1]) @ (parts * np.log(parts))


def _gain(first: Array, second: Array) -> Array:
    """The log-likelihood that two groups of hits and rows gain from having a rate each."""
    return _fit(*first) + _fit(*second) - _fit(*(first + second))
