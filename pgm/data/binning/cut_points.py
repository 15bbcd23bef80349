"""Where to cut one column of numbers, and what to call the bins."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pgm.core.types import Array

_TAIL_CELLS = 3
_LEAST_TAIL_ROWS = 4
_LONG_TAIL = 1 / 3  # of the variance; an exponential's top quarter holds 1/4
_LEAST_BIN_ROWS = 15
_MOST_SPIKES = 2
_LEAST_SPIKE_SHARE = 0.04
_SPIKE_HEIGHT = 4  # over any ordinary value


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that lies above `low`, up to `high`.

    >>> roundest(17, 23), roundest(0.31, 0.38), roundest(3, 4)
    (20.0, 0.35, 4.0)
    """
    if low < 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    reach = high / 2 - low / 2 + abs(middle) * 1e-14
    largest = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    for power in range(largest, max(largest - 16, -300), -1):
        unit = 10.0 ** (power - 1)
        for step in (10, 5):
            if not -reach <= math.remainder(middle, step * unit) <= reach:
                continue  # This spares the slow, exact test below.
            near = round(middle / unit / step)
            for multiple in (near, near + 1):
                if low < (edge := float(f"{multiple * step}e{power - 1}")) <= high:
                    return edge
    return high


def number_text(number: float) -> str:
    """The shortest text that reads back as the number."""
    return repr(number).removesuffix(".0")


def bin_labels(edges: Sequence[float], text: Callable[[float], str]) -> tuple[str, ...]:
    """The names of the bins, in order.

    >>> bin_labels([18.0, 65.0], number_text)
    ('< 18', '[18, 65)', '>= 65')
    """
    if not edges:
        return ("any",)
    shown = [text(edge) for edge in edges]
    inner = (f"[{low}, {high})" for low, high in pairwise(shown))
    return (f"< {shown[0]}", *inner, f">= {shown[-1]}")


@dataclass(frozen=True)
class Spread:
    """A column's distinct finite numbers in order, and the weight of each."""

    values: Array
    totals: Array
    rounded: Callable[[float, float], float] = roundest

    def equal_widths(self, n_bins: int) -> list[float]:
        """Edges that split the range evenly, to within a hundredth of a bin."""
        if len(self.values) < 2:
            return []
        slack = (self.values[-1] / n_bins - self.values[0] / n_bins) / 100
        exact = np.linspace(self.values[0], self.values[-1], n_bins + 1)[1:-1]
        return sorted({self._edge(edge - slack, edge + slack) for edge in exact})

    def quantiles(self, n_bins: int, slack: float = 0.02) -> list[float]:
        """Edges of bins of equal weight; each may move by `slack` of a bin to be rounder.

        A value that alone would fill several bins counts as one bin's worth.
        """
        if len(self.values) <= n_bins:
            return [self._edge(low, high) for low, high in pairwise(self.values)]
        capped = np.minimum(self.totals, self._bin_weight(n_bins))
        below = capped.cumsum()[:-1] / capped.sum() * n_bins  # under each possible cut, in bins
        marks = np.arange(1, n_bins)
        nearest = np.searchsorted((below[1:] + below[:-1]) / 2, marks)
        first = np.minimum(nearest, np.searchsorted(below, marks - slack))
        last = np.maximum(nearest, np.searchsorted(below, marks + slack, "right") - 1)
        lows, highs = self.values[first].tolist(), self.values[last + 1].tolist()
        return self.distinct(list(map(self._edge, lows, highs)))

    def grid(self, n_cells: int) -> list[float]:
        """Round candidates for edges: fine quantiles, finer ends, and both sides of ties."""
        edges = self.quantiles(n_cells, slack=0.5)
        if len(self.values) > n_cells:
            weight, below = self._bin_weight(n_cells), self.totals.cumsum()
            edges += self._beside(self.totals >= 2 * weight)
            tails = weight / 2.0 ** np.arange(1, _TAIL_CELLS + 1)
            tails = tails[tails >= _LEAST_TAIL_ROWS]
            reach = np.outer([0.8, 1.2], tails)
            marks = np.hstack([reach, below[-1] - reach[::-1]])
            first, last = below.searchsorted(marks).clip(0, len(below) - 2)
            edges += map(self._edge, self.values[first], self.values[last + 1])
        return self.distinct(edges)

    def spike_edges(self) -> list[float]:
        """Both sides of a value or two that tower over all the others, such as 0 or a cap."""
        heaviest = self._heaviest[: _MOST_SPIKES + 1]
        least = max(_LEAST_BIN_ROWS, _LEAST_SPIKE_SHARE * self.totals.sum())
        towering = heaviest[:-1][heaviest[:-1] >= np.maximum(least, _SPIKE_HEIGHT * heaviest[1:])]
        return self._beside(self.totals >= towering[-1]) if len(towering) else []

    def long_tail_edges(self, edges: Sequence[float]) -> list[float]:
        """An edge near the mean of an end bin that hides much of the variance, for its size."""
        values = self.values / abs(self.values[[0, -1]]).max()  # so that squares stay finite
        first, last = self.values.searchsorted([edges[0], edges[-1]])
        found = []
        for part in (slice(first), slice(last, None)):
            own, totals = self.values[part], self.totals[part]
            least = max(_LONG_TAIL, 1.5 * totals.sum() / self.totals.sum())
            if _squares(values[part], totals) > least * _squares(values, self.totals):
                at = own.searchsorted(own @ (totals / totals.sum())).clip(1, len(own) - 1)
                spare = min(at, len(own) - at) // 8
                if min(totals[: at - spare].sum(), totals[at + spare :].sum()) >= _LEAST_BIN_ROWS:
                    found.append(self._edge(own[at - spare - 1], own[at + spare]))
        return found

    @cached_property
    def _heaviest(self) -> Array:
        return np.sort(self.totals)[::-1]

    def _beside(self, is_marked: Array) -> list[float]:
        beside = np.flatnonzero(is_marked[:-1] | is_marked[1:])
        return list(map(self._edge, self.values[beside], self.values[beside + 1]))

    def _bin_weight(self, n_bins: int) -> float:
        """The weight of one bin, once each value heavier than that has a bin to itself."""
        heaviest = self._heaviest[: n_bins - 1]
        rest = self.totals.sum() - np.append(0, heaviest.cumsum())
        return float((rest / np.arange(n_bins, 0, -1)).min())

    def _edge(self, low: float, high: float) -> float:
        return self.rounded(float(low), float(high)) if low < high else float(high)

    def distinct(self, edges: list[float]) -> list[float]:
        """The edges in order, without those that split the values as an earlier one does."""
        _, first = np.unique(np.searchsorted(self.values, edges), return_index=True)
        return [edges[position] for position in first]


def _squares(values: Array, totals: Array) -> float:
    """The weighted sum of squares about the mean."""
    return float(totals @ (values - totals @ values / totals.sum()) ** 2)
