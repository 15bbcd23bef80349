"""What EM needs of rows with gaps: expected counts, and draws of the missing values.

Both are exact, unless a row's gaps are so entangled that its plan would take millions of cells.
Gibbs sampling then stands in for that row.
"""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from pgm.core.errors import PGMError
from pgm.core.information import entropy
from pgm.core.progress import progress
from pgm.core.types import Array, Name
from pgm.data.column import GAP
from pgm.data.table import Table
from pgm.inference.discrete.batch import COUNT, DRAW, Batch
from pgm.inference.discrete.draws import new_seed
from pgm.inference.discrete.flat_model import Evidence
from pgm.inference.discrete.layouts import EVERYTHING
from pgm.inference.sampling.gibbs import Sweeper
from pgm.models.discrete_rows import codes_of, refuse_impossible, with_codes
from pgm.models.flattening import is_chained

if TYPE_CHECKING:
    from pgm.models.bayesian import BayesianNetwork

_MOST_EXACT_CELLS = 2**22
_BURN_IN = 16
_DRAWS_TO_COUNT = 32


def expected_counts(
    bn: "BayesianNetwork", table: Table, n_jobs: int | None = None
) -> tuple[dict[Name, Array], float]:
    """Each CPD's expected counts, and the log-likelihood, both weighted.

    An impossible row adds no counts, and makes the log-likelihood -inf.
    """
    for cpd in filter(is_chained, bn.cpds.values()):
        raise PGMError(f"The noisy {cpd.name!r} has too many parents to be fitted as a table.")
    compiled = bn._compiled
    if table.weights is not None and not table.weights.all():
        table = table.take(table.weights > 0)
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    codes = codes_of(compiled, table)
    batch = Batch(compiled.engine, COUNT, codes, weights=weights, most_cells=_MOST_EXACT_CELLS)
    if np.isnan(batch.run(n_jobs).log_totals).any():
        warnings.warn(
            "Some rows have too many entangled gaps for exact expected counts, so their counts and "
            "likelihood were estimated by Gibbs sampling.",
            stacklevel=2,
        )
    for row, draws in _sample_undone(batch, _DRAWS_TO_COUNT):
        shares = np.full(_DRAWS_TO_COUNT, weights[row] / _DRAWS_TO_COUNT)
        drawn = Batch(compiled.engine, COUNT, draws, weights=shares).run(1)
        batch.counts += drawn.counts
        # log P(row) is the mean log-probability of its completions plus their entropy.
        uncertainty = sum(entropy(np.bincount(own)) for own in draws[codes[:, row] == GAP])
        batch.log_totals[row] = drawn.log_totals.mean() + uncertainty
    starts = compiled.model.tables.value_start
    counts = {
        name: batch.counts[starts[number] : starts[number + 1]].reshape(bn.cpds[name].values.shape)
        for name, number in compiled.numbers.items()
    }
    return counts, float(batch.log_totals @ weights)


def complete(
    bn: "BayesianNetwork", table: Table, rng: np.random.Generator, n_jobs: int | None = None
) -> Table:
    """The table with each row's gaps filled by one joint posterior draw."""
    if not bn.is_discrete:
        from pgm.models import hybrid

        return hybrid.complete(bn, table, rng, n_jobs)
    compiled = bn._compiled
    codes = codes_of(compiled, table)
    batch = Batch(compiled.engine, DRAW, codes, seed=new_seed(rng), most_cells=_MOST_EXACT_CELLS)
    for row, draws in _sample_undone(batch.run(n_jobs), 1):
        codes[:, row] = draws[:, 0]
    refuse_impossible(compiled, batch, table)
    return with_codes(compiled, table, codes)


def _sample_undone(batch: Batch, n_draws: int) -> Iterator[tuple[int, Array]]:
    """Each possible row that the batch left undone, with completions as `codes[variable, draw]`."""
    for row in progress(np.flatnonzero(np.isnan(batch.log_totals)).tolist(), "Entangled rows"):
        own = batch.codes[:, row]
        evidence = Evidence(
            {number: code for number, code in enumerate(own.tolist()) if code != GAP}
        )
        if not batch.engine.is_possible(evidence):
            batch.log_totals[row] = -np.inf
            continue
        sweeper = Sweeper(batch.engine, evidence, EVERYTHING)
        rng = np.random.default_rng([batch.seed, row])
        draws = np.repeat(own[:, None], n_draws, axis=1)
        visited = sweeper.advance(sweeper.start(rng), _BURN_IN + n_draws, rng)
        draws[sweeper.variables] = visited[:, _BURN_IN:]
        yield row, draws
