"""What each client was doing and when, and the key that its masks drew on."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from analysis.figures.panel import MOST_NAMED_ROWS, Panel, rows_height
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.style import BLUE, COLOURS, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION, ink
from analysis.figures.ticks import count_ticks
from analysis.runs.outages import outages
from analysis.runs.reader import Run

# Each phase lasts from its own column to the next one's, or to the end of work that stopped early.
_PHASES = {
    "download": ("download_start_s", GREEN),
    "training": ("train_start_s", SKY),
    "regional rounds": ("regional_start_s", GREY),
    "queueing": ("upload_request_s", ORANGE),
    "waiting for key": ("key_start_s", PURPLE),
    "upload": ("upload_start_s", BLUE),
}
# With masks nobody queues for memories: the server waits until it can fix the round's clients.
_PRIVATE_NAMES = {"queueing": "waiting for others"}
_CLOSE_UP_ROUNDS = 3
_MOST_ROUND_MARKS = 60
_STRIP_INCHES = 1.0
_AXIS_INCHES = 0.5


def timeline(run: Run) -> Iterator[Drawing]:
    if len(run.clients):
        dull = not run.rounds["total_classical_bits"].any()
        yield Drawing(
            "timeline", "What each client was doing, and when.", partial(_paint, run), dull
        )


def _paint(run: Run, sheet: Sheet) -> None:
    work, names = _work_and_rows(run)
    ends, blocks = run.rounds["end_s"], run.table("keys").dropna(subset="error_z")
    spans, height = outages(run, ends.max()), rows_height(len(names))

    def draw_rounds(panel: Panel, shown: "pd.Series[float]") -> None:
        panel.row_axis(names)
        panel.axes.grid(visible=False)
        # Under a deadline, a round does not start until there is key for it.
        held = run.rounds["start_s"].where(run.rounds["key_wait_s"] > 0)
        top = len(names) + 0.5
        panel.boxes("waiting for key", ends.shift(fill_value=0), held, 0.5, top, facecolor=PURPLE)
        starts = work["download_start_s"].fillna(work["train_start_s"])
        _draw_work(panel, work[starts < shown.max()], names)
        panel.time_axis(shown.max(), spans)
        if len(shown) <= _MOST_ROUND_MARKS:
            panel.named("end of a round", panel.axes.vlines(shown, 0, top, ink(), linewidth=0.4))

    if len(blocks) and len(ends) <= _MOST_ROUND_MARKS and sheet.allows(3):
        heights = [height - _AXIS_INCHES, _STRIP_INCHES, _STRIP_INCHES]
        first, cause, effect = sheet.panels(
            [[0], [1], [2]], sum(heights) + _AXIS_INCHES, height_ratios=heights, sharex=True
        )
        draw_rounds(first, ends)
        _draw_blocks(cause, blocks)
        _draw_accuracy(effect, run)
        for panel in (cause, effect):
            panel.time_axis(ends.max(), spans)
        for panel in (first, cause):
            panel.set(xlabel="")
    elif len(ends) > 2 * _CLOSE_UP_ROUNDS and sheet.allows(2):
        close_up, whole = sheet.panels([[0], [1]], 2 * height + 0.2)
        close_up.set(title=f"Rounds 1 to {_CLOSE_UP_ROUNDS}")
        whole.set(title="All rounds")
        draw_rounds(close_up, ends[:_CLOSE_UP_ROUNDS])
        draw_rounds(whole, ends)
    else:
        draw_rounds(sheet.panel(height + 0.2), ends)


def _draw_blocks(panel: Panel, blocks: pd.DataFrame) -> None:
    """When key came, and from how noisy pairs: drift and outages both show here."""
    times, errors = blocks["time_s"], 100 * (blocks["error_x"] + blocks["error_z"]) / 2
    made = blocks["event"] == "made"
    panel.points("block of key", times[made], errors[made], "o", ms=2.5, color=PURPLE)
    panel.points("block discarded", times[~made], errors[~made], "v", ms=4, color=VERMILION)
    panel.set(ylabel="Errors in\nraw key (%)", ylim=(0, 1.15 * panel.axes.get_ylim()[1]))


def _draw_accuracy(panel: Panel, run: Run) -> None:
    accuracy = run.rounds["test_accuracy"]
    panel.axes.step(run.rounds["end_s"], accuracy, color=BLUE, where="post")
    panel.set(ylabel="Test\naccuracy", ylim=(0, 1))
    if epsilon := (run.summary.get("learning") or {}).get("epsilon"):
        outcome = f"{accuracy.iloc[-1]:.2f} at ε = {epsilon:.3g}"
        panel.axes.text(0.99, 0.08, outcome, ha="right", transform=panel.axes.transAxes)


def _work_and_rows(run: Run) -> tuple[pd.DataFrame, list[str]]:
    """With regions, each has a row above its clients, and every regional round shows."""
    if not (regions := run.network.get("regions")):
        return run.clients, list(run.clients["client"].unique())
    work = run.table("exchanges")
    of_region = work["regional_round"].isna()
    work = work.assign(
        client=work["from"].mask(of_region, "region " + work["from"]),
        regional_start_s=work["train_start_s"].where(of_region),
        train_start_s=work["train_start_s"].mask(of_region),
    )
    return work, [name for node, own in regions.items() for name in (f"region {node}", *own)]


def _draw_work(panel: Panel, work: pd.DataFrame, names: list[str]) -> None:
    rows = pd.Index(names).get_indexer(pd.Index(work["client"])) + 1
    renamed = _PRIVATE_NAMES if work["key_wait_s"].notna().any() else {}
    work = work.assign(key_start_s=work["upload_start_s"] - work["key_wait_s"])
    columns = [*(column for column, _ in _PHASES.values()), "end_s"]
    moments = work.reindex(columns=columns).bfill(axis=1).to_numpy().T
    for index, (phase, (_, colour)) in enumerate(_PHASES.items()):
        panel.bars(renamed.get(phase, phase), rows, moments[index], moments[index + 1], colour)
    lost = work["status"].isin(["late", "failed"]).to_numpy()
    size = 4.5 if len(names) <= MOST_NAMED_ROWS else 1
    panel.points(
        "late or failed", moments[-1, lost], rows[lost], "x", color=ink(), ms=size, zorder=3
    )


def key_stores(run: Run) -> Iterator[Drawing]:
    if len(keys := run.table("keys")):
        caption = "The key that each pair of clients holds. Blocks add to it, and masks use it up."
        yield Drawing("key_stores", caption, partial(_paint_stores, run, keys))


def _paint_stores(run: Run, keys: pd.DataFrame, sheet: Sheet) -> None:
    panel, end_s = sheet.panel(), max(keys["time_s"].max(), run.rounds["end_s"].max())
    # The corners of each store's staircase, from empty at time zero.
    stores = {
        str(name): (
            np.repeat([0, *changes["time_s"], end_s], 2)[1:-1],
            np.repeat([0, *changes["stored_bits"]], 2),
        )
        for name, changes in keys.groupby(keys["from"] + " – " + keys["to"], sort=False)
    }
    if len(stores) <= len(COLOURS):
        for index, (name, (times, bits)) in enumerate(stores.items()):
            panel.line(name, times, bits, index, marker="")
    else:
        lines = LineCollection([*map(np.column_stack, stores.values())], rasterized=True)
        lines.set(color=BLUE, alpha=0.3, linewidth=0.6)
        panel.named(f"each of {len(stores):,} stores", panel.axes.add_collection(lines))
        # The store that holds least over the run is the one that rounds wait for.
        lowest = min(stores, key=lambda name: np.trapezoid(*stores[name][::-1]))
        panel.line(f"the emptiest: {lowest}", *stores[lowest], color=VERMILION, marker="")
    lost = keys[keys["event"] == "discarded"]
    panel.points("block discarded", lost["time_s"], lost["stored_bits"], "x", color=ink(), ms=4)
    panel.time_axis(end_s, outages(run, end_s))
    panel.set(ylabel="Stored key (bits)", ylim=(0, 1.05 * keys["stored_bits"].max() or 1))
    count_ticks(panel.y)
