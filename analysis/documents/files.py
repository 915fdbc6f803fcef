"""Saving and showing results. Heavy libraries load only when these functions are called."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from analysis.folders import write_whole
from analysis.inline import inline_html
from analysis.plotting import plot_comparison
from analysis.runs.reader import load_run
from analysis.studies.comparison import Comparison, compare
from analysis.studies.frame import is_study


def save_comparison(
    comparison: Comparison, out: Path | str, formats: Sequence[str] = ("png",)
) -> list[Path]:
    """Write the CSV and LaTeX tables of `comparison` into `out`, and its figures in `formats`."""
    from analysis.documents.comparison_tables import comparison_tables
    from analysis.documents.latex import latex_tables
    from analysis.documents.paper_tables import paper_tables
    from analysis.documents.spreadsheets import write_csv

    folder = Path(out)
    frames = {"comparison.csv": comparison.table, "runs.csv": comparison.runs}
    paths = [
        write_csv(folder / name, list(frame.columns), frame.itertuples(index=False))
        for name, frame in frames.items()
    ]
    for name, tables in {"comparison.tex": comparison_tables, "table.tex": paper_tables}.items():
        write_whole(folder / name, latex_tables(tables(comparison)).encode())
        paths.append(folder / name)
    return [*paths, *plot_comparison(comparison, folder, formats)]


def write_report(
    folder: PathLike[str] | str,
    out: Path | str | None = None,
    *,
    comparison: Comparison | None = None,
) -> Path:
    """Write the page of the run or study in `folder` to `out`, by default its `report.html`.

    A study's page shows `comparison`, or else the default one.
    """
    from analysis.documents.report import run_page, study_page

    source = Path(folder)
    if is_study(source):
        page = study_page(source, comparison or compare(source))
    else:
        page = run_page(load_run(source))
    path = Path(out or source / "report.html")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page.encode())
    return path


@inline_html.register(object)
def _in_a_notebook(subject: Any) -> str:
    from analysis.documents.report import fragment

    return fragment(compare(subject) if isinstance(subject, Path) else subject)
