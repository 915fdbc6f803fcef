"""FedAdam (Reddi et al., arXiv:2003.00295)."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from learning.arrays import Floats
from learning.federation.aggregation import Aggregate, Participant, ServerState
from learning.federation.summing import WeightedBySamples, WeightedSum
from learning.settings import Momentum, StepSize, checked
from learning.training.descent import Decay, decayed


@checked
class FedAdam(WeightedBySamples):
    """Adam at the server, without bias correction, on the clients' mean step."""

    kind: ClassVar[str] = "fedadam"
    learning_rate: StepSize = 0.03
    """About how far a parameter moves in a round while the clients' steps keep their direction."""
    beta1: Momentum = 0.9
    """The decay of the first moment of the mean step."""
    beta2: Momentum = 0.99
    """The decay of its second moment."""
    tau: StepSize = 1e-3
    """Added to the root of the second moment, which starts at tau squared."""
    decay: Decay = "none"
    """How the learning rate falls towards zero over the rounds of the training."""
    weighting: Literal["samples", "equal"] = "samples"
    """Whether clients count by their samples, or all alike."""

    def weights(self, participants: Sequence[Participant]) -> Floats | None:
        if self.weighting == "equal" and participants:
            return np.full(len(participants), 1 / len(participants))
        return WeightedBySamples.weights(self, participants)

    def step(self, state: ServerState, total: WeightedSum) -> Aggregate:
        first = state.memory.get("first_moment", 0.0)
        second = state.memory.get("second_moment", self.tau**2)
        memory = {
            "first_moment": self.beta1 * first + (1 - self.beta1) * total.step,
            "second_moment": self.beta2 * second + (1 - self.beta2) * total.step**2,
        }
        direction = memory["first_moment"] / (np.sqrt(memory["second_moment"]) + self.tau)
        rate = self.learning_rate * decayed(self.decay, state.progress)
        return self._moved(state, rate * direction, total.weights, **memory)
