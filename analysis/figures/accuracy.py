"""Accuracy against what it cost: for a run, for several runs, and as the means of a study."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from analysis.costs import COSTS, CostAxis, target_metric
from analysis.figures.panel import Panel, label_edges
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.style import MOST_LINES, VERMILION, characters_in, ink, line_look, wrapped
from analysis.figures.ticks import count_ticks, is_constant, known, log_if_wide
from analysis.folders import Json
from analysis.quantities import capitalised
from analysis.runs.reader import Run, load_run
from analysis.studies.comparison import Comparison
from analysis.studies.curves import mean_curve
from analysis.studies.frame import at_every_value, factors, in_order, names_by

_WIDEST_MAJORITY_SPREAD = 0.05
# Curves that lie this close, as a share of the axis, look the same.
_SAME_CURVE = 0.03
_ROOM_FOR_BANDS = 0.25
_MOST_PANELS, _PANELS_ACROSS = 12, 3


def accuracy_curves(run: Run) -> Iterator[Drawing]:
    rounds, learning = run.rounds, run.summary.get("learning", {})
    target, majority = learning.get("target_accuracy"), learning.get("majority_accuracy")

    def paint(cost: CostAxis, sheet: Sheet) -> None:
        panel, x, test = sheet.panel(), rounds[cost.column].astype(float), rounds["test_accuracy"]
        panel.line("test", x, test, zorder=3)
        if (validation := rounds["validation_accuracy"]).notna().any():
            panel.line("validation", x, validation, 1, marker="")
        kept = rounds["model_kept"].eq(True)
        look = {"color": VERMILION, "markersize": 6, "zorder": 4}
        panel.points("no update counted", x[kept], test[kept], "x", **look)
        _mark_majority(panel, [majority])
        if target is not None and target_metric(target, majority) == "balanced_accuracy":
            panel.line("test, balanced", x, rounds["test_balanced_accuracy"], 2, marker="")
            panel.level("target in balanced accuracy", target, color=ink(), linestyle=":")
        panel.set(ylabel="Accuracy")
        _cost_axis(panel, cost, [x.max()])

    paid = {cost: rounds[cost.column] for cost in COSTS if rounds[cost.column].sum()}
    return _by_cost(paid, lambda cost: f"Accuracy against {cost.words}.", paint)


def overlaid_accuracy_curves(runs: Mapping[str, Run]) -> Iterator[Drawing]:
    trained = {name: run.rounds for name, run in runs.items() if len(run.rounds)}
    totals = {cost: [rounds[cost.column].max() for rounds in trained.values()] for cost in COSTS}

    def paint(cost: CostAxis, sheet: Sheet) -> None:
        panel = sheet.panel()
        for index, (name, rounds) in enumerate(trained.items()):
            _draw_curve(panel, name, rounds[cost.column], rounds["test_accuracy"], index)
        learnings = (run.summary.get("learning", {}) for run in runs.values())
        _mark_majority(panel, [each.get("majority_accuracy") for each in learnings])
        panel.set(ylabel="Test accuracy")
        _cost_axis(panel, cost, totals[cost])

    paid = {cost: each for cost, each in totals.items() if sum(each) > 0}  # NaN if uncounted
    return _by_cost(paid, lambda cost: f"Test accuracy against {cost.words}.", paint)


def study_curves(comparison: Comparison) -> Iterator[Drawing]:
    """Each value of the setting across a paper's table has a panel, and the others make lines."""
    runs, across = comparison.runs, comparison.across
    if "test_accuracy" not in runs:
        return
    trained = at_every_value(in_order(runs[runs["test_accuracy"].notna()]), across)
    places = names_by(trained, [across] if across else [])
    lines = names_by(trained, [key for key in factors(runs) if key != across])
    if trained.empty or places.nunique() > _MOST_PANELS or lines.nunique() > MOST_LINES:
        return
    summaries = {folder: _curves(folder) for folder in set(trained["folder"])}
    groups = {
        (str(place), str(line)): [summaries[folder] for folder in folders]
        for (place, line), folders in trained["folder"].groupby([places, lines], sort=False)
    }
    balanced = all(each.get("target_metric") == "balanced_accuracy" for each in summaries.values())
    metric = "balanced_accuracy" if balanced else "accuracy"
    label = f"Test {metric.replace('_', ' ')}"

    def paint(cost: CostAxis, sheet: Sheet) -> None:
        panels = dict(zip(places.unique(), _grid(sheet, places.nunique()), strict=True))
        label_edges(list(panels.values()), capitalised(cost.heading), label)
        # Many bands are fainter, so that the lines still show where all overlap.
        alpha, ends = min(0.18, 0.55 / lines.nunique()), []
        for index, line in enumerate(lines.unique()):
            for place in places[lines == line].unique():
                curve = mean_curve(groups[place, line], cost, comparison.confidence, metric)
                look = {"color": line_look(index)["color"], "alpha": alpha}
                panels[place].band("", curve.index, curve["low"], curve["high"], **look)
                _draw_curve(panels[place], line, curve.index, curve["value"], index)
                ends.append(curve.index[-1])
        for place, panel in panels.items():
            if across:
                panel.set(title=wrapped(place, characters_in(1.15 * panel.inches), 2))
            if not balanced:
                majority = trained["majority_accuracy"][places == place].groupby(lines).mean()
                _mark_majority(panel, list(majority))
        _cut_wide_bands(list(panels.values()))
        _cost_axis(panel, cost, ends)

    def caption(cost: CostAxis) -> str:
        text = f"Mean {label.lower()} against {cost.words}, with pointwise {comparison.level} "
        if all(any(cost.by_round(run)[-1] for run in each) for each in groups.values()):
            return f"{text}bands."
        return f"{text}bands. A level line is the final score of a method without this cost."

    totals = {cost: np.concatenate([*map(cost.by_round, summaries.values())]) for cost in COSTS}
    paid = {cost: each for cost, each in totals.items() if each.sum() > 0}  # NaN if uncounted
    yield from _by_cost(paid, caption, paint)


def _curves(folder: str) -> Json:
    """Only this part of each summary is kept, since a study may have thousands."""
    learning = load_run(folder).summary["learning"]
    return {key: each for key, each in learning.items() if "_by_round" in key or "target" in key}


def _by_cost(
    paid: Mapping[CostAxis, ArrayLike],
    caption: Callable[[CostAxis], str],
    paint: Callable[[CostAxis, Sheet], None],
) -> Iterator[Drawing]:
    """A figure for each cost. It is dull if its totals only rescale an earlier cost's."""
    shapes = {
        cost: np.asarray(each, dtype=float) / known(each).max() for cost, each in paid.items()
    }
    copies: dict[CostAxis, list[str]] = {}
    for cost, shape in shapes.items():
        if alike := [each for each in copies if np.allclose(shape, shapes[each], 0, _SAME_CURVE)]:
            copies[alike[0]].append(cost.words)
        else:
            copies[cost] = []
    for cost, shape in shapes.items():
        text = caption(cost)
        if others := copies.get(cost):
            listed = " and ".join(filter(None, [", ".join(others[:-1]), others[-1]]))
            text += f" It looks the same against {listed}."
        # Key that is all made before the first round is a cost that never grows.
        dull = cost not in copies or (cost != COSTS[0] and is_constant(shape))
        yield Drawing(f"accuracy_by_{cost.name}", text, partial(paint, cost), dull)


def _grid(sheet: Sheet, count: int) -> list[Panel]:
    columns = min(count, 2 if count == 4 else _PANELS_ACROSS)
    if sheet.is_narrow:
        columns = 1 if count <= _PANELS_ACROSS else 2
    mosaic = np.reshape([*range(count), *[-1] * (-count % columns)], (-1, columns))
    height = sheet.plot_height() if count == 1 else 0.6 + sheet.plot_height(2.3) * len(mosaic)
    return sheet.panels(mosaic.tolist(), height, sharex=True, sharey=True)


def _draw_curve(panel: Panel, name: str, costs: ArrayLike, scores: ArrayLike, index: int) -> None:
    """One of several curves. A baseline that never pays this cost is level at its last accuracy."""
    x, y = np.asarray(costs, dtype=float), np.asarray(scores, dtype=float)
    look = line_look(index, len(x), sparse=True)
    if x.any():
        panel.line(name, x, y, index, **look)
    else:
        panel.level(name, y[-1], color=look["color"], linestyle=look["linestyle"])


def _mark_majority(panel: Panel, accuracies: Sequence[float | None]) -> None:
    """The score of always naming the commonest class, unless the runs differ too much in it."""
    scores = known(np.array(accuracies, dtype=float))
    if scores.size and np.ptp(scores) <= _WIDEST_MAJORITY_SPREAD:
        panel.level("majority class", float(scores.mean()))


def _cut_wide_bands(panels: Sequence[Panel]) -> None:
    """Those from few seeds would otherwise flatten the lines."""
    drawn = known(np.concatenate([line.get_ydata() for each in panels for line in each.axes.lines]))
    if drawn.size and (reach := _ROOM_FOR_BANDS * np.ptp(drawn)):
        low, high = panels[0].axes.get_ylim()
        panels[0].set(ylim=(max(low, drawn.min() - reach), min(high, drawn.max() + reach)))


def _cost_axis(panel: Panel, cost: CostAxis, totals: ArrayLike) -> None:
    """It is logarithmic if the runs' total costs differ widely."""
    spent = np.asarray(totals, dtype=float)
    if not log_if_wide(panel.x, spent[spent > 0], margin=1):
        panel.set(xlim=(0, spent.max() * 1.03 or 1))
        if cost.name != "time":
            count_ticks(panel.x)
    panel.set(xlabel=capitalised(cost.heading), ylim=np.clip(panel.axes.get_ylim(), -0.01, 1.01))
