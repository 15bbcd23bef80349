"""Scoring functions that run in Python: for users' scores, and to use threads."""

import ctypes
from collections.abc import Callable, Generator

import numpy as np

from pgm.core.threads import chunks, thread_map
from pgm.core.types import Array
from pgm.learning.scores.request import Request, evaluate, new_request

PythonScore = Callable[[Request], None]

_C_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_int64)


class Callback:
    """A Python scoring function in C form. An exception cannot cross a kernel, so it is kept."""

    def __init__(self, function: PythonScore, request: Request) -> None:
        self.errors: list[BaseException] = []
        listener = _listen(function, request, self.errors)
        next(listener)
        self._function = _C_FUNCTION(listener.send)
        self.address = ctypes.cast(self._function, ctypes.c_void_p).value


def _listen(
    function: PythonScore, request: Request, errors: list[BaseException]
) -> Generator[None, int, None]:
    # A generator resumes inside its `try`, so even a Ctrl-C that is already pending is caught.
    try:
        while True:
            yield
            function(request)
    except GeneratorExit:
        raise
    except BaseException as error:
        errors.append(error)
        yield


def threaded_score(model: Request, threads: Array, most: int) -> PythonScore:
    """Shares candidates among each child's `threads`, `most` at a time, for `model`'s functions."""
    functions, inputs = model.functions.copy(), model.inputs.copy()

    def score_in_parts(request: Request) -> None:
        def score_part(part: slice) -> tuple[float, int]:
            shared, size = new_request(len(functions)), part.stop - part.start
            piece = shared.fields
            piece.functions[:], piece.inputs[:] = functions, inputs
            piece.parents[:], piece.candidates[:size] = request.parents, request.candidates[part]
            own = evaluate(shared.address, request.child[0], request.n_parents[0], size)
            request.scores[part] = piece.scores[:size]
            return own, piece.work[0]

        n_candidates, n_threads = request.n_candidates[0], int(threads[request.child[0]])
        size = int(np.clip(-(-n_candidates // n_threads), 1, most))
        parts = chunks(n_candidates, size) or [slice(0, 0)]
        owns, work = zip(*thread_map(score_part, parts, n_threads), strict=True)
        request.scores[n_candidates] = owns[0]
        request.work[0] += sum(work)

    return score_in_parts
