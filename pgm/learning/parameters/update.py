"""Adding rows to a fitted network."""

from dataclasses import replace
from typing import Any

from pgm.core.errors import ImpossibleEvidence, PGMError, UnknownState, listing
from pgm.core.options import documented
from pgm.data.prepare import TABLE
from pgm.factors.conditional import counts_of
from pgm.learning.parameters.fit import fit_notes
from pgm.learning.parameters.partitions import encoded
from pgm.learning.parameters.statistics import expected, observed
from pgm.models.bayesian import BayesianNetwork


@documented(TABLE)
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
    is expected to have under `bn`. The rows are read as the earlier ones were, with the same gap
    markers and column of weights.

    Parameters
    ----------
    bn
        A network from `pgm.fit` or `pgm.learn`.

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
    try:
        rows = encoded(data, bn.columns, missing, weights)
        if rows.parts is None and not rows.table.n_rows:
            return bn
        n_rows, has_gaps, complete = observed(old, rows)
    except UnknownState as error:
        raise PGMError(f"{error} To add a state, refit on all the rows with pgm.fit.") from None
    try:
        added = expected(bn, rows, n_jobs)[0] if has_gaps else complete
    except ImpossibleEvidence:  # Maximum likelihood gave zero to something that now occurs.
        smoothed = BayesianNetwork(cpd.fitted(cpd.fit.statistics, "bayes", None) for cpd in old)
        added = expected(smoothed, rows, n_jobs)[0]
    cpds = []
    for cpd, more, whole in zip(old, added, complete, strict=True):
        sure = cpd.fit.complete
        if has_gaps or sure is not None:
            sure = counts_of(whole) + (cpd.fit.counts if sure is None else sure)
        cpds.append(cpd.refitted(cpd.fit.statistics + more, sure))
    outdated = set(fit_notes(old))
    kept = (note for note in bn.provenance.notes if note not in outdated)
    notes = tuple(dict.fromkeys((*kept, *rows.table.notes, *fit_notes(cpds))))
    provenance = replace(bn.provenance, n_rows=bn.provenance.n_rows + n_rows, notes=notes)
    return BayesianNetwork(cpds, columns=rows.table.schema, provenance=provenance)
