"""Keeping a growing graph acyclic, and its exact queries fast."""

import itertools
import math
from collections.abc import Sequence

import networkx as nx
import numpy as np

from pgm.inference.discrete.elimination_order import BY_SIZE, find_order
from pgm.inference.discrete.flat_model import FlatModel
from pgm.inference.discrete.layouts import EVERYTHING
from pgm.inference.discrete.workspace import Workspace
from pgm.inference.evidence import Evidence

TREE_CELLS = 2**21  # what weak edges may add to the junction tree
TABLE_CELLS = 2**19  # and to the CPDs' tables
_MOST_REFUSALS = 100  # in a row, after which the tree is taken to be full


class Budget:
    """A DAG on numbered variables, which takes an edge only if it can afford it.

    A continuous variable has size 0.
    """

    def __init__(
        self, sizes: Sequence[int], parents: Sequence[Sequence[int]], max_parents: int
    ) -> None:
        self.sizes, self.parents = [own or 1 for own in sizes], [list(own) for own in parents]
        # Continuous variables that are joined are integrated out together.
        continuous = nx.Graph(dict(enumerate(parents))).subgraph(np.flatnonzero(np.equal(sizes, 0)))
        blocks = [*nx.connected_components(continuous), *([own] for own in range(len(sizes)))]
        cliques = ({*block}.union(*(parents[own] for own in block)) for block in blocks)
        self._moral = _pairs(*([own for own in clique if sizes[own]] for clique in cliques))
        self._most_tree_cells = tree_cells(self.sizes, self._moral) + TREE_CELLS
        self._max_parents, self._spare_table_cells, self._n_refusals = max_parents, TABLE_CELLS, 0

    def descendants(self, variable: int) -> set[int]:
        """The variable, and all that it leads to."""
        children: list[list[int]] = [[] for _ in self.sizes]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                children[parent].append(child)
        found, frontier = {variable}, [variable]
        while frontier:
            fresh = set(children[frontier.pop()]) - found
            found |= fresh
            frontier += fresh
        return found

    def table_cost(self, parent: int, child: int) -> int:
        """The cells that an edge adds to the child's table."""
        cells = math.prod(self.sizes[own] for own in (child, *self.parents[child]))
        return cells * (self.sizes[parent] - 1)

    def may_afford(self, parent: int, child: int) -> bool:
        """Whether the child has room for the parent, whatever that does to the junction tree."""
        is_full = len(self.parents[child]) >= self._max_parents
        return not is_full and self.table_cost(parent, child) <= self._spare_table_cells

    def add(self, parent: int, child: int) -> bool:
        """Add the edge, unless it closes a cycle or costs too much. Returns whether it did."""
        if not self.may_afford(parent, child) or parent in self.descendants(child):
            return False
        if fresh := _pairs([child, parent, *self.parents[child]]) - self._moral:
            is_full = self._n_refusals >= _MOST_REFUSALS
            if is_full or tree_cells(self.sizes, self._moral | fresh) > self._most_tree_cells:
                self._n_refusals += 1
                return False
            self._n_refusals = 0
        self._spare_table_cells -= self.table_cost(parent, child)
        self._moral |= fresh
        self.parents[child].append(parent)
        return True


def _pairs(*cliques: Sequence[int]) -> set[tuple[int, int]]:
    return {pair for own in cliques for pair in itertools.combinations(sorted(own), 2)}


def tree_cells(sizes: Sequence[int], edges: set[tuple[int, int]]) -> float:
    """The size of the junction tree that the engine would plan for this moral graph."""
    scopes = [*sorted(edges), *((own,) for own in range(len(sizes)))]
    arrays = [np.ones([sizes[own] for own in scope]) for scope in scopes]
    space = Workspace(FlatModel(sizes, scopes, arrays, False), [])
    space.pose(Evidence())
    space.select(EVERYTHING)
    return find_order(space.address, BY_SIZE, float(TREE_CELLS))
