"""Weighted draws of the discrete variables, for queries with too many cases to be exact.

The continuous gaps are always integrated out, so the weights vary as little as they can.
"""

from typing import Any

import numpy as np

from pgm.core.errors import TooLarge
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array
from pgm.inference.gaussian.exact import Engine
from pgm.inference.gaussian.packing import draw_forward

ANNEALING_STEPS = 30

_LEAST_BLUR = 1e-3  # the last share of a finding's spread that is added to its noise
_CHUNK_ROWS = 500


def weighted_draws(
    engine: Engine,
    known: Array,
    n_rows: int,
    n_steps: int,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Array, Array]:
    """Independent rows that have the `known` values and every discrete one, and their log-weights.

    The continuous findings start blurred and come into focus over `n_steps` Gibbs sweeps (annealed
    importance sampling; Neal 2001). The weights stay right even if the sweeps do not mix. With no
    steps, this is likelihood weighting.
    """
    stages = [*_blurred(engine, known, n_steps, rng), engine]
    spans = chunks(n_rows, _CHUNK_ROWS)

    def anneal(job: tuple[slice, np.random.Generator]) -> tuple[Array, Array]:
        return _anneal(stages, np.tile(known, (job[0].stop - job[0].start, 1)), job[1])

    results = thread_results(anneal, zip(spans, rng.spawn(len(spans)), strict=True), n_jobs)
    rows, log_weights = zip(*progress(results, "Sampling", len(spans)), strict=True)
    return np.concatenate(rows), np.concatenate(log_weights)


def _anneal(stages: list[Engine], known: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    engine = stages[-1]
    discrete = engine.net.sizes > 0
    try:
        drawn, log_evidence = engine.draw(np.where(discrete, known, np.nan), rng)
        log_proposal = engine.log_weights(np.where(discrete, drawn, np.nan))
    except TooLarge:  # Even the discrete part is too large, so a sweep would be too.
        drawn, stages, log_evidence = known.copy(), [engine], np.zeros(len(known))
        log_proposal = draw_forward(
            engine.net, drawn, rng.random(known.shape), np.zeros_like(known)
        )
    rows = np.where(discrete, drawn, known)
    if np.isinf(log_evidence).any():
        return rows, log_evidence
    log_weights = -log_proposal
    for stage in stages[:-1]:
        drawn, arriving = stage.draw(rows, rng)
        drawn, _ = stage.draw(np.where(discrete, known, drawn), rng)
        rows = np.where(discrete, drawn, known)
        log_weights += arriving - stage.log_weights(rows)
    return rows, log_weights + engine.log_weights(rows)


def _blurred(engine: Engine, known: Array, n_steps: int, rng: np.random.Generator) -> list[Engine]:
    """Engines in which the continuous findings have extra noise: much at first, then less."""
    findings = np.flatnonzero((engine.net.sizes == 0) & ~np.isnan(known))
    if not n_steps or not findings.size:
        return []
    typical = engine.draw(np.full((_CHUNK_ROWS, len(known)), np.nan), rng)[0]
    spreads = np.zeros(len(known))
    spreads[findings] = ((typical - known)[:, findings] ** 2).mean(axis=0)
    blurs = np.geomspace(len(findings), _LEAST_BLUR, n_steps)
    return [
        Engine([_noisier(*pair) for pair in zip(engine.cpds, blur * spreads, strict=True)])
        for blur in blurs
    ]


def _noisier(cpd: Any, extra: float) -> Any:
    return cpd.with_variance(cpd.variance + extra) if extra else cpd
