"""Posterior means and covariances, from the regressions of a block's cases.

A gap's slopes give way to loadings on independent unit noises, so a variance is a sum of squares.
"""

import math

from pgm.core.jit.kernels import as_int, helper, kernel
from pgm.core.jit.pointers import floats_from
from pgm.core.types import Array
from pgm.inference.discrete.layouts import NONE, TAKEN, tables_at, work_at
from pgm.inference.gaussian.conditioning import line_of, setting_of, solve, substitute
from pgm.inference.gaussian.layouts import blocks_at, linear_at

# What there are records of: each family, each wanted gap, or each case of each wanted gap.
FAMILIES, GAPS, CASES = range(3)


@kernel
def describe(address: int, leader: int, targets: Array, records: Array) -> None:
    """Give each case of the block of these wanted variables the record of their posterior."""
    for case in range(len(records)):
        if leader != NONE:
            _find_loadings(address, leader, case)
        record = floats_from(as_int(records.ctypes.data), case * records.shape[1])
        for place in range(len(targets)):
            blocks_at(address).members[place] = targets[place]
        add_moments(address, as_int(len(targets)), 1.0, record)


@kernel
def add_expected(address: int, weight: float, counts_at: int, kind: int, records_at: int) -> None:
    """Add a row's expected moments to the records of one of the kinds above.

    The counts have each case's posterior times `weight`, and are left clear for the next row.
    """
    linear, blocks = linear_at(address), blocks_at(address)
    tables, work = tables_at(blocks.discrete), work_at(blocks.discrete)
    counts, records = floats_from(counts_at, as_int(0)), floats_from(records_at, as_int(0))
    for leader in range(linear.first, linear.end):
        if blocks.leaders[leader] != leader or not (
            work.cut[leader] or work.standing[leader] == TAKEN
        ):
            continue
        first = leader
        while kind != FAMILIES and first != NONE and not _is_wanted(address, first):
            first = blocks.following[first]
        for case in range(int(blocks.n_cases[leader])):
            share, node = weight, first
            if not work.cut[leader]:
                entry = tables.value_start[leader] + case
                share, counts[entry] = counts[entry], 0.0
            if share == 0 or first == NONE:
                continue
            _find_loadings(address, leader, case)
            while node != NONE:
                if kind == FAMILIES:
                    _add_family(address, node, share, records)
                elif _is_wanted(address, node):
                    start = 3 * (blocks.wanted[node] - 1 + (case if kind == CASES else 0))
                    blocks.members[0] = node
                    add_moments(
                        address,
                        as_int(1),
                        share if kind == GAPS else 1.0,
                        floats_from(records, start),
                    )
                    if kind == CASES:
                        records[start] = share
                node = blocks.following[node]


@helper
def add_moments(address: int, width: int, weight: float, record: Array) -> None:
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
                covariance = _covariance(address, one, other)
            between = record[0] * share * blocks.shifts[i] * blocks.shifts[j]
            record[1 + width + i * width + j] += weight * covariance + between
            record[1 + width + j * width + i] = record[1 + width + i * width + j]
    record[0] += weight


@helper
def _is_wanted(address: int, node: int) -> bool:
    return blocks_at(address).wanted[node] > 0 and math.isnan(blocks_at(address).row[node])


@helper
def _add_family(address: int, node: int, weight: float, records: Array) -> None:
    linear, blocks = linear_at(address), blocks_at(address)
    width = linear.family_start[node + 1] - linear.continuous_start[node]
    for place in range(width):
        blocks.members[place] = linear.family[linear.continuous_start[node] + place]
    start = linear.record_start[node] + setting_of(address, node) * (1 + width + width**2)
    add_moments(address, width, weight, floats_from(records, start))


@helper
def _find_loadings(address: int, leader: int, case: int) -> None:
    """Solve a case. Leave each gap's mean, and its loadings on its own noise and those above it."""
    blocks = blocks_at(address)
    solve(address, leader, case)
    substitute(address, leader)
    node = blocks.top[leader]
    while node != NONE:
        line, depth, other = line_of(address, node), blocks.depths[node], blocks.above[node]
        for at in range(depth):
            blocks.equation[at], line[at] = line[at], 0.0
        line[depth] = math.sqrt(blocks.variances[node])
        while other != NONE:
            slope, theirs, depth = blocks.equation[depth - 1], line_of(address, other), depth - 1
            for at in range(depth + 1 if slope != 0 else 0):
                line[at] += slope * theirs[at]
            other = blocks.above[other]
        node = blocks.later[node]


@helper
def _covariance(address: int, one: int, other: int) -> float:
    """Two gaps share the noises from where their paths up the tree meet."""
    blocks, total = blocks_at(address), 0.0
    ours, theirs = line_of(address, one), line_of(address, other)
    while one != other and one != NONE:
        if blocks.depths[one] < blocks.depths[other]:
            one, other = other, one
        one = blocks.above[one]
    for at in range(0 if one == NONE else blocks.depths[one] + 1):
        total += ours[at] * theirs[at]
    return total
