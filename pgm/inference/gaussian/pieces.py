"""Splitting each row's families that have gaps into pieces that share no continuous gap."""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import bare_helper, kernel
from pgm.core.types import Array
from pgm.inference.gaussian.packing import Packed


class Pieces(NamedTuple):
    """A piece is one discrete family, or a block of continuous ones joined by their gaps.

    Its scope is the discrete gaps that it depends on. A case is a setting of that scope, with the
    first variable fastest. Each `..._starts` array has one more entry than it has owners.
    """

    piece_starts: Array  # by row
    member_starts: Array
    members: Array  # the child of each family, parents first
    scope_starts: Array
    scopes: Array
    case_starts: Array


@kernel
def split_rows(net: Packed, rows: Array, wanted: int) -> tuple[Array, ...]:
    """The arrays of `Pieces` but the last; then each piece's number of cases, and of gaps.

    A gap is left out unless it is an ancestor of a known value, or of the node `wanted` (or -1).
    """
    n_rows, n_nodes = rows.shape
    room = n_rows * n_nodes + 1
    piece_starts = np.zeros(n_rows + 1, np.int64)
    member_starts, scope_starts = np.zeros(room, np.int64), np.zeros(room, np.int64)
    members, n_gaps = np.empty(room, np.int64), np.empty(room, np.int64)
    scopes, n_cases = np.empty(room + n_rows * len(net.parents), np.int64), np.empty(room)
    leaders, following = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    last_scope = np.zeros(n_nodes, np.int64)  # the latest piece, from 1, whose scope had the node
    piece = n_members = n_scopes = 0
    for index in range(n_rows):
        row = rows[index]
        _link_blocks(net, row, wanted, leaders, following)
        for leader in range(n_nodes):
            if leaders[leader] != leader:
                continue
            member, cases, gaps = leader, 1.0, 0
            while member >= 0:
                members[n_members] = member
                n_members += 1
                if net.sizes[member] == 0 and math.isnan(row[member]):
                    gaps += 1
                end = net.continuous_starts[member]
                for edge in range(net.parent_starts[member], end + 1):
                    node = net.parents[edge] if edge < end else member
                    if net.sizes[node] and math.isnan(row[node]) and last_scope[node] <= piece:
                        last_scope[node] = piece + 1
                        scopes[n_scopes] = node
                        n_scopes += 1
                        cases *= net.sizes[node]
                member = following[member]
            if gaps == 0 and n_scopes == scope_starts[piece]:
                n_members -= 1  # a whole family
                continue
            n_cases[piece], n_gaps[piece] = cases, gaps
            piece += 1
            member_starts[piece], scope_starts[piece] = n_members, n_scopes
        piece_starts[index + 1] = piece
    return (
        piece_starts,
        member_starts[: piece + 1],
        members,
        scope_starts[: piece + 1],
        scopes,
        n_cases[:piece],
        n_gaps[:piece],
    )


@bare_helper
def _link_blocks(net: Packed, row: Array, wanted: int, leaders: Array, following: Array) -> None:
    """Give each node its block's first node (-1 if it is left out), and the next one (or -1)."""
    for node in range(len(row)):
        leaders[node] = -1 if math.isnan(row[node]) and node != wanted else node
        following[node] = -1
    for node in range(len(row) - 1, -1, -1):
        if leaders[node] < 0:
            continue
        for edge in range(net.parent_starts[node], net.parent_starts[node + 1]):
            parent = net.parents[edge]
            if leaders[parent] < 0:
                leaders[parent] = parent
            if net.sizes[parent] == 0 and math.isnan(row[parent]):
                ours, theirs = _leader(leaders, node), _leader(leaders, parent)
                leaders[max(ours, theirs)] = min(ours, theirs)
    for node in range(len(row) - 1, -1, -1):
        if 0 <= leaders[node] < node:
            leader = _leader(leaders, node)
            following[node], following[leader] = following[leader], node


@bare_helper
def _leader(leaders: Array, node: int) -> int:
    while leaders[node] != node:
        leaders[node] = leaders[leaders[node]]
        node = leaders[node]
    return node
