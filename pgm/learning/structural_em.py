"""Searching for a graph when the rows have gaps."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pgm.core.progress import Deadline, progress
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.scores.choice import Score
from pgm.learning.scores.incomplete import observed_score, rough_fit, score_with_gaps
from pgm.models.expectation import MOST_DRAWS, completions, draws_for

_MOST_ROUNDS = 20
_DRAFT_DRAWS = 2
_PATIENCE = 2  # Draws differ, so one round without a new graph proves little.
_FEW_GAPS = 0.05  # With under this share of the cells blank they differ little, and one is enough.
# With under these shares of all cells and of each column, the draft fills as well as any graph.
_RARE_GAPS, _RARE_IN_A_COLUMN = 0.02, 0.1
_MANY_CELLS = 10**6  # With more, a round that follows an idle one only goes on from its graph.
_SMALL_GAIN = 4e-5  # in nats for each cell. A round that gains less is idle.
_SLOW_NANOSECONDS = 5e9  # of a search, by its own estimate
_DRAFTS_PER_SEARCH = 2.5  # in work, on the same rows
_GAPS_PER_SEARCH = 0.1  # Slow searches start afresh once for each such share of blank cells.
_SMALL_SHARE = 0.05  # of what all rounds have gained. A slow round must gain more.


def structural_em(
    table: Table,
    solve: Callable[..., tuple[Array, float]],
    score: Score,
    rng: np.random.Generator,
    deadline: Deadline,
    n_jobs: int | None,
) -> tuple[Array, float, dict[str, Any]]:
    """Fill the gaps from the current network, search on the filled rows, refit, and repeat.

    This is Friedman's structural EM, with draws in place of expected counts, so that any search
    and score can serve. Graphs are compared by their score on the values really seen.

    The first fillings ignore the other columns, so their graph is only a draft, whose job is to
    fill better. Fillings favour the graph that drew them, so where gaps are many, each round
    searches afresh. Where they are few, the third and later rounds go on from the last graph.
    So they do where a search is slow, and then they take fewer draws and end at a small gain.
    `solve` gets the rows, that graph, and the flags of a `Problem`, and gives a graph and its work.
    Returns the best graph, its score and the trace.
    """
    edges = np.zeros((len(table.names),) * 2, bool)
    network = rough_fit(table, edges, n_jobs)
    graphs: list[Array] = []
    scores: list[float] = []
    best = n_idle = 0
    blank = np.array([table.gaps(position).mean() for position in range(len(edges))])
    patience = _PATIENCE if blank.mean() > _FEW_GAPS else 0
    are_rare = blank.mean() < _RARE_GAPS and blank.max() < _RARE_IN_A_COLUMN
    small_gain = _SMALL_GAIN * table.total_weight * len(edges)
    most_draws, n_afresh, least_share = MOST_DRAWS, _MOST_ROUNDS if patience else 1, 0.0
    for number in progress(range(2 if are_rare else _MOST_ROUNDS), "Structural EM"):
        filled = completions(network, table, rng, n_jobs, most_draws if number else _DRAFT_DRAWS)
        is_dear = filled.n_rows * len(edges) > _MANY_CELLS
        is_searched = number > n_afresh or (number > 1 and is_dear and n_idle > 0)
        earlier = edges if is_searched else None
        edges, work = solve(filled, earlier, is_draft=not number, is_searched=is_searched)
        if work * (1 if number else _drafts_per_round(table)) > _SLOW_NANOSECONDS:
            most_draws, patience, least_share = MOST_DRAWS // 2, 0, _SMALL_SHARE
            n_afresh = math.ceil(blank.mean() / _GAPS_PER_SEARCH)
        network = rough_fit(table, edges, n_jobs, network)
        is_new = not any(_same_skeleton(edges, own) for own in graphs)
        graphs.append(edges)
        scores.append(observed_score(network, table, filled, edges, score))
        least_gain = max(small_gain, least_share * (scores[-1] - scores[0]))
        has_gained = scores[-1] - scores[best] > least_gain
        best = number if scores[-1] >= scores[best] else best
        n_idle = 0 if (has_gained and is_new) or not number else n_idle + 1
        if n_idle > patience or deadline.passed:
            break
    sizes = [int(graph.sum()) for graph in graphs]
    trace = {"round": range(len(graphs)), "edges": sizes, "score": scores}
    return graphs[best], score_with_gaps(table, graphs[best], score, n_jobs), trace


def _drafts_per_round(table: Table) -> float:
    """About how many times the draft's work a search with all its draws would take."""
    n_partial = int(table.partial_rows().sum())
    few, many = (
        table.n_rows + n_partial * (draws_for(n_partial, most) - 1)
        for most in (_DRAFT_DRAWS, MOST_DRAWS)
    )
    return _DRAFTS_PER_SEARCH * many / few


def _same_skeleton(first: Array, second: Array) -> bool:
    return bool(((first | first.T) == (second | second.T)).all())
