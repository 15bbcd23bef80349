"""Multiple imputation: the statistics that rows would have under several fillings of their gaps.

How far answers differ between the fillings is the doubt that the gaps add (Rubin 1987). Each is a
short chain of data augmentation (Tanner and Wong 1987). It starts from the posterior of the rows
that have a whole family, which is already right wherever the chain would be slow to move.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from pgm.core.errors import TooLarge
from pgm.core.jit.random import new_seed
from pgm.core.labels import sort_key
from pgm.core.memory import memory_limit
from pgm.core.threads import chunks
from pgm.core.types import Array, Name, RandomState
from pgm.data.column import Column
from pgm.data.table import Table
from pgm.factors.conditional import N_FILLINGS, Conditional, Statistics, counts_of, mapped
from pgm.factors.dirichlet import EMPIRICAL
from pgm.factors.hierarchical import HIERARCHICAL
from pgm.learning.parameters.em import blank_cpd
from pgm.learning.parameters.partitions import Partitions
from pgm.learning.parameters.statistics import added, statistics_of
from pgm.models.bayesian import BayesianNetwork
from pgm.models.expectation import complete, expected_statistics
from pgm.models.intervals import DRAW, cpd_with, draw_cpd, is_partial

_ROWS_AT_ONCE = 4096
_COPIES = 8  # of each filling's tables, as counts, priors, draws and their sums
_MODULUS = 1009  # Small whole numbers add up exactly, in any order.


def can_impute(cpds: Sequence[Conditional]) -> bool:
    """Whether the statistics of all the fillings fit in memory."""
    n_numbers = sum(max(cpd.n_parameters, cpd.fit.counts.size) for cpd in cpds)
    return 8 * _COPIES * N_FILLINGS * n_numbers <= memory_limit()


def repeated(cpd: Conditional, statistics: Statistics) -> Statistics:
    """The same statistics for each filling, along an axis after the parents'."""
    axis = len(cpd.discrete_parents)
    return mapped(statistics, lambda own: np.stack([own] * N_FILLINGS, axis))


def imputed_statistics(
    cpds: Sequence[Conditional],
    rows: Partitions,
    start: list[Statistics],
    earlier: list[Statistics] | None,
    n_sweeps: int,
    seed: RandomState,
    n_jobs: int | None,
) -> list[Statistics | None]:
    """Each family's statistics by filling, with those of any `earlier` rows. None if too large."""
    states = {cpd.name: cpd.states for cpd in cpds} | {DRAW: tuple(range(N_FILLINGS))}
    rng = _generator(seed, start)
    try:
        stacks = [blank_cpd(cpd.name, (*cpd.parents, DRAW), states) for cpd in cpds]
        found = start
        for _ in range(n_sweeps):
            drawn = _drawn_network(cpds, stacks, found, rng)
            work = functools.partial(_filled, cpds, stacks, drawn, new_seed(rng), n_jobs)
            found = added([*rows.map(work), *([earlier] if earlier else [])])
    except TooLarge:
        return [None] * len(cpds)
    return found


def with_imputations(
    cpds: Sequence[Any], rows: Partitions, whole: list[Statistics], seed: Any, n_jobs: int | None
) -> list[Conditional]:
    """CPDs that EM fitted, with the fillings of their gaps. `whole` is of the rows with no gap."""
    if not (any(map(is_partial, cpds)) and can_impute(cpds)):
        return list(cpds)
    start = [
        repeated(cpd, own if counts_of(own).any() else cpd.fit.statistics)
        for cpd, own in zip(cpds, whole, strict=True)
    ]
    found = imputed_statistics(cpds, rows, start, None, 2, seed, n_jobs)
    return [
        cpd.with_fit(replace(cpd.fit, imputed=own)) if is_partial(cpd) else cpd
        for cpd, own in zip(cpds, found, strict=True)
    ]


def _generator(seed: RandomState, statistics: list[Statistics]) -> np.random.Generator:
    """Few draws may lie close by luck. A seed's luck must not be the same for every table."""
    residues = (counts_of(own).round() % _MODULUS for own in statistics)
    mark = sum(int((own**2).sum()) for own in residues)
    return np.random.default_rng([new_seed(np.random.default_rng(seed)), mark])


def _drawn_network(
    cpds: Sequence[Any], stacks: Sequence[Any], found: list[Statistics], rng: np.random.Generator
) -> BayesianNetwork:
    """One draw of the parameters for each filling, whose number is a parent of every variable."""
    drawn = {}
    for place in sorted(range(len(cpds)), key=lambda at: sort_key(cpds[at].name)):
        cpd, stack, prior = cpds[place], stacks[place], None
        if cpd.states:  # A prior taken from the rows would pass for knowledge of their gaps.
            is_own = cpd.fit.method not in (EMPIRICAL, HIERARCHICAL, "mle")
            prior = repeated(cpd, cpd.fit.prior.clip(1e-9)) if is_own else 1 / len(cpd.states)
        draw = stack.fitted(found[place], "bayes", prior).posterior_draws(1, rng)
        drawn[place] = cpd_with(cpd, draw[0], stack.discrete_parents)
    return BayesianNetwork([*(drawn[at] for at in range(len(cpds))), draw_cpd(N_FILLINGS)])


def _filled(
    cpds: Sequence[Conditional],
    stacks: Sequence[Conditional],
    drawn: BayesianNetwork,
    seed: int,
    n_jobs: int | None,
    table: Table,
) -> list[Statistics]:
    has_gap = table.partial_rows()
    whole = statistics_of(cpds, table.take(~has_gap))
    found = [repeated(cpd, own) for cpd, own in zip(cpds, whole, strict=True)]
    partial = np.flatnonzero(has_gap & (table.row_weights > 0))
    rng = np.random.default_rng([seed, len(partial)])
    for part in chunks(len(partial), _ROWS_AT_ONCE):
        copies = _copies(table, partial[part])
        # A row that stands for n would vary n times too much as one draw. So only the root of n is
        # drawn, and the rest is expected.
        weights = copies.row_weights
        shares = weights if table.survey_scale else np.minimum(weights, np.sqrt(weights))
        filled = _without_barren(drawn, copies, complete(drawn, copies, rng, n_jobs))
        parts = [found, statistics_of(stacks, replace(filled, weights=shares))]
        if (weights > shares).any():
            rest = expected_statistics(drawn, replace(copies, weights=weights - shares), n_jobs)[0]
            parts.append([rest[cpd.name] for cpd in cpds])
        found = added(parts)
    return found


def _without_barren(bn: BayesianNetwork, rows: Table, filled: Table) -> Table:
    """As in EM, a continuous gap on which nothing seen depends adds nothing to its family."""
    values, barren = list(filled.values), dict[Name, Array]()
    for name in reversed(list(nx.topological_sort(bn.graph.subgraph(bn.columns.continuous)))):
        at, below = rows.position(name), (barren[child] for child in bn.graph.succ[name])
        barren[name] = np.logical_and.reduce([rows.gaps(at), *below])
        values[at] = np.where(barren[name], np.nan, values[at])
    return replace(filled, values=tuple(values))


def _copies(table: Table, rows: Array) -> Table:
    """These rows once for each filling, with its number."""
    copies = table.take(np.tile(rows, N_FILLINGS))
    numbers = np.arange(N_FILLINGS, dtype=np.int8).repeat(len(rows))
    column = Column(DRAW, "states", tuple(range(N_FILLINGS)))
    return replace(copies, columns=(*copies.columns, column), values=(*copies.values, numbers))
