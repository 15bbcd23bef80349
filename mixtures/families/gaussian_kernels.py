"""The Gaussian E-step, on `values[column, row]` with NaN for gaps.

Every sum is of deviations from the component's own mean, so no offset costs digits.
"""

import math

import numpy as np

from pgm.core.jit.kernels import helper, summing_kernel
from pgm.core.types import Array

_STRIP = 128  # rows handled together, few enough to stay in the fastest cache
_LOG_TWO_PI = math.log(2 * math.pi)


@summing_kernel
def diagonal_logs(values: Array, means: Array, variances: Array) -> Array:
    """`logs[component, row]` of independent columns."""
    logs = np.zeros((len(means), values.shape[1]))
    for component in range(len(means)):
        own = logs[component]
        for column in range(len(values)):
            cells, mean = values[column], means[component, column]
            factor = -0.5 / variances[component, column]
            peak = -0.5 * (_LOG_TWO_PI + math.log(variances[component, column]))
            for row in range(len(own)):
                deviation = cells[row] - mean
                own[row] += peak + factor * deviation * deviation if deviation == deviation else 0.0
    return logs


@summing_kernel
def diagonal_moments(values: Array, means: Array, memberships: Array) -> Array:
    """`moments[power, component, column]`: weighted sums of the observed deviations' powers."""
    moments = np.empty((3, len(means), len(values)))
    for component in range(len(means)):
        own = memberships[component]
        for column in range(len(values)):
            cells, mean = values[column], means[component, column]
            mass = first = second = 0.0
            for row in range(len(own)):
                seen = cells[row] == cells[row]
                deviation = cells[row] - mean if seen else 0.0
                mass += own[row] if seen else 0.0
                first += own[row] * deviation
                second += own[row] * deviation * deviation
            moments[0, component, column] = mass
            moments[1, component, column] = first
            moments[2, component, column] = second
    return moments


@summing_kernel
def full_logs(values: Array, gappy: Array, means: Array, whiteners: Array, peaks: Array) -> Array:
    """`logs[component, row]`. The precision is W'W for a whitener W; a peak is log p(mean)."""
    size, n_rows = values.shape
    logs = np.empty((len(means), n_rows))
    deviations, white = np.empty((size, _STRIP)), np.empty((size, _STRIP))
    scratch, missing = np.empty((size + 1, size)), np.empty(size, np.int64)
    for component in range(len(means)):
        whitener = whiteners[component]
        precision = np.dot(whitener.T, whitener)
        for start in range(0, n_rows, _STRIP):
            own = logs[component, start : start + _STRIP]
            _centre(values, start, means[component], deviations)
            for row in range(len(own)):
                own[row] = peaks[component]
                if gappy[start + row]:
                    count = _fill(deviations, row, precision, missing, scratch)
                    for gap in range(count):
                        own[row] += 0.5 * _LOG_TWO_PI - math.log(scratch[gap, gap])
            np.dot(whitener, deviations, white)
            for column in range(size):
                cells = white[column]
                for row in range(len(own)):
                    own[row] -= 0.5 * cells[row] * cells[row]
    return logs


@summing_kernel
def full_moments(
    values: Array, gappy: Array, means: Array, whiteners: Array, memberships: Array, guesses: Array
) -> tuple[Array, Array]:
    """Each component's weighted sums of deviations and of their products, expected over gaps.

    Unless `guesses` is empty, the weighted expectation of each cell is added to it.
    """
    size, n_rows = values.shape
    firsts, seconds = np.zeros((len(means), size)), np.zeros((len(means), size, size))
    deviations, weighted = np.empty((size, _STRIP)), np.empty((size, _STRIP))
    scratch, missing = np.empty((size + 1, size)), np.empty(size, np.int64)
    products, weights = np.empty((size, size)), np.empty(_STRIP)
    for component in range(len(means)):
        precision = np.dot(whiteners[component].T, whiteners[component])
        second = seconds[component]
        for start in range(0, n_rows, _STRIP):
            _centre(values, start, means[component], deviations)
            for row in range(_STRIP):
                weights[row] = memberships[component, start + row] if start + row < n_rows else 0.0
                if start + row < n_rows and gappy[start + row]:
                    count = _fill(deviations, row, precision, missing, scratch)
                    _add_doubt(scratch, missing, count, weights[row], second)
                    for column in range(len(guesses)):
                        expected = deviations[column, row] + means[component, column]
                        guesses[column, start + row] += weights[row] * expected
            for column in range(size):
                cells, scaled, total = deviations[column], weighted[column], 0.0
                for row in range(_STRIP):
                    scaled[row] = cells[row] * weights[row]
                    total += scaled[row]
                firsts[component, column] += total
            np.dot(weighted, deviations.T, products)
            for column in range(size):
                for other in range(size):
                    second[column, other] += products[column, other]
    return firsts, seconds


@helper
def _centre(values: Array, start: int, mean: Array, deviations: Array) -> None:
    for column in range(len(values)):
        cells, centred, centre = (
            values[column, start : start + _STRIP],
            deviations[column],
            mean[column],
        )
        for row in range(len(cells)):
            centred[row] = cells[row] - centre
        for row in range(len(cells), _STRIP):
            centred[row] = 0.0


@helper
def _fill(deviations: Array, row: int, precision: Array, missing: Array, scratch: Array) -> int:
    """Put a row's conditional means in its gaps, and count those.

    Leaves their positions in `missing`, and the Cholesky factor of their precision in `scratch`.
    """
    count = 0
    for column in range(len(precision)):
        if math.isnan(deviations[column, row]):
            deviations[column, row] = 0.0
            missing[count] = column
            count += 1
    pulls = scratch[-1]
    for gap in range(count):
        for other in range(gap + 1):
            rest = precision[missing[gap], missing[other]]
            for inner in range(other):
                rest -= scratch[gap, inner] * scratch[other, inner]
            scratch[gap, other] = math.sqrt(rest) if gap == other else rest / scratch[other, other]
        pulls[gap] = 0.0
        for column in range(len(precision)):
            pulls[gap] -= precision[missing[gap], column] * deviations[column, row]
    _solve(scratch, count)
    for gap in range(count):
        deviations[missing[gap], row] = pulls[gap]
    return count


@helper
def _add_doubt(scratch: Array, missing: Array, count: int, weight: float, second: Array) -> None:
    """Add the weighted conditional covariance of the gaps that `_fill` just filled."""
    solution = scratch[-1]
    for gap in range(count):
        for other in range(count):
            solution[other] = weight if other == gap else 0.0
        _solve(scratch, count)
        for other in range(count):
            second[missing[gap], missing[other]] += solution[other]


@helper
def _solve(scratch: Array, count: int) -> None:
    """Solve L L' x = b in place, with L at the top of `scratch` and b in its last row."""
    vector = scratch[-1]
    for at in range(count):
        for before in range(at):
            vector[at] -= scratch[at, before] * vector[before]
        vector[at] /= scratch[at, at]
    for at in range(count - 1, -1, -1):
        for after in range(at + 1, count):
            vector[at] -= scratch[after, at] * vector[after]
        vector[at] /= scratch[at, at]
