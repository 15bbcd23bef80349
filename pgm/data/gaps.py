"""Gaps that mean something: finding what they go with, and making a state of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pgm.core.labels import sort_key
from pgm.core.types import Array
from pgm.data.binning.dependence import Partners
from pgm.data.cells import GAP, code_type
from pgm.data.column import Column, unused_label

_MOST_CELLS = 2**24  # A larger table is judged on a sample.
_MOST_NAMED = 5
_FEWEST = 5  # gaps in a column that are worth a remark
_FALSE_ALARMS = 0.001  # in a table whose gaps fall at random
_LEAST_SHIFT = 0.05


def with_gap_state(column: Column, codes: Array) -> tuple[Column, Array]:
    """A discrete column and its codes, with a state for the gaps. A pool stays the last state."""
    label = unused_label("missing", (*column.states, *column.pooled, *column.missing))
    at = len(column.states) - bool(column.pooled)
    states = (*column.states[:at], label, *column.states[at:])
    codes = codes.astype(code_type(len(states)))
    column = replace(column, states=states, gap_state=label, reason=column.reason + _said(label))
    return column, np.where(codes == GAP, at, codes + (codes >= at)).astype(codes.dtype)


def without_gap_state(column: Column) -> Column:
    """The column whose gaps are unknown values again."""
    if not (label := column.gap_state):
        return column
    states = tuple(state for state in column.states if state != label)
    return replace(
        column, states=states, gap_state="", reason=column.reason.replace(_said(label), "")
    )


def gap_notes(
    columns: Sequence[Column], values: Sequence[Array], gaps: Sequence[Array], weights: Array | None
) -> Iterator[str]:
    """A remark on each column whose gaps go with other columns, by a G-test."""
    partial = [at for at, own in enumerate(gaps) if own.any() and not own.all()]
    n_tests, n_rows = max(1, len(partial) * len(columns)), len(gaps[0])
    n_gaps = (np.count_nonzero(own) if weights is None else weights[own].sum() for own in gaps)
    if not (partial := [at for at, own in enumerate(n_gaps) if at in partial and own >= _FEWEST]):
        return
    rows: Array | slice = slice(None)
    if n_rows > (size := max(1000, _MOST_CELLS // n_tests)):
        rows = np.random.default_rng(0).choice(n_rows, size, replace=False)
    weights = None if weights is None else weights[rows]
    order = sorted(range(len(columns)), key=lambda at: sort_key(columns[at].name))
    labels, codes = zip(*(_grouped(columns[at], values[at][rows]) for at in order), strict=True)
    partners, one_cell = Partners(codes, weights), np.zeros(len(codes[0]), np.int8)

    def counts(chosen: Array | slice) -> Array:
        return partners.tables(one_cell, 1, chosen)[0]

    everything = counts(slice(None))
    for at in partial:
        blank = counts(gaps[at][rows])
        table = np.array([blank, (everything - blank).clip(0)])
        links = [
            f"{columns[order[other]].name!r} is {labels[other][state]} in {among:.0%} of them, "
            f"against {elsewhere:.0%} of the rest"
            for other, state, among, elsewhere in _links(table, partners.starts, n_tests)
        ]
        if links:
            column = columns[at]
            binned = "" if column.is_discrete else "bin it and "
            yield (
                f"The gaps in {column.name!r} go with other columns: {'; '.join(links)}. A gap is "
                "taken to say nothing. If being missing means something, "
                f"{binned}pass gaps={{{column.name!r}: 'state'}} (--gaps on the command line)."
            )


def _said(label: str) -> str:
    return f" Gaps are the state {label!r}."


def _grouped(column: Column, values: Array) -> tuple[list[str], Array]:
    """States and their codes. Continuous values are cut at their outer quartiles."""
    if column.is_discrete:
        return list(map(repr, column.states)), values
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.25, 0.75]) if len(known) else (0, 0)
    codes = np.where(np.isnan(values), GAP, (values >= low).astype(int) + (values > high))
    return [f"under {low:.4g}", f"{low:.4g} to {high:.4g}", f"over {high:.4g}"], codes


def _links(table: Array, starts: Array, n_tests: int) -> list[tuple[int, int, float, float]]:
    """The columns that differ most between the table's two rows, each with the state that gains."""
    totals = np.add.reduceat(table, starts[:-1], axis=1).repeat(np.diff(starts), axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.nan_to_num(table / totals)
        terms = np.where(table > 0, table * np.log(shares * totals.sum(0) / table.sum(0)), 0)
    statistics = 2 * np.add.reduceat(terms.sum(axis=0), starts[:-1])
    freedom = (np.add.reduceat(1.0 * table.any(axis=0), starts[:-1]) - 1).clip(1)
    surprise = math.log(n_tests / _FALSE_ALARMS)
    excess = statistics / (freedom + 2 * np.sqrt(freedom * surprise) + 2 * surprise)  # a χ² bound
    links = []
    for other in np.argsort(-excess, kind="stable")[: (excess > 1).sum()]:
        among, elsewhere = shares[:, starts[other] + 1 : starts[other + 1]]
        state = int((among - elsewhere).argmax())
        if among[state] - elsewhere[state] >= _LEAST_SHIFT:
            links.append((int(other), state, float(among[state]), float(elsewhere[state])))
    return links[:_MOST_NAMED]
