"""Splitting the continuous families into blocks that share no gap.

A block's scope is the discrete gaps that it depends on, and a case is a setting of that scope, with
the first variable fastest. A block with a scope is its leader's factor in the discrete tables.
"""

import math

from pgm.core.jit.kernels import helper, kernel
from pgm.inference.discrete.layouts import NONE, TAKEN, UNSEEN, tables_at, work_at
from pgm.inference.gaussian.layouts import blocks_at, linear_at
from pgm.inference.gaussian.ordering import arrange


@kernel
def split(address: int) -> int:
    """Find the blocks, and write their scopes. Returns the most gaps that any of them has."""
    linear, blocks = linear_at(address), blocks_at(address)
    tables, work = tables_at(blocks.discrete), work_at(blocks.discrete)
    for variable in range(linear.first):
        state = math.nan if work.state[variable] == UNSEEN else work.state[variable]
        blocks.row[variable], blocks.listed_by[variable] = state, NONE
    for variable in range(linear.end):
        blocks.means[variable] = blocks.row[variable]
        blocks.n_steps[variable] = blocks.delays[variable] = 0
    _link(address)
    axis, most_gaps = tables.scope_start[linear.first], 0
    for leader in range(linear.first, linear.end):
        member = leader if blocks.leaders[leader] == leader else NONE
        n_cases, n_gaps = 1.0, 0
        while member != NONE:
            n_gaps += math.isnan(blocks.row[member])
            for place in range(linear.family_start[member], linear.continuous_start[member]):
                parent = linear.family[place]
                if math.isnan(blocks.row[parent]) and blocks.listed_by[parent] != leader:
                    blocks.listed_by[parent] = leader
                    tables.scope[axis], tables.strides[axis] = parent, int(min(n_cases, 2.0**62))
                    axis, n_cases = axis + 1, n_cases * tables.sizes[parent]
            member = blocks.following[member]
        work.state[leader], work.cut[leader] = 0, axis == tables.scope_start[leader]
        if not work.cut[leader]:
            tables.scope[axis], tables.strides[axis] = leader, 0
            axis += 1
        tables.scope_start[leader + 1], most_gaps = axis, max(most_gaps, n_gaps)
        blocks.n_cases[leader] = n_cases
    if axis > tables.scope_start[linear.first]:
        _list_users(blocks.discrete)
    return most_gaps


@kernel
def cost_of_taken(address: int) -> tuple[float, float]:
    """The cases and the multiplications of the blocks whose factors the question needs."""
    linear, blocks = linear_at(address), blocks_at(address)
    n_cases = n_steps = 0.0
    for leader in range(linear.first, linear.end):
        if work_at(blocks.discrete).standing[leader] == TAKEN:
            if not blocks.n_steps[leader]:
                arrange(address, leader)
            n_cases += blocks.n_cases[leader]
            n_steps += blocks.n_cases[leader] * blocks.n_steps[leader]
    return n_cases, n_steps


@helper
def _link(address: int) -> None:
    """Join the families that share a gap. For their joint, the wanted gaps share a block.

    A gap does not matter unless it is wanted, or is an ancestor of what is known or wanted.
    """
    linear, blocks = linear_at(address), blocks_at(address)
    first, end, leaders, last_wanted = linear.first, linear.end, blocks.leaders, NONE
    for node in range(first, end):
        is_gap = math.isnan(blocks.row[node])
        matters = blocks.wanted[node] if is_gap else 1 - blocks.fixed[node]
        leaders[node], blocks.following[node] = node if matters else NONE, NONE
        if is_gap and matters and blocks.is_joint[0]:
            last_wanted = leaders[node] = node if last_wanted == NONE else last_wanted
    for node in range(end - 1, first - 1, -1):
        if leaders[node] == NONE:
            continue
        for place in range(linear.continuous_start[node], linear.family_start[node + 1] - 1):
            parent = linear.family[place]
            if math.isnan(blocks.row[parent]):
                leaders[parent] = parent if leaders[parent] == NONE else leaders[parent]
                ours, theirs = _leader(address, node), _leader(address, parent)
                leaders[max(ours, theirs)] = min(ours, theirs)
    for node in range(end - 1, first - 1, -1):
        if NONE < leaders[node] < node:
            leader = leaders[node] = _leader(address, node)
            blocks.following[node], blocks.following[leader] = blocks.following[leader], node


@helper
def _leader(address: int, node: int) -> int:
    leaders = blocks_at(address).leaders
    while leaders[node] != node:
        leaders[node] = leaders[leaders[node]]
        node = leaders[node]
    return node


@helper
def _list_users(address: int) -> None:
    """Work out each variable's factors from the scopes."""
    tables = tables_at(address)
    n_variables, starts = tables.n_variables[0], tables.user_start
    for variable in range(n_variables + 1):
        starts[variable] = 0
    for axis in range(tables.scope_start[n_variables]):
        starts[tables.scope[axis]] += 1
    for variable in range(n_variables):
        starts[variable + 1] += starts[variable]
    for factor in range(n_variables - 1, -1, -1):
        for axis in range(tables.scope_start[factor], tables.scope_start[factor + 1]):
            starts[tables.scope[axis]] -= 1
            tables.users[starts[tables.scope[axis]]] = factor
