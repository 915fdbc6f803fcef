"""HTML that needs no other file: a run's or a study's page, and what a notebook shows."""

import base64
from collections.abc import Iterable
from pathlib import Path

import jinja2

from analysis.documents import comparison_tables, run_tables
from analysis.documents.requirement_tables import frontier_table
from analysis.documents.text_tables import Facts, TextTable
from analysis.figures.gallery import drawings
from analysis.figures.sheet import Drawing, render
from analysis.figures.style import paper_style
from analysis.figures.topology import topology
from analysis.folders import read_text
from analysis.requirements.answer import Frontier, Requirement
from analysis.runs.reader import Run, load_run
from analysis.studies.comparison import Comparison
from analysis.studies.folder import STUDY_FILE

_OF_THE_NETWORK = ("topology", "link_load", "memories", "expired_pairs")


def run_page(run: Run) -> str:
    every, learning = list(drawings(run)), run.summary.get("learning") or {}
    shown = [each for each in every if not each.dull and each.name not in _OF_THE_NETWORK]
    balanced = learning.get("target_metric") == "balanced_accuracy"
    keys = f"test_accuracy {'test_balanced_accuracy' if balanced else ''} epsilon"
    keys += " majority_accuracy rounds pairs simulated_time_s"
    return _page(
        "run",
        run,
        name=run.name,
        headlines=Facts.of("", [learning | run.summary], keys),
        notes=run_tables.run_notes(run),
        results=run_tables.result_tables(run),
        lead=[each for each in shown if each.name == "timeline"],
        pictures=[each for each in shown if each.name != "timeline"],
        network=[each for each in every if each.name in _OF_THE_NETWORK],
    )


def study_page(folder: Path, comparison: Comparison) -> str:
    runs = comparison.runs
    finished = runs[runs["status"] == "finished"]
    first = load_run(finished["folder"].iloc[0])
    results = list(comparison_tables.summary_tables(comparison))
    details = list(comparison_tables.metric_tables(comparison))
    counts = {
        "finished_runs": f"{len(finished):,} of {len(runs):,}",
        "groups": runs["group"].nunique(),
        "seeds": runs["seed"].nunique(),
    }
    return _page(
        "study",
        first,
        name=folder.resolve().name,
        first_group=finished["group"].iloc[0],
        missing=len(runs) - len(finished),
        study_yaml=read_text(folder / STUDY_FILE),
        headlines=Facts.of("", [counts], list(counts)),
        notes=comparison_tables.comparison_notes(comparison),
        results=results or details,
        details=details if results else [],
        pictures=drawings(comparison, every=False),
        network=topology(first),
    )


def fragment(subject: Run | Comparison | Requirement | Frontier) -> str:
    notes: Iterable[str]
    tables: Iterable[TextTable]
    if isinstance(subject, Run):
        notes = run_tables.run_notes(subject) if subject.finished else ["This run is unfinished."]
        tables = run_tables.result_tables(subject)
    elif isinstance(subject, Comparison):
        notes = comparison_tables.comparison_notes(subject)
        tables = comparison_tables.comparison_tables(subject)
    else:
        tables = [frontier_table(subject)] if isinstance(subject, Frontier) else []
        notes = [*([] if tables else [str(subject)]), *(f"Note: {each}" for each in subject.notes)]
    return _render("notebook", notes=notes, tables=tables, pictures=drawings(subject, every=False))


def _page(template: str, run: Run, **content: object) -> str:
    routes, provenance = run_tables.routes_table(run), run_tables.provenance_tables(run)
    return _render(template, run=run, routes=routes, provenance=provenance, **content)


def _render(template: str, **content: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.documents", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["png"] = _png
    with paper_style():
        return environment.get_template(f"{template}.html.jinja").render(content)


def _png(drawing: Drawing) -> bytes:
    # Unlike SVG, a PNG does not grow with the number of clients or steps.
    return render(drawing.draw(), "png")
