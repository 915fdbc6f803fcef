"""Encodings that teleport each parameter itself, as an angle."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from learning.arrays import Floats
from learning.federation.channel import Z, contrasts, measure
from learning.federation.encoding import MAX_COPIES, SCALE_BITS, Cost, Message, Reception, as_sent
from learning.settings import checked

_UNIFORM_ANGLE_VARIANCE = np.pi**2 / 3
_SPAN_PER_LARGEST_WEIGHT = 3.0


@checked
class BitsEncoding:
    """The angle rounded to `bits` bits, each teleported as a basis state."""

    kind: ClassVar[str] = "bits"
    bits: Annotated[int, Field(ge=1, le=32)] = 8
    """Bits, and so pairs, for each parameter."""

    def cost(self, periods: Floats, round_number: int) -> Cost:
        return Cost.of_teleporting(self.bits * len(periods), _span_bits(periods))

    def transmit(
        self, message: Message, paulis: Floats, generator: np.random.Generator
    ) -> Reception:
        spans, levels = _spans(message), 2**self.bits
        codes = np.rint((message.parameters / spans + 0.5) * levels).astype(np.int64) % levels
        flipped = measure(contrasts(paulis)[:, Z].reshape(-1, self.bits), generator) < 0
        places = 2 ** np.arange(self.bits)
        received = codes ^ (flipped @ places)

        # Errors are in turns, where nothing is worse than a uniform guess's 1/12.
        flip_probability = (1 - message.contrast[Z]) / 2
        variance = flip_probability * np.sum((places / levels) ** 2) + 1 / (12 * levels**2)
        return Reception(
            parameters=(received / levels - 0.5) * spans,
            noise_energy=float(min(variance, 1 / 12) * np.sum(spans**2)),
        )


@checked
class PhaseEncoding:
    """The angle as the phase of `copies` qubits, of which half are read in X and half in Y."""

    kind: ClassVar[str] = "phase"
    copies: Annotated[int, Field(ge=2, le=MAX_COPIES)] = 64
    """Qubits, and so pairs, for each parameter."""

    def cost(self, periods: Floats, round_number: int) -> Cost:
        return Cost.of_teleporting(self.copies * len(periods), _span_bits(periods))

    def transmit(
        self, message: Message, paulis: Floats, generator: np.random.Generator
    ) -> Reception:
        from learning.federation.kernels import read_phases

        units = _spans(message) / (2 * np.pi)
        each = contrasts(paulis).reshape(len(units), self.copies, 3)
        x, y, _ = (max(contrast, 1e-3) for contrast in message.contrast.tolist())
        draws = generator.random(len(paulis) + len(units))
        read_phases(phases := message.parameters / units, each, draws, x, y)
        variance = min(self._variance(x * y), _UNIFORM_ANGLE_VARIANCE)
        return Reception(parameters=phases * units, noise_energy=float(variance * units.dot(units)))

    def _variance(self, w_squared: float) -> float:
        """(2 − w²/2)/(copies·w²): the limit for many copies, over uniform angles."""
        return (2 - w_squared / 2) / (self.copies * w_squared)


def _spans(message: Message) -> Floats:
    """The range that maps onto one turn: the period, or room for the weights that have none."""
    if np.inf not in message.periods:
        return message.periods
    unbounded = np.isinf(message.periods)
    largest = np.abs(message.parameters[unbounded]).max(initial=1e-6)
    return np.where(unbounded, as_sent(_SPAN_PER_LARGEST_WEIGHT * largest), message.periods)


def _span_bits(periods: Floats) -> int:
    return SCALE_BITS if np.inf in periods else 0
