"""Credible intervals for answers, from the posterior of a fitted network's parameters.

The number of the draw becomes one more parent of each fitted variable. One exact query by that
parent then answers under many draws at once.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, TooLarge, check_count, listing
from pgm.core.labels import as_names
from pgm.core.progress import progress
from pgm.core.types import Array, Name, RandomState
from pgm.factors.density import Density
from pgm.factors.gaussian import GaussianCPD
from pgm.factors.tabular import CPD
from pgm.models.hybrid.questions import Extra, Findings, ancestors

if TYPE_CHECKING:
    from pgm.models.bayesian import BayesianNetwork

_DRAW = Extra("draw")
_CELLS_PER_QUERY = 2**21
_LEAST_LOG = -230.0  # of a drawn probability: no draw may rule the findings out by underflow


def interval(
    bn: "BayesianNetwork",
    targets: Any,
    given: Findings = None,
    *,
    do: Findings = None,
    soft: Findings = None,
    level: float = 0.95,
    n_draws: int = 4000,
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """The answer of `query`, with the ends of its equal-tailed credible interval.

    For a continuous target, the interval is that of its mean.
    """
    if not (isinstance(level, float) and 0 < level < 1):
        raise PGMError(f"level must lie between 0 and 1, as in 0.95, not {level!r}.")
    check_count("n_draws", n_draws, least=2)
    answer = bn.query(targets, given=given, do=do, soft=soft)
    if isinstance(answer, Density):
        answer = pd.Series([answer.mean], [answer.name], name="mean")
    elif isinstance(answer, pd.Series):
        answer = answer.rename("probability")
    else:
        raise PGMError("Ask for the interval of one continuous variable at a time.")
    named = [*as_names(targets), *(name for own in (given, do, soft) for name in _names(own))]
    cpds = [bn.cpds[name] for name in ancestors(bn.cpds, named)]
    _check_fitted(cpds)
    rng = np.random.default_rng(random_state)
    cells = sum(cpd.n_parameters for cpd in cpds if cpd.fit is not None)
    size = min(n_draws, 1 + _CELLS_PER_QUERY // max(cells, 1))

    def answers(n: int) -> Array:
        drawn = [CPD(_DRAW, range(n), np.full(n, 1 / n)), *(_drawn(cpd, n, rng) for cpd in cpds)]
        many = type(bn)(drawn, columns=[bn.columns[cpd.name] for cpd in cpds])
        table = many.query(targets, given=given, by=[_DRAW], do=do, soft=soft)
        return np.asarray(table[["mean"]] if answer.name == "mean" else table)

    parts: list[Array] = []
    while not parts:
        try:
            parts.append(answers(size))
        except TooLarge:
            if size == 1:
                raise
            size = max(1, size // 8)
    parts += [answers(size) for _ in progress(range(size, n_draws, size), "Drawing parameters")]
    low, high = np.nanquantile(np.concatenate(parts), [(1 - level) / 2, (1 + level) / 2], axis=0)
    # An estimate at the edge of its range, such as 0 in 10, can lie outside the central draws.
    return answer.to_frame().assign(low=np.minimum(low, answer), high=np.maximum(high, answer))


def _names(findings: Findings) -> list[Name]:
    return [] if findings is None else list(findings.keys())


def _check_fitted(cpds: Sequence[Any]) -> None:
    fitted = [cpd for cpd in cpds if cpd.fit is not None]
    if not fitted:
        raise PGMError(
            "An interval needs the counts behind the CPDs. Only a network fitted by pgm.fit or "
            "pgm.learn has them, and only JSON saves them."
        )
    if unseen := [
        c.name for c in fitted if c.fit.complete is not None and not c.fit.complete.any()
    ]:
        raise PGMError(
            f"No row has {listing(unseen)} together with all the parents, as with a hidden "
            "variable, so the counts cannot say how sure the answer is. Refit on resampled rows, "
            "and compare the answers."
        )


def _drawn(cpd: Any, n: int, rng: np.random.Generator) -> Any:
    if cpd.fit is None:
        return cpd
    return (_drawn_regression if isinstance(cpd, GaussianCPD) else _drawn_table)(cpd, n, rng)


def _drawn_table(cpd: Any, n: int, rng: np.random.Generator) -> CPD:
    fit, counts = cpd.fit, cpd.fit.counts
    if fit.complete is not None:
        # Expected counts are guesses. Each setting is only as sure as its rows without gaps.
        totals = counts.sum(axis=-1, keepdims=True)
        counts = counts * fit.complete.sum(axis=-1, keepdims=True) / np.where(totals, totals, 1)
    concentrations = counts + (1 / len(cpd.states) if fit.method == "mle" else fit.prior)
    shape = (n, *counts.shape)
    # A gamma draw of small shape underflows, but its logarithm can be drawn.
    logs = np.log(rng.standard_gamma(concentrations + 1, shape))
    logs -= rng.standard_exponential(shape) / concentrations
    values = np.exp((logs - logs.max(axis=-1, keepdims=True)).clip(min=_LEAST_LOG))
    values /= values.sum(axis=-1, keepdims=True)
    return CPD(cpd.name, cpd.states, values, [_DRAW, *cpd.parents])


def _drawn_regression(cpd: Any, n: int, rng: np.random.Generator) -> GaussianCPD:
    """Draws under the reference prior, which gives the classical t intervals."""
    fit, parameters, width = cpd.fit, cpd.parameters, len(cpd.continuous_parents)
    sure = (fit.counts if fit.complete is None else fit.complete).ravel()
    counts, thin = fit.counts.ravel(), sure < width + 2
    means = fit.means.reshape(len(counts), -1)[:, :-1].copy()
    scatters = fit.scatters.reshape(len(counts), width + 1, -1)[:, :-1, :-1]
    means[counts == 0] = counts @ means / counts.sum()
    scatters = np.where(
        thin[:, None, None],
        scatters.sum(axis=0) / counts.sum(),
        scatters * (sure / np.where(thin, 1, counts))[:, None, None],
    )
    shape = (n, len(counts))
    rows = np.maximum(sure, width + 2)
    variances = parameters[:, -1] * rows / rng.chisquare(rows - width - 1, shape)
    noise = rng.standard_normal((*shape, width + 1)) * np.sqrt(variances)[..., None]
    tilts = np.einsum("sij,nsj->nsi", _inverse_roots(scatters), noise[..., 1:])
    lifts = noise[..., 0] / np.sqrt(np.maximum(sure, 1)) - (tilts * means).sum(axis=-1)
    layout = (n, *fit.counts.shape)
    slopes = np.moveaxis(parameters[:, 1:-1] + tilts, -1, 0).reshape(width, *layout)
    return GaussianCPD(
        cpd.name,
        (parameters[:, 0] + lifts).reshape(layout),
        dict(zip(cpd.continuous_parents, slopes, strict=True)),
        variances.reshape(layout),
        [_DRAW, *cpd.discrete_parents],
    )


def _inverse_roots(scatters: Array) -> Array:
    """For each matrix, an R such that R R' is its inverse within the directions that vary."""
    spreads = np.sqrt(np.einsum("sii->si", scatters))
    spreads = np.where(spreads > 0, spreads, 1.0)
    sizes, directions = np.linalg.eigh(scatters / spreads[:, :, None] / spreads[:, None, :])
    roots = np.sqrt(np.where(sizes > 1e-12, sizes, np.inf))
    return directions / roots[:, None, :] / spreads[:, :, None]
