"""Credible intervals for answers, from the posterior of a fitted network's parameters.

The number of the draw becomes one more parent of each fitted variable. One exact query by that
parent then answers under many draws at once.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgm.core.errors import PGMError, TooLarge, listing
from pgm.core.labels import sort_key
from pgm.core.progress import progress
from pgm.core.types import Array, Name
from pgm.data.column import Column
from pgm.data.schema import Schema
from pgm.factors.conditional import Conditional
from pgm.factors.density import Density
from pgm.factors.discrete import Auxiliary
from pgm.factors.gaussian import GaussianCPD
from pgm.factors.tabular import CPD
from pgm.models.answers import posterior
from pgm.models.compiled import Compiled
from pgm.models.findings import Finding, by_kind

_DRAW = Auxiliary(None)
_CELLS_PER_QUERY = 2**21


def interval(
    answer: Any,
    cpds: Mapping[Name, Conditional],
    graph: nx.DiGraph,
    schema: Schema,
    targets: list[Name],
    findings: Sequence[Finding],
    level: float,
    n_draws: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The `answer` of a query, with the ends of its equal-tailed credible interval."""
    if isinstance(answer, Density):
        answer = pd.Series([answer.mean], pd.Index(targets, tupleize_cols=False), name="mean")
    elif not isinstance(answer, pd.Series):
        raise PGMError("Ask for the interval of one continuous variable at a time.")
    named = list({*targets, *(finding.name for finding in findings)})
    ancestors = itertools.chain.from_iterable(nx.bfs_layers(graph.reverse(copy=False), named))
    needed = [cpds[name] for name in sorted(ancestors, key=sort_key)]  # whatever the CPDs' order
    fitted = [cpd for cpd in needed if cpd.fit is not None]
    _check_fitted(needed, fitted)
    cells = sum(max(cpd.n_parameters, cpd.fit.counts.size // 2) for cpd in fitted)
    size = min(n_draws, 1 + _CELLS_PER_QUERY // max(cells, 1))

    def answers(n: int) -> Array:
        draw = Column(_DRAW, "states", tuple(range(n)))
        columns = Schema([draw, *(schema[cpd.name] for cpd in needed)])
        states = {name: column.states for name, column in columns.items()}
        drawn = [CPD(_DRAW, draw.states, np.full(n, 1 / n)), *(_drawn(c, n, rng) for c in needed)]
        many = Compiled.of_cpds({cpd.name: cpd.bound(states) for cpd in drawn}, columns)
        kinds = by_kind(findings)
        table = many.ask(posterior, kinds["given"], kinds["do"], kinds["soft"], targets, [_DRAW])
        return np.asarray(table[["mean"]] if answer.name == "mean" else table)

    parts: list[Array] = []
    while not parts:
        try:
            parts.append(answers(size))
        except TooLarge:
            if size == 1:
                raise
            size = max(1, size // 8)
    parts += [answers(size) for _ in progress(range(size, n_draws, size), "Drawing parameters")]
    low, high = np.nanquantile(np.concatenate(parts), [(1 - level) / 2, (1 + level) / 2], axis=0)
    # An estimate at the edge of its range, such as 0 in 10, can lie outside the central draws.
    return answer.to_frame().assign(low=np.minimum(low, answer), high=np.maximum(high, answer))


def _check_fitted(cpds: Sequence[Conditional], fitted: Sequence[Conditional]) -> None:
    if derived := [cpd.name for cpd in cpds if cpd.is_derived]:
        raise PGMError(
            f"A parent of {listing(derived)} was averaged out, so no counts say how sure the "
            "answer is. Ask the whole network, or refit this one with pgm.fit."
        )
    if not fitted:
        raise PGMError(
            "An interval needs the counts behind the CPDs. Only a network fitted by pgm.fit or "
            "pgm.learn has them, and only JSON saves them."
        )
    if unseen := [cpd.name for cpd in fitted if not cpd.fit.support.any()]:
        raise PGMError(
            f"No row has {listing(unseen)} together with all the parents, as with a hidden "
            "variable, so the counts cannot say how sure the answer is. Refit on resampled rows, "
            "and compare the answers."
        )


def _drawn(cpd: Conditional, n: int, rng: np.random.Generator) -> Conditional:
    if cpd.fit is None:
        return cpd
    draws, parents = cpd.posterior_draws(n, rng), [_DRAW, *cpd.discrete_parents]
    if cpd.states:
        return CPD(cpd.name, cpd.states, draws, parents)
    intercepts, *slopes, variances = draws.reshape(-1, draws.shape[-1]).T
    coefficients = dict(zip(cpd.continuous_parents, slopes, strict=True))
    return GaussianCPD(cpd.name, intercepts, coefficients, variances, parents)
