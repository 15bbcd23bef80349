"""The share of one end of a test that some terms explain, from a stratum's products."""

import math

from pgm.core.jit.kernels import as_int, bare_helper
from pgm.core.regression import regress
from pgm.core.types import Array
from pgm.learning.independence.products import Work

# What a part of a result holds. The last two are for two numbers in a single stratum.
STATISTIC, DOF, CORRELATION, SPARE, N_FIELDS = 0, 1, 2, 3, 4

ROUGH = 1e-8  # `EXACT` beside splines, whose terms are nearly collinear

_SMALL_PIVOT = 1e-3
_ROUNDING = 1e-13


@bare_helper
def against_number(
    work: Work, n_given: int, first: int, stop: int, y: int, floor: float, part: Array
) -> None:
    """Add the share of the term y that some others explain."""
    total, factor, row = work.total, work.factors[0], n_given + stop - first
    spare = total[0, 0] - factorise_terms(work, n_given, first, stop, floor, False)
    for at in range(row):
        term = at if at < n_given else first + at - n_given
        factor[row, at] = total[max(y, term), min(y, term)]
    regress(factor, row, row)
    left, explained, rank = total[y, y], 0.0, 0
    for at in range(n_given):
        left -= factor[row, at] ** 2
    for at in range(n_given, row):
        explained += factor[row, at] ** 2
        rank += factor[at, at] > 0
    if rank and spare > rank and left > floor * total[y, y]:
        part[STATISTIC] += spare * min(explained / left, 1.0)
        part[DOF] += rank
        part[CORRELATION], part[SPARE] = factor[row, n_given] / math.sqrt(left), spare


@bare_helper
def against_label(
    work: Work, n_given: int, first: int, stop: int, floor: float, n_y: int, part: Array
) -> None:
    """Add the trace of some terms against the label y."""
    rank, x_rank, y_rank, trace = label_trace(work, n_given, first, stop, floor, n_y)
    spare = work.total[0, 0] - rank
    if y_rank > 0 and spare > max(x_rank, y_rank):  # Otherwise the fit is perfect on any data.
        part[STATISTIC] += spare * trace
        part[DOF] += x_rank * y_rank


@bare_helper
def label_trace(
    work: Work, n_given: int, first: int, stop: int, floor: float, n_y: int
) -> tuple[int, int, int, float]:
    """The ranks of the given, some other terms and the label y; and the trace of the last two.

    Analysis of covariance needs no indicators for y, whose cost grows as the cube of their number.
    """
    before, after, row = work.factors[0], work.factors[1], n_given + stop - first
    rank = factorise_terms(work, n_given, first, stop, floor, False)
    y_rank = n_y - rank + factorise_terms(work, n_given, first, stop, floor, True)
    x_rank, unexplained = 0, 0.0
    for column in range(n_given, row):
        x_rank += before[column, column] > 0
        if after[column, column]:
            # What the states leave, in coordinates where the total is the identity.
            for at in range(row):
                before[row, at] = after[at, column] if at > column else 0.0
            before[row, column] = 1 / after[column, column]
            unexplained += regress(before, row, row)
    return rank, x_rank, y_rank, x_rank - unexplained


@bare_helper
def make_residual(work: Work, n: int, n_given: int, end: int) -> bool:
    """Replace a term by what the given ones leave of it, and say whether that is anything."""
    terms, factor, slopes = work.terms, work.factors[0], work.slopes
    factorise_terms(work, n_given, end, end + 1, ROUGH, False)
    back_substitute(factor, n_given, slopes)
    for term in range(n_given):
        residual, values, slope = terms[end], terms[term], slopes[term]
        for row in range(n):
            residual[row] -= slope * values[row]
    return bool(factor[n_given, n_given])


@bare_helper
def back_substitute(factor: Array, row: int, slopes: Array) -> None:
    """The coefficients of a factorised term on those before it."""
    for term in range(row - 1, -1, -1):
        coordinate = factor[row, term]
        for later in range(term + 1, row):
            coordinate -= factor[later, term] * slopes[later]
        slopes[term] = coordinate * factor[term, term]


@bare_helper
def factorise_terms(
    work: Work, n_given: int, first: int, stop: int, floor: float, is_within: bool
) -> int:
    """Factorise the given terms and then some others, as `regress` wants. Returns the given's rank.

    A term is determined once it has under `floor` of its total left. Factorise `total` first.
    """
    products = work.within if is_within else work.total
    factor, rank, is_delicate = work.factors[as_int(is_within)], 0, False
    for row in range(n_given + stop - first):
        term = row if row < n_given else first + row - n_given
        for at in range(row):
            factor[row, at] = products[term, at if at < n_given else first + at - n_given]
        left, whole = products[term, term] - regress(factor, row, row), work.total[term, term]
        least = floor * whole
        if is_delicate:  # Small pivots compound, and rounding grows with the coefficients.
            back_substitute(factor, row, work.slopes)
            for at in range(min(row, n_given)):
                size = work.slopes[at] ** 2 * work.total[at, at]
                least += size * (floor if row < n_given else _ROUNDING)
        is_free = left > least and (not is_within or work.factors[0, row, row] > 0)
        is_delicate |= is_free and left < _SMALL_PIVOT * whole
        factor[row, row] = 1 / math.sqrt(left) if is_free else 0.0
        rank += is_free and row < n_given
    return rank
