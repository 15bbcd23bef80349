"""Which moves an order search makes, and when it stops."""

from numba.cpython.unsafe.numbers import trailing_zeros

from pgm.core.jit.kernels import bare_helper, bare_kernel
from pgm.core.jit.random import uniform
from pgm.learning.search.order_moves import (
    BEST_PLACE,
    BUDGET,
    CURSOR,
    EARLIER,
    FAMILY,
    GRACE,
    HAS_DESCENDED,
    KIND,
    MOST_WORK,
    N_GROWN,
    N_RESTARTS,
    N_TO_PERTURB,
    N_TO_TUCK,
    NEXT,
    NEXT_LIMIT,
    OTHER,
    OTHERS_SLOT,
    OWN_SLOT,
    PATIENCE,
    PERTURBED,
    PLACE,
    TAIL,
    TO_BEAT,
    TURNED,
    Ordering,
    leads_to_child,
    plan_tuck,
    slide,
    turn_family,
)
from pgm.learning.search.score_cache import ScoreCache, best_parents

_PATH, _CHAIN, _STAR, _SCATTER, _SWEEP = range(5)
_KINDS = _PATH, _CHAIN, _STAR, _STAR, _SCATTER
_MOST_PERTURBED = 5
_LONGEST_PATH = 16
_FEW_RESTARTS = 150
_WORTHWHILE = 1.0  # A smaller gain earns no more work.


@bare_kernel
def advance(ordering: Ordering, cache: ScoreCache, budget: int) -> bool:
    """Take up to `budget` steps. Returns whether the restarts, or the work allowed, are used up.

    A descent slides every variable near a change until none gains, and is kept if the result is no
    worse. After the first, each edge in turn is tucked, with a descent if that loses little. Each
    restart then perturbs the order at random, and descends.
    """
    state, counters, size = ordering.state, ordering.counters, len(ordering.waiting)
    for _ in range(budget):
        if counters[N_GROWN] < size:
            node = counters[N_GROWN]
            grown = best_parents(cache, node, state[FAMILY, node], state[EARLIER, node])
            state[FAMILY, node], ordering.scores[node] = grown
            counters[N_GROWN] += 1
            continue
        grace = ordering.limits[GRACE] if counters[N_RESTARTS] < _FEW_RESTARTS else 0.0
        if cache.work[0] > min(max(ordering.limits[NEXT_LIMIT], grace), ordering.limits[BUDGET]):
            _keep_the_better(ordering, cache.tolerance)
            return True
        node, target = -1, BEST_PLACE
        if counters[N_TO_TUCK]:
            counters[N_TO_TUCK] -= 1
            node, target = ordering.to_tuck[counters[N_TO_TUCK]], state[PLACE, counters[TAIL]]
        elif counters[TURNED]:
            turn_family(ordering, cache)
        elif counters[N_TO_PERTURB]:
            node, target = _perturb(ordering, cache), int(uniform(ordering.stream) * size)
        elif counters[KIND] == _SWEEP:
            counters[KIND] = _STAR
            is_near = _total(ordering) > ordering.best_scores[counters[N_RESTARTS]] - ordering.slack
            tail = counters[TAIL]  # Its other children may have to follow the head.
            for link in range(ordering.first_links[tail], ordering.first_links[tail + 1]):
                ordering.waiting[ordering.links[link, OTHER]] |= leads_to_child(ordering, link)
            for other in range(0 if is_near else size):
                ordering.waiting[other] = False
        else:
            node = _next_waiting(ordering)
            if node < 0 and not _start_again(ordering, cache):
                return True
        if node >= 0:
            slide(ordering, cache, node, target)
    return False


@bare_helper
def _start_again(ordering: Ordering, cache: ScoreCache) -> bool:
    """End a descent, and set up the next. Returns whether there is one."""
    state, counters, limits = ordering.state, ordering.counters, ordering.limits
    size, done = len(ordering.waiting), counters[N_RESTARTS]
    if not counters[HAS_DESCENDED]:
        counters[HAS_DESCENDED] = 1
        limits[MOST_WORK] += cache.work[0]
        limits[NEXT_LIMIT] = min(cache.work[0] + limits[PATIENCE], limits[MOST_WORK])
    elif _total(ordering) > ordering.best_scores[done] + _WORTHWHILE:
        limits[NEXT_LIMIT] = min(cache.work[0] + limits[PATIENCE], limits[MOST_WORK])
        _sweep_again(ordering)
    _keep_the_better(ordering, cache.tolerance)
    counters[CURSOR] = int(uniform(ordering.stream) * size)
    for child in range(size):
        left = ordering.unswept[child] & state[FAMILY, child]
        ordering.unswept[child] = left & (left - 1)
        if left:
            counters[KIND] = _SWEEP
            parent = cache.candidates[child, trailing_zeros(left)]
            plan_tuck(ordering, cache, state[PLACE, parent], state[PLACE, child])
            return True
    counters[N_RESTARTS] += 1
    has_failed = ordering.best_scores[done] < limits[TO_BEAT] + _WORTHWHILE
    if has_failed or done + 1 == len(ordering.best_scores):
        return False
    ordering.best_scores[done + 1] = ordering.best_scores[done]
    counters[PERTURBED] = counters[NEXT] = int(uniform(ordering.stream) * size)
    counters[KIND] = _KINDS[int(uniform(ordering.stream) * len(_KINDS))]
    n_steps = 1 + int(uniform(ordering.stream) * _MOST_PERTURBED)
    counters[N_TO_PERTURB] = _LONGEST_PATH if counters[KIND] == _PATH else n_steps
    return True


@bare_helper
def _sweep_again(ordering: Ordering) -> None:
    """Sweep the edges of each variable that has new parents: one reversal may free the next."""
    for node in range(len(ordering.waiting)):
        if ordering.state[FAMILY, node] != ordering.best[FAMILY, node]:
            ordering.unswept[node] = -1
            for link in range(ordering.first_links[node], ordering.first_links[node + 1]):
                if leads_to_child(ordering, link):
                    child, slot = ordering.links[link, OTHER], ordering.links[link, OTHERS_SLOT]
                    ordering.unswept[child] |= 1 << slot


@bare_helper
def _perturb(ordering: Ordering, cache: ScoreCache) -> int:
    """Plan one step of a restart. Returns the variable that goes to a random place, or -1.

    A restart tucks the edges of a path up to a root, of a chain of neighbours, or of one variable;
    or it scatters a chain.
    """
    counters = ordering.counters
    counters[N_TO_PERTURB] -= 1
    node, is_path = counters[PERTURBED], counters[KIND] == _PATH
    neighbour = _random_neighbour(ordering, counters[NEXT] if is_path else node, is_path)
    if is_path:  # It runs a step ahead, as a tuck gives the tail new parents.
        neighbour, counters[NEXT] = counters[NEXT], neighbour
    if counters[KIND] != _STAR:
        counters[PERTURBED] = neighbour
    if counters[KIND] == _SCATTER:
        ordering.waiting[node] = True
        return node
    plan_tuck(ordering, cache, ordering.state[PLACE, node], ordering.state[PLACE, neighbour])
    return -1


@bare_helper
def _total(ordering: Ordering) -> float:
    total = 0.0
    for node in range(len(ordering.scores)):
        total += ordering.scores[node]
    return total


@bare_helper
def _keep_the_better(ordering: Ordering, tolerance: float) -> None:
    """Make both `state` and `best` the better of the two, and record its score."""
    done, total = ordering.counters[N_RESTARTS], _total(ordering)
    record = ordering.best_scores[done]
    is_kept = not total < record - tolerance
    ordering.best_scores[done] = max(total, record)
    source, copy = (ordering.state, ordering.best) if is_kept else (ordering.best, ordering.state)
    for row in range(len(source)):
        for node in range(len(ordering.scores)):
            copy[row, node] = source[row, node]


@bare_helper
def _next_waiting(ordering: Ordering) -> int:
    size, node = len(ordering.waiting), ordering.counters[CURSOR]
    for _ in range(size):
        node = node + 1 if node + 1 < size else 0
        if ordering.waiting[node]:
            ordering.counters[CURSOR] = node
            return node
    return -1


@bare_helper
def _random_neighbour(ordering: Ordering, node: int, is_upward: bool) -> int:
    """A parent of `node`, or a child unless `is_upward`, or itself if it has none."""
    chosen, n_seen = node, 0
    for link in range(ordering.first_links[node], ordering.first_links[node + 1]):
        slot = ordering.links[link, OWN_SLOT]
        is_parent = slot >= 0 and ordering.state[FAMILY, node] >> slot & 1 > 0
        if is_parent or (not is_upward and leads_to_child(ordering, link)):
            n_seen += 1
            if uniform(ordering.stream) * n_seen < 1:
                chosen = ordering.links[link, OTHER]
    return chosen
