"""The random directions along which all clients of a round measure their updates."""

import math
from typing import NamedTuple

import numpy as np

from learning.arrays import Floats
from learning.federation.rotation import random_rotation

_TREND_GAIN = 0.5


class Reading(NamedTuple):
    """What one round's messages tell the server: the sum along some directions."""

    coordinates: Floats
    noise_variance: float
    """That of each coordinate."""


class SumEstimate(NamedTuple):
    """The whole sum, as the server completes it."""

    vector: Floats
    noise_energy: float
    """The squared error that the readings' noise is expected to leave in it."""
    trend: Floats
    """A slow mean of the sums so far, which stands in along the directions that are not read."""


class Directions:
    """`count` of the `size` axes of a rotation. They are public, and say nothing of any update.

    Turns with one `generator` take other axes of one rotation.
    """

    def __init__(self, size: int, count: int, turn: int, generator: np.random.Generator) -> None:
        self._size, self._count = size, count
        self._rotation = random_rotation(size, generator)
        start = min(turn * count, size - count)
        self._axes = slice(start, start + count)

    def project(self, vectors: Floats) -> Floats:
        return self._rotation.forward(vectors)[..., self._axes]

    def lift(self, coordinates: Floats) -> Floats:
        """The vector that has these coordinates, and none along the other axes."""
        along_all = np.zeros(self._size)
        along_all[self._axes] = coordinates
        return self._rotation.backward(along_all)

    def complete(self, reading: Reading, last: SumEstimate | None) -> SumEstimate:
        """The trend, corrected along these directions. With all of them, the sum itself.

        A sum that holds steady is found without bias. The correction from k of d directions is
        scaled by √(d/k), which keeps its length; the unbiased d/k would overshoot along them.
        """
        trend = np.zeros(self._size) if last is None else last.trend
        correction = self.lift(reading.coordinates - self.project(trend))
        gain = math.sqrt(self._size / self._count)
        observed = float(reading.coordinates @ reading.coordinates)
        return SumEstimate(
            vector=trend + gain * correction,
            noise_energy=gain**2 * min(self._count * reading.noise_variance, observed),
            trend=trend + _TREND_GAIN / gain * correction,
        )
