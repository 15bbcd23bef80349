"""Exact answers to single questions: select, order, lay out, run."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgm.core.errors import TooLarge
from pgm.core.jit.kernels import kernel
from pgm.core.jit.random import new_seed
from pgm.core.progress import progress
from pgm.core.threads import chunks
from pgm.core.types import Array
from pgm.inference.discrete.elimination_order import BY_RANK, BY_SIZE, find_order
from pgm.inference.discrete.flat_model import FlatModel
from pgm.inference.discrete.layouts import (
    ANCESTORS,
    AROUND_KEPT,
    EVERYTHING,
    KEEP,
    MAXIMISE,
    work_at,
)
from pgm.inference.discrete.planning import lay_out
from pgm.inference.discrete.variable_elimination import choose_states, distribute
from pgm.inference.discrete.workspace import Workspace
from pgm.inference.evidence import Evidence, ZeroProbability

_DRAWS_PER_CALL = 2**21


class Step(NamedTuple):
    """One table of a plan."""

    variables: list[int]  # the first is eliminated, unless it is kept
    n_cells: int


class VariableElimination:
    """Answers questions about one model, from any number of threads.

    Evidence that cannot occur raises `ZeroProbability`.
    """

    def __init__(
        self, model: FlatModel, new_workspace: Callable[[list[Workspace]], Workspace]
    ) -> None:
        self.model, self._new_workspace = model, new_workspace
        self._idle: list[Workspace] = []

    def workspace(self) -> Workspace:
        """A workspace that no other thread has."""
        try:
            return self._idle.pop()
        except IndexError:
            return self._new_workspace(self._idle)

    def posterior(self, evidence: Evidence, kept: Sequence[int], n_given: int = 0) -> Array:
        """The flat joint table of `kept`, conditional on the last `n_given` of them."""
        with self.workspace() as space:
            space.pose(evidence)
            return joint_table(space, kept, n_given)

    def log_total(self, evidence: Evidence, part: int = ANCESTORS) -> float:
        """The log of the product of the factors, summed over what the evidence allows."""
        with self.workspace() as space:
            space.pose(evidence)
            space.reserve(space.plan(part))
            return space.run()

    def is_possible(self, evidence: Evidence) -> bool:
        """Whether the evidence has a positive probability."""
        try:
            self.log_total(evidence, AROUND_KEPT)
        except ZeroProbability:
            return False
        return True

    def marginals(self, evidence: Evidence) -> Array:
        """Every variable's posterior, one after another, from two passes over a junction tree."""
        with self.workspace() as space:
            space.pose(evidence)
            space.work.rank[:] = self._ranks
            try:
                space.reserve(space.plan(EVERYTHING, keeps_tables=True, trial=BY_RANK))
            except TooLarge:
                # One at a time, each variable needs only its own ancestors and the evidence's.
                variables = progress(range(len(self.model.sizes)), "Marginals")
                return np.concatenate([self.posterior(evidence, [each]) for each in variables])
            space.run()
            space.work.marginals.fill(0)
            distribute(space.address, 1.0, 0)
            marginals, starts = space.work.marginals.copy(), self.model.state_start
        marginals[[starts[variable] + code for variable, code in evidence.states.items()]] = 1
        return marginals

    def most_probable(self, evidence: Evidence, chosen: Sequence[int]) -> tuple[list[int], float]:
        """The best states of `chosen` with the rest summed out, and the log of their posterior."""
        with self.workspace() as space:
            space.pose(evidence)
            space.work.role[list(chosen)] = MAXIMISE
            space.reserve(space.plan(ANCESTORS))
            space.run()
            choose_states(space.address, 0, 0)
            # These totals lack the scale that both runs take out, which could swamp them.
            states, log_best = space.work.state[list(chosen)].tolist(), space.work.log_total.item(0)
            space.pose(evidence)
            space.reserve(space.plan(ANCESTORS))
            space.run()
            return states, min(0.0, log_best - space.work.log_total.item(0))

    def draw(self, evidence: Evidence, codes: Array, rng: np.random.Generator) -> Array:
        """Fill `codes[variable, row]` with posterior draws of the variables that it returns.

        In a directed model these are the unseen ancestors of the evidence.
        """
        with self.workspace() as space:
            space.pose(evidence)
            space.reserve(space.plan(ANCESTORS, keeps_tables=True))
            space.run()
            drawn, seed = space.work.members[: space.work.n_members[0]].copy(), new_seed(rng)
            parts = chunks(codes.shape[1], _DRAWS_PER_CALL // (len(drawn) + 1) + 1)
            for rows in progress(parts, "Sampling"):
                _draw_rows(space.address, codes, rows.start, rows.stop, seed)
            return drawn

    @cached_property
    def _ranks(self) -> Array:
        """Each variable's place in the order of the whole model's junction tree."""
        with self.workspace() as space:
            space.pose(Evidence())
            space.select(EVERYTHING)
            if find_order(space.address, BY_SIZE, math.inf) == math.inf:
                return np.zeros_like(space.work.rank)
            return space.work.position.copy()


def joint_table(space: Workspace, kept: Sequence[int], n_given: int) -> Array:
    """`VariableElimination.posterior`, for the question that was posed."""
    n_cells = _select_around(space, kept)
    space.weigh(AROUND_KEPT)
    space.reserve(_plan_joint(space, kept, n_cells, n_given))
    space.run()
    if not kept:
        return np.ones(1)
    work = space.work
    last = work.n_steps.item(0) - 1
    start = work.table_at.item(last)
    return work.arena[start : start + work.table_size.item(last)].copy()


def joint_steps(space: Workspace, kept: Sequence[int]) -> tuple[list[Step], int]:
    """The steps that `joint_table` would take, and the bytes that they need."""
    n_cells = _plan_joint(space, kept, _select_around(space, kept), 0)
    if n_cells == math.inf:
        space.reserve(n_cells)
    work, steps = space.work, []
    for step in range(work.n_steps[0]):
        axes = slice(work.table_axes[step], work.axes_end[work.first_message[0] + step])
        steps.append(
            Step(work.order[work.axis_position[axes]].tolist(), work.table_size.item(step))
        )
    return steps if kept else [*steps, Step([], 1)], 8 * int(n_cells)


def _select_around(space: Workspace, kept: Sequence[int]) -> int:
    """Returns the cells in the answer."""
    n_cells = 1
    for variable in kept:
        space.give_role(variable, KEEP)
        n_cells *= space.model.sizes[variable]
    space.select(AROUND_KEPT)
    return n_cells


def _plan_joint(space: Workspace, kept: Sequence[int], n_cells: int, n_given: int) -> float:
    if n_cells > 2**50 or find_order(space.address, BY_SIZE, math.inf) == math.inf:
        return math.inf
    if len(kept) > 1:
        work = space.work
        places = np.arange(work.n_members[0] - len(kept), work.n_members[0])
        work.order[places], work.position[list(kept)] = kept, places
    return lay_out(space.address, n_given, False)


@kernel
def _draw_rows(address: int, codes: Array, start: int, stop: int, seed: int) -> None:
    work = work_at(address)
    for row in range(start, stop):
        choose_states(address, seed, row * len(codes))
        for member in range(work.n_members[0]):
            codes[work.members[member], row] = work.state[work.members[member]]
