"""Improving an order of elimination by simulated annealing (Kalachev, Panteleev and Yung 2021).

An order is seen as a binary tree whose leaves are factors. A node multiplies its two children, and
sums out the variables that nothing beyond it has. Turning ((a, b), c) into ((a, c), b) changes the
cost of just two nodes, so millions of such moves take a second. On grids and pedigrees they find
orders thousands of times cheaper than any greedy one.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from pgm.core.jit.kernels import bare_helper, bare_kernel
from pgm.core.jit.pointers import Floats, Ints, Shared, Words, opener
from pgm.core.jit.random import uniform
from pgm.core.threads import stop_if_abandoned

# A move that multiplies its two nodes' cost by r is taken with probability r ** (-1 / temperature).
HOT, WARM, _COLD = 0.5, 0.15, 0.05
_N_TEMPERATURES = 16


class Nodes(NamedTuple):
    """The leaves come first, and the root is last."""

    n_leaves: int
    n_nodes: int
    width: int
    left: Ints
    right: Ints
    n_open: Ints
    opens: Annotated[Ints, "n_nodes", "width"]  # the variables that a node passes on
    costs: Floats
    sizes: Floats  # by variable
    marks: Ints
    last_mark: Ints
    stream: Words


_nodes_at = opener(Nodes)


class ContractionTree:
    """Starts as the tree of `order`, which ends with the `kept` variables."""

    def __init__(
        self,
        scopes: Sequence[Sequence[int]],
        sizes: Sequence[int],
        order: Sequence[int],
        kept: Sequence[int],
    ) -> None:
        self._leaves = list(dict.fromkeys(tuple(sorted(own)) for own in scopes if len(own) > 1))
        self._kept, self._sizes = list(kept), sizes
        self._lone = sorted(set(order).difference(kept, *self._leaves))
        opens, children = _pair_up(self._leaves, order, kept)
        width = 2 * max(map(len, opens), default=0) + 8
        padded = np.zeros((len(opens), width), np.int64)
        for node, own in enumerate(opens):
            padded[node, : len(own)] = list(own)
        left, right = np.array([(0, 0)] * len(self._leaves) + children).reshape(-1, 2).T
        self._shared = Shared(
            Nodes(
                n_leaves=len(self._leaves),
                n_nodes=len(opens),
                width=width,
                left=left,
                right=right,
                n_open=np.array([len(own) for own in opens]),
                opens=padded,
                costs=np.zeros(len(opens)),
                sizes=np.array(sizes),
                marks=np.zeros(len(sizes)),
                last_mark=np.zeros(1),
                stream=np.zeros(1),
            )
        )
        self.n_moves = len(children) + 1  # in a sweep

    def anneal(self, n_sweeps: int, hottest: float) -> None:
        """Try this many moves at every node, while cooling."""
        for temperature in np.geomspace(hottest, _COLD, _N_TEMPERATURES).tolist():
            stop_if_abandoned()
            _sweep(self._shared.address, n_sweeps // _N_TEMPERATURES + 1, temperature)

    @property
    def cost(self) -> float:
        """The cells of the nodes' tables, after annealing."""
        return float(self._shared.fields.costs.sum())

    def fix(self, variable: int) -> None:
        """From now on, the variable has one state at a time."""
        self._shared.fields.sizes[variable] = 1

    def order(self) -> list[int]:
        """The variables as they are summed out, a subtree at a time."""
        nodes = self._shared.fields
        order: list[int] = []  # backwards
        waiting = [nodes.n_nodes - 1] if nodes.n_nodes else []
        while waiting:
            node = waiting.pop()
            if node < nodes.n_leaves:
                ending = set(self._leaves[node])
            else:
                # The dearer child is worked out last, so that its message does not wait.
                children = nodes.left.item(node), nodes.right.item(node)
                waiting += sorted(children, key=nodes.costs.item)
                ending = self._open(children[0]) | self._open(children[1])
            order += sorted(ending - self._open(node), key=lambda own: (self._sizes[own], own))
        return [*self._lone, *reversed(order), *self._kept]

    def _open(self, node: int) -> set[int]:
        nodes = self._shared.fields
        return set(nodes.opens[node, : nodes.n_open[node]].tolist())


def _pair_up(
    leaves: Sequence[Sequence[int]], order: Sequence[int], kept: Sequence[int]
) -> tuple[list[dict[int, int]], list[tuple[int, int]]]:
    """Each node's open variables, with how many of its leaves have each; and its children."""
    n_uses = Counter(variable for own in [*leaves, kept] for variable in own)
    position = {variable: place for place, variable in enumerate(order)}
    opens = [{variable: 1 for variable in own if n_uses[variable] > 1} for own in leaves]
    children = []
    buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]

    def send(node: int, after: int) -> None:
        places = (position[own] for own in opens[node] if position[own] > after)
        buckets[min(places, default=len(order))].append(node)

    for leaf in range(len(leaves)):
        send(leaf, -1)
    for place, bucket in enumerate(buckets):
        if not bucket:
            continue
        node, *others = sorted(bucket, key=lambda own: len(opens[own]))
        for other in others:
            both = Counter(opens[node])
            both.update(opens[other])
            opens.append({own: count for own, count in both.items() if count < n_uses[own]})
            children.append((node, other))
            node = len(opens) - 1
        if place < len(order):
            send(node, place)
    return opens, children


@bare_kernel
def _sweep(address: int, n_sweeps: int, temperature: float) -> None:
    nodes = _nodes_at(address)
    for node in range(nodes.n_leaves, nodes.n_nodes):
        nodes.costs[node] = _mark_both(address, nodes.left[node], nodes.right[node])
    for _ in range(n_sweeps):
        for node in range(nodes.n_leaves, nodes.n_nodes):
            choice = uniform(nodes.stream)
            inner, incoming = nodes.left[node], nodes.right[node]
            if inner < nodes.n_leaves or (incoming >= nodes.n_leaves and choice < 0.5):
                inner, incoming = incoming, inner
            if inner < nodes.n_leaves:
                continue
            staying, leaving = nodes.left[inner], nodes.right[inner]
            if 0.25 < choice < 0.75:
                staying, leaving = leaving, staying
            inner_cost = _mark_both(address, staying, incoming)
            outer_cost = _mark_both(address, node, leaving)
            ratio = (inner_cost + outer_cost) / (nodes.costs[inner] + nodes.costs[node])
            if ratio > 1 and math.log(ratio) > -temperature * math.log(uniform(nodes.stream)):
                continue
            if nodes.n_open[staying] + nodes.n_open[incoming] > nodes.width:
                continue
            n_open = 0
            for child in (staying, incoming):
                for axis in range(nodes.n_open[child]):
                    variable = nodes.opens[child, axis]
                    if nodes.marks[variable] == nodes.last_mark[0]:
                        nodes.marks[variable] = 0
                        nodes.opens[inner, n_open] = variable
                        n_open += 1
            nodes.n_open[inner] = n_open
            nodes.left[inner], nodes.right[inner] = staying, incoming
            nodes.left[node], nodes.right[node] = inner, leaving
            nodes.costs[inner], nodes.costs[node] = inner_cost, outer_cost


@bare_helper
def _mark_both(address: int, one: int, other: int) -> float:
    """Give the open variables of two nodes a new mark. Returns the cells of a table over them."""
    nodes = _nodes_at(address)
    mark = nodes.last_mark[0] = nodes.last_mark[0] + 1
    size = 1.0
    for node in (one, other):
        for axis in range(nodes.n_open[node]):
            variable = nodes.opens[node, axis]
            size *= nodes.sizes[variable] if nodes.marks[variable] != mark else 1.0
            nodes.marks[variable] = mark
    return size
