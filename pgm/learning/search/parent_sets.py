"""Changing several of a child's parents at once, where no single change gains."""

from collections.abc import Iterator

import numpy as np

from pgm.core.types import Array
from pgm.learning.knowledge import as_pdag
from pgm.learning.search.edge_moves import ScoredDag
from pgm.learning.search.problem import Problem

_LOOK_AHEAD = 4
_PROMISING = 16

_Trial = tuple[float, list[int]]  # a score, and the parents that have it


def with_better_sets(problem: Problem, dag: ScoredDag) -> Array:
    """The edges of a DAG at a local maximum, with each child's best trial that gains."""
    edges, graph = dag.edges.copy(), None
    for child in range(problem.size):
        if problem.deadline.passed:
            break
        is_descendant = dag.ancestors[:, child >> 6] >> (child & 63) & 1 > 0
        offered = problem.constraints.allowed[child] & ~is_descendant
        own = dag.family_scores[child]
        trials = (
            *_weak_parents(problem, dag, child, offered, own - problem.slack),
            *_parts_of_parents(problem, dag, child, offered, own - problem.slack),
        )
        score, parents = max(trials, default=(own, []))
        if score > own + problem.scorer.tolerance:
            graph = graph or as_pdag(edges)
            if not any(graph.reaches(child, parent) for parent in parents):
                edges[child], graph = np.isin(np.arange(problem.size), parents), None
    return edges


def _weak_parents(
    problem: Problem, dag: ScoredDag, child: int, offered: Array, floor: float
) -> Iterator[_Trial]:
    """Go on adding the best parent though it loses: the inputs of a gate may pay only together."""
    parents = np.flatnonzero(dag.edges[child]).tolist()
    others = np.flatnonzero(offered & ~dag.edges[child])
    others = others[np.argsort(-dag.gains[child, others], kind="stable")[:_PROMISING]]
    for _ in range(min(_LOOK_AHEAD, len(others), problem.constraints.max_parents - len(parents))):
        score, parents = _with_best(problem, child, parents, others)
        if not score > floor:
            return
        yield score, parents
        others = others[others != parents[-1]]


def _parts_of_parents(
    problem: Problem, dag: ScoredDag, child: int, offered: Array, floor: float
) -> Iterator[_Trial]:
    """Exchange a parent for its own parents and one more variable.

    A genotype serves a child as well as its two alleles do, but hides the variable that picks one.
    """
    scorer, edges = problem.scorer, dag.edges
    for whole in np.flatnonzero(edges[child] & dag.changeable[child]).tolist():
        opened, parts = edges[child] | edges[whole], edges[whole] & ~edges[child]
        opened[whole] = False
        parents, others = np.flatnonzero(opened).tolist(), np.flatnonzero(offered & ~opened)
        without = dag.family_scores[child] + dag.gains[child, whole]
        if (
            parts.any()
            and offered[parts].all()
            and len(parents) < problem.constraints.max_parents
            and scorer.fits(child, opened)
            and scorer.family(child, parents) > max(floor, without)
        ):
            yield _with_best(problem, child, parents, others)


def _with_best(problem: Problem, child: int, parents: list[int], others: Array) -> _Trial:
    scores = problem.scorer.changes(child, parents, others)[:-1]
    return scores.max(), [*parents, int(others[scores.argmax()])]
