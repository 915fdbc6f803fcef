"""A2G (arXiv:2512.03363) in its authors' set-up, and with noise in the parameters."""

from pathlib import Path

import numpy as np
import pandas as pd

from analysis.figures import style
from analysis.figures.sheet import Drawing, Sheet
from analysis.statistics import mean_interval, paired_difference
from benchmarks.claims.cells import plus_minus
from benchmarks.claims.studies import Store, curves, jitter, select
from benchmarks.experiments import table

SMALL, FULL = 0.05, 1
THEIR_ROUNDS = 20
LEAD_HEADER = ["Seeds", "β = 0.05", "β = 1", "Lead, last round", "Lead, best round"]


def lesions(store: Store, workbook: Path) -> str:
    runs = store.sweep("authors-lesions", overrides={"learning.data.file": str(workbook)})
    both = {name: _both_betas(runs, variant=name) for name in ("their gains", "no gains")}
    rows = [[name.capitalize(), *lead_cells(*pair)] for name, pair in both.items()]
    small, fedavg = both["their gains"][0], both["no gains"][1]
    best = [plus_minus(mean_interval(each.max(axis=1))) for each in (small, fedavg)]
    reached = [np.mean(each.max(axis=1) >= 43 / 63 - 1e-9) for each in (small, fedavg)]
    return (
        table(["Lesions", *LEAD_HEADER], rows)
        + f"\nThe best round averages {best[0]} for A2G with their gains and β = 0.05, and"
        + f" {best[1]} for FedAvg. It reaches the reported 43 of 63 in {reached[0]:.0%} of A2G's"
        + f" runs and in {reached[1]:.0%} of FedAvg's.\n"
    )


def wisconsin(store: Store) -> str:
    small, full = _both_betas(store.sweep("authors-wisconsin"))
    # Nothing in this set-up depends on the number of rounds, so a long run holds the short one.
    rows = [
        [f"{rounds} rounds", *lead_cells(small[:, :rounds], full[:, :rounds])]
        for rounds in (THEIR_ROUNDS, small.shape[1])
    ]
    return table(["Wisconsin", *LEAD_HEADER], rows)


def teleported(store: Store, figures: Path) -> str:
    noisy = _both_betas(store.sweep("authors-teleported"))
    exact = _both_betas(store.sweep("authors-wisconsin"))
    _draw({"exact": exact, "teleported": noisy}, figures)
    rows = [
        [
            f"β = {beta}",
            plus_minus(mean_interval(sent[:, -1])),
            plus_minus(paired_difference(sent[:, -1], clean[: len(sent), -1]), "+.3f"),
        ]
        for beta, sent, clean in zip((SMALL, FULL), noisy, exact, strict=True)
    ]
    return table([f"{len(noisy[0])} seeds", "Teleported", "Minus exact"], rows)


def copies(store: Store) -> str:
    runs = store.sweep("a2g-copies")
    uplinks: dict[str, object] = {"Exact": "classical"}
    uplinks |= {f"{count} copies": {"encoding": "phase", "copies": count} for count in (64, 8)}
    rules: dict[str, dict[str, object]] = {"FedAvg": {"variant": "fedavg"}}
    rules |= {f"β = {beta}": {"variant": "a2g", "beta": beta} for beta in (FULL, 0.3, SMALL)}
    rows = []
    for name, rule in rules.items():
        groups = [select(runs, uplink=uplink, **rule) for uplink in uplinks.values()]
        cells = [plus_minus(mean_interval(group["test_accuracy"])) for group in groups]
        rows.append([name, *cells, plus_minus(mean_interval(jitter(curves(groups[1]))))])
    return table([f"{runs['seed'].nunique()} seeds", *uplinks, "Jitter at 64 copies"], rows)


def _both_betas(runs: pd.DataFrame, **settings: object) -> tuple[np.ndarray, np.ndarray]:
    """The curves of test accuracy for β = 0.05 and for β = 1."""
    small, full = (curves(select(runs, beta=beta, **settings)) for beta in (SMALL, FULL))
    return small, full


def lead_cells(small: np.ndarray, full: np.ndarray) -> list[str]:
    return [
        str(len(small)),
        *(plus_minus(mean_interval(each[:, -1])) for each in (small, full)),
        plus_minus(paired_difference(small[:, -1], full[:, -1]), "+.3f"),
        plus_minus(paired_difference(small.max(axis=1), full.max(axis=1)), "+.3f"),
    ]


def _draw(uplinks: dict[str, tuple[np.ndarray, np.ndarray]], figures: Path) -> None:
    def paint(sheet: Sheet) -> None:
        panel = sheet.panel()
        for dash, (uplink, pair) in zip(("-", "--"), uplinks.items(), strict=True):
            for colour, beta, runs in zip(style.COLOURS, (SMALL, FULL), pair, strict=False):
                means = [mean_interval(column) for column in runs.T]
                rounds, name = range(1, len(means) + 1), f"β = {beta}, {uplink}"
                values = [mean.value for mean in means]
                panel.line(name, rounds, values, linestyle=dash, marker="", color=colour)
                lows, highs = [mean.low for mean in means], [mean.high for mean in means]
                panel.band("", rounds, lows, highs, color=colour, alpha=0.12)
        panel.axes.axvline(THEIR_ROUNDS, color=style.GREY, linestyle=":")
        panel.set(xlabel="Round", ylabel="Test accuracy")

    with style.paper_style():
        Drawing("a2g-authors", "Test accuracy by round.", paint).save(figures, ["png"])
