"""Choosing among equivalent DAGs, for a score that tells them apart.

An edge is covered if its ends have the same other parents. Reversing it keeps the equivalence
class, and such reversals lead to every DAG of the class (Chickering 1995).
"""

import functools

from pgm.core.types import Array
from pgm.learning.knowledge import cells_of
from pgm.learning.search.problem import Problem

_Edge = tuple[int, int]


def best_equivalent(problem: Problem, edges: Array) -> Array:
    """Follow runs of covered reversals while one gains. In a tree, this tries every root."""
    if problem.scorer.is_equivalent:
        return edges
    walk = _Walk(problem, edges)
    while not problem.deadline.passed and walk.improve():
        pass
    return walk.edges


class _Walk:
    def __init__(self, problem: Problem, edges: Array) -> None:
        self.problem, self.edges = problem, edges.copy()
        self.family_score = functools.cache(problem.scorer.family)

    def improve(self) -> bool:
        """Try each edge in one run, and keep the runs that gain. Returns whether any did."""
        tried: set[_Edge] = set()
        has_gained = False
        for child, parent in cells_of(self.edges):
            for edge in self._best_run((parent, child), tried):
                self._reverse(*edge)
                has_gained = True
        return has_gained

    def _best_run(self, first: _Edge, tried: set[_Edge]) -> list[_Edge]:
        """Depth first over the edges that each reversal covers. The graph ends as it began."""
        run: list[_Edge] = []
        best, best_gain = list(run), self.problem.scorer.tolerance
        stack = [([first], 0.0)]
        while stack:
            waiting, gain = stack[-1]
            if not waiting:
                stack.pop()
                if run:
                    self._reverse(*run.pop()[::-1])
            elif (edge := waiting.pop()) not in tried and self._is_reversible(*edge):
                tried.update((edge, edge[::-1]))
                gain -= self._score(*edge)
                self._reverse(*edge)
                gain += self._score(*edge)
                run.append(edge)
                if gain > best_gain:
                    best, best_gain = list(run), gain
                onward = [(end, own) for end in edge for own in self._listed(self.edges[:, end])]
                stack.append((onward, gain))
        return best

    def _is_reversible(self, parent: int, child: int) -> bool:
        constraints, edges = self.problem.constraints, self.edges
        is_free = constraints.allowed[parent, child] and not constraints.required[child, parent]
        is_covered = self._listed(edges[child] != edges[parent]) == (parent,)
        return bool(is_free and is_covered)

    def _reverse(self, parent: int, child: int) -> None:
        self.edges[child, parent], self.edges[parent, child] = False, True

    def _score(self, *children: int) -> float:
        return sum(self.family_score(child, self._listed(self.edges[child])) for child in children)

    @staticmethod
    def _listed(mask: Array) -> tuple[int, ...]:
        return tuple(mask.nonzero()[0].tolist())
