"""The best graph, proven by dynamic programming over sets (Silander and Myllymäki 2006)."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from pgm.core.errors import TooLarge
from pgm.core.jit.kernels import bare_kernel
from pgm.core.memory import require_memory
from pgm.core.options import documented
from pgm.core.progress import progress
from pgm.core.threads import chunks
from pgm.core.types import Array
from pgm.learning.scores.choice import ScoreChoice
from pgm.learning.search.hill_climb import climb_with_restarts
from pgm.learning.search.joint_effects import Screen
from pgm.learning.search.problem import SEARCHING, Found, Problem, SearchOptions, run_search
from pgm.learning.structure import Structure

_MOST_VARIABLES = 25
_MOST_SECONDS = 600.0
_SETS_PER_CALL = 2**20


@documented(SEARCHING)
def exact_search(
    data: Any, score: ScoreChoice = "bic", **options: Unpack[SearchOptions]
) -> Structure:
    """The graph with the highest score of all that meet the constraints.

    It takes up to 25 variables. Beyond about 14 it needs `max_parents`: work estimated at over ten
    minutes raises `TooLarge` at once. If `time_limit` ends the proof, the notes say so and the
    graph is only a start.

    Returns
    -------
    Structure
        The graph, with its equivalence class, its score and the trace of the search.

    >>> import pgm
    >>> rows = pgm.examples.asia().sample(1000, random_state=0)
    >>> pgm.exact_search(rows).score >= pgm.hill_climb(rows).score
    True
    """
    return run_search("exact_search", _prove, data, score, options)


def _prove(problem: Problem) -> Found:
    _refuse_too_much(problem)
    size = problem.size
    # best[child, set]: the score of the child's best parents within the set, its own bit left out.
    best = np.full((size, 2 ** (size - 1)), -np.inf)
    for child in range(size):
        for sets, scores in progress(_family_scores(problem, child), "Scoring parent sets"):
            if problem.deadline.passed:
                return climb_with_restarts(problem, "empty")
            best[child, _without_bit(sets, child)] = scores
        for bit in range(size - 1):
            halves = best[child].reshape(-1, 2, 1 << bit)
            np.maximum(halves[:, 1], halves[:, 0], out=halves[:, 1])
    totals, sinks = np.zeros(2**size), np.zeros(2**size, np.int8)
    for part in progress(chunks(2**size, _SETS_PER_CALL), "Ordering"):
        _choose_sinks(best, totals, sinks, part.start, part.stop)
    edges, left = np.zeros((size, size), bool), 2**size - 1
    while left:
        child = int(sinks[left])
        parents = left = left ^ 1 << child
        for other in reversed(range(size)):
            fewer = parents & ~(1 << other)
            if best[child, _without_bit(fewer, child)] == best[child, _without_bit(left, child)]:
                parents = fewer
        edges[child] = parents >> np.arange(size) & 1
    undecided = Screen(problem).symmetric_arcs(edges)
    return Found(edges, problem.scorer.total(edges), {"score": [totals[-1]]}, undecided)


def _without_bit(sets: Any, bit: int) -> Any:
    return sets >> (bit + 1) << bit | sets & ((1 << bit) - 1)


def _family_scores(problem: Problem, child: int) -> Iterator[tuple[Array, Array]]:
    """Every legal set of parents, as a mask, with its score: a batch of supersets at a time."""
    constraints = problem.constraints
    fixed = np.flatnonzero(constraints.required[child]).tolist()
    free = np.flatnonzero(constraints.allowed[child] & ~constraints.required[child])
    waiting = [(fixed, free if len(fixed) < constraints.max_parents else free[:0])]
    while waiting:
        parents, later = waiting.pop()
        scores = problem.scorer.changes(child, parents, later)
        yield sum(1 << parent for parent in parents) | np.append(1 << later, 0), scores
        if len(parents) + 1 < constraints.max_parents:
            for place in np.flatnonzero(scores[:-2] > -np.inf):
                waiting.append(([*parents, later[place]], later[place + 1 :]))


@bare_kernel
def _choose_sinks(best: Array, totals: Array, sinks: Array, start: int, stop: int) -> None:
    """For each set, the score of its best graph, and a variable of it with no children there."""
    for members in range(max(start, 1), stop):
        totals[members] = -math.inf
        for sink in range(len(best)):
            if members >> sink & 1:
                others = members >> (sink + 1) << sink | members & ((1 << sink) - 1)
                total = totals[members ^ 1 << sink] + best[sink, others]
                if total >= totals[members]:
                    totals[members], sinks[members] = total, sink


def _refuse_too_much(problem: Problem) -> None:
    size, most = problem.size, min(problem.constraints.max_parents, problem.size - 1)
    remedy = "Use fewer columns, or order_search."
    if size > _MOST_VARIABLES:
        raise TooLarge(f"exact_search takes {_MOST_VARIABLES} variables, not {size}. {remedy}")
    require_memory(2**size * (4 * size + 9), f"An exact search over {size} variables", remedy)
    seconds = list(itertools.accumulate(_seconds(problem, count) for count in range(most + 1)))
    if seconds[-1] > _MOST_SECONDS:
        feasible = sum(total <= _MOST_SECONDS for total in seconds) - 1
        raise TooLarge(
            f"Scoring every set of up to {most} parents would take about {seconds[-1] / 60:,.0f} "
            f"minutes. Set max_parents={max(feasible, 0)} or less, or use order_search."
        )


def _seconds(problem: Problem, n_parents: int) -> float:
    """Roughly how long the families of one size take. Larger tables cost more, up to the rows."""
    table, constraints = problem.scorer.table, problem.constraints
    n_free = (constraints.allowed & ~constraints.required).sum(axis=1).tolist()
    n_sets = sum(math.comb(count, n_parents) for count in n_free)
    width = np.mean([max(len(column.states), 1) for column in table.columns])
    growth = min(width**n_parents / 4 + 1, 64)
    return float(n_sets * (problem.scorer.nanoseconds * growth + 3000) / 1e9)
