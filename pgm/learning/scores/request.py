"""How a search asks for scores: one family, and every change of one parent to it.

The search fills in a request and calls `evaluate`, which hands it to a C function. So the searches
are compiled once for all scores, and a score written in Python serves them as well.
"""

import math
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import types

from pgm.core.jit.kernels import bare_helper, bare_kernel, c_function
from pgm.core.jit.pointers import Floats, Ints, Shared, caller, opener
from pgm.core.types import Array


class Request(NamedTuple):
    """A family to score, and room for the results.

    A scoring function takes the request's address. It sets `scores[i]` to the family's score with
    `candidates[i]` added to the parents, or removed if it is one, and the entry after those to the
    score of the family as it stands.
    """

    functions: Ints  # for each child, the address of its scoring function
    inputs: Ints  # for each child, the address of what that function reads
    most_parents: Ints  # for each child; adding one past these scores -inf
    threaded: Ints  # the address of a function for large requests, and the candidates that make one
    prior_size: int  # 0 without a structure prior, and 1 if all edges are alike
    edge_prior: Annotated[Floats, "prior_size", "prior_size"]  # log odds, by child and parent
    child: Ints
    n_parents: Ints
    n_candidates: Ints
    interrupted: Ints
    work: Ints  # A scoring function adds the nanoseconds that it expects large tables to take.
    parents: Ints
    candidates: Ints
    scores: Floats


request_at = opener(Request)
_call = caller(types.void)


def new_request(size: int, edge_prior: Array | None = None) -> Shared[Request]:
    """A blank request for this many variables."""
    functions, inputs, parents, candidates = np.zeros((4, size), np.int64)
    odds = np.empty((0, 0)) if edge_prior is None else edge_prior
    numbers: Any = np.zeros((5, 1), np.int64)
    children = functions, inputs, np.full(size, size, np.int64)
    fields = (
        *children,
        np.array([0, size + 1]),
        len(odds),
        odds,
        *numbers,
        parents,
        candidates,
        np.zeros(size + 1),
    )
    return Shared(Request._make(fields))


class CompiledScore:
    """A compiled scoring function with its inputs, and roughly how long one score takes.

    Threads cannot share one that `has_state`. It may keep a `tally` of its nanoseconds.
    """

    def __init__(
        self,
        function: Callable[[int], None],
        inputs: Shared[Any],
        nanoseconds: float,
        has_state: bool = False,
        tally: Iterable[int] = (),
    ) -> None:
        self.address = c_function(function, types.void)
        self.inputs, self.nanoseconds, self.has_state = inputs, nanoseconds, has_state
        self.tally = tally


def no_rows_score() -> CompiledScore:
    """The scoring function of a child for which no row counts."""
    return CompiledScore(_score_nothing, new_request(0), nanoseconds=1)


def _score_nothing(address: int) -> None:
    request = request_at(address)
    for i in range(request.n_candidates[0] + 1):
        request.scores[i] = 0.0


@bare_helper
def parent_place(request: Request, variable: int) -> int:
    """Where `variable` is among the request's parents, or -1."""
    for place in range(request.n_parents[0]):
        if request.parents[place] == variable:
            return place
    return -1


@bare_kernel
def evaluate(address: int, child: int, n_parents: int, n_candidates: int) -> float:
    """Fill in the request's scores, structure prior included, and return the family's own.

    After an interruption every change scores -inf, which brings any search to a quick end.
    """
    request = request_at(address)
    request.child[0], request.n_parents[0], request.n_candidates[0] = child, n_parents, n_candidates
    scores = request.scores
    scores[n_candidates] = math.nan
    if not request.interrupted[0]:
        is_large = n_candidates >= request.threaded[1]
        _call(request.threaded[0] if is_large else request.functions[child], address)
    if math.isnan(scores[n_candidates]):
        request.interrupted[0] = 1
        for i in range(n_candidates):
            scores[i] = -math.inf
        scores[n_candidates] = 0.0
    elif request.prior_size:
        total, last = 0.0, request.prior_size - 1
        for place in range(n_parents):
            total += request.edge_prior[min(child, last), min(request.parents[place], last)]
        for i in range(n_candidates):
            other = request.candidates[i]
            odds = request.edge_prior[min(child, last), min(other, last)]
            scores[i] += total + (odds if parent_place(request, other) < 0 else -odds)
        scores[n_candidates] += total
    if n_parents >= request.most_parents[child]:
        for i in range(n_candidates):
            if parent_place(request, request.candidates[i]) < 0:
                scores[i] = -math.inf
    return scores[n_candidates]
