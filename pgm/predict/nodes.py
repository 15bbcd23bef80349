"""A decision tree as arrays: growing it, following it, and pruning it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgm.core.threads import stop_if_abandoned
from pgm.core.types import Array
from pgm.predict.splits import best_split

LEAF = -1


class Coded(NamedTuple):
    """Rows as small whole numbers. In each column the last code is the gap."""

    codes: Array  # [column, row]
    sizes: Array
    nominal: Array


@dataclass(frozen=True)
class Nodes:
    """The root is node 0. A node's right child follows its left, and both come after it."""

    column: Array  # or LEAF
    left: Array
    sides_start: Array
    sides: Array  # from each node's start: whether each code of its column goes left
    value: Array  # [node, output]
    weight: Array
    error: Array  # the sum of squares about `value`

    def visits(self, codes: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Yield, depth by depth, the rows still descending and the nodes they are at."""
        nodes = np.zeros(len(rows), np.int64)
        while len(rows):
            yield rows, nodes
            inner = self.column[nodes] != LEAF
            rows, nodes = rows[inner], nodes[inner]
            goes_left = self.sides[self.sides_start[nodes] + codes[self.column[nodes], rows]]
            nodes = self.left[nodes] + ~goes_left

    def pruning(self, prices: Array, other_errors: Array) -> tuple[Array, Array]:
        """For each price of a leaf: which nodes stay split, and the total of `other_errors`."""
        costs = self.error[:, None] + prices
        totals = np.repeat(other_errors[:, None], len(prices), axis=1)
        split = np.zeros(costs.shape, bool)
        for level in reversed(self.levels()):
            inner = level[self.column[level] != LEAF]
            left = self.left[inner]
            below = costs[left] + costs[left + 1]
            split[inner] = keep = below < costs[inner]
            costs[inner] = np.minimum(costs[inner], below)
            totals[inner] = np.where(keep, totals[left] + totals[left + 1], totals[inner])
        return split, totals[0]

    def levels(self) -> list[Array]:
        """The nodes that can be reached, depth by depth."""
        levels = [np.zeros(1, np.int64)]
        while len(left := self.left[levels[-1]][self.column[levels[-1]] != LEAF]):
            levels.append(np.concatenate([left, left + 1]))
        return levels


def grow(
    coded: Coded, rows: Array, responses: Array, weights: Array, depth: float, least_weight: float
) -> Nodes:
    """Split until the leaves are pure, too light or `depth` deep, a whole level at a time."""
    classifies, sizes = responses.shape[1] > 1, np.array([len(rows)])  # `rows` are sorted by node.
    inherited = np.empty(0)
    records: list[tuple[Array, ...]] = []
    n_nodes = n_sides = 0
    while len(rows):
        stop_if_abandoned()
        ends = sizes.cumsum()
        starts, shares, own = ends - sizes, weights[rows], responses.take(rows, axis=0)
        mass, mean, error = _centre(own, shares, starts, sizes)
        # One imaginary row from the parent keeps a small leaf from claiming certainty.
        value = mean
        if classifies and records:
            value = (mass[:, None] * mean + inherited) / (mass[:, None] + 1)
        spreads = mean if classifies else (error / mass)[:, None]
        own /= np.sqrt(np.where(spreads > 0, spreads, 1.0)).repeat(sizes, axis=0)
        column, sides = np.full(len(sizes), LEAF), [np.zeros(0, bool)]
        is_open = (error > 0) & (mass >= 2 * least_weight) & (len(records) < depth)
        has_all = spreads.min(axis=1) > 0
        for node in np.flatnonzero(is_open).tolist():
            span = slice(starts[node], ends[node])
            scaled = own[span] if has_all[node] else own[span].compress(spreads[node] > 0, axis=1)
            column[node], side = best_split(*coded, rows[span], scaled, shares[span], least_weight)
            sides.append(side)
        is_split = column != LEAF
        lengths, goes_left = np.append(coded.sizes, 0)[column], np.concatenate(sides)
        side_starts, lefts = lengths.cumsum() - lengths, 2 * (is_split.cumsum() - is_split)
        n_nodes += len(sizes)
        records.append(
            (column, n_nodes + lefts, n_sides + side_starts, goes_left, value, mass, error)
        )
        n_sides += len(goes_left)
        rows, at = rows[is_split.repeat(sizes)], np.flatnonzero(is_split).repeat(sizes[is_split])
        children = lefts[at] + ~goes_left[side_starts[at] + coded.codes[column[at], rows]]
        rows, sizes = rows[np.argsort(children, kind="stable")], np.bincount(children)
        inherited = value[is_split].repeat(2, axis=0)
    return Nodes(*map(np.concatenate, zip(*records, strict=True)))


def _centre(values: Array, weights: Array, starts: Array, sizes: Array) -> tuple[Array, ...]:
    """Centre each run of rows in place. Gives its weight, its mean and its sum of squares."""
    mass, first = np.add.reduceat(weights, starts), values[starts]
    values -= first.repeat(sizes, axis=0)  # so that equal values leave exactly nothing
    shift = np.add.reduceat(values * weights[:, None], starts) / mass[:, None]
    values -= shift.repeat(sizes, axis=0)
    squares = np.einsum("ij,ij,i->i", values, values, weights)
    return mass, first + shift, np.add.reduceat(squares, starts)
