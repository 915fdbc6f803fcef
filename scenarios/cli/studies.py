"""The commands that make many runs: `sweep`, `require` and `validate`."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import scenarios
from analysis.documents.numbers import number_text
from analysis.documents.requirement_tables import frontier_table
from analysis.documents.text_tables import TextTable
from analysis.requirements.answer import Frontier
from analysis.requirements.question import POINTS, PRECISION, RUNS
from analysis.studies.folder import SET_ASIDE
from scenarios.cli.options import (
    FormatOption,
    JsonOption,
    ScenarioArgument,
    SeedOption,
    SetOption,
    overrides,
    suffixes,
)
from scenarios.cli.terminal import MOST_SHOWN, messages, print_json, print_notes, progress_bar, show
from scenarios.errors import InputError

if TYPE_CHECKING:
    from analysis.statistics import IntervalEstimate
    from scenarios.studies import Progress, SweepResult

LINE_INTERVAL_S = 30

StudyOption = Annotated[Path, Option(help="The folder to write. Runs that it holds are reused.")]
JobsOption = Annotated[int | None, Option(help="Local processes; by default one per core.")]
SchedulerOption = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]


def sweep(
    study: Annotated[
        str,
        Argument(metavar="STUDY", help="A study file, or a name from `qfedsim examples`."),
    ],
    out: StudyOption,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    settings: SetOption = None,
) -> None:
    """Run every combination of a study, or those that are still missing."""
    with progress_bar("Sweeping") as move_bar:
        changes, report = overrides(settings), _Reporter(move_bar)
        result = scenarios.sweep(
            study, out, jobs=jobs, scheduler=scheduler, overrides=changes, on_progress=report
        )
    _print_result(result)
    if result.failures:
        raise Exit(1)


class _Reporter:
    """Moves the bar. A log file cannot hold a bar, so it gets a line now and then."""

    def __init__(self, move_bar: Callable[[float], None]) -> None:
        self._move_bar = move_bar
        self._start = self._last_line = time.monotonic()

    def __call__(self, progress: "Progress") -> None:
        now = time.monotonic()
        if progress.done == 0:
            self._start = self._last_line = now
            messages.print(f"Runs to do: {progress.total:,}")
            return
        self._move_bar(progress.done / progress.total)
        if not messages.is_terminal and now - self._last_line >= LINE_INTERVAL_S:
            self._last_line = now
            left = (now - self._start) * (progress.total / progress.done - 1)
            messages.print(
                f"{progress.done:,} of {progress.total:,} runs done, {progress.failed:,} failed, "
                f"{timedelta(seconds=round(left))} left"
            )


def _print_result(result: "SweepResult") -> None:
    from scenarios.studies.plan import label

    for cause in result.set_aside[:MOST_SHOWN]:
        place = result.folder / SET_ASIDE
        messages.print(f"note: {cause}. That run was moved to {place}, and done again.")
    if len(result.set_aside) > MOST_SHOWN:
        messages.print(f"note: {len(result.set_aside):,} damaged runs in all were done again.")
    if result.earlier_plan:
        messages.print(
            f"note: the folder's last plan had other runs. It is kept in {result.earlier_plan}, "
            "which `qfedsim compare` opens as a study."
        )
    for failure in result.failures[:MOST_SHOWN]:
        run = failure.run
        name = label(run.variant, {**run.settings, "seed": run.seed})
        messages.print(f"failed: {name} (run {run.id}): {failure.cause}")
    messages.print(
        f"{result.planned - len(result.failures):,} of {result.planned:,} runs are finished in "
        f"{result.folder}; {result.reused:,} were there already."
    )
    if result.failures:
        messages.print(
            f"{len(result.failures):,} failed. The causes are in {result.folder / 'failures'}, "
            "and the same command tries them again."
        )


def require(
    source: ScenarioArgument,
    vary: Annotated[
        list[str],
        Option(
            metavar="KEY=LOW:HIGH",
            help="The range to search, such as network.node.coherence_time=1ms:10s. "
            "A second key gives a frontier.",
        ),
    ],
    target: Annotated[
        list[str],
        Option(
            metavar="'METRIC>=VALUE'",
            help="Such as 'test_accuracy>=0.9'. If it is repeated, all must hold.",
        ),
    ],
    out: StudyOption,
    runs: Annotated[int, Option(help="The most runs for one search.")] = RUNS,
    precision: Annotated[
        float, Option(help="Stop once the interval is within this share of the value.")
    ] = PRECISION,
    points: Annotated[int, Option(help="Settings of the second key.")] = POINTS,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    seed: SeedOption = None,
    settings: SetOption = None,
    formats: FormatOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the setting that just meets a target, with a 95% interval."""
    with progress_bar("Searching") as move_bar:
        answer = scenarios.require(
            source,
            out,
            vary=_ranges(vary),
            target=target,
            runs=runs,
            precision=precision,
            points=points,
            overrides=overrides(settings) | ({} if seed is None else {"seed": seed}),
            jobs=jobs,
            scheduler=scheduler,
            formats=suffixes(formats),
            on_progress=move_bar,
        )
    print_notes(answer.notes)
    if as_json:
        print_json(answer.to_json())
    else:
        show(frontier_table(answer) if isinstance(answer, Frontier) else str(answer))
    messages.print(f"The answer, its figure and its {answer.runs:,} runs are in {out}")


def _ranges(options: list[str]) -> dict[str, str]:
    ranges: dict[str, str] = {}
    for option in options:
        key, equals, ends = (part.strip() for part in option.partition("="))
        if not (key and equals):
            raise InputError(f"--vary {option}: expected KEY=LOW:HIGH")
        if key in ranges:
            raise InputError(f"--vary names {key} twice")
        ranges[key] = ends
    return ranges


def validate(
    source: ScenarioArgument,
    out: Annotated[
        Path | None, Option(help="The folder to write. By default, a new one under runs/.")
    ] = None,
    seeds: Annotated[int, Option(min=2, max=1000, help="Runs on each engine.")] = 5,
    seed: Annotated[int | None, Option(help="Replaces the scenario's first seed.")] = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a scenario on the SimPy and SeQUeNCe engines, and show the results side by side."""
    from analysis.figures.engines import plot_engines
    from scenarios import validation

    place = nullcontext(out) if out else validation.new_folder(source)
    with place as folder, progress_bar("both engines") as advance:
        agreements = validation.validate(
            source,
            folder,
            seeds=seeds,
            first_seed=seed,
            overrides=overrides(settings),
            on_progress=advance,
        )
    if as_json:
        print((folder / validation.RESULTS).read_text(encoding="utf-8"), end="")
    else:
        rows = [
            [row.subject, row.quantity, *map(_spell, (row.simpy, row.sequence, row.difference))]
            for row in agreements
        ]
        title = f"Means over {seeds} seeds, with 95% confidence intervals"
        show(TextTable(title, ["", "", "SimPy", "SeQUeNCe", "difference"], rows))
    plot_engines(agreements, folder)
    messages.print("Both engines restart links early, as SeQUeNCe always does.")
    messages.print(f"The runs, validation.json and the figure are in {folder}")


def _spell(mean: "IntervalEstimate") -> str:
    # Below a billionth there is only the rounding of SeQUeNCe's clock.
    value = number_text(round(mean.value, 9) + 0.0 if mean.n else None)
    margin = float(f"{round(mean.high - mean.value, 9):.2g}")
    return value if math.isnan(margin) else f"{value} ± {number_text(margin)}"
