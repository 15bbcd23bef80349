"""The part of a fit that gaps touch: some families, and some rows. Only that needs EM."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgm.core.errors import ImpossibleEvidence
from pgm.core.types import Name
from pgm.data.table import Table
from pgm.factors.conditional import Conditional, Statistics
from pgm.factors.gaussian import GaussianCPD
from pgm.factors.tabular import blank_table
from pgm.learning.parameters.partitions import Partitions
from pgm.learning.parameters.statistics import Observed, added, partial_part
from pgm.models.bayesian import BayesianNetwork
from pgm.models.expectation import expected_statistics


class GappyPart:
    """The families in which some member has a gap, and the `rows` that have one.

    Their other parents are always seen, so their own CPDs say nothing about a gap, and stand-ins
    take their place.
    """

    def __init__(self, cpds: Sequence[Conditional], rows: Partitions, found: Observed) -> None:
        self.places = [at for at, cpd in enumerate(cpds) if found.touches(cpd)]
        self.cpds = self.of(cpds)
        self.found = found._replace(complete=self.of(found.complete), whole=self.of(found.whole))
        names = [cpd.name for cpd in self.cpds]
        outer = {name for cpd in self.cpds for name in cpd.parents}.difference(names)
        pairs = zip(cpds, found.complete, strict=True)
        self._stand_ins = [_stand_in(cpd, own) for cpd, own in pairs if cpd.name in outer]
        seen = [cpd.name for cpd in self._stand_ins]
        self.rows = rows.narrowed(functools.partial(_partial_rows, names, seen))

    def of(self, every: Sequence[Any]) -> list[Any]:
        """This part's items, from a list with one for every family."""
        return [every[at] for at in self.places]

    def within(self, every: Sequence[Any], own: Iterable[Any]) -> list[Any]:
        """The list for every family, with these items for this part."""
        ours = dict(zip(self.places, own, strict=True))
        return [ours.get(at, other) for at, other in enumerate(every)]

    def network(self, cpds: Iterable[Conditional]) -> BayesianNetwork:
        """That of this part's CPDs, which can fill the gaps."""
        return BayesianNetwork([*cpds, *self._stand_ins])

    def expected(
        self, cpds: Sequence[Conditional], n_jobs: int | None
    ) -> tuple[list[Statistics], float]:
        """These families' expected statistics in all the rows, and their log-likelihood."""
        work = functools.partial(expected_statistics, self.network(cpds), n_jobs=n_jobs)
        parts = [self.found.whole]
        results = self._distinct.map(work)
        total = log_likelihood(cpds, self.found.whole)
        for statistics, own in results:
            parts.append([statistics[cpd.name] for cpd in cpds])
            total += own - sum(cpd.log_likelihood(statistics[cpd.name]) for cpd in self._stand_ins)
        return added(parts), total

    @functools.cached_property
    def _distinct(self) -> Partitions:
        return self.rows.narrowed(_without_repeats)


def log_likelihood(cpds: Sequence[Conditional], statistics: Sequence[Statistics]) -> float:
    """That of the rows which have these statistics. It raises if one is impossible."""
    total = 0.0
    for cpd, own in zip(cpds, statistics, strict=True):
        total += cpd.log_likelihood(own)
        if total == -math.inf:
            raise ImpossibleEvidence(f"Some row is impossible under {cpd!r}. Try another kind.")
    return total


def _stand_in(cpd: Conditional, statistics: Statistics) -> Conditional:
    if cpd.states:
        return blank_table(cpd.name, (), {cpd.name: cpd.states})
    means, covariance = statistics.pooled()
    return GaussianCPD(cpd.name, means[-1], {}, covariance[-1, -1] or 1.0)


def _partial_rows(names: Sequence[Name], seen: Sequence[Name], table: Table) -> Table:
    rows = partial_part(table)
    masks = {name: own for name, own in rows.intervened.items() if name in names}
    return replace(rows.select([*names, *seen]), intervened=masks)


def _without_repeats(table: Table) -> Table:
    """The first row of each kind, with the weight of them all."""
    if not all(column.is_discrete for column in table.columns):
        return table
    kinds, n_kinds = np.zeros(table.n_rows, np.int64), 1
    radices = [len(column.states) + 1 for column in table.columns] + [2] * len(table.intervened)
    for codes, radix in zip([*table.values, *table.intervened.values()], radices, strict=True):
        if n_kinds * radix > 2**62:
            kinds, n_kinds = pd.factorize(kinds)[0], table.n_rows
        kinds, n_kinds = kinds * radix + codes, n_kinds * radix
    kinds = pd.factorize(kinds)[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(kinds), prepend=-1))
    return replace(table.take(firsts), weights=np.bincount(kinds, table.row_weights))
