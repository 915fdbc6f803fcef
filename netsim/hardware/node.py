"""The hardware of one node. Each field is a key of scenarios too."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from netsim.drift import Drift, Quantity, Recalibration
from netsim.hardware.common import MIN_TIME_S, Delay, Failures, Hardware, Lifetime
from netsim.parameters import Probability, check_fields

MAX_MEMORIES = 100_000

_LIFETIME = Quantity(low=MIN_TIME_S, high=math.inf)
NODE_DRIFTS = {
    "coherence_time": _LIFETIME,
    "dephasing_time": _LIFETIME,
    "swap_success": Quantity(),
    "gate_fidelity": Quantity(is_fidelity=True),
    "measurement_fidelity": Quantity(low=0.5, is_fidelity=True),
}


@dataclass(frozen=True, kw_only=True)
class Node(Hardware):
    """A site with quantum memories, which can end a path or repeat along it.

    The arguments are the keys of a scenario's `node`, with their unit added to the name.
    """

    QUANTITIES = NODE_DRIFTS

    memories: Annotated[int, Field(ge=0, le=MAX_MEMORIES)] = 8
    """Qubits that it can store, for all its links together. A lane holds one at each end of each
    hop."""
    communication_qubits: Annotated[int, Field(ge=1, le=MAX_MEMORIES)] | None = None
    """The most memories that can attempt at once, on all its links together. None is all."""
    coherence_time_s: Lifetime | None = None
    """T, where a stored qubit multiplies w by exp(−t/T). None is no decay."""
    dephasing_time_s: Lifetime | None = None
    """T₂, the same for phase errors alone. None is no dephasing."""
    dephasing_attempts: Annotated[float, Field(ge=1e-3)] | None = None
    """N, where each attempt multiplies the coherence of the node's stored qubits by exp(−1/N).
    None leaves them undisturbed."""
    swap_success: Probability = 1.0
    """The chance that a swap at this node succeeds."""
    gate_fidelity: Probability = 1.0
    """The chance that its two-qubit gate does not depolarize, in swaps and purification."""
    measurement_fidelity: Annotated[float, Field(ge=0.5, le=1)] = 1.0
    """The chance that it reads a qubit correctly, in swaps and purification."""
    gate_time_s: Delay = 0.0
    """How long the two-qubit gate of a swap or a purification takes. Qubits decay meanwhile."""
    measurement_time_s: Delay = 0.0
    """How long the readout after that gate takes."""
    reset_time_s: Delay = 0.0
    """How long a freed memory takes before it can attempt again."""
    trusted: bool = False
    """Whether it relays key instead of swapping, and so knows that key. This holds for masks and
    for flows without `requests`. Whatever needs entanglement is still swapped."""
    drift: Mapping[str, Drift] = field(default_factory=dict)
    """How values change with time, by their keys in a scenario, such as `coherence_time`."""
    recalibration: Recalibration | None = None
    """Periodic down time that resets the drift."""
    failures: Failures | None = None
    """Random breakdowns."""

    def __post_init__(self) -> None:
        check_fields(self)
        self._check_changes()

    @property
    def most_attempting(self) -> int:
        """How many of its memories can attempt at once."""
        return min(self.communication_qubits or self.memories, self.memories)

    @property
    def takes_turns(self) -> bool:
        """Whether it has fewer communication qubits than memories."""
        return self.most_attempting < self.memories

    @property
    def operation_s(self) -> float:
        """How long a swap or a round of purification takes here: one gate, then the readout."""
        return self.gate_time_s + self.measurement_time_s

    @property
    def nominal(self) -> dict[str, float]:
        """The values that can drift at this node."""
        values = {
            "coherence_time": self.coherence_time_s,
            "dephasing_time": self.dephasing_time_s,
            "swap_success": self.swap_success,
            "gate_fidelity": self.gate_fidelity,
            "measurement_fidelity": self.measurement_fidelity,
        }
        return {name: value for name, value in values.items() if value is not None}
