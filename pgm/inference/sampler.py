"""Samples and estimates for any network.

Only the discrete variables are sampled approximately. The continuous gaps are integrated out while
those are weighed, so the weights vary as little as they can, and are then drawn exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgm.core.errors import PGMError, TooLarge, check_choice, check_count
from pgm.core.information import safe_log
from pgm.core.jit.random import new_seed
from pgm.core.memory import require_memory
from pgm.core.progress import progress
from pgm.core.types import Array, RandomState
from pgm.inference.discrete.batch import DRAW
from pgm.inference.discrete.layouts import NONE, UNSEEN
from pgm.inference.engine import Engine
from pgm.inference.evidence import Evidence, ZeroProbability
from pgm.inference.rows import Rows
from pgm.inference.sampling.states import METHODS, StateSampler, weighted_estimates

_SAMPLES, _GIBBS_SAMPLES = 100_000, 20_000
_MIXED_SAMPLES, _ANNEALED_SAMPLES = 10_000, 2_000
_ENOUGH_SHARE = 0.04  # of weighted samples that count; below it, annealing pays
_LEAST_EFFECTIVE = 10  # With fewer, the standard error itself means nothing.
_ANNEALING_STEPS = 30
_LEAST_BLUR = 1e-3  # the last share of a finding's spread that is added to its variance


@dataclass
class Sampler:
    """Draws from a posterior. `method` None is the one that suits the question."""

    engine: Engine
    evidence: Evidence
    method: str | None
    random_state: RandomState
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.random_state)
        if self.method is not None:
            check_choice("method", self.method, METHODS)
        self._is_informed = self.engine.solver(self.evidence) is not self.engine.discrete
        if self._is_informed and self.method == "rejection":
            raise PGMError(
                "No sample can hit a continuous finding exactly, so rejection would keep none. Use "
                "method='exact' or 'likelihood_weighting'."
            )

    def sample(self, n_rows: int) -> tuple[Rows, Array]:
        """The rows, and their weights, which have mean 1."""
        require_memory(8 * self.engine.n_continuous * n_rows, f"{n_rows} rows", "Draw fewer.")
        if not self._is_informed or self.method == "exact" or not n_rows:
            codes, weights = self._states(self.method if n_rows else "exact").sample(n_rows)
        elif self.method == "gibbs":
            codes, weights = self._weighted(max(n_rows, _ANNEALED_SAMPLES), _ANNEALING_STEPS)
            picks = self.rng.choice(len(weights), n_rows, p=_trusted(weights))
            codes, weights = codes.take(picks, 1), np.ones(n_rows)
        else:
            codes, weights = self._weighted(n_rows, 0)
            codes[:, weights == 0] = codes[:, [weights.argmax()]]  # Even these rows must be whole.
            weights *= n_rows
        rows = self._rows(codes, self.evidence)
        rows.draw_values(self.rng)
        return rows, weights

    def estimate(self, targets: Sequence[int], n_samples: int | None) -> tuple[Array, Array, Array]:
        """Estimates, their standard errors and their effective sizes.

        They are of each setting of discrete targets, or of a continuous one's mean and variance.
        """
        sizes = self.engine.model.sizes
        if n_samples is not None:
            n_samples = check_count("n_samples", n_samples, least=1)
        if targets[0] < len(sizes) and (not self._is_informed or self.method == "exact"):
            usual = "likelihood_weighting" if self.engine.model.directed else "gibbs"
            states = self._states(self.method or usual)
            size = n_samples or (_GIBBS_SAMPLES if states.method == "gibbs" else _SAMPLES)
            return states.estimate(targets, size)
        if self.method in ("exact", "rejection"):
            codes, weights = self._states(self.method).sample(n_samples or _MIXED_SAMPLES)
            weights /= len(weights)
        elif self.method != "gibbs":
            codes, weights = self._weighted(n_samples or _MIXED_SAMPLES, 0)
        if self.method == "gibbs" or (
            self.method is None and 1 / (weights @ weights) < _ENOUGH_SHARE * len(weights)
        ):
            codes, weights = self._weighted(n_samples or _ANNEALED_SAMPLES, _ANNEALING_STEPS)
        counted = np.flatnonzero(_trusted(weights))
        codes, weights = codes.take(counted, 1), weights[counted]
        if targets[0] >= len(sizes):
            return self._moments(targets[0], codes, weights)
        return weighted_estimates(codes[list(targets)], [sizes[own] for own in targets], weights)

    def _moments(self, target: int, codes: Array, weights: Array) -> tuple[Array, Array, Array]:
        size = np.full(2, 1 / (weights @ weights))
        if target in self.evidence.values:
            return np.array([self.evidence.values[target], 0.0]), np.zeros(2), size
        means, variances = self._rows(codes, self.evidence).posteriors(target).T
        mean = means[0] + weights @ (means - means[0])
        squares = variances + (means - mean) ** 2
        found = np.array([mean, weights @ squares])
        errors = np.linalg.norm((np.array([means, squares]) - found[:, None]) * weights, axis=1)
        # The mean's error, squared, is in the variance too: all there is of it in an even mixture.
        return found, np.hypot(errors, [0, 2 * errors[0] ** 2]), size

    def _states(self, method: Any) -> StateSampler:
        return StateSampler(self.engine, self.evidence, method, self.rng, self.n_jobs)

    def _weighted(self, n_rows: int, n_steps: int) -> tuple[Array, Array]:
        """Independent rows of states, and their weights, which sum to 1.

        The continuous findings start blurred and come into focus over `n_steps` Gibbs sweeps
        (annealed importance sampling; Neal 2001). The weights stay right even if the sweeps do not
        mix. With no steps, this is likelihood weighting.
        """
        start = replace(self, evidence=replace(self.evidence, values={}), random_state=self.rng)
        try:
            codes, weights = start._states("exact").sample(n_rows)
        except TooLarge:  # Even the discrete part is too large, so a sweep would be too.
            (codes, weights), n_steps = start._states("likelihood_weighting").sample(n_rows), 0
        logs = safe_log(weights)
        for stage in progress(self._stages(codes, n_steps), "Annealing"):
            rows = self._rows(codes.copy(), stage)
            logs += rows.draw_values(self.rng)
            rows.values[self._barren()] = np.nan  # They would only hold the states in place.
            rows.codes[[v for v in range(len(codes)) if v not in stage.states]] = UNSEEN
            is_moved = rows.run(DRAW, seed=new_seed(self.rng)).log_totals > -np.inf
            codes = np.where(is_moved, rows.codes, codes)
            logs -= np.where(is_moved, self._rows(codes, stage).draw_values(self.rng), 0.0)
        logs += self._rows(codes, self.evidence).draw_values(self.rng)
        if logs.max() == -np.inf:
            if not self.engine.is_possible(self.evidence):
                raise ZeroProbability
            raise PGMError("No sample agrees with the findings. Raise n_samples, or use bn.query.")
        weights = np.exp(logs - logs.max())
        return codes, weights / weights.sum()

    def _stages(self, codes: Array, n_steps: int) -> list[Evidence]:
        """The evidence with extra noise on the continuous findings: much at first, then less."""
        if not (n_steps and self._is_informed):
            return []
        known, fixed = self.evidence.values, self.evidence.fixed
        prior = self._rows(codes, Evidence(values={v: known[v] for v in fixed}, fixed=fixed))
        prior.draw_values(self.rng)
        spreads = {v: ((prior[v] - known[v]) ** 2).mean() for v in known.keys() - fixed}
        return [
            replace(self.evidence, blur={v: (blur * own) ** 0.5 for v, own in spreads.items()})
            for blur in np.geomspace(len(spreads), _LEAST_BLUR, n_steps)
        ]

    def _barren(self) -> Array:
        """Which continuous gaps no finding depends on."""
        space: Any
        with self.engine.mixed.workspace() as space:
            space.pose(self.evidence)
            barren = (space.blocks.leaders == NONE) & np.isnan(space.blocks.row)
            return barren[len(self.engine.model.sizes) : -1]

    def _rows(self, codes: Array, evidence: Evidence) -> Rows:
        """Rows of these states, with the continuous findings."""
        values = np.full((self.engine.n_continuous, codes.shape[1]), np.nan)
        for variable, value in evidence.values.items():
            values[variable - len(codes)] = value
        return Rows(self.engine, codes, values, self.n_jobs, evidence)


def _trusted(weights: Array) -> Array:
    effective = 1 / (weights @ weights)
    if effective < min(_LEAST_EFFECTIVE, len(weights) / 2):
        raise PGMError(
            f"Only {effective:.1f} of {len(weights)} samples count, too few to trust. Ask for "
            "more, with method='gibbs'."
        )
    return weights
