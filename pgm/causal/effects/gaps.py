"""Rows that lack a covariate: kept if that costs little, and otherwise stood in for.

A row with a gap cannot be adjusted for that column, so keeping it leaves some confounding. Setting
it aside leaves none, unless gaps depend on the outcome, but costs precision.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pgm.causal.effects.smoother import smooth
from pgm.causal.effects.study import FEWEST_ROWS, Covariate, Study
from pgm.causal.effects.terms import basis_of
from pgm.core.errors import listing
from pgm.core.notes import warn
from pgm.core.regression import Moments, rescaled
from pgm.core.types import Array, Name

_HARMLESS = 0.4  # standard errors of bias, with which a 95% interval still covers 93%
_FEWEST_LEFT = 30  # rows at each level
_LEAST_CHANCE = 0.1  # of being complete, or of a gap, as a share of the usual one


def with_gaps_settled(study: Study, as_states: Collection[Name]) -> tuple[Study, list[str]]:
    """The rows to estimate from, and notes. The gaps of the columns `as_states` are always kept."""
    gaps = {own.name: np.isnan(own.values) for own in study.covariates}
    gaps = {name: own for name, own in gaps.items() if own.any()}
    doubted = [name for name in gaps if name not in as_states]
    biases = _biases(study, doubted) if doubted else {}
    biases |= {name: np.inf for name in doubted if _is_one_sided(study, gaps[name])}
    needed, unsettled = [], []
    complete = np.ones(len(study.arms), bool)
    while (
        abs(sum(biases.values()))
        > _HARMLESS * (study.weights.sum() / (study.weights @ complete)) ** 0.5
    ):
        name = max(biases, key=lambda own: abs(biases[own]))
        del biases[name]
        if study.sizes(complete & ~gaps[name] & study.measured).min() < _FEWEST_LEFT:
            unsettled.append(name)
        else:
            needed.append(name)
            complete &= ~gaps[name]
    notes = []
    if kept := [name for name in gaps if name not in needed]:
        notes.append(f"Rows with gaps in {listing(kept)} are kept, and compared with one another.")
    if unsettled:
        notes.append(
            f"The gaps in {listing(unsettled)} leave some confounding, and too few rows are "
            "complete to do without the others. The estimate may be biased."
        )
        warn(notes[-1])
    if needed:
        notes.append(
            f"{study.counts @ ~complete:,.0f} rows lack {listing(needed)}, without which they "
            "would bias the estimate. Similar rows stand in for them. If what was not recorded "
            "played no part in choosing the treatment, gaps='state' keeps them."
        )
        study = _standing_in(study, complete, needed)
    return study, notes


def _is_one_sided(study: Study, gaps: Array) -> bool:
    """Whether some level all but lacks these gaps, so that the rows with one have no match."""
    expected = study.sizes(np.ones(len(gaps))) * np.average(gaps, weights=study.counts)
    return bool(((expected > FEWEST_ROWS) & (study.sizes(gaps) < _LEAST_CHANCE * expected)).any())


def _biases(study: Study, names: list[Name]) -> dict[Name, float]:
    """Roughly how far each column's gaps would move the estimate, in standard errors.

    That is the odds of a gap, times how far the treatment's coefficient in a regression moves
    when the column and its interactions are left out. Of several levels, the one that moves most.
    """
    weights = study.weights * study.measured
    arms = 1.0 * (study.arms == np.arange(1, len(study.levels))[:, None])
    outcomes = rescaled(np.nan_to_num(study.outcomes))[0]
    basis = basis_of(study.covariates, study.weights)
    terms = smooth(basis, outcomes, weights, study.units, binary=False).terms
    terms = [term for term in terms if term.kind not in ("intercept", "gap")]
    owners = [term.owners for term in terms for _ in term.columns]
    columns = np.vstack([arms, *(term.columns for term in terms), outcomes])
    scatter = Moments.ungrouped(columns, weights).scatters
    k, everything = len(arms), np.arange(len(columns) - 1)
    ridge = np.diag(np.where(everything < k, 0, 1.0))

    def solved(places: Array) -> tuple[Array, Array]:
        inverse = np.linalg.inv((scatter[:-1, :-1] + ridge)[np.ix_(places, places)])
        return inverse @ scatter[places, -1], inverse.diagonal()[:k]

    full, spreads = solved(everything)
    noise = max(scatter[-1, -1] - full @ scatter[:-1, -1], 0) / max(weights.sum() - k - 1, 1)
    errors = np.sqrt(noise * spreads).clip(1e-300)
    biases = {}
    for place, covariate in enumerate(study.covariates):
        if covariate.name in names:
            share = min(np.average(np.isnan(covariate.values), weights=weights), 0.99)
            its = np.flatnonzero([place in own for own in owners])
            without = solved(np.delete(everything, k + its))[0]
            biases[covariate.name] = (without[:k] - full[:k]) * share / (1 - share) / errors
    worst = np.abs(sum(biases.values())).argmax()
    return {name: float(own[worst]) for name, own in biases.items()}


def _standing_in(study: Study, complete: Array, needed: list[Name]) -> Study:
    """The complete rows, weighted by the inverse of their chance of being so."""
    others = [own for own in study.covariates if own.name not in needed]
    treatment = Covariate(study.treatment, 1.0 * study.arms, study.levels)
    basis = basis_of([treatment, *others], study.weights)
    chances = smooth(basis, 1.0 * complete, study.weights, study.units, binary=True).predictions
    usual = np.average(complete, weights=study.weights)
    factors = usual / np.maximum(chances, _LEAST_CHANCE * usual)
    return replace(study, importance=study.importance * factors).take(complete)
