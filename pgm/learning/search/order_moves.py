"""Improving an order of the variables by sliding one at a time to its best place."""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper, bare_kernel
from pgm.core.jit.random import new_stream, uniform
from pgm.core.types import Array
from pgm.learning.search.problem import Problem
from pgm.learning.search.score_cache import ScoreCache, as_masks, best_parents
from pgm.learning.search.starts import order_of

ORDER, PLACE, FAMILY, EARLIER, SCORE = range(5)
N_RESTARTS, _N_GROWN, _N_TO_PERTURB, _PERTURBED, _CURSOR, _KIND, _NEXT = range(7)
_N_TO_TUCK, _TAIL, _TURNED, _N_SWEPT = range(7, 11)
_PATIENCE, _MOST_WORK, _NEXT_LIMIT = range(3)
_PATH, _CHAIN, _STAR, _SCATTER, _SWEEP = range(5)
_KINDS = _PATH, _CHAIN, _STAR, _STAR, _SCATTER
_BEST_PLACE = -1
_MOST_PERTURBED = 5
_LONGEST_PATH = 16
_WORTHWHILE = 1.0  # A smaller gain earns no more work.


class Effort(NamedTuple):
    """When restarts end. Work is in nanoseconds as the scorer estimates them, so machines agree."""

    restarts: int
    patience: float = math.inf  # the work allowed since the last gain
    most_work: float = math.inf


class Ordering(NamedTuple):
    """An order, and each variable's best known parents among those before it."""

    state: Array  # a row for each of ORDER, PLACE, FAMILY, EARLIER and SCORE (a float's bits)
    scores: Array  # the SCORE row, as floats
    best: Array  # the best `state` so far
    best_scores: Array  # after each restart
    slots: Array  # [child, other]: where `other` is among the child's candidates, or -1
    tied: Array  # pairs whose order a required edge fixes
    waiting: Array  # the variables that are still to be slid
    passed_families: Array  # what each variable's parents would be if the slid one passed it
    passed_scores: Array
    to_tuck: Array  # the variables that are still to go ahead of a tucked edge's tail, last first
    is_ancestor: Array  # scratch space
    slack: float
    limits: Array  # on work: since the last gain, in all, and whichever comes first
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
    slots[children, candidates[children, places]] = places
    return Ordering(
        state,
        state[SCORE].view(np.float64),
        state.copy(),
        np.full(effort.restarts + 1, -math.inf),
        slots,
        required | required.T,
        waiting.copy(),
        np.empty(size, np.int64),
        np.empty(size),
        np.empty(size, np.int64),
        np.zeros(size, bool),
        problem.slack,
        np.array([effort.patience, effort.most_work, math.inf]),
        np.zeros(11, np.int64),
        new_stream(problem.rng),
    )


@bare_kernel
def advance(ordering: Ordering, cache: ScoreCache, budget: int) -> bool:
    """Take up to `budget` steps. Returns whether the restarts, or the work allowed, are used up.

    A descent slides every variable near a change until none gains, and is kept if the result is no
    worse. After the first, each edge in turn is tucked, with a descent if that loses little. Each
    restart then perturbs the order at random, and descends.
    """
    state, counters, size = ordering.state, ordering.counters, len(ordering.waiting)
    for _ in range(budget):
        if counters[_N_GROWN] < size:
            node = counters[_N_GROWN]
            grown = best_parents(cache, node, state[FAMILY, node], state[EARLIER, node])
            state[FAMILY, node], ordering.scores[node] = grown
            counters[_N_GROWN] += 1
            continue
        if cache.work[0] > ordering.limits[_NEXT_LIMIT]:
            return True
        node, target = -1, _BEST_PLACE
        if counters[_N_TO_TUCK]:
            counters[_N_TO_TUCK] -= 1
            node, target = ordering.to_tuck[counters[_N_TO_TUCK]], state[PLACE, counters[_TAIL]]
        elif counters[_TURNED]:
            _turn_family(ordering, cache)
        elif counters[_N_TO_PERTURB]:
            node, target = _perturb(ordering, cache), int(uniform(ordering.stream) * size)
        elif counters[_KIND] == _SWEEP:
            counters[_KIND] = _STAR
            is_near = _total(ordering) > ordering.best_scores[0] - ordering.slack
            for other in range(size):  # The tail's other children may have to follow the head.
                is_child = _is_parent(ordering, counters[_TAIL], other)
                ordering.waiting[other] = is_near and (ordering.waiting[other] or is_child)
        else:
            node = _next_waiting(ordering)
            if node < 0 and not _start_again(ordering, cache):
                return True
        if node >= 0:
            _slide(ordering, cache, node, target)
    return False


@bare_helper
def _start_again(ordering: Ordering, cache: ScoreCache) -> bool:
    """End a descent, and set up the next. Returns whether there is one."""
    state, counters, limits = ordering.state, ordering.counters, ordering.limits
    size, width = cache.candidates.shape
    done = counters[N_RESTARTS]
    is_first = not done and not counters[_N_SWEPT]
    if is_first:
        cache.work[0] = 0.0  # The first descent is needed whatever it costs.
    if _keep_the_better(ordering, cache.tolerance) > _WORTHWHILE or is_first:
        limits[_NEXT_LIMIT] = min(cache.work[0] + limits[_PATIENCE], limits[_MOST_WORK])
    counters[_CURSOR] = int(uniform(ordering.stream) * size)
    while len(ordering.best_scores) > 1 and counters[_N_SWEPT] < size * width:
        child, slot = divmod(counters[_N_SWEPT], width)
        counters[_N_SWEPT] += 1
        if state[FAMILY, child] >> slot & 1:
            parent, counters[_KIND] = cache.candidates[child, slot], _SWEEP
            _plan_tuck(ordering, cache, state[PLACE, parent], state[PLACE, child])
            return True
    counters[N_RESTARTS] += 1
    if done + 1 == len(ordering.best_scores):
        return False
    ordering.best_scores[done + 1] = ordering.best_scores[done]
    counters[_PERTURBED] = counters[_NEXT] = int(uniform(ordering.stream) * size)
    counters[_KIND] = _KINDS[int(uniform(ordering.stream) * len(_KINDS))]
    n_steps = 1 + int(uniform(ordering.stream) * _MOST_PERTURBED)
    counters[_N_TO_PERTURB] = _LONGEST_PATH if counters[_KIND] == _PATH else n_steps
    return True


@bare_helper
def _perturb(ordering: Ordering, cache: ScoreCache) -> int:
    """Plan one step of a restart. Returns the variable that goes to a random place, or -1.

    A restart tucks the edges of a path up to a root, of a chain of neighbours, or of one variable;
    or it scatters a chain.
    """
    counters = ordering.counters
    counters[_N_TO_PERTURB] -= 1
    node, is_path = counters[_PERTURBED], counters[_KIND] == _PATH
    neighbour = _random_neighbour(ordering, counters[_NEXT] if is_path else node, is_path)
    if is_path:  # It runs a step ahead, as a tuck gives the tail new parents.
        neighbour, counters[_NEXT] = counters[_NEXT], neighbour
    if counters[_KIND] != _STAR:
        counters[_PERTURBED] = neighbour
    if counters[_KIND] == _SCATTER:
        ordering.waiting[node] = True
        return node
    _plan_tuck(ordering, cache, ordering.state[PLACE, node], ordering.state[PLACE, neighbour])
    return -1


@bare_helper
def _plan_tuck(ordering: Ordering, cache: ScoreCache, place: int, other_place: int) -> None:
    """List the later of two variables, and its ancestors between them, to go ahead of the earlier.

    This is the tuck of Lam, Andrews and Ramsey (2022). It reverses an edge, covered or not, and
    leaves the head all its other parents, which sliding either end alone cannot do.
    """
    state, counters, is_ancestor = ordering.state, ordering.counters, ordering.is_ancestor
    first, last = min(place, other_place), max(place, other_place)
    counters[_TAIL] = tail = state[ORDER, first]
    for at in range(last, first, -1):
        node = state[ORDER, at]
        if at == last or is_ancestor[node]:
            ordering.to_tuck[counters[_N_TO_TUCK]], is_ancestor[node] = node, False
            counters[_N_TO_TUCK] += 1
            for slot in range(cache.candidates.shape[1]):
                if state[FAMILY, node] >> slot & 1:
                    parent = cache.candidates[node, slot]
                    is_ancestor[parent] |= state[PLACE, parent] > first
                    turned = as_int(ordering.slots[tail, node if parent == tail else parent])
                    if at == last and turned >= 0:
                        counters[_TURNED] |= 1 << turned


@bare_helper
def _turn_family(ordering: Ordering, cache: ScoreCache) -> None:
    """Offer a tucked edge's tail the rest of the head's family, which may gain only as a whole."""
    state, tail, turned = ordering.state, ordering.counters[_TAIL], ordering.counters[_TURNED]
    ordering.counters[_TURNED] = 0
    if not (state[FAMILY, tail] & turned or cache.fixed[tail]):
        family, score = best_parents(
            cache, tail, turned & state[EARLIER, tail], state[EARLIER, tail]
        )
        if score > ordering.scores[tail]:
            _adopt(ordering, cache, tail, family)
            ordering.scores[tail] = score


@bare_helper
def _total(ordering: Ordering) -> float:
    total = 0.0
    for node in range(len(ordering.scores)):
        total += ordering.scores[node]
    return total


@bare_helper
def _keep_the_better(ordering: Ordering, tolerance: float) -> float:
    """Make both `state` and `best` the better of the two. Returns what `state` had gained."""
    done, total = ordering.counters[N_RESTARTS], _total(ordering)
    record = ordering.best_scores[done]
    is_kept = not total < record - tolerance
    ordering.best_scores[done] = max(total, record)
    source, copy = (ordering.state, ordering.best) if is_kept else (ordering.best, ordering.state)
    for row in range(len(source)):
        for node in range(len(ordering.scores)):
            copy[row, node] = source[row, node]
    return total - record


@bare_helper
def _next_waiting(ordering: Ordering) -> int:
    size, node = len(ordering.waiting), ordering.counters[_CURSOR]
    for _ in range(size):
        node = node + 1 if node + 1 < size else 0
        if ordering.waiting[node]:
            ordering.counters[_CURSOR] = node
            return node
    return -1


@bare_helper
def _is_parent(ordering: Ordering, parent: int, child: int) -> bool:
    slot = ordering.slots[child, parent]
    return slot >= 0 and ordering.state[FAMILY, child] >> slot & 1 > 0


@bare_helper
def _random_neighbour(ordering: Ordering, node: int, is_upward: bool) -> int:
    """A parent of `node`, or a child unless `is_upward`, or itself if it has none."""
    chosen, n_seen = node, 0
    for other in range(len(ordering.waiting)):
        if _is_parent(ordering, other, node) or (
            not is_upward and _is_parent(ordering, node, other)
        ):
            n_seen += 1
            if uniform(ordering.stream) * n_seen < 1:
                chosen = other
    return chosen


@bare_helper
def _pass(
    cache: ScoreCache, child: int, slot: int, family: int, earlier: int, score: float
) -> tuple[int, float]:
    """A child's parents and score once the candidate in `slot` has changed sides."""
    if (earlier & ~family) >> slot & 1:
        return family, score
    return best_parents(cache, child, family & ~(1 << slot), earlier ^ 1 << slot)


@bare_helper
def _slide(ordering: Ordering, cache: ScoreCache, node: int, target: int) -> None:
    """Move `node` to `target`, or as near as required edges let it, or else to its best place."""
    state, scores, size = ordering.state, ordering.scores, len(ordering.scores)
    home = best_place = state[PLACE, node]
    best_gain, best_family, best_score = 0.0, state[FAMILY, node], scores[node]
    for step in range(-1, 2, 2):
        family, earlier, score = state[FAMILY, node], state[EARLIER, node], scores[node]
        end = target if target != _BEST_PLACE else 0 if step < 0 else size - 1
        others_gain = 0.0
        for place in range(home + step, end + step, step):
            other = state[ORDER, place]
            if ordering.tied[node, other]:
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
            if target != _BEST_PLACE or gain > best_gain + cache.tolerance:
                best_gain, best_place, best_family, best_score = gain, place, family, score
    step = 1 if best_place > home else -1
    for place in range(home, best_place, step):
        other = state[ORDER, place + step]
        state[ORDER, place], state[PLACE, other] = other, place
        if ordering.slots[node, other] >= 0:
            state[EARLIER, node] ^= 1 << ordering.slots[node, other]
        if ordering.slots[other, node] >= 0:
            state[EARLIER, other] ^= 1 << ordering.slots[other, node]
            _adopt(ordering, cache, other, ordering.passed_families[other])
            scores[other] = ordering.passed_scores[other]
    state[ORDER, best_place], state[PLACE, node], scores[node] = node, best_place, best_score
    _adopt(ordering, cache, node, best_family)
    ordering.waiting[node] &= target != _BEST_PLACE


@bare_helper
def _adopt(ordering: Ordering, cache: ScoreCache, child: int, family: int) -> None:
    """Give `child` these parents. If they are new, it and its old and new ones wait to be slid."""
    before = ordering.state[FAMILY, child]
    if family != before:
        ordering.state[FAMILY, child], ordering.waiting[child] = family, True
        for slot in range(cache.candidates.shape[1]):
            if (family | before) >> slot & 1:
                ordering.waiting[cache.candidates[child, slot]] = True
