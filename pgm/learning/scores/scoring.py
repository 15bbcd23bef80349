"""The score of a given graph."""

import warnings
from typing import Any, Unpack

from pgm.core.errors import PGMError
from pgm.core.labels import sort_key
from pgm.data.prepare import TableOptions
from pgm.graphs.dags import as_dag
from pgm.learning.knowledge import edge_matrix
from pgm.learning.parameters.fit import rows_for
from pgm.learning.scores.custom import LocalScore
from pgm.learning.scores.incomplete import score_with_gaps
from pgm.learning.scores.scorer import Scorer, choose_score


def score(
    graph: Any,
    data: Any,
    score: str | LocalScore | None = "bic",
    *,
    structure_prior: Any = None,
    equivalent_sample_size: float | None = None,
    **options: Unpack[TableOptions],
) -> float:
    """How well a graph fits the rows, on the log-likelihood scale. Higher is better.

    `score` is "loglik", "aic", "bic" (or "mdl"), "bdeu", "k2", "qnml", a function of your own, or
    None for the score of `pgm.learn`. `graph` and `data` are read as by `pgm.fit`. With gaps, the
    likelihood is that of the values seen.

    >>> rows = {"A": list("nnyy"), "B": list("nnyy")}
    >>> round(score([("A", "B")], rows, "loglik"), 4)  # 4 log(1/2)
    -2.7726
    """
    if hasattr(data, "npartitions"):
        raise PGMError("pgm.score needs the rows in memory. Call .compute() on the Dask table.")
    table = rows_for(graph, data, {}, options).table
    table = table.select(sorted(table.names, key=sort_key))
    choice = choose_score(table, score, structure_prior, equivalent_sample_size)
    edges = edge_matrix(table, as_dag(graph).edges)
    if table.has_gaps:
        return score_with_gaps(table, edges, choice)
    scorer = Scorer(table, choice)
    for note in scorer.notes:
        warnings.warn(note, stacklevel=2)
    return scorer.total(edges)
