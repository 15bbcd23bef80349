"""An order of the variables, and its moves: sliding one variable, and tucking an edge."""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper
from pgm.core.jit.random import new_stream
from pgm.core.types import Array
from pgm.learning.knowledge import cells_of
from pgm.learning.search.problem import Problem
from pgm.learning.search.score_cache import ScoreCache, as_masks, best_parents
from pgm.learning.search.starts import order_of

ORDER, PLACE, FAMILY, EARLIER, SCORE = range(5)
N_RESTARTS, N_GROWN, N_TO_PERTURB, PERTURBED, CURSOR, KIND, NEXT = range(7)
N_TO_TUCK, TAIL, TURNED, HAS_DESCENDED = range(7, 11)
PATIENCE, MOST_WORK, GRACE, BUDGET, TO_BEAT, NEXT_LIMIT = range(6)
BEST_PLACE = -1
_NEAR, _TIED = 1, 2  # A required edge ties two variables in their order.


class Effort(NamedTuple):
    """When restarts end. Work is in nanoseconds as the scorer estimates them, so machines agree."""

    restarts: int
    patience: float = math.inf  # the work allowed since the last gain
    most_work: float = math.inf  # after the first descent
    grace: float = 0.0  # the work allowed in any case, while there have been few restarts
    budget: float = math.inf  # which nothing may pass, not even the first descent
    to_beat: float = -math.inf  # There are no restarts unless the descents before them pass this.


class Ordering(NamedTuple):
    """An order, and each variable's best known parents among those before it."""

    state: Array  # a row for each of ORDER, PLACE, FAMILY, EARLIER and SCORE (a float's bits)
    scores: Array  # the SCORE row, as floats
    best: Array  # the best `state` so far
    best_scores: Array  # after each restart
    slots: Array  # [child, other]: where `other` is among the child's candidates, or -1
    bonds: Array  # of each pair: 0, `_NEAR` if one is a candidate of the other, or `_TIED`
    waiting: Array  # the variables that are still to be slid
    unswept: Array  # for each child, a mask of the edges that are still to be tucked
    passed_families: Array  # what each variable's parents would be if the slid one passed it
    passed_scores: Array
    to_tuck: Array  # the variables that are still to go ahead of a tucked edge's tail, last first
    is_ancestor: Array  # scratch space
    slack: float
    limits: Array  # the `Effort` without its restarts, and the work at which patience next ends
    counters: Array
    stream: Array


def new_ordering(
    problem: Problem, candidates: Array, edges: Array, waiting: Array, effort: Effort
) -> Ordering:
    """The order of a DAG whose parents are all among the candidates. The `waiting` slide first."""
    size, required = problem.size, problem.constraints.required
    state = np.zeros((5, size), np.int64)
    state[ORDER] = order_of(edges)
    state[PLACE] = np.argsort(state[ORDER])
    state[FAMILY] = as_masks(candidates, edges)
    state[EARLIER] = as_masks(candidates, state[PLACE] < state[PLACE, :, None])
    slots = np.full((size, size), -1, np.int8)
    children, places = np.nonzero(candidates >= 0)
    others, bonds = candidates[children, places], np.zeros((size, size), np.int8)
    slots[children, others] = places
    bonds[children, others] = bonds[others, children] = _NEAR
    for child, parent in cells_of(required):
        bonds[child, parent] = bonds[parent, child] = _TIED
    return Ordering(
        state,
        state[SCORE].view(np.float64),
        state.copy(),
        np.full(effort.restarts + 1, -math.inf),
        slots,
        bonds,
        waiting.copy(),
        np.where(waiting & (effort.restarts > 0), -1, 0),
        np.empty(size, np.int64),
        np.empty(size),
        np.empty(size, np.int64),
        np.zeros(size, bool),
        problem.slack,
        np.array([*effort[1:], math.inf]),
        np.zeros(11, np.int64),
        new_stream(problem.rng),
    )


@bare_helper
def plan_tuck(ordering: Ordering, cache: ScoreCache, place: int, other_place: int) -> None:
    """List the later of two variables, and its ancestors between them, to go ahead of the earlier.

    This is the tuck of Lam, Andrews and Ramsey (2022). It reverses an edge, covered or not, and
    leaves the head all its other parents, which sliding either end alone cannot do.
    """
    state, counters, is_ancestor = ordering.state, ordering.counters, ordering.is_ancestor
    first, last = min(place, other_place), max(place, other_place)
    counters[TAIL] = tail = state[ORDER, first]
    for at in range(last, first, -1):
        node = state[ORDER, at]
        if at == last or is_ancestor[node]:
            ordering.to_tuck[counters[N_TO_TUCK]], is_ancestor[node] = node, False
            counters[N_TO_TUCK] += 1
            for slot in range(cache.candidates.shape[1]):
                if state[FAMILY, node] >> slot & 1:
                    parent = cache.candidates[node, slot]
                    is_ancestor[parent] |= state[PLACE, parent] > first
                    turned = as_int(ordering.slots[tail, node if parent == tail else parent])
                    if at == last and turned >= 0:
                        counters[TURNED] |= 1 << turned


@bare_helper
def turn_family(ordering: Ordering, cache: ScoreCache) -> None:
    """Offer a tucked edge's tail the rest of the head's family, which may gain only as a whole."""
    state, tail, turned = ordering.state, ordering.counters[TAIL], ordering.counters[TURNED]
    ordering.counters[TURNED] = 0
    if not (state[FAMILY, tail] & turned or cache.fixed[tail]):
        family, score = best_parents(
            cache, tail, turned & state[EARLIER, tail], state[EARLIER, tail]
        )
        if score > ordering.scores[tail]:
            _adopt(ordering, cache, tail, family)
            ordering.scores[tail] = score


@bare_helper
def is_parent(ordering: Ordering, parent: int, child: int) -> bool:
    # The row of bonds is quicker to read for all children than the column of slots.
    slot = ordering.slots[child, parent] if ordering.bonds[parent, child] else -1
    return slot >= 0 and ordering.state[FAMILY, child] >> slot & 1 > 0


@bare_helper
def _pass(
    cache: ScoreCache, child: int, slot: int, family: int, earlier: int, score: float
) -> tuple[int, float]:
    """A child's parents and score once the candidate in `slot` has changed sides."""
    if (earlier & ~family) >> slot & 1:
        return family, score
    return best_parents(cache, child, family & ~(1 << slot), earlier ^ 1 << slot)


@bare_helper
def slide(ordering: Ordering, cache: ScoreCache, node: int, target: int) -> None:
    """Move `node` to `target`, or as near as required edges let it, or else to its best place."""
    state, scores, size = ordering.state, ordering.scores, len(ordering.scores)
    home = best_place = state[PLACE, node]
    best_gain, best_family, best_score = 0.0, state[FAMILY, node], scores[node]
    for step in range(-1, 2, 2):
        family, earlier, score = state[FAMILY, node], state[EARLIER, node], scores[node]
        end = target if target != BEST_PLACE else 0 if step < 0 else size - 1
        others_gain = 0.0
        for place in range(home + step, end + step, step):
            other = state[ORDER, place]
            bond = ordering.bonds[node, other]
            if not bond:  # Passing it changes no score.
                best_place = best_place if target == BEST_PLACE else place
                continue
            if bond == _TIED:
                break
            slot = as_int(ordering.slots[other, node])
            if slot >= 0:
                own = state[FAMILY, other], state[EARLIER, other], scores[other]
                passed = _pass(cache, other, slot, *own)
                ordering.passed_families[other], ordering.passed_scores[other] = passed
                others_gain += ordering.passed_scores[other] - scores[other]
            slot = as_int(ordering.slots[node, other])
            if slot >= 0:
                family, score = _pass(cache, node, slot, family, earlier, score)
                earlier ^= 1 << slot
            gain = others_gain + (score - scores[node])
            if target != BEST_PLACE or gain > best_gain + cache.tolerance:
                best_gain, best_place, best_family, best_score = gain, place, family, score
    step = 1 if best_place > home else -1
    for place in range(home, best_place, step):
        other = state[ORDER, place + step]
        state[ORDER, place], state[PLACE, other] = other, place
        if not ordering.bonds[node, other]:
            continue
        if ordering.slots[node, other] >= 0:
            state[EARLIER, node] ^= 1 << ordering.slots[node, other]
        if ordering.slots[other, node] >= 0:
            state[EARLIER, other] ^= 1 << ordering.slots[other, node]
            _adopt(ordering, cache, other, ordering.passed_families[other])
            scores[other] = ordering.passed_scores[other]
    state[ORDER, best_place], state[PLACE, node], scores[node] = node, best_place, best_score
    _adopt(ordering, cache, node, best_family)
    ordering.waiting[node] &= target != BEST_PLACE


@bare_helper
def _adopt(ordering: Ordering, cache: ScoreCache, child: int, family: int) -> None:
    """Give `child` these parents. If they are new, it and its old and new ones wait to be slid."""
    before = ordering.state[FAMILY, child]
    if family != before:
        ordering.state[FAMILY, child], ordering.waiting[child] = family, True
        for slot in range(cache.candidates.shape[1]):
            if (family | before) >> slot & 1:
                ordering.waiting[cache.candidates[child, slot]] = True
