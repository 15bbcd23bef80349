"""Adding rows to a fitted network."""

from dataclasses import replace
from typing import Any

from pgm.core.errors import ImpossibleEvidence, PGMError, listing
from pgm.factors.gaussian import MomentFit
from pgm.learning.parameters import priors, regressions
from pgm.learning.parameters.em import expected_statistics
from pgm.learning.parameters.families import (
    Family,
    Statistics,
    combined,
    counts_of,
    families_of,
    fit_notes,
    survey,
)
from pgm.learning.parameters.rows import encoded_rows
from pgm.models.bayesian import BayesianNetwork


def update(
    bn: BayesianNetwork,
    data: Any,
    *,
    weights: Any = None,
    missing: Any = None,
    n_jobs: int | None = None,
) -> BayesianNetwork:
    """The network after more rows, with the same graph, bins, states, method and prior.

    For complete rows this equals one fit on all of them. A row with gaps adds the counts that it
    is expected to have under `bn`.

    >>> import pgm
    >>> bn = pgm.fit([], {"Coin": ["heads", "tails"]}, "mle")
    >>> update(bn, {"Coin": ["heads", "heads"]}).cpds["Coin"].values.tolist()
    [0.75, 0.25]
    """
    if not isinstance(bn, BayesianNetwork):
        raise PGMError(f"update takes a network and then the rows, not a {type(bn).__name__}.")
    old = list(bn.cpds.values())
    if unfitted := [cpd.name for cpd in old if cpd.fit is None]:
        raise PGMError(
            f"There are no counts to add to for {listing(unfitted)}. Only a network from pgm.fit "
            "or pgm.learn has them, and only JSON saves them. Use pgm.fit(bn, rows)."
        )
    families = families_of({cpd.name: cpd.parents for cpd in old}, bn.columns)
    try:
        rows = encoded_rows(data, bn.columns.values(), missing, weights)
        if rows.partitions is None and not rows.table.n_rows:
            return bn
        n_rows, has_gaps, complete = survey(families, rows)
    except PGMError as error:
        if "Unknown state" not in str(error):
            raise
        raise PGMError(f"{error} A new state cannot be added: refit on all the rows.") from None
    added = complete
    if has_gaps:
        try:
            added = expected_statistics(bn, rows, complete, n_jobs)[0]
        except ImpossibleEvidence:  # Maximum likelihood gave zero to something that now occurs.
            pairs = zip(families, old, strict=True)
            open_minded = [
                family.estimate(_statistics(cpd), "bayes", None) for family, cpd in pairs
            ]
            added = expected_statistics(BayesianNetwork(open_minded), rows, complete, n_jobs)[0]
    totals = combined([list(map(_statistics, old)), added])
    cpds = [
        _refitted(family, cpd.fit, total, counts_of(whole), has_gaps)
        for family, cpd, total, whole in zip(families, old, totals, complete, strict=True)
    ]
    outdated = set(fit_notes(old))
    notes = (*(note for note in bn.provenance.notes if note not in outdated), *fit_notes(cpds))
    provenance = replace(bn.provenance, n_rows=bn.provenance.n_rows + n_rows, notes=notes)
    return BayesianNetwork(cpds, columns=bn.columns.values(), provenance=provenance)


def _statistics(cpd: Any) -> Statistics:
    return cpd.fit if isinstance(cpd.fit, MomentFit) else cpd.fit.counts


def _refitted(family: Family, old: Any, total: Statistics, whole: Any, has_gaps: bool) -> Any:
    complete = None
    if has_gaps or old.complete is not None:
        complete = whole + (old.counts if old.complete is None else old.complete)
    if isinstance(old, MomentFit):
        moments = replace(total, method=old.method, complete=complete)
        return family.gaussian(moments, regressions.choose_support(moments))
    fit = replace(old, counts=total, complete=complete)
    if old.method == priors.EMPIRICAL:
        fit = replace(fit, prior=priors.empirical_prior(total if complete is None else complete))
    return family.table(fit)
