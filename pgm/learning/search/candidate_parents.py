"""Choosing the candidate parents that an order search looks at."""

import hashlib
import itertools

import numpy as np
import pandas as pd

from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.knowledge import Constraints, parents_by_name
from pgm.learning.search.edge_moves import ScoredDag


def screened(dag: ScoredDag, alone: Array, width: int) -> Array:
    """Each child's `width` most promising parents, in order of position, and then -1.

    Its parents in the DAG come first, then its children, then their other parents. The rest are
    ranked by their best place on any of three lists: what they would gain beside its parents, what
    it would gain beside theirs, and what the pair gains `alone`, laid out like the gains.
    """
    size, listed = len(dag.edges), dag.candidates
    children = np.arange(size)[:, None]
    keys = (children * (size + 1) + listed).ravel()

    def places(heads: Array, tails: Array) -> Array:
        """In the flattened rows. An edge that is not allowed gets the last, which is never used."""
        wanted = heads * np.int64(size + 1) + tails
        found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        return np.where(keys[found] == wanted, found, -1)

    opposite, ranks = places(listed, children), np.full(listed.shape, float(size))
    for gains in (dag.gains, dag.gains.take(opposite), np.fmax(alone, alone.take(opposite))):
        order = np.argsort(-gains, axis=1, kind="stable")
        ranks[children, order] = np.minimum(ranks[children, order], np.arange(listed.shape[1]))
    arcs, spouses, grandparents = relatives(dag.edges)
    # Reversing an edge may join two parents of a child, though neither tells of the other as yet.
    ranks.ravel()[places(*spouses)] /= size
    ranks.ravel()[places(*grandparents)] /= 4  # It may also join a grandparent and its grandchild.
    ranks.ravel()[places(*arcs[::-1])] /= size**2
    ranks.ravel()[places(*arcs)] = -1
    ranks[listed == size] = np.inf
    chosen = np.sort(listed[children, np.argsort(ranks, axis=1, kind="stable")[:, :width]], axis=1)
    return np.where(chosen < size, chosen, -1).astype(np.int64)


def relatives(edges: Array) -> list[Array]:
    """Variables with their parents, their spouses and their grandparents: each as two rows."""
    parents = parents_by_name(range(len(edges)), edges)
    arcs = [(child, parent) for child, own in parents.items() for parent in own]
    spouses = [pair for own in parents.values() for pair in itertools.permutations(own, 2)]
    grandparents = [(child, far) for child, parent in arcs for far in parents[parent]]
    return [np.array(own, np.int64).reshape(-1, 2).T for own in (arcs, spouses, grandparents)]


def without_copies(table: Table, constraints: Constraints) -> Constraints:
    """Let only the first of several columns that are one another relabelled be a parent.

    No best score is lost, and the children gather on one column, not on each by chance.
    """
    firsts: dict[tuple[bytes, int], int] = {}
    allowed, required, copies = constraints.allowed, constraints.required, []
    is_free: Array = ~np.logical_or(required.any(axis=0), required.any(axis=1))
    for position, (column, codes) in enumerate(zip(table.columns, table.values, strict=True)):
        if column.is_discrete and is_free[position] and column.name not in table.intervened:
            relabelled = pd.factorize(codes)[0].astype(codes.dtype)
            key = hashlib.blake2b(relabelled).digest(), len(column.states)
            if (first := firsts.setdefault(key, position)) != position:
                swapped = np.arange(len(allowed))
                swapped[[first, position]] = position, first
                if all(
                    (own[first, swapped] == own[position]).all() for own in (allowed, allowed.T)
                ):
                    copies.append(position)
    if not copies:
        return constraints
    return constraints.restricted(~np.isin(np.arange(len(allowed)), copies))
