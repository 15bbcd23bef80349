"""The ways of sampling the discrete variables given evidence."""

import contextlib
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm.core.errors import PGMError, TooLarge
from pgm.core.information import safe_log
from pgm.core.memory import memory_limit
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_map
from pgm.core.types import Array
from pgm.inference.discrete.layouts import ANCESTORS
from pgm.inference.engine import Engine
from pgm.inference.evidence import Evidence, ZeroProbability
from pgm.inference.sampling.estimates import (
    N_CHAINS,
    Draws,
    counts_by_chain,
    have_mixed,
    too_rare,
)
from pgm.inference.sampling.forward import DRAW, LEAVE, WEIGH, draw_forward
from pgm.inference.sampling.gibbs import Sweeper
from pgm.inference.sampling.proposal import Proposal

_QUICK_CELLS = 2**26  # An exact tree of this size takes about a second.
_LEAST_SWEEPS = 100
FEWEST_CHAINED_ROWS = N_CHAINS * _LEAST_SWEEPS
_PILOT_ROWS = 2048
_FEWEST_BATCH_VALUES, _MOST_BATCH_VALUES = 2**18, 2**24
_MOST_REJECTED_VALUES = 2e9

# Draws some variables into `codes`, marks them in `actions`, and returns the log-weights.
Fill = Callable[[Array, Array], Array | float]


class Unmixed(PGMError):
    """The Gibbs chains disagree."""


@dataclass
class StateSampler:
    """Draws of the `targets`, or of every discrete variable.

    Rejection and likelihood weighting do not heed continuous findings.
    """

    engine: Engine
    evidence: Evidence
    rng: np.random.Generator
    n_jobs: int | None
    targets: Sequence[int] | None = None

    def __post_init__(self) -> None:
        self._model, self._solver = self.engine.model, self.engine.solver(self.evidence)
        self._seen = {v: at for v, at in self.evidence.states.items() if v not in self.evidence.cut}
        self._is_quick = True

    @property
    def is_free(self) -> bool:
        """Whether there is nothing to heed, so that drawing each variable in turn is exact."""
        is_plain = self._model.directed and self._solver is self.engine.discrete
        return is_plain and not (self._seen or self.evidence.likelihoods)

    def exact(self, n_rows: int, most_cells: float = math.inf) -> Draws:
        """From the junction tree. Each row's weight is the evidence's total."""
        if self.is_free:
            return self.weighted(n_rows)
        with self._solver.drawing(self.evidence, most_cells) as (draw, log_total):

            def fill(codes: Array, actions: Array) -> float:
                actions[draw(codes, self.rng)] = LEAVE
                return log_total

            return self._independent(n_rows, fill)

    def informed(self, n_rows: int) -> Draws:
        """Exact where that is quick, and otherwise weighted draws from mini-buckets."""
        if self._is_quick:
            with contextlib.suppress(TooLarge):
                return self.exact(n_rows, _QUICK_CELLS)
        self._is_quick = False
        return self._independent(n_rows, self._propose)

    def is_quick(self) -> bool:
        """Whether `informed` gives exact draws."""
        try:
            self.exact(1, _QUICK_CELLS)
        except TooLarge:
            return False
        return True

    def weighted(self, n_rows: int) -> Draws:
        """By likelihood weighting."""

        def fill(_: Array, actions: Array) -> float:
            actions[list(self._seen)] = WEIGH
            return 0.0

        return self._independent(n_rows, fill, self._log_likelihoods)

    def tried(self, n_rows: int) -> Draws:
        """By rejection, which gives a rejected row the weight zero."""

        def fill(_: Array, actions: Array) -> float:
            actions[list(self._seen)] = DRAW
            return 0.0

        def judge(codes: Array) -> Array:
            accepted = self.rng.random(codes.shape[1]) < np.exp(self._log_likelihoods(codes))
            for variable, code in self._seen.items():
                accepted &= codes[variable] == code
            return np.where(accepted, 0.0, -np.inf)

        return self._independent(n_rows, fill, judge)

    def accepted(self, n_rows: int) -> Draws:
        """By rejection, until there are this many rows."""
        kept, n_kept, n_tried = self._room(n_rows), 0, 0
        for _ in progress(itertools.count(), "Sampling"):
            if n_kept >= n_rows:
                break
            n_wanted = (n_rows - n_kept) * (n_tried + 1) / (n_kept + 1)
            n_values = n_wanted * len(self._model.sizes)
            if n_tried >= self._batch_rows and n_values > _MOST_REJECTED_VALUES:
                raise too_rare(n_kept, n_tried)
            tried = self.tried(min(self._batch_rows, int(1.2 * n_wanted) + 100))
            found = tried.codes[:, tried.log_weights == 0][:, : n_rows - n_kept]
            kept[:, n_kept : n_kept + found.shape[1]] = found
            n_kept, n_tried = n_kept + found.shape[1], n_tried + len(tried.log_weights)
        return Draws(kept, np.zeros(n_rows))

    def chains(self, n_rows: int) -> Draws:
        """At least this many rows, by Gibbs sampling. Chains that disagree raise `Unmixed`."""
        sweeper = Sweeper(self._solver, self.evidence, ANCESTORS)
        streams = [np.random.default_rng(seed) for seed in self.rng.integers(2**63, size=N_CHAINS)]
        states = self._starts(sweeper)

        def advance(sweeps: slice) -> Array:
            def own(chain: int) -> Array:
                return sweeper.advance(states[chain], sweeps.stop - sweeps.start, streams[chain])

            return np.concatenate(thread_map(own, range(N_CHAINS), self.n_jobs), axis=1)

        n_sweeps = max(_LEAST_SWEEPS, -(-n_rows // N_CHAINS))
        at_once = min(sweeper.sweeps_per_call, self._batch_rows // N_CHAINS + 1)
        for sweeps in progress(chunks(max(_LEAST_SWEEPS, n_sweeps // 4), at_once), "Burn-in"):
            advance(sweeps)
        kept = self._room(N_CHAINS, n_sweeps)
        counts = [np.zeros((N_CHAINS, self._model.sizes[own])) for own in sweeper.variables]
        for sweeps in progress(chunks(n_sweeps, at_once), "Gibbs sweeps"):
            visited = advance(sweeps)
            for own, tally in zip(visited, counts, strict=True):
                tally += counts_by_chain(own, tally.shape[1])
            codes, actions = self._blank(visited.shape[1])
            codes[sweeper.variables], actions[sweeper.variables] = visited, LEAVE
            draw_forward(self._model, codes, actions, self.rng, self.n_jobs)
            kept[:, :, sweeps] = self.kept(codes).reshape(kept[:, :, sweeps].shape)
        if not all(map(have_mixed, counts)):
            raise Unmixed(
                "The Gibbs chains disagree: they stay near where they started, so their average "
                "cannot be trusted. Ask for more samples, or use estimate with no method."
            )
        n_rows = N_CHAINS * n_sweeps
        return Draws(kept.reshape(len(kept), n_rows), np.zeros(n_rows), is_chained=True)

    def _starts(self, sweeper: Sweeper) -> list[Array]:
        """Half are drawn uniformly. The rest fit the evidence, so a rare cause is not left out."""
        whole = StateSampler(self.engine, self.evidence, self.rng, self.n_jobs)
        pilot, starts = whole.informed(_PILOT_ROWS), []
        if pilot.effective_size:
            picks = self.rng.choice(_PILOT_ROWS, N_CHAINS // 2, p=pilot.weights)
            starts = [pilot.codes[sweeper.variables, pick] for pick in picks]
        elif not self.engine.is_possible(self.evidence):
            raise ZeroProbability
        return starts + [sweeper.start(self.rng) for _ in range(N_CHAINS - len(starts))]

    @cached_property
    def _proposal(self) -> Proposal:
        factors = self._solver.log_factors(self.evidence, self.targets)
        return Proposal(factors, self._model.sizes, self._model.directed)

    def _propose(self, codes: Array, actions: Array) -> Array:
        actions[self._proposal.variables] = LEAVE
        return self._proposal.draw(codes, self.rng, self.n_jobs)

    def _independent(
        self, n_rows: int, fill: Fill, weigh: Callable[[Array], Array | float] = lambda _: 0.0
    ) -> Draws:
        """Rows that `fill` begins, whose other variables follow from their parents."""

        def draw(n_drawn: int) -> Draws:
            codes, actions = self._blank(n_drawn)
            begun = fill(codes, actions)
            log_weights = draw_forward(self._model, codes, actions, self.rng, self.n_jobs)
            log_weights += begun + weigh(codes)
            return Draws(codes, log_weights)

        if self.targets is None:
            return draw(n_rows)
        kept, log_weights = self._room(n_rows), np.empty(n_rows)
        for rows in progress(chunks(n_rows, self._batch_rows), "Sampling"):
            draws = draw(rows.stop - rows.start)
            kept[:, rows], log_weights[rows] = self.kept(draws.codes), draws.log_weights
        return Draws(kept, log_weights)

    def _log_likelihoods(self, codes: Array) -> Array | float:
        soft = sorted(self.evidence.likelihoods.items())
        return sum((safe_log(own) - np.log(own.max()))[codes[variable]] for variable, own in soft)

    @property
    def _batch_rows(self) -> int:
        n_values = min(max(memory_limit() // 16, _FEWEST_BATCH_VALUES), _MOST_BATCH_VALUES)
        return n_values // (len(self._model.sizes) + 16) + 1

    def _room(self, *shape: int) -> Array:
        return np.empty((len(self.targets or self._model.sizes), *shape), np.int16)

    def kept(self, codes: Array) -> Array:
        """The targets' part of whole rows."""
        return codes if self.targets is None else codes[list(self.targets)]

    def _blank(self, n_rows: int) -> tuple[Array, Array]:
        """Rows that hold only the evidence, and the actions that would draw the rest."""
        codes = np.zeros((len(self._model.sizes), n_rows), np.int16)
        actions = np.full(len(codes), DRAW if self._model.directed else LEAVE)
        for variable, code in self.evidence.states.items():
            codes[variable], actions[variable] = code, LEAVE
        for variable in self.evidence.likelihoods.keys() & self.evidence.cut:
            codes[variable], actions[variable] = self.evidence.likelihoods[variable].argmax(), LEAVE
        return codes, actions
