"""Round by round: how much each client counted, and what the algorithms chose for themselves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap

from analysis.figures import style
from analysis.figures.panel import MOST_NAMED_ROWS, rows_height
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.ticks import count_ticks
from analysis.runs.reader import Run

_MOST_CHURN = 0.15
# On an axis from 0 to 1, a smaller change looks constant.
_FLAT_BETA = 0.03
_STATUS_COLOURS = {
    "aggregated": style.BLUE,
    "busy": style.SKY,
    "late": style.ORANGE,
    "failed": style.VERMILION,
    "dropped": style.PURPLE,
    "idle": style.PALE,
}
_UPDATE_ERRORS = {
    "in all": "update_error",
    "compression": "update_compression_error",
    "channel": "update_channel_error",
}
_BLOCK_SETTINGS = {"learning_rate": "Learning rate", "perturbation": "Perturbation"}


def update_errors(run: Run) -> Iterator[Drawing]:
    if (largest := run.rounds[list(_UPDATE_ERRORS.values())].max().max()) > 0:
        caption = (
            "The error in a decoded update. Compression is what perfect pairs would leave, and the "
            "channel is what the pairs' noise adds. Their squares about add up."
        )
        paint = partial(_paint_rounds, run, _UPDATE_ERRORS, "Error / length of the update", largest)
        yield Drawing("update_error", caption, paint)


def beta_by_round(run: Run) -> Iterator[Drawing]:
    if len(betas := run.rounds["beta"].dropna()):
        caption = "The geometry gain that the aggregator used in each round."
        paint = partial(_paint_rounds, run, {"": "beta"}, "Geometry gain β", max(betas.max(), 1))
        yield Drawing("beta", caption, paint, dull=np.ptp(betas) < _FLAT_BETA)


def _paint_rounds(run: Run, columns: dict[str, str], label: str, top: float, sheet: Sheet) -> None:
    panel = sheet.panel()
    for index, (name, column) in enumerate(columns.items()):
        panel.line(name, run.rounds["round"], run.rounds[column], index)
    panel.set(ylabel=label, ylim=(-0.03 * top, 1.06 * top))
    panel.round_axis(0, len(run.rounds) * 1.03)


def trust_weights(run: Run) -> Iterator[Drawing]:
    is_federated = run.summary.get("learning", {}).get("mode", "federated") == "federated"
    if is_federated and run.clients["weight"].notna().any():
        weights = _by_client(run, "weight").fillna(0)
        caption = "Each client's trust weight. White means that no update counted."
        dull = not np.ptp(weights.to_numpy(), axis=0).round(6).any()
        yield Drawing("weights", caption, partial(_paint_weights, weights), dull)


def _paint_weights(weights: pd.DataFrame, sheet: Sheet) -> None:
    names, edges = list(weights.columns), np.arange(len(weights) + 1) + 0.5
    # A stack turns into confetti if the clients take turns.
    changes = np.diff(weights.to_numpy() > 0, axis=0).sum()
    if len(names) <= len(style.COLOURS) and changes <= _MOST_CHURN * weights.size:
        panel = sheet.panel()
        for index, (name, top) in enumerate(weights.cumsum(axis=1).items()):
            layer = panel.axes.stairs(top, edges, baseline=top - weights[name], fill=True)
            layer.set(facecolor=style.line_look(index)["color"], edgecolor="white", linewidth=0.5)
            panel.named(str(name), layer)
        panel.set(ylim=(0, 1), ylabel="Weight in the aggregate")
    else:
        panel = sheet.panel(max(rows_height(len(names)), 2.4))
        scale = {"vmin": 0, "vmax": weights.to_numpy().max() or 1}
        image = panel.cells(
            weights.where(weights > 0).T, cmap=style.colour_map().reversed(), **scale
        )
        panel.axes.figure.colorbar(image, label="Weight in the aggregate")
        panel.row_axis(names)
    if not weights.any(axis=None):
        panel.note("no update counted")
    panel.round_axis(edges[0], edges[-1])
    panel.axes.grid(visible=False)


def participation(run: Run) -> Iterator[Drawing]:
    if kinds := run.clients["status"].nunique():
        caption = (
            "What became of each client's rounds, and the last model's accuracy on its samples."
        )
        yield Drawing("participation", caption, partial(_paint_participation, run), dull=kinds == 1)


def _paint_participation(run: Run, sheet: Sheet) -> None:
    accuracies = _by_client(run, "test_accuracy").iloc[-1]
    shares = pd.crosstab(run.clients["client"], run.clients["status"], normalize="index")
    shares = shares.reindex(index=accuracies.index, columns=list(_STATUS_COLOURS), fill_value=0)
    if many := len(shares) > MOST_NAMED_ROWS:
        shares = shares.sort_values("aggregated", ascending=False, kind="stable")
    rows, ends = np.arange(len(shares)) + 1, shares.cumsum(axis=1)
    left, right = sheet.panels([[0, 1]], rows_height(len(shares)) + 0.2, sharey=True)
    left.row_axis(list(shares.index), "Clients, by participation")
    for status, colour in _STATUS_COLOURS.items():
        left.bars(status, rows, ends[status] - shares[status], ends[status], colour)
    right.points(
        "", accuracies[shares.index], rows, "o", color=style.ink(), ms=1.5 if many else 4.5
    )
    if pd.notna(overall := run.rounds["test_accuracy"].iloc[-1]):
        right.level("all test samples", overall, upright=True)
    gap = "\n" if sheet.is_narrow else " "
    left.set(xlim=(0, 1), xlabel=f"Share of{gap}the rounds")
    right.set(xlim=(-0.03, 1.03), xlabel=f"Final test{gap}accuracy")
    right.y.set_tick_params(length=0, labelleft=False)


def _by_client(run: Run, column: str) -> pd.DataFrame:
    """A column of the clients table, with a row per round and the clients in their own order."""
    wide = run.clients.pivot(index="round", columns="client", values=column)
    return wide.reindex(columns=run.clients["client"].unique())


def controller_choices(run: Run) -> Iterator[Drawing]:
    blocks = run.table("blocks")
    if blocks["chosen"].notna().any() and blocks["block"].max() > 1:
        caption = "The settings of each block, averaged over clients, and which block was uploaded."
        yield Drawing("controller", caption, partial(_paint_choices, blocks, len(run.rounds)))


def _paint_choices(blocks: pd.DataFrame, rounds: int, sheet: Sheet) -> None:
    count = int(blocks["block"].max())
    # The colour map's last yellow is too faint for a line.
    colours = style.colour_map()(np.linspace(0, 0.88, count))
    # Exact gradients have no perturbation.
    settings = [name for name in _BLOCK_SETTINGS if blocks[name].notna().any()]
    means = blocks.pivot_table([*settings, "chosen"], index="round", columns="block")
    rows = [[row] for row in range(len(settings) + 1)]
    *_, shares = panels = sheet.panels(rows, sheet.plot_height(1.8 * len(rows)), sharex=True)
    for panel, column in zip(panels, settings, strict=False):
        for block, values in means[column].items():
            panel.line("", means.index, values, color=colours[int(str(block)) - 1])
        panel.amount_axis(_BLOCK_SETTINGS[column], means[column])
    chosen = means["chosen"].reindex(range(1, rounds + 1)).astype(float).fillna(0)
    edges, layers = np.arange(rounds + 1) + 0.5, np.vstack([chosen, chosen.iloc[-1:]]).T
    shares.axes.stackplot(edges, layers, colors=colours, step="post", linewidth=0)
    shares.set(ylabel="Share of uploads", ylim=(0, 1))
    shares.round_axis(edges[0], edges[-1])
    scale = ScalarMappable(BoundaryNorm(np.arange(count + 1) + 0.5, count), ListedColormap(colours))
    figure, axes = shares.axes.figure, [panel.axes for panel in panels]
    bar = figure.colorbar(scale, ax=axes, label="Block of local training", aspect=35)
    count_ticks(bar.ax.yaxis)
    bar.minorticks_off()
    figure.align_ylabels(axes)
