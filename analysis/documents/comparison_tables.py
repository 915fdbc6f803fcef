"""The tables of a comparison: what is missing, a paper's tables, and each metric's tests."""

import math
from collections.abc import Iterator

import pandas as pd

from analysis.documents.numbers import NOTHING, interval_text
from analysis.documents.paper_tables import paper_tables
from analysis.documents.run_tables import BALANCED_TARGET, classes_text
from analysis.documents.text_tables import TextTable
from analysis.runs.reader import load_run
from analysis.studies.comparison import Comparison

_MOST_FAILURES_LISTED = 20
_MOST_CLASS_LISTS = 3
_OTHER_SAMPLES = "†"


def comparison_tables(comparison: Comparison) -> Iterator[TextTable]:
    yield from summary_tables(comparison)
    yield from metric_tables(comparison)


def summary_tables(comparison: Comparison) -> Iterator[TextTable]:
    yield from _shortfalls(comparison)
    yield from paper_tables(comparison)


def metric_tables(comparison: Comparison) -> Iterator[TextTable]:
    return (_metric_table(label, rows, comparison) for _, label, rows in comparison.by_metric())


def comparison_notes(comparison: Comparison) -> Iterator[str]:
    """What a reader must know: the runs' notes, the classes, and how the target was measured."""
    yield from comparison.notes
    runs = comparison.runs
    if "target_metric" not in runs or "folder" not in runs:
        return
    firsts = runs.dropna(subset="target_metric").drop_duplicates("group")["folder"]
    classes = dict.fromkeys(classes_text(load_run(each).summary["learning"]) for each in firsts)
    shown = [text for text in classes if text]
    yield from shown[:_MOST_CLASS_LISTS]
    if len(shown) > _MOST_CLASS_LISTS:
        yield f"The groups have {len(shown):,} different lists of classes in all."
    balanced, trained = runs["target_metric"].eq("balanced_accuracy"), runs["target_metric"].notna()
    if balanced.any():
        some = f" This holds for {balanced.sum():,} of the {trained.sum():,} runs."
        yield BALANCED_TARGET + (some if balanced.sum() < trained.sum() else "")


def _shortfalls(comparison: Comparison) -> Iterator[TextTable]:
    groups, runs = comparison.table.drop_duplicates("group"), comparison.runs
    if len(short := groups[groups["failed"] + groups["pending"] > 0]):
        yield TextTable(
            "Groups with missing runs",
            ["group", "planned", "failed", "pending"],
            short[["group", "runs", "failed", "pending"]].astype(str).to_numpy().tolist(),
            "Means cover the finished runs only. A failed run never reached the target.",
        )
    if len(failed := runs[runs["status"] == "failed"]):
        rows = failed[["group", "seed", "error"]].astype(str).to_numpy().tolist()
        table = TextTable("Failed runs", ["group", "seed", "cause"], rows, records=len(rows))
        yield table.head(_MOST_FAILURES_LISTED)


def _metric_table(title: str, rows: pd.DataFrame, comparison: Comparison) -> TextTable:
    is_cost = rows["statistic"].iloc[0] == "median"
    baselines = rows["baseline"].dropna().unique()
    header = ["group", "reached" if is_cost else "seeds", "median" if is_cost else "mean"]
    note = f"Brackets hold {comparison.level} intervals."
    if not (rows["low"] < rows["high"]).any():
        note = f"The seeds are too few, or too alike, for {comparison.level} intervals."
    if len(baselines):
        header += ["ratio" if is_cost else "difference", "p (Holm)"]
        against = baselines[0] if len(baselines) == 1 else "the baseline with the same settings"
        note += f" {header[-2].capitalize()}s are seed by seed, against {against}."
        if rows["same_test_samples"].eq(False).any():
            note += (
                f" {_OTHER_SAMPLES} This group and its baseline were scored on different test"
                " samples, so the change includes that of the samples."
            )
    cells = []
    for row in rows.to_dict("records"):
        change = interval_text(
            row["change"], row["change_low"], row["change_high"], "∞", "" if is_cost else "+"
        )
        if row["group"] in baselines:
            change = "baseline"
        elif 0 < row["shared_seeds"] < row["n"]:
            change += f" ({row['shared_seeds']} shared)"
        if row["same_test_samples"] is False:
            change += f" {_OTHER_SAMPLES}"
        count = f"{row['reached']:.0f} of {row['n']}" if is_cost else str(row["n"])
        value = interval_text(row["value"], row["low"], row["high"], "never")
        if not is_cost and row["n"] > 1 and math.isfinite(row["value"]) and math.isnan(row["low"]):
            value += " in every seed"
        cells.append([row["group"], count, value, change, _p_text(row["p_holm"])][: len(header)])
    if len(baselines) and comparison.across:
        title += ", against the baseline"
    return TextTable(title, header, cells, note)


def _p_text(p: float) -> str:
    if math.isnan(p):
        return NOTHING
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
