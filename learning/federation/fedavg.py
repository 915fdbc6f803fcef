"""Federated averaging, plain and with momentum at the server."""

from typing import ClassVar

from learning.federation.aggregation import Aggregate, ServerState
from learning.federation.summing import WeightedBySamples, WeightedSum
from learning.geometry import Euclidean, Geometry
from learning.settings import Momentum, StepSize, checked


@checked
class FedAvg(WeightedBySamples):
    """The plain mean, weighted by sample count (McMahan et al., arXiv:1602.05629)."""

    kind: ClassVar[str] = "fedavg"
    geometry: ClassVar[Geometry] = Euclidean()  # type: ignore[misc]


@checked
class FedAvgM(WeightedBySamples):
    """FedAvg with momentum at the server (Hsu et al., arXiv:1909.06335)."""

    kind: ClassVar[str] = "fedavgm"
    momentum: Momentum = 0.5
    """The part of the last velocity to which the clients' mean step is added."""
    learning_rate: StepSize = 1.0
    """The model moves by this times the velocity."""

    def step(self, state: ServerState, total: WeightedSum) -> Aggregate:
        velocity = self.momentum * state.memory.get("velocity", 0.0) + total.step
        return self._moved(state, self.learning_rate * velocity, total.weights, velocity=velocity)
