"""Blocked Gibbs sampling. Each block is drawn exactly, given the others.

Variables that share a table with a zero always share a block. The allowed settings are then a
product over the blocks, so a chain can start anywhere and reach them all. Strongly coupled
variables share a block too, wherever that is cheap.
"""

import math

import numpy as np

from pgm.core.jit.kernels import as_int, kernel
from pgm.core.jit.random import new_seed
from pgm.core.memory import require_memory
from pgm.core.types import Array
from pgm.inference.discrete.elimination_order import BY_SIZE, find_order
from pgm.inference.discrete.exact import VariableElimination
from pgm.inference.discrete.flat_model import FlatModel
from pgm.inference.discrete.layouts import NONE, UNSEEN, WAITING, work_at
from pgm.inference.discrete.planning import lay_out
from pgm.inference.discrete.pruning import join, release_members, spread_from
from pgm.inference.discrete.variable_elimination import choose_states, collect
from pgm.inference.discrete.workspace import Workspace
from pgm.inference.evidence import Evidence

_COUPLINGS = (0.1, 1e-2, 1e-4, 1e-8, 0.0)  # A table's least entry over its greatest.
_CHEAP_CELLS_PER_VARIABLE = 512
_OVERHEAD_CELLS = 200  # what planning one variable's draw costs
_CELLS_PER_CALL = 50_000_000


class Sweeper:
    """Moves chains over the unseen variables in one part of a model. The evidence is possible."""

    def __init__(self, solver: VariableElimination, evidence: Evidence, part: int) -> None:
        self._solver, self._evidence, self._part = solver, evidence, part
        with solver.workspace() as space:
            space.pose(evidence)
            space.select(part)
            space.weigh(part)
            work = space.work
            self.variables = np.sort(work.members[: work.n_members[0]])
            factors = work.taken[: work.n_taken[0]].copy()
            work.state[self.variables] = 0
            blocks = _blocks(space, self.variables, factors)
        self._blocks = np.concatenate([self.variables[:0], *(block for block, _ in blocks)])
        self._starts = np.cumsum([0, *(len(block) for block, _ in blocks)])
        self._room = max((n_cells for _, n_cells in blocks), default=0)
        what = "Gibbs sampling must draw together the variables that zeros tie together, and that"
        require_memory(8 * self._room, what, "Use estimate with no method.")
        shared = solver.model.state_start[-1]
        per_sweep = sum(n_cells - shared + _OVERHEAD_CELLS * len(own) for own, n_cells in blocks)
        self.sweeps_per_call = int(_CELLS_PER_CALL // (per_sweep + 1)) + 1

    def start(self, rng: np.random.Generator) -> Array:
        """States for `variables`, drawn uniformly so that chains begin far apart."""
        return rng.integers(self._solver.model.tables.sizes[self.variables])

    def advance(self, states: Array, n_sweeps: int, rng: np.random.Generator) -> Array:
        """Move a chain's `states`. Returns them after each sweep, as `codes[variable, sweep]`."""
        codes = np.empty((len(states), n_sweeps), np.int16)
        with self._solver.workspace() as space:
            space.pose(self._evidence)
            space.select(self._part)
            space.weigh(self._part)
            space.reserve(self._room)
            space.work.state[self.variables] = states
            _sweep(space.address, self._blocks, self._starts, new_seed(rng), self.variables, codes)
            states[:] = space.work.state[self.variables]
        return codes


def _blocks(space: Workspace, variables: Array, factors: Array) -> list[tuple[Array, float]]:
    """The blocks, each with the length of arena that it needs."""
    model, blocks = space.model, []
    for coupling in _COUPLINGS:
        costly = []
        for block in _tied_groups(model, variables, factors[model.couplings[factors] <= coupling]):
            cheap = model.state_start[-1] + _CHEAP_CELLS_PER_VARIABLE * len(block)
            n_cells = _plan_block(space.address, block, 0, len(block))
            space.work.state[block] = 0
            if n_cells <= cheap or coupling == 0:
                blocks.append((block, n_cells))
            else:
                costly.append(block)
        if not costly:
            break
        variables = np.concatenate(costly)
    return blocks


def _tied_groups(model: FlatModel, variables: Array, ties: Array) -> list[Array]:
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(variables.tolist())
    for factor in ties.tolist():
        tied = [variable for variable in model.scopes[factor] if variable in groups]
        for variable in tied[1:]:
            groups.merge(tied[0], variable)
    return [np.array(group) for group in sorted(map(sorted, groups.subsets()))]


@kernel
def _plan_block(address: int, blocks: Array, start: int, stop: int) -> float:
    """Make a block unseen and plan its draw. Returns the length of arena that it needs."""
    work, zero = work_at(address), as_int(0)
    for place in range(work.n_taken[0]):
        work.standing[work.taken[place]] = WAITING
    release_members(address)
    for place in range(start, stop):
        work.state[blocks[place]] = UNSEEN
        join(address, blocks[place])
    spread_from(address, zero)
    if find_order(address, as_int(BY_SIZE), 4096.0 * (stop - start)) == math.inf:
        return math.inf
    return lay_out(address, zero, zero == 0)


@kernel
def _sweep(
    address: int, blocks: Array, starts: Array, seed: int, variables: Array, codes: Array
) -> None:
    for sweep in range(codes.shape[1]):
        for block in range(len(starts) - 1):
            _plan_block(address, blocks, starts[block], starts[block + 1])
            step = as_int(0)
            while step != NONE:
                step = collect(address, step)
            choose_states(address, seed, sweep * len(blocks) + starts[block])
        for place in range(len(variables)):
            codes[place, sweep] = work_at(address).state[variables[place]]
