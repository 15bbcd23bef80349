"""Letting numbers cause labels, after a search of mixed columns in which none may.

Every query of such a conditional Gaussian network is exact, so it is kept wherever it serves. A
number becomes a label's parent only if prior knowledge leaves no other way to join them, or if that
shows an independence which the other direction cannot, or if experiments show it.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

import networkx as nx
import numpy as np

from pgm.core.progress import Deadline, progress
from pgm.core.types import Array
from pgm.graphs.directions import told_apart
from pgm.learning.independence.ci_test import ci_test
from pgm.learning.knowledge import Constraints, as_pdag, continuous_causes
from pgm.learning.scores.scorer import Scorer

Arc = tuple[int, int]  # a tail and a head

_LEVEL = 0.01  # of the test that must find no dependence where an edge is dropped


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
            if is_due and self._change(edges, label, number) > least_gain:
                yield self._turned(edges, number, label)

    def _turned(self, edges: Array, number: int, label: int) -> Array:
        """The best graph nearby in which the number is the label's parent, or else `edges`."""
        if self._deadline.passed:
            return edges
        between = [number, *nx.descendants(_ancestry(edges), number)]
        turned, trial = [own for own in between if edges[own, label]], edges.copy()
        trial[turned, label], trial[label, turned] = False, self._causes[label, turned]
        if not edges[number, label]:
            trial[label, turned], trial[label, number] = False, True
        is_sound = (trial >= self._knowledge.required).all() and _is_acyclic(trial)
        if not is_sound or trial[label].sum() > self._knowledge.max_parents:
            return edges
        near = (joined := edges | edges.T)[label] | joined[number]
        free = joined & near & near[:, None]
        free[label, number] = free[number, label] = False
        is_label = np.arange(len(free))[:, None] == label
        return self._climbed(trial, free & (is_label | ~self._causes))

    def _is_shown(self, trial: Array, edges: Array) -> bool:
        """Whether its gain may be more than the better fit of one kind of CPD."""
        added = np.argwhere(trial & ~edges & self._causes).tolist()
        return any(self._is_told_apart(*arc) for arc in added) or self._is_simpler(trial, edges)

    def _is_simpler(self, trial: Array, edges: Array) -> bool:
        """Whether it has fewer edges, and a test finds no dependence where each was."""
        table, ancestry = self._scorer.table, _ancestry(trial)
        dropped = np.argwhere(edges & ~trial & ~trial.T).tolist()
        for x, y in dropped:
            later = y if nx.has_path(ancestry, y, x) else x
            x_name, y_name, *given = (
                table.names[at] for at in (x, y, *np.flatnonzero(trial[later]))
            )
            family = table.select([x_name, y_name, *given]).for_child(table.names[later])
            if ci_test(family, x_name, y_name, given).p_value < _LEVEL / len(dropped):
                return False
        return bool(dropped)

    def _climbed(self, edges: Array, free: Array) -> Array:
        """Hill climbing that adds, removes and turns only the `free` edges."""
        knowledge = self._knowledge
        free = free & knowledge.allowed & ~knowledge.required
        while not self._deadline.passed:
            moves = []
            for child, parent in np.argwhere(free & ~edges.T).tolist():
                moves.append([(child, parent)])
                if edges[child, parent] and free[parent, child]:
                    moves.append([(child, parent), (parent, child)])
            gains = np.array([sum(self._change(edges, *own) for own in move) for move in moves])
            for at in np.argsort(-gains, kind="stable")[: np.sum(gains > self._scorer.tolerance)]:
                trial = edges.copy()
                trial[tuple(np.transpose(moves[at]))] ^= True
                if _is_acyclic(trial):
                    edges = trial
                    break
            else:
                break
        return edges

    def _change(self, edges: Array, child: int, parent: int) -> float:
        """The gain from adding or removing one edge."""
        before = np.flatnonzero(edges[child]).tolist()
        after = sorted({*before} ^ {parent})
        if len(after) > self._knowledge.max_parents:
            return -math.inf
        return self._family(child, tuple(after)) - self._family(child, tuple(before))

    def _gain(self, edges: Array, trial: Array) -> float:
        changed = np.flatnonzero((edges != trial).any(axis=1)).tolist()
        before, after = (
            sum(self._family(at, tuple(np.flatnonzero(own[at]).tolist())) for at in changed)
            for own in (edges, trial)
        )
        return after - before


def _ancestry(edges: Array) -> nx.DiGraph:
    """The graph with an arc from each child to its parents."""
    return nx.from_numpy_array(edges, create_using=nx.DiGraph)


def _is_acyclic(edges: Array) -> bool:
    return bool(nx.is_directed_acyclic_graph(_ancestry(edges)))
