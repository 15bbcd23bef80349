"""Sampling states given evidence: exactly, by rejection, by likelihood weighting, or by Gibbs."""

import contextlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm.core.errors import PGMError, TooLarge, check_choice
from pgm.core.information import safe_log
from pgm.core.memory import require_memory
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_map
from pgm.core.types import Array
from pgm.inference.discrete.layouts import ANCESTORS
from pgm.inference.engine import Engine
from pgm.inference.evidence import Evidence, ZeroProbability
from pgm.inference.sampling.forward import DRAW, LEAVE, WEIGH, draw_forward
from pgm.inference.sampling.gibbs import Sweeper

METHODS = ("exact", "rejection", "likelihood_weighting", "gibbs")
N_CHAINS = 32

_LEAST_SWEEPS = 100
_LEAST_EFFECTIVE_PER_CHAIN = 5  # Below this, Gelman and Rubin's R-hat is over 1.1.
_BATCH_VALUES = 2**24
_MOST_REJECTED_VALUES = 2e9


@dataclass
class StateSampler:
    """Draws `codes[variable, row]` from a posterior. Impossible evidence is refused at once.

    Only the exact method heeds continuous findings.
    """

    engine: Engine
    evidence: Evidence
    method: str
    rng: np.random.Generator
    n_jobs: int | None

    def __post_init__(self) -> None:
        self._model, self._exact = self.engine.model, self.engine.solver(self.evidence)
        check_choice("method", self.method, METHODS if self._model.directed else ("exact", "gibbs"))
        self._is_free = (self._model.directed and self._exact is self.engine.discrete) and not (
            self.evidence.likelihoods or self.evidence.states.keys() - self.evidence.cut
        )
        # If even this is too large, a sample of positive weight will have to be the proof.
        with contextlib.suppress(*([] if self.method == "gibbs" else [TooLarge])):
            if not (self._is_free or self._exact.is_possible(self.evidence)):
                raise ZeroProbability

    def sample(self, n_rows: int) -> tuple[Array, Array]:
        """The rows, and their weights, which have mean 1."""
        what = f"A sample of {n_rows} rows"
        require_memory((len(self._model.sizes) + 8) * n_rows, what, "Draw it in parts.")
        if self.method == "rejection":
            return self._until_accepted(n_rows), np.ones(n_rows)
        if self.method == "gibbs":
            codes = self._chains(n_rows)
            spaced = np.linspace(0, codes.shape[1], n_rows, endpoint=False).astype(np.intp)
            return codes[:, self.rng.permutation(spaced)], np.ones(n_rows)
        codes, log_weights = self._draw(n_rows)
        return codes, self._weights(log_weights) if n_rows else log_weights

    def estimate(self, targets: Sequence[int], n_samples: int) -> tuple[Array, Array, Array]:
        """For each setting of the targets: its probability, standard error and effective size."""
        shape = [self._model.sizes[target] for target in targets]
        require_memory(
            8 * N_CHAINS * math.prod(shape), "This joint table", "Ask for fewer targets."
        )
        if self.method == "gibbs":
            settings = np.ravel_multi_index(tuple(self._chains(n_samples)[list(targets)]), shape)
            return _with_least_errors(*_chain_estimates(settings, math.prod(shape)))
        require_memory(
            (32 + 2 * len(targets)) * n_samples, "This number of samples", "Ask for fewer."
        )
        states, log_weights = np.empty((len(targets), n_samples), np.int16), np.empty(n_samples)
        for rows in progress(chunks(n_samples, self._batch_rows), "Sampling"):
            codes, log_weights[rows] = self._draw(rows.stop - rows.start)
            states[:, rows] = codes[list(targets)]
        return weighted_estimates(states, shape, self._weights(log_weights))

    @property
    def _batch_rows(self) -> int:
        return _BATCH_VALUES // (len(self._model.sizes) + 16) + 1

    def _blank(self, n_rows: int) -> tuple[Array, Array]:
        """Rows that hold only the evidence, and the actions that would draw the rest."""
        codes = np.empty((len(self._model.sizes), n_rows), np.int16)
        actions = np.full(len(codes), DRAW if self._model.directed else LEAVE)
        for variable, code in self.evidence.states.items():
            codes[variable], actions[variable] = code, LEAVE
        for variable in self.evidence.likelihoods.keys() & self.evidence.cut:
            codes[variable], actions[variable] = self.evidence.likelihoods[variable].argmax(), LEAVE
        return codes, actions

    def _draw(self, n_rows: int) -> tuple[Array, Array]:
        """Independent rows and their log-weights. A rejected row has weight zero."""
        codes, actions = self._blank(n_rows)
        seen = {v: code for v, code in self.evidence.states.items() if v not in self.evidence.cut}
        if self.method != "exact":
            actions[list(seen)] = DRAW if self.method == "rejection" else WEIGH
        elif not self._is_free:
            actions[self._exact.draw(self.evidence, codes, self.rng)] = LEAVE
        log_weights = draw_forward(self._model, codes, actions, self.rng, self.n_jobs)
        if self.method != "exact":
            for variable, likelihoods in sorted(self.evidence.likelihoods.items()):
                log_weights += (safe_log(likelihoods) - np.log(likelihoods.max()))[codes[variable]]
        if self.method == "rejection":
            accepted = self.rng.random(n_rows) < np.exp(log_weights)
            for variable, code in seen.items():
                accepted &= codes[variable] == code
            log_weights = np.where(accepted, 0.0, -np.inf)
        return codes, log_weights

    def _weights(self, log_weights: Array) -> Array:
        if log_weights.max() == -np.inf:
            raise _too_rare(0, len(log_weights))
        weights = np.exp(log_weights - log_weights.max())
        return weights / weights.mean()

    def _until_accepted(self, n_rows: int) -> Array:
        kept, n_kept, n_tried = [self._blank(0)[0]], 0, 0
        for _ in progress(itertools.count(), "Sampling"):
            if n_kept >= n_rows:
                break
            n_wanted = (n_rows - n_kept) * (n_tried + 1) / (n_kept + 1)
            n_values = n_wanted * len(self._model.sizes)
            if n_tried >= self._batch_rows and n_values > _MOST_REJECTED_VALUES:
                raise _too_rare(n_kept, n_tried)
            codes, log_weights = self._draw(min(self._batch_rows, int(1.2 * n_wanted) + 100))
            kept.append(codes[:, log_weights == 0])
            n_kept, n_tried = n_kept + kept[-1].shape[1], n_tried + codes.shape[1]
        return np.concatenate(kept, axis=1)[:, :n_rows]

    def _chains(self, n_samples: int) -> Array:
        """At least `n_samples` rows, one chain after another. Chains that disagree are an error."""
        n_sweeps = max(_LEAST_SWEEPS, -(-n_samples // N_CHAINS))
        n_values = len(self._model.sizes) * n_sweeps * N_CHAINS
        require_memory(8 * n_values, "This number of samples", "Ask for fewer.")
        sweeper = Sweeper(self.engine.discrete, self.evidence, ANCESTORS)
        streams = [np.random.default_rng(seed) for seed in self.rng.integers(2**63, size=N_CHAINS)]
        states = [sweeper.start(stream) for stream in streams]
        n_run = n_sweeps + max(_LEAST_SWEEPS, n_sweeps // 4)
        visited = np.empty((len(sweeper.variables), N_CHAINS, n_run), np.int16)

        def advance(job: tuple[int, slice]) -> None:
            chain, sweeps = job
            n_taken = sweeps.stop - sweeps.start
            visited[:, chain, sweeps] = sweeper.advance(states[chain], n_taken, streams[chain])

        for sweeps in progress(chunks(n_run, sweeper.sweeps_per_call), "Gibbs sweeps"):
            thread_map(advance, [(chain, sweeps) for chain in range(N_CHAINS)], self.n_jobs)
        codes, actions = self._blank(N_CHAINS * n_sweeps)
        for variable, own in zip(sweeper.variables, visited, strict=True):
            codes[variable], actions[variable] = own[:, -n_sweeps:].ravel(), LEAVE
            _check_mixing(codes[variable], self._model.sizes[variable])
        draw_forward(self._model, codes, actions, self.rng, self.n_jobs)
        return codes


def weighted_estimates(
    states: Array, shape: list[int], weights: Array
) -> tuple[Array, Array, Array]:
    """For each setting: the ratio estimate, its delta-method error, and Kish's effective size."""
    require_memory(64 * math.prod(shape), "This joint table", "Ask for fewer targets.")
    settings, n = np.ravel_multi_index(tuple(states), shape), math.prod(shape)
    weights = weights / weights.sum()
    shares, squares = np.bincount(settings, weights, n), np.bincount(settings, weights**2, n)
    variances = squares * (1 - shares) ** 2 + (squares.sum() - squares) * shares**2
    return _with_least_errors(shares, np.sqrt(variances), np.full(n, 1 / squares.sum()))


def _with_least_errors(shares: Array, errors: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """A state that no sample had is rare, but is not known to be impossible."""
    return shares, np.maximum(errors, 1 / (sizes + 1)), sizes


def _chain_estimates(settings: Array, n: int) -> tuple[Array, Array, Array]:
    """The chains are independent, so their scatter gives the error whatever happens in each."""
    chains = settings.reshape(N_CHAINS, -1)
    means = np.array([np.bincount(chain, minlength=n) for chain in chains]) / chains.shape[1]
    shares, variances = means.mean(axis=0), means.var(axis=0, ddof=1) / N_CHAINS
    independent = shares * (1 - shares)
    variances = np.maximum(variances, independent / settings.size)
    sizes = np.divide(
        independent, variances, np.full(n, float(settings.size)), where=independent > 0
    )
    return shares, np.sqrt(variances), np.where(independent > 0, sizes, sizes.min())


def _check_mixing(codes: Array, n_states: int) -> None:
    if _chain_estimates(codes, n_states)[2].min() < _LEAST_EFFECTIVE_PER_CHAIN * N_CHAINS:
        raise PGMError(
            "The Gibbs chains disagree: they stay near where they started, so their average cannot "
            "be trusted. Ask for more samples, or use another method."
        )


def _too_rare(n_kept: int, n_tried: int) -> PGMError:
    return PGMError(
        f"Only {n_kept} of {n_tried} samples fit the evidence, which is too rare for this method. "
        "Use method='exact' or 'gibbs'."
    )
