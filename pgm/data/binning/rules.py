"""Giving bins to the columns that need them, by the method that `bins=` asks for."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from pgm.core.errors import PGMError, check_choice, check_count
from pgm.core.labels import check_states, sort_key
from pgm.core.progress import progress
from pgm.core.types import Array, Name
from pgm.data.binning.cut_points import Spread, bin_labels, number_text, roundest
from pgm.data.binning.dependence import Partners, best_cuts
from pgm.data.cells import GAP, Cells, objects
from pgm.data.column import Column
from pgm.data.dates import moment_text, roundest_moment
from pgm.data.histogram import Histogram, tally

MOST_BINS = 1000

_GRID_CELLS = 64
_MOST_PARTNERS = 128
_MOST_PARTNER_STATES = 128
_MOST_ROWS = 2**16  # Dependence is judged on a sample of a larger table.
_REASONS = {
    "auto": "that best predict other columns in held-out rows",
    "quantile": "of about equal counts",
    "width": "of equal width",
    "edges": "at the given edges",
}


@dataclass(frozen=True)
class Rule:
    """One column's entry in `bins=`."""

    method: str = "auto"
    n_bins: int | None = None
    edges: tuple[Any, ...] = ()

    @classmethod
    def of(cls, given: Any) -> "Rule":
        """The rule for None, a method, a count, a method with a count, or edges."""
        if given is None:
            return cls()
        if isinstance(given, str | Integral):
            given = (given, None) if isinstance(given, str) else ("quantile", given)
        elif not isinstance(given, Iterable):
            raise PGMError(f"bins takes a count, a method or a list of edges, not {given!r}.")
        parts = tuple(given)
        if len(parts) != 2 or not isinstance(parts[0], str) or not parts[0].isalpha():
            return cls("edges", edges=parts)
        method, n_bins = parts
        check_choice("binning method", method, ("auto", "quantile", "width"))
        if n_bins is not None and check_count("The number of bins", n_bins, least=2) > MOST_BINS:
            raise PGMError(f"A column can have at most {MOST_BINS} bins, not {n_bins}.")
        return cls(method, n_bins)


@dataclass(frozen=True)
class _Draft:
    """A column that waits for the others, with its sampled rows placed on a fine grid."""

    column: Column
    grid: list[float]
    totals: Array
    cells: Array
    plain_edges: list[float]  # for when nothing depends on the column
    plain_codes: Array
    most_bins: int
    spread: Callable[[], Spread]


def add_bins(
    pending: Iterable[tuple[Column, Cells, Rule]],
    discrete: Mapping[Name, Array],
    n_rows: int,
    weights: Array | None,
    target: Name = None,
) -> dict[Name, Column]:
    """The pending columns with their bins. `discrete` has the codes of the table's other ones."""
    rows: Array | slice = slice(None)
    if n_rows > _MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(n_rows, _MOST_ROWS, replace=False))
    codes = {name: values[rows] for name, values in discrete.items()}
    done: dict[Name, Column] = {}
    drafts: dict[Name, _Draft] = {}
    for column, cells, rule in pending:
        numbers = column.numbers(cells)
        spread = _spread(column, numbers, weights)
        if rule.method == "auto":
            again = _kept(spread, column, cells, weights)
            drafts[column.name] = _draft(column, spread, numbers[rows], rule, again)
            codes[column.name] = drafts[column.name].plain_codes
        else:
            edges = _edges(column, spread, rule)
            done[column.name] = _with_edges(column, edges, rule.method, spread)
            codes[column.name] = _placed(numbers[rows], done[column.name].edges)
    if drafts:
        done |= _bin_together(drafts, codes, None if weights is None else weights[rows], target)
    return done


def described(column: Column, cells: Cells, weights: Array | None, adding: bool = False) -> Column:
    """A column that has its bins, with the histogram of these rows, or with these rows added."""
    values, totals = tally(column.numbers(cells), weights)
    if not len(values):  # Rows of the bins' names say nothing of what lies within them.
        return column
    if not adding:
        return replace(column, histogram=Histogram.of(values, totals, column.edges))
    before = column.histogram
    return replace(column, histogram=before and before.with_rows(values, totals, column.edges))


def _bin_together(
    drafts: dict[Name, _Draft], codes: dict[Name, Array], weights: Array | None, target: Name
) -> dict[Name, Column]:
    names = sorted((n for n in codes if codes[n].max() < _MOST_PARTNER_STATES), key=sort_key)
    names = [target] if target in names else names[:: math.ceil(len(names) / _MOST_PARTNERS)]
    partners = Partners([codes[name] for name in names], weights)
    done = {}
    for name, draft in progress(drafts.items(), "Binning"):
        own = names.index(name) if name in names else None
        cuts = best_cuts(draft.cells, draft.totals, partners, own, draft.most_bins)
        edges = [draft.grid[cut - 1] for cut in cuts] or draft.plain_edges
        done[name] = _with_edges(
            draft.column, edges, "auto" if cuts else "quantile", draft.spread()
        )
    return done


def _spread(column: Column, numbers: Array, weights: Array | None) -> Spread:
    return Spread(*tally(numbers, weights), roundest_moment if column.date_format else roundest)


def _kept(
    spread: Spread, column: Column, cells: Cells, weights: Array | None
) -> Callable[[], Spread]:
    """A way to get the spread again. A long one is worked out anew, to spare memory."""
    if len(spread.values) > _MOST_ROWS and column.is_plain(cells):
        return lambda: _spread(column, column.numbers(cells), weights)
    return lambda: spread


def _usual_count(spread: Spread) -> int:
    """More rows support more bins: 3 for 150 rows, 5 for 1,000, 8 for 10,000."""
    return int(np.clip(round(0.83 * spread.totals.sum() ** 0.25), 2, 12))


def _draft(
    column: Column, spread: Spread, sample: Array, rule: Rule, again: Callable[[], Spread]
) -> _Draft:
    most_bins = rule.n_bins or _usual_count(spread)
    grid = spread.grid(int(np.clip(spread.totals.sum() // 5, 4, _GRID_CELLS)))
    totals = np.bincount(_placed(spread.values, grid), spread.totals, len(grid) + 1)
    plain_edges = spread.quantiles(min(most_bins, 4), slack=0.15)
    cells, plain_codes = _placed(sample, grid), _placed(sample, plain_edges)
    return _Draft(column, grid, totals, cells, plain_edges, plain_codes, most_bins, again)


def _edges(column: Column, spread: Spread, rule: Rule) -> list[float]:
    if rule.method != "edges":
        cut = spread.quantiles if rule.method == "quantile" else spread.equal_widths
        return cut(rule.n_bins or _usual_count(spread))
    edges = replace(column, missing=()).numbers(objects(rule.edges))
    if not 0 < len(edges) < MOST_BINS or np.isnan(edges).any() or (edges[1:] <= edges[:-1]).any():
        raise PGMError(
            f"The edges of {column.name!r} must be 1 to {MOST_BINS - 1} "
            f"{'dates' if column.date_format else 'numbers'} in rising order, not {rule.edges}."
        )
    return edges[np.isfinite(edges)].tolist()


def _placed(numbers: Array, edges: Iterable[float]) -> Array:
    bins = np.searchsorted(list(edges), numbers, "right").astype(np.int16)
    return np.where(np.isnan(numbers), GAP, bins)


def _with_edges(column: Column, edges: list[float], method: str, spread: Spread) -> Column:
    labels = bin_labels(edges, moment_text if column.date_format else number_text)
    return replace(
        column,
        states=check_states(column.name, labels + column.states),
        edges=tuple(edges),
        reason=f"{column.reason}, in {len(labels)} bins {_REASONS[method]}.",
        histogram=Histogram.of(spread.values, spread.totals, edges),
    )
