"""`qfedsim run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import analysis
import scenarios
from analysis.documents.numbers import number_text
from analysis.documents.run_tables import CLASSICAL_LIMIT, classes_text, result_tables
from analysis.folders import MANIFEST, Json
from scenarios.cli.options import JsonOption, ScenarioArgument, SeedOption, SetOption, overrides
from scenarios.cli.terminal import messages, print_json, print_notes, progress_bar, show
from scenarios.own_process import begin_loading, end_loading, start_blas_with_one_thread
from scenarios.threads import MAX_THREADS

if TYPE_CHECKING:
    from scenarios.plan import RunPlan


def run(
    source: ScenarioArgument,
    out: Annotated[
        Path | None, Option(help="The run folder. By default, a new one under runs/.")
    ] = None,
    seed: SeedOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
    resume: Annotated[bool, Option("--resume", help="Finish an interrupted run.")] = False,
    figures: Annotated[bool, Option(help="Draw the figures too.")] = True,
    threads: Annotated[
        int,
        Option(
            min=1,
            max=MAX_THREADS,
            help="Train so many clients side by side. Results stay the same.",
        ),
    ] = 1,
) -> None:
    """Run a scenario, and write its tables, summary and figures to a folder."""
    start_blas_with_one_thread()
    scenario, folder = scenarios.load(source, seed=seed, overrides=overrides(settings)), out
    warned: list[str] = []

    def announce(chosen: Path, plan: "RunPlan") -> None:
        nonlocal folder
        folder = chosen
        if resume and not (folder / MANIFEST).exists():
            messages.print(f"note: found no unfinished run to resume, so one starts in {folder}")
        warned.extend(plan.warnings())
        print_notes(warned)

    def advance(fraction: float) -> None:
        end_loading()
        move_bar(fraction)

    try:
        with progress_bar(scenario.name) as move_bar:
            result = scenarios.run(
                scenario,
                out,
                resume=resume,
                threads=threads,
                on_start=announce,
                on_progress=advance,
            )
    except (KeyboardInterrupt, OSError):
        if folder and (folder / MANIFEST).exists():
            messages.print(f"Stopped. What was finished is in {folder}; add --resume to go on.")
        raise
    summary = result.summary
    print_notes(note for note in summary["notes"] if note not in warned)
    if as_json:
        print_json(summary)
    else:
        show(*result_tables(result, brief=True), classes_text(summary.get("learning") or {}))
        show(CLASSICAL_LIMIT if summary["pairs"] else "", _totals(summary))
    if figures:
        begin_loading()
        analysis.plot_run(result, every=False)
    messages.print(f"Results are in {folder}")


def _totals(summary: Json) -> str:
    pairs, seconds = number_text(summary["pairs"]), number_text(summary["simulated_time_s"])
    made = f" from {summary['link_pairs']:,} link pairs" if summary.get("link_pairs") else ""
    return f"Used {pairs} pairs{made} in {seconds} simulated seconds."
