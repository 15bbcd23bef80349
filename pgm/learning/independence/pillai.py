"""Pillai's trace of what the given numbers leave of x and y, summed over the strata.

In a stratum the terms are: a constant, the given numbers, their splines, the ends that are numbers,
and ramps of one end's residual. Ramps of the end itself would depend on the given numbers in ways
that no sum of splines follows, and so show dependence where there is none.
"""

import math

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper, bare_kernel
from pgm.core.memory import memory_limit, require_memory
from pgm.core.regression import EXACT
from pgm.core.threads import chunks, thread_count, thread_map
from pgm.core.types import Array
from pgm.learning.independence.products import Work, gather, multiply, sum_by_state, work_for
from pgm.learning.independence.shares import (
    N_FIELDS,
    ROUGH,
    STATISTIC,
    against_label,
    against_number,
    label_trace,
    make_residual,
)
from pgm.learning.independence.splines import (
    MOST_PIECES,
    N_RAMPS,
    centre,
    parabola,
    place_knots,
    ramp,
)
from pgm.learning.independence.spread import discount, shared_spread, unevenness
from pgm.learning.independence.strata import (
    BYTES_PER_ROW,
    Columns,
    Rows,
    arrange,
    find_runs,
    plan,
    renumber,
    room_for,
    sort_by,
)

# The parts of a result: x against y, given lines and given splines; what the splines explain of x
# and of y; the ramps of x against y, and those of y against x.
LINES, SPLINES, MISFIT, RAMPS, N_PARTS = 0, 1, 2, 4, 6

_ROWS_PER_CALL = 2**21
_PIECES, _ROWS_PER_TERM = 8, 6  # of a spline, which has fewer where the rows are too few
_ROWS_PER_FINE_TERM = 100  # With this many, a small misfit would look like dependence.
_MOST_UNEVEN = 1.5  # A true U shape makes the spread about this uneven by itself.
_LEAST_ROWS_FOR_RAMPS = 20
_TOLD = 0.99  # of a label's variance


def traces(columns: Columns, queries: Array, closely: bool, n_jobs: int | None) -> Array:
    """The results by part, field and query. `closely` adds the ramps, and finer splines.

    A number comes before a label in each query's ends, and a label before one with more states.
    """
    n_rows, is_number = len(columns.weights), columns.places[queries] >= 0
    n_states = np.where(is_number, 0, columns.n_levels[queries])[:, :2]
    x_states, y_states = n_states.max(axis=0, initial=0).tolist()
    n_numbers = int(is_number[:, 2:].sum(axis=1).max(initial=0))
    n_terms = 3 + N_RAMPS + n_numbers * (1 + (MOST_PIECES if closely else _PIECES))
    width = n_terms + x_states
    n_bytes = n_rows * (8.0 * (n_terms + 3) + BYTES_PER_ROW) + 8 * width * (4 * width + y_states)
    require_memory(n_bytes, "This test", "Give fewer columns, or pool states.")
    results = np.zeros((len(queries), N_PARTS, N_FIELDS))
    order, steps = plan(columns, queries)

    def test(part: slice) -> None:
        work = work_for(n_rows, n_terms, x_states, y_states)
        rows, own = room_for(columns), order[part]
        _test_all(columns, rows, work, queries, own, steps[part], closely, results)

    parts = chunks(len(queries), 1 + _ROWS_PER_CALL // max(n_rows, 1))
    thread_map(test, parts, min(thread_count(n_jobs), int(memory_limit() / n_bytes)))
    return results.transpose(1, 2, 0)


@bare_kernel
def _test_all(
    columns: Columns,
    rows: Rows,
    work: Work,
    queries: Array,
    order: Array,
    steps: Array,
    closely: bool,
    results: Array,
) -> None:
    kept, strata = rows.kept[0], rows.kept[1]
    for number in range(len(order)):
        query, result = queries[order[number]], results[order[number]]
        n_kept, n_lines, stop = arrange(columns, rows, query, steps, number), as_int(1), 0
        for column in query[2:]:
            n_lines += columns.places[column] >= 0
        while stop < n_kept:
            start = stop
            stop = n_kept if strata[start] == strata[n_kept - 1] else start
            while stop < n_kept and strata[np.uint64(stop)] == strata[start]:
                stop += 1
            own = kept[start:stop]
            if len(own) > 1:
                _test_stratum(columns, rows, work, query, own, n_lines, closely, result)


@bare_helper
def _test_stratum(
    columns: Columns,
    rows: Rows,
    work: Work,
    query: Array,
    own: Array,
    n_lines: int,
    closely: bool,
    result: Array,
) -> None:
    codes, places, numbers = columns.codes, columns.places, columns.numbers
    terms, weights, knots, n = work.terms, work.weights, work.knots, len(own)
    x, y, n_runs = query[0], query[1], as_int(0)
    n_x = n_y = as_int(0)  # states seen, and none for a number
    if places[y] < 0:
        if places[x] < 0:
            sort_by(codes[x], columns.n_levels[x], own, rows)
        sort_by(codes[y], columns.n_levels[y], own, rows)
        n_runs = find_runs(codes[x if places[x] < 0 else y], codes[y], own, work.bounds)
        n_y = renumber(codes[y], own, work.bounds[:n_runs], work.numbering, work.states[1])
        if places[x] < 0:
            n_x = renumber(codes[x], own, work.bounds[:n_runs], work.numbering, work.states[0])
    if n_x == 1 or n_y == 1:
        return
    size = gather(rows.weights, own, weights)
    is_fine = closely and (n_lines - 1) * MOST_PIECES * _ROWS_PER_FINE_TERM <= size
    n_pieces = as_int(MOST_PIECES if is_fine else _PIECES)
    while n_pieces and (n_lines - 1) * (1 + n_pieces) * _ROWS_PER_TERM > size:
        n_pieces //= 2
    n_given = n_lines + (n_lines - 1) * n_pieces
    n_numbers = (n_x == 0) + (n_y == 0)
    for end in range(n_numbers):
        gather(numbers[places[query[end]]], own, terms[n_given + end])
        centre(terms[n_given + end], weights, n)
    line, term = 1, n_lines
    for column in query[2:]:
        if places[column] >= 0:
            gather(numbers[places[column]], own, terms[line])
            centre(terms[line], weights, n)
            if n_pieces:
                place_knots(terms[line], weights, n, n_pieces, knots)
            for piece in range(n_pieces):
                parabola(terms[line], n, knots[piece], knots[piece + 1], terms[term + piece])
            line, term = line + 1, term + n_pieces
    multiply(terms, weights, n, as_int(0), n_given + n_numbers, work.total)
    if n_y:
        sum_by_state(work, n_runs, n_x, n_y, n_given + n_numbers)
    if n_x:  # The other indicators determine the last.
        against_label(work, n_given, n_given, n_given + n_x - 1, ROUGH, n_y, result[SPLINES])
        return
    of_lines, of_splines = result[LINES, STATISTIC], result[SPLINES, STATISTIC]
    # A spline that tells the label would pass for its effect, so then the lines must do.
    tells = closely and n_y > 0 and n_given > n_lines and _tells_label(work, n_given, n_y)
    _test_number(work, n_lines, n_given, n_y, tells, result)
    if not closely or size < _LEAST_ROWS_FOR_RAMPS:
        return
    stop = n_given + n_numbers
    for end in range(n_given, stop):
        if not make_residual(work, n, n_given, end):
            return
    multiply(terms, weights, n, n_given, stop, work.total)
    if not n_y and n_lines > 1:
        excess = shared_spread(work, n, n_given)
        discount(result[SPLINES], of_splines, excess)
        if excess > 1 + 3 * math.sqrt(8 / size):  # three standard errors, on Gaussian rows
            discount(result[LINES], of_lines, excess)
    _test_ramps(work, n, n_runs, n_given, n_y, result)


@bare_helper
def _tells_label(work: Work, n_given: int, n_y: int) -> bool:
    """Whether the given numbers all but fix the label, as when its groups do not overlap."""
    trace = label_trace(work, as_int(1), as_int(1), n_given, ROUGH, n_y)[3]
    return trace > _TOLD * (n_y - 1)


@bare_helper
def _test_number(
    work: Work, n_lines: int, n_given: int, n_y: int, tells: bool, result: Array
) -> None:
    """Test a number given lines and given splines, and how much better the splines fit."""
    x, y = n_given, n_given + 1
    for part in range(LINES, SPLINES + (n_lines > 1)):
        given = n_lines if part == LINES or tells else n_given
        floor = EXACT if given == n_lines else ROUGH
        if n_y:
            against_label(work, given, x, x + 1, floor, n_y, result[part])
        else:
            against_number(work, given, x, y, y, floor, result[part])
    for end in range(0 if n_given == n_lines else 1 if n_y else 2):
        against_number(work, n_lines, n_lines, n_given, x + end, ROUGH, result[MISFIT + end])


@bare_helper
def _test_ramps(work: Work, n: int, n_runs: int, n_given: int, n_y: int, result: Array) -> None:
    """Test the ramps of each number's residual against the other end."""
    terms, weights, knots, total = work.terms, work.weights, work.knots, work.total
    n_numbers = 1 if n_y else 2
    first = n_given + n_numbers
    stop = first + N_RAMPS
    for end in range(n_numbers):
        residual, part = terms[n_given + end], result[RAMPS + end]
        place_knots(residual, weights, n, as_int(2 * N_RAMPS), knots)
        for piece in range(N_RAMPS):
            low, high = knots[max(2 * piece, 1)], knots[min(2 * piece + 2, 2 * N_RAMPS - 1)]
            ramp(residual, n, low, high, terms[first + piece])
        multiply(terms, weights, n, first, stop, total)
        if n_y:
            sum_by_state(work, n_runs, as_int(0), n_y, stop)
            against_label(work, n_given, first, stop, ROUGH, n_y, part)
        else:
            y, before = n_given + 1 - end, part[STATISTIC]
            against_number(work, n_given, first, stop, y, ROUGH, part)
            discount(part, before, unevenness(work, n, first, y) / _MOST_UNEVEN)
