"""A DAG under edit, with the gain of every single-edge change kept up to date."""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper, bare_kernel
from pgm.core.types import Array
from pgm.learning.knowledge import require_room
from pgm.learning.scores.request import evaluate, request_at
from pgm.learning.search.problem import Problem

ADD, DELETE, REVERSE = range(3)
MOVE_NAMES = np.array(["add", "delete", "reverse"], object)
_UNKNOWN = -1
_BYTES_PER_SLOT = 16


class ScoredDag(NamedTuple):
    """Matrices have a row for each child. A `stale` child needs scoring again.

    A child's candidates are the parents that it is allowed, and a slot is a place among them. So
    where few edges are allowed, little is kept.
    """

    request: int
    max_parents: int
    tolerance: float
    allowed: Array
    required: Array
    edges: Array
    stale: Array
    candidates: Array  # in order of position, and then the number of variables
    parents: Array  # their slots, and then -1
    family_scores: Array
    gains: Array  # of adding or deleting each candidate; -inf where a constraint forbids that
    best_gains: Array  # of each row
    ancestors: Array  # a row of bits for each child, with its own set
    progress: Array  # of each child's ancestors: the parents taken in so far, or `_UNKNOWN`


def scored_dag(problem: Problem, edges: Array) -> ScoredDag:
    """The DAG `edges`, all of which are allowed, with every row stale."""
    size, constraints = problem.size, problem.constraints
    width = int(constraints.allowed.sum(axis=1, dtype=np.int32).max()) + 1
    require_room(size, _BYTES_PER_SLOT * size * width)
    return ScoredDag(
        problem.scorer.address,
        constraints.max_parents,
        problem.scorer.tolerance,
        np.ascontiguousarray(constraints.allowed),
        np.ascontiguousarray(constraints.required),
        np.array(edges, bool, order="C"),
        np.ones(size, bool),
        np.full((size, width), size, np.int32),
        np.empty((size, width), np.int32),
        np.zeros(size),
        np.full((size, width), -math.inf),
        np.empty(size),
        np.empty((size, size // 64 + 1), np.int64),
        np.full(size, _UNKNOWN),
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
def gain_of(dag: ScoredDag, parent: int, child: int) -> float:
    """The gain of adding or deleting any edge."""
    low, high = 0, min(parent, dag.candidates.shape[1] - 1)
    while low < high:
        middle = (low + high) >> 1
        if dag.candidates[child, middle] < parent:
            low = middle + 1
        else:
            high = middle
    return float(dag.gains[child, low]) if dag.candidates[child, low] == parent else -math.inf


@bare_helper
def _leads_to(dag: ScoredDag, source: int, target: int) -> bool:
    return bool(dag.ancestors[target, source >> 6] >> (source & 63) & 1)


@bare_helper
def is_legal(dag: ScoredDag, move: int, parent: int, child: int) -> bool:
    """Whether the move leaves the graph acyclic."""
    if move == ADD:
        return not _leads_to(dag, child, parent)
    place = 0
    while move == REVERSE and dag.parents[child, place] >= 0:
        other = as_int(dag.candidates[child, dag.parents[child, place]])
        if other != parent and _leads_to(dag, parent, other):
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
        n_parents, n_slots, n_changes = as_int(0), 0, as_int(0)
        for other in range(size):
            if dag.allowed[child, other]:
                if dag.edges[child, other]:
                    dag.parents[child, n_parents], request.parents[n_parents] = n_slots, other
                    n_parents += 1
                dag.candidates[child, n_slots] = other
                n_slots += 1
        dag.parents[child, n_parents] = -1
        for slot in range(n_slots):
            other = dag.candidates[child, slot]
            has_room = n_parents < dag.max_parents or dag.edges[child, other]
            dag.gains[child, slot] = -math.inf
            if has_room and not dag.required[child, other]:
                request.candidates[n_changes] = other
                n_changes += 1
        dag.family_scores[child] = own = evaluate(dag.request, child, n_parents, n_changes)
        dag.best_gains[child], slot = -math.inf, 0
        for i in range(n_changes):
            while dag.candidates[child, slot] < request.candidates[i]:
                slot += 1
            if request.scores[i] > -math.inf:
                dag.gains[child, slot] = gain = request.scores[i] - own
                if gain > dag.best_gains[child]:
                    dag.best_gains[child] = gain
        dag.stale[child] = False
        if dag.progress[child] != _UNKNOWN:  # Only its descendants can have other ancestors now.
            for node in range(size):
                if _leads_to(dag, child, node):
                    dag.progress[node] = _UNKNOWN
    _find_ancestors(dag, request.candidates)
    return budget


@bare_helper
def _find_ancestors(dag: ScoredDag, stack: Array) -> None:
    """Depth first from each child whose ancestors are unknown. `stack` is scratch space."""
    size, n_words = dag.ancestors.shape
    for root in range(size):
        if dag.progress[root] != _UNKNOWN:
            continue
        depth, stack[0] = 0, root
        while depth >= 0:
            node = stack[depth]
            if dag.progress[node] == _UNKNOWN:
                dag.progress[node] = 0
                for word in range(n_words):
                    dag.ancestors[node, word] = 0
                dag.ancestors[node, node >> 6] = 1 << (node & 63)
            slot = dag.parents[node, dag.progress[node]]
            parent = dag.candidates[node, slot]
            if slot < 0:
                depth -= 1
            elif dag.progress[parent] == _UNKNOWN:
                depth += 1
                stack[depth] = parent
            else:
                for word in range(n_words):
                    dag.ancestors[node, word] |= dag.ancestors[parent, word]
                dag.progress[node] += 1


@bare_helper
def total_score(dag: ScoredDag) -> float:
    """The score of the graph, once no row is stale."""
    total = 0.0
    for child in range(len(dag.family_scores)):
        total += dag.family_scores[child]
    return total
