"""Expectation maximisation for the parameters of a network, from rows with gaps."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm.core.acceleration import Accelerated
from pgm.core.em import EMResult, run_em
from pgm.core.errors import ImpossibleEvidence, PGMError, check_count, check_number
from pgm.core.labels import sort_key
from pgm.core.regression import Moments
from pgm.core.types import Array, Label, Name, RandomState
from pgm.factors.conditional import Conditional, StatesByName, Statistics, counts_of
from pgm.factors.gaussian import blank_regression
from pgm.factors.logistic import LogisticCPD, blank_logistic
from pgm.factors.tabular import blank_table
from pgm.learning.parameters.coordinates import as_statistics, as_vector
from pgm.learning.parameters.gappy import GappyPart, log_likelihood
from pgm.learning.parameters.partitions import Partitions
from pgm.learning.parameters.statistics import Observed, observed
from pgm.models.intervals import cpd_with

_HIDDEN_STARTS = 8
_PLAIN_STEPS = 8
_CLEAR_GAIN = 1.0  # Another start that gains less has the given tables with their states swapped.
_SCOUTING_TOL = 1e-5  # Each of several starts runs only this far; the best then goes on.


@dataclass(frozen=True)
class EMOptions:
    """The options of `pgm.fit` that steer EM."""

    n_init: int | None = None
    max_iter: int = 500
    tol: float | None = None
    random_state: RandomState = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        check_count("max_iter", self.max_iter, least=1)
        if self.tol is not None:
            check_number("tol", self.tol)

    def tol_for(self, cpds: Iterable[Conditional]) -> float:
        """The gain per row at which to stop. A step is dear if it must fit a regression."""
        if self.tol is not None:
            return self.tol
        return 1e-6 if any(isinstance(cpd, LogisticCPD) for cpd in cpds) else 1e-9


def blank_cpd(name: Name, parents: Iterable[Name], variables: StatesByName) -> Conditional:
    """The usual kind of CPD for a variable, ready to be fitted."""
    parents = list(parents)
    if variables[name] and not all(map(variables.get, parents)):
        return blank_logistic(name, parents, variables)
    return (blank_table if variables[name] else blank_regression)(name, parents, variables)


def fit_by_em(
    cpds: Sequence[Conditional],
    rows: Partitions,
    found: Observed,
    method: str,
    prior: Any,
    options: EMOptions,
    given: Mapping[Name, Conditional],
) -> tuple[list[Any], dict[str, list[Any]], list[str]]:
    """The fitted CPDs, the trace of the run that gave them, and notes for the user.

    The first run starts at the `given` CPDs, so that hidden states keep their meaning.
    """
    part, n_rows = GappyPart(cpds, rows, found), found.n_rows
    fitted, settled = list(cpds), 0.0
    for at, (cpd, own) in enumerate(zip(cpds, found.complete, strict=True)):
        if not found.touches(cpd):
            fitted[at] = cpd = cpd.fitted(own, method, prior)
            settled += log_likelihood([cpd], [own]) + cpd.log_prior(own)
    members = {name for cpd in part.cpds for name in (*cpd.parents, cpd.name)}
    states = {cpd.name: cpd.states for cpd in cpds if cpd.name in members}
    statistics = observed([blank_cpd(name, (), states) for name in states], rows).complete
    alone = dict(zip(states, statistics, strict=True))
    hidden = {name for name, own in alone.items() if not counts_of(own).any()}
    for name in (name for name in states if name in hidden and not states[name]):
        raise PGMError(f"The continuous {name!r} has no value in any row.")
    firsts = [
        cpd.em_start(own, _as_if_independent(cpd, alone, n_rows), method, prior)
        for cpd, own in zip(part.cpds, part.found.complete, strict=True)
    ]

    def start(rng: np.random.Generator) -> list[Conditional]:
        perturbed = {
            cpd.name: cpd.perturbed(rng)
            for cpd in sorted(firsts, key=lambda cpd: sort_key(cpd.name))
            if cpd.parents and not hidden.isdisjoint((*cpd.parents, cpd.name))
        }
        return [perturbed.get(cpd.name, cpd) for cpd in firsts]

    latest = list(firsts)  # A step that takes a search goes on from these.

    def expect(cpds: list[Conditional]) -> tuple[list[Statistics], float]:
        latest[:] = cpds
        statistics, objective = part.expected(cpds, options.n_jobs)
        pairs = zip(cpds, statistics, strict=True)
        return statistics, settled + objective + sum(cpd.log_prior(own) for cpd, own in pairs)

    def maximise(statistics: list[Statistics]) -> list[Conditional]:
        return [cpd.em_step(own) for cpd, own in zip(latest, statistics, strict=True)]

    def leap(vector: Array) -> list[Conditional]:
        return maximise(as_statistics(vector, latest, alone))

    steps = Accelerated(expect, maximise, lambda cpds: as_vector(cpds, alone), leap)

    def run(start: Callable[..., list[Conditional]], **how: Any) -> EMResult[Any, Any]:
        def afresh(rng: np.random.Generator) -> list[Conditional]:
            steps.longest, steps.n_plain = 1.0, _PLAIN_STEPS
            return start(rng)

        how |= {"max_iter": options.max_iter, "random_state": options.random_state}
        return run_em(afresh, steps.expect, steps.maximise, n_rows=n_rows, **how)

    expert, tol = None, options.tol_for(part.cpds)
    if begun := _given_start(firsts, given, hidden):
        try:
            expert = run(lambda _: begun, tol=tol)
        except ImpossibleEvidence:
            expert = run(lambda _: [cpd.smoothed() for cpd in begun], tol=tol)
    usual = _HIDDEN_STARTS if hidden and not expert else 1
    n_init = usual if options.n_init is None else options.n_init
    objectives: list[float] = []
    if n_init == 1:
        result = expert or run(start, tol=tol)
    else:
        n_init -= expert is not None
        best = run(start, n_init=n_init, tol=max(tol, _SCOUTING_TOL))
        objectives = _winning_objectives(best)[:-1]
        result = run(lambda _: best.parameters, tol=tol)
        if expert and result.objective < expert.objective + _CLEAR_GAIN:
            result, objectives = expert, []
    objectives += _winning_objectives(result)
    trace: dict[str, list[Any]] = {
        "iteration": list(range(len(objectives))),
        "objective": objectives,
    }
    return part.within(fitted, result.parameters), trace, [_note(result.converged, objectives)]


def _given_start(
    firsts: list[Conditional], given: Mapping[Name, Conditional], hidden: set[Name]
) -> list[Conditional]:
    """The given CPDs as a start. It is empty if EM could get nowhere from them."""
    numbers = ((cpd.name, _numbers_like(cpd, given.get(cpd.name))) for cpd in firsts)
    kept = {name: own for name, own in numbers if own is not None}
    parents = {name for cpd in firsts for name in cpd.parents}
    if not kept or any(not _matters(name, kept.values()) for name in hidden & parents):
        return []
    return [cpd.with_numbers_of(kept[cpd.name]) if cpd.name in kept else cpd for cpd in firsts]


def _numbers_like(cpd: Any, other: Any) -> Any:
    """The other CPD of the family, laid out like this one. A new state starts with its estimate."""
    if other is None or (cpd.parents, cpd.discrete_parents) != (
        other.parents,
        other.discrete_parents,
    ):
        return None
    new, old = ((*own.parent_states, own.states) for own in (cpd, other))
    if new == old:
        return other
    if bool(cpd.states) != bool(other.states):
        return None
    ours, theirs = (_by_setting(own) for own in (cpd, other))
    pairs = [_shared(*own) for own in zip(new, old, strict=True) if own[0]]
    ours[np.ix_(*(at for at, _ in pairs))] = theirs[np.ix_(*(at for _, at in pairs))]
    if cpd.states:
        ours /= ours.sum(axis=-1, keepdims=True).clip(1e-300)
        ours[~ours.any(axis=-1)] = 1 / len(cpd.states)
    layout = dict(zip(cpd.discrete_parents, cpd.parent_states, strict=True))
    return cpd_with(cpd, ours, cpd.discrete_parents).bound(dict.fromkeys(cpd.parents, ()) | layout)


def _shared(new: Sequence[Label], old: Sequence[Label]) -> tuple[list[int], list[int]]:
    """The places of the same states among both. Those of a hidden variable may be renamed."""
    if len(new) == len(old) and set(new).isdisjoint(old):
        return [*range(len(new))], [*range(len(old))]
    both = [state for state in new if state in old]
    return [new.index(state) for state in both], [old.index(state) for state in both]


def _by_setting(cpd: Any) -> Array:
    """A copy of the numbers, with an axis for each discrete parent."""
    numbers = cpd.values if cpd.states else cpd.parameters
    return numbers.reshape(*map(len, cpd.parent_states), -1).copy()


def _matters(name: Name, cpds: Iterable[Any]) -> bool:
    """Whether a child's numbers differ between the variable's states, as placeholders do not."""
    for cpd in (cpd for cpd in cpds if name in cpd.discrete_parents):
        if np.ptp(_by_setting(cpd), axis=cpd.discrete_parents.index(name)).any():
            return True
    return False


def _as_if_independent(
    cpd: Conditional, alone: Mapping[Name, Statistics], n_rows: float
) -> Statistics:
    """The statistics that the family would have if its columns were unrelated."""
    counts: Array = np.array(n_rows)
    for name in (*cpd.parents, cpd.name) if cpd.states else cpd.discrete_parents:
        seen = alone[name] if alone[name].any() else np.ones_like(alone[name])
        counts = np.multiply.outer(counts, seen / seen.sum())
    if cpd.states:
        return counts
    members = [alone[name].pooled() for name in (*cpd.continuous_parents, cpd.name)]
    means, variances = np.array([(mean.item(), spread.item()) for mean, spread in members]).T
    means = np.full((*counts.shape, len(means)), means)
    return Moments(counts, means, np.multiply.outer(counts, np.diag(variances)))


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
