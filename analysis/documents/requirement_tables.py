"""A frontier as a table."""

from analysis.documents.numbers import NOTHING
from analysis.documents.text_tables import TextTable
from analysis.quantities import setting_label
from analysis.requirements.answer import Frontier, boundary_cells


def frontier_table(frontier: Frontier) -> TextTable:
    span, rows = frontier.first.span, []
    for at, point in frontier.points.items():
        where, status = frontier.along.scale.spell(at), point.status.replace("_", " ")
        for boundary in point.search.boundaries:
            rows.append(
                [where, *boundary_cells(boundary, frontier.scale), status, f"{point.runs:,}"]
            )
        if not point.search.boundaries:
            rows.append([where, NOTHING, NOTHING, status, f"{point.runs:,}"])
    labels = [setting_label(frontier.along.key), setting_label(span.key)]
    return TextTable(
        title=f"What {frontier.first.target} requires",
        header=[*labels, "95% interval", "result", "runs"],
        rows=rows,
    )
