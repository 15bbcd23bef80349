"""Conditioning a block of linear Gaussian families on what a row knows, one case at a time.

Each gap is kept as a mean plus loadings on independent unit noises, and each known value updates
both (Potter's square-root filter). No matrix is inverted and no variance is subtracted, so nodes
without noise, large offsets and tiny units all stay accurate.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import bare_helper, kernel
from pgm.core.types import Array
from pgm.inference.gaussian.packing import Packed, entry_of, log_density, predict, setting_of
from pgm.inference.gaussian.pieces import Pieces

_CANCELLED = 1e-13  # what rounding leaves of loadings that cancel exactly


class Workspace(NamedTuple):
    """The posterior of the case that was solved last. A slot is a gap's line in `loadings`."""

    means: Array  # by row and node: known values, the case's states, and the gaps' means
    slots: Array  # by node
    owners: Array  # by slot
    scales: Array  # by slot: the deviation before anything cancelled
    loadings: Array
    shifts: Array  # by member of the family being summed


def workspace(rows: Array, most_gaps: int) -> Workspace:
    """Room to solve blocks of these rows."""
    n_nodes, room = rows.shape[1], most_gaps + 1
    slots, owners = np.zeros(n_nodes, np.int64), np.zeros(room, np.int64)
    loadings = np.zeros((room, room))
    return Workspace(rows.copy(), slots, owners, np.zeros(room), loadings, np.zeros(n_nodes))


@bare_helper
def _solve(
    net: Packed,
    pieces: Pieces,
    piece: int,
    case: int,
    row: Array,
    means: Array,
    work: Workspace,
    atom: float,
) -> tuple[float, int]:
    """The log-likelihood of one case of a piece, and the number of slots that it filled."""
    rest = case - pieces.case_starts[piece]
    for position in range(pieces.scope_starts[piece], pieces.scope_starts[piece + 1]):
        node = pieces.scopes[position]
        means[node] = rest % net.sizes[node]
        rest //= net.sizes[node]
    loadings, total, used = work.loadings, 0.0, 0
    for position in range(pieces.member_starts[piece], pieces.member_starts[piece + 1]):
        node = pieces.members[position]
        entry = entry_of(net, node, means)
        if net.sizes[node]:
            return net.numbers[entry + int(means[node])], 0
        mean, noise, magnitude = predict(net, node, means)
        for j in range(used):
            loadings[used, j] = loadings[j, used] = 0.0
        reach = 0.0
        for edge in range(net.continuous_starts[node], net.parent_starts[node + 1]):
            entry += 1
            if math.isnan(row[net.parents[edge]]):
                slot, slope = work.slots[net.parents[edge]], net.numbers[entry]
                reach += abs(slope) * work.scales[slot]
                for j in range(used):
                    loadings[used, j] += slope * loadings[slot, j]
        variance = noise**2
        for j in range(used):
            variance += loadings[used, j] ** 2
        deviation = math.sqrt(variance)
        if math.isnan(row[node]):
            means[node], work.slots[node], work.owners[used] = mean, used, node
            loadings[used, used], work.scales[used] = noise, deviation if noise else reach
            used += 1
            continue
        if noise == 0 and deviation <= _CANCELLED * reach:
            deviation = 0.0
        residual = row[node] - mean
        total += log_density(residual, deviation, magnitude + reach, atom)
        for slot in range(used if deviation else 0):
            gain = 0.0
            for j in range(used):
                gain += loadings[slot, j] * loadings[used, j]
            gain /= deviation
            means[work.owners[slot]] += gain * (residual / deviation)
            gain /= deviation + noise
            for j in range(used):
                loadings[slot, j] -= gain * loadings[used, j]
    return total, used


@kernel
def weigh_cases(net: Packed, pieces: Pieces, rows: Array, work: Workspace, atom: float) -> Array:
    """The log-likelihood of every case."""
    logs = np.empty(pieces.case_starts[-1])
    for index in range(len(rows)):
        row, means = rows[index], work.means[index]
        for piece in range(pieces.piece_starts[index], pieces.piece_starts[index + 1]):
            for case in range(pieces.case_starts[piece], pieces.case_starts[piece + 1]):
                logs[case] = _solve(net, pieces, piece, case, row, means, work, atom)[0]
    return logs


@kernel
def draw_blocks(net: Packed, pieces: Pieces, rows: Array, work: Workspace, normal: Array) -> None:
    """Leave a joint draw of each block in `work.means`. The pieces must have no scopes."""
    for index in range(len(rows)):
        row, means = rows[index], work.means[index]
        for piece in range(pieces.piece_starts[index], pieces.piece_starts[index + 1]):
            used = _solve(net, pieces, piece, pieces.case_starts[piece], row, means, work, 0.0)[1]
            for slot in range(used):
                for j in range(used):
                    noise = normal[index, work.owners[j]]
                    means[work.owners[slot]] += work.loadings[slot, j] * noise


@kernel
def sum_families(
    net: Packed, pieces: Pieces, rows: Array, work: Workspace, weights: Array, offsets: Array
) -> Array:
    """The weighted statistics of the families in the pieces, from each node's offset on.

    They are a discrete node's counts or, for each setting of a continuous node's parents, the
    record that `_add_moments` keeps.
    """
    sums = np.zeros(offsets[-1])
    for index in range(len(rows)):
        row, means = rows[index], work.means[index]
        for piece in range(pieces.piece_starts[index], pieces.piece_starts[index + 1]):
            for case in range(pieces.case_starts[piece], pieces.case_starts[piece + 1]):
                if weights[case] == 0:
                    continue
                used = _solve(net, pieces, piece, case, row, means, work, 0.0)[1]
                for position in range(pieces.member_starts[piece], pieces.member_starts[piece + 1]):
                    node = pieces.members[position]
                    setting = setting_of(net, node, means)
                    if net.sizes[node]:
                        cell = setting * net.sizes[node] + int(means[node])
                        sums[offsets[node] + cell] += weights[case]
                    else:
                        width = net.parent_starts[node + 1] - net.continuous_starts[node] + 1
                        record = sums[offsets[node] + setting * (1 + width + width**2) :]
                        _add_moments(net, node, row, means, work, used, weights[case], record)
    return sums


@kernel
def describe_last(
    net: Packed, pieces: Pieces, rows: Array, work: Workspace, weights: Array
) -> tuple[Array, Array, Array]:
    """For each possible case of the last node's piece: its row, that node's setting, its record."""
    node = len(net.sizes) - 1
    width = net.parent_starts[node + 1] - net.continuous_starts[node] + 1
    owning, n_cases = np.zeros(len(rows), np.int64), 0
    for index in range(len(rows)):
        for piece in range(pieces.piece_starts[index], pieces.piece_starts[index + 1]):
            if pieces.members[pieces.member_starts[piece + 1] - 1] == node:
                owning[index] = piece
                n_cases += pieces.case_starts[piece + 1] - pieces.case_starts[piece]
    indices, settings = np.zeros(n_cases, np.int64), np.zeros(n_cases, np.int64)
    records, done = np.zeros((n_cases, 1 + width + width**2)), 0
    for index in range(len(rows)):
        row, means, piece = rows[index], work.means[index], owning[index]
        for case in range(pieces.case_starts[piece], pieces.case_starts[piece + 1]):
            if weights[case] > 0:
                used = _solve(net, pieces, piece, case, row, means, work, 0.0)[1]
                _add_moments(net, node, row, means, work, used, 1.0, records[done])
                records[done, 0] = weights[case]
                indices[done], settings[done] = index, setting_of(net, node, means)
                done += 1
    return indices[:done], settings[:done], records[:done]


@bare_helper
def _add_moments(
    net: Packed,
    node: int,
    row: Array,
    means: Array,
    work: Workspace,
    used: int,
    weight: float,
    record: Array,
) -> None:
    """Add the family's posterior to a record: total weight, means, then products about them."""
    first = net.continuous_starts[node]
    width = net.parent_starts[node + 1] - first + 1
    share = weight / (record[0] + weight)
    for i in range(width):
        one = net.parents[first + i] if i < width - 1 else node
        work.shifts[i] = means[one] - record[1 + i]
        record[1 + i] += share * work.shifts[i]
        for j in range(i + 1):
            other = net.parents[first + j] if j < width - 1 else node
            covariance = 0.0
            if math.isnan(row[one]) and math.isnan(row[other]):
                ours, theirs = work.slots[one], work.slots[other]
                for k in range(used):
                    covariance += work.loadings[ours, k] * work.loadings[theirs, k]
            cell = 1 + width + i * width + j
            record[cell] += (
                weight * covariance + record[0] * share * work.shifts[i] * work.shifts[j]
            )
            record[1 + width + j * width + i] = record[cell]
    record[0] += weight
