"""A sweep: plan a study, and run what its folder lacks."""

import logging
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from analysis import PlannedRun
from analysis.inline import inline_html
from scenarios.studies.session import Progress, StudySession, reuse_notes


@dataclass(frozen=True, kw_only=True)
class Failure:
    run: PlannedRun
    cause: str


@dataclass(frozen=True, kw_only=True)
class SweepResult:
    """What a sweep did. It stands for its folder in `analysis.compare` and `load_study`."""

    folder: Path
    planned: int
    """Different runs in the study."""
    reused: int
    """Those that the folder already held."""
    failures: tuple[Failure, ...]
    set_aside: tuple[str, ...] = ()
    """What was wrong with each stored run that had to be done again."""
    earlier_plan: Path | None = None
    """Where the folder's last plan is kept, if the new one lacks some of its runs."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def _repr_html_(self) -> str | None:
        return inline_html(self.folder) if len(self.failures) < self.planned else None


def sweep(
    study: str | Path | Mapping[str, object],
    out: str | Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    overrides: Mapping[str, object] | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> SweepResult:
    """Do those runs of a study that `out` does not hold yet.

    Args:
        study: A file's path, a shipped name, or a mapping with a study file's keys. A mapping may
            hold the Python objects that `load` takes, and a mapping or a `Scenario` as its `base`.
        out: The study's folder.
        jobs: The number of local processes. By default, one for each core.
        scheduler: The address of a Dask scheduler, to use its workers instead.
        overrides: Scenario values by dotted key, or the study's own `seeds` or `base`.
        on_progress: Called with the counts `done`, `failed` and `total` after each run.

    Bad input raises `InputError` before anything is written. A run that fails is reported in the
    result. Runs with a rule of your own are reused only if the rule has a `version`.

    Example:
        >>> import scenarios
        >>> study = {"base": "surfnet-a2g", "seeds": 2, "set": {"learning.rounds": 2}}
        >>> scenarios.sweep(study, "studies/short", jobs=1).planned
        2
        >>> scenarios.sweep(study, "studies/short", jobs=1).reused
        2
    """
    session = StudySession(out, jobs=jobs, scheduler=scheduler, on_progress=on_progress)
    with closing(session):
        from scenarios.studies.plan import plan_study  # Only now, while the workers start.

        plan = plan_study(study, overrides or {}, session.code, session.folder)
        for note in reuse_notes(plan.variations):
            logging.getLogger(__name__).warning("note: %s", note)
        session.text = plan.text
        session.run(plan.variations)
    runs, failed = {run.id: run for run in plan.runs}, session.failures
    return SweepResult(
        folder=session.folder,
        planned=len(runs),
        reused=len(session.reused),
        failures=tuple(
            Failure(run=runs[id], cause=failed[id].cause) for id in runs if id in failed
        ),
        set_aside=tuple(session.set_aside),
        earlier_plan=session.earlier_plan,
    )
