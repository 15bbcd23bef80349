"""Prior knowledge about edges, checked once and shared by every structure learner.

Parameters
----------
required
    Edges to keep, as (parent, child) pairs.
forbidden
    Edges to rule out, as (parent, child) pairs.
tiers
    Lists of names, earliest first. No edge points into an earlier tier.
max_parents
    The most parents that a variable may have.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict

import numpy as np

from pgm.core.errors import PGMError, check_count
from pgm.core.labels import as_names
from pgm.core.memory import require_memory
from pgm.core.options import glossary
from pgm.core.types import Array, Name
from pgm.data.table import Table
from pgm.graphs.dags import as_edges, topological_order
from pgm.graphs.equivalence import PDAG, Node

Edges = Iterable[tuple[Name, Name]]

KNOWLEDGE = glossary(__doc__)
_BYTES_PER_PAIR = 12  # in the matrices of edges that any search keeps


class EdgeOptions(TypedDict, total=False):
    """The keywords that say what is known of edges."""

    required: Edges | None
    forbidden: Edges | None
    tiers: Iterable[Iterable[Name]] | None


class ConstraintOptions(EdgeOptions, total=False):
    """The keywords of `Constraints.of`, which every learner of DAGs takes."""

    max_parents: int | None


@dataclass(frozen=True, eq=False)
class Constraints:
    """Which edges a graph may and must have. Matrices are indexed [child, parent], like `names`."""

    names: tuple[Name, ...]
    allowed: Array
    required: Array
    max_parents: int

    @classmethod
    def of(
        cls,
        table: Table,
        required: Edges | None = None,
        forbidden: Edges | None = None,
        tiers: Iterable[Iterable[Name]] | None = None,
        max_parents: int | None = None,
    ) -> Self:
        """Check the knowledge against the table and against itself.

        No edge leads from a later tier to an earlier one. A variable in no tier is free.
        """
        size = len(table.names)
        require_room(size)
        bans = {"is a cycle": np.eye(size, dtype=bool)}
        if forbidden is not None:
            absent = {column.name for column in table.left_out}
            pairs = [pair for pair in as_edges("forbidden", forbidden) if absent.isdisjoint(pair)]
            bans["is also forbidden"] = edge_matrix(table, pairs)
        if tiers is not None:
            levels = _tier_levels(table, tiers)
            bans["leads from a later tier to an earlier one"] = levels[:, None] < levels
        limit = size if max_parents is None else check_count("max_parents", max_parents)
        needed = edge_matrix(table, () if required is None else as_edges("required", required))
        constraints = cls(table.names, ~np.logical_or.reduce(list(bans.values())), needed, limit)
        if required is not None:
            for reason, banned in bans.items():
                constraints._refuse_any(needed & banned, "The required edge", reason)
            constraints.check(needed, "The required")
        return constraints

    def check(self, edges: Array, whose: str) -> None:
        """Refuse a graph that has a banned edge, too many parents or a cycle."""
        self._refuse_any(edges & ~self.allowed, f"{whose} edge", "is ruled out by the constraints")
        for child in np.flatnonzero(edges.sum(axis=1) > self.max_parents):
            raise PGMError(
                f"{whose} edges give {self.names[child]!r} {edges[child].sum()} parents, but "
                f"max_parents is {self.max_parents}."
            )
        try:
            topological_order(parents_by_name(self.names, edges))
        except PGMError as cycle:
            raise PGMError(f"{whose} edges cannot all hold. {cycle}") from None

    def restricted(self, allowed: Array) -> Self:
        """These constraints with only the `allowed` edges left. Required ones stay."""
        left = self.allowed & allowed | self.required
        # A wide table has no room for a needless copy.
        return self if np.array_equal(left, self.allowed) else replace(self, allowed=left)

    def conditional_gaussian(self, table: Table) -> Self:
        """These constraints with each edge from a number to a label allowed the other way instead.

        A search under them may break the knowledge, so `ContinuousCauses.known` must follow it.
        """
        causes = continuous_causes(table)
        allowed = self.allowed & ~causes | (self.allowed & causes).T
        return replace(self, allowed=allowed, required=self.required & ~causes)

    def nearest(self, edges: Array) -> Array:
        """The required edges, and as many of a DAG's `edges` as can stand beside them."""
        kept = edges & self.allowed & ~self.required
        room = self.max_parents - self.required.sum(axis=1)
        for child in np.flatnonzero(kept.sum(axis=1) > room).tolist():
            kept[child] &= kept[child].cumsum() <= room[child]
        if (self.required & ~edges).any():
            graph = as_pdag(self.required)
            for child, parent in cells_of(kept):
                if graph.reaches(child, parent):
                    kept[child, parent] = False
                else:
                    graph.orient(parent, child)
        return kept | self.required

    def _refuse_any(self, edges: Array, subject: str, reason: str) -> None:
        for child, parent in np.argwhere(edges):
            raise PGMError(f"{subject} {self.names[parent]!r} -> {self.names[child]!r} {reason}.")


def require_room(size: int, n_bytes: float = 0) -> None:
    """Refuse a search over `size` variables if its matrices, and `n_bytes` more, would not fit."""
    what = f"A search over {size} variables"
    require_memory(_BYTES_PER_PAIR * size**2 + n_bytes, what, "Use fewer columns.")


def continuous_causes(table: Table) -> Array:
    """Every edge from a number to a label, as a matrix indexed [child, parent]."""
    discrete = np.array([column.is_discrete for column in table.columns])
    return discrete[:, None] & ~discrete


def edge_matrix(table: Table, edges: Edges) -> Array:
    """(parent, child) pairs of names as a matrix indexed [child, parent]."""
    matrix = np.zeros((len(table.names),) * 2, bool)
    for parent, child in edges:
        matrix[table.position(child), table.position(parent)] = True
    return matrix


def cells_of(edges: Array) -> list[tuple[int, int]]:
    """The (child, parent) of each edge, in order. `np.argwhere` is far slower at this."""
    return [divmod(cell, len(edges)) for cell in np.flatnonzero(edges).tolist()]


def parents_by_name(names: Sequence[Node], edges: Array) -> dict[Node, list[Node]]:
    """A matrix indexed [child, parent] as each name's parents."""
    parents: dict[Name, list[Name]] = {name: [] for name in names}
    for child, parent in cells_of(edges):
        parents[names[child]].append(names[parent])
    return parents


def as_pdag(edges: Array) -> PDAG:
    """A matrix indexed [child, parent] as a graph on its positions."""
    return PDAG.of(range(len(edges)), (cell[::-1] for cell in cells_of(edges)))


def _tier_levels(table: Table, tiers: Any) -> Array:
    """Each variable's tier, or NaN, which is neither earlier nor later than any."""
    if isinstance(tiers, str | set | dict) or not isinstance(tiers, Iterable):
        raise PGMError(f"tiers must be a list of lists of names, earliest first, not {tiers!r}.")
    absent = {column.name for column in table.left_out}
    levels = np.full(len(table.names), np.nan)
    for level, tier in enumerate(tiers):
        for name in as_names(tier):
            if name not in absent:
                if levels[table.position(name)] < level:
                    raise PGMError(f"{name!r} is in two tiers. Keep it in one.")
                levels[table.position(name)] = level
    return levels
