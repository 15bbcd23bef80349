"""A column on its way to the default bins: its fine grid, and how many bins it may have."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from pgm.core.types import Array
from pgm.data.binning.cut_points import Spread, roundest
from pgm.data.binning.dependence import Partners
from pgm.data.binning.thresholds import Jump
from pgm.data.cells import GAP, Cells
from pgm.data.column import Column
from pgm.data.dates import roundest_moment
from pgm.data.histogram import bins_of, tally

EXTRA_BINS = 2  # for thresholds; any more take the place of other cuts

_GRID_CELLS = 64
_MOST_KEPT = 6
_MOST_ROWS = 2**16  # Dependence is judged on a sample of a larger table.


class Sample(NamedTuple):
    """The rows on which dependence is judged, and the weights of all the rows."""

    chosen: Array | slice
    weights: Array | None

    @classmethod
    def of(cls, n_rows: int, weights: Array | None) -> "Sample":
        """All the rows, or a seeded draw of them."""
        if n_rows <= _MOST_ROWS:
            return cls(slice(None), weights)
        drawn = np.random.default_rng(0).choice(n_rows, _MOST_ROWS, replace=False)
        return cls(np.sort(drawn), weights)


class Draft:
    """A column that waits for the others, with its sampled rows placed on a fine grid."""

    def __init__(
        self, column: Column, raw: Cells, numbers: Array, rows: Sample, n_bins: int | None
    ) -> None:
        self.column, self._raw, self._rows = column, raw, rows
        spread = spread_of(column, numbers, rows.weights)
        # Every column waits at once, so what is long and quick to work out again is not held.
        is_held = len(numbers) <= _MOST_ROWS or not column.is_plain(raw)
        self._held = (numbers, spread) if is_held else None
        self.n_bins = n_bins  # as asked
        self.usual_bins = _supported_count(spread)
        self.most_kept = _most_kept(n_bins)
        self.plain_edges, self.spikes = plain_edges(spread, n_bins)
        self.plain_codes = placed(numbers[rows.chosen], self.plain_edges)
        n_cells = int(np.clip(spread.totals.sum() // 5, 4, _GRID_CELLS))
        self._set_grid(spread.distinct(self.spikes + spread.grid(n_cells)), spread)
        self.cells = placed(numbers[rows.chosen], self.grid)

    @property
    def numbers(self) -> Array:
        return self._held[0] if self._held else self.column.numbers(self._raw)

    @property
    def spread(self) -> Spread:
        if self._held:
            return self._held[1]
        return spread_of(self.column, self.numbers, self._rows.weights)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep the numbers and their spread at hand, while it is this column's turn."""
        before, self._held = self._held, (self.numbers, self.spread)
        yield
        self._held = before

    def refine(self, edges: list[float], tables: Array, partners: Partners) -> Array:
        """Add edges to the grid, in place of any that split the rows alike, and give new `tables`.

        Only the rows of the cells that are split are placed and counted again.
        """
        spread, before = self.spread, self.grid
        self._set_grid(spread.distinct(self.spikes + edges + before), spread)
        first = placed(np.array([-math.inf, *before]), self.grid)
        is_whole = first == np.searchsorted(self.grid, [*before, math.inf])
        moved = np.flatnonzero(np.append(~is_whole, False)[self.cells])
        self.cells = np.append(first, np.int16(GAP))[self.cells]
        self.cells[moved] = placed(self.numbers[self._rows.chosen][moved], self.grid)
        refined = partners.tables(self.cells, len(self.totals), moved)
        np.add.at(refined, first[is_whole], tables[is_whole])
        return refined

    def cuts_at(self, edges: list[float]) -> list[int]:
        """The cells that start at these edges, or at ones that split the rows alike."""
        values = self.spread.values
        places = values.searchsorted(self.grid).searchsorted(values.searchsorted(edges))
        return sorted(set((places + 1).tolist()))

    def most_bins(self, n_kept: int) -> int:
        """The bins that were asked for, or that the rows support beside some kept cuts."""
        extra = bool(self.spikes) + min(n_kept - len(self.spikes), EXTRA_BINS)
        return self.n_bins or max(self.usual_bins + extra, n_kept + 1)

    def around(self, jump: Jump, codes: Array, state: int) -> tuple[Array, Array]:
        """The values near a jump, with their rows that have another column's state, and any.

        The `codes` are those of all the rows, or of the sampled ones.
        """
        numbers, ends = self.numbers, [-math.inf, *self.grid, math.inf]
        rows = slice(None) if len(codes) == len(numbers) else self._rows.chosen
        numbers = numbers[rows]
        near = np.flatnonzero((numbers >= ends[jump.first]) & (numbers < ends[jump.last]))
        weights = 1.0 if self._rows.weights is None else self._rows.weights[rows][near]
        weights = weights * ((codes[near] != GAP) & np.isfinite(numbers[near]))
        near, weights = near[weights > 0], weights[weights > 0]
        values, places = np.unique(numbers[near], return_inverse=True)
        hits = weights * (codes[near] == state)
        return values, np.array([np.bincount(places, own) for own in (hits, weights)])

    def _set_grid(self, grid: list[float], spread: Spread) -> None:
        self.grid = grid
        self.totals = np.bincount(placed(spread.values, grid), spread.totals, len(grid) + 1)


def spread_of(column: Column, numbers: Array, weights: Array | None) -> Spread:
    """A column's distinct numbers, with the way to round its edges."""
    return Spread(*tally(numbers, weights), roundest_moment if column.date_format else roundest)


def usual_count(spread: Spread) -> int:
    """More rows support more bins: 3 for 150 rows, 5 for 1,000, 8 for 10,000."""
    return int(np.clip(round(0.83 * spread.totals.sum() ** 0.25), 2, 12))


def placed(numbers: Array, edges: Iterable[float]) -> Array:
    """The bin of each number, or `GAP`."""
    bins = bins_of(numbers, list(edges), np.int16)
    return np.where(np.isnan(numbers), GAP, bins)


def _supported_count(spread: Spread) -> int:
    """The bins of a column that others depend on: 4 for 150 rows, 5 for 1,000, 8 for 10,000."""
    return int(np.clip(round(1.9 * spread.totals.sum() ** 0.15), 2, 12))


def _most_kept(n_bins: int | None) -> int:
    return min(_MOST_KEPT, n_bins - 1) if n_bins else _MOST_KEPT


def plain_edges(spread: Spread, n_bins: int | None) -> tuple[list[float], list[float]]:
    """The edges of a column that nothing depends on: a few quantiles, and those beside spikes."""
    count, spikes = min(n_bins or usual_count(spread), 4), spread.spike_edges()
    edges = spread.quantiles(count, slack=0.15)
    if not 0 < len(spikes) <= _most_kept(n_bins):
        return edges, []
    below = np.append(0, spread.totals.cumsum())
    places, taken = (below[spread.values.searchsorted(own)] for own in (edges, spikes))
    nearest = np.argsort(abs(places[:, None] - taken).min(axis=1), kind="stable")
    n_dropped = max(1, len(edges) + len(spikes) + 1 - (n_bins or count + EXTRA_BINS))
    return spread.distinct(spikes + [edges[at] for at in nearest[n_dropped:]]), spikes
