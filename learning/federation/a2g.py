"""A2G: aggregation with QoS gains and a geometry gain (arXiv:2512.03363)."""

import math
from collections.abc import Sequence
from dataclasses import field, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from learning.arrays import Floats
from learning.errors import SettingConflictError
from learning.federation.aggregation import Aggregate, Participant, ServerState, Update
from learning.federation.noise_gains import NoiseHistory
from learning.federation.stepping import SteppingRule
from learning.federation.summing import WeightedSum, weighted_sum
from learning.settings import Strength, checked

Beta = Annotated[float, Field(ge=0, le=2)] | Literal["auto"]
Anchor = Literal["global", "mean"]


@checked
class Trust:
    """A client's trust q = F^α / ((τ + ε)^γ (σ² + ε)^δ), from its quality of service."""

    alpha: Strength = 1.0
    """Trust grows with teleportation fidelity to this power."""
    gamma: Strength = 0.05
    """Trust falls with latency to this power."""
    delta: Strength = 0.05
    """Trust falls with instability to this power."""
    epsilon: Annotated[float, Field(gt=0)] = 1e-6
    """Added to latency and instability, so that neither is zero."""

    def weights(self, participants: Sequence[Participant]) -> Floats | None:
        """Weights in proportion to sample count times trust, or None if all are zero."""
        logs = np.array([self._log_weight(each) for each in participants])
        if not np.isfinite(logs).any():
            return None
        weights: Floats = np.exp(logs - logs.max())
        return weights / float(weights.sum())

    def _log_weight(self, participant: Participant) -> float:
        """In logarithms, large gains neither overflow nor vanish."""
        qos = participant.qos
        if participant.samples <= 0 or (self.alpha and qos.teleport_fidelity <= 0):
            return -math.inf
        return (
            math.log(participant.samples)
            + (self.alpha and self.alpha * math.log(qos.teleport_fidelity))
            - self.gamma * math.log(qos.latency_s + self.epsilon)
            - self.delta * math.log(qos.instability + self.epsilon)
        )


@checked
class GainedStep(SteppingRule):
    """With v = Σ wᵢ Log_θ(θᵢ), move by β from the anchor towards Exp_θ(v).

    The weights wᵢ start from sample counts and `trust`. Rules differ in what they do to them next.
    """

    trust: Trust = field(default_factory=Trust)
    """The QoS gains."""
    beta: Beta = "auto"
    """The model moves by this times the mean step. `auto` follows the channel noise."""
    anchor: Anchor = "global"
    """Where the step starts: at the global model, or at the weighted mean of the updates."""

    def __post_init__(self) -> None:
        if self.beta == 0 and self.anchor == "global":
            raise SettingConflictError(
                "beta",
                "with anchor: global the model moves by beta times the step, so 0 would never move "
                "it. Give beta above 0, or anchor: mean, where 0 is the weighted mean",
            )
        if self.beta == "auto" and self.anchor == "mean":
            raise SettingConflictError(
                "beta",
                "auto shortens a noisy step, but anchor: mean starts at the noisy mean. "
                "Give beta as a number, or anchor: global",
            )

    @property
    def setting_that_needs_single_updates(self) -> str | None:
        """The setting, if any, with which `weights` and `step` do not make up the whole rule."""
        return "anchor: mean" if self.anchor == "mean" else None

    def weights(self, participants: Sequence[Participant]) -> Floats | None:
        """Weights from sample counts and QoS alone."""
        return self.trust.weights(participants)

    def step(self, state: ServerState, total: WeightedSum) -> Aggregate:
        return self._step_from(state.parameters, state, total)

    def aggregate(self, state: ServerState, updates: Sequence[Update]) -> Aggregate:
        weights = self.weights(updates)
        if weights is None:
            return Aggregate(state=state)
        steps = self._steps(state, updates)
        weights, part = self._reweighed(weights, steps, updates)
        total = weighted_sum(updates, steps, weights)
        if self.anchor == "mean":
            return self._step_from(weights @ [each.parameters for each in updates], state, total)
        return self._step_from(state.parameters, state, total, part)

    def _reweighed(
        self, weights: Floats, steps: Floats, updates: Sequence[Update]
    ) -> tuple[Floats, float]:
        """The weights once the updates are seen, and the part of their mean step to trust."""
        return weights, 1.0

    def _step_from(
        self, start: Floats, state: ServerState, total: WeightedSum, part: float = 1.0
    ) -> Aggregate:
        """`beta: auto` first cuts the step down to this `part`, and then judges what is left."""
        history = NoiseHistory.from_memory(state.memory)
        history = history.after(part * total.step, part**2 * total.noise_energy)
        beta = part * history.beta if self.beta == "auto" else self.beta
        geometry = self._space(state)
        target = geometry.exp(state.parameters, total.step)
        moved = geometry.exp(start, beta * geometry.log(start, target))
        return Aggregate(
            state=replace(state, parameters=moved, memory=history.as_memory()),
            weights=total.weights,
            diagnostics={"beta": np.array([beta])},
        )


@checked
class A2G(GainedStep):
    """The paper's rule: weights are samples times `trust`, and the model moves by a fixed `beta`.

    Example:
        From 3.0, the short way to −3.1 crosses π. Half of that step is taken.

        >>> import numpy as np
        >>> from learning import A2G, QoS, ServerState, Update
        >>> qos = QoS(teleport_fidelity=0.94, latency_s=0.2, instability=0.0)
        >>> angle = np.array([-3.1])
        >>> update = Update(client="a", base_version=0, parameters=angle, samples=50, qos=qos)
        >>> state = ServerState(parameters=np.array([3.0]), periods=np.array([2 * np.pi]))
        >>> A2G(beta=0.5).aggregate(state, [update]).state.parameters.round(2)
        array([3.09])
    """

    beta: Beta = 1.0
    """The geometry gain. `auto`, which follows the channel noise, is not the paper's."""
