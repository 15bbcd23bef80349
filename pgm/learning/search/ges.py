"""Greedy equivalence search (Chickering 2002; with experiments, Hauser and Bühlmann 2012)."""

import functools
import heapq
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from pgm.core.options import documented
from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.graphs.directions import told_apart
from pgm.graphs.equivalence import PDAG
from pgm.learning.knowledge import parents_by_name
from pgm.learning.scores.choice import ScoreChoice
from pgm.learning.search.edge_moves import scored_dag
from pgm.learning.search.joint_effects import with_joint_effects
from pgm.learning.search.problem import SEARCHING, Found, Problem, SearchOptions, run_search
from pgm.learning.search.starts import starting_graph
from pgm.learning.search.tabu import climb
from pgm.learning.structure import Structure, as_trace

_MOST_CLIQUES = 1024  # for each variable, smallest first
_TABU = 30


class _Operator(NamedTuple):
    """Inserts, deletes or turns to parent -> child. The neighbours in `clique` act as parents."""

    loss: float
    child: int
    parent: int
    clique: tuple[int, ...]


@documented(SEARCHING)
def ges(
    data: Any,
    score: ScoreChoice = "bic",
    *,
    start: Any = "empty",
    **options: Unpack[SearchOptions],
) -> Structure:
    """Climb over equivalence classes: insert edges while that gains, then delete, and repeat.

    A step is taken only if a DAG of the new class meets the constraints and scores higher, so a
    score that is not equivalent, such as K2, is safe too. With `intervened`, the classes are the
    interventional ones, and a third phase turns edges (GIES). Where that stops, a tabu search
    looks for a better class to go on from.

    Returns
    -------
    Structure
        The graph, with its equivalence class, its score and the trace of the search.

    >>> import pgm
    >>> rows = pgm.examples.sprinkler().sample(5000, random_state=0)
    >>> pgm.ges(rows).score > pgm.score([], rows)
    True
    """
    return run_search("ges", with_joint_effects(_climb_classes), data, score, options, start=start)


def _climb_classes(problem: Problem, start: Any) -> Found:
    found = _Climber(problem, starting_graph(problem, start)).run()
    # Experiments fix each early arrow, right or wrong, and mending one may take a step downhill.
    while problem.scorer.table.intervened and not problem.deadline.passed:
        further = climb(problem, scored_dag(problem, found.edges), _TABU)
        if not further.score > found.score + problem.scorer.tolerance:
            break
        again = _Climber(problem, further.edges).run()
        trace = {key: [*own, *again.trace[key]] for key, own in found.trace.items()}
        found = replace(again, trace=trace)
    return found


class _Climber:
    def __init__(self, problem: Problem, start: Array) -> None:
        self.problem, self.edges = problem, start
        self.family_score = functools.cache(problem.scorer.family)
        self.gains = functools.lru_cache(16 * problem.size)(self._gains)
        table = problem.scorer.table
        self.moves = ("insert", "delete", "turn") if table.intervened else ("insert", "delete")
        self.is_directed = told_apart(map(table.position, own) for own in table.set_together)
        parents = parents_by_name(range(problem.size), start)
        self.score, self.pattern = self._total(parents), self._class_of(parents)

    def run(self) -> Found:
        names = self.problem.constraints.names
        steps: list[tuple[Any, ...]] = [("start", None, None, self.score)]
        phases = itertools.cycle(self.moves)
        move, n_idle_phases = next(phases), 0
        for _ in progress(itertools.count(), "Searching classes"):
            if n_idle_phases == len(self.moves) or self.problem.deadline.passed:
                break
            if taken := self._step(move):
                steps.append((move, names[taken.parent], names[taken.child], self.score))
                n_idle_phases = 0
            else:
                move, n_idle_phases = next(phases), n_idle_phases + 1
        return Found(self.edges, self.score, as_trace(("move", "parent", "child", "score"), steps))

    def _step(self, move: str) -> _Operator | None:
        """Apply the valid operator that gains most."""
        lists = [
            self._turns(child, clique)
            if move == "turn"
            else self.gains(
                child, tuple(sorted(self.pattern.parents[child])), clique, move == "insert"
            )
            for child in range(self.problem.size)
            for clique in itertools.islice(self._cliques(child), _MOST_CLIQUES)
        ]
        apply = {"insert": _insert, "delete": _delete, "turn": _turn}[move]
        for operator in heapq.merge(*lists):
            changed = apply(self.pattern, operator)
            if changed is not None and self._adopt(changed):
                return operator
        return None

    def _cliques(self, child: int) -> Iterator[tuple[int, ...]]:
        neighbours = sorted(self.pattern.neighbours[child])
        cliques: list[tuple[int, ...]] = [()]
        for clique in cliques:
            yield clique
            cliques += (
                (*clique, other)
                for other in neighbours
                if all(other > member and self.pattern.joined(other, member) for member in clique)
            )

    def _gains(
        self, child: int, parents: tuple[int, ...], clique: tuple[int, ...], is_inserting: bool
    ) -> list[_Operator]:
        """The operators that gain, best first, whether they are valid or not."""
        constraints, family = self.problem.constraints, sorted({*parents, *clique})
        free = ~constraints.required[child] & ~constraints.required[:, child]
        is_member = np.isin(np.arange(self.problem.size), family)
        if is_inserting:
            free &= (
                ~is_member & constraints.allowed[child] & (len(family) < constraints.max_parents)
            )
        others = np.flatnonzero(free if is_inserting else free & is_member)
        scores = self.problem.scorer.changes(child, family, others)
        losses = scores[-1] - scores[:-1]
        gaining = losses < -self.problem.scorer.tolerance
        pairs = zip(losses[gaining].tolist(), others[gaining].tolist(), strict=True)
        return sorted(_Operator(loss, child, other, clique) for loss, other in pairs)

    def _turns(self, child: int, clique: tuple[int, ...]) -> list[_Operator]:
        """Like `_gains`, for making a parent of what could be the child's own child."""
        pattern, constraints, found = self.pattern, self.problem.constraints, []
        family = {*pattern.parents[child], *clique}

        def gain(node: int, others: set[int], parent: int) -> float:
            more, fewer = (tuple(sorted(own)) for own in (others | {parent}, others - {parent}))
            return self.family_score(node, more) - self.family_score(node, fewer)

        for other in pattern.adjacent(child) - family:
            is_small = self.problem.scorer.fits(child, [*family, other])
            if constraints.allowed[child, other] and is_small:
                own = pattern.parents[other] | pattern.neighbours[other].intersection(clique)
                loss = gain(other, own, child) - gain(child, family, other)
                if loss < -self.problem.scorer.tolerance:
                    found.append(_Operator(loss, child, other, clique))
        return sorted(found)

    def _adopt(self, changed: PDAG) -> bool:
        constraints = self.problem.constraints
        loose = changed.extension()
        parents = loose and self._class_of(loose).extension()
        if not parents:
            return False
        edges = np.zeros_like(self.edges)
        for child, own in parents.items():
            edges[child, list(own)] = True
        if (
            (edges & ~constraints.allowed | constraints.required & ~edges).any()
            or edges.sum(axis=1).max() > constraints.max_parents
            or not (score := self._total(parents)) > self.score + self.problem.scorer.tolerance
        ):
            return False
        self.edges, self.score, self.pattern = edges, score, self._class_of(parents)
        return True

    def _class_of(self, parents: Any) -> PDAG:
        """The DAG's class, narrowed to the directions that constraints and experiments leave."""
        constraints = self.problem.constraints
        pattern = PDAG.class_of({node: parents[node] for node in range(self.problem.size)})
        forced = [
            (tail, head)
            for tail, heads in pattern.neighbours.items()
            for head in heads
            if constraints.required[head, tail]
            or not constraints.allowed[tail, head]
            or (tail in parents[head] and self.is_directed(tail, head))
        ]
        for tail, head in forced:
            pattern.orient(tail, head)
        if forced:
            pattern.apply_meek()
        return pattern

    def _total(self, parents: Any) -> float:
        nodes = range(self.problem.size)
        return sum(self.family_score(node, tuple(sorted(parents[node]))) for node in nodes)


def _insert(pattern: PDAG, operator: _Operator) -> PDAG | None:
    _, child, parent, clique = operator
    shared = pattern.neighbours[child] & pattern.adjacent(parent)
    if pattern.joined(parent, child) or not shared.issubset(clique):
        return None
    # The clique must block every path from the child to the parent that follows no arc backwards.
    if pattern.reaches(child, parent, undirected=True, avoiding=clique):
        return None
    changed = pattern.copy()
    for tail in {parent, *clique} - shared:
        changed.orient(tail, child)
    return changed


def _turn(pattern: PDAG, operator: _Operator) -> PDAG | None:
    _, child, parent, clique = operator
    changed = pattern.copy()
    for end in (child, parent):
        for other in pattern.neighbours[end]:
            changed.orient(*((other, end) if other in clique else (end, other)))
    changed.orient(parent, child)
    return changed


def _delete(pattern: PDAG, operator: _Operator) -> PDAG | None:
    _, child, parent, clique = operator
    shared = pattern.neighbours[child] & pattern.adjacent(parent)
    if not (set(clique) - {parent}) <= shared:
        return None
    changed = pattern.copy()
    changed.remove(parent, child)
    for head in shared.difference(clique):
        changed.orient(child, head)
        if head in changed.neighbours[parent]:
            changed.orient(parent, head)
    return changed
