"""Simulated annealing over DAGs."""

import math
from typing import Any, NamedTuple, Unpack

import numpy as np

from pgm.core.errors import PGMError, check_count
from pgm.core.jit.kernels import as_int, bare_helper, bare_kernel
from pgm.core.jit.random import new_stream, uniform
from pgm.core.types import Array
from pgm.learning.scores.custom import LocalScore
from pgm.learning.search.edge_moves import (
    ADD,
    DELETE,
    REVERSE,
    Walk,
    is_legal,
    jump,
    make_move,
    new_walk,
    refresh,
    score_all,
    total_score,
)
from pgm.learning.search.problem import Found, Problem, SearchOptions, run_search
from pgm.learning.search.starts import describe_start, starting_graph
from pgm.learning.search.tabu import climb
from pgm.learning.structure import Structure

_STEPS_PER_VARIABLE = 2000
_N_STAGES = 100
_LAST_TEMPERATURE = 0.2


class _Record(NamedTuple):
    edges: Array
    score: Array
    stream: Array


def anneal(
    data: Any,
    score: str | LocalScore | None = "bic",
    *,
    start: Any = "empty",
    steps: int | None = None,
    temperature: float | None = None,
    **options: Unpack[SearchOptions],
) -> Structure:
    """Propose random changes to edges, and accept a loss L with probability exp(-L / temperature).

    The temperature falls geometrically over `steps` proposals (2,000 per variable by default),
    from a tenth of what a variable's best edge typically gains. A climb from the best graph seen
    ends the search. The other options are those of `hill_climb`.
    """
    if steps is not None:
        steps = check_count("steps", steps, least=1)
    if temperature is not None and not 0 < temperature < math.inf:
        raise PGMError(f"temperature must be a positive number, not {temperature!r}.")

    def search(problem: Problem) -> Found:
        n_steps = steps or _STEPS_PER_VARIABLE * problem.size
        return _cool(problem, starting_graph(problem, start), n_steps, temperature)

    return run_search("anneal", search, data, score, options, start=describe_start(start))


def _cool(problem: Problem, start: Array, n_steps: int, first: float | None) -> Found:
    walk = new_walk(problem, problem.constraints.required)
    score_all(problem, walk)
    if first is None:
        first = 1.0 if walk.stale.any() else max(np.maximum(walk.best_gains, 0).mean() / 10, 1.0)
    jump(walk, start)
    score_all(problem, walk)
    record = _Record(start.copy(), np.array([walk.family_scores.sum()]), new_stream(problem.rng))
    temperatures = np.geomspace(first, min(first, _LAST_TEMPERATURE), min(_N_STAGES, n_steps))
    trace: dict[str, list[float]] = {"temperature": [], "score": [], "best": []}
    stage, left = 0, n_steps // len(temperatures)
    for fuel in problem.rations(problem.size, "Annealing"):
        _propose(walk, record, temperatures[stage], min(fuel, left))
        problem.scorer.check()
        left -= min(fuel, left)
        if not left:
            now = temperatures[stage], walk.family_scores.sum(), record.score[0]
            for column, value in zip(trace.values(), now, strict=True):
                column.append(float(value))
            stage, left = stage + 1, n_steps // len(temperatures)
        if stage == len(temperatures):
            break
    jump(walk, record.edges)
    found = climb(problem, walk, 0)
    return Found(found.edges, found.score, trace)


@bare_kernel
def _propose(walk: Walk, record: _Record, temperature: float, n_steps: int) -> None:
    size = len(walk.stale)
    for _ in range(n_steps):
        child = int(uniform(record.stream) * size)
        move, parent = _random_move(walk, child, record.stream)
        if parent < 0 or not is_legal(walk, move, parent, child):
            continue
        gain = walk.gains[child, parent] + (walk.gains[parent, child] if move == REVERSE else 0.0)
        if not gain > temperature * math.log(uniform(record.stream)):
            continue
        make_move(walk, move, parent, child)
        refresh(walk, size)
        if total_score(walk) > record.score[0] + walk.tolerance:
            record.score[0] = total_score(walk)
            for head in range(size):
                for tail in range(size):
                    record.edges[head, tail] = walk.edges[head, tail]


@bare_helper
def _random_move(walk: Walk, child: int, stream: Array) -> tuple[int, int]:
    """A move and a parent, or -1. Edges that exist are tried often, which keeps graphs sparse."""
    kind = uniform(stream)
    if kind < 0.7:
        parent = int(uniform(stream) * len(walk.stale))
        return as_int(ADD), -1 if walk.edges[child, parent] else parent
    n_parents = 0
    while walk.parents[child, n_parents] >= 0:
        n_parents += 1
    parent = as_int(walk.parents[child, int(uniform(stream) * n_parents)])
    return as_int(REVERSE if kind < 0.8 else DELETE), parent
