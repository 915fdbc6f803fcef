"""Rules that need only a weighted sum of the updates, so that a secure sum can stand in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from learning.arrays import Floats
from learning.federation.aggregation import Aggregate, Aggregator, Participant, ServerState, Update
from learning.federation.stepping import SteppingRule
from learning.geometry import Geometry


@dataclass(frozen=True, kw_only=True)
class WeightedSum:
    """All that the server needs to learn from one round's clients."""

    weights: Floats
    """The wᵢ, which add up to one."""
    step: Floats
    """Σ wᵢ Log_θ(θᵢ), from the global model θ to the clients' models θᵢ."""
    noise_energy: float = 0.0
    """The squared error that the server expects in `step`."""
    extras: Mapping[str, Floats] = field(default_factory=dict)
    """The same weighted sum of each extra vector."""
    data_share: float = 1.0
    """The part of all training samples that these clients hold."""


@runtime_checkable
class SummingAggregator(Aggregator, Protocol):
    """A rule in two halves: weights before the clients send, and a step from their sum."""

    @property
    def geometry(self) -> Geometry | None:
        """The space in which the Log maps are taken. None is the torus of the model's periods."""

    def weights(self, participants: Sequence[Participant]) -> Floats | None:
        """Weights for `participants` that add up to one, or None if none of them counts."""

    def step(self, state: ServerState, total: WeightedSum) -> Aggregate:
        """The server's next state, from its present `state` and the round's sum `total`."""


def summing(aggregator: Aggregator) -> SummingAggregator:
    """`aggregator` itself if it works from a sum alone. Otherwise a `ValueError` names it."""
    name = type(aggregator).__name__
    if not isinstance(aggregator, SummingAggregator):
        raise ValueError(f"{name} needs each client's update, and not only their sum")
    if setting := getattr(aggregator, "setting_that_needs_single_updates", None):
        raise ValueError(f"{name} with {setting} needs each client's update, not only their sum")
    return aggregator


def data_share(participants: Sequence[Participant]) -> float:
    """The part of all training samples that `participants` hold."""
    shares = [each.data_share for each in participants if each.data_share is not None]
    return sum(shares) if shares else 1.0


def weighted_sum(updates: Sequence[Update], steps: Floats, weights: Floats) -> WeightedSum:
    """The sum of `updates`, whose Log maps are `steps`, by a server that sees each of them."""
    names = [name for name in updates[0].extras if all(name in each.extras for each in updates)]
    return WeightedSum(
        weights=weights,
        step=weights @ steps,
        noise_energy=float(weights**2 @ [each.noise_energy for each in updates]),
        extras={name: weights @ [each.extras[name] for each in updates] for name in names},
        data_share=data_share(updates),
    )


class WeightedBySamples(SteppingRule):
    """A base for rules that weigh clients by sample count, and then take a `step` of their own."""

    def weights(self, participants: Sequence[Participant]) -> Floats | None:
        samples = np.array([each.samples for each in participants], dtype=np.float64)
        return samples / samples.sum() if samples.any() else None

    def step(self, state: ServerState, total: WeightedSum) -> Aggregate:
        return self._moved(state, total.step, total.weights)

    def aggregate(self, state: ServerState, updates: Sequence[Update]) -> Aggregate:
        weights = self.weights(updates)
        if weights is None:
            return Aggregate(state=state)
        return self.step(state, weighted_sum(updates, self._steps(state, updates), weights))
