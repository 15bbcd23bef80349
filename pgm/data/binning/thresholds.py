"""Finding sharp thresholds that a grid of quantiles would blur: rare tails and narrow bands.

The grid shows roughly where a state's rate jumps. The rows around that place show exactly where.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pgm.core.types import Array

REACH = 4  # A cell is compared with those from 2 to this many away.

_MOST_JUMPS = 4
_LEAST_HITS = 8
_MANY_ROWS = 100
_LEAST_GAIN = 11.0  # in log-likelihood, which chance does not reach
_LEAST_ODDS_RATIO = 5.0
_SLACK = 1.5  # the log-likelihood that a rounder edge may lose
_RARE = 0.05


class Jump(NamedTuple):
    """A cell in which a state is much commoner than it is nearby."""

    cell: int
    slot: int
    rate: float
    usual_rate: float


def jumps(hits: Array, rows: Array) -> Iterator[Jump]:
    """The clearest few, from the rows of each cell that have each state, and that could have."""
    # The grid is fine enough for a small table, unless one cell holds much of a state.
    matters = (rows >= _MANY_ROWS) | (5 * hits >= hits.sum(axis=0))
    cells, slots = ((hits >= _LEAST_HITS) & matters).nonzero()
    if not len(cells):
        return
    kept, slots = np.unique(slots, return_inverse=True)
    hits, rows = hits[:, kept], rows[:, kept]
    below = np.zeros((2, len(hits) + 1, hits.shape[1]))
    np.cumsum([hits, rows], axis=1, out=below[:, 1:])
    sides = (cells + np.array([[-REACH, 2], [-1, REACH + 1]])[..., None]).clip(0, len(hits))
    beside = (below[:, sides[1], slots] - below[:, sides[0], slots]).reshape(2, -1)
    cells, slots = np.tile(cells, 2), np.tile(slots, 2)
    own = np.array([hits[cells, slots], rows[cells, slots]])
    steep = (own[0] * beside[1] > 3 * beside[0] * own[1]).nonzero()[0]
    gains = _gain(own[:, steep], beside[:, steep])
    for _ in range(_MOST_JUMPS):
        if not (gains > _LEAST_GAIN).any():
            return
        best = steep[gains.argmax()]
        yield Jump(
            int(cells[best]), int(kept[slots[best]]), _rate(own[:, best]), _rate(beside[:, best])
        )
        gains[abs(cells[steep] - cells[best]) <= REACH] = 0


def exact_edges(
    jump: Jump, values: Array, counts: Array, rounded: Callable[[float, float], float]
) -> tuple[list[float], Array]:
    """The edges of the stretch of `values` in which the state is common, and its counts.

    `counts` has, for each value, the rows that have the state, and then all the rows.
    """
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
    edges = []
    for outside, losses, first in (
        (below[:, start], scores[:stop] - scores[start], 0),
        (below[:, -1] - below[:, stop], scores[stop] - scores[start + 1 :], start + 1),
    ):
        odds = [own / (1 - own) for own in (rate, _rate(outside))]
        if odds[0] >= _LEAST_ODDS_RATIO * odds[1] and _gain(inside, outside) > _LEAST_GAIN:
            near = (first + (losses <= _SLACK).nonzero()[0]).clip(1, len(values) - 1)
            edges.append(rounded(float(values[near[0] - 1]), float(values[near[-1]])))
    return edges, inside


def isolates(inside: Array, overall: float) -> bool:
    """Whether a stretch is the home of a rare state, which weighs too little to win a cut.

    The stretch's hits and rows, and the state's rows anywhere, are shares of all the rows.
    """
    return bool(overall < _RARE and inside[0] > max(overall / 3, inside[1] / 2))


def _rate(counts: Array) -> float:
    return float(np.clip((counts[0] + 0.5) / (counts[1] + 1), 1e-12, 1 - 1e-12))


def _gain(first: Array, second: Array) -> Array:
    """The log-likelihood that two groups of hits and rows gain from having a rate each."""

    def fit(hits: Array, rows: Array) -> Array:
        parts = np.array([hits, rows - hits, rows]).clip(1e-300)
        return np.array([1, 1, -1]) @ (parts * np.log(parts))

    return fit(*first) + fit(*second) - fit(*(first + second))
