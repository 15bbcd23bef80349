"""Bringing two graphs to PAGs of the same variables, so that their marks can be compared."""

from typing import Any

import networkx as nx
import pandas as pd

from pgm.core.errors import PGMError, listing
from pgm.core.labels import sort_key
from pgm.core.types import Name
from pgm.graphs.dags import graph_of, is_whole, require_same_variables, topological_order
from pgm.graphs.equivalence import as_digraph, equivalence_class
from pgm.graphs.marks import MarkedEdge, Marks
from pgm.graphs.projection import pag_of


def marks_in(source: Any) -> Marks | None:
    """The marks of a PAG or of a table like its `edges`, and None for any other graph."""
    if isinstance(source, pd.DataFrame) and list(source) == ["source", "mark", "target"]:
        return Marks.written(source.itertuples(index=False))
    marks = getattr(source, "marks", source)
    return marks if isinstance(marks, Marks) else None


def as_pags(learned: Any, truth: Any, equivalence: bool) -> list[Marks] | None:
    """Both graphs as PAGs, if either is one. The truth's other variables are the hidden ones."""
    found, true = marks_in(learned), marks_in(truth)
    if found is None and true is None:
        return None
    if not equivalence:
        raise PGMError("A PAG is a class of graphs, with no arcs as drawn. Use equivalence=True.")
    found = found or pag_of(_member(learned))
    if true is None:
        dag = _member(truth)
        hidden = [name for name in dag if name not in found.at]
        if hidden and not is_whole(learned):
            raise PGMError(
                f"A table of edges cannot say if {listing(hidden)} were hidden or had no edge. "
                "Compare it with the true PAG: pgm.fci(truth, test='oracle', hidden=...)."
            )
        true = pag_of(dag, hidden)
    require_same_variables(learned, found.at, truth, true.at)
    return [found, true]


def edges_by_pair(graph: Marks) -> dict[frozenset[Name], MarkedEdge]:
    """Each edge, under its two ends."""
    return {frozenset(edge[::2]): edge for edge in graph.edges()}


def _member(graph: Any) -> nx.DiGraph:
    """A DAG of the graph's class, or else the nearest one."""
    arcs = as_digraph(graph)
    ordered = nx.empty_graph(sorted(arcs, key=sort_key), nx.DiGraph)
    ordered.add_edges_from(arcs.edges)
    pattern = equivalence_class(ordered)
    topological_order(pattern.parents)
    return graph_of(pattern.nearest_extension())
