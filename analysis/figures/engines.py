"""The SimPy and SeQUeNCe engines side by side."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from analysis.engines import Agreement
from analysis.figures.panel import Panel
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.style import BLUE, ORANGE, paper_style

MOST_ROWS = 12
_LEAST_SPAN = 0.02


def plot_engines(
    agreements: Sequence[Agreement], folder: Path, formats: Iterable[str] = ("png", "pdf")
) -> list[Path]:
    """A panel for each quantity, with both engines' means and 95% intervals."""
    panels: dict[str, list[Agreement]] = {}
    for agreement in agreements:
        panels.setdefault(agreement.quantity, []).append(agreement)
    heights = [min(len(rows), MOST_ROWS) for rows in panels.values()]

    def paint(sheet: Sheet) -> None:
        height = 0.6 * len(panels) + 0.45 * sum(heights)
        grid = sheet.panels([[row] for row in range(len(panels))], height, height_ratios=heights)
        for panel, (quantity, rows) in zip(grid, panels.items(), strict=True):
            _draw_means(panel, rows[:MOST_ROWS])
            left_out = f" (the first {MOST_ROWS} of {len(rows)})" if rows[MOST_ROWS:] else ""
            panel.set(xlabel=quantity.capitalize() + left_out)

    with paper_style():
        return Drawing("engines", "Both engines' means.", paint).save(folder, formats)


def _draw_means(panel: Panel, rows: Sequence[Agreement]) -> None:
    for name, means, offset, colour, marker in (
        ("SimPy", [row.simpy for row in rows], -0.17, BLUE, "o"),
        ("SeQUeNCe", [row.sequence for row in rows], 0.17, ORANGE, "s"),
    ):
        places = [place + offset for place in range(1, len(rows) + 1)]
        panel.axes.hlines(places, [m.low for m in means], [m.high for m in means], color=colour)
        values = [mean.value for mean in means]
        panel.points(f"{name} (mean, 95% interval)", values, places, marker, color=colour, ms=5)
    panel.row_axis([row.subject for row in rows], width=28)
    # Values that agree to the last digits must not be magnified until they look apart.
    low, high = panel.axes.get_xlim()
    padding = max(0, _LEAST_SPAN * abs(high) - (high - low)) / 2
    panel.set(xlim=(low - padding, high + padding))
    panel.axes.locator_params(axis="x", nbins=6)
