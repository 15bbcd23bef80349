"""Single questions to a discrete network. `hybrid` has the same functions for other networks."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_count
from pgm.core.types import RandomState
from pgm.inference.discrete.flat_model import Evidence, ZeroProbability
from pgm.inference.sampling.sampler import Sampler
from pgm.models.compiled import Asking, Findings, names_in
from pgm.models.results import Explanation, Plan

if TYPE_CHECKING:
    from pgm.models.network import Network

_SAMPLES = 100_000
_GIBBS_SAMPLES = 20_000
_WEIGHT = "weight"


def query(
    network: "Network",
    targets: Any,
    given: Findings,
    *,
    by: Any,
    do: Findings,
    soft: Findings,
) -> pd.Series | pd.DataFrame:
    """See `Network.query`."""
    compiled = network._compiled
    names, numbers = compiled.numbers_of(targets)
    splits = [] if by is None else names_in(compiled.columns, by)
    if splits:
        numbers = compiled.numbers_of(names + splits)[1]
    with Asking(compiled, given, do, soft) as evidence:
        joint = compiled.engine.posterior(evidence, numbers, len(splits))
    if not splits:
        return compiled.series(names, joint)
    columns = compiled.index(names)
    rows = joint.reshape(len(columns), -1).T
    rows[~rows.any(axis=1)] = np.nan  # Nothing follows from a setting that cannot occur.
    return pd.DataFrame(rows, compiled.index(splits), columns)


def marginals(network: "Network", given: Findings, *, do: Findings, soft: Findings) -> Any:
    """Each variable with its posterior."""
    compiled = network._compiled
    with Asking(compiled, given, do, soft) as evidence:
        flat, starts = compiled.engine.marginals(evidence), compiled.model.state_start
    return {
        name: compiled.series((name,), flat[starts[number] : starts[number + 1]])
        for name, number in compiled.numbers.items()
    }


def log_probability(network: "Network", given: Findings, *, do: Findings, soft: Findings) -> float:
    """The log of the factors' product, summed over the settings that the findings allow."""
    compiled = network._compiled
    try:
        return compiled.engine.log_total(compiled.evidence(given, do, soft))
    except ZeroProbability:
        return -math.inf


def most_probable(
    network: "Network", targets: Any, given: Findings, *, do: Findings, soft: Findings
) -> Explanation:
    """The best states of the targets or, for None, of every variable whose state is not given."""
    compiled = network._compiled
    with Asking(compiled, given, do, soft) as evidence:
        if targets is None:
            names = [name for name, own in compiled.numbers.items() if own not in evidence.states]
        else:
            names = compiled.numbers_of(targets)[0]
        numbers = [compiled.numbers[name] for name in names]
        codes, log_best = compiled.engine.most_probable(evidence, numbers)
    states = [compiled.columns[name].states[code] for name, code in zip(names, codes, strict=True)]
    return Explanation(dict(zip(names, states, strict=True)), math.exp(log_best), log_best)


def plan(
    network: "Network", targets: Any, given: Findings, *, by: Any, do: Findings, soft: Findings
) -> Plan:
    """See `Network.plan`."""
    compiled = network._compiled
    splits = [] if by is None else names_in(compiled.columns, by)
    numbers = compiled.numbers_of(compiled.numbers_of(targets)[0] + splits)[1]
    with Asking(compiled, given, do, soft) as evidence:
        steps, n_bytes = compiled.engine.steps(evidence, numbers)
    names = {number: name for name, number in compiled.numbers.items()}
    tables = [[names.get(number, f"(link {number})") for number in own] for own, _ in steps]
    eliminated = pd.Series([*(table[0] for table in tables[:-1]), "(answer)"], dtype=object)
    cells = [step.n_cells for step in steps]
    return Plan(pd.DataFrame({"eliminates": eliminated, "table": tables, "cells": cells}), n_bytes)


def estimate(
    network: "Network",
    targets: Any,
    given: Findings,
    *,
    do: Findings,
    soft: Findings,
    method: str | None,
    n_samples: int | None,
    random_state: RandomState,
    n_jobs: int | None,
) -> pd.DataFrame:
    """See `Network.estimate`."""
    compiled = network._compiled
    names, numbers = compiled.numbers_of(targets)
    if method is None:
        method = "likelihood_weighting" if compiled.model.directed else "gibbs"
    if n_samples is None:
        n_samples = _GIBBS_SAMPLES if method == "gibbs" else _SAMPLES
    with Asking(compiled, given, do, soft) as evidence:
        sampler = _sampler(network, evidence, method, random_state, n_jobs)
        found = sampler.estimate(numbers, check_count("n_samples", n_samples, least=1))
    headings = ["probability", "standard_error", "effective_size"]
    return pd.DataFrame(np.transpose(found), compiled.index(names), headings)


def sample(
    network: "Network",
    n_rows: int,
    given: Findings,
    *,
    do: Findings,
    soft: Findings,
    random_state: RandomState,
    n_jobs: int | None,
    method: str = "exact",
) -> pd.DataFrame:
    """See `Network.sample`."""
    compiled = network._compiled
    is_weighted = method == "likelihood_weighting"
    if is_weighted and _WEIGHT in compiled.numbers:
        raise PGMError(f"The weights go in a column {_WEIGHT!r}. Rename the variable of that name.")
    with Asking(compiled, given, do, soft) as evidence:
        sampler = _sampler(network, evidence, method, random_state, n_jobs)
        codes, weights = sampler.sample(check_count("The number of rows", n_rows))
    drawn = {
        name: compiled.columns[name].decode(codes[own]) for name, own in compiled.numbers.items()
    }
    return pd.DataFrame(drawn | ({_WEIGHT: weights} if is_weighted else {}), copy=False)


def _sampler(
    network: "Network", evidence: Evidence, method: str, random_state: Any, n_jobs: int | None
) -> Sampler:
    rng = np.random.default_rng(random_state)
    return Sampler(network._compiled.engine, evidence, method, rng, n_jobs)
