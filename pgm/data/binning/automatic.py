"""The default bins: each column is cut where that best predicts the others."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pgm.core.labels import sort_key
from pgm.core.progress import progress
from pgm.core.types import Array, Name
from pgm.data.binning.cut_points import Spread, roundest
from pgm.data.binning.dependence import Partners, best_cuts
from pgm.data.binning.thresholds import REACH, exact_edges, isolates, jumps
from pgm.data.cells import GAP, Cells
from pgm.data.column import Column
from pgm.data.dates import roundest_moment
from pgm.data.histogram import tally

_GRID_CELLS = 64
_MOST_VITAL = 4
_MOST_PARTNERS = 128
_MOST_PARTNER_STATES = 128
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
        self.most_bins = n_bins or usual_count(spread)
        self.plain_edges = spread.quantiles(min(self.most_bins, 4), slack=0.15)  # for a lone column
        self.plain_codes = placed(numbers[rows.chosen], self.plain_edges)
        n_cells = int(np.clip(spread.totals.sum() // 5, 4, _GRID_CELLS))
        self._set_grid(spread.grid(n_cells), spread)
        self.cells = placed(numbers[rows.chosen], self.grid)

    @property
    def numbers(self) -> Array:
        return self._held[0] if self._held else self.column.numbers(self._raw)

    @property
    def spread(self) -> Spread:
        if self._held:
            return self._held[1]
        return spread_of(self.column, self.numbers, self._rows.weights)

    def refine(self, edges: list[float], tables: Array, partners: Partners) -> Array:
        """Add edges to the grid, in place of any that split the rows alike, and give new `tables`.

        Only the rows of the cells that are split are placed and counted again.
        """
        spread, before = self.spread, self.grid
        self._set_grid(spread.distinct(edges + before), spread)
        first = placed(np.array([-math.inf, *before]), self.grid)
        is_whole = first == np.searchsorted(self.grid, [*before, math.inf])
        moved = np.flatnonzero(np.append(~is_whole, False)[self.cells])
        self.cells = np.append(first, np.int16(GAP))[self.cells]
        self.cells[moved] = placed(self.numbers[self._rows.chosen][moved], self.grid)
        refined = partners.tables(self.cells, len(self.totals), moved)
        np.add.at(refined, first[is_whole], tables[is_whole])
        return refined

    def around(self, cell: int, codes: Array, state: int) -> tuple[Array, Array]:
        """The values near a cell, with their rows that have another column's state, and any."""
        ends, numbers = [-math.inf, *self.grid, math.inf], self.numbers
        low, high = ends[max(cell - REACH, 0)], ends[min(cell + REACH + 1, len(ends) - 1)]
        near = np.flatnonzero((numbers >= low) & (numbers < high))
        weights = 1.0 if self._rows.weights is None else self._rows.weights[near]
        weights = weights * ((codes[near] != GAP) & np.isfinite(numbers[near]))
        near, weights = near[weights > 0], weights[weights > 0]
        values, places = np.unique(numbers[near], return_inverse=True)
        hits = weights * (codes[near] == state)
        return values, np.array([np.bincount(places, own) for own in (hits, weights)])

    def _set_grid(self, grid: list[float], spread: Spread) -> None:
        self.grid = grid
        self.totals = np.bincount(placed(spread.values, grid), spread.totals, len(grid) + 1)


def best_edges(
    drafts: Mapping[Name, Draft],
    codes: Mapping[Name, Array],
    discrete: Mapping[Name, Array],
    rows: Sample,
    target: Name,
) -> Iterator[tuple[Draft, list[float]]]:
    """Each draft's edges, or none if nothing depends on it.

    `codes` has every column in the sampled rows, and `discrete` those with states in all the rows.
    """
    names = sorted((n for n in codes if codes[n].max() < _MOST_PARTNER_STATES), key=sort_key)
    names = [target] if target in names else names[:: math.ceil(len(names) / _MOST_PARTNERS)]
    weights = None if rows.weights is None else rows.weights[rows.chosen]
    partners = Partners([codes[name] for name in names], weights)
    # The steps between another column's bins are no thresholds: they were just put there.
    states = [discrete.get(name) for name in names]
    for name, draft in progress(drafts.items(), "Binning"):
        tables, kept = partners.tables(draft.cells, len(draft.totals)), []
        edges, vital = _thresholds(draft, tables, partners.starts, states)
        if edges:
            tables = draft.refine(vital + edges, tables, partners)
            kept = [at + 1 for at, edge in enumerate(draft.grid) if edge in vital]
        own = names.index(name) if name in names else None
        most_bins = draft.n_bins or draft.most_bins + len(kept)
        cuts = best_cuts(tables, partners.starts, draft.totals, own, most_bins, kept)
        yield draft, [draft.grid[cut - 1] for cut in cuts]


def spread_of(column: Column, numbers: Array, weights: Array | None) -> Spread:
    """A column's distinct numbers, with the way to round its edges."""
    return Spread(*tally(numbers, weights), _rounding(column))


def usual_count(spread: Spread) -> int:
    """More rows support more bins: 3 for 150 rows, 5 for 1,000, 8 for 10,000."""
    return int(np.clip(round(0.83 * spread.totals.sum() ** 0.25), 2, 12))


def placed(numbers: Array, edges: Iterable[float]) -> Array:
    """The bin of each number, or `GAP`."""
    bins = np.searchsorted(list(edges), numbers, "right").astype(np.int16)
    return np.where(np.isnan(numbers), GAP, bins)


def _rounding(column: Column) -> Callable[[float, float], float]:
    return roundest_moment if column.date_format else roundest


def _thresholds(
    draft: Draft, tables: Array, starts: Array, states: list[Array | None]
) -> tuple[list[float], list[float]]:
    """Edges at which a state's rate jumps, and those of them that a rare state needs."""
    edges: list[float] = []
    vital: list[float] = []
    has_states = np.array([own is not None for own in states])
    if not has_states.any():
        return edges, vital
    owners = np.arange(len(states)).repeat(np.diff(starts))
    rows = np.add.reduceat(tables, starts[:-1], axis=1)[:, owners]
    most_vital = min(_MOST_VITAL, (draft.n_bins or _GRID_CELLS) - 1)
    for jump in jumps(tables * has_states[owners], rows):
        owner = owners[jump.slot]
        codes, state = states[owner], jump.slot - starts[owner] + GAP
        assert codes is not None
        values, counts = draft.around(jump.cell, codes, state)
        found, inside = exact_edges(jump, values, counts, _rounding(draft.column))
        edges += found
        share = tables[:, jump.slot].sum() / rows[:, jump.slot].sum()
        if isolates(inside / draft.totals.sum(), share) and len(vital + found) <= most_vital:
            vital += found
    return edges, vital
