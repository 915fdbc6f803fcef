"""Differential privacy: its settings, the size of its noise, and who adds that.

A client's *sensitivity* is the most that one unit of privacy, a sample or the whole client, can
move its step. In a weighted sum, the noise must cover the largest weight times sensitivity.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from learning.arrays import Floats
from learning.federation.aggregation import Aggregate, Participant, ServerState, Update
from learning.federation.outgoing import Outgoing
from learning.federation.summing import SummingAggregator, weighted_sum
from learning.models.clipping import clip_factors
from learning.privacy.accountant import epsilon_of, multiplier_for
from learning.settings import checked

Noise = Literal["shared", "local", "server"]

ROUNDING_SHARE = 1e-6
"""The part of δ that is kept back for what rounding under masks may reveal."""


@checked
class DifferentialPrivacy:
    """Noise that bounds what all messages and models together reveal of one sample or client."""

    epsilon: Annotated[float, Field(ge=1e-3, le=1000)]
    """The ε that all rounds together may spend. It sets the noise."""
    delta: Annotated[float, Field(ge=1e-30, le=0.1)] = 1e-5
    """The δ of the guarantee. Keep it well below one over the number of samples or clients."""
    unit: Literal["sample", "client"] = "sample"
    """What is protected: any one training sample, or all samples of any one client."""
    clip: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    """The greatest length of a sample's gradient, or with `unit: client` of a client's step.
    By default 2 for samples, and 0.2 for clients."""
    noise: Noise | None = None
    """Who adds it: each client a share under masks, each client all of it, or a server that is
    trusted. By default `shared` with masks, and otherwise `local`."""
    scaling: Literal["public"] | None = None
    """States that the means, variances and correlations which scale the features are no secret.
    Data that needs them is refused without it, since they lie outside the guarantee. This and
    `privacy.scaling: public` are each other's default."""

    @property
    def length(self) -> float:
        """C: `clip`, or its default."""
        return self.clip or (2.0 if self.unit == "sample" else 0.2)


@dataclass(frozen=True, kw_only=True)
class Mechanism:
    """One training's Gaussian mechanism. As a hook, it is each client's part in it."""

    settings: DifferentialPrivacy
    noise: Noise
    rounds: int
    """The most updates of one client for which the noise is set."""
    sensitivities: Mapping[str, float]
    """By client."""
    releases: Counter[str] = field(default_factory=Counter)
    """By client, the updates that it has got ready to send, whether or not they arrived."""

    @cached_property
    def multiplier(self) -> float:
        """z: the noise's standard deviation, over the sensitivity."""
        return multiplier_for(self.settings.epsilon, self._gaussian_delta, self.rounds)

    def epsilon(self, releases: int) -> float:
        """What a client spends on so many updates."""
        if releases == self.rounds:
            return self.settings.epsilon
        return epsilon_of(self.multiplier, releases, self._gaussian_delta)

    def deviation(self, clients: Sequence[str], weights: Floats) -> float:
        """That of the noise which a sum over these `clients` needs, in each of its entries."""
        moves = np.abs(weights) * [self.sensitivities[name] for name in clients]
        return self.multiplier * float(moves.max())

    def __call__(self, update: Outgoing, generator: np.random.Generator) -> Outgoing:
        if update.extras:
            names = ", ".join(update.extras)
            raise ValueError(f"the trainer sends {names} beside its update, which no noise covers")
        if self.releases[update.client] == self.rounds:
            raise ValueError(
                f"the noise is set for {self.rounds} updates, and {update.client} has more to send"
            )
        self.releases[update.client] += 1
        step = update.parameters - update.start
        if self.settings.unit == "client":
            step = update.geometry.log(update.start, update.parameters)
            step = step * clip_factors(np.vecdot(step, step), self.settings.length)
        if self.noise == "local":
            step = generator.normal(step, self.deviation([update.client], np.ones(1)))
        return replace(update, parameters=update.start + step)

    @property
    def _gaussian_delta(self) -> float:
        return self.settings.delta * (1 - ROUNDING_SHARE)


@dataclass(frozen=True, kw_only=True)
class TrustedServer:
    """An aggregator that adds the noise of `mechanism` to the exact sum, before `rule` sees it."""

    rule: SummingAggregator
    mechanism: Mechanism

    def aggregate(self, state: ServerState, updates: Sequence[Update]) -> Aggregate:
        # Weights that looked at the updates would carry them past the noise.
        known = [
            Participant(client=u.client, samples=u.samples, qos=u.qos, data_share=u.data_share)
            for u in updates
        ]
        if not known or (weights := self.rule.weights(known)) is None:
            return Aggregate(state=state)
        steps = np.array([each.parameters for each in updates]) - state.parameters
        total = weighted_sum(updates, steps, weights)
        deviation = self.mechanism.deviation([each.client for each in updates], weights)
        noisy = state.generator.normal(total.step, deviation)
        return self.rule.step(state, replace(total, step=noisy))
