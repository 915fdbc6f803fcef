"""One HTML page for a run or a study, which needs no other file and no network."""

import base64
from collections.abc import Iterable, Iterator
from pathlib import Path

import jinja2

from analysis.documents.comparison_tables import comparison_notes, metric_tables, summary_tables
from analysis.documents.numbers import number_text
from analysis.documents.run_tables import provenance_tables, result_tables, routes_table, run_notes
from analysis.figures.gallery import drawings
from analysis.figures.sheet import Drawing, render
from analysis.figures.style import paper_style
from analysis.figures.topology import topology
from analysis.folders import Json, read_text
from analysis.runs.reader import Run, load_run
from analysis.studies.comparison import Comparison
from analysis.studies.folder import STUDY_FILE

_OF_THE_NETWORK = ("topology", "link_load", "memories", "expired_pairs")


def run_page(run: Run) -> str:
    every = list(drawings(run))
    results = [each for each in every if not each.dull and each.name not in _OF_THE_NETWORK]
    return render_template(
        "run.html.jinja",
        name=run.name,
        run=run,
        stored=f"{len(run.rounds):,} rounds" if len(run.rounds) else _steps_stored(run),
        headlines=list(_headlines(run)),
        notes=run_notes(run),
        results=list(result_tables(run)),
        network=pictures(each for each in every if each.name in _OF_THE_NETWORK),
        routes=routes_table(run),
        lead=pictures(each for each in results if each.name == "timeline"),
        pictures=pictures(each for each in results if each.name != "timeline"),
        provenance=list(provenance_tables(run)),
    )


def study_page(folder: Path, comparison: Comparison) -> str:
    runs = comparison.runs
    finished = runs[runs["status"] == "finished"]
    first = load_run(finished["folder"].iloc[0])
    results, details = list(summary_tables(comparison)), list(metric_tables(comparison))
    counts = {
        "finished runs": f"{len(finished):,} of {len(runs):,}",
        "groups": f"{runs['group'].nunique():,}",
        "seeds": f"{runs['seed'].nunique():,}",
    }
    return render_template(
        "study.html.jinja",
        name=folder.resolve().name,
        run=first,
        first_group=finished["group"].iloc[0],
        missing=len(runs) - len(finished),
        study_yaml=read_text(folder / STUDY_FILE),
        headlines=list(counts.items()),
        notes=list(comparison_notes(comparison)),
        results=results or details,
        details=details if results else [],
        network=pictures(topology(first)),
        routes=routes_table(first),
        pictures=pictures(drawings(comparison, every=False)),
        provenance=list(provenance_tables(first)),
    )


def render_template(template: str, **content: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.documents", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    return environment.get_template(template).render(content)


def pictures(shown: Iterable[Drawing]) -> list[Json]:
    # Unlike SVG, a PNG does not grow with the number of clients or steps.
    with paper_style():
        return [
            {
                "caption": each.caption,
                "png": base64.b64encode(render(each.draw(), "png")).decode(),
            }
            for each in shown
        ]


def _steps_stored(run: Run) -> str:
    return f"{run.steps['time_s'].nunique():,} steps"


def _headlines(run: Run) -> Iterator[tuple[str, str]]:
    learning = run.summary.get("learning") or {}
    is_balanced = learning.get("target_metric") == "balanced_accuracy"
    values = {
        "test accuracy": learning.get("test_accuracy"),
        "balanced accuracy": learning.get("test_balanced_accuracy") if is_balanced else None,
        "ε spent": learning.get("epsilon"),
        "majority class": learning.get("majority_accuracy"),
        "rounds": learning.get("rounds"),
        "Bell pairs": run.summary.get("pairs"),
        "simulated seconds": run.summary.get("simulated_time_s"),
    }
    return ((label, number_text(value)) for label, value in values.items() if value is not None)
