"""Scores on rows with gaps, by Cheeseman and Stutz's approximation.

The score is the log-likelihood of the values seen, less what the graph is charged on completed
rows. For BIC, AIC and qNML that charge does not depend on the completion, so this is exact.
"""

import numpy as np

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
from pgm.models.expectation import completions, estimated_log_likelihood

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
    unseen = dict.fromkeys(table.always_set, ())  # No row shows how these follow their parents.
    graph = graph_of({**parents_by_name(table.names, edges), **unseen})
    steering = EMOptions(max_iter=max_iter, tol=1e-7, n_jobs=n_jobs)
    prior = SHARES if method == "bayes" else None  # The default costs more than the EM steps.
    return fit_rows(graph, Partitions(table), method, prior, steering, imputes=False)


def observed_score(
    network: BayesianNetwork, table: Table, filled: Table, edges: Array, score: Score
) -> float:
    """The score of the network's graph, at the network's parameters."""
    charge = Scorer(filled, Score("loglik")).total(edges) - Scorer(filled, score).total(edges)
    return estimated_log_likelihood(network, table) - charge
