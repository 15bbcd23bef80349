"""The steepest climb, which can go on across plateaus and out of local maxima.

The tabu list holds every pair of variables whose edge has changed since the best graph so far.
Such a pair may change again only to reach a new best. Level moves are free; the climb ends when it
would need more than `tabu` steps downhill.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper, bare_kernel
from pgm.core.types import Array
from pgm.learning.search.edge_moves import (
    ADD,
    DELETE,
    MOVE_NAMES,
    REVERSE,
    ScoredDag,
    gain_of,
    is_legal,
    make_move,
    refresh,
    total_score,
)
from pgm.learning.search.problem import Found, Problem

_N_STEPS, _BEST_STEP, _N_SETBACKS, _N_LOGGED, _PROMISED, _FINISHED = range(6)
_MOVE, _PARENT, _CHILD = range(3)


class _Memory(NamedTuple):
    tabu: int
    counters: Array
    best_score: Array
    changed: Array  # a row of bits for each variable: the others with which its edge has changed
    changed_at: Array  # for each row, its last such step; from before the best graph, it is void
    moves: Array  # of this call
    scores: Array  # before each of those moves


def climb(problem: Problem, dag: ScoredDag, tabu: int) -> Found:
    """Climb from the DAG, and return the best one seen. `dag` may end elsewhere."""
    size = problem.size
    counters, room = np.zeros(6, np.int64), 4 * size + 64
    changes = np.empty_like(dag.ancestors), np.zeros(size, np.int64)
    log = np.empty((room, 3), np.int64), np.empty(room)
    memory = _Memory(tabu, counters, np.full(1, -math.inf), *changes, *log)
    moves, scores = [memory.moves[:0]], [memory.scores[:0]]

    def advance(budget: int) -> bool:
        _advance(dag, memory, budget)
        moves.append(memory.moves[: counters[_N_LOGGED]].copy())
        scores.append(memory.scores[: counters[_N_LOGGED]].copy())
        return bool(counters[_FINISHED])

    problem.work(advance, size, "Climbing")
    if not counters[_N_STEPS] and not counters[_FINISHED]:
        memory.best_score[0] = problem.scorer.total(dag.edges)
    path, edges = np.concatenate(moves), dag.edges.copy()
    for move, parent, child in path[counters[_BEST_STEP] :][::-1].tolist():
        edges[child, parent], edges[parent, child] = move != ADD, False
    best = float(memory.best_score[0])
    last = dag.family_scores.sum() if counters[_FINISHED] else math.nan
    names = np.fromiter([*problem.constraints.names, None], object)
    trace = {
        "move": np.concatenate([["start"], MOVE_NAMES[path[:, _MOVE]]]),
        "parent": names[np.concatenate([[size], path[:, _PARENT]])],
        "child": names[np.concatenate([[size], path[:, _CHILD]])],
        "score": np.concatenate([*scores, [last if len(path) else best]]),
    }
    return Found(edges, best, trace)


@bare_kernel
def _advance(dag: ScoredDag, memory: _Memory, budget: int) -> None:
    counters = memory.counters
    counters[_N_LOGGED] = 0
    while counters[_N_LOGGED] < len(memory.scores):
        budget = refresh(dag, budget)
        if budget < 0:
            return
        score = total_score(dag)
        if score > memory.best_score[0] + dag.tolerance:
            memory.best_score[0] = score
            counters[_BEST_STEP], counters[_N_SETBACKS] = counters[_N_STEPS], 0
        elif counters[_PROMISED] and score > -math.inf:
            counters[_N_SETBACKS] += 1  # Rounding showed a gain that was not there.
        to_beat = memory.best_score[0] - score + dag.tolerance if score > -math.inf else 0.0
        move, parent, child, gain = _best_move(dag, memory, to_beat)
        counters[_PROMISED] = gain > to_beat
        counters[_N_SETBACKS] += gain < -dag.tolerance
        if move < 0 or counters[_N_SETBACKS] > memory.tabu:
            counters[_FINISHED] = 1
            return
        make_move(dag, move, parent, child)
        counters[_N_STEPS] += 1
        _remember(memory, child, parent)
        _remember(memory, parent, child)
        line = counters[_N_LOGGED]
        memory.moves[line, _MOVE], memory.moves[line, _PARENT] = move, parent
        memory.moves[line, _CHILD], memory.scores[line] = child, score
        counters[_N_LOGGED] += 1


@bare_helper
def _remember(memory: _Memory, one: int, other: int) -> None:
    if memory.changed_at[one] <= memory.counters[_BEST_STEP]:
        for word in range(memory.changed.shape[1]):
            memory.changed[one, word] = 0
    memory.changed[one, other >> 6] |= 1 << (other & 63)
    memory.changed_at[one] = memory.counters[_N_STEPS]


@bare_helper
def _best_move(dag: ScoredDag, memory: _Memory, to_beat: float) -> tuple[int, int, int, float]:
    """The move, parent, child and gain. Of equal moves the first wins; the move is -1 if none."""
    size, width = dag.gains.shape
    best_move, best_parent, best_child = -1, 0, 0
    best_gain = -math.inf if memory.tabu else 0.0
    for child in range(size):
        # Unless its row holds a better gain, a child can offer only the reversal of an edge.
        scans_row = dag.best_gains[child] > best_gain + dag.tolerance
        has_changed = memory.changed_at[child] > memory.counters[_BEST_STEP]
        n_passed = 0  # of its parents
        for place in range(width):
            slot = place if scans_row else as_int(dag.parents[child, place])
            if slot < 0:
                break
            move, gain = ADD, dag.gains[child, slot]
            parent = as_int(dag.candidates[child, slot])
            if slot == dag.parents[child, n_passed]:
                move = DELETE
                n_passed += 1
                if gain + dag.best_gains[parent] > best_gain:
                    back = gain_of(dag, child, parent)
                    if back > dag.tolerance and is_legal(dag, as_int(REVERSE), parent, child):
                        move, gain = REVERSE, gain + back
            if gain > best_gain + dag.tolerance and is_legal(dag, move, parent, child):
                is_tabu = has_changed and memory.changed[child, parent >> 6] >> (parent & 63) & 1
                if gain > to_beat or not is_tabu:
                    best_move, best_parent, best_child, best_gain = move, parent, child, gain
    return best_move, best_parent, best_child, best_gain
