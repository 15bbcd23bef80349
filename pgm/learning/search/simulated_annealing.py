"""Simulated annealing over DAGs."""

import math
from typing import Any, NamedTuple, Unpack

import numpy as np

from pgm.core.errors import check_count, check_number
from pgm.core.jit.kernels import as_int, bare_helper, bare_kernel
from pgm.core.jit.random import new_stream, uniform
from pgm.core.options import documented
from pgm.core.types import Array
from pgm.learning.scores.choice import ScoreChoice
from pgm.learning.search.edge_moves import (
    ADD,
    DELETE,
    REVERSE,
    ScoredDag,
    gain_of,
    is_legal,
    make_move,
    move_to,
    refresh,
    score_all,
    scored_dag,
    total_score,
)
from pgm.learning.search.joint_effects import with_joint_effects
from pgm.learning.search.problem import SEARCHING, Found, Problem, SearchOptions, run_search
from pgm.learning.search.starts import starting_graph
from pgm.learning.search.tabu import climb
from pgm.learning.structure import Structure, as_trace

_STEPS_PER_VARIABLE = 2000
_N_STAGES = 100
_LAST_TEMPERATURE = 0.2


class _Record(NamedTuple):
    edges: Array
    score: Array
    stream: Array


@documented(SEARCHING)
def anneal(
    data: Any,
    score: ScoreChoice = "bic",
    *,
    start: Any = "empty",
    steps: int | None = None,
    temperature: float | None = None,
    **options: Unpack[SearchOptions],
) -> Structure:
    """Propose random changes to edges, and accept a loss L with probability exp(-L / temperature).

    The temperature falls geometrically. A climb from the best graph seen ends the search.

    Parameters
    ----------
    steps
        The number of proposals. None is 2,000 for each variable.
    temperature
        The first temperature. None is a tenth of what a variable's best edge typically gains.

    Returns
    -------
    Structure
        The graph, with its equivalence class, its score and the trace of the search.

    >>> import pgm
    >>> rows = pgm.examples.sprinkler().sample(5000, random_state=0)
    >>> pgm.anneal(rows, steps=1000).score > pgm.score([], rows)
    True
    """
    if steps is not None:
        steps = check_count("steps", steps, least=1)
    if temperature is not None:
        temperature = check_number("temperature", temperature, positive=True)
    settings = {"start": start, "steps": steps, "temperature": temperature}
    return run_search("anneal", with_joint_effects(_cool), data, score, options, **settings)


def _cool(problem: Problem, start: Any, steps: int | None, temperature: float | None) -> Found:
    start, n_steps = starting_graph(problem, start), steps or _STEPS_PER_VARIABLE * problem.size
    dag = scored_dag(problem, problem.constraints.required)
    score_all(problem, dag)
    typical = 0.0 if dag.stale.any() else np.maximum(dag.best_gains, 0).mean()
    first = temperature or max(typical / 10, 1.0)
    move_to(dag, start)
    score_all(problem, dag)
    record = _Record(start.copy(), np.array([dag.family_scores.sum()]), new_stream(problem.rng))
    temperatures = np.geomspace(first, min(first, _LAST_TEMPERATURE), min(_N_STAGES, n_steps))
    stages: list[tuple[float, float, float]] = []
    left = per_stage = n_steps // len(temperatures)

    def advance(budget: int) -> bool:
        nonlocal left
        current = temperatures[len(stages)]
        _propose(dag, record, current, min(budget, left))
        left -= budget
        if left <= 0:
            stages.append((current, dag.family_scores.sum(), record.score[0]))
            left = per_stage
        return len(stages) == len(temperatures)

    problem.work(advance, problem.size, "Annealing")
    move_to(dag, record.edges)
    found = climb(problem, dag, 0)
    return Found(found.edges, found.score, as_trace(("temperature", "score", "best"), stages))


@bare_kernel
def _propose(dag: ScoredDag, record: _Record, temperature: float, n_steps: int) -> None:
    size = len(dag.stale)
    for _ in range(n_steps):
        child = int(uniform(record.stream) * size)
        move, parent = _random_move(dag, child, record.stream)
        if parent < 0 or not is_legal(dag, move, parent, child):
            continue
        gain = gain_of(dag, parent, child)
        gain += gain_of(dag, child, parent) if move == REVERSE else 0.0
        if not gain > temperature * math.log(uniform(record.stream)):
            continue
        make_move(dag, move, parent, child)
        refresh(dag, size)
        if total_score(dag) > record.score[0] + dag.tolerance:
            record.score[0] = total_score(dag)
            for head in range(size):
                for tail in range(size):
                    record.edges[head, tail] = dag.edges[head, tail]


@bare_helper
def _random_move(dag: ScoredDag, child: int, stream: Array) -> tuple[int, int]:
    """A move and a parent, or -1. Edges that exist are tried often, which keeps graphs sparse."""
    kind = uniform(stream)
    if kind < 0.7:
        parent = int(uniform(stream) * len(dag.stale))
        return as_int(ADD), -1 if dag.edges[child, parent] else parent
    n_parents = 0
    while dag.parents[child, n_parents] >= 0:
        n_parents += 1
    slot = dag.parents[child, int(uniform(stream) * n_parents)]
    parent = as_int(dag.candidates[child, slot]) if slot >= 0 else -1
    return as_int(REVERSE if kind < 0.8 else DELETE), parent
