"""The names that tables and figures give to a summary's values."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from analysis.costs import COSTS
from analysis.folders import Json

if TYPE_CHECKING:
    import pandas as pd

CLASSICAL_PAIR_FIDELITY = 1 / 2
"""A Bell-diagonal pair is entangled only if one of its four Bell states has more weight."""
CLASSICAL_TELEPORT_FIDELITY = 2 / 3
"""What measuring a qubit and sending the outcome achieves, with no pair at all."""

CLIENT_COLUMNS = {
    "name": "client",
    "samples": "training samples",
    "participation": "participation",
    "mean_weight": "mean weight",
    "pairs": "pairs",
    "pair_fidelity": "pair fidelity",
    "latency_p50_s": "median latency (s)",
    "test_accuracy": "test accuracy",
    "personal_test_accuracy": "personal model",
}
FLOW_COLUMNS = {
    "from": "from",
    "to": "to",
    "pairs": "pairs",
    "rate_hz": "pairs/s",
    "pair_fidelity": "pair fidelity",
    "teleport_fidelity": "teleportation fidelity",
    "latency_s": "mean wait (s)",
}
FURTHER_FLOW_COLUMNS = {
    "link_pairs": "link pairs",
    "key_rate_hz": "secret bits/s",
    "ghz_fidelity": "GHZ fidelity",
    "expired_pairs": "expired pairs",
    "requests": "requests",
    "served": "served",
    "request_latency_s": "request latency (s)",
}
"""Those of a second table, most of which only some flows have."""
_LABELS = {
    "epsilon": "Privacy spent, ε",
    "error_x": "Error rate in X",
    "error_z": "Error rate in Z",
    "fairness_p90_p10": "90th minus 10th percentile of client accuracy",
    "ghz_fidelity": "GHZ fidelity",
    "ghz_states": "GHZ states",
    "key_rate_hz": "Secret-key rate (bits/s)",
    "key_wait_s": "Time spent waiting for key (s)",
    "latency_s": "Mean wait for a pair (s)",
    "pairs": "Bell pairs",
    "pauli_x": "Probability of an X error",
    "pauli_y": "Probability of a Y error",
    "pauli_z": "Probability of a Z error",
    "personal_fairness_p90_p10": "90th minus 10th percentile of personal accuracy",
    "rate_hz": "Rate (pairs/s)",
    "teleport_fidelity": "Teleportation fidelity",
    "test_f1": "Test F1",
    "test_mcc": "Test MCC",
    "test_pr_auc": "Test PR-AUC",
    "test_roc_auc": "Test ROC-AUC",
    "total_link_pairs": "Link pairs used in training",
    "total_pairs": "Bell pairs used in training",
}
_OF_ONE_CLASS = ("_precision", "_recall", "_f1", "_specificity", "_pr_auc")
_UNITS = {"_s": "s", "_hz": "1/s"}


def positive_class(learning: Json) -> str | None:
    """That of a summary's `learning`. Where a summary names none, it is the second of two."""
    classes = learning.get("classes", [])
    return str(learning.get("positive_class", classes[1])) if len(classes) == 2 else None


def positive_text(positive: str | None) -> str:
    """A sentence to follow a list of classes, or nothing."""
    return f" Precision, recall, F1 and PR-AUC are those of '{positive}'." if positive else ""


def guarantee_lines(learning: Mapping[str, Any]) -> list[str]:
    """The differential privacy of a plan's or a summary's `learning`, if it has any."""
    if "epsilon" not in learning:
        return []
    return [
        f"Each {learning['privacy_unit']} has differential privacy at ε = "
        f"{learning['epsilon']:.4g} and δ = {learning['delta']:g}, against "
        f"{learning['adversary']}. The noise multiplier is {learning['noise_multiplier']:.4g}.",
        f"Outside that guarantee: {'; '.join(learning['outside_guarantee'])}.",
    ]


def metric_label(metric: str, runs: "pd.DataFrame | None" = None) -> str:
    """The heading of `metric`, such as `Bell pairs to 90% accuracy`, for a table of `runs`."""
    for cost in COSTS:
        if metric == cost.to_target:
            unit = " (s)" if metric.endswith("_s") else ""
            return f"{cost.words[0].upper()}{cost.words[1:]} to {_target_words(runs)}{unit}"
    if metric in _LABELS:
        return _LABELS[metric] + _whose(metric, runs)
    ending = next((ending for ending in _UNITS if metric.endswith(ending)), "")
    words = metric.removesuffix(ending).replace("_", " ").capitalize()
    return f"{words} ({_UNITS[ending]})" if ending else words + _whose(metric, runs)


def _whose(metric: str, runs: "pd.DataFrame") -> str:
    """The positive class, for a metric that depends on it, if every run with a value names one."""
    if not metric.endswith(_OF_ONE_CLASS) or not {metric, "positive_class"} <= {*runs.columns}:
        return ""
    names = runs.dropna(subset=metric)["positive_class"]
    if names.empty or names.isna().any():
        return ""
    return " of " + " or ".join(f"'{name}'" for name in names.unique())


def _target_words(runs: "pd.DataFrame") -> str:
    runs = runs.reindex(columns=["target_accuracy", "target_metric"])
    targets = runs["target_accuracy"].dropna().unique()
    level = f"{targets[0] * 100:g}%" if len(targets) == 1 else "the target"
    metrics = sorted(runs["target_metric"].dropna().unique())
    return f"{level} {' or '.join(metrics).replace('_', ' ') or 'accuracy'}"
