"""Scores on rows with gaps, by Cheeseman and Stutz's approximation.

The score is the log-likelihood of the values seen, less what the graph is charged on completed
rows. For BIC, AIC and qNML that charge does not depend on the completion, so this is exact.
"""

import numpy as np
import pandas as pd

from pgm.core.types import Array
from pgm.data.table import Table
from pgm.factors.dirichlet import SHARES
from pgm.graphs.dags import graph_of
from pgm.learning.knowledge import parents_by_name
from pgm.learning.parameters.em import EMOptions
from pgm.learning.parameters.fit import fit_rows
from pgm.learning.parameters.partitions import Partitions
from pgm.learning.scores.scorer import Score, Scorer
from pgm.models.bayesian import BayesianNetwork
from pgm.models.expectation import complete

_DRAWN_ROWS = 20_000
_MOST_DRAWS = 8  # A power of two, as weights of that kind can still be counted with bits.
_STEPS_TO_SCORE = 200


def score_with_gaps(table: Table, edges: Array, score: Score, n_jobs: int | None = None) -> float:
    """The score of a graph, given as a matrix indexed [child, parent]."""
    network = fit_edges(table, edges, "mle", _STEPS_TO_SCORE, n_jobs)
    filled = completions(network, table, np.random.default_rng(0), n_jobs)
    return observed_score(network, table, filled, edges, score)


def fit_edges(
    table: Table, edges: Array, method: str, max_iter: int, n_jobs: int | None
) -> BayesianNetwork:
    """The network after some steps of EM."""
    graph = graph_of(parents_by_name(table.names, edges))
    steering = EMOptions(max_iter=max_iter, tol=1e-7, n_jobs=n_jobs)
    prior = SHARES if method == "bayes" else None  # The default costs more than the EM steps.
    return fit_rows(graph, Partitions(table), method, prior, steering, imputes=False)


def observed_score(
    network: BayesianNetwork, table: Table, filled: Table, edges: Array, score: Score
) -> float:
    """The score of the network's graph, at the network's parameters."""
    charge = Scorer(filled, Score("loglik")).total(edges) - Scorer(filled, score).total(edges)
    weights = table.row_weights
    counted = table.take(weights > 0)
    return float(np.asarray(network.score_samples(counted)) @ weights[weights > 0]) - charge


def completions(
    network: BayesianNetwork, table: Table, rng: np.random.Generator, n_jobs: int | None
) -> Table:
    """The table with each row that has gaps replaced by several draws, which share its weight."""
    weights = table.row_weights
    is_partial = table.partial_rows()
    partial = np.flatnonzero(is_partial & (weights > 0))
    n_draws = 1
    while n_draws < _MOST_DRAWS and n_draws * len(partial) < _DRAWN_ROWS:
        n_draws *= 2
    whole, copies = table.take(~is_partial), np.tile(partial, n_draws)
    drawn = (
        complete(network, table.take(copies), rng, n_jobs) if len(copies) else whole.take(copies)
    )
    values = tuple(map(np.concatenate, zip(whole.values, drawn.values, strict=True)))
    shares = np.concatenate([weights[~is_partial], weights[copies] / n_draws])
    return Table(table.columns, values, pd.RangeIndex(len(shares)), shares)
