"""How a search asks for scores: one family, and every change of one parent to it.

The search fills in a request and calls `answer`, which hands it to a C function. So the searches
are compiled once for all scores, and a score written in Python serves them as well.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types

from pgm.core.jit.calls import call_at
from pgm.core.jit.kernels import bare_helper, bare_kernel, c_callable
from pgm.core.jit.pointers import array_at
from pgm.core.types import Array

N_VARIABLES, CHILD, N_PARENTS, N_CANDIDATES, INTERRUPTED, EDGE_PRIOR = range(6)
_HEADER = 6

_answerers: dict[Callable[[int], None], Any] = {}


class Request(NamedTuple):
    """Views of one block of memory.

    An answerer sets `scores[i]` to the family's score with `candidates[i]` added to the parents,
    or removed if it is one, and the entry after those to the score of the family as it stands.
    """

    header: Array
    answerers: Array  # for each child, the address of a C function
    contexts: Array  # for each child, the address of what that function needs
    parents: Array
    candidates: Array
    scores: Array


def new_request(n_variables: int) -> Request:
    """A blank request. Its address is that of its header."""
    block = np.zeros(_HEADER + 5 * n_variables + 1, np.int64)
    block[N_VARIABLES] = n_variables
    lists = block[_HEADER : _HEADER + 4 * n_variables].reshape(4, n_variables)
    scores = block[_HEADER + 4 * n_variables :].view(np.float64)
    return Request(block[:_HEADER], lists[0], lists[1], lists[2], lists[3], scores)


def answerer_address(function: Callable[[int], None]) -> int:
    """The address of `function`, compiled on first use."""
    if function not in _answerers:  # If two threads race, both get the one that is kept.
        _answerers.setdefault(function, c_callable(function, types.void(types.int64)))
    return int(_answerers[function].address)


def addresses(*items: Any) -> Array:
    """A context: whole numbers as they are, and arrays by address. Keep the arrays alive."""
    return np.array([item if isinstance(item, int) else item.ctypes.data for item in items])


@bare_helper
def open_request(address: int) -> Request:
    """The request at an address."""
    header = array_at(address, _HEADER, np.int64)
    size = header[N_VARIABLES]
    first = address + 8 * _HEADER
    return Request(
        header,
        array_at(first, size, np.int64),
        array_at(first + 8 * size, size, np.int64),
        array_at(first + 16 * size, size, np.int64),
        array_at(first + 24 * size, size, np.int64),
        array_at(first + 32 * size, size + 1, np.float64),
    )


@bare_helper
def parent_place(request: Request, variable: int) -> int:
    """Where `variable` is among the request's parents, or -1."""
    for place in range(request.header[N_PARENTS]):
        if request.parents[place] == variable:
            return place
    return -1


@bare_kernel
def answer(address: int) -> float:
    """Fill in the request's scores, structure prior included, and return the family's own.

    After an interruption every change scores -inf, which brings any search to a quick end.
    """
    request = open_request(address)
    header, scores = request.header, request.scores
    size, child, n_candidates = header[N_VARIABLES], header[CHILD], header[N_CANDIDATES]
    scores[n_candidates] = math.nan
    if not header[INTERRUPTED]:
        call_at(request.answerers[child], address)
    if math.isnan(scores[n_candidates]):
        header[INTERRUPTED] = 1
        for i in range(n_candidates):
            scores[i] = -math.inf
        scores[n_candidates] = 0.0
    elif header[EDGE_PRIOR]:
        odds = array_at(header[EDGE_PRIOR] + 8 * child * size, size, np.float64)
        total = 0.0
        for place in range(header[N_PARENTS]):
            total += odds[request.parents[place]]
        for i in range(n_candidates):
            other = request.candidates[i]
            scores[i] += total + (odds[other] if parent_place(request, other) < 0 else -odds[other])
        scores[n_candidates] += total
    return scores[n_candidates]
