"""What training pays to reach a target accuracy, under the names that each output gives it."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from analysis.folders import Json
from analysis.runs.reader import Run

ROUNDS_IN_A_ROW = 5
"""A noisy model touches a target long before it stays there."""

TargetMetric = Literal["accuracy", "balanced_accuracy"]


class CostAxis(NamedTuple):
    """Something that training uses up, against which its accuracy can be drawn."""

    name: str
    words: str
    column: str
    """Its running total in the rounds table."""
    curve: str | None
    """The same in the summary, where the rounds themselves need no list."""
    to_target: str
    """Its total at the target accuracy, in the summary."""

    @property
    def heading(self) -> str:
        return f"{self.words} (s)" if self.name == "time" else self.words

    def by_round(self, learning: Json) -> list[float]:
        """Its running total, from the `learning` part of a summary. NaN where it is unknown."""
        rounds = range(1, len(learning["accuracy_by_round"]) + 1)
        totals = learning.get(self.curve, [None] * len(rounds)) if self.curve else rounds
        return [math.nan if total is None else total for total in totals]


COSTS = (
    CostAxis("round", "rounds", "round", None, "rounds_to_target"),
    CostAxis("time", "simulated time", "end_s", "time_by_round_s", "time_to_target_s"),
    CostAxis("pairs", "Bell pairs", "total_pairs", "pairs_by_round", "pairs_to_target"),
    CostAxis(
        "link_pairs",
        "link pairs",
        "total_link_pairs",
        "link_pairs_by_round",
        "link_pairs_to_target",
    ),
    CostAxis("bits", "classical bits", "total_classical_bits", "bits_by_round", "bits_to_target"),
)
COSTS_TO_TARGET = {cost.to_target: cost for cost in COSTS}


def target_metric(target: float, majority_accuracy: float | None) -> TargetMetric:
    """Balanced accuracy if always naming the commonest class would meet `target`."""
    needs_no_learning = majority_accuracy is not None and majority_accuracy >= target
    return "balanced_accuracy" if needs_no_learning else "accuracy"


def first_lasting(scores: Sequence[float | None], target: float) -> int | None:
    """The index of the first of five `scores` in a row that meet `target`, or of all that remain.

    None if the target is never reached.
    """
    streak = 0
    for index, score in enumerate(scores):
        streak = streak + 1 if score is not None and score >= target else 0
        if streak == ROUNDS_IN_A_ROW:
            return index + 1 - streak
    return len(scores) - streak if streak else None


def costs_to_target(run: Run, target: float | None = None) -> Json:
    """What a finished `run` paid to reach `target`, by default its own. Infinite if it never did.

    A cost that the run did not count is None. Beside the costs stand `target_accuracy` and
    `target_metric`.
    """
    learning = run.summary["learning"]
    target = learning["target_accuracy"] if target is None else target
    metric = target_metric(target, learning["majority_accuracy"])
    first = first_lasting(learning[f"{metric}_by_round"], target)
    costs: dict[str, float | None] = {}
    for cost in COSTS:
        totals = cost.by_round(learning)
        paid = math.inf if first is None else totals[first]
        costs[cost.to_target] = None if math.isnan(totals[-1]) else paid
    return {"target_accuracy": target, "target_metric": metric, **costs}
