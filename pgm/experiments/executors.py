"""Running independent tasks here, on an executor, or on a Dask cluster.

Parameters
----------
executor
    A `concurrent.futures` executor or a Dask client. None works in this process, on `n_jobs`
    threads.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from typing import Any, TypeVar

from pgm.core.errors import PGMError
from pgm.core.memory import with_memory_limit
from pgm.core.options import glossary
from pgm.core.progress import progress
from pgm.core.threads import thread_results

EXECUTING = glossary(__doc__)

Task = TypeVar("Task")
Result = TypeVar("Result")


def results_of(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    executor: Any,
    n_jobs: int | None,
    label: str,
) -> Iterator[tuple[int, Result]]:
    """Each task's position and result, as it finishes. Stopping early cancels the rest."""
    if executor is None:
        yield from progress(enumerate(thread_results(work, tasks, n_jobs)), label, len(tasks))
        return
    if hasattr(executor, "get_executor"):  # Dask, which reruns the tasks of a lost worker
        executor = executor.get_executor(pure=False)
    if not hasattr(executor, "submit"):
        raise PGMError(
            f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}."
        )
    work = with_memory_limit(work)
    futures = {executor.submit(work, task): position for position, task in enumerate(tasks)}
    try:
        for future in progress(as_completed(futures), label, len(tasks)):
            yield futures[future], future.result()
    finally:
        for future in futures:
            future.cancel()
