"""A paper's table: methods down, a setting or the metrics across, and the best in bold."""

import math
from collections.abc import Iterator
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from analysis.documents.numbers import NOTHING, interval_text
from analysis.documents.text_tables import TextTable
from analysis.metrics import more_is_better
from analysis.quantities import decimals_for, setting_label
from analysis.studies.comparison import Comparison
from analysis.studies.frame import at_every_value, factors, names_by, setting_text

EstimateRow = dict[Any, Any]

_WIDEST_RATIO_IN_LINE = 30


def paper_tables(comparison: Comparison) -> Iterator[TextTable]:
    """With a setting across, one table for each metric; otherwise one with the metrics across."""
    if across := comparison.across:
        for _, label, rows in comparison.by_metric():
            cells = _cells(at_every_value(rows, across), comparison)
            columns = cells[across].astype(object).map(setting_text)
            yield _table(label, setting_label(across), cells.assign(column=columns), comparison)
    elif factors(comparison.runs):
        parts = [
            _cells(rows, comparison).assign(column=label)
            for _, label, rows in comparison.by_metric()
        ]
        yield _table("Summary", "", pd.concat(parts), comparison)


def _cells(rows: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
    """The `rows` of one metric, with the `text` of each and the value that is `printed` there."""
    spread = rows["deviation"] if comparison.spread == "deviation" else rows["high"] - rows["value"]
    rows = rows.assign(spread=spread.where(rows["statistic"] == "mean"))
    # A metric's numbers line up, unless they differ so much in size that some would show as 0.
    sizes = rows["value"].abs().replace([0, math.inf], math.nan)
    records = rows.to_dict("records")
    decimals = [_decimals(records)] * len(rows)
    if sizes.max() > _WIDEST_RATIO_IN_LINE * sizes.min():
        decimals = [_decimals([row]) for row in records]
    texts = [_text(row, places, comparison) for row, places in zip(records, decimals, strict=True)]
    return rows.assign(text=texts, printed=list(map(round, rows["value"], decimals)))


def _decimals(rows: list[EstimateRow]) -> int:
    """Three digits, or four if the spread is small."""
    values = [row["value"] for row in rows]
    usual = median([row["spread"] for row in rows if not math.isnan(row["spread"])] or [math.nan])
    largest = max(filter(math.isfinite, map(abs, values)), default=0)
    return decimals_for([*values, usual], max(3 * usual, largest / 100) if usual else math.nan)


def _text(row: EstimateRow, decimals: int, comparison: Comparison) -> str:
    value, low, high, spread = row["value"], row["low"], row["high"], row["spread"]
    if math.isnan(value):
        return NOTHING
    text = "never" if math.isinf(value) else f"{value:z,.{decimals}f}"
    if row["statistic"] == "median":
        text = interval_text(value, low, high, "never") if comparison.spread == "interval" else text
        return text if row["reached"] == row["n"] else f"{text} ({row['reached']:.0f}/{row['n']})"
    if comparison.spread == "interval" and abs(high + low - 2 * value) > 10**-decimals / 2:
        # The interval was cut at the end of the metric's range.
        return f"{text} [{low:,.{decimals}f}, {high:,.{decimals}f}]"
    return text if math.isnan(spread) else f"{text} ± {spread:,.{decimals}f}"


def _table(title: str, across: str, cells: pd.DataFrame, comparison: Comparison) -> TextTable:
    keys = factors(comparison.runs)
    cells = cells.assign(method=names_by(cells, [key for key in keys if key != comparison.across]))
    methods, columns = list(cells["method"].unique()), list(cells["column"].unique())
    texts = cells.pivot(index="method", columns="column", values="text").loc[methods, columns]
    best = frozenset(
        (methods.index(method), 1 + columns.index(column))
        for column, rows in cells.groupby("column")
        for method in _best(rows)
    )
    return TextTable(
        title,
        ["method" if "variant" in keys else "group", *columns],
        texts.fillna(NOTHING).reset_index().to_numpy().tolist(),
        _note(cells, comparison, bool(best)),
        best,
        across,
        is_grid=True,
    )


def _best(column: pd.DataFrame) -> list[str]:
    """Those that print the best value, unless all do or the metric has no better direction."""
    more, printed = more_is_better(column["metric"].iloc[0]), column["printed"]
    finite = printed[np.isfinite(printed)]
    wins = printed == (finite.max() if more else finite.min())
    return [] if more is None or wins.all() else list(column["method"][wins])


def _note(cells: pd.DataFrame, comparison: Comparison, has_best: bool) -> str:
    counts = sorted(set(cells["n"]) - {0} or {0})
    seeds = f"{counts[0]} to {counts[-1]}" if counts[1:] else str(counts[0])
    over = f"over {seeds} seed{'' if seeds == '1' else 's'}"
    interval, is_cost = f"{comparison.level} interval", cells["statistic"] == "median"
    spread, bounds = f"half the {interval}", f", with their {interval}"
    if comparison.spread == "deviation":
        spread, bounds = "standard deviation", ""
    sentences = {
        f"Mean ± {spread} {over}." if counts[-1] > 1 else "One seed each.": not is_cost.all(),
        f"Costs to the target are medians {over}{bounds}.": is_cost.any(),
        "Parentheses say how many runs reached it, where some did not.": (
            (cells["reached"] < cells["n"]).any()
        ),
        "The groups were not all scored on the same test samples.": (
            cells["same_test_samples"].eq(False).any()
        ),
        "The best of each column is marked; its lead may be within the noise.": has_best,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
