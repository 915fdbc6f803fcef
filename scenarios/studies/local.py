"""Running a study's jobs in processes on this machine.

This module imports little, so that workers can start before the rest of qfedsim is loaded.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from loky import ProcessPoolExecutor, cpu_count

from scenarios.own_process import end_loading, serve

if TYPE_CHECKING:
    from scenarios.studies.jobs import Outcome, PackedRun

CRASHED = "the run's process was killed or crashed; it may have run out of memory\n"
_ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")
}


class LocalWorkers:
    """Each process is a pool of its own, so that a crash takes only the run that caused it."""

    def __init__(self, count: int | None) -> None:
        self._count = count or cpu_count()
        # loky replaces a worker whose memory has grown, as after a large run. No run is lost.
        warnings.filterwarnings("ignore", "A worker .* while some jobs were given")
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[Outcome], tuple[ProcessPoolExecutor, str]] = {}

    def warm_up(self) -> None:
        """Let the first two load their libraries while this one plans. It may have few runs."""
        self._idle += [_new_worker() for _ in range(min(self._count, 2))]
        for worker in self._idle:
            worker.submit(_load)

    def outcomes(self, jobs: Iterator[PackedRun], scratch: Path) -> Iterator[Outcome]:
        """Outcomes as they finish."""
        finished: list[Outcome] = []
        while True:
            while len(self._busy) < self._count and (job := next(jobs, None)):
                self._start(job, scratch)
            yield from finished
            if not self._busy:
                return
            done, _ = wait(self._busy, return_when=FIRST_COMPLETED)
            finished = [self._collect(future) for future in done]

    def close(self) -> None:
        for worker in [*self._idle, *(worker for worker, _ in self._busy.values())]:
            worker.shutdown(kill_workers=True)
        self._idle, self._busy = [], {}

    def _start(self, job: PackedRun, scratch: Path) -> None:
        worker = self._idle.pop() if self._idle else _new_worker()
        try:
            self._busy[worker.submit(_execute, job, scratch)] = (worker, job.identity.id)
        except BrokenProcessPool:
            # It was killed while it had nothing to do.
            self._start(job, scratch)

    def _collect(self, future: Future[Outcome]) -> Outcome:
        from scenarios.studies.jobs import Outcome

        worker, run_id = self._busy.pop(future)
        if isinstance(future.exception(), BrokenProcessPool):
            worker.shutdown(kill_workers=True)
            return Outcome(id=run_id, failure=CRASHED)
        self._idle.append(worker)
        return future.result()


def _new_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, initializer=serve, initargs=(os.getpid(),), env=_ONE_THREAD)


def _load() -> None:
    import_module("scenarios.studies.jobs")


def _execute(job: PackedRun, scratch: Path) -> Outcome:
    from scenarios.studies.jobs import execute

    outcome = execute(job, scratch)
    end_loading()
    return outcome
