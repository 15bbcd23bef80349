"""What EM needs of rows with gaps: expected statistics, and draws of the missing values."""

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.types import Name
from pgm.data.table import Table
from pgm.factors.conditional import Statistics
from pgm.models.bayesian import BayesianNetwork


def expected_statistics(
    bn: BayesianNetwork, table: Table, n_jobs: int | None = None
) -> tuple[dict[Name, Statistics], float]:
    """Each CPD's expected counts or moments, and the log-likelihood, both weighted."""
    compiled = bn._compiled
    model, n_discrete = compiled.engine.model, len(bn.cpds) - len(bn.columns.continuous)
    if len(model.sizes) > n_discrete:
        raise PGMError("A CPD that inference takes as several factors cannot be fitted with gaps.")
    if not table.row_weights.all():
        table = table.take(table.row_weights > 0)
    with compiled.rows(table, n_jobs) as rows:
        (flat, *moments), log_likelihood = rows.expected_statistics(table.row_weights)
    starts = model.tables.value_start
    found = [
        flat[starts[at] : starts[at + 1]].reshape(own.shape) for at, own in enumerate(model.arrays)
    ]
    found += moments
    return {name: found[number] for name, number in compiled.numbers.items()}, log_likelihood


def complete(
    bn: BayesianNetwork, table: Table, rng: np.random.Generator, n_jobs: int | None = None
) -> Table:
    """The table with each row's gaps filled by one joint posterior draw."""
    with bn._compiled.rows(table, n_jobs) as rows:
        rows.complete(rng)
    return bn._compiled.filled(table, rows)
