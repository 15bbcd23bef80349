"""Graphviz's DOT language, for drawing. It holds the graph and no probabilities."""

from typing import Any

import networkx as nx

from pgm.core.errors import PGMError
from pgm.plotting.network.emphasis import Emphasis
from pgm.plotting.network.looks import WEAK_COLOUR


def write(source: Any, weak: bool | int | None = None) -> str:
    """A networkx graph, or that of a network or a `Structure`. An open edge has no arrowhead."""
    graph = source
    if not isinstance(source, nx.Graph):
        is_learned = getattr(source, "open_edges", None) is not None
        graph = source.cpdag if is_learned else getattr(source, "graph", None)
    if not isinstance(graph, nx.Graph):
        raise PGMError(f"Expected a network or a graph, but got a {type(source).__name__}.")
    emphasis = getattr(source, "_emphasis", Emphasis())
    graph, caption = emphasis.thinned(graph, weak)
    spell = str if len(set(map(str, graph))) == len(graph) else repr  # 1 and "1" must differ
    quoted = {name: _quoted(spell(name)) for name in graph}
    kind, arrow = ("digraph", "->") if graph.is_directed() else ("graph", "--")
    lines = [f"{kind} {{", "  node [shape=box, style=rounded];"]
    lines += [f"  label={_quoted(caption)};"] if caption else []
    lines += [f"  {text};" for text in quoted.values()]
    drawn = set()
    for tail, head in graph.edges:
        if (head, tail) not in drawn:
            is_pair = graph.is_directed() and graph.has_edge(head, tail)
            looks = ["dir=none"] * is_pair
            if width := emphasis.width(tail, head):
                looks.append(f"penwidth={width}")
            if emphasis.is_weak(tail, head):
                looks += [f'color="{WEAK_COLOUR}"', "style=dashed", "constraint=false", "weight=0"]
            listed = f" [{', '.join(looks)}]" if looks else ""
            lines.append(f"  {quoted[tail]} {arrow} {quoted[head]}{listed};")
            drawn.add((tail, head))
    return "\n".join(lines) + "\n}\n"


def _quoted(text: str) -> str:
    """Graphviz reads backslashes and entities in a label, so both are escaped."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + "".join(c if c.isprintable() else f"&#{ord(c)};" for c in escaped) + '"'
