"""Numbers that are codes and not measurements: -999 for no answer, or 0 for a cholesterol level."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.notes import warn
from pgm.core.types import Array
from pgm.data.binning.cut_points import number_text
from pgm.data.cells import GAP, Cells
from pgm.data.column import Column
from pgm.data.histogram import Range, tally
from pgm.data.slips import words_of
from pgm.data.spelling import as_number

_CODE = re.compile(r"-?(9+[6-9]|77+|88+|9{2,}\.9)(\.0)?|-9+\.9+|-[1789]\.0|9\.0")
# What programs fill empty cells with: the ends of integer types, -1000 or 5555.
_FILL = re.compile(r"-?(12[78]|255|3276[78]|65535|214748364[78]|(\d)\2{2,})\.0|-1000+\.0")
_AMOUNT = re.compile(
    r"(salary|salaries|wage|income|pay|payment|earning|hour|amount|spend|spending|spent|cost|fee"
    r"|bonus|tax|debt|loan|rent|sale|revenue|pension|balance|dose|count|quantity|speed)s?"
)
_NEVER_ZERO = re.compile(
    r"chol(esterol)?|glucose|insulin|pressure|bp|pulse|bmi|height|weight|temperature|age|year"
)
_NEGATIVE_NINES = [1.0 - 10**digits for digits in range(2, 10)]
_MOST_AT_AN_END = 3
_FEW_VALUES = 12
_LEAST_ROWS = 3
_MOST_REASONS = 4
_ANY_NUMBER = Range(-np.inf, np.inf)
_LARGEST_SHARE = 0.3  # A commoner value is the usual one, unless it is written like a code.


def with_sentinels(column: Column, cells: Cells, numbers: Array, weights: Array | None) -> Column:
    """The column where any codes among the cells' numbers are states or, if continuous, gaps."""
    is_single = getattr(cells, "dtype", None) == np.float32  # -999.9 must print as it was typed.
    found = find_sentinels(numbers.astype(np.float32) if is_single else numbers, weights)
    if (earlier := column.histogram) and earlier.lows:  # What was a measurement stays one.
        found = tuple(own for own in found if not earlier.lows[0] <= own <= earlier.highs[-1])
    if 0 in found and any(map(_AMOUNT.fullmatch, words_of(column.name))):  # One can have none.
        found = tuple(own for own in found if own != 0)
    if not found:
        return column
    column = replace(column, sentinels=column.sentinels + found)
    if column.kind != "binned":
        return column
    at = len(column.states) - bool(column.pooled)
    return replace(
        column, states=(*column.states[:at], *map(number_text, found), *column.states[at:])
    )


def refuse_new_sentinels(column: Column, cells: Cells, weights: Array | None) -> None:
    """Rows that are added to a model can bring no new state, and would spoil its means."""
    if column.all_measured or column.date_format or not len(numbers := column.numbers(cells)):
        return
    found = with_sentinels(column, cells, numbers, weights).sentinels
    knows_sign = column.histogram or column.floor is not None
    new = found[len(column.sentinels) :]
    if codes := [own for own in new if abs(own) >= 99 or (own < 0 and knows_sign)]:
        raise PGMError(
            f"{column.name!r} has {number_text(codes[0])} in these rows, apart from its other "
            f"values. If that is a code, list it in missing=. If it is a measurement, fit with "
            f"sentinels={{{column.name!r}: False}}."
        )


def without_sentinel(column: Column, code: float) -> Column:
    """The column in which this number is no sentinel, and has no state as one."""
    return replace(
        column,
        states=tuple(own for own in column.states if as_number(own) != code),
        sentinels=tuple(own for own in column.sentinels if own != code),
    )


def explains_zeros(column: Column, zeros: Array, codes: Array, weights: Array | None) -> bool:
    """Whether a few states of another column say which rows are 0, as no job does for a salary."""
    if any(map(_NEVER_ZERO.fullmatch, words_of(column.name))):  # One clinic may never measure it.
        return False
    weights = np.ones(len(zeros)) if weights is None else weights
    slots = codes.astype(np.intp) - GAP
    rows, hits = (np.bincount(slots, own)[1:] for own in (weights, weights * zeros))
    explained = np.sort(hits[hits >= 0.95 * rows])[-_MOST_REASONS:].sum()
    return bool(explained >= max(_LEAST_ROWS, 0.9 * hits.sum(), weights @ zeros / 2))


def warn_of_doubts(column: Column, ranges: Iterable[Range] = (_ANY_NUMBER,)) -> None:
    """A sentinel of one digit may well be measured, so an answer that leaves it out says so."""
    doubted = np.array([own for own in column.sentinels if abs(own) < 10])
    if codes := ", ".join(
        map(number_text, doubted[sum(r.holds(doubted) for r in ranges) > 0].tolist())
    ):
        name = repr(column.name)
        warn(
            f"This does not count {codes} as a value of {name}: it lies apart from the others, and "
            f"was taken for a code. If it is one, read the table with missing={{{name}: "
            f"[{codes}]}}; if it is measured, with sentinels={{{name}: False}} (--measured)."
        )


def sentinel_note(column: Column) -> str:
    """What the report says of a column's sentinels."""
    codes = ", ".join(map(number_text, column.sentinels))
    fate = "a state that counts in no mean or range" if column.is_discrete else "a gap"
    return (
        f"{column.name!r} has {codes}, apart from its other values. Such a sentinel is taken for a "
        f"code and not a measurement, so it is {fate}. If it is a measurement, pass "
        f"sentinels={{{column.name!r}: False}} (--measured on the command line)."
    )


def find_sentinels(numbers: Array, weights: Array | None = None) -> tuple[float, ...]:
    """The values that stand apart from a column's others in the way that codes do.

    >>> find_sentinels(np.array([-999.0, *range(40, 80)]))
    (-999.0,)
    """
    if not _may_have_any(numbers, weights):
        return ()
    values, totals = tally(numbers, weights)
    if len(values) < 3:
        return ()
    spikes = [
        at
        for at in np.isin(values, _NEGATIVE_NINES).nonzero()[0].tolist()
        if _towers(values, totals, at)
    ]
    found = list(values[spikes])
    values, totals = np.delete(values, spikes), np.delete(totals, spikes)
    start, stop = _n_suspects(values, totals), len(values) - _n_suspects(values[::-1], totals[::-1])
    if stop - start >= 2:
        # The suspects join the measurements from the inside out, until one stands apart.
        while start and not _is_apart(values, totals, start - 1, slice(start, stop)):
            start -= 1
        while stop < len(values) and not _is_apart(values, totals, stop, slice(start, stop)):
            stop += 1
        found += [*values[:start], *values[stop:]]
    return tuple(sorted(float(str(value)) for value in found))


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(str(value)) is not None


def _may_have_any(numbers: Array, weights: Array | None) -> bool:
    """A quick look at the two ends, which spares most columns a sort."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if _is_code(low) or _is_code(high) or np.isinf([low, high]).any():
        return True
    if len(numbers) <= _FEW_VALUES:
        return False
    ends = (numbers == low) | (numbers == high)
    n_rows = ends.sum() if weights is None else weights[ends].sum()
    return bool(n_rows > _LEAST_ROWS or (low < -99 and np.isin(numbers, _NEGATIVE_NINES).any()))


def _towers(values: Array, totals: Array, at: int) -> bool:
    """Whether a value has far more rows than those around it. A refund has its price as a twin."""
    around = np.median(np.delete(totals[max(at - 5, 0) : at + 6], min(at, 5)))
    return bool(totals[at] >= 10 * around and -values[at] not in values)


def _n_suspects(values: Array, totals: Array) -> int:
    """How many of the first values could be codes."""
    count = 0
    while count < min(_MOST_AT_AN_END, len(values)) and _is_code(values[count]):
        count += 1
    is_spike = (
        len(values) > _FEW_VALUES and _LEAST_ROWS <= totals[0] <= _LARGEST_SHARE * totals.sum()
    )
    return count or int(is_spike)


def _is_apart(values: Array, totals: Array, at: int, rest: slice) -> bool:
    value, others = values[at], values[rest]
    gap, span = max(others[0] - value, value - others[-1]), others[-1] - others[0]
    alone_in_sign = value < 0 <= others[0]
    if not _is_code(value):
        is_fill = _FILL.fullmatch(str(value)) is not None
        if not (value == 0 or (alone_in_sign and (is_fill or value in range(-8, 0)))):
            return bool(gap >= (5 if is_fill else 100) * span)  # A bulk order is far out too.
        below = totals[rest].cumsum()
        low, middle, high = others[below.searchsorted(below[-1] * np.array([0.25, 0.5, 0.75]))]
        spread, distance = max(high - low, span / 20), abs(middle - value)
        # Amounts that reach most of the way down to 0 can be 0 as well.
        return bool(gap >= max(spread, distance / 4) and distance >= 2.5 * spread)
    if abs(value) < 10 and totals[at] < _LEAST_ROWS:
        return False
    if value < -10:
        return bool(alone_in_sign or gap >= span)
    if value < 0:  # -1 may just be the next step of a scale.
        step = np.median(np.diff(others[:6]))
        return bool(alone_in_sign and not gap / 2 < step <= 2 * gap)
    # A few scattered values, such as doses or prices, may well end in 9 or 99.
    is_scale = span == len(others) - 1 and others[0] % 1 == 0
    return bool(gap >= 2 * span and (is_scale or (len(others) > _FEW_VALUES and value > 10)))
