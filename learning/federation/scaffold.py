"""The server's side of SCAFFOLD (Karimireddy et al., arXiv:1910.06378)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from learning.arrays import Floats
from learning.federation.aggregation import Aggregate, ServerState, Update
from learning.federation.summing import WeightedBySamples, WeightedSum
from learning.settings import StepSize, checked
from learning.training.interface import CONTROL_VARIATE


@checked
class Scaffold(WeightedBySamples):
    """SCAFFOLD: a control variate corrects the clients' drift, and doubles every message.

    The variate c estimates the mean gradient, and goes out with the model. Every built-in trainer
    corrects its gradients by it, and sends back its own, cᵢ. The paper's clients send the change in
    cᵢ, which is the same on an exact link. On a noisy one, every error would stay in c for good.
    """

    kind: ClassVar[str] = "scaffold"
    learning_rate: StepSize = 1.0
    """The model moves by this times the clients' mean step."""

    def extras(self, state: ServerState) -> dict[str, Floats]:
        return {CONTROL_VARIATE: state.memory.get(CONTROL_VARIATE, np.zeros(len(state.parameters)))}

    def step(self, state: ServerState, total: WeightedSum) -> Aggregate:
        """A sum hides the single cᵢ, so the last c stands in for those of absent clients."""
        last, share = self.extras(state)[CONTROL_VARIATE], total.data_share
        control = (1 - share) * last + share * _control_variate(total.extras)
        memory = {CONTROL_VARIATE: control}
        return self._moved(state, self.learning_rate * total.step, total.weights, **memory)

    def aggregate(self, state: ServerState, updates: Sequence[Update]) -> Aggregate:
        """c = Σ pᵢcᵢ over all clients, with each one's data share pᵢ and its latest cᵢ."""
        result = super().aggregate(state, updates)
        if result.weights is None:
            return result
        memory, control = dict(state.memory), self.extras(state)[CONTROL_VARIATE]
        for update, weight in zip(updates, result.weights, strict=True):
            name = f"{CONTROL_VARIATE} of {update.client}"
            term = (update.data_share or weight) * _control_variate(update.extras)
            control = control + term - memory.get(name, 0.0)
            memory[name] = term
        memory[CONTROL_VARIATE] = control
        return replace(result, state=replace(result.state, memory=memory))


def _control_variate(extras: Mapping[str, Floats]) -> Floats:
    if CONTROL_VARIATE not in extras:
        raise ValueError(f"SCAFFOLD needs a trainer that sends the extra '{CONTROL_VARIATE}'")
    return extras[CONTROL_VARIATE]
