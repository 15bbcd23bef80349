"""Best-first search over DAGs."""

import heapq
import itertools
import math
from typing import Any, Unpack

import numpy as np

from pgm.core.errors import check_count
from pgm.core.jit.kernels import as_int, bare_kernel
from pgm.core.options import documented
from pgm.core.progress import progress
from pgm.core.types import Array
from pgm.learning.knowledge import require_room
from pgm.learning.scores.choice import ScoreChoice
from pgm.learning.search.edge_moves import (
    ADD,
    REVERSE,
    ScoredDag,
    gain_of,
    is_legal,
    move_to,
    score_all,
    scored_dag,
)
from pgm.learning.search.joint_effects import with_joint_effects
from pgm.learning.search.problem import SEARCHING, Found, Problem, SearchOptions, run_search
from pgm.learning.search.starts import starting_graph
from pgm.learning.structure import Structure

_SUCCESSORS = 32

Graph = frozenset[int]  # the flat positions of its edges


@documented(SEARCHING)
def best_first(
    data: Any,
    score: ScoreChoice = "bic",
    *,
    start: Any = "empty",
    patience: int = 500,
    **options: Unpack[SearchOptions],
) -> Structure:
    """Always expand the best graph not yet expanded, wherever it was met.

    Each expansion queues the graph's 32 best neighbours.

    Parameters
    ----------
    patience
        How many expansions without a better graph end the search.

    Returns
    -------
    Structure
        The graph, with its equivalence class, its score and the trace of the search.

    >>> import pgm
    >>> rows = pgm.examples.sprinkler().sample(5000, random_state=0)
    >>> pgm.best_first(rows, patience=50).score > pgm.score([], rows)
    True
    """
    patience = check_count("patience", patience)
    search = with_joint_effects(_expand_best)
    return run_search("best_first", search, data, score, options, start=start, patience=patience)


def _expand_best(problem: Problem, start: Any, patience: int) -> Found:
    start = starting_graph(problem, start)
    dag, arrivals = scored_dag(problem, start), itertools.count()
    require_room(problem.size, 6 * dag.gains.nbytes)  # the DAG, its moves, and a sorted copy
    gains = np.full((2, *dag.gains.shape), -math.inf)
    # A queued graph is an expanded one and the edges to toggle, so the queue stays small.
    queue: list[tuple[float, int, Graph, Graph]] = [
        (0.0, next(arrivals), frozenset(np.flatnonzero(start).tolist()), frozenset())
    ]
    expanded: set[Graph] = set()
    best, best_score, best_step, scores = start, problem.scorer.total(start), 0, []
    for _ in progress(itertools.count(), "Expanding"):
        if not queue or len(expanded) > best_step + patience + 1:
            break
        *_, origin, change = heapq.heappop(queue)
        if (graph := origin ^ change) in expanded:
            continue
        edges = np.zeros_like(start)
        edges.flat[list(graph)] = True
        move_to(dag, edges)
        score_all(problem, dag)
        if problem.deadline.passed:
            break
        scores.append(score := float(dag.family_scores.sum()))
        if score > best_score + dag.tolerance:
            best, best_score, best_step = edges, score, len(expanded)
        expanded.add(graph)
        for gain, change in _best_changes(dag, gains):
            heapq.heappush(queue, (-score - gain, next(arrivals), graph, change))
    return Found(best, best_score, {"score": scores, "best": np.maximum.accumulate(scores)})


def _best_changes(dag: ScoredDag, gains: Array) -> list[tuple[float, Graph]]:
    _legal_gains(dag, gains)
    flat, size = gains.ravel(), len(dag.edges)
    least = np.partition(flat, -_SUCCESSORS)[-_SUCCESSORS] if len(flat) > _SUCCESSORS else -np.inf
    good = np.flatnonzero((flat >= least) & (flat > -np.inf))
    changes = []
    for place in good[np.argsort(-flat[good], kind="stable")[:_SUCCESSORS]].tolist():
        is_reversal, child, slot = np.unravel_index(place, gains.shape)
        child, parent = int(child), int(dag.candidates[child, slot])
        edge, opposite = child * size + parent, parent * size + child
        changes.append((flat[place], frozenset([edge, opposite] if is_reversal else [edge])))
    return changes


@bare_kernel
def _legal_gains(dag: ScoredDag, gains: Array) -> None:
    """Fill in the gain of toggling, and of reversing, each edge: -inf if that is not legal."""
    for child in range(len(dag.stale)):
        for slot in range(dag.gains.shape[1]):
            parent = as_int(dag.candidates[child, slot])
            if parent == len(dag.stale):
                break
            gain, exists = dag.gains[child, slot], dag.edges[child, parent]
            can_toggle = exists or is_legal(dag, as_int(ADD), parent, child)
            can_reverse = exists and is_legal(dag, as_int(REVERSE), parent, child)
            gains[0, child, slot] = gain if can_toggle else -math.inf
            back = gain_of(dag, child, parent) if can_reverse else -math.inf
            gains[1, child, slot] = gain + back
