"""From a skeleton to a pattern: colliders by majority, prior knowledge and Meek's rules."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from pgm.core.types import Array
from pgm.graphs.equivalence import PDAG, Triple, unshielded_triples
from pgm.learning.knowledge import Constraints
from pgm.learning.pc.separating_sets import Candidates
from pgm.learning.pc.skeleton import Skeleton

Conflicts = dict[tuple[int, int], str]  # what is wrong at each edge

REQUIRED = "required, though its ends test independent"
RULED_OUT = "ruled out, though no set separates its ends"
_ALWAYS_POLLED = 2  # Sets up to this size vote, even where a smaller one separated the pair.
_FEW_TRIPLES = 20_000  # what can be oriented in a moment, once time is up
_MOST_VOTERS = 32  # of each size, from each end


class Poll:
    """The sets that separate pairs of variables, found as they are asked for."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._skeleton = skeleton
        self._voters: dict[tuple[int, int], set[tuple[int, ...]]] = {}

    def margins(self, triples: list[Triple]) -> dict[Triple, float]:
        """For each triple with separated ends, a margin from -1 to 1, positive for a collider.

        Each set that separates the ends votes for a collider unless it holds the middle.
        """
        pairs = [(x, y) if x < y else (y, x) for x, _, y in triples]
        self._enrol([pair for pair in dict.fromkeys(pairs) if pair not in self._voters])
        return {
            triple: 1 - 2 * sum(triple[1] in given for given in voters) / len(voters)
            for triple, voters in zip(triples, map(self._voters.__getitem__, pairs), strict=True)
        }

    def _enrol(self, pairs: list[tuple[int, int]]) -> None:
        skeleton = self._skeleton
        self._voters |= {pair: {skeleton.separator(*pair)} for pair in pairs}
        ranks = range(min(_MOST_VOTERS, skeleton.max_sets))
        for batch in skeleton.batches(np.array(pairs, np.int64).reshape(-1, 2)):
            candidates = Candidates(batch, skeleton.adjacent[batch], skeleton.strength)
            found = [len(skeleton.separator(x, y)) for x, y in batch.tolist()]
            largest = np.clip(found, _ALWAYS_POLLED, skeleton.max_given)
            for size in range(largest.max() + 1):
                queries = candidates.queries(largest >= size, size, ranks)
                for x, y, *given in queries[skeleton.test(queries) > skeleton.alpha].tolist():
                    self._voters[x, y].add(tuple(sorted(given)))


def collider_votes(skeleton: Skeleton) -> dict[Triple, float]:
    """The margin of each unshielded triple."""
    return Poll(skeleton).margins(list(_triples(skeleton.adjacent)))


def orient(skeleton: Skeleton, constraints: Constraints) -> tuple[PDAG, Conflicts]:
    """The pattern that the tests and the knowledge give, and where they disagree.

    Only the tests can show a collider, or show that there is none. A triple that exists only
    because an edge was required or ruled out is neither.
    """
    # A search stopped that early has mostly false edges, whose colliders are slow and mean nothing.
    is_raw = skeleton.was_cut_short and any(islice(_triples(skeleton.adjacent), _FEW_TRIPLES, None))
    votes = None if is_raw else collider_votes(skeleton)
    required = constraints.required | constraints.required.T
    edges = skeleton.adjacent & (constraints.allowed | constraints.allowed.T) | required
    overruled = _marked(edges & ~skeleton.adjacent, REQUIRED)
    overruled |= _marked(skeleton.adjacent & ~edges, RULED_OUT)
    while True:
        orienting = _Orienting(edges, skeleton, constraints, votes)
        surplus = _surplus(orienting.nearest, skeleton, constraints)
        if not surplus.any():
            return orienting.pattern, orienting.conflicts | overruled
        edges = edges & ~surplus
        overruled |= _marked(surplus, "removed to keep to max_parents")


def for_model(
    pattern: PDAG, conflicts: Conflicts, skeleton: Skeleton, knowledge: Constraints
) -> PDAG:
    """The pattern in which each unsettled edge between a label and a number leads to the number.

    Queries are then exact wherever the rows and the knowledge let them be. That is not given up for
    an arc that has a conflict at either end.
    """
    shaped, columns = pattern.copy(), skeleton.tester.table.columns
    disputed = {end for edge in conflicts for end in edge}
    near = {(min(arc), max(arc)): "" for arc in pattern.arcs() if not disputed.isdisjoint(arc)}
    turned = [
        (number, label)
        for number, label in sorted(unsettled(pattern, near, knowledge, pattern))
        if columns[label].is_discrete and not columns[number].is_discrete
    ]
    for edge in turned:
        shaped.remove(*edge)
    for number, label in turned:
        shaped.orient(*((number, label) if shaped.reaches(number, label) else (label, number)))
    while (surplus := _surplus(shaped.nearest_extension(), skeleton, knowledge)).any():
        for edge in _pairs(surplus):
            shaped.remove(*edge)
    return shaped


def unsettled(
    pattern: PDAG, conflicts: Conflicts, knowledge: Constraints, graph: PDAG
) -> list[tuple[int, int]]:
    """The arcs of `graph` that neither the knowledge nor undisputed tests give it."""
    return [
        (tail, head)
        for tail, head in graph.arcs()
        if knowledge.allowed[tail, head]
        and not knowledge.required[head, tail]
        and (tail not in pattern.parents[head] or (min(tail, head), max(tail, head)) in conflicts)
    ]


class _Orienting:
    """One pass over a set of edges. Each step yields to the steps before it.

    With no `votes`, only the knowledge orients.
    """

    def __init__(
        self,
        edges: Array,
        skeleton: Skeleton,
        constraints: Constraints,
        votes: dict[Triple, float] | None,
    ) -> None:
        self.pattern = PDAG.of(range(len(edges)), _pairs(edges))
        self.conflicts: Conflicts = {}
        self._apply_knowledge(edges, skeleton, constraints)
        margins = {} if votes is None else self._apply_votes(votes)
        self.nearest = self.pattern.nearest_extension()
        self._note_new_colliders(margins)

    def _apply_votes(self, votes: dict[Triple, float]) -> dict[Triple, float]:
        """Orient the colliders and what they force. Gives the margin of every triple."""
        neighbours = {node: sorted(self.pattern.adjacent(node)) for node in self.pattern.parents}
        margins = {triple: votes.get(triple, 0.0) for triple in unshielded_triples(neighbours)}
        self._apply_colliders({triple: margin for triple, margin in margins.items() if margin > 0})
        unsure = {triple for triple, margin in margins.items() if margin >= 0}
        self.pattern.apply_meek(unsure | {triple[::-1] for triple in unsure})
        return margins

    def _apply_knowledge(self, edges: Array, skeleton: Skeleton, constraints: Constraints) -> None:
        for head, tail in np.argwhere(constraints.required).tolist():
            self.pattern.orient(tail, head)
        one_way = np.argwhere(edges & constraints.allowed & ~constraints.allowed.T).tolist()
        for head, tail in sorted(one_way, key=lambda arc: _weakness(skeleton, *arc)):
            if self.pattern.reaches(head, tail):
                self.pattern.remove(tail, head)
                self._note(tail, head, "removed: its one allowed direction closes a cycle")
            else:
                self.pattern.orient(tail, head)

    def _apply_colliders(self, margins: dict[Triple, float]) -> None:
        support: dict[tuple[int, int], float] = defaultdict(float)
        for (x, middle, y), margin in margins.items():
            if barred := self.pattern.children[middle] & {x, y}:
                for end in barred:
                    self._note(end, middle, "a collider contradicts the prior knowledge")
            else:
                support[x, middle] += margin
                support[y, middle] += margin
        rounded = {arc: round(total, 9) for arc, total in support.items()}  # so that ties are ties
        for (tail, head), total in sorted(rounded.items(), key=lambda item: -item[1]):
            if (opposed := rounded.get((head, tail), 0)) >= total:
                outcome = "with equal support" if opposed == total else "and the stronger won"
                self._note(tail, head, f"colliders point both ways, {outcome}")
            elif self.pattern.reaches(head, tail):
                self._note(tail, head, "a collider would close a cycle")
            else:
                self.pattern.orient(tail, head)

    def _note_new_colliders(self, margins: dict[Triple, float]) -> None:
        pattern = self.pattern
        for (x, middle, y), margin in margins.items():
            if {x, y} <= self.nearest[middle]:
                for end in pattern.neighbours[middle] & {x, y}:
                    self._note(end, middle, "no DAG has this edge without adding a collider")
                if margin < 0 and {x, y} <= pattern.parents[middle]:
                    for end in (x, y):
                        self._note(end, middle, "is part of a collider that the tests deny")

    def _note(self, x: int, y: int, reason: str) -> None:
        self.conflicts.setdefault((min(x, y), max(x, y)), reason)


def _surplus(dag: dict[int, set[int]], skeleton: Skeleton, constraints: Constraints) -> Array:
    """The weakest edge of each variable that has too many parents."""
    surplus = np.zeros_like(skeleton.adjacent)
    for child, parents in dag.items():
        if len(parents) > constraints.max_parents:
            optional = (at for at in sorted(parents) if not constraints.required[child, at])
            weakest = max(optional, key=partial(_weakness, skeleton, child))
            surplus[child, weakest] = surplus[weakest, child] = True
    return surplus


def _weakness(skeleton: Skeleton, x: int, y: int) -> tuple[float, float]:
    return skeleton.p_values[x, y], -skeleton.strength[x, y]


def _triples(edges: Array) -> Iterator[Triple]:
    return unshielded_triples(dict(enumerate(np.flatnonzero(row).tolist() for row in edges)))


def _marked(edges: Array, reason: str) -> Conflicts:
    return dict.fromkeys(_pairs(np.triu(edges)), reason)


def _pairs(edges: Array) -> list[tuple[int, int]]:
    return [(row, column) for row, column in np.argwhere(edges).tolist()]
