"""Checking and ordering directed acyclic graphs."""

import heapq
from collections.abc import Iterable, Mapping
from typing import Any

import networkx as nx

from pgm.core.errors import PGMError, check_choice
from pgm.core.labels import as_names
from pgm.core.types import Name


def topological_order(parents: Mapping[Name, Iterable[Name]]) -> list[Name]:
    """The names with parents first, and otherwise as listed. A cycle is an error that shows it."""
    names = list(parents)
    children: dict[Name, list[int]] = {name: [] for name in names}
    waiting = [0] * len(names)
    for position, name in enumerate(names):
        for parent in parents[name]:
            children[parent].append(position)
            waiting[position] += 1
    ready = [position for position, count in enumerate(waiting) if not count]
    order = []
    while ready:
        order.append(names[heapq.heappop(ready)])
        for child in children[order[-1]]:
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, child)
    if len(order) < len(names):
        cycle = [parent for parent, _ in nx.find_cycle(graph_of(parents))]
        path = " -> ".join(map(repr, [*cycle, cycle[0]]))
        raise PGMError(f"The graph has a cycle: {path}. Remove or reverse one of these edges.")
    return order


def graph_of(parents: Mapping[Name, Iterable[Name]]) -> nx.DiGraph:
    """The frozen graph in which each name has these parents."""
    graph = nx.DiGraph()
    graph.add_nodes_from(parents)
    graph.add_edges_from((parent, name) for name in parents for parent in parents[name])
    return nx.freeze(graph)


def graph_in(source: Any) -> nx.Graph:
    """A networkx graph as it is, that of a `Structure` or a network, or one of a list of edges."""
    if isinstance(source, nx.Graph):
        return source
    return source.graph if hasattr(source, "graph") else nx.DiGraph(as_edges("graph", source))


def as_dag(graph: Any) -> nx.DiGraph:
    """An acyclic DiGraph from a DiGraph, a list of edges, a `Structure` or a network."""
    graph = graph_in(graph)
    if not graph.is_directed():
        raise PGMError("The graph must be directed: pass a networkx.DiGraph or a list of edges.")
    topological_order(graph.pred)
    return graph


def nodes_in(graph: nx.Graph, names: Any) -> list[Name]:
    """One name, several or None as a list. A name that the graph lacks is an error."""
    listed = [] if names is None else [names] if names in graph else as_names(names)
    for name in listed:
        check_choice("variable", name, graph)
    return listed


def observed_in(graph: nx.Graph, hidden: Any) -> list[Name]:
    """The graph's variables that are not `hidden`."""
    unseen = set(nodes_in(graph, hidden))
    if unseen and len(unseen) == len(graph):
        raise PGMError("Every variable is hidden. Leave some to be seen.")
    return [name for name in graph if name not in unseen]


def as_edges(what: str, edges: Any) -> list[tuple[Name, Name]]:
    """A list of (parent, child) pairs; `what` names the argument in the error."""
    if isinstance(edges, str) or not isinstance(edges, Iterable):
        raise PGMError(f"{what} must be a list of (parent, child) pairs, not {edges!r}.")
    pairs = []
    for edge in edges.itertuples(index=False) if hasattr(edges, "itertuples") else edges:
        if isinstance(edge, str) or not hasattr(edge, "__len__") or len(edge) != 2:
            raise PGMError(f"{what} must be a list of (parent, child) pairs, but has {edge!r}.")
        pairs.append((edge[0], edge[1]))
    return pairs
