"""A study's metrics, group by group: intervals, curves over a setting, and heat maps."""

import math
import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.markers import CARETRIGHT
from matplotlib.ticker import EngFormatter
from matplotlib.transforms import offset_copy

from analysis.figures.panel import MOST_NAMED_ROWS, Panel, rows_height
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.style import MOST_LINES, PALE, characters_in, line_look, short, wrapped
from analysis.figures.ticks import count_ticks, decades_if_wide, known, log_if_wide, log_scale
from analysis.quantities import scale_for, setting_label
from analysis.studies.comparison import Comparison
from analysis.studies.frame import at_every_value, factors, names_by, setting_text
from analysis.units import as_numbers

_SHEET_CHARACTERS_A_CELL = 9
_BRIGHTNESS = (0.3, 0.59, 0.11)
# Groups' names often differ only in the middle, so they are wrapped rather than cut.
_LONGEST_NAME = 160


def metric_figures(comparison: Comparison) -> Iterator[Drawing]:
    """A heat map is dull if curves show the same numbers."""
    keys = sorted(factors(comparison.runs), key=lambda key: key == comparison.across)
    for metric, label, rows in comparison.by_metric():
        name = re.sub(r"\W", "_", metric)
        what = f"{label}: the {rows['statistic'].iloc[0]} over seeds"
        curves = _over_a_setting(rows, keys, label)
        paint = curves or partial(_paint_intervals, rows, label)
        yield Drawing(name, f"{what}, with {comparison.level} intervals.", paint)
        if len(keys) > 1:
            paint = partial(_paint_heat_map, rows, keys, label)
            yield Drawing(f"{name}_map", f"{what}.", paint, dull=curves is not None)


def _over_a_setting(
    rows: pd.DataFrame, keys: list[str], label: str
) -> Callable[[Sheet], None] | None:
    """Curves over the numeric setting with the most values, unless a point would go missing."""
    numeric = {key: scaled for key in keys if (scaled := as_numbers(rows[key].dropna()))}
    key = max(reversed(numeric), key=lambda key: rows[key].nunique(), default=None)
    if key is None or rows[key].nunique() < 3 or np.isinf(rows[["value", "high"]]).any(axis=None):
        return None
    numbers, dimension = numeric[key]
    scale = scale_for(dimension.unit if dimension else "", max(numbers.values()))
    rows, others = at_every_value(rows, key), [other for other in keys if other != key]
    rows = rows.assign(x=rows[key].map(numbers).astype(float) / scale.size)
    names = names_by(rows, others) if others else pd.Series("", rows.index)

    def paint(sheet: Sheet) -> None:
        panel = sheet.panel()
        draw_estimates(panel, rows, names, apart=min(2, 12 / names.nunique()))
        panel.set(xlabel=short(setting_label(key, scale.unit), 70))
        panel.set(ylabel=wrapped(label, characters_in(sheet.plot_height()), 3))
        if not log_if_wide(panel.x, rows["x"]) and rows["x"].mod(1).eq(0).all():
            count_ticks(panel.x)
        panel.classical_limit(rows["metric"].iloc[0], rows["value"])
        log_if_wide(panel.y, rows["value"])

    return paint if names.nunique() <= MOST_LINES else None


def draw_estimates(
    panel: Panel, rows: pd.DataFrame, names: "pd.Series[str]", apart: float = 0
) -> None:
    """A line for each name through some rows of a comparison, against their column `x`.

    The lines stand so many points `apart`, so that no interval hides another.
    """
    for index, (name, own) in enumerate(rows.groupby(names, sort=False)):
        x, value, low, high = own.sort_values("x")[["x", "value", "low", "high"]].to_numpy().T
        line = panel.line(str(name), x, value, index, markersize=4)
        bars = panel.axes.vlines(x, low, high, line.get_color(), linewidth=0.9)
        # A line that is moved no longer counts towards the limits, so this comes after drawing it.
        aside = (index - (names.nunique() - 1) / 2) * apart / 72
        for mark in (line, bars):
            mark.set_transform(offset_copy(panel.axes.transData, line.get_figure(root=True), aside))


def _paint_intervals(rows: pd.DataFrame, label: str, sheet: Sheet) -> None:
    panel = _named_rows(sheet, list(rows["group"]), least_height=1.9)
    axes, places = panel.axes, np.arange(len(rows)) + 1
    panel.points("", rows["value"], places, "o", markersize=4.5)
    bounds = rows[["value", "low", "high"]].to_numpy()
    axes.update_datalim([(x, 1) for x in known(bounds)])
    log_if_wide(panel.x, bounds, margin=1)
    axes.autoscale(axis="x")
    panel.classical_limit(rows["metric"].iloc[0], rows["value"], upright=True)
    # An interval without an upper end runs to the edge.
    left, right = axes.get_xlim()
    _, low, high = np.minimum(bounds, right).T
    axes.hlines(places, low, high, line_look(0)["color"])
    open_ended = places[np.isposinf(bounds).any(axis=1)]
    panel.line("", [right] * len(open_ended), open_ended, marker=CARETRIGHT, linestyle="", ms=5)
    axes.set(xlabel=wrapped(label, sheet.characters // 2, 4), xlim=(left, right))
    if not np.isfinite(bounds).any():
        axes.set_xticks([])
    if rows["reached"].notna().all() and len(rows) <= MOST_NAMED_ROWS:
        counts = [f"{each:.0f} of {n}" for each, n in zip(rows["reached"], rows["n"], strict=True)]
        side = axes.secondary_yaxis("right", ylabel="Runs that reached it")
        side.set_yticks(places, counts)
        side.tick_params(length=0)
        side.spines["right"].set_visible(False)


def _paint_heat_map(rows: pd.DataFrame, keys: list[str], label: str, sheet: Sheet) -> None:
    """The last factor runs across, and the others down."""
    rows = at_every_value(rows, keys[-1])
    down, across = names_by(rows, keys[:-1]), rows[keys[-1]].astype(object).map(setting_text)
    cells = rows["value"].set_axis(pd.MultiIndex.from_arrays([down, across])).unstack()
    grid = cells.reindex(index=down.unique(), columns=across.unique()).to_numpy()
    height, width = grid.shape
    panel = _named_rows(sheet, list(down.unique()), max(rows_height(height, 2) + 0.3, 2.7))
    decades = decades_if_wide(grid)
    image = panel.cells(grid, norm="log" if decades else None)
    if np.isfinite(grid).any():
        bar = panel.axes.figure.colorbar(image)
        if decades:
            log_scale(bar.ax.yaxis, decades)
    ticks, every = [short(text, 24) for text in across.unique()], math.ceil(width / 20)
    panel.x.set_ticks(range(1, width + 1, every), ticks[::every])
    if max(map(len, ticks)) * math.ceil(width / every) > sheet.characters // 2 - 6:
        for tick in panel.x.get_ticklabels():
            tick.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    panel.set(title=wrapped(label, sheet.characters // 2, 4), facecolor=PALE)
    panel.set(xlabel=short(setting_label(keys[-1]), 60))
    if width <= sheet.characters // _SHEET_CHARACTERS_A_CELL and height <= MOST_NAMED_ROWS:
        for (row, column), value in np.ndenumerate(grid):
            fill = image.to_rgba(np.array([value]))[0]
            dark = math.isfinite(value) and np.dot(fill[:3], _BRIGHTNESS) < 0.48
            cell = panel.axes.text(column + 1, row + 1, _cell(value), ha="center", va="center")
            cell.set(color="white" if dark else "black", size="small")


def _named_rows(sheet: Sheet, names: list[str], least_height: float) -> Panel:
    width = max(sheet.characters * 9 // 20, 12)
    most_lines = math.ceil(_LONGEST_NAME / width)
    lines = 1 + max(wrapped(name, width, most_lines).count("\n") for name in names)
    panel = sheet.panel(max(rows_height(len(names), lines), least_height))
    panel.row_axis(names, "Group", width, most_lines)
    return panel


def _cell(value: float) -> str:
    if not math.isfinite(value):
        return "never" if value > 0 else "no value"
    if abs(value) >= 100_000:
        return EngFormatter(places=1, sep="")(value)
    return f"{value:,.0f}" if abs(value) >= 100 or value.is_integer() else f"{value:#.3g}"
