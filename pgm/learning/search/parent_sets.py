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
    edges, graph = dag.edges.copy(), as_pdag(dag.edges)
    families = [sorted(own) for own in graph.parents.values()]
    for child in range(problem.size):
        if problem.deadline.passed:
            break
        listed = dag.candidates[child, : dag.candidates[child].searchsorted(problem.size)]
        is_offered = dag.ancestors[listed, child >> 6] >> (child & 63) & 1 == 0
        offered, gains = listed[is_offered], dag.gains[child, : len(listed)][is_offered]
        own = dag.family_scores[child]
        trials = (
            *_weak_parents(problem, dag, child, families[child], offered, gains),
            *_parts_of_parents(problem, dag, child, families, offered, gains),
        )
        score, parents = max(trials, default=(own, []))
        if score > own + problem.scorer.tolerance and not any(
            graph.reaches(child, parent) for parent in parents
        ):
            edges[child, families[child]], edges[child, parents] = False, True
            for parent in families[child]:
                graph.remove(parent, child)
            for parent in parents:
                graph.orient(parent, child)
    return edges


def _weak_parents(
    problem: Problem, dag: ScoredDag, child: int, parents: list[int], offered: Array, gains: Array
) -> Iterator[_Trial]:
    """Go on adding the best parent though it loses: the inputs of a gate may pay only together."""
    is_new = ~dag.edges[child, offered]
    others = offered[is_new][np.argsort(-gains[is_new], kind="stable")[:_PROMISING]]
    for _ in range(min(_LOOK_AHEAD, len(others), problem.constraints.max_parents - len(parents))):
        score, parents = _with_best(problem, child, parents, others)
        if not score > dag.family_scores[child] - problem.slack:
            return
        yield score, parents
        others = others[others != parents[-1]]


def _parts_of_parents(
    problem: Problem,
    dag: ScoredDag,
    child: int,
    families: list[list[int]],
    offered: Array,
    gains: Array,
) -> Iterator[_Trial]:
    """Exchange a parent for its own parents and one more variable.

    A genotype serves a child as well as its two alleles do, but hides the variable that picks one.
    """
    scorer, own = problem.scorer, dag.family_scores[child]
    for whole in families[child]:
        parts = [part for part in families[whole] if part not in families[child]]
        parents = sorted({*families[child], *parts} - {whole})
        if (
            parts
            and not dag.required[child, whole]
            and dag.allowed[child, parts].all()
            and len(parents) < problem.constraints.max_parents
            and scorer.fits(child, parents)
            and scorer.family(child, parents)
            > own + max(-problem.slack, gains[offered.searchsorted(whole)])
        ):
            others = np.delete(offered, offered.searchsorted(parents))
            yield _with_best(problem, child, parents, others)


def _with_best(problem: Problem, child: int, parents: list[int], others: Array) -> _Trial:
    scores = problem.scorer.changes(child, parents, others)[:-1]
    return scores.max(), [*parents, int(others[scores.argmax()])]
