"""Robust rules that judge each update as a whole, by its distance from the others.

They count every update once, since a hostile client could claim any number of samples.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from learning.arrays import Floats
from learning.errors import SettingConflictError
from learning.federation.aggregation import Aggregate, ServerState, Update
from learning.federation.stepping import SteppingRule
from learning.settings import checked

_MOST_ITERATIONS = 200
_TOLERANCE = 1e-6
"""As a part of the updates' median distance, which a hostile minority cannot inflate."""


@checked
class Krum(SteppingRule):
    """Multi-Krum: the mean of the updates that lie closest to the others (arXiv:1703.02757)."""

    kind: ClassVar[str] = "krum"
    hostile: Annotated[int, Field(ge=0)] | None = None
    """f: how many of a round's n updates may be hostile. By default the most for which n ≥ 2f + 3,
    which is the condition of Krum's guarantee."""
    keep: Annotated[int, Field(ge=1)] | None = None
    """How many updates are averaged. By default n − f, and never more. 1 is the original Krum."""

    def check_round_size(self, updates: int) -> None:
        """Raise a `ValueError` if rounds of so many `updates` are too small for the settings."""
        hostile = self._hostile_among(updates)
        if updates < (needed := 2 * hostile + 3):
            problem = f"Krum needs {needed} updates to withstand {hostile}; a round has {updates}"
            raise SettingConflictError("hostile" if hostile else "kind", problem)
        if (self.keep or 0) > updates - hostile:
            problem = f"a round has {updates} updates, of which {hostile} may be hostile"
            raise SettingConflictError("keep", problem)

    def aggregate(self, state: ServerState, updates: Sequence[Update]) -> Aggregate:
        hostile = self._hostile_among(len(updates))
        if (neighbours := len(updates) - hostile - 2) < 1:
            return Aggregate(state=state)
        geometry, points = self._space(state), _points(updates)
        squares = np.array([(geometry.log(point, points) ** 2).sum(axis=1) for point in points])
        scores = np.sort(squares, axis=1)[:, 1 : neighbours + 1].sum(axis=1)
        kept = scores.argsort(kind="stable")[: len(updates) - hostile][: self.keep]
        weights = np.bincount(kept, minlength=len(updates)) / len(kept)
        return self._moved(state, weights @ self._steps(state, updates), weights)

    def _hostile_among(self, updates: int) -> int:
        return max(0, (updates - 3) // 2) if self.hostile is None else self.hostile


@checked
class GeometricMedian(SteppingRule):
    """The model with the least sum of distances to the updates, by Weiszfeld's iteration."""

    kind: ClassVar[str] = "geometric_median"

    def aggregate(self, state: ServerState, updates: Sequence[Update]) -> Aggregate:
        if not updates:
            return Aggregate(state=state)
        geometry, points = self._space(state), _points(updates)
        # On a torus the sum has several minima. This start lies among the majority.
        start = np.median(self._steps(state, updates), axis=0)
        centre = geometry.exp(state.parameters, start)
        for _ in range(_MOST_ITERATIONS):
            steps = geometry.log(centre, points)
            weights, resolution = _weiszfeld_weights(steps)
            centre = geometry.exp(centre, move := weights @ steps)
            if np.linalg.norm(move) <= resolution:
                break
        return Aggregate(state=ServerState(parameters=centre), weights=weights)


def _weiszfeld_weights(steps: Floats) -> tuple[Floats, float]:
    """Weights by inverse distance, and the distance below which two points count as one.

    Points at the centre would hold it for ever, so they get the weight of Vardi and Zhang (2000):
    all of it only if they outnumber the pull of the others.
    """
    distances = np.linalg.norm(steps, axis=1)
    resolution = _TOLERANCE * float(np.median(distances))
    here = distances <= resolution
    weights = np.divide(1, distances, out=np.zeros(len(steps)), where=~here)
    if (pull := float(np.linalg.norm(weights @ steps))) <= here.sum():
        return (here if here.any() else weights) / (here.sum() or weights.sum()), resolution
    return (1 - here.sum() / pull) * weights / weights.sum() + here / pull, resolution


def _points(updates: Sequence[Update]) -> Floats:
    return np.array([each.parameters for each in updates])
