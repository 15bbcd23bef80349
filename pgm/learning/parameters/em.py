"""Expectation maximisation for the parameters of a network, from rows with gaps."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgm.core.em import EMResult, run_em
from pgm.core.errors import PGMError, check_count
from pgm.core.labels import sort_key
from pgm.core.types import Array, Name, RandomState
from pgm.data.table import Table
from pgm.factors.gaussian import MomentFit
from pgm.factors.tabular import TableFit
from pgm.learning.parameters import priors, regressions
from pgm.learning.parameters.families import (
    Family,
    Statistics,
    Survey,
    combined,
    counts_of,
    survey,
)
from pgm.learning.parameters.rows import Rows
from pgm.models.bayesian import BayesianNetwork

_HIDDEN_STARTS = 8
_SCOUTING_TOL = 1e-5  # Each of several starts runs only this far; the best then goes on.
_TRACE_OF_A_ROW = 0.01  # borrowed by each Gaussian, so that none can collapse onto one row


@dataclass(frozen=True)
class EMOptions:
    """The options of `pgm.fit` that steer EM."""

    n_init: int | None = None
    max_iter: int = 500
    tol: float = 1e-9
    random_state: RandomState = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        check_count("max_iter", self.max_iter, least=1)
        if not (isinstance(self.tol, int | float) and self.tol >= 0):
            raise PGMError(f"tol must be a number that is not negative, not {self.tol!r}.")


@dataclass(frozen=True)
class _Estimator:
    """A family's prior or support, held fixed so that EM has one objective to climb."""

    family: Family
    complete: Statistics  # of the rows that have the whole family
    first: Any  # a CPD to start from, under which no row is impossible
    fit: TableFit | MomentFit
    support: Any = None

    def maximise(self, statistics: Statistics) -> Any:
        complete = counts_of(self.complete)
        if isinstance(self.fit, TableFit):
            return self.family.table(replace(self.fit, counts=statistics, complete=complete))
        fit = replace(statistics, method=self.fit.method, complete=complete)
        return self.family.gaussian(fit, self.support)

    def log_prior(self, cpd: Any, statistics: Statistics) -> float:
        if isinstance(self.fit, TableFit):
            return priors.log_prior(self.fit, cpd.values)
        return regressions.log_support(statistics, self.support, cpd.parameters)


def fit_by_em(
    families: Sequence[Family],
    rows: Rows,
    found: Survey,
    method: str,
    prior: Any,
    options: EMOptions,
) -> tuple[list[Any], dict[str, list[Any]], list[str]]:
    """The CPDs, the trace of the run that gave them, and notes for the user."""
    n_rows, _, complete = found
    statistics = survey([Family(family.child) for family in families], rows).complete
    alone = {family.name: own for family, own in zip(families, statistics, strict=True)}
    hidden = {name for name, own in alone.items() if not counts_of(own).any()}
    for family in families:
        if family.name in hidden and not family.child.is_discrete:
            raise PGMError(f"The continuous {family.name!r} has no value in any row.")
    estimators = [
        _estimator(family, own, _as_if_independent(family, alone, n_rows), method, prior)
        for family, own in zip(families, complete, strict=True)
    ]

    def start(rng: np.random.Generator) -> list[Any]:
        return _start(estimators, hidden, rng)

    def expect(cpds: list[Any]) -> tuple[list[Statistics], float]:
        bn = BayesianNetwork(cpds)
        expected, objective = expected_statistics(bn, rows, complete, options.n_jobs)
        for estimator, own in zip(estimators, expected, strict=True):
            objective += estimator.log_prior(bn.cpds[estimator.family.name], own)
        return expected, objective

    def maximise(expected: list[Statistics]) -> list[Any]:
        return [one.maximise(own) for one, own in zip(estimators, expected, strict=True)]

    run = functools.partial(
        run_em,
        expect=expect,
        maximise=maximise,
        n_rows=n_rows,
        max_iter=options.max_iter,
        random_state=options.random_state,
    )
    n_init = options.n_init if options.n_init is not None else _HIDDEN_STARTS if hidden else 1
    objectives: list[float] = []
    if n_init == 1:
        result = run(start, tol=options.tol)
    else:
        best = run(start, n_init=n_init, tol=max(options.tol, _SCOUTING_TOL))
        objectives = _winning_objectives(best)[:-1]
        result = run(lambda _: best.parameters, tol=options.tol)
    objectives += _winning_objectives(result)
    trace: dict[str, list[Any]] = {
        "iteration": list(range(len(objectives))),
        "objective": objectives,
    }
    return result.parameters, trace, [_note(result.converged, objectives)]


def expected_statistics(
    bn: BayesianNetwork, rows: Rows, complete: Sequence[Statistics], n_jobs: int | None
) -> tuple[list[Statistics], float]:
    """Each variable's expected statistics, and the log-likelihood of the rows."""
    if all(bn.columns[name].is_discrete for name in bn.variables):
        results = rows.map(functools.partial(_expected_counts, bn, n_jobs=n_jobs))
        parts = [counts for counts, _ in results]
    else:
        from pgm.models.hybrid import gap_statistics

        results = rows.map(functools.partial(gap_statistics, bn, n_jobs=n_jobs))
        parts = [list(complete), *(part for own, _ in results for part in own)]
    return combined(parts), sum(total for _, total in results)


def _expected_counts(bn: BayesianNetwork, table: Table, n_jobs: int | None) -> tuple[Any, float]:
    from pgm.models.completing import expected_counts

    counts, log_likelihood = expected_counts(bn, table, n_jobs)
    return [counts[name] for name in bn.variables], log_likelihood


def _estimator(
    family: Family, complete: Statistics, independent: Statistics, method: str, prior: Any
) -> _Estimator:
    if family.child.is_discrete:
        fit = priors.with_prior(family.name, complete, method, prior)
        first = family.estimate(complete if complete.any() else independent, "bayes", None)
        return _Estimator(family, complete, first, fit)
    thin = complete.counts.sum() < len(family.continuous) + 1 + regressions.SPARE_ROWS
    moments = replace(independent if thin else complete, method=method)
    support = regressions.choose_support(moments)
    if thin and method != "mle":
        support = replace(support, rows=np.maximum(support.rows, _TRACE_OF_A_ROW))
    return _Estimator(family, complete, family.estimate(moments, "bayes", None), moments, support)


def _as_if_independent(
    family: Family, alone: Mapping[Name, Statistics], n_rows: float
) -> Statistics:
    """The statistics that the family would have if its columns were unrelated."""
    discrete = [*family.discrete, family.name] if family.child.is_discrete else family.discrete
    counts: Array = np.array(n_rows)
    for name in discrete:
        seen = alone[name] if alone[name].any() else np.ones_like(alone[name])
        counts = np.multiply.outer(counts, seen / seen.sum())
    if family.child.is_discrete:
        return counts
    members = [alone[name].pooled() for name in (*family.continuous, family.name)]
    means, variances = np.array([(mean.item(), spread.item()) for mean, spread in members]).T
    means = np.full((*family.sizes, len(means)), means)
    return MomentFit(counts, means, np.multiply.outer(counts, np.diag(variances)))


def _start(estimators: list[_Estimator], hidden: set[Name], rng: np.random.Generator) -> list[Any]:
    """The first CPDs, with the states of each hidden parent made to differ at random."""
    cpds = {}
    for estimator in sorted(estimators, key=lambda one: sort_key(one.family.name)):
        family, cpd = estimator.family, estimator.first
        members = (*family.discrete, family.name)
        if hidden.intersection(members[:-1]) or (family.name in hidden and family.discrete):
            if family.child.is_discrete:
                weights = cpd.values * rng.gamma(2.0, size=cpd.values.shape)
                cpd = family.table(TableFit(weights, np.zeros_like(weights), "mle"))
            else:
                parameters = regressions.regression(cpd.fit, estimator.support)
                parameters[:, 0] += rng.normal(0, np.sqrt(parameters[:, -1]))
                cpd = family.linear(parameters)
        cpds[family.name] = cpd
    return [cpds[estimator.family.name] for estimator in estimators]


def _winning_objectives(result: EMResult[Any, Any]) -> list[float]:
    runs = [own.tolist() for _, own in result.trace.groupby("restart")["objective"]]
    return next(run for run in runs if run[-1] == result.objective)


def _note(converged: bool, objectives: list[float]) -> str:
    steps = len(objectives) - 1
    if converged:
        return f"The rows have gaps, so EM fitted the parameters. It converged in {steps} steps."
    return (
        f"The rows have gaps, so EM fitted the parameters. It had not converged after {steps} "
        f"steps: the last still gained {objectives[-1] - objectives[-2]:.2g}. Raise max_iter."
    )
