"""What a client has to send once it has trained."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from learning.arrays import Floats
from learning.federation.qos import QoS
from learning.geometry import Geometry


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    """A client's update, before it is encoded or hidden."""

    client: str
    """The client's name."""
    round: int
    """The round in which its work began, counted from 1."""
    start: Floats
    """The model from which it trained."""
    parameters: Floats
    """The model that it is about to send."""
    extras: Mapping[str, Floats]
    """The named vectors that go beside it."""
    geometry: Geometry
    """The space of the parameters, which knows their periods."""
    claimed_qos: QoS | None = None
    """What it says of its link, if that is not the truth."""

    @property
    def step(self) -> Floats:
        """The shortest way from `start` to `parameters`."""
        return self.geometry.log(self.start, self.parameters)

    def with_step(self, step: Floats) -> Self:
        """The update that takes `step` instead. It is not wrapped, so it may be of any length."""
        return replace(self, parameters=self.start + step)
