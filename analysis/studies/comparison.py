"""Comparing groups of runs with each other, without dropping the runs that did badly."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal, get_args

from analysis.costs import COSTS_TO_TARGET
from analysis.folders import Json, RunFolderError
from analysis.inline import inline_html
from analysis.metrics import NOT_METRICS, metric_choices, metric_label, metric_range
from analysis.studies.frame import (
    Folders,
    factors,
    in_order,
    is_absent,
    load_study,
    setting_text,
    short_keys,
    with_numbers,
)
from analysis.studies.notes import condensed

if TYPE_CHECKING:
    import pandas as pd

Spread = Literal["deviation", "interval"]

_USUAL_METRICS = (
    *("test_accuracy", "fairness_gap", "pairs_to_target", "link_pairs_to_target"),
    *("time_to_target_s", "rate_hz", "pair_fidelity", "ghz_fidelity", "latency_s", "key_rate_hz"),
    "request_latency_s",
)


class ComparisonError(RunFolderError):
    """The runs cannot be compared as asked."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What `compare` gives. A notebook shows its tables and figures."""

    runs: "pd.DataFrame"
    """As `load_study` gives them."""
    table: "pd.DataFrame"
    """A row for each metric and group. Numeric settings run from small to large."""
    confidence: float
    across: str | None = None
    """The setting whose values head the columns of a paper's table, if not the metrics."""
    spread: Spread = "deviation"
    """What follows the ± in that table."""

    @property
    def notes(self) -> list[str]:
        """The runs' own notes: a line for each kind, with the groups that have it."""
        runs = self.runs[self.runs["status"] == "finished"].reindex(columns=["group", "notes"])
        return condensed([(name, text.splitlines()) for name, text in runs.fillna("").to_numpy()])

    @property
    def level(self) -> str:
        """Such as `95% confidence`."""
        return f"{self.confidence * 100:g}% confidence"

    def by_metric(self) -> Iterator[tuple[str, str, "pd.DataFrame"]]:
        """Each metric's name, its heading and its rows of `table`."""
        for metric, rows in self.table.groupby("metric", sort=False):
            yield str(metric), metric_label(str(metric), self.runs), rows

    def row(self, metric: str, group: str) -> "pd.Series":
        """The row of `table` for one metric and one group, by their names."""
        return self.table.set_index(["metric", "group"]).loc[[(metric, group)]].iloc[0]

    def _repr_html_(self) -> str | None:
        return inline_html(self)


def compare(
    source: "Folders | pd.DataFrame",
    metrics: Sequence[str] = (),
    *,
    baseline: str | None = None,
    confidence: float = 0.95,
    across: str | None = None,
    spread: Spread = "deviation",
) -> Comparison:
    """Estimate each metric in each group, and its paired change from the group's baseline.

    `source` is what `load_study` takes or gives. `baseline` is a group's name or a part of it,
    such as `fedavg` or `beta=1`: the settings that it leaves out stay those of each group.
    By default it is the first of the variants with the fewest settings, or else the first group.
    `confidence` is the level of the intervals. A paper's table has the values of the setting
    `across` as its columns, by default those of the last of several factors, and shows the
    `spread` over seeds as a standard `deviation` or a confidence `interval`.

    `metrics` names columns of `load_study`. By default they are the usual ones for such runs.

    Example:
        >>> import analysis, scenarios
        >>> study = {"base": "surfnet-a2g", "seeds": 2, "vary": {"learning.rounds": [1, 3]}}
        >>> comparison = analysis.compare(scenarios.sweep(study, "lengths", jobs=1), ["rounds"])
        >>> float(comparison.row("rounds", "rounds=3")["change"])
        2.0
    """
    import pandas as pd

    from analysis.statistics import holm

    if not 0.5 <= confidence < 1:
        raise ComparisonError(f"confidence is {confidence}; expected at least 0.5 and below 1")
    if spread not in get_args(Spread):
        raise ComparisonError(f"spread is {spread!r}; expected {' or '.join(get_args(Spread))}")
    runs = source if isinstance(source, pd.DataFrame) else load_study(source)
    _check_runs(runs)
    groups = {str(name): rows.set_index("seed") for name, rows in runs.groupby("group", sort=False)}
    keys = factors(runs)
    settings = {name: {key: rows[key].iloc[0] for key in keys} for name, rows in groups.items()}
    baselines = _baselines({name: _present(each) for name, each in settings.items()}, baseline)
    same = {name: _same_samples(groups[name], groups[other]) for name, other in baselines.items()}
    ordered = {name: groups[name] for name in in_order(runs)["group"].astype(str).unique()}
    table = pd.DataFrame(
        {
            "metric": metric,
            "group": name,
            **settings[name],
            **_estimate(rows, metric, confidence),
            "baseline": baselines.get(name),
            **_change(rows, groups.get(baselines.get(name, ""), rows[:0]), metric, confidence),
            "same_test_samples": same.get(name),
        }
        for metric in _chosen_metrics(runs, metrics)
        for name, rows in ordered.items()
    )
    table["p_holm"] = table.groupby("metric")["p"].transform(holm)
    return Comparison(
        runs=runs,
        table=with_numbers(table),
        confidence=confidence,
        across=_across(keys, across),
        spread=spread,
    )


def _across(keys: Sequence[str], wanted: str | None) -> str | None:
    if wanted is None:
        return keys[-1] if len(keys) > 1 else None
    matching = [key for key in keys if f".{key}".endswith(f".{wanted}")]
    if len(matching) != 1:
        varied = f"these runs differ in {', '.join(keys)}" if keys else "only the seed varies"
        raise ComparisonError(f"across is {wanted!r}; expected one varied setting, and {varied}")
    return matching[0]


def _same_samples(rows: "pd.DataFrame", baseline: "pd.DataFrame") -> bool | None:
    """Over the seeds that both groups were scored on; None if there are none."""
    if (digest := "test_samples_sha256") not in rows:
        return None
    ours, theirs = rows[digest].dropna().align(baseline[digest].dropna(), join="inner")
    return bool(ours.eq(theirs).all()) if len(ours) else None


def _check_runs(runs: "pd.DataFrame") -> None:
    if runs.empty or not runs["status"].eq("finished").any():
        causes = runs["error"].dropna() if len(runs) else ()
        first = (
            f"; {len(causes)} failed, the first with: {next(iter(causes))}" if len(causes) else ""
        )
        raise ComparisonError(f"none of the {len(runs)} runs has finished{first}")
    if len(twice := runs[runs.duplicated(["group", "seed"])]):
        group, seed = twice.iloc[0][["group", "seed"]]
        raise ComparisonError(f"{group} has two runs with seed {seed}")


def _chosen_metrics(runs: "pd.DataFrame", wanted: Sequence[str]) -> list[str]:
    numeric = runs.select_dtypes(["number", "bool"]).columns
    known = [name for name in numeric if name not in NOT_METRICS and "." not in name]
    for metric in wanted:
        if metric not in known:
            choices = metric_choices(metric, known)
            raise ComparisonError(f"these runs have no metric {metric!r}; {choices}")
    usual = [name for name in _USUAL_METRICS if name in known and runs[name].notna().any()]
    if not wanted and "pairs_to_target" in usual and not runs["pairs"].any():
        usual = [name for name in usual if not name.endswith("pairs_to_target")]
    if "target_metric" in runs and runs["target_metric"].eq("balanced_accuracy").any():
        usual[1:1] = {"test_balanced_accuracy"} & set(known)
    return list(dict.fromkeys(wanted or usual))


def _present(settings: Json) -> Json:
    return {key: value for key, value in settings.items() if not is_absent(value)}


def _baselines(settings: Mapping[str, Json], wanted: str | None) -> dict[str, str]:
    """The baseline of each group that has one other than itself."""
    fixed = next(iter(settings.values()))
    if wanted is not None:
        fixed = _named(settings, wanted)
    elif "variant" in fixed:
        # Only a variant with no settings of its own can be every other's baseline.
        fixed = {"variant": min(settings.values(), key=len)["variant"]}
    by_values = {frozenset(values.items()): name for name, values in settings.items()}
    keys_of = {values.get("variant"): values.keys() for values in settings.values()}
    found = {}
    for name, own in settings.items():
        sought = own | fixed
        keys = keys_of[sought.get("variant")]
        found[name] = by_values.get(frozenset(item for item in sought.items() if item[0] in keys))
    return {name: other for name, other in found.items() if other not in (None, name)}


def _named(settings: Mapping[str, Json], wanted: str) -> Json:
    """The values that a group's name, or a part of one, stands for."""
    if wanted in settings:
        return settings[wanted]
    spellings: dict[str, Json] = {}
    for values in settings.values():
        for key, name in short_keys(list(values)).items():
            text = setting_text(values[key])
            alone = [text] if key == "variant" else []
            for spelling in (f"{key}={text}", f"{name}={text}", *alone):
                spellings[spelling] = {key: values[key]}
    parts = [wanted] if wanted in spellings else [part.strip() for part in wanted.split(",")]
    if not all(part in spellings for part in parts):
        raise ComparisonError(
            f"the baseline {wanted!r} is no group's name, nor a part of one; "
            f"the groups are: {'; '.join(settings)}"
        )
    return {key: value for part in parts for key, value in spellings[part].items()}


def _values(rows: "pd.DataFrame", metric: str) -> "pd.Series[float]":
    values = rows[metric].astype(float)
    # A run that failed did not reach the target either.
    return (
        values.mask(rows["status"] == "failed", math.inf) if metric in COSTS_TO_TARGET else values
    )


def _estimate(rows: "pd.DataFrame", metric: str, confidence: float) -> Json:
    from analysis.statistics import mean_interval, median_interval

    values, is_cost = _values(rows, metric), metric in COSTS_TO_TARGET
    estimate = (median_interval if is_cost else mean_interval)(values, confidence)
    return {
        "runs": len(rows),
        "failed": int(rows["status"].eq("failed").sum()),
        "pending": int(rows["status"].eq("pending").sum()),
        "reached": int(values.lt(math.inf).sum()) if is_cost else None,
        "statistic": "median" if is_cost else "mean",
        **asdict(estimate.within(*metric_range(metric, values))),
        "deviation": math.nan if is_cost else float(values.std()),
    }


def _change(rows: "pd.DataFrame", baseline: "pd.DataFrame", metric: str, confidence: float) -> Json:
    from analysis.statistics import paired_difference, paired_ratio

    ours, theirs = _values(rows, metric).align(_values(baseline, metric), join="inner")
    if metric in COSTS_TO_TARGET:
        change = paired_ratio(ours, theirs, confidence)
    else:
        low, high = metric_range(metric, [*ours, *theirs])
        change = paired_difference(ours, theirs, confidence).within(low - high, high - low)
    return {
        "change": change.value,
        "change_low": change.low,
        "change_high": change.high,
        "shared_seeds": change.n,
        "p": change.p,
    }
