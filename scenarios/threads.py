"""How many threads a run uses. No result depends on it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Generic, TypeVar

from scenarios.errors import InputError
from scenarios.own_process import BLAS_VARIABLES

MAX_THREADS = 256

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Pending(Generic[Result]):
    """A task that has been handed in."""

    result: Callable[[], Result]
    """Call it once, to wait for the result."""
    discard: Callable[[], object] = lambda: None
    """Returns when the task is sure not to be running."""


class Workers:
    """So many `threads` for tasks. With one, a task is done when its result is asked for."""

    def __init__(self, threads: int) -> None:
        if not 1 <= threads <= MAX_THREADS:
            raise InputError(f"threads is {threads}; allowed: 1 to {MAX_THREADS}")
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads)

    def submit(self, task: Callable[[], Result]) -> Pending[Result]:
        if self.threads == 1:
            return Pending(result=task)
        future = self._pool.submit(task)
        return Pending(result=future.result, discard=lambda: future.cancel() or future.exception())

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit the BLAS libraries that are loaded by now, unless the environment sets their threads.

    A run's matrices are small, so further threads only spin, and slow the runs beside it.
    """
    if any(name in os.environ for name in BLAS_VARIABLES):
        return nullcontext()
    from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

    limit: AbstractContextManager[object] = threadpool_limits(1)
    return limit
