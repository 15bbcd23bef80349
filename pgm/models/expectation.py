"""What EM needs of rows with gaps: expected statistics, and draws of the missing values."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pgm.core.errors import PGMError
from pgm.core.types import Name
from pgm.data.table import Table
from pgm.factors.conditional import Statistics
from pgm.inference.logistic.completion import complete_rows, estimated_scores
from pgm.models.answers import drawn_table
from pgm.models.bayesian import BayesianNetwork
from pgm.models.network import Network
from pgm.models.regimes import regimes

_DRAWN_ROWS = 20_000
MOST_DRAWS = 8  # A power of two, as weights of that kind can still be counted with bits.


def expected_by_factor(
    network: Network, table: Table, n_jobs: int | None = None
) -> tuple[list[Statistics], float]:
    """Each table's expected counts, then each regression's moments; and the log-likelihood."""
    if not table.row_weights.all():
        table = table.take(table.row_weights > 0)
    with network._compiled.rows(table, n_jobs) as rows:
        (flat, *moments), total = rows.expected_statistics(table.row_weights)
    model = rows.engine.model
    parts = np.split(flat, model.tables.value_start[1:])
    counts = [own.reshape(array.shape) for own, array in zip(parts, model.arrays, strict=False)]
    return counts + moments, total - table.total_weight * network._log_normaliser


def expected_statistics(
    bn: BayesianNetwork, table: Table, n_jobs: int | None = None
) -> tuple[dict[Name, Statistics], float]:
    """`expected_by_factor`, by variable. A row adds nothing for one that was set in it."""
    if table.intervened:
        totals = {name: cpd.statistics(table.take(slice(0))) for name, cpd in bn.cpds.items()}
        log_likelihood = 0.0
        for regime in regimes(bn, table.take(table.row_weights > 0)):
            parts, total = expected_statistics(regime.network, regime.rows, n_jobs)
            for name in parts.keys() - regime.targets:
                totals[name] = totals[name] + parts[name]
            log_likelihood += total - regime.rows.row_weights @ regime.log_settings
        return totals, log_likelihood
    found, log_likelihood = expected_by_factor(bn, table, n_jobs)
    if len(found) > len(bn.cpds):
        raise PGMError("A CPD that inference takes as several factors cannot be fitted with gaps.")
    return {name: found[number] for name, number in bn._compiled.numbers.items()}, log_likelihood


def simulated(
    bn: BayesianNetwork, n_rows: int, rng: np.random.Generator, n_jobs: int | None = None
) -> Table:
    """Rows drawn from the network."""
    return drawn_table(bn._compiled, n_rows, rng, n_jobs)


def complete(
    bn: BayesianNetwork, table: Table, rng: np.random.Generator, n_jobs: int | None = None
) -> Table:
    """The table with each row's gaps filled by one joint posterior draw."""
    if table.intervened:
        values = tuple(own.copy() for own in table.values)
        for regime in regimes(bn, table):
            drawn = complete(regime.network, regime.rows, rng, n_jobs)
            for own, filled in zip(values, drawn.values, strict=True):
                own[regime.places] = filled
        return replace(table, values=values)
    with bn._compiled.rows(table, n_jobs) as rows:
        complete_rows(rows, rng)
    return bn._compiled.filled(table, rows)


def completions(
    network: BayesianNetwork,
    table: Table,
    rng: np.random.Generator,
    n_jobs: int | None,
    most_draws: int = MOST_DRAWS,
) -> Table:
    """The table with each row that has gaps replaced by several draws, which share its weight."""
    weights = table.row_weights
    is_partial = table.partial_rows()
    partial = np.flatnonzero(is_partial & (weights > 0))
    n_draws = draws_for(len(partial), most_draws)
    whole, copies = table.take(~is_partial), np.tile(partial, n_draws)
    drawn = (
        complete(network, table.take(copies), rng, n_jobs) if len(copies) else whole.take(copies)
    )
    values = tuple(map(np.concatenate, zip(whole.values, drawn.values, strict=True)))
    shares = np.concatenate([weights[~is_partial], weights[copies] / n_draws])
    masks = {name: np.r_[own[~is_partial], own[copies]] for name, own in table.intervened.items()}
    return Table(table.columns, values, pd.RangeIndex(len(shares)), shares, intervened=masks)


def draws_for(n_partial: int, most_draws: int) -> int:
    """How often `completions` draws each of this many rows with gaps."""
    n_draws = 1
    while n_draws < most_draws and n_draws * n_partial < _DRAWN_ROWS:
        n_draws *= 2
    return n_draws


def estimated_log_likelihood(bn: BayesianNetwork, table: Table) -> float:
    """Exact, except in rows that lack a continuous parent of a label that matters."""
    table = table.take(table.row_weights > 0)
    if table.intervened:
        return sum(
            estimated_log_likelihood(own.network, own.rows)
            - own.rows.row_weights @ own.log_settings
            for own in regimes(bn, table)
        )
    with bn._compiled.rows(table, None) as rows:
        return float(estimated_scores(rows, np.random.default_rng(0)) @ table.row_weights)
