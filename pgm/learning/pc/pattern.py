"""What `pc` returns: a partially directed graph, which may stand for no DAG."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import networkx as nx

from pgm.core.errors import PGMError, listing
from pgm.core.types import Name
from pgm.graphs.dags import graph_of
from pgm.graphs.equivalence import PDAG
from pgm.learning.pc.evidence import Evidence
from pgm.learning.pc.orientation import Conflicts
from pgm.learning.pc.skeleton import Skeleton
from pgm.learning.structure import Structure, as_trace


class Pattern(Structure, Evidence):
    """A `Structure` found by independence tests, with its `conflicts` and the evidence.

    `p_values` has the largest p-value found for each pair of variables. The DAG comes from
    `shaped`, in which labels come before numbers where nothing says otherwise.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        pattern: PDAG,
        shaped: PDAG,
        undecided: Iterable[tuple[int, int]],
        conflicts: Conflicts,
        scoring: Callable[[nx.DiGraph], float] | None,
        search: dict[str, Any],
        notes: Iterable[str],
    ) -> None:
        names, table = skeleton.tester.table.names, skeleton.tester.source
        order = [skeleton.tester.table.position(name) for name in table.names]

        def named(parents: dict[int, set[int]]) -> dict[Name, list[Name]]:
            return {names[at]: [names[parent] for parent in sorted(parents[at])] for at in order}

        super().__init__(
            named(shaped.nearest_extension()),
            math.nan,
            trace=as_trace(("n_given", "tests", "edges"), skeleton.steps),
            search=search,
            notes=notes,
            columns=skeleton.schema,
            undecided=((names[x], names[y]) for x, y in undecided),
        )
        self.has_dag = pattern.extension() is not None or shaped.extension() is not None
        Evidence.__init__(self, skeleton, conflicts)
        self._arcs = named({at: pattern.parents[at] | pattern.neighbours[at] for at in order})
        self._scoring = scoring

    @cached_property
    def cpdag(self) -> nx.DiGraph:
        """The pattern, with no directed cycle. An undirected edge is a pair of opposite arcs."""
        return graph_of(self._arcs)

    @cached_property
    def graph(self) -> nx.DiGraph:
        """A DAG that the pattern stands for, if `has_dag`. Open edges lead to numbers."""
        if not self.has_dag:
            disputed = listing((x, y) for x, y, _ in self.conflicts)
            why = f"see the conflicts on {disputed}" if self.conflicts else "see its notes"
            raise PGMError(
                f"The tests gave a pattern that has no DAG: {why}. Use .cpdag as it is, or "
                ".nearest_dag() for a DAG with the same edges."
            )
        return graph_of(self._parents)

    @cached_property
    def score(self) -> float:
        """The score of `graph`. Higher is better."""
        if self._scoring is None:
            raise PGMError("There were no rows to score. Use pgm.score(structure, rows).")
        return self._scoring(self.graph)

    def nearest_dag(self) -> Structure:
        """A structure with the same edges and arcs and a DAG, at the cost of a few colliders."""
        if self.has_dag:
            return self
        return Structure(
            self._parents,
            math.nan if self._scoring is None else self._scoring(graph_of(self._parents)),
            trace=self._trace,
            search=self.search,
            notes=(*self.notes, "The pattern had no DAG, so the nearest one was taken."),
            columns=self.columns,
            undecided=self._undecided,
        )

    def __repr__(self) -> str:
        n_edges = self.cpdag.to_undirected().number_of_edges()
        return (
            f"Structure({len(self._parents)} variables, {n_edges} "
            f"edges, {len(self.conflicts)} conflicts{'' if self.has_dag else ', no DAG'})"
        )
