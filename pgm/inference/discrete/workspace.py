"""The memory in which one thread works out one question."""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pgm.core.information import safe_log
from pgm.core.jit.pointers import Floats, addresses
from pgm.core.memory import memory_limit, require_memory
from pgm.core.types import Array
from pgm.inference.discrete.elimination_order import (
    BY_SIZE,
    MOST_AXES,
    POOL_PER_VARIABLE,
    find_order,
)
from pgm.inference.discrete.flat_model import FlatModel, spreads_of
from pgm.inference.discrete.layouts import NONE, SUM, UNSEEN, Tables, Work
from pgm.inference.discrete.planning import lay_out
from pgm.inference.discrete.pruning import select
from pgm.inference.discrete.variable_elimination import BLOCK_CELLS, collect
from pgm.inference.evidence import Evidence, ZeroProbability

TOO_LARGE_REMEDY = "bn.estimate gives an approximate answer by sampling."

LogFactor = tuple[list[int], Array]  # its variables, and its logarithms with an axis for each

_IDLE_CELLS = 2**23  # A larger arena is given back between questions.
_FIRST_RUN = np.zeros(1, np.intp)


class Workspace:
    """A `Work` for a model. Use it in a `with` block, which puts it back in `idle` afterwards."""

    def __init__(
        self, model: FlatModel, idle: list["Workspace"], tables: Tables | None = None
    ) -> None:
        self.model, self._idle, self.tables = model, idle, tables or model.tables
        n_variables, n_states = len(model.sizes), model.state_start[-1]
        n_inputs = len(model.scopes) + 2 * n_variables
        n_axes = len(model.tables.scope) + (MOST_AXES + 3) * n_variables
        lengths = {
            **dict.fromkeys(["standing", "taken"], len(model.scopes)),
            **dict.fromkeys(["next_input", "input_at", "input_spread"], n_inputs),
            **dict.fromkeys(["axes_start", "axes_end"], n_inputs),
            **dict.fromkeys(["axis_position", "axis_stride"], n_axes),
            **dict.fromkeys(["marginals", "arena"], n_states),
            "neighbours": POOL_PER_VARIABLE * n_variables,
            "winners": 2 * n_variables,
            "offsets": BLOCK_CELLS * max(model.sizes, default=1),
        }
        self.work = Work._make(
            np.zeros(lengths.get(name, n_variables + 1), float if hint == Floats else np.int64)
            for name, hint in Work.__annotations__.items()
        )
        self.work.member_of.fill(NONE)
        self._addresses = addresses(self.tables, self.work)
        self.address: int = self._addresses.ctypes.data
        self._state = self.work.state.data  # Setting items of a memoryview is quickest.

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        if self.n_cells <= _IDLE_CELLS:
            self._idle.append(self)

    @property
    def n_cells(self) -> int:
        """The size of the arrays that grow with a question."""
        return len(self.work.arena)

    def pose(self, evidence: Evidence) -> None:
        """Start on a new question, in which every unseen variable is to be summed out."""
        work, state = self.work, self._state
        work.state.fill(UNSEEN)
        work.soft_spread.fill(0)
        work.cut.fill(0)
        work.role.fill(SUM)
        for variable, code in evidence.states.items():
            state[variable] = code
        for variable in evidence.cut:
            work.cut[variable] = 1
        for variable, likelihoods in evidence.likelihoods.items():
            if not likelihoods.any():
                raise ZeroProbability
            work.arena[self.model.states_of(variable)] = likelihoods
            work.soft_spread[variable] = spreads_of(likelihoods, _FIRST_RUN)[0]

    def give_role(self, variable: int, role: int) -> None:
        """Ask about a variable. One that is seen becomes unseen, with the matching likelihoods."""
        work = self.work
        work.role[variable] = role
        if self._state[variable] != UNSEEN:
            likelihoods = work.arena[self.model.states_of(variable)]
            likelihoods.fill(0)
            likelihoods[self._state[variable]] = work.soft_spread[variable] = 1
            self._state[variable] = UNSEEN

    def select(self, part: int) -> None:
        """Choose the factors that the question needs, for one of the parts named in `layouts`."""
        select(self.address, part)

    def weigh(self, part: int) -> None:
        """Work out those of the chosen factors that depend on the question. Here none does."""

    def is_quick_to_weigh(self, part: int) -> bool:
        """Whether `weigh` would fit in memory and take no more than a second or so."""
        return True

    def log_factor(self, factor: int) -> LogFactor:
        """A chosen factor, sliced at the evidence."""
        tables = self.tables
        axes = slice(tables.scope_start[factor], tables.scope_start[factor + 1])
        scope, strides = tables.scope[axes], tables.strides[axes]
        states = self.work.state[scope]
        is_unseen = states == UNSEEN
        start = tables.value_start[factor] + states[~is_unseen] @ strides[~is_unseen]
        scope, strides = scope[is_unseen], strides[is_unseen] * tables.values.itemsize
        values = as_strided(tables.values[start:], tables.sizes[scope], strides)
        return scope.tolist(), safe_log(values) if tables.spreads[factor] else values.copy()

    def plan(
        self,
        part: int,
        keeps_tables: bool = False,
        patience: float = math.inf,
        trial: int = BY_SIZE,
    ) -> float:
        """Plan the question that was posed. Returns the length of arena that it needs."""
        self.select(part)
        self.weigh(part)
        if find_order(self.address, trial, float(patience)) == math.inf:
            return math.inf
        return lay_out(self.address, 0, keeps_tables)

    def reserve(self, n_cells: float, n_copied: int = 0) -> None:
        """Make the arena this long, or raise `TooLarge`. Some cells will be copied out of it."""
        require_memory(8 * (n_cells + n_copied), "The exact answer", TOO_LARGE_REMEDY)
        if n_cells > len(self.work.arena):
            arena = np.empty(
                int(max(n_cells, min(1.25 * n_cells, _IDLE_CELLS, memory_limit() / 8)))
            )
            n_states = self.model.state_start[-1]
            arena[:n_states] = self.work.arena[:n_states]
            work = self.work._replace(arena=arena)
            self._addresses[-1], self.work = arena.ctypes.data, work

    def run(self) -> float:
        """Run the plan, in calls short enough for Ctrl-C. Returns the log of the total."""
        step = 0
        while step != NONE:
            step = collect(self.address, step)
        log_total = self.work.log_total.item(0)
        if log_total == -math.inf:
            raise ZeroProbability
        return log_total
