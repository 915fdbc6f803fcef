"""A cluster's GHZ states: what their parities show, after Zhang et al. (arXiv:2207.07444).

Each client turns its qubit by its own angle, measures X and announces the bit. Any of the bits
but one are uniform, and the parity of all depends on the sum of the angles.

The clients first test states that they pick at random. They turn by quarter turns that add up to
whole turns, and a test passes if the parity is even, which has the chance (1 + contrast)/2. Product
states of n clients have a contrast of at most 2^(1 − n).

In this module, `paulis` has the shape (states, clients, 4) and `angles` (states, clients).
"""

import functools
import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning.arrays import Floats

Bits = NDArray[np.uint8 | np.bool]

_MOST_TESTS = 1_000_000
_FALSE_ALARMS = 1e-4
_SPARE_CONTRAST = 0.1
"""Honest states should still pass when they lose this part of their lead over product states."""


@dataclass
class Cluster:
    """Some clients' states, from the pairs of these `paulis`. Each is measured only once."""

    paulis: Floats
    are_products: bool = False
    """Whether a cheating server has given each client |+⟩ instead, without noise."""
    contrast: float = math.nan
    """As the tests gave it."""

    def passes(self, tests: int, miss_chance: float, generator: np.random.Generator) -> bool:
        """Whether so many tests rule out product states."""
        states, clients, _ = self.paulis.shape
        is_tested = generator.permutation(states) < tests
        quarters = generator.integers(4, size=(tests, clients)).astype(np.float64)
        quarters[:, 0] = -quarters[:, 1:].sum(axis=1)
        passed = self._parities(self.paulis[is_tested], np.pi / 2 * quarters, generator) > 0
        self.paulis, self.contrast = self.paulis[~is_tested], 2 * float(passed.mean()) - 1
        return bool(passed.sum() >= passes_needed(tests, clients, miss_chance))

    def measure(self, angles: Floats, generator: np.random.Generator) -> Floats:
        """The parities of the next states, which is all that the server learns from them."""
        used, self.paulis = self.paulis[: len(angles)], self.paulis[len(angles) :]
        return self._parities(used, angles, generator)

    def _parities(self, paulis: Floats, angles: Floats, generator: np.random.Generator) -> Floats:
        if self.are_products:  # Each bit then shows its own angle.
            return parities(generator.random(angles.shape) < (1 - np.cos(angles)) / 2)
        return parities(announce(paulis, angles, generator))


def mean_parity(paulis: Floats, angles: Floats) -> Floats:
    """⟨X…X⟩ after client i has applied RZ(φᵢ): Re Π [(qI − qZ)·e^(iφᵢ) + (qX − qY)·e^(−iφᵢ)]."""
    none, x, y, z = np.moveaxis(paulis, -1, 0)
    turn = np.exp(1j * angles)
    parity: Floats = ((none - z) * turn + (x - y) * turn.conj()).prod(axis=-1).real
    return parity


def announce(paulis: Floats, angles: Floats, generator: np.random.Generator) -> Bits:
    """The clients' bits, one row for each GHZ state."""
    bits = generator.integers(0, 2, angles.shape, dtype=np.uint8)
    is_odd = generator.random(len(angles)) < (1 - mean_parity(paulis, angles)) / 2
    bits[:, 0] = is_odd ^ (bits[:, 1:].sum(axis=1) % 2).astype(bool)
    return bits


def parities(bits: Bits) -> Floats:
    """+1 for each row with an even number of ones, and −1 for the others."""
    signs: Floats = 1.0 - 2.0 * (bits.sum(axis=1) % 2)
    return signs


def product_contrast(clients: int) -> float:
    return 2.0 ** (1 - clients)


@functools.lru_cache(maxsize=1024)
def passes_needed(tests: int, clients: int, miss_chance: float) -> int:
    """The fewest that product states reach with no more than `miss_chance`."""
    from scipy.special import bdtrc

    chance = (1 + product_contrast(clients)) / 2
    return bisect_left(
        range(tests + 1), True, key=lambda n: float(bdtrc(n - 1, tests, chance)) <= miss_chance
    )


def enough_tests(clients: int, contrast: float, miss_chance: float) -> int | None:
    """About the fewest that tell states of this contrast from product states, or None."""
    from scipy.special import bdtr

    contrast -= _SPARE_CONTRAST * (contrast - product_contrast(clients))
    tests = 1
    while tests <= _MOST_TESTS:
        needed = passes_needed(tests, clients, miss_chance)
        if not needed or bdtr(needed - 1, tests, (1 + contrast) / 2) <= _FALSE_ALARMS:
            return tests
        tests = math.ceil(1.05 * tests)
    return None
