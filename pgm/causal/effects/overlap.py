"""Whether the groups have comparable rows, and how alike weighting makes them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pgm.causal.effects.aipw import Models, Target
from pgm.causal.effects.study import FEWEST_ROWS, Study
from pgm.core.errors import PGMError
from pgm.core.regression import rescaled
from pgm.core.types import Array

_BANDS = 25
_SCARCE = 1 / 20  # of a level's usual chance. A row with less has next to no match at that level.
_MISSED = 5  # rows that the model expects where there are none
_DOUBTFUL, _TOO_MANY = 0.02, 0.15  # shares of the target without a match


def _unmatched(models: Models, target: Target, levels: list[int]) -> float:
    """The share of the target that has next to no chance of being measured at one of `levels`."""
    study, lacking = models.study, np.zeros(len(target.members), bool)
    for level in levels:
        chances = models.response[level].predictions
        usual = np.average(study.measured, weights=study.weights * (study.arms == level))
        if level != target.level:
            chances, usual = chances * models.propensities[level], usual * study.shares[level]
            lacking |= _out_of_range(models, level)
        lacking |= chances < _SCARCE * usual
    return float(np.average(lacking, weights=study.weights * target.members))


def _out_of_range(models: Models, level: int) -> Array:
    """Rows past a cliff, such as an age limit, which a smooth model of the treatment would blur."""
    study = models.study
    own, found = study.arms == level, np.zeros(len(study.arms), bool)
    usual = np.average(own, weights=study.counts)
    for covariate in study.covariates:
        values = covariate.values
        if len(had := values[own & ~np.isnan(values)]):
            if covariate.labels:
                regions = [~np.isin(values, had) & ~np.isnan(values)]
            else:
                regions = [values < had.min(), values > had.max()]
            for region in regions:
                counts = study.counts * region
                is_large = _SCARCE * usual * counts.sum() > 1
                if is_large and counts @ models.propensities[level] > _MISSED:
                    found |= region
    return found


def _worst(models: Models, estimand: str, reference: int = 0) -> tuple[float, int]:
    """The largest share without a match in any comparison, and the level that is most lacking."""
    found = []
    for level in set(range(len(models.study.levels))) - {reference}:
        target, pair = models.target(estimand, level), [reference, level]
        share = _unmatched(models, target, pair)
        if target.is_tilted and models.study.weights @ target.members < FEWEST_ROWS / 2:
            share = 1.0
        found.append((share, max(pair, key=lambda own: _unmatched(models, target, [own]))))
    return max(found)


def require_overlap(models: Models, estimand: str) -> str | None:
    """Refuse an effect that would rest on extrapolation. Returns a warning if a little does."""
    study, (share, lacking) = models.study, _worst(models, estimand)
    if share <= (_TOO_MANY if estimand == "overlap" else _DOUBTFUL):
        return None
    who = "the treated" if estimand == "att" else "the rows"
    finding = (
        f"{share:.0%} of {who} have next to no comparable rows, mostly for want of some with "
        f"{study.treatment!r} = {study.levels[lacking]!r}"
    )
    if not study.measured.all():
        finding += f" and a value of {study.outcome!r}"
    if share <= _TOO_MANY:
        return (
            f"Overlap is thin: {finding}. For them the estimate leans on the outcome model. "
            "estimand='overlap' does not."
        )
    offers = []
    if _worst(models, "att")[0] <= _TOO_MANY:
        offers.append("the effect on the treated, with estimand='att' (--estimand att)")
    elif len(study.levels) == 2 and _worst(models, "att", reference=1)[0] <= _TOO_MANY:
        offers.append(
            f"the effect of {study.levels[0]!r} on those who had it, with estimand='att' and "
            f"reference={study.levels[1]!r}"
        )
    if _worst(models, "overlap")[0] <= _TOO_MANY:
        offers.append(
            "the effect where the groups do overlap, with estimand='overlap' (--estimand overlap)"
        )
    advice = (
        f"What can be estimated instead is {'; or '.join(offers)}."
        if offers
        else "No effect can be estimated from these rows, as the covariates all but decide the "
        "treatment. Check that none of them is a copy or a result of it."
    )
    raise PGMError(f"The groups barely overlap: {finding}. So this effect is refused. {advice}")


def overlap_table(models: Models, targets: dict[int, Target]) -> pd.DataFrame:
    """For each level, its rows, what they are worth once weighted, and their propensities."""
    study, rows = models.study, []
    for level in range(len(study.levels)):
        own = study.arms == level
        serving = [targets[level]] if level else targets.values()
        factors = (models.balancing(target, level) * study.importance for target in serving)
        worth = min((study.counts @ f) ** 2 / (study.counts @ f**2) for f in factors)
        chances = models.propensities[level, own]
        mean = np.average(chances, weights=study.weights[own])
        rows.append((study.counts[own].sum(), worth, chances.min(), mean, chances.max()))
    headings = ["rows", "effective_rows", "least_chance", "mean_chance", "greatest_chance"]
    return pd.DataFrame(rows, pd.Index(study.levels, name=study.treatment), headings)


def balance_table(models: Models, targets: dict[int, Target]) -> pd.DataFrame:
    """Standardised differences from the reference; of several levels, the largest."""
    study, rows = models.study, {}
    plain = [study.weights * (study.arms == level) for level in range(len(study.levels))]
    weighted = {
        level: [study.weights * models.balancing(target, own) for own in (level, 0)]
        for level, target in targets.items()
    }
    for name, values in _measures(study):
        known = ~np.isnan(values)
        values = rescaled(np.where(known, values - values[known][0], 0))[0]

        def mean(of: Array, weights: Array, known: Array = known) -> float:
            total = weights @ known
            return weights @ (of * known) / total if total else np.nan

        before, after = [], []
        for level, (own, other) in weighted.items():
            pair = plain[level], plain[0]
            spread = np.sqrt(sum(mean((values - mean(values, w)) ** 2, w) for w in pair) / 2)
            before.append((mean(values, pair[0]) - mean(values, pair[1])) / (spread or np.nan))
            after.append((mean(values, own) - mean(values, other)) / (spread or np.nan))
        rows[name] = max(before, key=abs), max(after, key=abs)
    index = pd.Index(list(rows), name="covariate", dtype=object, tupleize_cols=False)
    return pd.DataFrame(list(rows.values()), index, ["before", "after"], float)


def _measures(study: Study) -> Iterator[tuple[object, Array]]:
    """Each number, label and kind of gap that varies."""
    for covariate in study.covariates:
        name, values = covariate.name, covariate.values
        gaps = np.isnan(values)
        distinct = np.unique(values[~gaps])
        if covariate.labels:
            for code in distinct[1:] if len(distinct) <= 2 else distinct:
                label = covariate.labels[int(code)]
                yield f"{name} = {label}", np.where(gaps, np.nan, values == code)
        elif len(distinct) > 1:
            yield name, values
        if gaps.any() and not gaps.all():
            yield f"{name} is a gap", 1.0 * gaps


def propensity_table(models: Models) -> pd.DataFrame:
    """Each level's histogram of the chance of not having the reference."""
    study, chances = models.study, 1 - models.propensities[0]
    edges = np.linspace(0, min(1.0, np.ceil(chances.max() * 10 + 1e-9) / 10), _BANDS + 1)
    shares = [
        np.histogram(chances, edges, weights=study.weights * (study.arms == level))[0]
        for level in range(len(study.levels))
    ]
    bands = pd.IntervalIndex.from_breaks(edges.round(6), "left", "chance")
    table = pd.DataFrame(np.transpose(shares), bands, pd.Index(study.levels, name=study.treatment))
    return table / table.sum()
