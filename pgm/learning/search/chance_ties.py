"""Keeping unrelated columns apart under the hierarchical score.

It charges little for a table whose rows are all but alike, so among many pairs of unrelated columns
the luckiest would be joined. A higher charge for every edge would lose the weak ones that are real.
"""

from dataclasses import replace

import numpy as np

from pgm.core.types import Array
from pgm.learning.scores.scorer import Scorer
from pgm.learning.search.problem import Found, Problem

# What all of a variable's edges must gain. With many states, noise gains from any parent that
# splits the rows, as the score's largest concentration is then too small for a near-even row.
_BEYOND_CHANCE, _PER_STATE = 3.0, 1 / 3


def without_chance_ties(problem: Problem, found: Found) -> Found:
    """Cut off each variable whose edges gain little in all, and nothing by the score's guide."""
    scorer, required = problem.scorer, problem.constraints.required
    if scorer.score.guide is None or scorer.score.structure_prior != "sparse":
        return found
    guide, edges = Scorer(scorer.table, scorer.score.guide, n_jobs=1), found.edges.copy()
    is_free = ~(required | required.T).any(axis=0)
    waiting = np.flatnonzero(is_free).tolist()
    while waiting:
        variable = waiting.pop()
        is_tied = edges[variable] | edges[:, variable]
        least = _BEYOND_CHANCE + _PER_STATE * len(scorer.table.columns[variable].states)
        is_slight = is_tied.any() and _gain(scorer, edges, variable) < least
        if is_slight and _gain(guide, edges, variable) <= 0:
            edges[variable] = edges[:, variable] = False
            waiting += np.flatnonzero(is_tied & is_free).tolist()
    if (edges == found.edges).all():
        return found
    undecided = [(tail, head) for tail, head in found.undecided if edges[head, tail]]
    return replace(found, edges=edges, score=scorer.total(edges), undecided=undecided)


def _gain(scorer: Scorer, edges: Array, variable: int) -> float:
    """What the graph would lose without the variable's edges."""
    parents = np.flatnonzero(edges[variable]).tolist()
    gain = scorer.family(variable, parents) - scorer.family(variable, ())
    for child in np.flatnonzero(edges[:, variable]).tolist():
        without, whole = scorer.changes(child, np.flatnonzero(edges[child]).tolist(), [variable])
        gain += whole - without
    return gain
