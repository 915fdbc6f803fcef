"""Real vectors as the whole numbers of a masked sum, and what the server reads from those.

A sum's *spread* is the root mean square that it is expected to have along one direction. It is
public, and sets the range. It follows from sums, and from no single update.
"""

import functools
import math
from collections.abc import Callable, Iterable

import numpy as np

from learning.arrays import Floats, Integers
from learning.privacy.directions import Reading

ModularSum = Callable[[Integers, int], Integers]
"""Gives the server the sum of the clients' rows of words, in so many bits, and nothing else."""

SCALE_BITS = 62
"""What a client sends to set the range."""
RANGE = 4.0
"""The narrowest range, in spreads to either side."""

_SCALE_UNIT = 2.0**-32
_LARGEST_WORD = 1e18
"""Far beyond any range, and within 64 bits."""
_CHECK_BITS = 28
"""A wrapped sum of k directions passes for a right one with a chance of about k in 2²⁷."""
_MEMORY = 0.5
_WIDENING = 4.0
_WIDEST_SPREAD = 1e9
"""A hostile client can widen the range in every round, and must not make it infinite."""
_FEWEST_DIRECTIONS = 40
_SPARE_BITS_FOR_SMALL_MODELS = 3
"""Their sums change more from round to round, and their key is cheap beside a block's overhead."""


def default_bits(clients: int, size: int) -> int:
    """For so many clients, and a model of `size` parameters."""
    return _sufficient_bits(clients) + _SPARE_BITS_FOR_SMALL_MODELS * (size <= _FEWEST_DIRECTIONS)


def default_directions(size: int) -> int:
    """A fifth of a large model's. A small one needs so little key that it sends them all."""
    return min(size, max(_FEWEST_DIRECTIONS, math.ceil(size / 5)))


def message_bits(directions: int, bits: int) -> int:
    """A number for each direction, and the checksum."""
    return directions * bits + bits + _CHECK_BITS


def first_spread(coordinates: Floats, add: ModularSum) -> float:
    """A bound on that of the sum of these rows: the masked sum of their own spreads."""
    spreads = np.sqrt(np.mean(coordinates**2, axis=1, keepdims=True))
    largest = 2.0 ** (SCALE_BITS - 2) / len(coordinates)
    words = np.minimum(spreads / _SCALE_UNIT + 1, largest).astype(np.int64)
    return _SCALE_UNIT * float(add(words, SCALE_BITS)[0])


def next_spread(spread: float, reading: Reading | None) -> float:
    """The range widens at once and narrows slowly, since a wrapped sum loses its round."""
    if reading is None:
        return min(_WIDENING * spread, _WIDEST_SPREAD)
    seen = math.sqrt(np.mean(reading.coordinates**2))
    return min(max(seen, _MEMORY * spread + (1 - _MEMORY) * seen, _SCALE_UNIT), _WIDEST_SPREAD)


def unit_for(spread: float, bits: int, clients: int) -> float:
    """What one step is worth. Half of any spare bits widen the range, and half make it finer."""
    spare_bits = max(0, bits - _sufficient_bits(clients))
    return RANGE * math.sqrt(2**spare_bits) * spread / (1 << (bits - 1))


def rounded(rows: Floats, unit: float, generators: Iterable[np.random.Generator]) -> Integers:
    """Whole numbers of `unit`. Each client rounds up or down at random, so its mean is exact."""
    whole: Floats = np.floor(rows / unit + [each.random(rows.shape[1]) for each in generators])
    return whole.clip(-_LARGEST_WORD, _LARGEST_WORD).astype(np.int64)


def read_sum(words: Integers, unit: float, bits: int, add: ModularSum) -> Reading | None:
    """The sum of the clients' `words`, or None if it wrapped in more than one direction."""
    factors, modulus = _checksum_factors(words.shape[1]), 1 << (bits + _CHECK_BITS)
    total = add(words, bits)
    checksum = add(words @ factors[:, np.newaxis], bits + _CHECK_BITS)
    if missing := ((checksum - factors @ total) % modulus).item():
        # If a single direction has wrapped, the checksum says which.
        turns = np.where(total < 0, 1 << bits, -1 << bits)
        explains = (factors * turns) % modulus == missing
        if explains.sum() != 1:
            return None
        total = total + turns * explains
    return Reading(unit * total.astype(np.float64), noise_variance=len(words) * unit**2 / 6)


@functools.cache
def _checksum_factors(directions: int) -> Integers:
    """Public odd numbers. Products with them overflow, which leaves the residues."""
    return np.random.default_rng(0).integers(1 << SCALE_BITS, size=directions) | 1


def _sufficient_bits(clients: int) -> int:
    """With these, all the clients' rounding errors have under a tenth of the sum's energy."""
    return math.ceil(math.log2(clients) / 2 + 3.5)
