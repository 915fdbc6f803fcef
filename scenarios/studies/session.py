"""Handing batches of runs to workers, and storing each run as it finishes."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from analysis import PlannedRun, StudyWriter
from analysis.runs.writer import keep_files
from scenarios.errors import InputError, option
from scenarios.objects.source_files import own_code
from scenarios.studies.local import LocalWorkers

if TYPE_CHECKING:
    from scenarios.studies.cluster import ClusterWorkers
    from scenarios.studies.jobs import Outcome, PackedRun, Variation

SCRATCH = ".running"


@dataclass(frozen=True, kw_only=True)
class Progress:
    """Counts of the runs that this sweep, or this batch, has to do."""

    done: int
    """Failed runs included."""
    failed: int
    total: int


class StudySession:
    """A study's folder with its workers, which stay warm from one batch of runs to the next.

    Args:
        out: The study's folder. Runs that it holds are not done again.
        text: What to keep there as study.yaml.
        jobs: The number of local processes. By default, one for each core.
        scheduler: The address of a Dask scheduler, to use its workers instead.
        on_progress: Called with the counts of each batch, at its start and after each run.
    """

    def __init__(
        self,
        out: str | Path,
        *,
        text: str = "",
        jobs: int | None = None,
        scheduler: str | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        if jobs is not None and scheduler is not None:
            either = f"{option('jobs')} or {option('scheduler')}"
            raise InputError(f"give {either}, not both: a cluster has its own workers")
        if jobs is not None and jobs < 1:
            raise InputError(f"{option('jobs')} {jobs}: expected 1 or more")
        if scheduler is not None and find_spec("distributed") is None:
            raise InputError("a scheduler needs Dask: pip install '.[cluster]' in qfedsim's clone")
        self.folder = Path(out)
        self.text = text
        self.code = own_code()
        self.set_aside: list[str] = []
        """Why each stored run that had to be done again was not sound."""
        self.reused: set[str] = set()
        self.failures: dict[str, Outcome] = {}
        self._done: set[str] = set()
        self._report = on_progress or (lambda progress: None)
        self._writer: StudyWriter | None = None
        self._workers = self._hire(jobs, scheduler)

    @property
    def earlier_plan(self) -> Path | None:
        """Where the folder's last plan is kept, if the present one lacks some of its runs."""
        return self._writer.earlier_plan if self._writer else None

    def run(self, variations: Sequence[Variation]) -> None:
        """Add runs to the study, and do those that it lacks."""
        planned = [run for variation in variations for run in variation.runs]
        writer = self._add_to_plan(planned)
        keep_files(self.folder, {k: v for each in variations for k, v in each.inputs.items()})
        ids = {run.id for run in planned} - self._done
        self._done |= ids
        self.set_aside += filter(None, map(writer.set_aside_if_damaged, sorted(ids)))
        self.reused.update(filter(writer.is_finished, ids))
        missing = ids - self.reused
        self._report(Progress(done=0, failed=0, total=len(missing)))
        outcomes = self._workers.outcomes(_jobs(variations, missing), self._scratch)
        for done, outcome in enumerate(outcomes, 1):
            if outcome.failure is not None:
                writer.record_failure(outcome.id, outcome.failure)
                self.failures[outcome.id] = outcome
            elif outcome.folder:
                writer.take(outcome.id, outcome.folder)
            else:
                writer.store(outcome.id, outcome.files)
            self._report(Progress(done=done, failed=len(self.failures), total=len(missing)))

    def close(self) -> None:
        self._workers.close()
        if self._writer:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._writer.close()

    @property
    def _scratch(self) -> Path:
        # Inside the study's folder, so that the next sweep clears what a killed one leaves.
        return self.folder.resolve() / SCRATCH

    def _hire(self, jobs: int | None, scheduler: str | None) -> LocalWorkers | ClusterWorkers:
        if scheduler is not None:
            from scenarios.studies.cluster import ClusterWorkers

            return ClusterWorkers(scheduler)
        workers = LocalWorkers(jobs)
        if not self.folder.exists():
            workers.warm_up()
        return workers

    def _add_to_plan(self, runs: Sequence[PlannedRun]) -> StudyWriter:
        """Nothing is written before the first batch, whose faults then leave no trace."""
        if self._writer:
            self._writer.extend(runs)
        else:
            self._writer = StudyWriter(self.folder, study_yaml=self.text, runs=runs)
            self._scratch.mkdir(exist_ok=True)
        return self._writer


def _jobs(variations: Sequence[Variation], wanted: set[str]) -> Iterator[PackedRun]:
    """One job for each wanted id, seed by seed, so that a part of a sweep is still paired."""
    left = set(wanted)
    for runs in zip_longest(*(variation.runs for variation in variations)):
        for variation, run in zip(variations, runs, strict=True):
            if run and run.id in left:
                left.remove(run.id)
                yield variation.job(run.seed)


def reuse_notes(variations: Sequence[Variation]) -> list[str]:
    """Why some of these runs are done again, whatever the study's folder holds."""
    doubts = {doubt: None for each in variations for doubt in each.template.identity.doubts()}
    more = f" (and {len(doubts) - 1:,} more such rules)" if len(doubts) > 1 else ""
    advice = "Its runs are never reused, until it has an attribute such as `version = 1`."
    return [f"{next(iter(doubts))}{more}. {advice}"] if doubts else []
