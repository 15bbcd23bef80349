"""A decision tree as arrays: growing it, following it, and pruning it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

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
        for node in np.flatnonzero(self.column != LEAF)[::-1]:
            left = self.left[node]
            below = costs[left] + costs[left + 1]
            split[node] = keep = below < costs[node]
            np.minimum(costs[node], below, out=costs[node])
            totals[node] = np.where(keep, totals[left] + totals[left + 1], totals[node])
        return split, totals[0]


def grow(
    coded: Coded, rows: Array, responses: Array, weights: Array, depth: float, least_weight: float
) -> Nodes:
    """Split until the leaves are pure, too light or `depth` deep."""
    classifies = responses.shape[1] > 1
    waiting, records = [(rows, 0, np.zeros(responses.shape[1]))], []
    sides, n_sides = [np.zeros(0, bool)], 0
    for position, (rows, level, inherited) in enumerate(waiting):
        waiting[position] = rows[:0], level, inherited
        own, shares = responses[rows], weights[rows]
        mass = shares.sum()
        mean = own[0] + shares @ (own - own[0]) / mass
        own -= mean
        error, column, start = float((shares @ own**2).sum()), LEAF, n_sides
        if error > 0 and level < depth and mass >= 2 * least_weight:
            if classifies:
                own = np.ascontiguousarray(own[:, mean > 0] / np.sqrt(mean[mean > 0]))
            else:
                own /= np.sqrt(error / mass)
            column, goes_left = best_split(*coded, rows, own, shares, least_weight)
        # One imaginary row from the parent keeps a small leaf from claiming certainty.
        value = (mass * mean + inherited) / (mass + 1) if classifies and level else mean
        records.append((column, len(waiting), start, value, mass, error))
        if column != LEAF:
            sides.append(goes_left)
            n_sides += len(goes_left)
            is_left = goes_left[coded.codes[column, rows]]
            waiting += [(rows[is_left], level + 1, value), (rows[~is_left], level + 1, value)]
    columns, lefts, starts, *rest = map(np.array, zip(*records, strict=True))
    return Nodes(columns, lefts, starts, np.concatenate(sides), *rest)
