"""Parents that only sum up their own parents, as a genotype does its two alleles.

Such a summary may serve a child as well as its parts do, and yet hide a further parent that picks
among the parts. No single edge gains there, so the parts and that parent must come in together.
"""

import math

import numpy as np

from pgm.core.types import Array
from pgm.learning.knowledge import as_pdag
from pgm.learning.search.problem import Problem

_SLACK_IN_EDGES = 4  # The parts may cost this many times the log of the number of variables more.


def without_summaries(problem: Problem, edges: Array) -> Array:
    """Exchange a parent for its own parents and one more variable, wherever that gains."""
    scorer, constraints, edges = problem.scorer, problem.constraints, edges.copy()
    slack = _SLACK_IN_EDGES * math.log(problem.size)
    graph = None
    for child, summary in np.argwhere(edges & ~constraints.required & edges.any(axis=1)).tolist():
        if problem.deadline.passed:
            break
        opened = edges[child] | edges[summary]
        opened[summary] = False
        parts = np.flatnonzero(opened & ~edges[child])
        if (
            not (edges[child, summary] and len(parts) and constraints.allowed[child, parts].all())
            or opened.sum() >= constraints.max_parents
            or not scorer.fits(child, opened)
        ):
            continue
        parents = np.flatnonzero(opened).tolist()
        dropped, own = scorer.changes(child, np.flatnonzero(edges[child]).tolist(), [summary])
        if not scorer.family(child, parents) > max(own - slack, dropped):
            continue
        others = np.flatnonzero(constraints.allowed[child] & ~opened)
        gains = scorer.changes(child, parents, others)[:-1] - own
        for at in np.argsort(-gains, kind="stable")[: (gains > scorer.tolerance).sum()]:
            graph = graph or as_pdag(edges)
            if not graph.reaches(child, others[at]):
                opened[others[at]] = True
                edges[child], graph = opened, None
                break
    return edges
