"""Finding an order of elimination, with an effort in proportion to what a better one would save.

Each trial is greedy. The first follow the whole model's order, or take the smallest table; later
ones add the fewest or lightest edges (Kjærulff 1990), with ties and near ties broken at random.
"""

import math

import numpy as np

from pgm.core.jit.kernels import as_int, helper, kernel
from pgm.core.jit.random import scramble
from pgm.inference.discrete.layouts import NONE, TAKEN, tables_at, work_at

BY_RANK, BY_SIZE, _BY_FILL_WEIGHT, _BY_FILL = range(4)
MOST_AXES = 62
POOL_PER_VARIABLE = 8 * (MOST_AXES + 2)  # Both ends of every edge, in lists that double.

HOPELESS_COST = 1e18
_FAR_TOO_COSTLY, _FAIR_TRIALS = 1e13, 12  # More trials would only delay the refusal.
_MOST_TRIALS = 200
_MOST_EFFORT = 200_000_000  # about half a second
_EFFORT_PER_MEMBER = 40
_CELLS_PER_EFFORT = 16.0
_ROLE_SCORE = 1e12  # Above any other score, so that roles are eliminated in turn.


@kernel
def find_order(address: int, first_trial: int, patience: float) -> float:
    """Fill `order` and `position`. Returns the cells in all the tables, or inf if hopeless.

    The search is as long as a plan of at most `patience` cells deserves.
    """
    work = work_at(address)
    best, work.effort[0] = math.inf, 0
    for trial in range(first_trial, _MOST_TRIALS):
        cost = _try_order(address, trial, min(best, HOPELESS_COST))
        if cost < best:
            best = cost
            for place in range(work.n_members[0]):
                work.order[place] = work.members[work.trial_order[place]]
                work.position[work.order[place]] = place
        work.effort[0] += _EFFORT_PER_MEMBER * work.n_members[0]
        worth = min(min(best, patience) / _CELLS_PER_EFFORT, float(_MOST_EFFORT))
        if work.effort[0] >= worth or (trial >= _FAIR_TRIALS and best > _FAR_TOO_COSTLY):
            break
    work.cost[0] = best
    return best


@helper
def _try_order(address: int, trial: int, bound: float) -> float:
    work = work_at(address)
    n_members = work.n_members[0]
    if not _connect_members(address):
        return math.inf
    for member in range(n_members):
        work.scores[member] = _score(address, member, trial)
        work.winners[n_members + member] = member
    for match in range(n_members - 1, 0, -1):
        _play(address, match)
    cost = 0.0
    for place in range(n_members):
        member = work.trial_order[place] = work.winners[1]
        start, end = _neighbour_range(address, member)
        cost += _table_size(address, member)
        if cost >= bound or end - start > MOST_AXES or not _eliminate(address, member, trial):
            return math.inf
        _set_score(address, member, math.inf)
        for edge in range(start, end):
            neighbour = work.neighbours[edge]
            _set_score(address, neighbour, _score(address, neighbour, trial))
    return cost


@helper
def _connect_members(address: int) -> bool:
    """Link the members that share a factor. False if the graph is too dense to hold."""
    tables, work = tables_at(address), work_at(address)
    for member in range(work.n_members[0]):
        work.degree[member] = work.capacity[member] = 0
        work.member_size[member] = tables.sizes[work.members[member]]
    work.pool_used[0] = 0
    for member in range(work.n_members[0]):
        variable = work.members[member]
        mark = _mark_around(address, member)
        for use in range(tables.user_start[variable], tables.user_start[variable + 1]):
            factor = tables.users[use]
            if work.standing[factor] != TAKEN:
                continue
            for axis in range(tables.scope_start[factor], tables.scope_start[factor + 1]):
                other = work.member_of[tables.scope[axis]]
                if other != NONE and work.marks[other] != mark:
                    work.marks[other] = mark
                    if not _add_neighbour(address, member, other):
                        return False
    return True


@helper
def _eliminate(address: int, member: int, trial: int) -> bool:
    """Take a member out of the graph, and link its neighbours to one another."""
    work = work_at(address)
    start, end = _neighbour_range(address, member)
    for edge in range(start, end):
        neighbour = work.neighbours[edge]
        slot, own_end = _neighbour_range(address, neighbour)
        while work.neighbours[slot] != member:
            slot += 1
        work.neighbours[slot] = work.neighbours[own_end - 1]
        work.degree[neighbour] -= 1
    for edge in range(start, end):
        neighbour = work.neighbours[edge]
        mark = _mark_around(address, neighbour)
        for later in range(edge + 1, end):
            other = work.neighbours[later]
            if work.marks[other] == mark:
                continue
            if trial >= _BY_FILL_WEIGHT:
                _credit_edge(address, neighbour, other, mark, trial)
            if not (
                _add_neighbour(address, neighbour, other)
                and _add_neighbour(address, other, neighbour)
            ):
                return False
            work.marks[other] = mark
    return True


@helper
def _credit_edge(address: int, one: int, other: int, mark: int, trial: int) -> None:
    """The members next to both ends of a new edge no longer have to add it themselves."""
    work = work_at(address)
    saved = _fill_weight(address, one, trial) * _fill_weight(address, other, trial)
    start, end = _neighbour_range(address, other)
    for edge in range(start, end):
        common = work.neighbours[edge]
        if work.marks[common] == mark:
            _set_score(address, common, work.scores[common] - saved * _jitter(common, trial))


@helper
def _score(address: int, member: int, trial: int) -> float:
    work = work_at(address)
    variable = work.members[member]
    role_score = work.role[variable] * _ROLE_SCORE
    if trial == BY_RANK:
        return role_score + work.rank[variable]
    size = min(_table_size(address, member), _ROLE_SCORE / 4)
    if trial == BY_SIZE:
        return role_score + size
    fill = _ROLE_SCORE / 4
    if work.degree[member] <= MOST_AXES:
        fill = min(fill, _fill(address, member, trial) * _jitter(member, trial))
    return role_score + fill + math.log(size) * _jitter(member + 1, trial) / 64


@helper
def _fill(address: int, member: int, trial: int) -> float:
    """The weight of the edges that eliminating a member would add."""
    work = work_at(address)
    mark = _mark_around(address, member)
    start, end = _neighbour_range(address, member)
    total = _fill_weight(address, member, trial)
    for edge in range(start, end):
        total += _fill_weight(address, work.neighbours[edge], trial)
    fill = 0.0
    for edge in range(start, end):
        neighbour = work.neighbours[edge]
        weight = _fill_weight(address, neighbour, trial)
        unlinked = total - weight
        own_start, own_end = _neighbour_range(address, neighbour)
        for own in range(own_start, own_end):
            if work.marks[work.neighbours[own]] == mark:
                unlinked -= _fill_weight(address, work.neighbours[own], trial)
        fill += weight * unlinked
        work.effort[0] += own_end - own_start
    return fill / 2


@helper
def _fill_weight(address: int, member: int, trial: int) -> float:
    return 1.0 if trial & 1 else work_at(address).member_size[member]


@helper
def _jitter(member: int, trial: int) -> float:
    if trial <= _BY_FILL:
        return 1.0
    return 1.0 + as_int(scramble(np.uint64(member * _MOST_TRIALS + trial)) >> np.uint64(54)) / 2048


@helper
def _table_size(address: int, member: int) -> float:
    work = work_at(address)
    start, end = _neighbour_range(address, member)
    size = work.member_size[member]
    for edge in range(start, min(end, start + MOST_AXES)):
        size *= work.member_size[work.neighbours[edge]]
    return size


@helper
def _neighbour_range(address: int, member: int) -> tuple[int, int]:
    work = work_at(address)
    return work.neighbour_start[member], work.neighbour_start[member] + work.degree[member]


@helper
def _mark_around(address: int, member: int) -> int:
    """Give a member and its neighbours a mark that nothing else has."""
    work = work_at(address)
    mark = work.last_mark[0] = work.marks[member] = work.last_mark[0] + 1
    start, end = _neighbour_range(address, member)
    for edge in range(start, end):
        work.marks[work.neighbours[edge]] = mark
    work.effort[0] += end - start
    return mark


@helper
def _add_neighbour(address: int, member: int, other: int) -> bool:
    work = work_at(address)
    if work.degree[member] == work.capacity[member]:
        capacity, moved = max(8, 2 * work.capacity[member]), work.pool_used[0]
        if moved + capacity > POOL_PER_VARIABLE * work.n_members[0]:
            return False
        for edge in range(work.degree[member]):
            work.neighbours[moved + edge] = work.neighbours[work.neighbour_start[member] + edge]
        work.neighbour_start[member], work.capacity[member] = moved, capacity
        work.pool_used[0] += capacity
    work.neighbours[work.neighbour_start[member] + work.degree[member]] = other
    work.degree[member] += 1
    return True


@helper
def _set_score(address: int, member: int, score: float) -> None:
    """Change a score in the tournament, whose winner is the member with the least."""
    work = work_at(address)
    work.scores[member] = score
    match = (work.n_members[0] + member) >> 1
    while match:
        before = work.winners[match]
        if _play(address, match) == before and before != member:
            break
        match >>= 1


@helper
def _play(address: int, match: int) -> int:
    work = work_at(address)
    left, right = work.winners[2 * match], work.winners[2 * match + 1]
    work.winners[match] = left if work.scores[left] <= work.scores[right] else right
    return work.winners[match]
