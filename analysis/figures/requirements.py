"""The runs of a search with the boundary that they give, and a frontier of such boundaries."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from scipy.optimize import isotonic_regression

from analysis.figures.panel import Panel
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.style import GREEN, ORANGE, VERMILION, ink, short, wrapped
from analysis.figures.ticks import count_ticks, log_if_wide, log_scale
from analysis.quantities import capitalised, setting_label
from analysis.requirements.answer import Frontier, Requirement, boundary_words
from analysis.requirements.question import Span, Target

# The close-up shows this many intervals' widths on each side, if that is little of the range.
_CLOSE_UP_WIDTHS, _LARGEST_CLOSE_UP = 1.5, 0.3


def requirement_drawing(answer: Requirement | Frontier) -> Drawing:
    if isinstance(answer, Frontier):
        caption = "The boundary at each setting of the second key."
        return Drawing("requirement", caption, partial(_paint_frontier, answer))
    caption = f"Each of the {answer.runs:,} runs, and the boundary."
    return Drawing("requirement", caption, partial(_paint_searches, answer.alone or [answer]))


def _paint_searches(parts: Sequence[Requirement], sheet: Sheet) -> None:
    """A row for each target, with a close-up if there is room."""
    windows = [_close_up(part) for part in parts]
    if sheet.is_narrow or not sheet.allows(len(parts) + sum(map(bool, windows))):
        windows = [None] * len(parts)
    numbers = itertools.count()
    mosaic = [[first := next(numbers), next(numbers) if window else first] for window in windows]
    panels = sheet.panels(mosaic, 0.5 + sheet.plot_height(2.6) * len(parts), width_ratios=(3, 2))
    for part, window, (whole, close) in zip(parts, windows, mosaic, strict=True):
        trials = pd.DataFrame(part.search.trials)
        _draw_search(panels[whole], part, trials, sheet.characters)
        if window:
            panel, span = panels[close], part.span
            _draw_runs(panel, part, trials[trials["setting"].between(*window)])
            limits = np.divide(window, span.scale.size)
            panel.set(xlabel=panels[whole].axes.get_xlabel(), xlim=limits, title="Close-up")
            panel.axes.locator_params(axis="x", nbins=4, integer=span.whole)


def _draw_search(panel: Panel, answer: Requirement, trials: pd.DataFrame, width: int) -> None:
    span, target = answer.span, cast(Target, answer.target)
    _draw_runs(panel, answer, trials)
    _setting_axis(panel.x, span)
    log_if_wide(panel.y, [*trials["value"], target.threshold])
    panel.classical_limit(target.metric, trials["value"])
    title = answer.status.replace("_", " ")
    if answer.status == "found":
        title = boundary_words(answer.search.boundaries[0], answer.scale)
    if len(title) > 0.8 * width:
        title = title.replace(" (", "\n(")
    panel.set(title=capitalised(title), ylabel=wrapped(answer.label, 32, 3))


def _draw_runs(panel: Panel, answer: Requirement, trials: pd.DataFrame) -> None:
    span, boundaries, target = answer.span, answer.search.boundaries, cast(Target, answer.target)
    size = span.scale.size
    x, y = trials["setting"] / size, trials["value"]
    finite = np.isfinite(y)
    panel.points("run", x[finite], y[finite], "o", alpha=0.55, mew=0, ms=3.5)
    if len(boundaries) == 1 and boundaries[0].statistic == "mean" and finite.any():
        means = y[finite].groupby(x[finite]).agg(["mean", "count"])
        rises = (boundaries[0].met == "above") == target.relation.startswith(">")
        fit = isotonic_regression(means["mean"], weights=means["count"], increasing=rises).x
        panel.line("monotone fit", means.index, fit, marker="", linewidth=1)
    panel.level("target", target.threshold, color=ink())
    at_edge = {"transform": panel.axes.get_xaxis_transform(), "clip_on": False}
    for name, places, height, marker in (
        ("refused, or no value", x[y.isna()], 0, "x"),
        ("never reached", x[np.isinf(y)], 1, "^"),
    ):
        panel.points(name, places, [height] * len(places), marker, ms=5, color=VERMILION, **at_edge)
    for boundary in boundaries:
        if boundary.value is not None:
            panel.named("boundary", panel.axes.axvline(boundary.value / size, color=ORANGE))
        low, high = np.clip(boundary.ends, span.low, span.high) / size
        panel.named("95% interval", panel.axes.axvspan(low, high, color=ORANGE, alpha=0.3, lw=0))


def _close_up(answer: Requirement) -> tuple[float, float] | None:
    span, low, high = answer.span, answer.low, answer.high
    if low is None or high is None:
        return None
    reach = max(_CLOSE_UP_WIDTHS * (high - low), 2.5 if span.whole else 0)
    start, end = max(low - reach, span.low), min(high + reach, span.high)
    place = np.log if span.logarithmic else np.asarray
    share = np.ptp(place([start, end])) / np.ptp(place([span.low, span.high]))
    return (start, end) if 0 < share < _LARGEST_CLOSE_UP else None


def _paint_frontier(frontier: Frontier, sheet: Sheet) -> None:
    span, along = frontier.first.span, frontier.along
    panel = sheet.panel(sheet.plot_height(3.6))
    _setting_axis(panel.x, along)
    _setting_axis(panel.y, span)
    x_size, y_size = along.scale.size, span.scale.size
    ends = np.array([span.low, span.high]) / y_size
    points = pd.DataFrame(
        {"at": at / x_size, "rank": rank, **vars(boundary)}
        for at, point in frontier.points.items()
        for rank, boundary in enumerate(point.search.boundaries)
    )
    for (_, met), line in points.groupby(["rank", "met"]) if len(points) else ():
        value, low, high = (line[name].astype(float) / y_size for name in ("value", "low", "high"))
        colour = panel.line("boundary, with its 95% interval", line["at"], value).get_color()
        panel.axes.vlines(line["at"], low.fillna(ends[0]), high.fillna(ends[1]), colour)
        if not points["rank"].any():
            edge = ends[int(met == "above")]
            panel.band("target met", line["at"], value, edge, color=GREEN, alpha=0.15)
    for status, verdict in {"always_met": GREEN, "never_met": VERMILION}.items():
        if places := [at / x_size for at, each in frontier.points.items() if each.status == status]:
            lines = panel.axes.vlines(places, ends[0], ends[1], verdict, ":")
            panel.named(status.replace("_", " "), lines)
    title = wrapped(f"What {frontier.first.target} requires", sheet.characters * 3 // 4, 3)
    panel.set(ylim=ends, title=title)


def _setting_axis(axis: Axis, span: Span) -> None:
    axis.set_label_text(short(setting_label(span.key, span.scale.unit), 45))
    if span.logarithmic:
        log_scale(axis, float(np.log10(span.high / span.low)))
    elif span.whole:
        count_ticks(axis)
