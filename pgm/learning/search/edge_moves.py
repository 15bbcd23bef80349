"""A DAG under edit, with the gain of every single-edge change kept up to date."""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import bare_helper, bare_kernel
from pgm.core.types import Array
from pgm.learning.scores.request import CHILD, N_CANDIDATES, N_PARENTS, answer, open_request
from pgm.learning.search.problem import Problem

ADD, DELETE, REVERSE = range(3)
MOVE_NAMES = np.array(["add", "delete", "reverse"], object)


class Walk(NamedTuple):
    """Matrices are indexed [child, parent]. A `stale` child needs scoring again."""

    request: int
    max_parents: int
    tolerance: float
    changeable: Array
    edges: Array
    stale: Array
    parents: Array  # each row lists a child's parents, and then -1
    family_scores: Array
    gains: Array  # of adding or deleting the edge; -inf where a constraint forbids that
    best_gains: Array  # of each row
    ancestors: Array  # a row of bits for each child, with its own set


def new_walk(problem: Problem, edges: Array) -> Walk:
    """A walk at `edges`, with every row stale."""
    size, constraints = problem.size, problem.constraints
    return Walk(
        problem.scorer.address,
        constraints.max_parents,
        problem.scorer.tolerance,
        constraints.allowed & ~constraints.required,
        np.array(edges, bool, order="C"),
        np.ones(size, bool),
        np.empty((size, size), np.int32),
        np.zeros(size),
        np.empty((size, size)),
        np.empty(size),
        np.empty((size, size // 64 + 1), np.int64),
    )


def jump(walk: Walk, edges: Array) -> None:
    """Move to another DAG. Only the families that differ will be scored again."""
    np.logical_or(walk.stale, (walk.edges != edges).any(axis=1), out=walk.stale)
    walk.edges[:] = edges


def score_all(problem: Problem, walk: Walk) -> None:
    """Score every stale family, unless time runs out."""
    for fuel in problem.rations(problem.size, "Scoring"):
        is_done = refresh(walk, fuel) >= 0
        problem.scorer.check()
        if is_done:
            return


@bare_helper
def make_move(walk: Walk, move: int, parent: int, child: int) -> None:
    """Add, delete or reverse the edge from `parent` to `child`."""
    walk.edges[child, parent] = move == ADD
    walk.stale[child] = True
    if move == REVERSE:
        walk.edges[parent, child] = True
        walk.stale[parent] = True


@bare_helper
def is_legal(walk: Walk, move: int, parent: int, child: int) -> bool:
    """Whether the move leaves the graph acyclic."""
    if move == ADD:
        return not walk.ancestors[parent, child >> 6] >> (child & 63) & 1
    place = 0
    while move == REVERSE and walk.parents[child, place] >= 0:
        other = walk.parents[child, place]
        if other != parent and walk.ancestors[other, parent >> 6] >> (parent & 63) & 1:
            return False
        place += 1
    return True


@bare_kernel
def refresh(walk: Walk, fuel: int) -> int:
    """Score up to `fuel` stale families. Returns the fuel left, or -1 if it was not enough."""
    request, size = open_request(walk.request), len(walk.stale)
    for child in range(size):
        if not walk.stale[child]:
            continue
        if fuel <= 0:
            return -1
        fuel -= 1
        n_parents, n_candidates = 0, 0
        for other in range(size):
            walk.gains[child, other] = -math.inf
            if walk.edges[child, other]:
                walk.parents[child, n_parents] = request.parents[n_parents] = other
                n_parents += 1
        walk.parents[child, n_parents] = -1
        for other in range(size):
            has_room = walk.edges[child, other] or n_parents < walk.max_parents
            if walk.changeable[child, other] and has_room:
                request.candidates[n_candidates] = other
                n_candidates += 1
        request.header[CHILD] = child
        request.header[N_PARENTS], request.header[N_CANDIDATES] = n_parents, n_candidates
        walk.family_scores[child] = own = answer(walk.request)
        walk.best_gains[child] = -math.inf
        for i in range(n_candidates):
            if request.scores[i] > -math.inf:
                walk.gains[child, request.candidates[i]] = gain = request.scores[i] - own
                if gain > walk.best_gains[child]:
                    walk.best_gains[child] = gain
        walk.stale[child] = False
    _find_ancestors(walk, request.candidates, request.parents)
    return fuel


@bare_helper
def _find_ancestors(walk: Walk, stack: Array, next_parent: Array) -> None:
    """Depth first from each child. `stack` and `next_parent` are scratch space."""
    size, n_words = walk.ancestors.shape
    for node in range(size):
        next_parent[node] = -1
    for root in range(size):
        depth = 0 if next_parent[root] < 0 else -1
        stack[0] = root
        while depth >= 0:
            node = stack[depth]
            if next_parent[node] < 0:
                next_parent[node] = 0
                for word in range(n_words):
                    walk.ancestors[node, word] = 0
                walk.ancestors[node, node >> 6] = 1 << (node & 63)
            parent = walk.parents[node, next_parent[node]]
            if parent < 0:
                depth -= 1
            elif next_parent[parent] < 0:
                depth += 1
                stack[depth] = parent
            else:
                for word in range(n_words):
                    walk.ancestors[node, word] |= walk.ancestors[parent, word]
                next_parent[node] += 1


@bare_helper
def total_score(walk: Walk) -> float:
    """The score of the graph, once no row is stale."""
    total = 0.0
    for child in range(len(walk.family_scores)):
        total += walk.family_scores[child]
    return total
