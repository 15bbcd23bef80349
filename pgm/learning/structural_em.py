"""Searching for a graph when the rows have gaps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pgm.core.progress import Deadline, progress
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.scores.choice import Score
from pgm.learning.scores.incomplete import fit_edges, observed_score, score_with_gaps
from pgm.models.expectation import completions

_MOST_ROUNDS = 20
_PATIENCE = 2  # Draws differ, so one round without a new graph proves little.
_FEW_GAPS = 0.05  # With under this share of the cells blank they differ little, and one is enough.
_SMALL_GAIN = 1e-4  # A round that gains less than this share of the score is idle.
_EM_STEPS_PER_ROUND = 8


def structural_em(
    table: Table,
    solve: Callable[[Table, Array | None], Array],
    score: Score,
    rng: np.random.Generator,
    deadline: Deadline,
    n_jobs: int | None,
) -> tuple[Array, float, dict[str, Any]]:
    """Fill the gaps from the current network, search on the filled rows, refit, and repeat.

    This is Friedman's structural EM, with draws in place of expected counts, so that any search
    and score can serve. Graphs are compared by their score on the values really seen.
    Returns the best graph, its score and the trace.
    """
    edges = np.zeros((len(table.names),) * 2, bool)
    network = fit_edges(table, edges, "bayes", 1, n_jobs)
    graphs: list[Array] = []
    scores: list[float] = []
    best = n_idle = 0
    blank = np.mean([table.gaps(position).mean() for position in range(len(edges))])
    patience = _PATIENCE if blank > _FEW_GAPS else 0
    for number in progress(range(_MOST_ROUNDS), "Structural EM"):
        filled = completions(network, table, rng, n_jobs)
        edges = solve(filled, edges if graphs else None)
        network = fit_edges(table, edges, "bayes", _EM_STEPS_PER_ROUND, n_jobs)
        is_new = not any(_same_skeleton(edges, earlier) for earlier in graphs)
        graphs.append(edges)
        scores.append(observed_score(network, table, filled, edges, score))
        has_gained = scores[-1] - scores[best] > _SMALL_GAIN * abs(scores[best])
        best = number if scores[-1] > scores[best] else best
        n_idle = 0 if has_gained and is_new else n_idle + 1
        if (number and n_idle > patience) or deadline.passed:
            break
    sizes = [int(graph.sum()) for graph in graphs]
    trace = {"round": range(len(graphs)), "edges": sizes, "score": scores}
    return graphs[best], score_with_gaps(table, graphs[best], score, n_jobs), trace


def _same_skeleton(first: Array, second: Array) -> bool:
    return bool(((first | first.T) == (second | second.T)).all())
