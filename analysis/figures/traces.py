"""What flows and uploads delivered, against simulated time."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.figures.panel import Panel, label_edges
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.style import COLOURS, line_look
from analysis.figures.ticks import is_constant, known, log_if_wide
from analysis.metrics import heading
from analysis.quantities import capitalised
from analysis.runs.outages import events_of, outages
from analysis.runs.reader import Run

# The column and the caption of each figure with one panel.
_OF_FLOWS = {
    "fidelity": ("pair_fidelity", "The mean fidelity of each step's pairs"),
    "rate": ("rate_hz", "End-to-end pairs per second in each step"),
    "latency": ("latency_s", "The mean wait for a pair in each step"),
}
_OF_UPLOADS = {
    "upload_fidelity": ("pair_fidelity", "The mean fidelity of each upload's pairs"),
    "upload_latency": (
        "latency_s",
        "The time from each upload's request to its last correction bit",
    ),
}
# The title of each panel.
_PAULI_ERRORS = {"pauli_x": "X error", "pauli_y": "Y error", "pauli_z": "Z error"}
_ERROR_RATES = {"error_x": "Measured in X", "error_z": "Measured in Z"}
_MOST_LATENCY_POINTS = 500


def upload_traces(run: Run) -> Iterator[Drawing]:
    for name, (column, caption) in _OF_UPLOADS.items():
        if run.clients[column].notna().any():
            label = "upload latency (s)" if column == "latency_s" else heading(column)
            yield _trace(run, run.clients, name, column, label, caption)


def flow_traces(run: Run) -> Iterator[Drawing]:
    steps, states = run.steps, _flows_with(run, "ghz_fidelity")
    plural = "states" if len(states) == len(steps) else "pairs or states"
    for name, (column, caption) in _OF_FLOWS.items() if len(steps) else ():
        texts = [heading(column), caption]
        if len(states) and column != "pair_fidelity":
            texts = [
                each.replace("pairs", plural).replace("a pair", "a delivery") for each in texts
            ]
        yield _trace(run, steps, name, column, *texts)
    if len(states):
        caption = "The mean fidelity of each step's GHZ states"
        yield _trace(run, states, "ghz_fidelity", "ghz_fidelity", "GHZ fidelity", caption)


def _trace(
    run: Run, rows: pd.DataFrame, name: str, column: str, label: str, caption: str
) -> Drawing:
    def paint(sheet: Sheet) -> None:
        panel = sheet.panel()
        _draw_trace(panel, run, rows, column)
        _value_axis(panel, column, label, rows[column])

    dull = column == "latency_s" and is_constant(rows[column])
    return Drawing(name, f"{caption}.", paint, dull)


def pauli_errors(run: Run) -> Iterator[Drawing]:
    steps = _flows_with(run, "pauli_x")
    errors = steps[list(_PAULI_ERRORS)]

    def paint(sheet: Sheet) -> None:
        mosaic = [[0], [1], [2], [3]] if sheet.is_narrow else [[0, 1], [2, 3]]
        first, *others = sheet.panels(mosaic, 4.8 if sheet.is_narrow else 4.2, sharex=True)
        _draw_trace(first, run, steps, "pair_fidelity")
        first.set(title="No error (fidelity)")
        first.classical_limit("pair_fidelity", steps["pair_fidelity"])
        _draw_on_one_scale(others, run, steps, _PAULI_ERRORS)
        label_edges([first, *others], first.axes.get_xlabel(), "Probability")

    if len(steps):
        # The fidelity of a Werner pair says it all.
        is_werner = (errors.max(axis=1) - errors.min(axis=1)).max() <= 1e-9
        caption = "The four Bell-state probabilities of each step's pairs."
        yield Drawing("pauli_errors", caption, paint, dull=is_werner)


def key_rates(run: Run) -> Iterator[Drawing]:
    steps = _flows_with(run, "error_x")

    def paint(sheet: Sheet) -> None:
        mosaic = [[0], [1], [2]] if sheet.is_narrow else [[0, 1], [2, 2]]
        *bases, key = sheet.panels(mosaic, 4.2, sharex=True)
        _draw_on_one_scale(bases, run, steps, _ERROR_RATES)
        label_edges(bases, "", "Error rate")
        _draw_trace(key, run, steps, "key_rate_hz")
        key.amount_axis("Secret-key rate\n(bits/s)", steps["key_rate_hz"])

    if len(steps):
        caption = "Each step's error rates, and the secret-key rate in the limit of long keys."
        yield Drawing("key_rate", caption, paint)


def request_latency(run: Run) -> Iterator[Drawing]:
    ended = events_of(run, ["served", "unserved"], ["kind", "subject", "latency_s"])

    def paint(sheet: Sheet) -> None:
        panel, order = sheet.panel(), _in_route_order(run, run.steps["flow"])
        if (flows := ended["subject"].nunique()) > len(COLOURS):
            ended["subject"] = f"all {flows:,} flows"
        served = ended["latency_s"].where(ended["kind"] == "served")
        for place, (name, latencies) in enumerate(served.groupby(ended["subject"], sort=False)):
            index = order.index(name) if name in order and len(order) <= len(COLOURS) else place
            times = np.sort(latencies.dropna())
            ranks = np.linspace(0, len(times) - 1, min(len(times), _MOST_LATENCY_POINTS), dtype=int)
            x, y = np.append(times[:1], times[ranks]), np.append(0 * times[:1], ranks + 1)
            label = f"{name}: {len(times):,} of {len(latencies):,} served"
            panel.line(label, x, y / len(latencies), index, marker="", drawstyle="steps-post")
        panel.set(xlabel="Request latency (s)", ylabel="Share served by then", ylim=(0, 1.02))
        if not log_if_wide(panel.x, served):
            panel.axes.set_xlim(left=0)

    if len(ended):
        caption = "The time from a request's arrival to its last pair."
        yield Drawing("request_latency", f"{caption} Unserved ones keep a line below 1.", paint)


def overlaid_flow_traces(runs: Mapping[str, Run]) -> Iterator[Drawing]:
    """A line for each run: the rate of all its flows, and the means over all their pairs."""

    def paint(column: str, sheet: Sheet) -> None:
        panel, lines = sheet.panel(), []
        for index, (name, run) in enumerate(runs.items()):
            if len(steps := run.steps):
                times, pairs = steps["time_s"], steps["pairs"].where(steps[column].notna())
                means = (steps[column] * pairs).groupby(times).sum() / pairs.groupby(times).sum()
                lines.append(steps[column].groupby(times).sum() if column == "rate_hz" else means)
                _draw_steps(panel, name, lines[-1].index, lines[-1], index)
        values = pd.concat(lines)
        panel.time_axis(values.index.max())
        _value_axis(panel, column, heading(column), values)

    if any(len(run.steps) for run in runs.values()):
        for name, (column, caption) in _OF_FLOWS.items():
            yield Drawing(name, f"{caption}, over all flows.", partial(paint, column))


def _flows_with(run: Run, column: str) -> pd.DataFrame:
    """All the steps of those flows that have a value in `column` at some step."""
    return run.steps[run.steps.groupby("flow")[column].transform("count") > 0]


def _draw_on_one_scale(
    panels: list[Panel], run: Run, steps: pd.DataFrame, titles: Mapping[str, str]
) -> None:
    for panel, (column, title) in zip(panels, titles.items(), strict=True):
        _draw_trace(panel, run, steps, column)
        panel.set(title=title, ylim=(0, 1.08 * np.nanmax(steps[list(titles)]) or 0.01))


def _draw_trace(panel: Panel, run: Run, table: pd.DataFrame, column: str) -> None:
    """A line against time for each flow in some of a run's steps, or for each of its clients.

    If colours would run out, their median and spread take the place of the lines.
    """
    in_steps = "flow" in table
    subject, time = ("flow", "time_s") if in_steps else ("client", "end_s")
    draw = partial(_draw_steps, panel) if in_steps else panel.line
    if table[column].isna().all():
        panel.note("no pairs arrived")
    names = _in_route_order(run, (run.steps if in_steps else run.clients)[subject])
    if len(names) > len(COLOURS):
        moments = table.groupby("time_s" if in_steps else "round")
        times, values = moments[time].median(), moments[column]
        draw(f"median of {table[subject].nunique():,} {subject}s", times, values.median(), 0)
        look = {"color": line_look(0)["color"], "alpha": 0.25, "step": "pre" if in_steps else None}
        low, high = values.quantile(0.05), values.quantile(0.95)
        panel.band("5th to 95th percentile", times, low, high, **look)
    else:
        for index, name in enumerate(names):
            if len(rows := table[table[subject] == name]):
                shown = rows if in_steps else rows.dropna(subset=column)
                draw(name, shown[time], shown[column], index)
    end_s = (run.steps if in_steps else run.rounds)[time].max()
    panel.time_axis(end_s, outages(run, end_s))


def _in_route_order(run: Run, subjects: "pd.Series[str]") -> list[str]:
    """So that each has the same colour in every figure."""
    present = dict.fromkeys(subjects.unique())
    routes = (route["name"] for route in run.network["routes"] if route["name"] in present)
    return list(dict.fromkeys(routes) | present)


def _draw_steps(panel: Panel, name: str, ends: ArrayLike, values: ArrayLike, index: int) -> None:
    """Steps are stamped with their ends. The first is taken to be as long as the second."""
    x, y = np.asarray(ends, dtype=float), np.asarray(values, dtype=float)
    start = max(2 * x[0] - x[1], 0) if len(x) > 1 else 0
    panel.line(name, np.r_[start, x], np.r_[y[0], y], index, marker="", drawstyle="steps-pre")


def _value_axis(panel: Panel, column: str, label: str, values: ArrayLike) -> None:
    """Pair fidelity gets teleportation fidelity as a second axis."""
    panel.set(ylabel=capitalised(label))
    if column == "pair_fidelity":
        panel.classical_limit(column, values, words="pairs 1/2, teleportation 2/3")
        if not known(values).size:
            panel.set(ylim=(0.25, 1))
        scale = (lambda f: (2 * np.asarray(f) + 1) / 3, lambda f: (3 * np.asarray(f) - 1) / 2)
        panel.axes.secondary_yaxis("right", scale).set_ylabel("Teleportation fidelity")
    elif column == "ghz_fidelity":
        panel.classical_limit(column, values)
    else:
        panel.amount_axis(capitalised(label), values)
