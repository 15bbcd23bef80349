"""The same work for each row of a table, in a network with continuous variables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from pgm.core.labels import plain
from pgm.core.progress import progress
from pgm.core.threads import chunks, thread_results
from pgm.core.types import Array, Name
from pgm.data.cells import GAP, code_type
from pgm.data.column import Column
from pgm.data.table import Table
from pgm.inference.gaussian.exact import Engine
from pgm.models.hybrid.questions import Question

if TYPE_CHECKING:
    from pgm.models.bayesian import BayesianNetwork

Result = TypeVar("Result")

_CHUNKS_PER_JOB = 4


def score_samples(bn: "BayesianNetwork", table: Table, n_jobs: int | None = None) -> Array:
    """Each row's log-likelihood; -inf for an impossible row."""
    engine = Question(bn).engine(bn.variables)

    def score(span: slice) -> Array:
        return engine.log_likelihood(_matrix(engine, table, span))

    return np.concatenate([np.empty(0), *_each(score, _spans(engine, table.n_rows), n_jobs)])


def posteriors(
    bn: "BayesianNetwork", table: Table, target: Name, n_jobs: int | None = None
) -> Array:
    """For each row, ignoring its own value of `target`: the probability of each state or, for a
    continuous target, the mean and the variance. An impossible row raises `ImpossibleEvidence`.
    """
    question = Question(bn)
    others = table.select(name for name in table.names if name != target)
    return _posteriors(question, question.engine(bn.variables), others, target, n_jobs)


def impute(bn: "BayesianNetwork", table: Table, n_jobs: int | None = None) -> Table:
    """The table with each gap filled by its most probable state, or its posterior mean."""
    question = Question(bn)
    engine = question.engine(bn.variables)
    filled = [values.copy() for values in table.values]
    for position, column in enumerate(table.columns):
        if (gaps := table.gaps(position)).any():
            found = _posteriors(question, engine, table.take(gaps), column.name, n_jobs)
            filled[position][gaps] = found.argmax(axis=1) if column.is_discrete else found[:, 0]
    return replace(table, values=tuple(filled))


def complete(
    bn: "BayesianNetwork", table: Table, rng: np.random.Generator, n_jobs: int | None = None
) -> Table:
    """The table with each row's gaps filled by one joint posterior draw."""
    engine = Question(bn).engine(bn.variables)
    values, log_weights = draws(
        engine, table.columns, table.n_rows, lambda span: _matrix(engine, table, span), rng, n_jobs
    )
    _refuse_impossible(bn, table, log_weights, table.weights)
    return replace(table, values=tuple(values))


def gap_statistics(
    bn: "BayesianNetwork", table: Table, n_jobs: int | None = None
) -> tuple[list[list[Any]], float]:
    """Parts of each variable's expected statistics, from its families with gaps; and log L."""
    engine = Question(bn).engine(bn.variables)
    weights = np.ones(table.n_rows) if table.weights is None else table.weights

    def expect(span: slice) -> tuple[list[list[Any]], Array]:
        return engine.gap_statistics(_matrix(engine, table, span), weights[span])

    results = list(_each(expect, _spans(engine, table.n_rows), n_jobs))
    logs = np.concatenate([own for _, own in results])
    _refuse_impossible(bn, table, logs, weights)
    nodes = [engine.nodes[name] for name in bn.variables]
    parts = [[part[node] for node in nodes] for own, _ in results for part in own]
    return parts, float(logs[weights > 0] @ weights[weights > 0])


def draws(
    engine: Engine,
    columns: Sequence[Column],
    n_rows: int,
    known: Callable[[slice], Array],
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[list[Array], Array]:
    """The columns of one draw for each row that `known` gives, and the rows' log-weights."""
    types = (code_type(len(column.states)) if column.is_discrete else float for column in columns)
    values, log_weights = [np.empty(n_rows, dtype) for dtype in types], np.empty(n_rows)
    seed = int(rng.integers(2**63))

    def draw(span: slice) -> None:
        own_rng = np.random.default_rng([seed, span.start])
        filled, log_weights[span] = engine.draw(known(span), own_rng)
        for column, own in zip(columns, values, strict=True):
            own[span] = filled[:, engine.nodes[column.name]]

    list(_each(draw, _spans(engine, n_rows), n_jobs))
    return values, log_weights


def _posteriors(
    question: Question, engine: Engine, table: Table, target: Name, n_jobs: int | None
) -> Array:
    engine = engine.probed(question.probe([target]))
    n_states = len(question.column(target).states)
    found, log_weights = np.empty((table.n_rows, n_states or 2)), np.empty(table.n_rows)

    def find(span: slice) -> None:
        parts, log_weights[span] = engine.components(_matrix(engine, table, span))
        size = span.stop - span.start
        if n_states:
            cells = parts.rows * n_states + parts.settings
            found[span] = np.bincount(cells, parts.weights, size * n_states).reshape(size, -1)
            return
        origins = np.zeros(size)
        origins[parts.rows] = parts.means[:, 0]
        offsets = parts.means[:, 0] - origins[parts.rows]
        shifts = np.bincount(parts.rows, parts.weights * offsets, size)
        squares = parts.covariances[:, 0, 0] + (offsets - shifts[parts.rows]) ** 2
        found[span, 0] = origins + shifts
        found[span, 1] = np.bincount(parts.rows, parts.weights * squares, size)

    list(_each(find, _spans(engine, table.n_rows), n_jobs))
    _refuse_impossible(question.bn, table, log_weights)
    return found


def _spans(engine: Engine, n_rows: int) -> list[slice]:
    return chunks(n_rows, _CHUNKS_PER_JOB * engine.chunk_size)


def _each(
    work: Callable[[slice], Result], spans: list[slice], n_jobs: int | None
) -> Iterator[Result]:
    return progress(thread_results(work, spans, n_jobs), "Rows", len(spans))


def _matrix(engine: Engine, table: Table, span: slice) -> Array:
    rows = np.full((span.stop - span.start, len(engine.nodes)), np.nan)
    for column, values in zip(table.columns, table.values, strict=True):
        own = values[span]
        rows[:, engine.nodes[column.name]] = (
            np.where(own == GAP, np.nan, own) if column.is_discrete else own
        )
    return rows


def _refuse_impossible(
    bn: "BayesianNetwork", table: Table, log_weights: Array, weights: Array | None = None
) -> None:
    impossible = np.flatnonzero((log_weights == -np.inf) & (weights is None or weights > 0))
    if impossible.size:
        row = table.take(impossible[:1]).to_frame()
        given = {name: plain(own.iloc[0]) for name, own in row.items() if own.notna().all()}
        raise Question(bn, given).impossible(f"Row {plain(row.index[0])!r}: ")
