"""Planning a hard question: a better order, and the variables to fix so that it fits in memory."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from pgm.core.memory import memory_limit
from pgm.inference.discrete.elimination_order import BY_SIZE, HOPELESS_COST, find_order
from pgm.inference.discrete.flat_model import FlatModel, LogFactor, aligned
from pgm.inference.discrete.hard.checkpoints import Checkpoints
from pgm.inference.discrete.hard.contraction_tree import HOT, WARM, ContractionTree
from pgm.inference.discrete.hard.effort import BRIEFLY, most_cells, too_long, work_limit
from pgm.inference.discrete.layouts import EVERYTHING, MAXIMISE, NONE, SUM, UNSEEN
from pgm.inference.discrete.planning import lay_out
from pgm.inference.discrete.workspace import Step, Workspace
from pgm.inference.evidence import Evidence

# Work of other kinds, in cells.
_PER_MOVE, _PER_STEP, _PER_SLICE, _PER_FRESH_CELL = 40, 300, 30_000, 6
_GREEDY_PATIENCE = 1e8
_FIRST_SWEEPS = 128
_PLANNING_SHARE = 0.5  # of the best plan's own work
_MOST_PLANNING_SHARE = 1 / 60  # of the limit
_CACHED_CELLS = 2**18
_NO_GROWTH = 1.1  # in work, as smaller tables make up for it
_MERGED_CELLS = 2**14


class SlicedPlan:
    """Steps that are run once for each setting of the `sliced` variables.

    `roles` has every variable of the factors. The `kept` end the order, and the answer is
    conditional on the last `n_given` of them. `goes_down` if there will be a pass down the tree.
    The caller needs `n_copied` cells of memory for itself. Nothing is sliced until `fit_memory`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        factors: Sequence[LogFactor],
        roles: Mapping[int, int],
        kept: Sequence[int] = (),
        n_given: int = 0,
        goes_down: bool = True,
        n_copied: int = 0,
    ) -> None:
        self._sizes, self._roles, self._kept = sizes, roles, list(kept)
        self._n_given, self.goes_down, self.n_copied = n_given, goes_down, n_copied
        self._room = memory_limit() // 8 - n_copied
        self._is_maximised = MAXIMISE in roles.values()
        self._keeps_tables = goes_down and not self._is_maximised
        self.sliced: dict[int, int] = {}  # with their numbers of states
        self.n_cells = math.inf  # of the arena
        self._load(factors)
        self._select()
        self.cost = find_order(self.space.address, BY_SIZE, _GREEDY_PATIENCE)
        if self.cost == math.inf:
            return
        order = self.space.work.order[: len(roles)].tolist()
        self._use([*order[: len(order) - len(kept)], *kept])
        # Annealing cannot keep the summed variables ahead of the maximised ones.
        is_free = not (self._is_maximised and SUM in roles.values())
        self._tree = None
        if is_free:
            self._tree = ContractionTree([own for own, _ in factors], sizes, self.order, kept)
            self._anneal(self._tree)

    def fit_memory(self, factors: Sequence[LogFactor]) -> None:
        """Slice as far as memory needs or speed gains, and merge the plan's small factors."""
        least = self.space.model.state_start[-1] + self.n_copied // 2
        while self.cost <= most_cells() and self._room > least and self._slice():
            pass
        if self.cost <= most_cells():
            self._load(_merged(factors, self.order, self.steps(), self.sliced, self._sizes))
            self._use(self.order)

    @property
    def is_feasible(self) -> bool:
        """Whether the plan is within the limits on work and memory."""
        return self.cost <= most_cells() and self.n_cells <= self._room

    def require_feasible(self) -> None:
        """Make room for the plan, or raise `TooLarge`."""
        if self.cost > most_cells():
            raise too_long(self.cost, bool(self.sliced))
        self.space.reserve(self.n_cells, self.n_copied)

    @property
    def n_slices(self) -> int:
        return math.prod(self.sliced.values())

    def steps(self) -> list[Step]:
        """The tables of one slice."""
        return self.space.steps()

    def lay_out(self, codes: Sequence[int]) -> int:
        """Get ready for the slice with these states. Returns its cells without checkpoints."""
        self.space.work.state.fill(UNSEEN)
        self.space.work.state[list(self.sliced)] = codes
        return lay_out(self.space.address, self._n_given, self._keeps_tables)

    def _load(self, factors: Sequence[LogFactor]) -> None:
        model, self.log_scale = FlatModel.of_logs(self._sizes, factors)
        self.space = Workspace(model, [])

    def _select(self) -> None:
        self.space.pose(Evidence(dict.fromkeys(self.sliced, 0)))
        self.space.work.role[list(self._roles)] = list(self._roles.values())
        self.space.select(EVERYTHING)

    def _use(self, order: Sequence[int]) -> None:
        self.order = [variable for variable in order if variable not in self.sliced]
        self._select()
        self.space.put_last(self.order)
        self.lay_out([0] * len(self.sliced))
        work = self.space.work
        self._cells = work.table_size[: work.n_steps[0]].sum(dtype=float)
        self._overhead = _PER_SLICE + _PER_STEP * len(self.order)
        self.cost = self.n_slices * (3 if self.goes_down else 1) * (self._cells + self._overhead)
        self.checkpoints = Checkpoints(self.space, self._room)
        self.n_cells = self.checkpoints.n_cells

    def _try(self, tree: ContractionTree) -> None:
        """Take the tree's order, if it is better."""
        before, cost = self.order, self.cost
        if tree.cost < HOPELESS_COST:
            self._use(tree.order())
        if self.cost > cost:
            self._use(before)

    def _anneal(self, tree: ContractionTree) -> None:
        """Rounds of doubling length, while they gain and are cheap beside the plan."""
        costs, spent, n_sweeps = [math.inf] * 3, 0, _FIRST_SWEEPS
        while self.cost < 0.9 * costs[-3]:
            spent += _PER_MOVE * n_sweeps * tree.n_moves
            # The further a plan is past the limit, the sooner it is refused.
            hope = min(1.0, 0.5 * (most_cells() / self.cost) ** 0.125)
            most = hope * most_cells() * _MOST_PLANNING_SHARE
            if spent > min(_PLANNING_SHARE * self.cost, max(most, min(most_cells() / 4, 2.5e8))):
                return
            costs.append(self.cost)
            tree.anneal(n_sweeps, HOT)
            self._try(tree)
            n_sweeps *= 2

    def _slice(self) -> bool:
        """Fix one more variable, if memory is short or if it costs next to nothing."""
        steps, fits = self.steps(), self.n_cells <= self._room
        largest = max((own.n_cells for own in steps), default=0)
        if fits and largest <= _CACHED_CELLS:
            return False
        shared: dict[int, float] = defaultdict(float)  # the cells of the tables that have each
        for step in steps:
            for variable in step.variables:
                shared[variable] += step.n_cells
        total, role = self._cells + self._overhead, MAXIMISE if self._is_maximised else SUM
        growths = {
            variable: 1 + (self._sizes[variable] - 1) * (1 - cells / total)
            for variable, cells in shared.items()
            if self._roles[variable] == role
        }
        if not growths:
            return False
        chosen = min(growths, key=lambda own: math.log(growths[own], self._sizes[own]))
        worth = _NO_GROWTH + _PER_FRESH_CELL * self.n_cells / self.cost
        if fits and growths[chosen] > min(worth, most_cells() / self.cost):
            return False
        self.sliced[chosen] = self._sizes[chosen]
        self._use(self.order)
        if self._tree:
            self._tree.fix(chosen)
            if growths[chosen] > _NO_GROWTH:
                effort = min(self.cost, most_cells() * _MOST_PLANNING_SHARE * 4) / 64
                self._tree.anneal(int(effort / _PER_MOVE / self._tree.n_moves), WARM)
                self._try(self._tree)
        return True


def reordered(space: Workspace, n_cells: float) -> float:
    """Anneal the order of a plan that keeps all its tables. Returns its new length of arena."""
    work, sizes = space.work, space.model.sizes
    roles = {own: work.role.item(own) for own in work.members[: work.n_members[0]].tolist()}
    # With variables of one state, a table of few cells could get more axes than there is room for.
    if n_cells == math.inf or any(sizes[own] == 1 for own in roles):
        return n_cells
    with work_limit(BRIEFLY):  # What fits in memory is soon run, so it is soon planned.
        plan = SlicedPlan(sizes, space.log_factors(), roles)
    if plan.cost == math.inf or plan.lay_out([]) >= n_cells:
        return n_cells
    space.put_last(plan.order)
    return lay_out(space.address, 0, True)


def _merged(
    factors: Sequence[LogFactor],
    order: Sequence[int],
    steps: Sequence[Step],
    sliced: Collection[int],
    sizes: Sequence[int],
) -> list[LogFactor]:
    """Multiply a large step's small factors together beforehand, as each costs a pass over it."""
    position = {variable: min(place, len(steps) - 1) for place, variable in enumerate(order)}
    buckets: dict[int, list[LogFactor]] = defaultdict(list)
    for factor in factors:
        places = [position[variable] for variable in factor[0] if variable not in sliced]
        buckets[min(places, default=NONE)].append(factor)
    merged: list[LogFactor] = []
    for place, (first, *others) in buckets.items():
        merged.append(first)
        most = min(_MERGED_CELLS, steps[place].n_cells // 4) if place != NONE else 0
        for other in others:
            scope = list(dict.fromkeys([*merged[-1][0], *other[0]]))
            if math.prod(sizes[variable] for variable in scope) <= most:
                merged[-1] = scope, aligned(merged[-1], scope) + aligned(other, scope)
            else:
                merged.append(other)
    return merged
