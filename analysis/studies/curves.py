"""Mean accuracy against a cost, over runs that paid different amounts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.costs import CostAxis
from analysis.folders import Json

_MOST_POINTS = 200


def mean_curve(
    runs: Sequence[Json], cost: CostAxis, confidence: float, metric: str = "accuracy"
) -> pd.DataFrame:
    """The `metric` of the latest model that each budget buys, from the summaries' `learning`.

    The curve starts once every run has a model. A run that has stopped keeps its last one, so
    that each point is a mean over all the runs. `low` and `high` are Student's t interval.
    """
    from scipy.special import stdtrit

    costs = [np.array(cost.by_round(run), dtype=float) for run in runs]
    budgets = np.unique(np.concatenate(costs))
    budgets = budgets[budgets >= max(each[0] for each in costs)]
    budgets = budgets[np.linspace(0, len(budgets) - 1, min(len(budgets), _MOST_POINTS), dtype=int)]
    scores = pd.DataFrame(
        np.array(run[f"{metric}_by_round"], dtype=float)[spent.searchsorted(budgets, "right") - 1]
        for run, spent in zip(runs, costs, strict=True)
    ).set_axis(budgets, axis=1)
    mean, margin = scores.mean(), stdtrit(scores.count() - 1, (1 + confidence) / 2) * scores.sem()
    return pd.DataFrame({"value": mean, "low": mean - margin, "high": mean + margin}).clip(0, 1)
