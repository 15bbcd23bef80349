"""What a number's place within its bin adds to the surprise of the bin itself."""

import math

import numpy as np

from pgm.core.types import Array
from pgm.data.column import Column


class WithinBins:
    """A density in each bin of a column that has a histogram: flat, or exponential at the ends.

    It is measured against the column's usual bin, so that units do not matter. No bin counts as
    narrower than that, or a pile of rows would make up for the oddities of other cells.
    """

    def __init__(self, column: Column) -> None:
        found = column.histogram
        assert found is not None
        self._edges = edges = np.array(column.edges)
        self._low, self._high = found.lows[0], found.highs[-1]
        bins = edges.searchsorted(found.lows, "right")
        weights = np.bincount(bins, found.weights, column.n_bins)
        medians = found.by_bin(found.medians, column.edges)
        has_spread = (np.array([found.lows, found.highs]) != medians[bins]).any(axis=0)
        is_spread = np.bincount(bins, has_spread, column.n_bins) > 0
        # The tails start at the edges, or at the one value of an end bin.
        ends = edges[[0, -1]] if len(edges) else medians[[0, 0]]
        self._starts = np.where(
            is_spread[[0, -1]] | (weights[[0, -1]] == 0), ends, medians[[0, -1]]
        )
        widths = np.diff([0, *edges, 0])
        widths[[0, -1]] = abs(medians[[0, -1]] - ends) / math.log(2)
        is_known = is_spread & (widths > 0)
        self._range = self._high - self._low or abs(self._high) or 1.0
        self._usual = self._range / column.n_bins
        if is_known.any():
            order = np.flatnonzero(is_known)[widths[is_known].argsort()]
            below = weights[order].cumsum()
            self._usual = widths[order[below.searchsorted(below[-1] / 2)]]
        self._widths = np.where(is_spread, widths, self._usual).clip(self._usual)

    def surprise(self, numbers: Array) -> Array:
        """Minus the log of the density, or 0 for a gap."""
        widths = self._widths[self._edges.searchsorted(numbers, "right")]
        surprise = np.log(widths / self._usual) + _outside(numbers, *self._starts) / widths
        return np.where(np.isnan(numbers), 0, surprise)

    def remoteness(self, numbers: Array) -> Array:
        """0 in the training range, rising to 1 as far outside it as it is wide."""
        return (_outside(numbers, self._low, self._high) / self._range).clip(0, 1) ** 2


def _outside(numbers: Array, low: float, high: float) -> Array:
    return np.fmax(np.maximum(low - numbers, numbers - high), 0)
