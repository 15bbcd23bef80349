"""Answering a hard question: simplify it, plan it, and run the plan a slice at a time."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from pgm.core.information import safe_log
from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.inference.discrete.hard.simplification import simplified
from pgm.inference.discrete.hard.sliced_plan import SlicedPlan
from pgm.inference.discrete.layouts import KEEP
from pgm.inference.discrete.variable_elimination import choose_states, distribute
from pgm.inference.discrete.workspace import Workspace
from pgm.inference.evidence import ZeroProbability

_ANSWER_COPIES = 4

GoDown = Callable[[Callable[[int], None]], None]  # calls a kernel on each segment


class HardQuestion:
    """The question that a workspace has selected and weighed. See `SlicedPlan` for the rest.

    Totals leave out the workspace's `log_scale`.
    """

    def __init__(
        self, space: Workspace, kept: Sequence[int] = (), n_given: int = 0, goes_down: bool = False
    ) -> None:
        self._model, self._kept, self._n_given = space.model, kept, n_given
        self._seen = space.work.state.copy()
        members = space.work.members[: space.work.n_members[0]].tolist()
        states, factors, self._log_constant = simplified(space.log_factors())
        self._states = {own: states.get(own, np.arange(space.model.sizes[own])) for own in members}
        sizes = [len(self._states.get(own, [0])) for own in range(len(space.model.sizes))]
        roles = {own: space.work.role.item(own) for own in members}
        roles = {own: role for own, role in roles.items() if sizes[own] > 1 or role == KEEP}
        unused = sorted(set(roles).difference(*(scope for scope, _ in factors)))
        factors += [([own], np.zeros(sizes[own])) for own in unused]
        n_copied = _ANSWER_COPIES * math.prod(space.model.sizes[own] for own in kept)
        self.plan = SlicedPlan(sizes, factors, roles, kept, n_given, goes_down, n_copied)
        self.plan.fit_memory(factors)

    def log_total(self) -> float:
        """The log of the factors' product, summed over every setting."""
        return float(np.logaddexp.reduce([log_total for _, log_total, _ in self._slices()]))

    def joint(self) -> tuple[Array, float]:
        """The flat table of the kept variables, and the log of the total."""
        if not self._kept:
            return np.ones(1), self.log_total()
        states = [self._states[own] for own in self._kept]
        n_settings = math.prod(map(len, states[len(states) - self._n_given :]))
        logs = np.full((math.prod(map(len, states)) // n_settings, n_settings), -np.inf)
        base = math.nan
        for _, log_total, _ in self._slices():
            base = log_total if math.isnan(base) else base  # A large total would cost digits.
            space = self.plan.space
            part = safe_log(space.last_table()).reshape(logs.shape)
            part += space.last_log_message() + (log_total - base)
            np.logaddexp(logs, part, out=logs)
        totals = np.logaddexp.reduce(logs)
        logs -= np.where(totals > -np.inf, totals, 0)
        table = np.zeros([self._model.sizes[own] for own in self._kept])
        table[np.ix_(*states)] = np.exp(logs, out=logs).reshape([len(own) for own in states])
        return table.ravel(), float(np.logaddexp.reduce(totals) + base)

    def marginals(self) -> Array:
        """Each unseen variable's posterior, in an array with an entry per state."""
        model, top, total = self.plan.space.model, -math.inf, 0.0
        sums = np.zeros(model.state_start[-1])
        for codes, log_total, go_down in self._slices():
            own = self.plan.space.work.marginals
            own.fill(0)
            go_down(lambda address: distribute(address, 1.0, 0))
            own[model.tables.state_start[list(self.plan.sliced)] + codes] = 1
            before, top = top, max(top, log_total)
            fading, weight = math.exp(before - top), math.exp(log_total - top)
            sums, total = fading * sums + weight * own, fading * total + weight
        marginals = np.zeros(self._model.state_start[-1])
        for variable, states in self._states.items():
            shares = sums[model.states_of(variable)] / total if len(states) > 1 else 1
            marginals[self._model.states_of(variable)][states] = shares
        return marginals

    def best_states(self, chosen: Sequence[int]) -> tuple[list[int], float]:
        """The best states of these maximised or seen variables, and the log of their total."""
        best, codes = -math.inf, []
        for _, log_total, go_down in self._slices():
            if log_total > best:
                go_down(lambda address: choose_states(address, 0, 0))
                best, codes = log_total, self.plan.space.work.state.clip(0).tolist()
        found = {own: states.item(codes[own]) for own, states in self._states.items()}
        return [found.get(own, self._seen.item(own)) for own in chosen], best

    def _slices(self) -> Iterator[tuple[Array, float, GoDown]]:
        """Go up the tree of each slice. Yields the possible ones' states and log totals."""
        plan, is_possible = self.plan, False
        plan.require_feasible()
        n_ticks = len(plan.checkpoints.segments) * (1 + plan.goes_down)
        with closing(progress(range(plan.n_slices * n_ticks), "Exact inference")) as all_ticks:
            for codes in itertools.product(*map(range, plan.sliced.values())):
                ticks = itertools.islice(all_ticks, n_ticks)
                plan.lay_out(codes)
                log_total = plan.checkpoints.up(ticks) + plan.log_scale + self._log_constant
                if log_total > -math.inf:
                    is_possible = True
                    yield np.array(codes, int), log_total, partial(plan.checkpoints.down, ticks)
                deque(ticks, 0)
        if not is_possible:
            raise ZeroProbability
