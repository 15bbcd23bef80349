"""Graphs to start a search from, and to restart it from."""

from typing import Any

import numpy as np

from pgm.core.errors import check_choice
from pgm.core.types import Array
from pgm.graphs.dags import as_dag, topological_order
from pgm.learning.knowledge import continuous_causes, edge_matrix, parents_by_name
from pgm.learning.search.chow_liu import best_tree
from pgm.learning.search.problem import Problem


def starting_graph(problem: Problem, start: Any) -> Array:
    """The graph that `start` names or is, with the required edges."""
    constraints = problem.constraints
    if problem.earlier is not None:
        return constraints.nearest(problem.earlier)
    if not isinstance(start, str | None):
        edges = edge_matrix(problem.scorer.table, as_dag(start).edges) | constraints.required
        edges &= ~continuous_causes(problem.scorer.table)  # Those are added afterwards.
        constraints.check(edges, "The starting")
        problem.scorer.require_countable(edges)
        return edges
    check_choice("start", start or "empty", ("empty", "tree", "random"))
    if start == "tree":
        return best_tree(problem)
    if start == "random":
        ranks = problem.rng.permutation(problem.size)
        drawn = problem.rng.random((problem.size,) * 2) < 2 / problem.size
        return _countable(problem, drawn & (ranks < ranks[:, None]))
    return constraints.required


def order_of(edges: Array) -> Array:
    """The variables with parents first."""
    return np.array(topological_order(parents_by_name(range(len(edges)), edges)), np.int64)


def perturbed(problem: Problem, edges: Array) -> Array:
    """Move a few variables to random places in the graph's order, and turn their edges to suit."""
    size, rng = problem.size, problem.rng
    ranks = np.argsort(order_of(edges)).astype(float)
    moved = rng.choice(size, min(size, int(rng.integers(2, 5 + size // 10))), replace=False)
    ranks[moved] = rng.uniform(-1, size, len(moved))
    turned = (edges | edges.T) & (ranks < ranks[:, None])
    turned[moved[0]] = False
    return _countable(problem, turned)


def _countable(problem: Problem, edges: Array) -> Array:
    """The nearest legal graph, less any family that is too large for a search to have grown."""
    edges = problem.constraints.nearest(edges)
    oversized = problem.scorer.oversized(edges)
    edges[oversized] = problem.constraints.required[oversized]
    return edges
