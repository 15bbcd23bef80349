"""Markov equivalence: CPDAGs, Meek's rules, and extending a partially directed graph to a DAG."""

import heapq
from collections import deque
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import networkx as nx

from pgm.core.errors import PGMError
from pgm.graphs.dags import graph_in, graph_of, topological_order

Node = Any  # a name, or a column's position
Triple = tuple[Node, Node, Node]  # a path of two edges whose ends are not joined

_MOST_COUNTED = 16  # With more edges, a node's new colliders are bounded and not counted.


@dataclass
class PDAG:
    """A mutable, partially directed graph, as three sets for each node.

    Ties are broken by the order of the nodes, never by the order of a set.

    >>> chain = PDAG.class_of({0: [], 1: [0], 2: [1]})
    >>> chain.neighbours[1]
    {0, 2}
    >>> chain.orient(2, 1)
    >>> chain.apply_meek()
    >>> chain.extension()
    {0: {1}, 1: {2}, 2: set()}
    """

    parents: dict[Node, set[Node]]
    children: dict[Node, set[Node]]
    neighbours: dict[Node, set[Node]]  # the other ends of undirected edges

    @classmethod
    def of(cls, nodes: Iterable[Node], arcs: Iterable[tuple[Node, Node]] = ()) -> Self:
        """The graph with these arcs, of which two opposite ones are an undirected edge."""
        nodes = list(nodes)
        graph = cls(*({node: set() for node in nodes} for _ in range(3)))
        for tail, head in arcs:
            if head in graph.parents[tail]:
                graph.link(tail, head)
            elif head not in graph.neighbours[tail]:
                graph.parents[head].add(tail)
                graph.children[tail].add(head)
        return graph

    @classmethod
    def class_of(cls, parents: Mapping[Node, Iterable[Node]]) -> Self:
        """The CPDAG of the DAG in which each node has these parents (Chickering 1995)."""
        families = {node: set(parents[node]) for node in parents}
        graph = cls.of(families)
        for node in topological_order(families):
            if families[node]:
                compelled = graph.parents[node] = graph.compelled(node, families)
                for parent in compelled:
                    graph.children[parent].add(node)
                for parent in families[node] - compelled:
                    graph.neighbours[parent].add(node)
                    graph.neighbours[node].add(parent)
        return graph

    def compelled(self, node: Node, families: Mapping[Node, set[Node]]) -> set[Node]:
        """A node's parents in a DAG's CPDAG, once this graph is right for its ancestors."""
        family = families[node]
        for last in family:
            if len(family - families[last]) == 1 and self.parents[last] <= family:
                return set(self.parents[last])
        return set(family)

    def among(self, nodes: Iterable[Node]) -> Self:
        """The graph on these nodes alone, in this order."""
        kept = set(nodes := list(nodes))
        sides = self.parents, self.children, self.neighbours
        return type(self)(*({node: side[node] & kept for node in nodes} for side in sides))

    def copy(self) -> Self:
        """A graph that can be changed without changing this one."""
        sides = self.parents, self.children, self.neighbours
        return type(self)(*({node: set(side[node]) for node in side} for side in sides))

    def adjacent(self, node: Node) -> set[Node]:
        """The nodes joined to `node` by an edge of either kind."""
        return self.parents[node] | self.children[node] | self.neighbours[node]

    def joined(self, a: Node, b: Node) -> bool:
        """Whether there is an edge of either kind between two nodes."""
        return b in self.neighbours[a] or b in self.parents[a] or b in self.children[a]

    def remove(self, a: Node, b: Node) -> None:
        """Remove whatever edge joins two nodes."""
        for side in (self.parents, self.children, self.neighbours):
            side[a].discard(b)
            side[b].discard(a)

    def orient(self, tail: Node, head: Node) -> None:
        """Join two nodes by an arc, in place of any edge they had."""
        self.remove(tail, head)
        self.parents[head].add(tail)
        self.children[tail].add(head)

    def link(self, a: Node, b: Node) -> None:
        """Join two nodes by an undirected edge, in place of any edge they had."""
        self.remove(a, b)
        self.neighbours[a].add(b)
        self.neighbours[b].add(a)

    def arcs(self) -> Iterator[tuple[Node, Node]]:
        """Every arc, with an undirected edge as two, in no fixed order."""
        for side in (self.parents, self.neighbours):
            yield from ((tail, head) for head in side for tail in side[head])

    def to_graph(self) -> nx.DiGraph:
        """A frozen DiGraph, in which an undirected edge is a pair of opposite arcs."""
        rank = self._ranks().__getitem__
        return graph_of(
            {n: sorted(self.parents[n] | self.neighbours[n], key=rank) for n in self.parents}
        )

    def reaches(self, source: Node, target: Node) -> bool:
        """Whether a path of arcs leads from `source` to `target`."""
        seen, frontier = {source}, [source]
        while frontier and target not in seen:
            fresh = self.children[frontier.pop()] - seen
            seen |= fresh
            frontier += fresh
        return target in seen

    def is_forced(self, tail: Node, head: Node, unsure: Container[Triple] = ()) -> bool:
        """Whether one of Meek's four rules turns the edge `tail` - `head` into `tail` -> `head`."""

        def cannot_collide(a: Node, b: Node) -> bool:
            return not self.joined(a, b) and (a, tail, b) not in unsure

        if any(cannot_collide(parent, head) for parent in self.parents[tail]):
            return True
        if not self.children[tail].isdisjoint(self.parents[head]):
            return True
        between = self.neighbours[tail] & self.parents[head]
        return any(cannot_collide(a, b) for a, b in combinations(between, 2)) or any(
            self.joined(far, tail) and cannot_collide(far, head)
            for near in between
            for far in self.parents[near]
        )

    def apply_meek(self, unsure: Container[Triple] = ()) -> None:
        """Orient every edge that Meek's rules force.

        `unsure` holds, both ways round, the triples that may or may not be colliders. In a graph
        with no extension the rules can contradict each other. An edge that they force both ways,
        or into a directed cycle, stays undirected.
        """
        rank = self._ranks().__getitem__
        waiting = deque(node for node in self.neighbours if self.neighbours[node])
        while waiting:
            tail = waiting.popleft()
            for head in sorted(self.neighbours[tail], key=rank):
                if not self.is_forced(tail, head, unsure) or self.is_forced(head, tail, unsure):
                    continue
                if not self.reaches(head, tail):
                    self.orient(tail, head)
                    near = {tail, head} | self.neighbours[tail] | self.neighbours[head]
                    waiting += sorted(near, key=rank)

    def extension(self) -> dict[Node, set[Node]] | None:
        """Each node's parents in a DAG with these edges, arcs and colliders, if there is one.

        Dor and Tarsi's method. Where there is a choice, arcs point to later nodes.
        """
        parents = self._remove_sinks(add_colliders=False)
        return parents if len(parents) == len(self.parents) else None

    def nearest_extension(self) -> dict[Node, set[Node]]:
        """`extension`, with a few new colliders if it needs them. The arcs must have no cycle."""
        return self._remove_sinks(add_colliders=True)

    def _remove_sinks(self, add_colliders: bool) -> dict[Node, set[Node]]:
        rest, rank, nodes = self.copy(), self._ranks(), list(self.parents)
        parents: dict[Node, set[Node]] = {}
        costs: dict[Node, int] = {}

        def cost(sink: Node) -> int:
            if sink not in costs:
                degree = len(rest.parents[sink]) + len(rest.neighbours[sink])
                is_hub = degree > _MOST_COUNTED
                costs[sink] = degree**2 if is_hub else len(set(rest._new_colliders(sink)))
            return costs[sink]

        waiting = sorted(-rank[node] for node in nodes if not rest.children[node])
        while waiting or (add_colliders and len(parents) < len(nodes)):
            if waiting:
                node = nodes[-heapq.heappop(waiting)]
                if node in parents or rest.children[node] or any(rest._new_colliders(node)):
                    continue
            else:
                sinks = (n for n in reversed(nodes) if n not in parents and not rest.children[n])
                node = min(sinks, key=cost)
            parents[node] = rest.adjacent(node)
            for other in parents[node]:
                rest.remove(node, other)
                costs.pop(other, None)
                heapq.heappush(waiting, -rank[other])
        return {node: parents[node] for node in nodes if node in parents}

    def _new_colliders(self, node: Node) -> Iterator[frozenset[Node]]:
        """The pairs that would come to collide at `node` if all its edges pointed to it."""
        return (
            frozenset((neighbour, other))
            for neighbour in self.neighbours[node]
            for side in (self.neighbours, self.parents)
            for other in side[node]
            if other != neighbour and not self.joined(neighbour, other)
        )

    def _ranks(self) -> dict[Node, int]:
        return {node: place for place, node in enumerate(self.parents)}


def unshielded_triples(neighbours: Mapping[Node, Collection[Node]]) -> Iterator[Triple]:
    """Each path of two edges whose ends are not joined, one way round."""
    joined = {node: set(own) for node, own in neighbours.items()}
    for middle, own in neighbours.items():
        yield from ((x, middle, y) for x, y in combinations(own, 2) if y not in joined[x])


def as_digraph(graph: Any) -> nx.DiGraph:
    """A DiGraph, perhaps with opposite arcs, from a graph, edges, a network or a `Structure`."""
    # Only a pattern may have no DAG. Others' `cpdag` holds knowledge and doubts besides the class.
    graph = graph.cpdag if hasattr(graph, "has_dag") else graph_in(graph)
    for node in nx.nodes_with_selfloops(graph):
        raise PGMError(f"The graph has an edge from {node!r} to itself. Remove it.")
    return graph if type(graph) is nx.DiGraph else nx.DiGraph(graph)


def equivalence_class(graph: nx.DiGraph) -> PDAG:
    """The CPDAG of a DAG, or of a partially directed graph. One with no DAG stays as it is."""
    if not any(graph.has_edge(head, tail) for tail, head in graph.edges):
        return PDAG.class_of(graph.pred)
    pattern = PDAG.of(graph, graph.edges)
    parents = pattern.extension()
    return pattern if parents is None else PDAG.class_of(parents)


def cpdag(graph: Any) -> nx.DiGraph:
    """The class of DAGs with the same independences as `graph`.

    Parameters
    ----------
    graph
        A networkx graph, a list of edges, a network or a `Structure`.

    Returns
    -------
    networkx.DiGraph
        Frozen. An edge on whose direction the DAGs disagree is a pair of opposite arcs.

    >>> sorted(cpdag([("A", "B"), ("B", "C")]).edges)
    [('A', 'B'), ('B', 'A'), ('B', 'C'), ('C', 'B')]
    >>> sorted(cpdag([("A", "B"), ("C", "B")]).edges)
    [('A', 'B'), ('C', 'B')]
    """
    return equivalence_class(as_digraph(graph)).to_graph()
