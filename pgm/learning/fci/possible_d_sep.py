"""FCI's second search, for the pairs that only variables beyond their neighbours separate."""

import networkx as nx
import numpy as np

from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.graphs.equivalence import Triple
from pgm.learning.fci.colliders import confirmed
from pgm.learning.pc.orientation import collider_votes
from pgm.learning.pc.skeleton import Skeleton


def search_possible_d_sep(skeleton: Skeleton) -> None:
    """Remove the edges that a subset of Possible-D-Sep separates.

    If any set separates x and y, so do their ancestors that a path of colliders joins to x; and so
    do those for y (Spirtes et al. 2000). Neighbours have been tried, so an edge is in doubt only if
    both ends have such a path to some other variable, and one end's are enough to search.
    """
    if skeleton.was_cut_short:
        return
    votes = confirmed(skeleton, collider_votes(skeleton))
    open_triples = {triple for triple, margin in votes.items() if margin >= 0}
    open_triples |= {triple[::-1] for triple in open_triples}
    adjacent, blocks = skeleton.adjacent, skeleton.blocks()
    neighbours = [set(np.flatnonzero(row).tolist()) for row in adjacent]
    causes = _possible_causes(skeleton, votes)
    in_block = np.zeros((blocks.max(initial=-1) + 1, len(blocks)), bool)
    in_block[blocks[blocks >= 0], np.nonzero(blocks >= 0)[0]] = True
    offers: dict[tuple[int, int], Array] = {}
    for x, y in progress(np.argwhere(np.triu(adjacent)).tolist(), "Possible-D-Sep"):
        if skeleton.deadline.passed:
            skeleton.was_cut_short = True
            return
        within = (causes[x] | causes[y]) & in_block[blocks[x, y]]
        members = set(np.flatnonzero(within).tolist()) - {x, y}
        found = [_reached(end, members, neighbours, open_triples) for end in (x, y)]
        if found[0] - neighbours[x] and found[1] - neighbours[y]:
            offers[x, y] = np.zeros((2, len(adjacent)), bool)
            for side, own in enumerate(found):
                offers[x, y][side, list(own)] = len(own) == min(map(len, found))
    if offers:
        skeleton.search_among(np.array(list(offers)), np.array(list(offers.values())))


def _possible_causes(skeleton: Skeleton, votes: dict[Triple, float]) -> Array:
    """A matrix of which variables may be ancestors of which, indexed [descendant, ancestor].

    A confirmed collider is no ancestor of its ends, even if one of its edges proves false.
    """
    steps = skeleton.adjacent.copy()
    for (x, middle, y), margin in votes.items():
        if margin > 0:
            steps[x, middle] = steps[y, middle] = False
    graph = nx.from_numpy_array(steps, create_using=nx.DiGraph)
    for node in graph:
        steps[node, list(nx.descendants(graph, node))] = True
    return steps


def _reached(
    start: int, members: set[int], neighbours: list[set[int]], colliders: set[Triple]
) -> set[int]:
    """The members on paths from `start` in which every triple may be a collider, or is shielded."""
    frontier = [(start, other) for other in neighbours[start] & members]
    seen = set(frontier)
    while frontier:
        a, b = frontier.pop()
        for c in neighbours[b] & members:
            if (b, c) not in seen and (c in neighbours[a] or (a, b, c) in colliders):
                seen.add((b, c))
                frontier.append((b, c))
    return {node for _, node in seen}
