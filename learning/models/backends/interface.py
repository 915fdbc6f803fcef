"""What a circuit model needs from a simulator."""

from collections.abc import Callable
from typing import Protocol

from learning.arrays import Floats
from learning.models.backends.angles import Angles
from learning.models.interface import Processor

Pullback = Callable[[Floats], Angles]
"""From a loss's derivatives by the means to those by the body's angles. Call it only once."""
SamplePullback = Callable[[Floats], Floats]
"""The same for each sample's own loss. It gives derivatives by sample and rotation."""


class Simulator(Protocol):
    """It applies a processor's gate errors. Readout errors and shots are the model's job.

    Several threads may use one simulator at once.
    """

    @property
    def encoded_bytes(self) -> int:
        """The memory that one encoded sample takes."""

    @property
    def working_bytes(self) -> int:
        """The memory that one sample takes while it is simulated."""

    def encode(self, inputs: Floats, processor: Processor) -> Floats:
        """All the work on these samples that does not depend on the weights: a row for each."""

    def means(self, encoded: Floats, angles: Angles, processor: Processor) -> Floats:
        """The exact mean of each of the readout's strings, by point, string and sample."""

    def differentiate(
        self, encoded: Floats, angles: Angles, processor: Processor
    ) -> tuple[Floats, Pullback]:
        """The same means at a single point, and the way back from them to the angles."""

    def differentiate_each(
        self, encoded: Floats, angles: Angles, processor: Processor
    ) -> tuple[Floats, SamplePullback]:
        """As `differentiate`, but the way back keeps the samples apart."""
