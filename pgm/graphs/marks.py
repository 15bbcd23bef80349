"""Graphs with a mark at each end of an edge: the form of MAGs and PAGs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from pgm.core.errors import PGMError, check_choice
from pgm.core.labels import sort_key
from pgm.graphs.equivalence import Node

TAIL, CIRCLE, ARROW = "-", "o", ">"
End = tuple[Node, Node]  # the first node's end of its edge to the second
MarkedEdge = tuple[Node, str, Node]  # such as ("A", "o->", "B")


@dataclass
class Marks:
    """A mutable graph in which `at[a][b]` is the mark at `a` on its edge to `b`.

    An arrowhead says that `a` is no ancestor of `b`, a tail that it is one, and a circle nothing.
    There is no selection bias, so a tail always faces an arrowhead.

    >>> graph = Marks.of("AB", ["AB"])
    >>> graph.at["A"]["B"] = ARROW
    >>> graph.edges()
    [('B', 'o->', 'A')]
    """

    at: dict[Node, dict[Node, str]]

    @classmethod
    def of(cls, nodes: Iterable[Node], pairs: Iterable[Iterable[Node]]) -> Self:
        """The graph with these edges, and a circle at every end."""
        graph = cls({node: {} for node in nodes})
        for a, b in pairs:
            graph.at[a][b] = graph.at[b][a] = CIRCLE
        return graph

    @classmethod
    def written(cls, edges: Iterable[MarkedEdge]) -> Self:
        """The graph that has these `edges`."""
        graph = cls({})
        for a, mark, b in edges:
            check_choice("mark", mark, ("-->", "o->", "o-o", "<->"))
            if a == b or b in graph.at.get(a, ()):
                raise PGMError(f"The edge {a!r} {mark} {b!r} is a loop or a repeat. Remove it.")
            graph.at.setdefault(a, {})[b] = mark[0].replace("<", ARROW)
            graph.at.setdefault(b, {})[a] = mark[-1]
        return graph

    def ends(self, mark: str) -> Iterator[End]:
        """Every end that has this mark."""
        return ((a, b) for a, own in self.at.items() for b in own if own[b] == mark)

    def into(self, node: Node) -> list[Node]:
        """The nodes whose edges have an arrowhead at `node`."""
        return [other for other, mark in self.at[node].items() if mark == ARROW]

    def parents(self, node: Node) -> set[Node]:
        """The nodes whose edges to `node` start with a tail."""
        return {other for other in self.at[node] if self.at[other][node] == TAIL}

    def edges(self) -> list[MarkedEdge]:
        """Each edge once, sorted, and written as "-->", "o->", "o-o" or "<->"."""
        order = TAIL + CIRCLE + ARROW
        return [
            (a, f"{near.replace(ARROW, '<')}-{far}", b)
            for a in sorted(self.at, key=sort_key)
            for b in sorted(self.at[a], key=sort_key)
            for near, far in [(self.at[a][b], self.at[b][a])]
            if (order.index(near), sort_key(a)) < (order.index(far), sort_key(b))
        ]
