"""A frontier as a table."""

from analysis.documents.numbers import NOTHING
from analysis.documents.text_tables import TextTable
from analysis.quantities import setting_label
from analysis.requirements.answer import Frontier, boundary_cells


def frontier_table(frontier: Frontier) -> TextTable:
    along, first, scale = frontier.along, frontier.first, frontier.scale
    rows = [
        [along.scale.spell(at), *cells, point.status.replace("_", " "), f"{point.runs:,}"]
        for at, point in frontier.points.items()
        for cells in [boundary_cells(each, scale) for each in point.search.boundaries]
        or [(NOTHING, NOTHING)]
    ]
    header = [setting_label(along.key), setting_label(first.span.key), "95% interval", "result"]
    return TextTable(f"What {first.target} requires", [*header, "runs"], rows)
