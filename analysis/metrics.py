"""What each of a summary's values is called, what it can be, and which way is better."""

import difflib
import math
import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from analysis.costs import COSTS_TO_TARGET
from analysis.folders import Json
from analysis.quantities import capitalised

if TYPE_CHECKING:
    import pandas as pd

CLASSICAL_PAIR_FIDELITY = 1 / 2
"""A Bell-diagonal pair is entangled only if one of its four Bell states has more weight."""
CLASSICAL_TELEPORT_FIDELITY = 2 / 3
"""What measuring a qubit and sending the outcome achieves, with no pair at all."""
NOT_METRICS = ("seed", "format_version")
"""Numbers among a run's results that measure nothing."""

# Other keys are their own headings.
_HEADINGS = {
    "colluders": "colluders tolerated",
    "epsilon": "privacy spent, ε",
    "error_x": "error rate in X",
    "error_z": "error rate in Z",
    "failed_tests": "times that a cluster failed its tests",
    "fairness_p90_p10": "90th minus 10th percentile of client accuracy",
    "ghz_tests": "GHZ states tested in rounds",
    "key_bits": "key bits used",
    "key_failure_probability": "chance that any key fails",
    "key_pairs": "Bell pairs for key",
    "key_rate_hz": "secret-key rate (bits/s)",
    "key_wait_s": "time spent waiting for key (s)",
    "latency_p50_s": "median latency (s)",
    "latency_s": "mean wait for a pair (s)",
    "majority_accuracy": "majority class",
    "mask_edges": "pairs of clients with key",
    "miss_chance": "highest chance that product states pass",
    "most_weight_moved": "most weight moved in a round",
    "pairs": "Bell pairs",
    "pauli_x": "probability of an X error",
    "pauli_y": "probability of a Y error",
    "pauli_z": "probability of a Z error",
    "personal_fairness_p90_p10": "90th minus 10th percentile of personal accuracy",
    "rate_hz": "rate (pairs/s)",
    "samples": "training samples",
    "teleport_fidelity": "teleportation fidelity",
    "total_link_pairs": "link pairs used in training",
    "total_pairs": "Bell pairs used in training",
}
_ACRONYM = re.compile(r"(?<![^_])(f1|mcc|ghz|(pr|roc)_auc)(?![^_])")
_UNITS = {"s": "s", "hz": "1/s", "km": "km"}
_OF_ONE_CLASS = ("_precision", "_recall", "_f1", "_specificity", "_pr_auc")
_SCORE = "accuracy|fidelity|precision|recall|specificity|_f1|_auc"
_SHARE = f"{_SCORE}|fairness_(gap|p90)|pauli_|error_[xz]"
# The first of these that a metric's name matches decides.
_MORE_IS_BETTER = {
    "to_target|loss|gap|p90_p10|latency|error|wait|pauli|expired": False,
    f"{_SCORE}|_mcc|rate_hz|served": True,
    "(total|link|key)_pairs|(classical|key|uplink)_bits|skipped|time_s": False,
}
_ROUNDING = 1e-9


def heading(key: str) -> str:
    """Such as `test ROC-AUC` for `test_roc_auc`, or `request latency (s)`."""
    *words, last = _ACRONYM.sub(lambda match: match[0].upper().replace("_", "-"), key).split("_")
    return _HEADINGS.get(key) or " ".join([*words, f"({_UNITS[last]})" if last in _UNITS else last])


def metric_label(metric: str, runs: "pd.DataFrame") -> str:
    """The title of `metric`, with the target or the positive class of these `runs`."""
    known = runs.reindex(columns=["target_accuracy", "target_metric", "positive_class"])
    if cost := COSTS_TO_TARGET.get(metric):
        targets = known["target_accuracy"].dropna().unique()
        level = f"{targets[0] * 100:g}%" if len(targets) == 1 else "the target"
        kinds = " or ".join(sorted(known["target_metric"].dropna().unique())) or "accuracy"
        unit = " (s)" if metric.endswith("_s") else ""
        return capitalised(f"{cost.words} to {level} {kinds.replace('_', ' ')}{unit}")
    label = capitalised(heading(metric))
    if metric.endswith(_OF_ONE_CLASS) and metric in runs:
        names = known["positive_class"][runs[metric].notna()]
        if len(names) and names.notna().all():
            label += " of " + " or ".join(f"'{name}'" for name in names.unique())
    return label


def metric_range(metric: str, values: Iterable[float]) -> tuple[float, float]:
    """What a metric can be, by its name. `values` of it overrule a name that misleads."""
    low = -1.0 if metric.endswith("_mcc") else 0.0
    high = 1.0 if low or re.search(_SHARE, metric) else math.inf
    is_within = not any(each < low - _ROUNDING or each > high + _ROUNDING for each in values)
    return (low, high) if is_within else (-math.inf, math.inf)


def more_is_better(metric: str) -> bool | None:
    """None if its name does not say."""
    return next((more for name, more in _MORE_IS_BETTER.items() if re.search(name, metric)), None)


def metric_choices(wrong: str, known: Collection[str]) -> str:
    """What to tell somebody who asked for a metric that is not `known`."""
    close = difflib.get_close_matches(wrong, known, n=1)
    return f"{f'did you mean {close[0]}? ' if close else ''}there are {', '.join(known)}"


def positive_class(learning: Json) -> str | None:
    """That of a summary's `learning`. Where a summary names none, it is the second of two."""
    classes = learning.get("classes", [])
    return learning.get("positive_class") or (classes[1] if len(classes) == 2 else None)
