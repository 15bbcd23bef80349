"""Hill climbing over orders of the variables: the default search."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from pgm.core.errors import check_count
from pgm.core.options import documented
from pgm.core.types import Array
from pgm.data.table import Table
from pgm.learning.scores.choice import ScoreChoice
from pgm.learning.scores.scorer import Scorer
from pgm.learning.search.candidate_parents import screened, without_copies
from pgm.learning.search.chance_ties import without_chance_ties
from pgm.learning.search.covered_edges import best_equivalent
from pgm.learning.search.edge_moves import ScoredDag, move_to, score_all, scored_dag
from pgm.learning.search.joint_effects import with_joint_effects
from pgm.learning.search.order_moves import FAMILY, N_RESTARTS, Effort, new_ordering
from pgm.learning.search.order_restarts import advance
from pgm.learning.search.parent_sets import with_better_sets
from pgm.learning.search.problem import SEARCHING, Found, Problem, SearchOptions, run_search
from pgm.learning.search.score_cache import MOST_CANDIDATES, as_edges, new_cache
from pgm.learning.search.shortlists import Shortlists
from pgm.learning.search.starts import starting_graph
from pgm.learning.search.tabu import climb
from pgm.learning.structure import Structure, as_trace

_CANDIDATES = 24
_MOST_ROUNDS = 10
_LARGE_GAIN = 0.01  # After a round that gains this share of the score, the candidates double.
# A gain under this share ends a guide's rounds, and shows that an earlier graph still fits.
_SLIGHT_GAIN = 0.001
_PILOT_ROWS = 20_000
_RESTARTS_PER_VARIABLE = 4
_FEWEST_RESTARTS = 600
_IDLE_SCORES_PER_VARIABLE = 4000  # Default restarts end after the work of these without a gain.
_LEAST_PATIENCE, _DEAR = 5e7, 5e8  # in nanoseconds
_MOST_PATIENCES = 4  # in a round, however it gains
_NANOSECONDS_PER_ROUND = 3e9
_VARIABLES_PER_ROUND = 2000  # With more, that work grows too, or not every edge would be tucked.


@documented(SEARCHING)
def order_search(
    data: Any,
    score: ScoreChoice = None,
    *,
    start: Any = "empty",
    restarts: int | None = None,
    **options: Unpack[SearchOptions],
) -> Structure:
    """Search over orders of the variables, giving each its best parents among those before it.

    A round picks each variable's likely parents, slides variables to their best places, perturbs
    the order `restarts` times, and ends with a climb over all edges and with joint changes of
    parents. Rounds go on while they gain. A large table starts from the graph of a sample of its
    rows, and the hierarchical score from that of qNML, which is quicker. With over 1,200
    variables, each has a shortlist of parents, which is drawn up again as the graph changes.

    Parameters
    ----------
    restarts
        How many times each round perturbs the order. None goes on while that gains.
    structure_prior
        None is "sparse" whatever the score, which charges each edge the log of the number of
        variables. "uniform" charges nothing. It may also be the probability of an edge, or a dict
        of these by (parent, child).

    Returns
    -------
    Structure
        The graph, with its equivalence class, its score and the trace of the search.

    >>> import pgm
    >>> rows = pgm.examples.sprinkler().sample(5000, random_state=0)
    >>> int(pgm.compare(pgm.order_search(rows), pgm.examples.sprinkler())["shd"])
    0
    """
    if restarts is not None:
        restarts = check_count("restarts", restarts)
    if options.get("structure_prior") is None:
        options["structure_prior"] = "sparse"
    settings = {"start": start, "restarts": restarts}
    return run_search("order_search", _search, data, score, options, **settings)


def _search(problem: Problem, **settings: Any) -> Found:
    return without_chance_ties(problem, with_joint_effects(_search_orders)(problem, **settings))


def _search_orders(problem: Problem, start: Any, restarts: int | None) -> Found:
    start, shortlists = starting_graph(problem, start), Shortlists(problem)
    restarts = 0 if problem.is_draft else restarts
    check = partial(_checked, restarts=restarts)
    if problem.earlier is not None:
        found = shortlists.searched(check, start)
        gain = found.score - problem.scorer.total(start)
        if problem.is_searched or gain < _SLIGHT_GAIN * abs(found.score):
            return found
        start = found.edges
    if problem.scorer.table.n_rows > 4 * _PILOT_ROWS:
        return shortlists.searched(check, _pilot(shortlists.around(start), start, restarts))
    start = _guided(shortlists.around(start), start, restarts)
    # Restarts seldom beat a guide's graph, so they are tried unprompted only if they are cheap.
    is_searched = bool(problem.scorer.score.guide) and _patience(problem) > _DEAR
    return shortlists.searched(partial(_rounds, restarts=restarts, is_searched=is_searched), start)


def _checked(problem: Problem, start: Array, restarts: int | None) -> Found:
    """Go on from a graph that was found in rows much like these."""
    earlier = start if problem.earlier is None else problem.earlier
    return _rounds(replace(problem, earlier=earlier), start, restarts, is_searched=True)


def _rounds(
    problem: Problem,
    start: Array,
    restarts: int | None,
    least_share: float = 0,
    is_searched: bool = False,
) -> Found:
    """The best graph of all rounds. The trace has a row for each step that gained.

    `is_searched` says that restarts have found `start`, so there are no more unless sliding gains.
    The same goes for a later round, unless it has more candidates.
    """
    narrowed = without_copies(problem.scorer.table, problem.constraints)
    unscreened, problem = problem, replace(problem, constraints=narrowed)
    dag = scored_dag(problem, narrowed.required)
    score_all(problem, dag)
    alone = dag.gains.copy()
    move_to(dag, narrowed.nearest(start))
    best = climb(problem, dag, 0)
    slid, budget = problem.earlier, _budget(problem) if restarts is None else math.inf
    steps, breadth = [(0, "climb", 0, best.score)], _CANDIDATES
    for number in range(1, _MOST_ROUNDS + 1):
        if problem.size < 3 or budget <= 0 or problem.deadline.passed:
            break
        effort = _effort(problem, breadth, slid is None)._replace(budget=budget)
        if breadth == _CANDIDATES and (is_searched or number > 1):
            effort = effort._replace(to_beat=best.score)
        effort = effort if restarts is None else Effort(restarts)
        slid, scores, work = _improve_order(problem, dag, alone, effort, breadth, slid)
        budget -= work
        gained = np.diff(np.maximum(scores, best.score), prepend=best.score)
        for restart in np.flatnonzero(gained > problem.scorer.tolerance).tolist():
            steps.append((number, "orders", restart, scores[restart]))
        found = _polished(problem, dag, slid)
        gain = found.score - best.score
        if not gain > problem.scorer.tolerance:
            break
        best = found
        steps.append((number, "climb", len(scores) - 1, best.score))
        if gain < max(math.log(problem.size), least_share * abs(best.score)):
            break
        if gain > _LARGE_GAIN * abs(best.score):
            breadth = min(2 * breadth, MOST_CANDIDATES)
    if not (narrowed.allowed == unscreened.constraints.allowed).all():
        best = climb(unscreened, scored_dag(unscreened, best.edges), 0)
    return Found(best.edges, best.score, as_trace(("round", "stage", "restart", "score"), steps))


def _polished(problem: Problem, dag: ScoredDag, edges: Array) -> Found:
    """Climb over all edges, and again after each kind of joint move."""
    move_to(dag, edges)
    climb(problem, dag, 0)
    move_to(dag, with_better_sets(problem, dag))
    move_to(dag, best_equivalent(problem, climb(problem, dag, 0).edges))
    return climb(problem, dag, 0)


def _pilot(problem: Problem, start: Array, restarts: int | None) -> Array:
    """The graph of a sample of a large table, on which many more restarts are affordable."""
    table = problem.scorer.table
    some = np.sort(problem.rng.choice(table.n_rows, _PILOT_ROWS, replace=False))
    if not table.row_weights[some].any():
        return start
    scorer = Scorer(table.take(some), problem.scorer.score, n_jobs=1)
    problem = replace(problem, scorer=scorer)
    return _rounds(problem, _guided(problem, start, restarts), restarts).edges


def _guided(problem: Problem, start: Array, restarts: int | None) -> Array:
    """The graph that the score's guide finds, if it has one, and unless `start` is better."""
    scorer = problem.scorer
    if scorer.score.guide is None:
        return start
    guide = Scorer(_rounded(scorer.table), scorer.score.guide, scorer.n_jobs)
    found = _rounds(replace(problem, scorer=guide), start, restarts, _SLIGHT_GAIN)
    return max(found.edges, start, key=scorer.total)


def _rounded(table: Table) -> Table:
    """The table with survey weights to the nearest quarter, which bitsets can count."""
    if table.survey_scale is None:
        return table
    return replace(table, weights=np.round(4 * table.row_weights) / 4)


def _improve_order(
    problem: Problem,
    dag: ScoredDag,
    alone: Array,
    effort: Effort,
    breadth: int,
    slid: Array | None,
) -> tuple[Array, Array, float]:
    """The best order's graph, the best score after each restart, and the work done.

    `slid` is the last such graph. A score that is slow enough to have a guide slides only the
    variables whose edges have changed since.
    """
    size = problem.size
    width = min(size - 1, max(breadth, dag.edges.sum(axis=1).max() + 4), MOST_CANDIDATES)
    candidates = screened(dag, alone, width)
    cache = new_cache(problem, candidates)
    waiting = np.ones(size, bool)
    if slid is not None and problem.scorer.score.guide:
        waiting = ((dag.edges | dag.edges.T) != (slid | slid.T)).any(axis=1)
    ordering = new_ordering(problem, candidates, dag.edges, waiting, effort)
    problem.work(lambda n: advance(ordering, cache, n), width**2, "Searching orders")
    edges = as_edges(candidates, ordering.best[FAMILY]) | problem.constraints.required
    return edges, ordering.best_scores[: max(ordering.counters[N_RESTARTS], 1)], cache.work[0]


def _patience(problem: Problem) -> float:
    idle = problem.size * _IDLE_SCORES_PER_VARIABLE * problem.scorer.nanoseconds
    return max(idle, _LEAST_PATIENCE)


def _budget(problem: Problem) -> float:
    """The work of all rounds, which binds only on a small table or on copied rows.

    Neither can support large families, so a search that is slow on them is fitting their noise.
    """
    if problem.has_copies:  # A guided score just climbs from its guide's graph.
        return 0.0 if problem.scorer.score.guide else _patience(problem)
    n_values = problem.size * problem.scorer.table.n_rows
    return max(n_values**2 / 2, _MOST_PATIENCES * _patience(problem))


def _effort(problem: Problem, breadth: int, is_first: bool) -> Effort:
    """The default restarts, which end sooner where they are slow and gain nothing."""
    patience, widening = _patience(problem), breadth / _CANDIDATES
    n_parts = max(1, problem.size / _VARIABLES_PER_ROUND)
    most_work = min(_MOST_PATIENCES * patience, _NANOSECONDS_PER_ROUND * n_parts)
    restarts = max(_RESTARTS_PER_VARIABLE * problem.size, _FEWEST_RESTARTS)
    # In a small dense graph one restart may use up the patience, and there they matter most.
    has_grace = is_first and not problem.scorer.score.guide and problem.size <= _CANDIDATES
    grace = _NANOSECONDS_PER_ROUND if has_grace else 0.0
    return Effort(restarts, patience * widening, most_work * widening, grace)
