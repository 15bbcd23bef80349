"""Choosing a decision tree's split.

Columns compete by the p-value of their best split, so one with many values gains no advantage.
"""

import math

import numpy as np

from pgm.core.jit.kernels import helper, kernel
from pgm.core.types import Array


@kernel
def best_split(
    codes: Array,
    sizes: Array,
    nominal: Array,
    rows: Array,
    responses: Array,
    weights: Array,
    least_weight: float,
) -> tuple[int, Array]:
    """The best column, or -1, and which of its codes go left. A column's last code is the gap.

    `responses[i]` belongs to `rows[i]`, and is centred and scaled so that a between-group sum of
    squares is a chi-square statistic.
    """
    width, total = responses.shape[1], weights.sum()
    freedom = max(width - 1, 1)
    best, best_log_p, best_left = -1, np.inf, np.zeros(0, np.bool_)
    for column in range(len(codes)):
        sums, own = np.zeros((sizes[column], width + 1)), codes[column]
        for at, row in enumerate(rows):
            sums[own[row], width] += weights[at]
            for output in range(width):
                sums[own[row], output] += weights[at] * responses[at, output]
        present = np.nonzero(sums[:, width])[0]
        if len(present) < 2:
            continue
        gap, order, statistic, cut = sizes[column] - 1, present, 0.0, 0
        # Labels are ranked by each output in turn. Numbers are in order, with gaps at either end.
        for attempt in range(
            freedom + (width > 2) if nominal[column] else 1 + (present[-1] == gap)
        ):
            tried = present.copy()
            if nominal[column]:
                tried = _sorted_by_mean(sums, present, attempt)
            elif attempt:
                for at in range(len(present)):
                    tried[at] = present[at - 1]
            found, place = _best_cut(sums, tried, total, least_weight)
            if found > statistic:
                order, statistic, cut = tried, found, place
        if statistic <= 1e-9:
            continue
        if nominal[column]:
            whole = 0.0
            for code in present:
                for output in range(width):
                    whole += sums[code, output] ** 2 / sums[code, width]
            log_p = _log_tail(whole, freedom * (len(present) - 1))
        else:
            chances = _effective_cuts(sums, order, total, statistic) * (1 + (present[-1] == gap))
            log_p = _log_tail(statistic, freedom) + math.log(chances)
        if log_p < best_log_p - 1e-9:
            best, best_log_p = column, log_p
            best_left = _sides(sums, order, cut, total, nominal[column])
    return best, best_left


@helper
def _sorted_by_mean(sums: Array, present: Array, output: int) -> Array:
    means = np.empty(len(present))
    for at, code in enumerate(present):
        means[at] = sums[code, output] / sums[code, -1]
    return present[np.argsort(means)]


@helper
def _best_cut(sums: Array, order: Array, total: float, least_weight: float) -> tuple[float, int]:
    running, best, place = np.zeros(sums.shape[1]), 0.0, 0
    for at in range(len(order) - 1):
        squares = 0.0
        for output in range(len(running)):
            running[output] += sums[order[at], output]
            squares += running[output] ** 2 if output < len(running) - 1 else 0.0
        left, right = running[-1], total - running[-1]
        if min(left, right) >= least_weight and squares * total / (left * right) > best * (
            1 + 1e-12
        ):
            best, place = squares * total / (left * right), at + 1
    return best, place


@helper
def _effective_cuts(sums: Array, order: Array, total: float, statistic: float) -> float:
    """How many independent tests the cuts amount to, by Siegmund's correction for a scan."""
    count, left = 1.0, sums[order[0], -1]
    for code in order[1:-1]:
        onward = left + sums[code, -1]
        kept = left * (total - onward) / (onward * (total - left))
        half = math.sqrt(max(statistic, 1.0) * max(1 - kept, 1e-12)) / 2
        below, density = (1 + math.erf(half / 2**0.5)) / 2, math.exp(-(half**2) / 2) / 2.5066
        count += 2 * half * (below - 0.5) / (half * below + density)
        left = onward
    return count


@helper
def _log_tail(statistic: float, freedom: int) -> float:
    """log P(chi-square > statistic), from Wilson and Hilferty or, far out, the leading term."""
    spread = 2 / (9 * freedom)
    deviation = ((statistic / freedom) ** (1 / 3) - 1 + spread) / math.sqrt(spread)
    if deviation < 3:
        return math.log(math.erfc(deviation / 2**0.5) / 2)
    log_density = freedom / 2 * math.log(statistic / 2) - statistic / 2 - math.lgamma(freedom / 2)
    return log_density + math.log(2 / (statistic - freedom + 2))


@helper
def _sides(sums: Array, order: Array, cut: int, total: float, nominal: bool) -> Array:
    """Codes that no row here has follow the heavier side or, among numbers, the nearer."""
    weight, gap = 0.0, len(sums) - 1
    for code in order[:cut]:
        weight += sums[code, -1]
    left = np.full(len(sums), 2 * weight >= total)
    if not nominal:
        low, high = order[cut - 1], order[cut]
        last = -1 if low == gap else gap if high == gap else (low + high - 1) // 2
        for code in range(gap):
            left[code] = code <= last
    for at, code in enumerate(order):
        left[code] = at < cut
    return left
