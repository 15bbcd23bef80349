"""Splitting an elimination into mini-buckets of bounded size (Dechter and Rish 2003)."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pgm.core.threads import stop_if_abandoned


class MiniBucket(NamedTuple):
    """Some inputs of a variable's bucket. They are numbered factors first, then mini-buckets."""

    scope: list[int]  # in the order of elimination, so its own variable is first
    inputs: list[int]


def mini_buckets(
    scopes: Sequence[Collection[int]],
    sizes: Sequence[int],
    most_cells: float,
    turns: Sequence[float],
) -> list[MiniBucket]:
    """The mini-buckets, in the order of the whole parts of the variables' turns.

    In a tie, the fewest neighbours go first, and a turn's fraction counts as up to two more.
    """
    waiting = _Waiting(scopes, sizes)

    def rank(variable: int) -> tuple[float, float, int]:
        turn, fraction = divmod(turns[variable], 1)
        return turn, len(waiting.neighbours[variable]) + 2 * fraction, -variable

    heap, position, found = sorted(map(rank, waiting.users)), dict[int, int](), []
    while heap:
        entry = heapq.heappop(heap)
        if (variable := -entry[-1]) in position or entry != rank(variable):
            continue
        stop_if_abandoned()
        position[variable] = len(position)
        neighbours = waiting.neighbours[variable].keys() - {variable}
        for scope, inputs in waiting.take(variable, most_cells):
            found.append((scope, inputs))
            waiting.add(scope - {variable})
        for neighbour in neighbours:
            heapq.heappush(heap, rank(neighbour))
    return [MiniBucket(sorted(scope, key=position.__getitem__), inputs) for scope, inputs in found]


class _Waiting:
    """The factors and messages that no bucket has taken yet."""

    def __init__(self, scopes: Iterable[Collection[int]], sizes: Sequence[int]) -> None:
        self._sizes, self._scopes = sizes, list[set[int]]()
        self.users = defaultdict[int, set[int]](set)
        self.neighbours = defaultdict[int, Counter[int]](Counter)
        for scope in scopes:
            self.add(set(scope))

    def add(self, scope: set[int]) -> None:
        for variable in scope:
            self.users[variable].add(len(self._scopes))
            self.neighbours[variable].update(scope)
        self._scopes.append(scope)

    def take(self, variable: int, most_cells: float) -> list[tuple[set[int], list[int]]]:
        """A variable's inputs in groups. Each input, largest first, joins where it adds least."""
        groups: list[tuple[set[int], list[int]]] = []
        for source in sorted(self.users[variable], key=lambda at: (-len(self._scopes[at]), at)):
            scope = self._remove(source)
            fitting = [
                group
                for group in groups
                if scope <= group[0] or self._n_cells(scope | group[0]) <= most_cells
            ]
            if not fitting:
                groups.append((set(), []))
            joined, inputs = min(fitting or groups[-1:], key=lambda group: len(scope - group[0]))
            joined |= scope
            inputs.append(source)
        return groups

    def _remove(self, source: int) -> set[int]:
        scope = self._scopes[source]
        for variable in scope:
            self.users[variable].remove(source)
            counts = self.neighbours[variable]
            for other in scope:
                counts[other] -= 1
                if not counts[other]:
                    del counts[other]
        return scope

    def _n_cells(self, scope: set[int]) -> int:
        # A variable of one state still takes an axis, and an array has few of those.
        return math.prod(max(2, self._sizes[variable]) for variable in scope)
