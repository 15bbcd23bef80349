"""Every continuous gap's posterior, in few passes.

A gap is a mixture over the settings of its *scope*: the discrete gaps that it depends on. Gaps with
one scope can share a block at no cost in cases, and one junction tree weighs every block's cases.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pgm.core.errors import TooLarge
from pgm.core.memory import require_memory
from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.inference.discrete.exact import joint_table
from pgm.inference.discrete.layouts import ANCESTORS, NONE
from pgm.inference.discrete.variable_elimination import distribute
from pgm.inference.evidence import Evidence
from pgm.inference.gaussian.moments import CASES, add_expected
from pgm.inference.gaussian.workspace import REMEDY, MixedWorkspace

_QUESTION_CELLS = 2**14  # as many as take the time of posing one more question
_BYTES_PER_COMPONENT = 64

Group = list[int]  # gaps with one scope
Mixtures = list[tuple[int, Array]]


def mixtures(space: MixedWorkspace, evidence: Evidence) -> Iterator[tuple[int, Array]]:
    """Each continuous gap, with a row for each of its cases: the weight, mean and variance."""
    linear = space.linear.linear
    gaps = [own for own in range(linear.first, linear.first_link) if own not in evidence.values]
    passes, least_cells = _passes(space, evidence, gaps), math.nan
    for groups in progress(passes, "Marginals"):
        if len(groups) > 1:
            try:
                if math.isnan(least_cells):
                    least_cells = math.inf
                    space.pose(evidence)
                    least_cells = space.plan(ANCESTORS, patience=_QUESTION_CELLS)
                most_cells = len(groups) * (least_cells + _QUESTION_CELLS)
                yield from _together(space, evidence, groups, most_cells)
                continue
            except TooLarge:
                pass
        for group in progress(groups, "Marginals"):
            yield from _alone(space, evidence, group)


def _passes(space: MixedWorkspace, evidence: Evidence, gaps: list[int]) -> list[list[Group]]:
    """The groups to ask about in each pass. Those that could share a block are kept apart."""
    model, none = space.linear, frozenset[int]()
    if all(own in evidence.states for own in model.all_switches):
        return [[gaps]] if gaps else []
    space.pose(evidence, gaps, is_joint=False)
    parts = space.blocks.leaders.tolist()
    space.pose(evidence)
    leaders, scopes = space.blocks.leaders.tolist(), dict[int, frozenset[int]]()
    of_leader = {
        own: frozenset(space.scope_of(own)) for own in {leaders[gap] for gap in gaps} - {NONE}
    }
    by_part: dict[int, dict[frozenset[int], Group]] = {}
    for gap in gaps:
        if leaders[gap] == NONE:  # Nothing known depends on it.
            at = gap - model.first
            unseen = frozenset(own for own in model.switches[at] if own not in evidence.states)
            scopes[gap] = unseen.union(*(scopes.get(own, none) for own in model.families[at]))
        else:
            scopes[gap] = of_leader[leaders[gap]]
        by_part.setdefault(parts[gap], {}).setdefault(scopes[gap], []).append(gap)
    passes: dict[int, dict[frozenset[int], Group]] = {}
    for groups in by_part.values():
        for turn, (scope, group) in enumerate(groups.items()):
            passes.setdefault(turn, {}).setdefault(scope, []).extend(group)
    return [list(own.values()) for own in passes.values()]


def _together(
    space: MixedWorkspace, evidence: Evidence, groups: Sequence[Group], most_cells: float
) -> Mixtures:
    gaps = [gap for group in groups for gap in group]
    space.pose(evidence, gaps, is_joint=False)
    n_cells = space.plan(ANCESTORS, keeps_tables=True, patience=most_cells)
    if n_cells > most_cells:
        raise TooLarge("One tree would take longer than a question for each scope.")
    space.reserve(n_cells)
    space.run()
    counts = np.zeros(len(space.tables.values))
    distribute(space.address, 1.0, counts.ctypes.data)
    return _components(space, gaps, counts)


def _alone(space: MixedWorkspace, evidence: Evidence, group: Group) -> Mixtures:
    space.pose(evidence, group)
    leader, scope = space.block_of(group)
    weights = joint_table(space, scope[::-1], 0)
    counts = np.zeros(len(space.tables.values))
    if scope:
        counts[space.tables.value_start[leader] :][: len(weights)] = weights
    return _components(space, group, counts)


def _components(space: MixedWorkspace, gaps: list[int], counts: Array) -> Mixtures:
    blocks, ends = space.blocks, [0]
    leaders, n_cases, wanted = blocks.leaders.data, blocks.n_cases.data, blocks.wanted.data
    for gap in gaps:
        wanted[gap] = ends[-1] + 1
        ends.append(ends[-1] + int(n_cases[leaders[gap]]))
    require_memory(_BYTES_PER_COMPONENT * ends[-1], "The exact answer", REMEDY)
    records = np.zeros((ends[-1], 3))
    add_expected(space.blocks_address, 1.0, counts.ctypes.data, CASES, records.ctypes.data)
    return [(gap, records[ends[at] : ends[at + 1]]) for at, gap in enumerate(gaps)]
