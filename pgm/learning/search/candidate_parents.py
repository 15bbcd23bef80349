"""Choosing the candidate parents that an order search looks at."""

import hashlib

import numpy as np
import pandas as pd

from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.knowledge import Constraints
from pgm.learning.search.edge_moves import ScoredDag


def screened(allowed: Array, dag: ScoredDag, alone: Array, width: int) -> Array:
    """Each child's `width` most promising parents, in order of position, and then -1.

    Its parents in the DAG come first, then its children, then their other parents. The rest are
    ranked by their best place on any of three lists: what they would gain beside its parents, what
    it would gain beside theirs, and what the pair gains `alone`.
    """
    size = len(allowed)
    ranks = np.full((size, size), float(size))
    for gains in (dag.gains, dag.gains.T, np.fmax(alone, alone.T)):
        order = np.argsort(np.where(allowed, -gains, np.inf), axis=1, kind="stable")
        ranks = np.minimum(ranks, np.argsort(order, axis=1))
    edges = dag.edges.astype(np.float32)
    # Reversing an edge may join two parents of a child, though neither tells of the other as yet.
    ranks[edges.T @ edges > 0] /= size
    ranks[edges @ edges > 0] /= 4  # It may also join a grandparent and its grandchild.
    ranks[dag.edges.T] /= size**2
    ranks[dag.edges] = -1
    ranks[~allowed] = np.inf
    chosen = np.argsort(ranks, axis=1, kind="stable")[:, :width]
    chosen = np.sort(np.where(np.take_along_axis(allowed, chosen, axis=1), chosen, size), axis=1)
    return np.where(chosen < size, chosen, -1)


def without_copies(table: Table, constraints: Constraints) -> Constraints:
    """Let only the first of several columns that are one another relabelled be a parent.

    No best score is lost, and the children gather on one column, not on each by chance.
    """
    firsts: dict[tuple[bytes, int], int] = {}
    allowed, required = constraints.allowed.copy(), constraints.required
    is_free = (required | required.T).sum(axis=0) == 0
    for position, (column, codes) in enumerate(zip(table.columns, table.values, strict=True)):
        if column.is_discrete and is_free[position] and column.name not in table.intervened:
            relabelled = pd.factorize(codes)[0].astype(codes.dtype)
            key = hashlib.blake2b(relabelled).digest(), len(column.states)
            first = firsts.setdefault(key, position)
            swapped = np.arange(len(allowed))
            swapped[[first, position]] = position, first
            if (
                first != position
                and (constraints.allowed[swapped][:, swapped] == constraints.allowed).all()
            ):
                allowed[:, position] = False
    return constraints.restricted(allowed)
