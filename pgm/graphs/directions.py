"""Which arrows of a learned graph are settled, by the rows or by prior knowledge."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pgm.core.labels import as_names
from pgm.core.types import Name
from pgm.graphs.equivalence import PDAG

Edge = tuple[Name, Name]
Parents = Mapping[Name, Iterable[Name]]


def ruled_out(knowledge: Mapping[str, Any]) -> Callable[[Name, Name], bool]:
    """A test of whether `required`, `forbidden` or `tiers` bars the arc from a tail to a head."""
    barred = {(head, tail) for tail, head in knowledge.get("required") or ()}
    barred |= {(tail, head) for tail, head in knowledge.get("forbidden") or ()}
    tiers = enumerate(knowledge.get("tiers") or ())
    levels = {name: level for level, tier in tiers for name in as_names(tier)}
    return lambda tail, head: (
        (tail, head) in barred or levels.get(tail, -1) > levels.get(head, math.inf)
    )


def told_apart(set_together: Iterable[Iterable[Name]]) -> Callable[[Name, Name], bool]:
    """A test of whether some experiment set one of two variables and not the other."""
    groups = {name: number for number, names in enumerate(set_together) for name in names}
    return lambda first, second: groups.get(first) != groups.get(second)


def with_experiments(knowledge: Mapping[str, Any], directed: Iterable[Edge]) -> dict[str, Any]:
    """The knowledge, which also requires the arcs that experiments direct.

    That narrows a DAG's class to the interventional one (Hauser and Bühlmann 2012).
    """
    return {**knowledge, "required": [*(knowledge.get("required") or ()), *directed]}


def informed(pattern: PDAG, knowledge: Mapping[str, Any]) -> PDAG:
    """The pattern, with the arrows that `required`, `forbidden` and `tiers` give it (Meek 1995)."""
    if not any(map(knowledge.get, ("required", "forbidden", "tiers"))):
        return pattern
    pattern, is_ruled_out = pattern.copy(), ruled_out(knowledge)
    for tail, others in pattern.neighbours.items():
        for head in list(others):
            if is_ruled_out(head, tail):
                pattern.orient(tail, head)
    pattern.apply_meek()
    return pattern


def open_edges(
    parents: Parents, knowledge: Mapping[str, Any], undecided: Iterable[Edge] = ()
) -> tuple[Edge, ...]:
    """The arcs of a DAG that an equivalent one, which fits the knowledge too, has the other way.

    Those that the learner left `undecided` are open whatever the DAG made of them, and they settle
    no others.

    >>> chain = {"A": [], "B": ["A"], "C": ["B"]}
    >>> open_edges(chain, {"tiers": [["B"], ["C"]]}), open_edges(chain, {"required": ["AB"]})
    ((('A', 'B'),), ())
    """
    dags = [parents]
    if unsure := set(map(frozenset, undecided)):
        dags.append(
            {x: [y for y in parents[x] if frozenset((x, y)) not in unsure] for x in parents}
        )
    patterns = [informed(PDAG.class_of(dag), knowledge) for dag in dags]
    return tuple(
        (parent, child)
        for child in parents
        for parent in parents[child]
        if any(parent not in pattern.parents[child] for pattern in patterns)
    )


def open_beside_weak(
    parents: Parents, weak: Iterable[Edge], knowledge: Mapping[str, Any], undecided: Iterable[Edge]
) -> tuple[Edge, ...]:
    """The open arcs of a DAG, some of whose edges are `weak`, and were pointed as was cheapest.

    Whether such an edge makes a collider says nothing. It can still shield one.

    >>> open_beside_weak({"A": [], "B": [], "C": ["A", "B"]}, ["BC"], {}, [])
    (('A', 'C'), ('B', 'C'))
    """
    arcs = [(parent, child) for child in parents for parent in parents[child]]
    pattern, is_ruled_out = pattern_of(parents, arcs), ruled_out(knowledge)
    weak, undecided = {(tail, head) for tail, head in weak}, set(undecided)
    doubted = weak | undecided
    for child in parents:
        main = [own for own in parents[child] if (own, child) not in doubted]
        for first, second in itertools.combinations(main, 2):
            if not pattern.joined(first, second):
                pattern.orient(first, child)
                pattern.orient(second, child)
    for tail, head in arcs:
        if is_ruled_out(head, tail):
            pattern.orient(tail, head)
    ends = [*weak, *((head, tail) for tail, head in weak)]
    unsure = {(far, near, other) for far, near in ends for other in pattern.adjacent(near)}
    pattern.apply_meek(unsure | {triple[::-1] for triple in unsure})
    return tuple(arc for arc in arcs if arc in undecided or arc[0] not in pattern.parents[arc[1]])


def pattern_of(parents: Parents, undirected: Iterable[Edge]) -> PDAG:
    """The DAG with some of its arcs made undirected."""
    pattern = PDAG.of(parents, ((parent, child) for child in parents for parent in parents[child]))
    for edge in undirected:
        pattern.link(*edge)
    return pattern
