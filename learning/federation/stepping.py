"""What built-in aggregators share: they see updates as steps from the model, and take one."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from learning.arrays import Floats
from learning.federation.aggregation import Aggregate, ServerState, Update
from learning.geometry import Geometry
from learning.settings import PYTHON_ONLY, checked


@checked
class SteppingRule:
    geometry: Annotated[Geometry | None, PYTHON_ONLY] = None
    """Where steps are taken. By default, on the torus of the model's periods."""

    def _space(self, state: ServerState) -> Geometry:
        return self.geometry or state.geometry

    def _steps(self, state: ServerState, updates: Sequence[Update]) -> Floats:
        """From the model of `state` to each of the `updates`, one a row."""
        points = np.array([each.parameters for each in updates])
        return self._space(state).log(state.parameters, points)

    def _moved(
        self, state: ServerState, step: Floats, weights: Floats, **memory: Floats
    ) -> Aggregate:
        """The result of taking this `step`, with whatever the rule must remember."""
        moved = self._space(state).exp(state.parameters, step)
        return Aggregate(state=ServerState(parameters=moved, memory=memory), weights=weights)
