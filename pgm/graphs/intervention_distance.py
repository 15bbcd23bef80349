"""The structural intervention distance (Peters and Buhlmann, 2015)."""

import math
from collections.abc import Mapping, Sequence, Set

import networkx as nx

from pgm.core.labels import sort_key
from pgm.core.types import Name
from pgm.graphs.dags import graph_of, topological_order
from pgm.graphs.equivalence import PDAG

Parents = Mapping[Name, Set[Name]]

_SIGHT = 4  # how many edges away two variables may first differ


def intervention_distance(learned: nx.DiGraph, truth: nx.DiGraph) -> float:
    """How many effects of one variable on another the learned graph gets wrong. NaN for a cycle.

    Undirected edges follow the other graph's order, as far as their class allows.

    >>> intervention_distance(nx.DiGraph(["BA"]), nx.DiGraph(["AB"]))
    2
    >>> intervention_distance(nx.DiGraph(["BA", "AB"]), nx.DiGraph(["AB"]))
    0
    """
    names = sorted({*learned, *truth}, key=sort_key)
    for graph in (learned, truth):
        if not nx.is_directed_acyclic_graph(graph_of(PDAG.of(names, graph.edges).parents)):
            return math.nan
    names = _by_place(names, learned, truth)
    true = _following(truth, topological_order(_following(learned, names)))
    order = topological_order({name: true[name] for name in names})
    return _wrong_pairs(_following(learned, order), true, order)


def _by_place(names: list[Name], *graphs: nx.DiGraph) -> list[Name]:
    """The names sorted by their surroundings, so that spelling does not point an open edge."""
    sides = [side for graph in graphs for side in (graph.pred, graph.succ)]
    colours = dict.fromkeys(names, 0)
    for _ in range(_SIGHT):
        views = {
            name: tuple(tuple(sorted(colours[own] for own in side.get(name, ()))) for side in sides)
            for name in names
        }
        ranks = {view: rank for rank, view in enumerate(sorted(set(views.values())))}
        colours = {name: ranks[views[name]] for name in names}
    return sorted(names, key=colours.__getitem__)


def _following(graph: nx.DiGraph, order: Sequence[Name]) -> Parents:
    return PDAG.of(order, graph.edges).nearest_extension()


def _wrong_pairs(learned: Parents, true: Parents, order: Sequence[Name]) -> int:
    """Adjusting for a treatment's learned parents fails where they block a causal walk from it, or
    leave any other walk open (Henckel, Wurtzen and Weichwald, 2024).

    All the treatments walk at once: each number here is a set of them, as bits.
    """
    own = {name: 1 << place for place, name in enumerate(order)}
    adjusting, causal, blocked, down, up = (dict.fromkeys(order, 0) for _ in range(5))
    for name in order:
        for parent in learned[name]:
            adjusting[parent] |= own[name]
    for name in order:
        for parent in true[name]:
            causal[name] |= own[parent] | causal[parent] & ~adjusting[parent]
            blocked[name] |= blocked[parent] | causal[parent] & adjusting[parent]
    before = None
    while before != down:
        before = dict(down)
        for name in reversed(order):
            turning = (down[name] | causal[name]) & adjusting[name]
            rising = own[name] | turning | up[name] & ~adjusting[name]
            for parent in true[name]:
                up[parent] |= rising & ~own[parent]
        for name in order:
            for parent in true[name]:
                down[name] |= (up[parent] | down[parent]) & ~adjusting[parent] & ~own[name]
    n_wrong = 0
    for name in order:
        denied = causal[name] & adjusting[name]  # A learned parent is taken to feel no effect.
        biased = (up[name] | down[name]) & ~adjusting[name]
        n_wrong += (denied | blocked[name] | biased).bit_count()
    return n_wrong
