"""Adding up the families' statistics over the rows."""

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pgm.core.errors import PGMError
from pgm.data.table import Table
from pgm.factors.conditional import Conditional, Statistics
from pgm.learning.parameters.partitions import Partitions
from pgm.models.bayesian import BayesianNetwork
from pgm.models.expectation import expected_statistics


class Observed(NamedTuple):
    """What one pass over the rows finds."""

    n_rows: float
    has_gaps: bool
    complete: list[Statistics]  # for each family, of the rows that have all of it


def observed(cpds: Sequence[Conditional], rows: Partitions) -> Observed:
    """The statistics of these CPDs' families."""
    parts = rows.map(functools.partial(_observed_in, cpds))
    if not sum(part.n_rows for part in parts):
        raise PGMError("The table is empty: it has no rows.")
    n_rows, has_gaps, complete = zip(*parts, strict=True)
    return Observed(sum(n_rows), any(has_gaps), added(complete))


def expected(
    bn: BayesianNetwork, rows: Partitions, n_jobs: int | None
) -> tuple[list[Statistics], float]:
    """Each variable's expected statistics, and the log-likelihood of the rows."""
    results = rows.map(functools.partial(expected_statistics, bn, n_jobs=n_jobs))
    return added(own.values() for own, _ in results), sum(total for _, total in results)


def statistics_of(cpds: Sequence[Conditional], table: Table) -> list[Statistics]:
    """For each family, those of the rows that have all of it, and in which its child was free."""
    return [
        cpd.statistics(table.select([*cpd.parents, cpd.name]).for_child(cpd.name))
        if cpd.name in table.intervened
        else cpd.statistics(table)
        for cpd in cpds
    ]


def _observed_in(cpds: Sequence[Conditional], table: Table) -> Observed:
    return Observed(table.total_weight, table.has_gaps, statistics_of(cpds, table))


def added(parts: Iterable[Iterable[Statistics]]) -> list[Statistics]:
    """Each family's statistics, summed over the parts."""
    return [functools.reduce(operator.add, own) for own in zip(*parts, strict=True)]
