"""Encodings that teleport the change in the parameters, so that the error shrinks with it.

Both are unbiased, which suits a server that averages many updates. A broadcast is different: its
errors would pile up in the client's copy. So an `acknowledged` receiver returns its outcomes, which
lets the sender correct that copy next time, and shrinks its estimate to the least squared error.
"""

import math
from dataclasses import field, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from learning.arrays import Floats
from learning.federation.budget import Share
from learning.federation.channel import Z, contrasts, measure
from learning.federation.encoding import MAX_COPIES, SCALE_BITS, Cost, Message, Reception, as_sent
from learning.federation.rotation import random_rotation
from learning.geometry import Torus
from learning.settings import PYTHON_ONLY, checked

Copies = Annotated[int, Field(ge=1, le=MAX_COPIES)]

_LEAST_CONTRAST = 0.05
"""A link below this carries next to nothing, and dividing by its contrast would only add noise."""
_LEAST_SCALE = 1e-30
_FIRST_DIRECTIONS_PER_PARAMETER = 3 / 16
_MOST_DIRECTIONS_PER_PARAMETER = 2
_DOUBLING_ROUNDS = 12
_LARGE_MODEL = 256
"""From so many parameters on, the default is one sign for each in every round."""


@checked
class UpdateEncoding:
    """Each entry of the change, divided by the largest, as ⟨Z⟩ of `copies` qubits."""

    copies: Copies
    acknowledged: bool = False
    """Whether the receiver returns its outcomes, as it does on a downlink."""

    def cost(self, periods: Floats, round_number: int) -> Cost:
        return _cost(self.copies * len(periods), self.acknowledged)

    def transmit(
        self, message: Message, paulis: Floats, generator: np.random.Generator
    ) -> Reception:
        change, w = _change(message), _contrast(message)
        largest = float(np.abs(change).max())
        sent = (change / (largest or 1.0))[:, np.newaxis]
        read = measure(contrasts(paulis)[:, Z].reshape(-1, self.copies) * sent, generator)
        scale, size = _read_scale(largest), len(change)
        # The receiver knows only the largest entry: among n normal ones, about √(2 ln n).
        signal = size * scale**2 / max(1.0, 2 * math.log(size))
        noise = (size * scale**2 / w**2 - signal) / self.copies
        return _receive(message, scale * read.mean(axis=1) / w, signal, noise, self.acknowledged)


@checked
class DirectionsEncoding:
    """The sign of the change along random directions, each as a basis state, and its length.

    Both ends draw the directions from a shared seed, so these say nothing about the change. The
    idea is that of DRIVE (Vargaftik et al., arXiv:2105.08339), with fewer signs than parameters.
    """

    directions: Annotated[int, Field(ge=1, le=5_000_000)] | None = None
    """Send the change's sign along this many random directions. The default suits the model."""
    pooled: bool = True
    """Share the clients' directions out by training samples and link quality, not equally."""
    share: Annotated[Share, PYTHON_ONLY] = field(default_factory=Share)
    """Where clients pool their directions, this one's part."""
    acknowledged: Annotated[bool, PYTHON_ONLY] = False
    """Whether the receiver returns its outcomes, as it does on a downlink."""

    def with_share(self, share: Share) -> Self:
        return replace(self, share=share) if self.pooled else self

    def cost(self, periods: Floats, round_number: int) -> Cost:
        directions = self.directions or self._by_round(len(periods), round_number)
        return _cost(self.share.pairs(directions), self.acknowledged)

    def transmit(
        self, message: Message, paulis: Floats, generator: np.random.Generator
    ) -> Reception:
        change, w = _change(message), _contrast(message)
        size, count = len(change), len(paulis)
        contrast = contrasts(paulis)[:, Z]
        total, overlaps = np.zeros(size), 0
        for start in range(0, count, size):
            carriers = contrast[start : start + size]
            rotation = random_rotation(size, generator)
            signs = np.sign(rotation.forward(change)[: len(carriers)])
            read = np.zeros(size)
            read[: len(carriers)] = measure(carriers * signs, generator)
            total += rotation.backward(read)
            overlaps += len(carriers) ** 2

        # Each signed direction has this mean length along the change, after the link's flips.
        gain = w * _mean_projection(size)
        length = _read_scale(math.sqrt(change.dot(change)))
        noise = length**2 * max(0.0, 1 / (count * gain**2) - overlaps / count**2)
        step = length / (count * gain) * total
        return _receive(message, step, length**2, noise, self.acknowledged)

    def _by_round(self, size: int, round_number: int) -> int:
        most = _MOST_DIRECTIONS_PER_PARAMETER * size
        if self.acknowledged:  # With fewer, a client's copy lags far behind the model.
            return most
        if size >= _LARGE_MODEL:
            return size
        # A small model starts with few, while a rough heading is enough, and then gets more.
        first = size * max(_FIRST_DIRECTIONS_PER_PARAMETER, size / _LARGE_MODEL)
        growth = 2 ** min((round_number - 1) / _DOUBLING_ROUNDS, 10)
        return min(most, _LARGE_MODEL, max(2, round(first * growth)))


def _cost(qubits: int, acknowledged: bool) -> Cost:
    return Cost.of_teleporting(qubits, SCALE_BITS + (qubits if acknowledged else 0))


def _change(message: Message) -> Floats:
    return Torus(message.periods).log(message.sender_reference, message.parameters)


def _read_scale(scale: float) -> float:
    # With a scale of zero, a client on a poor link would pass for one without any noise.
    return max(as_sent(scale), _LEAST_SCALE)


def _contrast(message: Message) -> float:
    # A link that flips most qubits is as good as one that keeps them, once that is known.
    contrast = float(message.contrast[Z])
    return math.copysign(max(abs(contrast), _LEAST_CONTRAST), contrast)


def _receive(
    message: Message, step: Floats, signal: float, noise: float, shrink: bool
) -> Reception:
    factor = signal / (signal + noise) if shrink else 1.0
    return Reception(
        parameters=message.receiver_reference + factor * step,
        noise_energy=factor * noise,
        noise_ratio=factor * noise / signal,
    )


def _mean_projection(size: int) -> float:
    """E|u₁| for u uniform on the unit sphere in `size` dimensions."""
    return math.exp(math.lgamma(size / 2) - math.lgamma((size + 1) / 2)) / math.sqrt(math.pi)
