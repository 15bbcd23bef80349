"""The same question for each of many rows. An impossible row raises `ZeroProbability(row)`.

Counts and draws are exact, unless a row's gaps are so entangled that its plan would take millions
of cells. Gibbs sampling then stands in for that row, if only discrete values bear on its gaps.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pgm.core.information import entropy
from pgm.core.jit.random import new_seed
from pgm.core.notes import warn
from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.inference.discrete.batch import COUNT, DRAW, IMPUTE, MEAN, PREDICT, SCORE, Batch
from pgm.inference.discrete.layouts import EVERYTHING, UNSEEN
from pgm.inference.engine import Engine, without_atoms
from pgm.inference.evidence import ATOM, Evidence, ZeroProbability
from pgm.inference.gaussian.batch import MixedBatch, draw_values
from pgm.inference.links import (
    RowSet,
    Targets,
    UnseenCause,
    Use,
    as_mask,
    as_row_set,
    require_exact,
)
from pgm.inference.sampling.gibbs import Sweeper

_MOST_EXACT_CELLS = 2**22
_BURN_IN = 16
_DRAWS_TO_COUNT = 32


@dataclass
class Rows:
    """`codes[discrete variable, row]` and `values[continuous variable, row]`, with their gaps."""

    engine: Engine
    codes: Array
    values: Array
    n_jobs: int | None = None
    evidence: Evidence = field(default_factory=Evidence)  # the likelihoods and interventions

    @classmethod
    def of_states(
        cls, engine: Engine, codes: Array, evidence: Evidence, n_jobs: int | None
    ) -> "Rows":
        """Rows of these states, with the continuous findings."""
        values = np.full((engine.n_continuous, codes.shape[1]), np.nan)
        for variable, value in evidence.values.items():
            values[variable - len(codes)] = value
        return cls(engine, codes, values, n_jobs, evidence)

    def __getitem__(self, variable: int) -> Array:
        first = len(self.codes)
        return self.codes[variable] if variable < first else self.values[variable - first]

    def take(self, rows: Any) -> "Rows":
        """A copy of the rows at these positions."""
        return replace(self, codes=self.codes.take(rows, 1), values=self.values.take(rows, 1))

    def scores(self) -> Array:
        """Each row's log-likelihood, before any normalising; -inf for an impossible row."""
        self._link(())
        once, doubled = self.run(SCORE).log_totals, replace(self, evidence=Evidence(atom=2 * ATOM))
        return without_atoms(once, doubled.run(SCORE).log_totals) if self.engine.has_atoms else once

    def posteriors(self, target: int) -> Array:
        """Each state's probability, or else the mean and variance. The target's own is blanked."""
        is_discrete = target < len(self.codes)
        self[target][:] = UNSEEN if is_discrete else np.nan
        self._link((target,))
        batch = _possible(self.run(PREDICT if is_discrete else MEAN, targets=(target,)))
        return batch.posteriors if is_discrete else batch.posteriors[:, 1:]

    def impute(self, targets: Sequence[int]) -> None:
        """Fill the targets' gaps with their most probable joint states, or their means."""
        means, first = [], len(self.codes)
        for target in (own for own in targets if own >= first):
            gaps = np.flatnonzero(np.isnan(self[target]))
            try:
                means.append((target, gaps, self.take(gaps).posteriors(target)[:, 0]))
            except ZeroProbability as error:
                raise ZeroProbability(gaps[error.args[0]]) from None
            except UnseenCause as error:
                raise UnseenCause(error.label, error.cause, gaps[error.row]) from None
        if labels := tuple(own for own in targets if own < first):
            self._link(labels)
        _possible(self.run(IMPUTE, targets=labels))
        for target, gaps, found in means:
            self[target][gaps] = found

    def complete(self, rng: np.random.Generator) -> None:
        """Fill each row's gaps with one joint posterior draw."""
        self._link(None)
        batch = self.run(DRAW, seed=new_seed(rng), most_cells=self._most_cells)
        for row, draws in _sample_undone(self.engine, batch, 1):
            self.codes[:, row] = draws[:, 0]
        _possible(batch)
        self.draw_values(rng)

    def draw_values(self, rng: np.random.Generator, noises: Array | None = None) -> Any:
        """Fill the continuous gaps, given all the states. Returns the other values' likelihood."""
        if not len(self.values):
            return 0.0
        return draw_values(
            self.engine.mixed, self.evidence, self.codes, self.values, rng, self.n_jobs, noises
        )

    def expected_statistics(self, weights: Array) -> tuple[list[Any], float]:
        """The tables' counts, flat, and then each continuous family's moments; and log L."""
        self._link(None)
        batch = self.run(COUNT, weights=weights, most_cells=self._most_cells)
        if np.isnan(batch.log_totals).any():
            warn(
                "Some rows have too many entangled gaps for exact expected counts, so their counts "
                "and likelihood were estimated by Gibbs sampling."
            )
        for row, draws in _sample_undone(self.engine, batch, _DRAWS_TO_COUNT):
            copies = replace(self.take([row] * _DRAWS_TO_COUNT), codes=draws)
            drawn = copies.run(COUNT, weights=np.full(len(draws.T), weights[row] / len(draws.T)))
            batch.add(drawn.statistics)
            # log P(row) is the mean log-probability of its completions plus their entropy.
            doubt = sum(entropy(np.bincount(own)) for own in draws[self.codes[:, row] == UNSEEN])
            batch.log_totals[row] = drawn.log_totals.mean() + doubt
        return _possible(batch).statistics, float(batch.log_totals @ weights)

    def link_uses(self, targets: Targets) -> tuple[list[Use], dict[int, RowSet]]:
        """The rows in which each link bears on the targets, and those that have each variable."""
        assert self.engine.links is not None
        known = {
            v: as_row_set(self[v] != UNSEEN if v < len(self.codes) else ~np.isnan(self[v]))
            for v in self.engine.links.parents
        }
        every = (1 << self.codes.shape[1]) - 1
        return self.engine.links.uses(self.evidence, known, every, targets), known

    def _link(self, targets: Targets) -> None:
        """Turn on the links that each row needs, or raise `UnseenCause`."""
        if self.engine.links:
            uses, known = self.link_uses(targets)
            require_exact(uses, known)
            for link, exact, *_ in uses:
                self[link.node][:] = np.where(as_mask(exact, self.codes.shape[1]), 0.0, np.nan)

    @property
    def _is_informed(self) -> bool:
        """Whether any continuous value bears on the discrete variables."""
        return any(not np.isnan(self[variable]).all() for variable in self.engine.informative)

    @property
    def _most_cells(self) -> float:
        return math.inf if self._is_informed else _MOST_EXACT_CELLS

    def run(self, task: int, **options: Any) -> Batch:
        """Do a task of `Batch` on the discrete tables alone, if they suffice."""
        options["evidence"] = self.evidence
        if len(self.values) and (task in (SCORE, COUNT, MEAN) or self._is_informed):
            batch = MixedBatch(self.engine.mixed, task, self.codes, values=self.values, **options)
            return batch.run(self.n_jobs)
        return Batch(self.engine.discrete, task, self.codes, **options).run(self.n_jobs)


def _possible(batch: Batch) -> Batch:
    for row in np.flatnonzero(batch.log_totals == -np.inf):
        raise ZeroProbability(row)
    return batch


def _sample_undone(engine: Engine, batch: Batch, n_draws: int) -> Iterator[tuple[int, Array]]:
    """Each possible row that the batch left undone, with completions as `codes[variable, draw]`."""
    for row in progress(np.flatnonzero(np.isnan(batch.log_totals)).tolist(), "Entangled rows"):
        own = batch.codes[:, row]
        evidence = Evidence({at: code for at, code in enumerate(own.tolist()) if code != UNSEEN})
        if not engine.is_possible(evidence):
            batch.log_totals[row] = -np.inf
            continue
        sweeper = Sweeper(engine.discrete, evidence, EVERYTHING)
        rng = np.random.default_rng([batch.seed, row])
        draws = np.repeat(own[:, None], n_draws, axis=1)
        visited = sweeper.advance(sweeper.start(rng), _BURN_IN + n_draws, rng)
        draws[sweeper.variables] = visited[:, _BURN_IN:]
        yield row, draws
