"""A variable with its parents: the statistics it needs from a table, and the CPD they give."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pgm.core.errors import PGMError, listing
from pgm.core.regression import Moments
from pgm.core.types import Array, Name
from pgm.data.column import Column
from pgm.data.counting.counter import count
from pgm.data.table import Table
from pgm.factors.gaussian import GaussianCPD, MomentFit
from pgm.factors.settings import require_table
from pgm.factors.tabular import CPD, TableFit
from pgm.learning.parameters import priors, regressions
from pgm.learning.parameters.rows import Rows

Statistics: TypeAlias = Any  # an array of counts for a discrete child, or else a `MomentFit`


@dataclass(frozen=True)
class Family:
    """A variable and its parents."""

    child: Column
    discrete: tuple[Name, ...] = ()
    continuous: tuple[Name, ...] = ()
    sizes: tuple[int, ...] = ()  # of the discrete parents

    @property
    def name(self) -> Name:
        return self.child.name

    def statistics(self, table: Table) -> Statistics:
        """The counts or moments of the rows that have the whole family."""
        discrete = [table.position(name) for name in self.discrete]
        if self.child.is_discrete:
            return count(table, [*discrete, table.position(self.name)])
        continuous = [table.position(name) for name in (*self.continuous, self.name)]
        weights = np.ones(table.n_rows) if table.weights is None else table.weights.copy()
        for position in (*discrete, *continuous) if table.has_gaps else ():
            weights[table.gaps(position)] = 0
        settings = np.zeros(table.n_rows, np.int64)
        for position, size in zip(discrete, self.sizes, strict=True):
            settings = settings * size + table.values[position]
        values = np.array([table.values[position] for position in continuous], np.float64)
        moments = Moments.of(values, weights, settings, self.sizes)
        if not np.isfinite(moments.scatters).all():
            names = listing((*self.continuous, self.name))
            raise PGMError(f"The values of {names} are too large to square. Rescale them.")
        return MomentFit(**vars(moments))

    def estimate(self, statistics: Statistics, method: str, prior: Any) -> CPD | GaussianCPD:
        """The CPD that the statistics give."""
        if self.child.is_discrete:
            return self.table(priors.with_prior(self.name, statistics, method, prior))
        fit = replace(statistics, method=method)
        return self.gaussian(fit, regressions.choose_support(fit))

    def table(self, fit: TableFit) -> CPD:
        """The table that counts and a prior give."""
        return CPD(self.name, self.child.states, priors.probabilities(fit), self.discrete, fit=fit)

    def gaussian(self, fit: MomentFit, support: regressions.Support) -> GaussianCPD:
        """The regressions that moments give."""
        return self.linear(regressions.regression(fit, support), fit)

    def linear(self, parameters: Array, fit: MomentFit | None = None) -> GaussianCPD:
        """The CPD with these `parameters`."""
        terms = parameters.T.reshape(-1, *self.sizes)
        coefficients = dict(zip(self.continuous, terms[1:-1], strict=True))
        return GaussianCPD(self.name, terms[0], coefficients, terms[-1], self.discrete, fit=fit)


def families_of(
    parents: Mapping[Name, Sequence[Name]], columns: Mapping[Name, Column]
) -> list[Family]:
    """The families, once it is known that each can be fitted."""
    families = []
    for name, own in parents.items():
        discrete = tuple(parent for parent in own if columns[parent].is_discrete)
        continuous = tuple(parent for parent in own if not columns[parent].is_discrete)
        sizes = tuple(len(columns[parent].states) for parent in discrete)
        child = columns[name]
        if child.is_discrete and continuous:
            raise PGMError(
                f"The discrete {name!r} cannot have the continuous parent {continuous[0]!r}. "
                "Reverse the edge, or bin the parent (kind='discrete' bins every number)."
            )
        # Counts, prior and probabilities, and as much again while they are worked out.
        width = 6 * (len(child.states) if child.is_discrete else (len(continuous) + 2) ** 2)
        require_table(name, (*sizes, width))
        families.append(Family(child, discrete, continuous, sizes))
    return families


class Survey(NamedTuple):
    """What one pass over the rows finds."""

    n_rows: float
    has_gaps: bool
    complete: list[Statistics]  # for each family, of the rows that have all of it


def survey(families: Sequence[Family], rows: Rows) -> Survey:
    """Add up the families' statistics over the rows."""
    parts = rows.map(functools.partial(_survey_table, families))
    if not sum(part.n_rows for part in parts):
        raise PGMError("The table is empty: it has no rows.")
    n_rows, has_gaps, complete = zip(*parts, strict=True)
    return Survey(sum(n_rows), any(has_gaps), combined(complete))


def _survey_table(families: Sequence[Family], table: Table) -> Survey:
    complete = [family.statistics(table) for family in families]
    return Survey(table.total_weight, table.has_gaps, complete)


def combined(parts: Iterable[Sequence[Statistics]]) -> list[Statistics]:
    """Each family's statistics over several sets of rows together."""
    return [
        functools.reduce(
            (lambda a, b: MomentFit(**vars(a + b))) if isinstance(own[0], MomentFit) else np.add,
            own,
        )
        for own in zip(*parts, strict=True)
    ]


def counts_of(statistics: Statistics) -> Array:
    """The counts in either kind of statistics."""
    return statistics.counts if isinstance(statistics, MomentFit) else statistics


def fit_notes(cpds: Iterable[Any]) -> list[str]:
    """What the user should know about estimates that the rows could not settle."""
    notes = []
    for cpd in cpds:
        if isinstance(cpd.fit, MomentFit):
            notes += _regression_notes(cpd, cpd.fit)
        elif cpd.fit.method == "mle" and not (totals := cpd.fit.counts.sum(axis=-1)).all():
            notes.append(
                f"{cpd.name!r} is uniform in {np.sum(totals == 0)} of its {totals.size} parent "
                "settings, which are unseen: no row has them."
            )
    return list(dict.fromkeys(notes))


def _regression_notes(cpd: GaussianCPD, fit: MomentFit) -> list[str]:
    names = (*cpd.continuous_parents, cpd.name)
    constant, related = regressions.dependent_columns(fit)
    notes = [f"{names[position]!r} is constant." for position in constant]
    if related.size:
        columns = listing(names[position] for position in related)
        notes.append(f"{columns} are collinear: one is an exact linear function of the others.")
    if thin := np.sum(fit.counts <= len(names)):
        notes.append(
            f"{cpd.name!r} has too few rows for a regression in {thin} of its {fit.counts.size} "
            "parent settings, which borrow from the rows as a whole."
        )
    return notes
