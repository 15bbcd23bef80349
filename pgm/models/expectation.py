"""What EM needs of rows with gaps: expected statistics, and draws of the missing values."""

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.types import Name
from pgm.data.table import Table
from pgm.factors.conditional import Statistics
from pgm.models.bayesian import BayesianNetwork
from pgm.models.network import Network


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
    """`expected_by_factor`, by variable."""
    found, log_likelihood = expected_by_factor(bn, table, n_jobs)
    if len(found) > len(bn.cpds):
        raise PGMError("A CPD that inference takes as several factors cannot be fitted with gaps.")
    return {name: found[number] for name, number in bn._compiled.numbers.items()}, log_likelihood


def complete(
    bn: BayesianNetwork, table: Table, rng: np.random.Generator, n_jobs: int | None = None
) -> Table:
    """The table with each row's gaps filled by one joint posterior draw."""
    with bn._compiled.rows(table, n_jobs) as rows:
        rows.complete(rng)
    return bn._compiled.filled(table, rows)
