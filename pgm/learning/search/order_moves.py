"""An order of the variables, and its moves: sliding one variable, and tucking an edge."""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pgm.core.jit.kernels import bare_helper
from pgm.core.jit.random import new_stream
from pgm.core.types import Array
from pgm.learning.search.problem import Problem
from pgm.learning.search.score_cache import ScoreCache, as_masks, best_parents
from pgm.learning.search.starts import order_of

ORDER, PLACE, FAMILY, EARLIER, SCORE = range(5)
N_RESTARTS, N_GROWN, N_TO_PERTURB, PERTURBED, CURSOR, KIND, NEXT = range(7)
N_TO_TUCK, TAIL, TURNED, HAS_DESCENDED = range(7, 11)
PATIENCE, MOST_WORK, GRACE, BUDGET, TO_BEAT, NEXT_LIMIT = range(6)
BEST_PLACE = -1
OTHER, OWN_SLOT, OTHERS_SLOT, _IS_TIED = range(4)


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
    links: Array  # the rows of `_links`, each variable's together
    first_links: Array  # of each variable, with the end of the last one's too
    waiting: Array  # the variables that are still to be slid
    unswept: Array  # for each child, a mask of the edges that are still to be tucked
    passed_families: Array  # what each variable's parents would be if the slid one passed it
    passed_scores: Array
    to_tuck: Array  # the variables that are still to go ahead of a tucked edge's tail, last first
    is_ancestor: Array  # scratch space, as are the next three
    marks: Array  # a bit for each place
    link_at: Array  # by place
    near: Array  # the slid variable's links, in order of place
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
    owners, links = _links(candidates, required)
    return Ordering(
        state,
        state[SCORE].view(np.float64),
        state.copy(),
        np.full(effort.restarts + 1, -math.inf),
        links,
        owners.searchsorted(np.arange(size + 1)),
        waiting.copy(),
        np.where(waiting & (effort.restarts > 0), -1, 0),
        np.empty(size, np.int64),
        np.empty(size),
        np.empty(size, np.int64),
        np.zeros(size, bool),
        np.zeros(size // 64 + 1, np.int64),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        problem.slack,
        np.array([*effort[1:], math.inf]),
        np.zeros(11, np.int64),
        new_stream(problem.rng),
    )


def _links(candidates: Array, required: Array) -> tuple[Array, Array]:
    """Each variable with every other whose side of it matters: their owners, and the links.

    A link has the OTHER, its slot among the owner's candidates or -1, the owner's among its
    candidates or -1, and whether a required edge ties them in their order.
    """
    size, (children, slots) = len(candidates), np.nonzero(candidates >= 0)
    cells = children * size + candidates[children, slots], np.flatnonzero(required)
    own, others, *tied = (
        key for cell in cells for key in (cell, cell % size * size + cell // size)
    )
    keys = np.unique(np.concatenate([own, others, *tied]))
    links = np.tile(np.array([0, -1, -1, 0]), (len(keys), 1))
    owners, links[:, OTHER] = np.divmod(keys, size)
    links[keys.searchsorted(own), OWN_SLOT] = links[keys.searchsorted(others), OTHERS_SLOT] = slots
    links[keys.searchsorted(tied), _IS_TIED] = 1
    return owners, links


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
                    for turned in range(cache.candidates.shape[1] if at == last else 0):
                        if cache.candidates[tail, turned] == (node if parent == tail else parent):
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
def leads_to_child(ordering: Ordering, link: int) -> bool:
    """Whether the link's owner is a parent of the other."""
    slot = ordering.links[link, OTHERS_SLOT]
    return slot >= 0 and ordering.state[FAMILY, ordering.links[link, OTHER]] >> slot & 1 > 0


@bare_helper
def _list_near(ordering: Ordering, node: int) -> int:
    """Sort a variable's links into `near`. Returns how many lead to earlier places."""
    n_earlier = n_listed = 0
    for link in range(ordering.first_links[node], ordering.first_links[node + 1]):
        place = ordering.state[PLACE, ordering.links[link, OTHER]]
        ordering.marks[place >> 6] |= 1 << (place & 63)
        ordering.link_at[place] = link
        n_earlier += place < ordering.state[PLACE, node]
    for word in range(len(ordering.marks)):
        left, ordering.marks[word] = ordering.marks[word], 0
        while left:
            ordering.near[n_listed] = ordering.link_at[64 * word + trailing_zeros(left)]
            left &= left - 1
            n_listed += 1
    return n_earlier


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
    state, scores, links = ordering.state, ordering.scores, ordering.links
    home = best_place = state[PLACE, node]
    best_gain, best_family, best_score = 0.0, state[FAMILY, node], scores[node]
    n_near = ordering.first_links[node + 1] - ordering.first_links[node]
    n_earlier = _list_near(ordering, node)
    for step in range(-1, 2, 2):
        family, earlier, score = state[FAMILY, node], state[EARLIER, node], scores[node]
        end = target if target != BEST_PLACE else 0 if step < 0 else len(scores) - 1
        if (end - home) * step <= 0:
            continue
        others_gain = 0.0
        for at in range(n_earlier - (step < 0), -1 if step < 0 else n_near, step):
            link = ordering.near[at]
            other = links[link, OTHER]
            place = state[PLACE, other]
            if (place - end) * step > 0:
                break
            if links[link, _IS_TIED]:
                end = place - step
                break
            slot = links[link, OTHERS_SLOT]
            if slot >= 0:
                own = state[FAMILY, other], state[EARLIER, other], scores[other]
                passed = _pass(cache, other, slot, *own)
                ordering.passed_families[other], ordering.passed_scores[other] = passed
                others_gain += ordering.passed_scores[other] - scores[other]
            slot = links[link, OWN_SLOT]
            if slot >= 0:
                family, score = _pass(cache, node, slot, family, earlier, score)
                earlier ^= 1 << slot
            gain = others_gain + (score - scores[node])
            if target != BEST_PLACE or gain > best_gain + cache.tolerance:
                best_gain, best_place, best_family, best_score = gain, place, family, score
        best_place = best_place if target == BEST_PLACE else end
    step = 1 if best_place > home else -1
    for at in range(n_earlier - (step < 0), -1 if step < 0 else n_near, step):
        link = ordering.near[at]
        other = links[link, OTHER]
        if (state[PLACE, other] - best_place) * step > 0:
            break
        if links[link, OWN_SLOT] >= 0:
            state[EARLIER, node] ^= 1 << links[link, OWN_SLOT]
        if links[link, OTHERS_SLOT] >= 0:
            state[EARLIER, other] ^= 1 << links[link, OTHERS_SLOT]
            _adopt(ordering, cache, other, ordering.passed_families[other])
            scores[other] = ordering.passed_scores[other]
    for place in range(home, best_place, step):
        other = state[ORDER, np.uint64(place + step)]
        state[ORDER, np.uint64(place)], state[PLACE, np.uint64(other)] = other, place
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
