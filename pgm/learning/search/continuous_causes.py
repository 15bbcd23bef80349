"""Letting numbers cause labels, after a search of mixed columns in which none may.

Every query of such a conditional Gaussian network is exact, so it is kept wherever it serves. A
number becomes a label's parent only if prior knowledge leaves no other way to join them, or if that
shows an independence which the other direction cannot, or if experiments show it.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pgm.core.progress import Deadline, progress
from pgm.core.types import Array
from pgm.graphs.directions import told_apart
from pgm.learning.independence.ci_test import ci_test
from pgm.learning.knowledge import Constraints, as_pdag, continuous_causes
from pgm.learning.scores.scorer import Scorer

Arc = tuple[int, int]  # a tail and a head

_LEVEL = 0.01  # of the test that must find no dependence where an edge is dropped
_HOPE = 2  # A climb seldom gains over this many times what all its first moves would.
_SLACK = 4  # times log n, for gains that only a later move shows


class ContinuousCauses:
    """Changes to a graph under `knowledge`, which lets a number be a label's parent."""

    def __init__(
        self, scorer: Scorer, knowledge: Constraints, deadline: Deadline, is_tree: bool
    ) -> None:
        has_odds = [len(column.states) != 1 for column in scorer.table.columns]
        knowledge = knowledge.restricted(np.outer(has_odds, has_odds))
        if is_tree:
            knowledge = replace(knowledge, max_parents=min(1, knowledge.max_parents))
        self._scorer, self._knowledge, self._deadline = scorer, knowledge, deadline
        self._family = functools.cache(scorer.family)
        self._changes = functools.cache(self._changes_to)
        self._causes = continuous_causes(scorer.table) & knowledge.allowed
        self._discrete = np.array([column.is_discrete for column in scorer.table.columns])
        self._is_told_apart = told_apart(
            map(scorer.table.position, own) for own in scorer.table.set_together
        )

    def known(self, edges: Array) -> Array:
        """The graph with the causes that are required, or that may not be held as effects."""
        knowledge = self._knowledge
        forced = self._causes & (~knowledge.allowed.T | knowledge.required)
        if not forced.any():
            return edges
        start = self._lawful(edges, forced)
        # A label that gains a parent may need others too, and what stood in for it may go.
        free = (
            forced.any(axis=1, keepdims=True) & self._discrete | edges | edges.T
        ) & ~self._causes
        return self._climbed(start, free | forced | start)

    def _lawful(self, edges: Array, forced: Array) -> Array:
        """The edges, turned where the knowledge demands it. One that fits neither way is lost."""
        knowledge = self._knowledge
        graph, placed = as_pdag(knowledge.required), knowledge.required.copy()
        turned = edges.T & forced
        for group in (turned, edges & self._causes.T, edges):
            for arc in np.argwhere(group).tolist():
                for head, tail in (arc, arc[::-1]):
                    has_room = placed[head].sum() < knowledge.max_parents
                    is_open = has_room and knowledge.allowed[head, tail] and not placed[tail, head]
                    if is_open and not graph.reaches(head, tail):
                        graph.orient(tail, head)
                        placed[head, tail] = True
        return placed

    def shown(self, edges: Array, has_gaps: Array) -> tuple[Array, list[Arc]]:
        """The graph with the causes that the rows show, and the arcs that they leave in doubt.

        An arc is in doubt if a graph that turns it scores higher with no more edges. A column that
        `has_gaps` does not become a cause, or the network could not score or impute its own rows.
        """
        if callable(self._scorer.score.local):  # A user's score may not expect such a family.
            return edges, []
        clear_gain = math.log(self._scorer.table.total_weight)
        while True:
            arcs = np.argwhere(edges & (self._causes & ~self._knowledge.required.T).T).tolist()
            trials = (self._turned(edges, *arc) for arc in progress(arcs, "Turning edges"))
            gains = [(self._gain(edges, own), own) for own in trials if own.sum() <= edges.sum()]
            gains += [(self._gain(edges, own), own) for own in self._unseen(edges, clear_gain)]
            better = sorted(
                (own for own in gains if own[0] > self._scorer.tolerance), key=lambda own: -own[0]
            )
            for gain, trial in better:
                is_whole = not (trial & ~edges & self._causes)[:, has_gaps].any()
                if is_whole and gain > clear_gain and self._is_shown(trial, edges):
                    edges = trial
                    break
            else:
                doubted = edges & ~np.logical_and.reduce([edges, *(own for _, own in better)])
                return edges, [(tail, head) for head, tail in np.argwhere(doubted).tolist()]

    def _unseen(self, edges: Array, least_gain: float) -> Iterator[Array]:
        """Graphs with a cause that the search may have missed, as experiments cut its reverse."""
        lacking = self._causes & ~edges & ~edges.T
        for label, number in np.argwhere(lacking).tolist() if self._scorer.table.intervened else ():
            is_due = self._is_told_apart(label, number) and not self._deadline.passed
            parents = _parents(edges, label)
            has_room = len(parents) < self._knowledge.max_parents
            if is_due and has_room and self._changes(label, parents, (number,))[0] > least_gain:
                yield self._turned(edges, number, label)

    def _turned(self, edges: Array, number: int, label: int) -> Array:
        """The best graph nearby in which the number is the label's parent, or else `edges`."""
        if self._deadline.passed:
            return edges
        turned, trial = np.flatnonzero(_lineage(edges, number) & edges[:, label]), edges.copy()
        trial[turned, label], trial[label, turned] = False, self._causes[label, turned]
        if not edges[number, label]:
            trial[label, turned], trial[label, number] = False, True
        is_sound = (trial >= self._knowledge.required).all() and not _is_in_cycle(trial, label)
        if not is_sound or trial[label].sum() > self._knowledge.max_parents:
            return edges
        near = (joined := edges | edges.T)[label] | joined[number]
        free = joined & near & near[:, None]
        free[label, number] = free[number, label] = False
        is_label = np.arange(len(free))[:, None] == label
        free &= is_label | ~self._causes
        # The label's regressions are dear, so first suppose that it could be foretold exactly.
        headroom = -self._family(label, _parents(edges, label))
        gain = self._gain(edges, np.where(is_label, edges, trial)) + headroom
        if self._is_hopeless(gain, trial, free & ~is_label):
            return edges
        return self._climbed(trial, free, edges)

    def _is_shown(self, trial: Array, edges: Array) -> bool:
        """Whether its gain may be more than the better fit of one kind of CPD."""
        added = np.argwhere(trial & ~edges & self._causes).tolist()
        return any(self._is_told_apart(*arc) for arc in added) or self._is_simpler(trial, edges)

    def _is_simpler(self, trial: Array, edges: Array) -> bool:
        """Whether it has fewer edges, and a test finds no dependence where each was."""
        table = self._scorer.table
        dropped = np.argwhere(edges & ~trial & ~trial.T).tolist()
        for x, y in dropped:
            later = y if _lineage(trial, y)[x] else x
            x_name, y_name, *given = (
                table.names[at] for at in (x, y, *np.flatnonzero(trial[later]))
            )
            family = table.select([x_name, y_name, *given]).for_child(table.names[later])
            if ci_test(family, x_name, y_name, given).p_value < _LEVEL / len(dropped):
                return False
        return bool(dropped)

    def _climbed(self, edges: Array, free: Array, rival: Array | None = None) -> Array:
        """Hill climbing that changes only the `free` edges. It gives way to a `rival` far ahead."""
        while not self._deadline.passed:
            if rival is not None and self._is_hopeless(self._gain(rival, edges), edges, free):
                return rival
            if (best := next(self._better(edges, free), None)) is None:
                break
            edges = best[1]
        return edges

    def _is_hopeless(self, gain: float, edges: Array, free: Array) -> bool:
        """Whether a climb from a graph that has this gain is unlikely to end above zero."""
        gain += _SLACK * math.log(self._scorer.table.total_weight)
        hopes = (_HOPE * own for own, _ in self._better(edges, free))
        return all(total < 0 for total in itertools.accumulate(hopes, initial=gain))

    def _better(self, edges: Array, free: Array) -> Iterator[tuple[float, Array]]:
        """The DAGs that gain by adding, removing or turning one edge, with the best first."""
        free = free & self._knowledge.allowed & ~self._knowledge.required
        free &= ~edges.T | free.T
        free &= edges | (edges.sum(axis=1, keepdims=True) < self._knowledge.max_parents)
        gains = np.full(edges.shape, -math.inf)
        for child in np.flatnonzero(free.any(axis=1)).tolist():
            others = _parents(free, child)
            gains[child, others] = self._changes(child, _parents(edges, child), others)
        turns = np.where(edges, gains + gains.T, -math.inf)
        gains = np.dstack([np.where(edges.T, -math.inf, gains), turns])
        moves = np.argwhere(gains > self._scorer.tolerance)
        for child, parent, is_turn in moves[np.argsort(-gains[(*moves.T,)], kind="stable")]:
            trial = edges.copy()
            trial[child, parent], trial[parent, child] = not edges[child, parent], is_turn
            if not _is_in_cycle(trial, parent):
                yield gains[child, parent, is_turn], trial

    def _changes_to(self, child: int, parents: tuple[int, ...], others: tuple[int, ...]) -> Array:
        """The gain from adding or removing each of the others."""
        if self._discrete[child] and not self._discrete[[*parents, *others]].all():
            changed = (tuple(sorted({*parents} ^ {own})) for own in others)
            scores = np.array([self._family(child, own) for own in (*changed, parents)])
        else:
            scores = self._scorer.changes(child, parents, others)
        return scores[:-1] - scores[-1]

    def _gain(self, edges: Array, trial: Array) -> float:
        changed = np.flatnonzero((edges != trial).any(axis=1)).tolist()
        before, after = (
            sum(self._family(at, _parents(own, at)) for at in changed) for own in (edges, trial)
        )
        return after - before


def _parents(edges: Array, child: int) -> tuple[int, ...]:
    return tuple(np.flatnonzero(edges[child]).tolist())


def _lineage(edges: Array, node: int) -> Array:
    """A mask of the node and its ancestors."""
    found = newest = np.arange(len(edges)) == node
    while newest.any():
        newest = edges[newest].any(axis=0) & ~found
        found = found | newest
    return found


def _is_in_cycle(edges: Array, node: int) -> bool:
    return bool(edges[_lineage(edges, node), node].any())
