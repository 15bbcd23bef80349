"""How the training rows lie within a column's bins: for typical values, means and ranges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from pgm.core.threads import chunks
from pgm.core.types import Array

_PIECES = 96  # about this many for a column, beside its spikes
_FEW_VALUES = 128  # Up to this many, every value that repeats is a piece.
_POINTS_PER_PIECE = 8
_FEW_EDGES, _MANY_ROWS, _CACHED_ROWS = 100, 5000, 2**16


class Range(NamedTuple):
    """The numbers between two ends, each of which may be among them."""

    low: float
    high: float
    has_low: bool = True
    has_high: bool = True

    def holds(self, numbers: Array) -> Array:
        """Which of the numbers lie inside."""
        above = numbers >= self.low if self.has_low else numbers > self.low
        return above & (numbers <= self.high if self.has_high else numbers < self.high)


@dataclass(frozen=True)
class Histogram:
    """A median and a mean for each bin that has rows, and finer pieces that cross no edge.

    A piece's rows are spread evenly from its low to its high, in steps of `step` if that is not 0.

    >>> found = Histogram.of(np.array([0.0, 1, 5, 20]), np.array([6, 1, 1, 2]), [10])
    >>> found.medians, found.means
    ((0.0, 20.0), (0.75, 20.0))
    """

    medians: tuple[float, ...] = ()
    means: tuple[float, ...] = ()
    lows: tuple[float, ...] = ()
    highs: tuple[float, ...] = ()
    weights: tuple[float, ...] = ()
    step: float = 0.0

    @classmethod
    def of(cls, values: Array, totals: Array, edges: Sequence[float]) -> "Histogram":
        """From distinct finite values in order, and the weight of each."""
        if not len(values):
            return cls()
        bounds = np.unique([0, *values.searchsorted(edges), len(values)])
        starts, sizes = bounds[:-1], bounds[1:] - bounds[:-1]
        shares = totals / np.add.reduceat(totals, starts).repeat(sizes)
        below = shares.cumsum()  # The k-th bin runs from k to k + 1.
        medians = values[below.searchsorted(np.arange(len(starts)) + (0.5 - 1e-9))]
        means = medians + np.add.reduceat(shares * (values - medians.repeat(sizes)), starts)
        per_bin, step = max(2, _PIECES // len(starts)), _step(values)
        is_spike = totals >= 2
        if len(values) > _FEW_VALUES:
            is_spike &= shares >= 0.5 / per_bin
        cuts = _cuts(values, below, bounds, is_spike.nonzero()[0], per_bin)
        first, last = cuts[:-1], cuts[1:] - 1
        ends = values[[first, last]]
        centres = medians[bounds.searchsorted(first, "right") - 1]
        room = values[np.minimum(last + 1, len(values) - 1)] - values[np.maximum(first - 1, 0)]
        ends = np.where(is_spike[first], ends, _blurred(ends, centres, room, step))
        weights = np.add.reduceat(totals, first)
        if weights.dtype.kind == "f":
            weights = np.array([float(f"{weight:.9g}") for weight in weights.tolist()])
        parts = {"medians": medians, "means": means, "lows": ends[0], "highs": ends[1]}
        listed = {name: tuple(own.tolist()) for name, own in parts.items()}
        return cls(**listed, weights=tuple(weights.tolist()), step=step)

    def by_bin(self, values: Sequence[float], edges: Sequence[float]) -> Array:
        """The `medians` or the `means` with a place for every bin, and NaN where no row fell."""
        placed = np.full(len(edges) + 1, np.nan)
        placed[np.searchsorted(edges, self.medians, "right")] = values
        return placed

    def within(self, ranges: Sequence[Range], edges: Sequence[float]) -> tuple[Array, Array]:
        """The share of each bin's rows in some disjoint ranges, and the mean of those rows."""
        lows, highs, weights = np.array([self.lows, self.highs, self.weights], float)
        inside, moments = np.zeros((2, len(lows)))
        for own in ranges:
            start = self._below(lows, highs, own.low, not own.has_low)
            end = np.maximum(start, self._below(lows, highs, own.high, own.has_high))
            middles = lows - self.step / 2 + (highs - lows + self.step) * (start + end) / 2
            inside += weights * (end - start)
            moments += weights * (end - start) * middles
        bins = np.searchsorted(edges, lows, "right")
        total, held, moment = (
            np.bincount(bins, own, len(edges) + 1) for own in (weights, inside, moments)
        )
        with np.errstate(invalid="ignore"):
            means = np.where(held == total, self.by_bin(self.means, edges), moment / held)
            return np.nan_to_num(held / total), means

    def with_rows(self, values: Array, totals: Array, edges: Sequence[float]) -> "Histogram":
        """The histogram after more rows. Only its means are exactly those of all the rows."""
        lows, highs, weights = np.array([self.lows, self.highs, self.weights], float)
        offsets = np.outer(highs - lows, (np.arange(_POINTS_PER_PIECE) + 0.5) / _POINTS_PER_PIECE)
        if self.step:
            offsets = (offsets / self.step).round() * self.step
        points = np.minimum(lows[:, None] + offsets, highs[:, None]).ravel()
        merged, places = np.unique(np.append(points, values), return_inverse=True)
        spread = np.append(weights.repeat(_POINTS_PER_PIECE) / _POINTS_PER_PIECE, totals)
        found = Histogram.of(merged, np.bincount(places, spread), edges)
        numbers = np.append(
            self.by_bin(self.means, edges)[np.searchsorted(edges, lows, "right")], values
        )
        bins = np.searchsorted(edges, np.append(lows, values), "right")
        weights = np.append(weights, totals)
        sums, sizes = np.bincount(bins, weights * numbers), np.bincount(bins, weights)
        return replace(found, means=tuple((sums[sizes > 0] / sizes[sizes > 0]).tolist()))

    def _below(self, lows: Array, highs: Array, end: float, or_equal: bool) -> Array:
        """The share of each piece's rows that lie below a number."""
        with np.errstate(all="ignore"):
            if self.step:
                steps = ((end - lows) / self.step).round(6)
                passed = np.floor(steps) + 1 if or_equal else np.ceil(steps)
                share = passed / (((highs - lows) / self.step).round() + 1)
            else:
                share = (end - lows) / (highs - lows)
        at_points = lows <= end if or_equal else lows < end
        return np.where(lows == highs, at_points, share.clip(0, 1))


def bins_of(numbers: Array, edges: Sequence[float], dtype: DTypeLike) -> Array:
    """How many of the edges each number has reached. What NaN gets means nothing."""
    if len(edges) > _FEW_EDGES or len(numbers) < _MANY_ROWS:
        return np.searchsorted(edges, numbers, "right").astype(dtype)
    bins = np.zeros(len(numbers), np.int8)
    for rows in chunks(len(numbers), _CACHED_ROWS):  # Comparing with all beats a search's branches.
        for edge in edges:
            bins[rows] += (numbers[rows] >= edge).view(np.int8)
    return bins.astype(dtype, copy=False)


def tally(numbers: Array, weights: Array | None) -> tuple[Array, Array]:
    """The distinct finite numbers in order, and the weight of each."""
    counted = np.isfinite(numbers) if weights is None else np.isfinite(numbers) & (weights > 0)
    if weights is None:
        return np.unique(numbers[counted], return_counts=True)
    values, positions = np.unique(numbers[counted], return_inverse=True)
    return values, np.bincount(positions, weights[counted])


def _cuts(values: Array, below: Array, bounds: Array, spikes: Array, per_bin: int) -> Array:
    """Where pieces start: at quantiles that crowd to a bin's ends, and at even distances."""
    n_even = per_bin // 3 + 1
    levels = np.sin(np.arange(1, per_bin - n_even + 2) * (np.pi / 2 / (per_bin - n_even + 2))) ** 2
    by_weight = below.searchsorted(np.arange(len(bounds) - 1)[:, None] + (levels + 1e-9))
    even = np.arange(1, n_even) / n_even
    marks = values[bounds[:-1], None] * (1 - even) + values[bounds[1:] - 1, None] * even
    by_distance = values.searchsorted(marks)
    return np.unique(np.concatenate([bounds, by_weight, by_distance, spikes, spikes + 1], None))


def _blurred(ends: Array, centres: Array, room: Array, step: float) -> Array:
    """The ends with fewer digits, so that no row's own value is kept. They stay in their bins."""
    with np.errstate(all="ignore"):
        digits = 2 - np.floor(np.log10(room))
        up, down = 10 ** np.maximum(digits, 0), 10 ** np.maximum(-digits, 0)
        units = (ends * up / down).round(4)
        raised, lowered = np.ceil(units) * down / up, np.floor(units) * down / up
        moved = np.where(ends < centres, raised.clip(ends, centres), lowered.clip(centres, ends))
        return np.where(np.isfinite(moved) & (down / up >= 10 * step), moved, ends)


def _step(values: Array) -> float:
    """The step of values that have at most three decimals, such as 1 for ages; otherwise 0."""
    for some in (values[:4], values):
        if abs(some[0]) > 1e12 or abs(some[-1]) > 1e12:
            return 0.0
        thousandths = (some * 1000).round()
        if (thousandths / 1000 != some).any():
            return 0.0
    return float(np.gcd.reduce(np.diff(thousandths).astype(np.int64))) / 1000
