"""Which arrows of a learned graph are settled, by the rows or by prior knowledge."""

from collections.abc import Iterable, Mapping
from typing import Any

from pgm.core.labels import as_names
from pgm.core.types import Name
from pgm.graphs.equivalence import PDAG

Edge = tuple[Name, Name]
Parents = Mapping[Name, Iterable[Name]]


def informed(pattern: PDAG, knowledge: Mapping[str, Any]) -> PDAG:
    """The pattern, with the arrows that `required`, `forbidden` and `tiers` give it (Meek 1995)."""
    known = {(tail, head) for tail, head in knowledge.get("required") or ()}
    known |= {(head, tail) for tail, head in knowledge.get("forbidden") or ()}
    tiers = enumerate(knowledge.get("tiers") or ())
    levels = {name: level for level, tier in tiers for name in as_names(tier)}
    if not known and not levels:
        return pattern
    pattern = pattern.copy()
    for tail, others in pattern.neighbours.items():
        for head in list(others):
            is_later = tail in levels and head in levels and levels[tail] < levels[head]
            if is_later or (tail, head) in known:
                pattern.orient(tail, head)
    pattern.apply_meek()
    return pattern


def open_edges(
    parents: Parents, knowledge: Mapping[str, Any], undecided: Iterable[Edge] = ()
) -> tuple[Edge, ...]:
    """The arcs of a DAG that an equivalent one, which fits the knowledge too, has the other way.

    Those that the learner left `undecided` are open whatever the DAG made of them.

    >>> chain = {"A": [], "B": ["A"], "C": ["B"]}
    >>> open_edges(chain, {"tiers": [["B"], ["C"]]}), open_edges(chain, {"required": ["AB"]})
    ((('A', 'B'),), ())
    """
    pattern = informed(PDAG.class_of(parents), knowledge)
    unsure = set(map(frozenset, undecided))
    return tuple(
        (parent, child)
        for child in parents
        for parent in parents[child]
        if parent not in pattern.parents[child] or frozenset((parent, child)) in unsure
    )


def pattern_of(parents: Parents, undirected: Iterable[Edge]) -> PDAG:
    """The DAG with some of its arcs made undirected."""
    pattern = PDAG.of(parents, ((parent, child) for child in parents for parent in parents[child]))
    for edge in undirected:
        pattern.link(*edge)
    return pattern
