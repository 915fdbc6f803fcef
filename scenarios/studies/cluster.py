"""Running a study's jobs on Dask workers that share no disk with the coordinator."""

import logging
import pickle
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from sys import version_info
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any
from uuid import uuid4

from distributed import Client, Future, get_worker

from analysis import run_files
from scenarios.errors import InputError, option
from scenarios.key_paths import dotted
from scenarios.studies.jobs import OtherCodeError, Outcome, PackedRun, execute

CONNECT_TIMEOUT_S = 30
PATIENCE_S = 30
FEWEST_IN_FLIGHT = 16
_SAME_EVERYWHERE = "install the same versions on every machine, and restart the cluster"

Files = Mapping[str, bytes]
"""An input file, or the files of an input folder, by their paths from the folder around it."""

_log = logging.getLogger(__name__)


class ClusterWorkers:
    """The scheduler gives a lost worker's jobs, and their inputs, to the others."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._name = f"qfedsim-{uuid4().hex[:12]}"
        self._inputs: dict[tuple[str, str], Future[Files]] = {}
        with ExitStack() as held:
            # Dask would report a lost connection with pages of tracebacks.
            for dask_log in map(logging.getLogger, ("distributed", "distributed.client")):
                held.callback(dask_log.setLevel, dask_log.level)
                dask_log.setLevel(logging.CRITICAL + 1)
            held.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="distributed")
            try:
                self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
            except (OSError, ValueError) as error:
                problem = f"no Dask scheduler there ({error})"
                raise InputError(f"{option('scheduler')} {address}: {problem}") from error
            held.callback(self._client.close)
            self._held = held.pop_all()

    def outcomes(self, jobs: Iterator[PackedRun], scratch: Path) -> Iterator[Outcome]:
        """Outcomes as they finish."""
        try:
            yield from self._outcomes(jobs)
        except Exception as error:
            lost = isinstance(error, CancelledError | OSError) or self._client.status != "running"
            if isinstance(error, InputError) or not lost:
                raise
            raise ConnectionError(
                f"lost the scheduler at {self._address}; "
                "finished runs are kept, so the same command goes on"
            ) from None

    def close(self) -> None:
        if self._inputs and self._client.status == "running":
            with suppress(OSError):
                self._client.run(_forget, self._name, on_error="ignore")
        self._held.close()

    def _outcomes(self, jobs: Iterator[PackedRun]) -> Iterator[Outcome]:
        pending: dict[Future[bytes | str], str] = {}
        done: SimpleQueue[Future[bytes | str]] = SimpleQueue()
        room = self._survey()
        while True:
            for job in islice(jobs, max(room - len(pending), 0)):
                pending[future := self._submit(job)] = job.identity.id
                future.add_done_callback(done.put)
            if not pending:
                return
            try:
                future = done.get(timeout=PATIENCE_S)
            except Empty:
                room = self._survey(has_waited=True)
                continue
            yield _outcome(future, pending.pop(future))
            future.release()
            room = _room(sum(self._client.nthreads().values()))

    def _survey(self, has_waited: bool = False) -> int:
        """Refuse a cluster that could not read our messages. Gives the jobs to keep in flight."""
        found: Any = self._client.get_versions()
        ours = {"python": "{}.{}".format(*version_info), "distributed": version("distributed")}
        for name, machine in {"scheduler": found["scheduler"], **found["workers"]}.items():
            for package, expected in ours.items():
                theirs = str(machine["packages"].get(package))
                if not f"{theirs}.".startswith(f"{expected}."):
                    who = "the scheduler" if name == "scheduler" else f"the worker {name}"
                    raise InputError(
                        f"{who} has {package} {theirs}, and the sweep has {expected}; "
                        + _SAME_EVERYWHERE
                    )
        if has_waited and not found["workers"]:
            _log.warning(
                "note: the scheduler at %s has no workers, so the sweep waits. If you started "
                "some, their logs say why they left.",
                self._address,
            )
        return _room(sum(self._client.nthreads().values()))

    def _submit(self, job: PackedRun) -> "Future[bytes | str]":
        inputs = []
        for key, path in job.paths.items():
            if (known := (path, job.identity.inputs[dotted(key)])) not in self._inputs:
                name = (self._name, "input", len(self._inputs))
                self._inputs[known] = self._client.submit(dict, _read(Path(path)), key=name)
            inputs.append(self._inputs[known])
        return self._client.submit(
            _portable_task(),
            job.identity.code_sha256,
            pickle.dumps((job, self._name)),
            *inputs,
            key=(self._name, job.identity.id),
        )


def _room(threads: int) -> int:
    """Enough to keep every worker busy, and so few that results never pile up."""
    return max(FEWEST_IN_FLIGHT, 2 * threads)


def _outcome(future: "Future[bytes | str]", run_id: str) -> Outcome:
    if future.status == "error":
        error = future.exception()
        return Outcome(id=run_id, failure=f"{type(error).__name__}: {error}\n")
    result = future.result()
    if isinstance(result, str):
        raise OtherCodeError(f"{result}; {_SAME_EVERYWHERE}")
    outcome: Outcome = pickle.loads(result)
    return outcome


def _read(path: Path) -> Files:
    files = [each for each in (path, *path.rglob("*")) if each.is_file()]
    return {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in files}


def _portable_task() -> Callable[..., bytes | str]:
    """A worker dies of a task that it cannot unpickle, so this one travels as plain code.

    It gives a pickled `Outcome`, or says why this worker must not run the job.
    """

    def task(code: str, job: bytes, *inputs: object) -> bytes | str:
        from distributed import get_worker

        worker = f"the worker {get_worker().address}"
        try:
            from scenarios.studies import cluster, jobs

            if jobs.loaded_code() != code:
                return f"{worker} has another version of qfedsim than the sweep"
        except (ImportError, AttributeError, SystemExit) as error:
            return f"{worker} lacks the sweep's version of qfedsim ({error})"
        return cluster.execute_here(job, inputs)  # type: ignore[arg-type]

    return task


def execute_here(pickled: bytes, inputs: tuple[Files, ...]) -> bytes | str:
    job, sweep = pickle.loads(pickled)
    home = Path(get_worker().local_directory, sweep)
    paths = {
        key: _unpacked(files, home / job.identity.inputs[dotted(key)] / Path(path).name)
        for (key, path), files in zip(job.paths.items(), inputs, strict=True)
    }
    with TemporaryDirectory(dir=home.parent) as scratch:
        try:
            outcome = execute(replace(job, paths=paths), Path(scratch))
        except OtherCodeError as error:
            return str(error)
        if outcome.folder:
            outcome = Outcome(id=outcome.id, files=run_files(outcome.folder))
    return pickle.dumps(outcome)


def _unpacked(files: Files, place: Path) -> str:
    """The path of an input on this worker. It appears whole, since other threads may read it."""
    if not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(mkdtemp(dir=place.parent))
        for name, content in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)
        with suppress(OSError):
            (staging / place.name).rename(place)
    return str(place)


def _forget(sweep: str, dask_worker: object) -> None:
    shutil.rmtree(Path(dask_worker.local_directory, sweep), ignore_errors=True)  # type: ignore[attr-defined]
