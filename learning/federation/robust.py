"""Rules that a few wild updates cannot drag away (Yin et al., arXiv:1803.01498).

They act on each parameter apart, and count every client once, whatever its number of samples.
"""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from learning.federation.aggregation import Aggregate, ServerState, Update
from learning.federation.stepping import SteppingRule
from learning.settings import checked


class _Trimming(SteppingRule):
    def _without(self, cut: int, state: ServerState, updates: Sequence[Update]) -> Aggregate:
        """The mean without `cut` steps at each end, but always with the middle one or two."""
        if not updates:
            return Aggregate(state=state)
        cut, steps = min(cut, (len(updates) - 1) // 2), self._steps(state, updates)
        kept = steps.argsort(axis=0, kind="stable")[cut : len(updates) - cut]
        weights = np.bincount(kept.ravel(), minlength=len(updates)) / kept.size
        return self._moved(state, np.take_along_axis(steps, kept, axis=0).mean(axis=0), weights)


@checked
class Median(_Trimming):
    """Each parameter moves by the median of the clients' steps."""

    kind: ClassVar[str] = "median"

    def aggregate(self, state: ServerState, updates: Sequence[Update]) -> Aggregate:
        return self._without(len(updates), state, updates)


@checked
class TrimmedMean(_Trimming):
    """Each parameter moves by the mean of the clients' steps, less the extremes."""

    kind: ClassVar[str] = "trimmed_mean"
    trim: Annotated[float, Field(ge=0, lt=0.5)] = 0.2
    """The part of the updates that is left out at each end, rounded down."""

    def aggregate(self, state: ServerState, updates: Sequence[Update]) -> Aggregate:
        # Without the rounding, 0.29 of 100 updates would be 28.
        return self._without(math.floor(round(self.trim * len(updates), 9)), state, updates)
