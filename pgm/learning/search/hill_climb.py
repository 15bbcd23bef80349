"""Hill climbing over DAGs, with a tabu list and random restarts."""

from typing import Any, Unpack

import numpy as np

from pgm.core.errors import check_count
from pgm.core.options import documented
from pgm.core.progress import progress
from pgm.learning.scores.choice import ScoreChoice
from pgm.learning.search.edge_moves import move_to, scored_dag
from pgm.learning.search.joint_effects import with_joint_effects
from pgm.learning.search.problem import SEARCHING, Found, Problem, Search, SearchOptions, run_search
from pgm.learning.search.starts import perturbed, starting_graph
from pgm.learning.search.tabu import climb
from pgm.learning.structure import Structure


@documented(SEARCHING)
def hill_climb(
    data: Any,
    score: ScoreChoice = "bic",
    *,
    start: Any = "empty",
    tabu: int = 10,
    restarts: int = 0,
    **options: Unpack[SearchOptions],
) -> Structure:
    """Add, delete or reverse the edge that gains most, until none gains.

    From a local maximum the climb goes on, over level moves and up to `tabu` steps downhill,
    without undoing its own changes.

    Returns
    -------
    Structure
        The graph, with its equivalence class, its score and the trace of the search.

    >>> import pgm
    >>> rows = pgm.examples.sprinkler().sample(5000, random_state=0)
    >>> found = pgm.hill_climb(rows, restarts=20)
    >>> int(pgm.compare(found, pgm.examples.sprinkler())["shd"])
    0
    """
    tabu, restarts = check_count("tabu", tabu), check_count("restarts", restarts)
    settings = {"start": start, "tabu": tabu, "restarts": restarts}
    search: Search = climb_with_restarts
    if tabu or restarts:
        search = with_joint_effects(search, thorough=restarts > 0)
    return run_search("hill_climb", search, data, score, options, **settings)


def climb_with_restarts(problem: Problem, start: Any, tabu: int = 0, restarts: int = 0) -> Found:
    """The best of the climbs, with the trace of them all."""
    dag = scored_dag(problem, starting_graph(problem, start))
    best = climb(problem, dag, tabu)
    traces = [best.trace]
    for _ in progress(range(restarts), "Restarts"):
        if problem.deadline.passed:
            break
        move_to(dag, perturbed(problem, best.edges))
        found = climb(problem, dag, tabu)
        traces.append(found.trace)
        if found.score > best.score - problem.scorer.tolerance:
            best = found
    trace = {"restart": np.repeat(range(len(traces)), [len(part["score"]) for part in traces])}
    trace |= {key: np.concatenate([part[key] for part in traces]) for key in best.trace}
    return Found(best.edges, best.score, trace)
