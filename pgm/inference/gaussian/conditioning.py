"""Conditioning a block of linear Gaussian families on what is known, one case at a time.

Each gap is kept as a mean plus loadings on independent unit noises, and each known value updates
both (Potter's square-root filter). No matrix is inverted and no variance is subtracted, so nodes
without noise, large offsets and tiny units all stay accurate.
"""

import math

from pgm.core.jit.kernels import as_int, helper, kernel
from pgm.core.jit.pointers import floats_from
from pgm.core.types import Array
from pgm.inference.discrete.layouts import NONE, TAKEN, tables_at, work_at
from pgm.inference.discrete.variable_elimination import rescale_logs
from pgm.inference.gaussian.layouts import blocks_at, linear_at

_CANCELLED = 1e-13  # what rounding leaves of loadings that cancel exactly
_SAME_NUMBER = 1e-11  # relative to the terms that were added up to give it
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@kernel
def weigh(address: int, weighs_all: bool) -> float:
    """Write the factors of the blocks that were taken. Returns the log of the scale taken out.

    With `weighs_all`, that includes the likelihood of the blocks that have no scope.
    """
    linear, blocks = linear_at(address), blocks_at(address)
    tables, work = tables_at(blocks.discrete), work_at(blocks.discrete)
    log_scale, start = 0.0, tables.value_start[linear.first]
    for leader in range(linear.first, linear.end):
        if work.standing[leader] == TAKEN:
            logs, n_cases = floats_from(tables.values, start), int(blocks.n_cases[leader])
            for case in range(n_cases):
                logs[case] = _solve(address, leader, case)[0]
            peak, tables.spreads[leader] = rescale_logs(logs, n_cases)
            tables.value_start[leader] = start
            log_scale, start = log_scale + peak, start + n_cases
        elif weighs_all and work.cut[leader] and blocks.leaders[leader] == leader:
            log_scale += _solve(address, leader, as_int(0))[0]
    return log_scale


@kernel
def describe(address: int, leader: int, targets: Array, records: Array) -> None:
    """Give each case of the block of these wanted variables the record of their posterior."""
    for case in range(len(records)):
        used = as_int(0) if leader == NONE else _solve(address, leader, case)[1]
        record = floats_from(as_int(records.ctypes.data), case * records.shape[1])
        for place in range(len(targets)):
            blocks_at(address).members[place] = targets[place]
        add_moments(address, as_int(len(targets)), used, 1.0, record)


@helper
def add_expected(address: int, weight: float, counts: Array, target: int, records: Array) -> None:
    """Add a row's expected moments: of `target` or, with NONE, of each family that matters.

    `counts` has each case's posterior times `weight`, and is left clear for the next row.
    """
    linear, blocks = linear_at(address), blocks_at(address)
    tables, work = tables_at(blocks.discrete), work_at(blocks.discrete)
    for leader in range(linear.first, linear.end):
        if blocks.leaders[leader] != leader or (
            target != NONE and blocks.leaders[target] != leader
        ):
            continue
        for case in range(int(blocks.n_cases[leader])):
            share = weight if work.cut[leader] else counts[tables.value_start[leader] + case]
            if share == 0:
                continue
            used = _solve(address, leader, case)[1]
            if target == NONE:
                _add_families(address, leader, used, share, records)
            else:
                blocks.members[0] = target
                add_moments(address, as_int(1), used, share, records)
    for leader in range(linear.first, linear.end):
        for case in range(0 if work.cut[leader] else int(blocks.n_cases[leader])):
            counts[tables.value_start[leader] + case] = 0.0


@helper
def draw_gaps(address: int, noise: Array) -> float:
    """Leave a joint draw in `means`, for a row with no discrete gap. Returns its log-likelihood.

    `noise` has a standard normal number for each continuous variable.
    """
    linear, blocks = linear_at(address), blocks_at(address)
    first, total = linear.first, 0.0
    for leader in range(first, linear.end):
        if blocks.leaders[leader] == leader:
            log_likelihood, used = _solve(address, leader, as_int(0))
            total += log_likelihood
            for slot in range(used):
                for j in range(used):
                    step = _line(address, slot)[j] * noise[blocks.owners[j] - first]
                    blocks.means[blocks.owners[slot]] += step
    for node in range(first, linear.end):
        if math.isnan(blocks.means[node]):  # Nothing known depends on it.
            mean, deviation, _ = _predict(address, node, _numbers(address, node))
            blocks.means[node] = mean + deviation * noise[node - first]
    return total


@helper
def add_moments(address: int, width: int, used: int, weight: float, record: Array) -> None:
    """Add the posterior of `members` to a record: total weight, means, and products about them."""
    blocks = blocks_at(address)
    share = weight / (record[0] + weight)
    for i in range(width):
        one = blocks.members[i]
        blocks.shifts[i] = blocks.means[one] - record[1 + i]
        record[1 + i] += share * blocks.shifts[i]
        for j in range(i + 1):
            other, covariance = blocks.members[j], 0.0
            if math.isnan(blocks.row[one]) and math.isnan(blocks.row[other]):
                ours, theirs = (
                    _line(address, blocks.slots[one]),
                    _line(address, blocks.slots[other]),
                )
                for k in range(used):
                    covariance += ours[k] * theirs[k]
            between = record[0] * share * blocks.shifts[i] * blocks.shifts[j]
            record[1 + width + i * width + j] += weight * covariance + between
            record[1 + width + j * width + i] = record[1 + width + i * width + j]
    record[0] += weight


@helper
def _add_families(address: int, node: int, used: int, weight: float, records: Array) -> None:
    linear, blocks = linear_at(address), blocks_at(address)
    while node != NONE:
        width = linear.family_start[node + 1] - linear.continuous_start[node]
        for place in range(width):
            blocks.members[place] = linear.family[linear.continuous_start[node] + place]
        start = linear.record_start[node] + _setting(address, node) * (1 + width + width**2)
        add_moments(address, width, used, weight, floats_from(records, start))
        node = blocks.following[node]


@helper
def _solve(address: int, leader: int, case: int) -> tuple[float, int]:
    """The log-likelihood of one case of a block, and the number of slots that it filled."""
    linear, blocks = linear_at(address), blocks_at(address)
    tables, row, means = tables_at(blocks.discrete), blocks.row, blocks.means
    for axis in range(tables.scope_start[leader], tables.scope_start[leader + 1] - 1):
        means[tables.scope[axis]] = case // tables.strides[axis] % tables.sizes[tables.scope[axis]]
    total, used, node = 0.0, as_int(0), leader
    while node != NONE:
        if node >= linear.first_link:
            total, node = total + _log_link(address, node), blocks.following[node]
            continue
        numbers, line = _numbers(address, node), _line(address, used)
        mean, noise, magnitude = _predict(address, node, numbers)
        for j in range(used):
            line[j] = _line(address, j)[used] = 0.0
        reach, start = 0.0, linear.continuous_start[node]
        for place in range(start, linear.family_start[node + 1] - 1 if used else start):
            if math.isnan(row[linear.family[place]]):
                slot, slope = blocks.slots[linear.family[place]], numbers[1 + place - start]
                reach += abs(slope) * blocks.scales[slot]
                for j in range(used):
                    line[j] += slope * _line(address, slot)[j]
        variance = noise**2
        for j in range(used):
            variance += line[j] ** 2
        deviation = math.sqrt(variance)
        if math.isnan(row[node]):
            means[node], blocks.slots[node], blocks.owners[used] = mean, used, node
            line[used], blocks.scales[used] = noise, deviation if noise else reach
            used += 1
        elif noise == 0 and deviation <= _CANCELLED * reach:  # a point mass
            is_hit = abs(row[node] - mean) <= _SAME_NUMBER * (magnitude + reach)
            total += blocks.atom[0] if is_hit else -math.inf
        else:
            residual = (row[node] - mean) / deviation
            total -= 0.5 * residual**2 + math.log(deviation) + _LOG_ROOT_TWO_PI
            for slot in range(used):
                other, gain = _line(address, slot), 0.0
                for j in range(used):
                    gain += other[j] * line[j]
                gain /= deviation
                means[blocks.owners[slot]] += gain * residual
                gain /= deviation + noise
                for j in range(used):
                    other[j] -= gain * line[j]
        node = blocks.following[node]
    return total, used


@helper
def _log_link(address: int, node: int) -> float:
    """The log of the label's probability over a uniform one. It is the last discrete parent."""
    linear, blocks = linear_at(address), blocks_at(address)
    label = linear.family[linear.continuous_start[node] - 1]
    width = linear.family_start[node + 1] - linear.continuous_start[node] + 1
    n_states, own = tables_at(blocks.discrete).sizes[label], int(blocks.means[label])
    start = linear.number_start[node] + (_setting(address, node) - own) * width
    top, total, chosen = -math.inf, 0.0, 0.0
    for state in range(n_states):
        logit = _predict(address, node, floats_from(linear.numbers, start + state * width))[0]
        peak = max(top, logit)
        top, total = peak, total * math.exp(top - peak) + math.exp(logit - peak)
        chosen = logit if state == own else chosen
    return chosen - top + math.log(n_states / total)


@helper
def _line(address: int, slot: int) -> Array:
    blocks = blocks_at(address)
    return floats_from(blocks.loadings, slot * blocks.width[0])


@helper
def _setting(address: int, node: int) -> int:
    """The position of the present setting of a node's discrete parents."""
    linear, blocks, setting = linear_at(address), blocks_at(address), 0
    for place in range(linear.family_start[node], linear.continuous_start[node]):
        parent = linear.family[place]
        setting = setting * tables_at(blocks.discrete).sizes[parent] + int(blocks.means[parent])
    return setting


@helper
def _numbers(address: int, node: int) -> Array:
    linear = linear_at(address)
    width = linear.family_start[node + 1] - linear.continuous_start[node] + 1
    return floats_from(linear.numbers, linear.number_start[node] + _setting(address, node) * width)


@helper
def _predict(address: int, node: int, numbers: Array) -> tuple[float, float, float]:
    """A node's mean and deviation given its parents, and the size of the terms."""
    linear, blocks = linear_at(address), blocks_at(address)
    mean, magnitude, start = numbers[0], abs(numbers[0]), linear.continuous_start[node]
    n_parents = linear.family_start[node + 1] - 1 - start
    for place in range(n_parents):
        term = numbers[1 + place] * blocks.means[linear.family[start + place]]
        mean, magnitude = mean + term, magnitude + abs(term)
    noise, blur = numbers[1 + n_parents], blocks.blur[node]
    return mean, math.hypot(noise, blur) if blur else noise, magnitude
