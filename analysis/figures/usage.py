"""How busy the links and memories were, and where pairs were lost to cutoffs."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from analysis.figures.panel import MOST_NAMED_ROWS, rows_height
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.style import colour_map
from analysis.figures.ticks import count_ticks
from analysis.runs.reader import Run

_NAME_WIDTH = 30


def usage(run: Run) -> Iterator[Drawing]:
    links, nodes, dull = run.table("links"), run.table("nodes"), run.steps.empty
    if len(links):
        what = "Each link's attempts, as a share of the most that its source and memories allow"
        yield Drawing("link_load", *_by_time(links, "link", links["load"], "Load", what), dull)
    if len(nodes):
        shares = nodes["memories_in_use"] / nodes["memories"]
        named = nodes.assign(node=nodes["node"] + " (" + nodes["memories"].astype(str) + ")")
        what = "The share of each node's memories, whose number is in parentheses, in use"
        label = "Share of memories in use"
        yield Drawing("memories", *_by_time(named, "node", shares, label, what), dull)
    lost = nodes.groupby("node", sort=False)["expired_pairs"].sum()
    if len(lost := lost[lost > 0]):
        what = f"Pairs that were dropped for their wait or their age: {lost.sum():,} in all."
        paint = partial(_paint_expired, _largest(lost))
        yield Drawing("expired_pairs", what + _left_out(lost, "node"), paint, dull)


def _paint_expired(lost: "pd.Series[float]", sheet: Sheet) -> None:
    panel = sheet.panel(rows_height(len(lost)))
    panel.row_axis(list(lost.index), width=min(_NAME_WIDTH, sheet.characters // 2))
    panel.bars("", np.arange(len(lost)) + 1, 0, lost)
    panel.set(xlabel="Pairs lost to cutoffs", xlim=(0, 1.03 * lost.max()))
    count_ticks(panel.x)


def _by_time(
    table: pd.DataFrame, subject: str, shares: "pd.Series[float]", label: str, what: str
) -> tuple[str, Callable[[Sheet], None]]:
    """The caption and the painting of a heat map of the shares, beside each subject's mean."""
    ends = table["time_s"]
    totals = (shares * table["interval_s"]).groupby(table[subject], sort=False).sum()
    means = _largest(totals) / ends.max()

    def paint(sheet: Sheet) -> None:
        # Intervals in which all was idle have no rows, so the starts are edges too.
        edges = np.unique(np.round([0, *ends, *(ends - table["interval_s"])], 9))
        rows = means.index.get_indexer(pd.Index(table[subject]))
        cells = np.zeros((len(means), len(edges) - 1))
        shown = rows >= 0
        cells[rows[shown], edges.searchsorted(ends[shown].round(9)) - 1] = shares[shown]
        width = min(_NAME_WIDTH, sheet.characters // 3)
        lines = 2 if sheet.is_narrow and means.index.str.len().max() > width else 1
        height = rows_height(len(means), lines) + 0.5
        left, right = sheet.panels([[0, 1]], height, sharey=True, width_ratios=(4, 1))
        places = np.arange(len(means) + 1) + 0.5
        mesh = left.axes.pcolormesh(edges, places, np.ma.masked_equal(cells, 0), vmin=0)
        mesh.set(cmap=colour_map().reversed(), rasterized=True)
        left.axes.figure.colorbar(
            mesh, label=label, location="top", shrink=0.8, aspect=30, pad=0.02
        )
        left.time_axis(ends.max())
        left.row_axis(list(means.index), width=width, lines=lines)
        left.axes.grid(visible=False)
        right.bars("", places[1:] - 0.5, 0, means)
        right.set(xlabel="Mean", xlim=(0, min(1.05 * means.max(), 1) or 1))
        right.axes.locator_params(axis="x", nbins=2, prune="lower" if sheet.is_narrow else None)
        right.y.set_tick_params(length=0, labelleft=False, gridOn=False)

    return f"{what}. White is idle.{_left_out(totals, subject)}", paint


def _largest(values: "pd.Series[float]") -> "pd.Series[float]":
    """In their own order if all can be named, and otherwise the largest first."""
    return values if len(values) <= MOST_NAMED_ROWS else values.nlargest(MOST_NAMED_ROWS)


def _left_out(values: "pd.Series[float]", noun: str) -> str:
    words = f" These are the top {MOST_NAMED_ROWS} of {len(values):,} {noun}s."
    return words if len(values) > MOST_NAMED_ROWS else ""
