"""A DAG under edit, with the gain of every single-edge change kept up to date."""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper, bare_kernel
from pgm.core.types import Array
from pgm.learning.scores.request import evaluate, request_at
from pgm.learning.search.problem import Problem

ADD, DELETE, REVERSE = range(3)
MOVE_NAMES = np.array(["add", "delete", "reverse"], object)


class ScoredDag(NamedTuple):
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


def scored_dag(problem: Problem, edges: Array) -> ScoredDag:
    """The DAG `edges`, with every row stale."""
    size, constraints = problem.size, problem.constraints
    return ScoredDag(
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


def move_to(dag: ScoredDag, edges: Array) -> None:
    """Move to another DAG. Only the families that differ will be scored again."""
    np.logical_or(dag.stale, (dag.edges != edges).any(axis=1), out=dag.stale)
    dag.edges[:] = edges


def score_all(problem: Problem, dag: ScoredDag) -> None:
    """Score every stale family, unless time runs out."""
    problem.work(lambda budget: refresh(dag, budget) >= 0, problem.size, "Scoring")


@bare_helper
def make_move(dag: ScoredDag, move: int, parent: int, child: int) -> None:
    """Add, delete or reverse the edge from `parent` to `child`."""
    dag.edges[child, parent] = move == ADD
    dag.stale[child] = True
    if move == REVERSE:
        dag.edges[parent, child] = True
        dag.stale[parent] = True


@bare_helper
def is_legal(dag: ScoredDag, move: int, parent: int, child: int) -> bool:
    """Whether the move leaves the graph acyclic."""
    if move == ADD:
        return not dag.ancestors[parent, child >> 6] >> (child & 63) & 1
    place = 0
    while move == REVERSE and dag.parents[child, place] >= 0:
        other = dag.parents[child, place]
        if other != parent and dag.ancestors[other, parent >> 6] >> (parent & 63) & 1:
            return False
        place += 1
    return True


@bare_kernel
def refresh(dag: ScoredDag, budget: int) -> int:
    """Score up to `budget` stale families. Returns the budget left, or -1 if it was not enough."""
    request, size = request_at(dag.request), len(dag.stale)
    for child in range(size):
        if not dag.stale[child]:
            continue
        if budget <= 0:
            return -1
        budget -= 1
        n_parents, n_candidates = as_int(0), as_int(0)
        for other in range(size):
            dag.gains[child, other] = -math.inf
            if dag.edges[child, other]:
                dag.parents[child, n_parents] = request.parents[n_parents] = other
                n_parents += 1
        dag.parents[child, n_parents] = -1
        for other in range(size):
            has_room = dag.edges[child, other] or n_parents < dag.max_parents
            if dag.changeable[child, other] and has_room:
                request.candidates[n_candidates] = other
                n_candidates += 1
        dag.family_scores[child] = own = evaluate(dag.request, child, n_parents, n_candidates)
        dag.best_gains[child] = -math.inf
        for i in range(n_candidates):
            if request.scores[i] > -math.inf:
                dag.gains[child, request.candidates[i]] = gain = request.scores[i] - own
                if gain > dag.best_gains[child]:
                    dag.best_gains[child] = gain
        dag.stale[child] = False
    _find_ancestors(dag, request.candidates, request.parents)
    return budget


@bare_helper
def _find_ancestors(dag: ScoredDag, stack: Array, next_parent: Array) -> None:
    """Depth first from each child. `stack` and `next_parent` are scratch space."""
    size, n_words = dag.ancestors.shape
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
                    dag.ancestors[node, word] = 0
                dag.ancestors[node, node >> 6] = 1 << (node & 63)
            parent = dag.parents[node, next_parent[node]]
            if parent < 0:
                depth -= 1
            elif next_parent[parent] < 0:
                depth += 1
                stack[depth] = parent
            else:
                for word in range(n_words):
                    dag.ancestors[node, word] |= dag.ancestors[parent, word]
                next_parent[node] += 1


@bare_helper
def total_score(dag: ScoredDag) -> float:
    """The score of the graph, once no row is stale."""
    total = 0.0
    for child in range(len(dag.family_scores)):
        total += dag.family_scores[child]
    return total
