"""The commands that present finished runs: `compare`, `report` and `plot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import analysis
from analysis.studies.comparison import Spread
from analysis.studies.frame import is_study
from scenarios.cli.options import FormatOption, suffixes
from scenarios.cli.terminal import messages, output, show
from scenarios.errors import InputError

MetricOption = Annotated[
    list[str] | None,
    Option("--metric", help="A value of the summary, such as test_f1. May be repeated."),
]
BaselineOption = Annotated[
    str | None,
    Option(
        help="A group's name or a part of it, such as fedavg or beta=1. "
        "By default, the first variant or group."
    ),
]
TargetOption = Annotated[
    float | None, Option(help="Replaces the scenarios' target accuracy, from 0 to 1.")
]
AcrossOption = Annotated[
    str | None,
    Option(
        metavar="KEY",
        help="The setting whose values head the columns of a paper's table. "
        "By default the last that varies, if several do.",
    ),
]
SpreadOption = Annotated[
    Spread, Option(help="What follows the mean in a paper's table.", case_sensitive=False)
]


def compare(
    folders: Annotated[
        list[Path], Argument(metavar="STUDY_OR_RUNS...", help="A study, or run folders.")
    ],
    metrics: MetricOption = None,
    baseline: BaselineOption = None,
    target: TargetOption = None,
    confidence: Annotated[float, Option(help="The level of the intervals.")] = 0.95,
    across: AcrossOption = None,
    spread: SpreadOption = "deviation",
    formats: FormatOption = None,
    out: Annotated[
        Path | None,
        Option(
            file_okay=False,
            help="The folder for CSV, LaTeX and figures. "
            "By default comparison/, in the study or else here.",
        ),
    ] = None,
) -> None:
    """Compare groups of runs: means with intervals, and paired differences from a baseline."""
    from analysis.documents.comparison_tables import comparison_notes, comparison_tables

    runs = analysis.load_study(folders, target=target)
    comparison = analysis.compare(
        runs, metrics or (), baseline=baseline, confidence=confidence, across=across, spread=spread
    )
    for note in comparison_notes(comparison):
        output.print(note, end="\n\n", soft_wrap=False)
    show(*comparison_tables(comparison))
    folder = out or (folders[0] if is_study(folders[0]) else Path()) / "comparison"
    analysis.save_comparison(comparison, folder, suffixes(formats))
    messages.print(f"The CSV and LaTeX tables and the figures are in {folder}")


def report(
    folder: Annotated[Path, Argument(metavar="RUN_OR_STUDY", help="A run or a study.")],
    out: Annotated[
        Path | None,
        Option(dir_okay=False, help="The page. By default, report.html in the folder."),
    ] = None,
    metrics: MetricOption = None,
    baseline: BaselineOption = None,
    target: TargetOption = None,
    across: AcrossOption = None,
    spread: SpreadOption = "deviation",
) -> None:
    """Write one self-contained HTML page about a run or a study."""
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out is {out}; expected a name that ends in .html")
    comparison = None
    if is_study(folder):
        runs = analysis.load_study(folder, target=target)
        comparison = analysis.compare(
            runs, metrics or (), baseline=baseline, across=across, spread=spread
        )
    elif metrics or (baseline, target, across, spread) != (None, None, None, "deviation"):
        raise InputError(f"the options of a comparison need a study, and {folder} is none")
    messages.print(f"The report is {analysis.write_report(folder, out, comparison=comparison)}")


def plot(
    folders: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    formats: FormatOption = None,
    out: Annotated[
        Path | None,
        Option(
            file_okay=False,
            help="The folder for one run's figures (by default its own figures/), "
            "or for the overlays of several (by default ./figures/).",
        ),
    ] = None,
) -> None:
    """Draw each run's figures. Several runs are also drawn over each other."""
    runs = [analysis.load_run(folder) for folder in folders]
    for run in runs:
        paths = analysis.plot_run(run, suffixes(formats), out if len(runs) == 1 else None)
        _announce(paths, "figures" if run.finished else "figures of an unfinished run")
    if len(runs) > 1:
        _announce(analysis.plot_runs(runs, out or "figures", suffixes(formats)), "overlays")


def _announce(paths: list[Path], what: str) -> None:
    if paths:
        messages.print(f"The {what} are in {paths[0].parent}")
