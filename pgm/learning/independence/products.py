"""One stratum's terms, and their sums of products."""

from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import bare_helper, summing_kernel
from pgm.core.types import Array
from pgm.learning.independence.splines import MOST_PIECES

_ROWS_PER_BLOCK = 512  # whose terms stay in the cache


class Work(NamedTuple):
    """Room for one stratum."""

    terms: Array  # by term and row
    weights: Array
    bounds: Array  # of the runs of rows in which the ends that are labels keep their states
    states: Array  # by end and run
    numbering: Array
    knots: Array
    total: Array  # the terms' products, in the lower triangle
    within: Array  # the same, within the states of y
    sums: Array  # of the terms, by the state of a label
    factors: Array  # of `total` and `within`
    slopes: Array


def work_for(n_rows: int, n_terms: int, x_states: int, y_states: int) -> Work:
    """Room for this many terms, of which the first is the constant."""
    width = n_terms + x_states
    work = Work(
        terms=_aligned(n_terms, n_rows),
        weights=_aligned(1, n_rows)[0],
        bounds=np.empty(n_rows + 1, np.uint32),
        states=np.empty((2, n_rows), np.uint32),
        numbering=np.full(y_states, -1),
        knots=np.empty(MOST_PIECES + 1),
        total=np.empty((width, width)),
        within=np.empty((width, width)),
        sums=np.empty((y_states, width)),
        factors=np.empty((2, width + 1, width)),
        slopes=np.empty(width),
    )
    work.terms[0] = 1
    return work


def _aligned(n_terms: int, n_rows: int) -> Array:
    """An empty array whose rows start on lines of the cache, so that no load straddles two."""
    length = 8 * (n_rows // 8 + 1 | 1)  # An odd number of lines keeps the rows in different sets.
    room = np.empty(n_terms * length + 8)
    return room[-room.ctypes.data % 64 // 8 :][: n_terms * length].reshape(n_terms, length)


@summing_kernel
def gather(values: Array, rows: Array, taken: Array) -> float:
    """Copy some rows' values to the front of `taken`, and return their sum."""
    total = 0.0
    for at in range(len(rows)):
        taken[at] = value = values[rows[at]]
        total += value
    return total


@summing_kernel
def multiply(terms: Array, weights: Array, n: int, first: int, stop: int, total: Array) -> None:
    """Fill some rows of `total`. Two rows by four columns at a time make the most of each load."""
    for term in range(first, stop):
        for other in range(stop):
            total[term, other] = 0.0
    for start in range(0, n, _ROWS_PER_BLOCK):
        for a in range(first, stop, 2):
            b = min(a + 1, stop - 1)
            for i in range(0, b + 1, 4):
                j, k, m = min(i + 1, b), min(i + 2, b), min(i + 3, b)
                ai, aj, ak, am = total[a, i], total[a, j], total[a, k], total[a, m]
                bi, bj, bk, bm = total[b, i], total[b, j], total[b, k], total[b, m]
                for step in range(min(_ROWS_PER_BLOCK, n - start)):
                    row = np.uint64(start + step)
                    of_a, of_b = weights[row] * terms[a, row], weights[row] * terms[b, row]
                    ai, bi = ai + of_a * terms[i, row], bi + of_b * terms[i, row]
                    aj, bj = aj + of_a * terms[j, row], bj + of_b * terms[j, row]
                    ak, bk = ak + of_a * terms[k, row], bk + of_b * terms[k, row]
                    am, bm = am + of_a * terms[m, row], bm + of_b * terms[m, row]
                total[a, i], total[a, j], total[a, k], total[a, m] = ai, aj, ak, am
                total[b, i], total[b, j], total[b, k], total[b, m] = bi, bj, bk, bm


@summing_kernel
def sum_by_state(work: Work, n_runs: int, n_x: int, n_y: int, n_terms: int) -> None:
    """Sum the terms in each state of y. If x is a label, its indicators are further terms."""
    terms, weights, total, sums = work.terms, work.weights, work.total, work.sums
    for term in range(n_terms + n_x):
        for state in range(n_y):
            sums[state, term] = 0.0
        for indicator in range(n_terms, n_terms + n_x):
            total[indicator, term] = 0.0
    for run in range(n_runs):
        start, x, y = work.bounds[run], n_terms + work.states[0, run], work.states[1, run]
        length = np.int64(work.bounds[run + 1]) - np.int64(start)
        for first in range(0, n_terms, 4):
            j, k, m = (
                min(first + 1, n_terms - 1),
                min(first + 2, n_terms - 1),
                min(first + 3, n_terms - 1),
            )
            of_first = of_j = of_k = of_m = 0.0
            for step in range(length):
                row = np.uint64(start + step)
                of_first += weights[row] * terms[first, row]
                of_j += weights[row] * terms[j, row]
                of_k += weights[row] * terms[k, row]
                of_m += weights[row] * terms[m, row]
            found = of_first, of_j, of_k, of_m
            for term in range(first, m + 1):
                sums[y, term] += found[term - first]
                if n_x:
                    total[x, term] += found[term - first]
            if n_x and not first:
                total[x, x] += of_first
                sums[y, x] += of_first
    _take_out_states(work, n_y, n_terms + n_x)


@bare_helper
def _take_out_states(work: Work, n_states: int, width: int) -> None:
    total, within, sums = work.total, work.within, work.sums
    for i in range(width):
        for j in range(i + 1):
            within[i, j] = total[i, j]
        for state in range(n_states):
            mean = sums[state, i] / sums[state, 0]
            for j in range(i + 1 if mean else 0):
                within[i, j] -= mean * sums[state, j]
