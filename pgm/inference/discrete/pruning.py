"""Choosing the factors and unseen variables that a question depends on.

Seen variables split the model into groups. The groups far from the targets cannot change the
answer, but they can make the evidence impossible, so each must be shown to have a setting of
positive probability. A short search nearly always finds one; a group in which it does not is
eliminated along with the rest.
"""

from pgm.core.jit.kernels import helper, kernel
from pgm.inference.discrete.layouts import (
    AROUND_KEPT,
    EVERYTHING,
    KEEP,
    NONE,
    PRUNED,
    SUM,
    TAKEN,
    UNSEEN,
    WAITING,
    tables_at,
    work_at,
)

_TRIES_PER_MEMBER = 64


@kernel
def select(address: int, part: int) -> None:
    """Fill `members` and `taken` for one of the parts named in `layouts`."""
    tables, work = tables_at(address), work_at(address)
    release_members(address)
    _prune(address, part)
    for variable in range(tables.n_variables[0]):
        if work.role[variable] == KEEP or (part != AROUND_KEPT and work.soft_spread[variable] > 0):
            join(address, variable)
    if part == AROUND_KEPT:
        if work.n_members[0]:
            spread_from(address, work.member_of[work.members[0]])
        _take_doubtful(address)
    else:
        for factor in range(tables.n_factors[0]):
            if work.standing[factor] == WAITING:
                _take(address, factor)


@helper
def release_members(address: int) -> None:
    """Forget the last selection."""
    work = work_at(address)
    for member in range(work.n_members[0]):
        work.member_of[work.members[member]] = NONE
    work.n_members[0] = work.n_taken[0] = 0


@helper
def join(address: int, variable: int) -> None:
    """Make a variable a member, unless it is seen or is one already."""
    work = work_at(address)
    if work.state[variable] == UNSEEN and work.member_of[variable] == NONE:
        work.member_of[variable] = work.n_members[0]
        work.members[work.n_members[0]] = variable
        work.n_members[0] += 1


@helper
def spread_from(address: int, member: int) -> None:
    """Take the waiting factors of this member and every later one, as more of them join."""
    tables, work = tables_at(address), work_at(address)
    while member < work.n_members[0]:
        variable = work.members[member]
        for use in range(tables.user_start[variable], tables.user_start[variable + 1]):
            if work.standing[tables.users[use]] == WAITING:
                _take(address, tables.users[use])
        member += 1


@helper
def seen_entry(address: int, factor: int) -> int:
    """Where a factor's value lies in `values`, or NONE if any of its variables is unseen."""
    tables, work = tables_at(address), work_at(address)
    entry = tables.value_start[factor]
    for axis in range(tables.scope_start[factor], tables.scope_start[factor + 1]):
        if work.state[tables.scope[axis]] == UNSEEN:
            return NONE
        entry += work.state[tables.scope[axis]] * tables.strides[axis]
    return entry


@helper
def _take(address: int, factor: int) -> None:
    tables, work = tables_at(address), work_at(address)
    work.standing[factor] = TAKEN
    work.taken[work.n_taken[0]] = factor
    work.n_taken[0] += 1
    for axis in range(tables.scope_start[factor], tables.scope_start[factor + 1]):
        join(address, tables.scope[axis])


@helper
def _prune(address: int, part: int) -> None:
    """A CPD sums to 1 unless its variable, or a descendant, is known or asked about."""
    tables, work = tables_at(address), work_at(address)
    if not tables.directed[0]:
        for factor in range(tables.n_factors[0]):
            work.standing[factor] = WAITING
        return
    for variable in range(tables.n_variables[0]):
        known = (work.state[variable] != UNSEEN) | (work.soft_spread[variable] > 0)
        work.needed[variable] = known | (work.role[variable] != SUM) | (part == EVERYTHING)
    for variable in range(tables.n_variables[0] - 1, -1, -1):
        work.standing[variable] = PRUNED
        if work.needed[variable] and not work.cut[variable]:
            work.standing[variable] = WAITING
            for axis in range(tables.scope_start[variable], tables.scope_start[variable + 1] - 1):
                work.needed[tables.scope[axis]] = 1


@helper
def _keep_constraints(address: int) -> None:
    """Prune the waiting factors that could not rule the evidence out."""
    tables, work = tables_at(address), work_at(address)
    for variable in range(tables.n_variables[0]):
        work.needed[variable] = work.soft_spread[variable] > 0
    for factor in range(tables.n_factors[0] - 1, -1, -1):
        if work.standing[factor] != WAITING:
            continue
        constrains = tables.has_zeros[factor]
        if constrains and tables.directed[0]:
            if work.state[factor] == UNSEEN:
                constrains = work.needed[factor]
            else:
                constrains = tables.can_fail[tables.state_start[factor] + work.state[factor]]
        if constrains:
            for axis in range(tables.scope_start[factor], tables.scope_start[factor + 1]):
                work.needed[tables.scope[axis]] = 1
        else:
            work.standing[factor] = PRUNED


@helper
def _take_doubtful(address: int) -> None:
    tables, work = tables_at(address), work_at(address)
    _keep_constraints(address)
    for factor in range(tables.n_factors[0]):
        if work.standing[factor] != WAITING:
            continue
        entry = seen_entry(address, factor)
        if entry != NONE and tables.values[entry] > 0:
            continue
        first, n_taken = work.n_members[0], work.n_taken[0]
        _take(address, factor)
        spread_from(address, first)
        if entry == NONE and _has_witness(address, first):
            for member in range(first, work.n_members[0]):
                work.member_of[work.members[member]] = NONE
            work.n_members[0], work.n_taken[0] = first, n_taken


@helper
def _has_witness(address: int, first: int) -> bool:
    """Whether a little backtracking finds allowed states for the members from `first` on."""
    tables, work = tables_at(address), work_at(address)
    member, end = first, work.n_members[0]
    for _ in range(_TRIES_PER_MEMBER * (end - first)):
        variable = work.members[member]
        work.state[variable] += 1
        if work.state[variable] == tables.sizes[variable]:
            work.state[variable] = UNSEEN
            member -= 1
        elif _is_allowed(address, variable):
            member += 1
        if member < first or member == end:
            break
    for tried in range(first, end):
        work.state[work.members[tried]] = UNSEEN
    return member == end


@helper
def _is_allowed(address: int, variable: int) -> bool:
    tables, work = tables_at(address), work_at(address)
    likelihood = tables.state_start[variable] + work.state[variable]
    if work.soft_spread[variable] > 0 and work.arena[likelihood] == 0:
        return False
    for use in range(tables.user_start[variable], tables.user_start[variable + 1]):
        if work.standing[tables.users[use]] == TAKEN:
            entry = seen_entry(address, tables.users[use])
            if entry != NONE and tables.values[entry] == 0:
                return False
    return True
