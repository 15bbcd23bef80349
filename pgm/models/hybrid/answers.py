"""Single questions about a network with continuous variables."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, check_choice, check_count, listing
from pgm.core.labels import as_names
from pgm.core.memory import require_memory
from pgm.core.types import Array, Name, RandomState
from pgm.factors.density import Density, JointDensity
from pgm.factors.settings import settings_index
from pgm.inference.gaussian.exact import Components, Engine
from pgm.inference.sampling.annealed_importance import ANNEALING_STEPS, weighted_draws
from pgm.models.hybrid.batches import draws
from pgm.models.hybrid.questions import Findings, Question

if TYPE_CHECKING:
    from pgm.models.bayesian import BayesianNetwork

_WEIGHTED_SAMPLES, _ANNEALED_SAMPLES = 10_000, 2_000
_ENOUGH_SHARE = 0.04  # of weighted samples that count; below it, annealing pays
_LEAST_EFFECTIVE = 10  # With fewer, the standard error itself means nothing.


def query(
    bn: "BayesianNetwork",
    targets: Any,
    given: Findings = None,
    *,
    by: Any = None,
    do: Findings = None,
    soft: Findings = None,
) -> Any:
    """A Series or DataFrame for discrete targets, or else a `Density` or `JointDensity`.

    With `by`, a continuous target gives a DataFrame: mean, variance and density for each setting.
    """
    question = Question(bn, given, do, soft)
    targets, by = as_names(targets), [] if by is None else as_names(by)
    _check_targets(question, targets, by)
    engine = question.engine([*by, *targets]).probed(question.probe([*by, *targets]))
    return _finished(question, targets, by, _components(question, engine))


def marginals(
    bn: "BayesianNetwork", given: Findings = None, *, do: Findings = None, soft: Findings = None
) -> dict[Name, Any]:
    """`query` of every variable. Each is asked alone, which keeps its cases few."""
    question = Question(bn, given, do, soft)
    engine = question.engine(bn.variables)
    answers = {}
    for name in bn.variables:
        components = _components(question, engine.probed(question.probe([name])))
        answers[name] = _finished(question, [name], [], components)
    return answers


def log_probability(
    bn: "BayesianNetwork", given: Findings = None, *, do: Findings = None, soft: Findings = None
) -> float:
    """The log of the findings' probability, which is a density if any is continuous."""
    question = Question(bn, given, do, soft)
    engine = question.engine()
    return float(engine.log_likelihood(question.row(engine))[0] + question.log_scale)


def sample(
    bn: "BayesianNetwork",
    n_rows: int,
    given: Findings = None,
    *,
    do: Findings = None,
    soft: Findings = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Exact, independent draws."""
    question = Question(bn, given, do, soft)
    engine = question.engine(bn.variables)
    row = question.row(engine)
    require_memory(8 * check_count("n", n_rows) * row.size, f"{n_rows} rows", "Draw fewer.")
    if engine.log_weights(row)[0] == -np.inf:
        raise question.impossible()
    rng = np.random.default_rng(random_state)
    columns = [bn.columns[name] for name in bn.variables]
    values, _ = draws(
        engine, columns, n_rows, lambda n: row.repeat(n.stop - n.start, 0), rng, n_jobs
    )
    pairs = zip(columns, values, strict=True)
    return pd.DataFrame({column.name: column.decode(own) for column, own in pairs}, copy=False)


def estimate(
    bn: "BayesianNetwork",
    targets: Any,
    given: Findings = None,
    *,
    do: Findings = None,
    soft: Findings = None,
    method: str | None = None,
    n_samples: int | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Each state's probability, or a continuous target's mean and variance, by sampling.

    `method` is "likelihood_weighting" or "gibbs" (annealed). By default the first is tried, and
    the second follows if few of its samples count.
    """
    check_choice("method for a continuous network", method, (None, "likelihood_weighting", "gibbs"))
    question, names = Question(bn, given, do, soft), as_names(targets)
    discrete = _check_targets(question, names, [])
    if not discrete and len(names) > 1:
        raise PGMError(f"Estimate one continuous variable at a time, not {listing(names)}.")
    engine, rng = question.engine(names), np.random.default_rng(random_state)
    probed = engine.probed(question.probe(names))

    def attempt(usual: int, n_steps: int) -> tuple[Array, Array]:
        size = usual if n_samples is None else check_count("n_samples", n_samples, least=2)
        rows, logs = weighted_draws(engine, question.row(engine)[0], size, n_steps, rng, n_jobs)
        if logs.max() == -np.inf:
            _components(question, probed)  # This says why, whether it is impossible or too large.
            raise PGMError("No sample agrees with the findings. Raise n_samples, or use bn.query.")
        weights = np.exp(logs - logs.max())
        return rows, weights / weights.sum()

    if method != "gibbs":
        rows, weights = attempt(_WEIGHTED_SAMPLES, 0)
    if method == "gibbs" or (method is None and _effective(weights) < _ENOUGH_SHARE * len(rows)):
        rows, weights = attempt(_ANNEALED_SAMPLES, ANNEALING_STEPS)
    if _effective(weights) < min(_LEAST_EFFECTIVE, len(rows) / 2):
        raise PGMError(
            f"Only {_effective(weights):.1f} of {len(rows)} samples count, too few to trust. "
            "Raise n_samples, with method='gibbs'."
        )
    rows, weights = rows[weights > 0], weights[weights > 0]
    parts, _ = probed.components(np.column_stack([rows, np.full(len(rows), np.nan)]))
    if discrete:
        answer = _estimated_states(_index(question, names), parts.settings, weights)
    else:
        answer = _estimated_moments(names[0], parts, weights)
    return answer.assign(effective_size=_effective(weights))


def _effective(weights: Array) -> float:
    return float(1 / (weights @ weights))


def _estimated_states(index: pd.Index, settings: Array, weights: Array) -> pd.DataFrame:
    shares = np.bincount(settings, weights, len(index))
    squares = np.bincount(settings, weights**2, len(index))
    variances = squares * (1 - shares) ** 2 + (squares.sum() - squares) * shares**2
    # A state that was never drawn may still be about as likely as one sample.
    errors = np.sqrt(variances).clip(min=squares.sum())
    return pd.DataFrame({"probability": shares, "standard_error": errors}, index)


def _estimated_moments(name: Name, parts: Components, weights: Array) -> pd.DataFrame:
    means, variances = parts.means[:, 0], parts.covariances[:, 0, 0]
    density = Density(weights, means, variances)
    offsets = np.array([means - density.mean, variances - density.variance])
    offsets[1] += offsets[0] ** 2
    errors = np.linalg.norm(offsets * weights, axis=1)
    values = {"estimate": [density.mean, density.variance], "standard_error": errors}
    return pd.DataFrame(values, pd.Index(["mean", "variance"], name=name))


def _check_targets(question: Question, targets: list[Name], by: list[Name]) -> bool:
    """Whether the targets are discrete."""
    names = [*targets, *by]
    discrete = [question.column(name).is_discrete for name in names]
    if not targets or len(set(names)) < len(names):
        raise PGMError(
            f"Ask for at least one variable, and each only once, not [{listing(names)}]."
        )
    if not all(discrete[len(targets) :]):
        raise PGMError(f"by= takes discrete variables, not {listing(by)}. Give a value instead.")
    if len(set(discrete[: len(targets)])) > 1:
        raise PGMError(
            f"The targets {listing(targets)} mix discrete and continuous variables. Put the "
            "discrete ones in by=, or ask for them apart."
        )
    return discrete[0]


def _components(question: Question, engine: Engine) -> Components:
    components, log_weights = engine.components(question.row(engine))
    if log_weights[0] == -np.inf:
        raise question.impossible()
    return components


def _finished(question: Question, targets: list[Name], by: list[Name], parts: Components) -> Any:
    rows = _index(question, by)
    if question.column(targets[0]).is_discrete:
        states = _index(question, targets)
        joint = np.bincount(parts.settings, parts.weights, len(rows) * len(states))
        table = pd.DataFrame(joint.reshape(len(rows), -1), rows, states)
        table = table.div(table.sum(axis=1), axis=0)
        return table if by else table.iloc[0].rename("probability")
    if not by:
        return _density(targets, parts)
    order = np.argsort(parts.settings, kind="stable")
    groups = np.split(order, np.searchsorted(parts.settings[order], np.arange(1, len(rows))))
    densities = [
        _density(targets, Components(*(field[own] for field in parts))) if own.size else None
        for own in groups
    ]
    summary = {
        moment: [getattr(density, moment, math.nan) for density in densities]
        for moment in (("mean", "variance") if len(targets) == 1 else ())
    }
    return pd.DataFrame({**summary, "density": pd.Series(densities, rows, object)}, rows)


def _density(names: Sequence[Name], parts: Components) -> Density | JointDensity:
    if len(names) > 1:
        return JointDensity(names, parts.weights, parts.means, parts.covariances)
    return Density(parts.weights, parts.means[:, 0], parts.covariances[:, 0, 0], names[0])


def _index(question: Question, names: Sequence[Name]) -> pd.Index:
    return settings_index(names, tuple(question.column(name).states for name in names))
