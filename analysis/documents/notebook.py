"""Tables and figures as HTML, for a notebook. Heavy libraries load only when one asks."""

from collections.abc import Iterable
from pathlib import Path

from analysis.documents.text_tables import TextTable
from analysis.figures import Subject
from analysis.inline import inline_html
from analysis.requirements.answer import Frontier, Requirement
from analysis.runs.reader import Run
from analysis.studies.comparison import Comparison, compare


@inline_html.register
def _run(run: Run) -> str:
    from analysis.documents.run_tables import result_tables, run_notes

    notes = run_notes(run) if run.finished else ["This run is unfinished."]
    return _fragment(notes, result_tables(run), run)


@inline_html.register
def _answer(answer: Requirement | Frontier) -> str:
    from analysis.documents.requirement_tables import frontier_table

    tables = [frontier_table(answer)] if isinstance(answer, Frontier) else []
    notes = [*([] if tables else [str(answer)]), *(f"Note: {each}" for each in answer.notes)]
    return _fragment(notes, tables, answer)


@inline_html.register
def _study(study: Comparison | Path) -> str:
    from analysis.documents.comparison_tables import comparison_notes, comparison_tables

    shown = study if isinstance(study, Comparison) else compare(study)
    return _fragment(comparison_notes(shown), comparison_tables(shown), shown)


def _fragment(notes: Iterable[str], tables: Iterable[TextTable], subject: Subject) -> str:
    from analysis.documents.report import pictures, render_template
    from analysis.figures.gallery import drawings

    shown = pictures(drawings(subject, every=False))
    return render_template(
        "notebook.html.jinja", notes=list(notes), tables=list(tables), pictures=shown
    )
