"""Finite blocks of key, after Tomamichel, Lim, Gisin and Renner (Nat. Commun. 3, 634)."""

import functools
import math
from bisect import bisect_left
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from netsim.arrays import Floats
from netsim.keys.rates import binary_entropy
from netsim.parameters import check_fields

FailureChance = Annotated[float, Field(ge=1e-100, lt=1)]
MAX_BLOCK_PAIRS = 100_000_000
"""A route counts as too noisy if one block would need more pairs than this."""
AUTHENTICATION_BITS = 256
"""The key that a block uses up, on one Wegman–Carter tag of 128 bits in each direction."""

_RECONCILIATION = 1.1
"""What error correction discloses, as a multiple of the Shannon limit."""
_SPARE_DEVIATIONS = 3.5
_SPARE_SHARE = 0.03
"""The errors that a route is expected to have are themselves only an estimate."""
_TESTS_PER_KEY_BIT = np.geomspace(1e-3, 1, 48)


@dataclass(frozen=True, kw_only=True)
class Security:
    """The failure probabilities that each block is allowed."""

    secrecy: FailureChance = 1e-10
    """ε_sec: how far the key may be from one that is uniform and unknown to others."""
    correctness: FailureChance = 1e-15
    """ε_cor: the chance that the two ends' keys differ."""

    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True, kw_only=True)
class BlockSize:
    """What the two ends fix before a block begins."""

    key_bits: Annotated[int, Field(ge=1)]
    """n: pairs that both ends measure in Z."""
    test_bits: Annotated[int, Field(ge=1)]
    """k: pairs that both measure in X, and compare in public."""
    tolerated_error: Annotated[float, Field(ge=0, le=0.5)]
    """Q: the block is thrown away if a larger part of the test bits disagree."""
    security: Security = Security()
    """The failure probabilities that the block is allowed."""
    abort_chance: Annotated[float, Field(ge=1e-12, le=0.5)] = 1e-4
    """How often the random bases may leave too few key or test bits, which loses the block."""

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def bias(self) -> float:
        """The chance that an end measures Z. Key bits then fall short as seldom as test bits."""
        for_key, for_test = self._roots
        return for_key / (for_key + for_test)

    @property
    def pairs(self) -> int:
        """How many the ends measure, with those on which their bases differ and some to spare."""
        return math.ceil(sum(self._roots) ** 2)

    @property
    def fluctuation(self) -> float:
        """μ: by how much the key bits' phase errors may exceed the test bits' errors."""
        return float(_fluctuation(self.key_bits, self.test_bits, self.security))

    def classical_bits(self, pairs: float, key_error: float) -> float:
        """What the ends say in public: bases, which bits they drew, tests, syndrome and tags."""
        disclosed = _RECONCILIATION * self.key_bits * float(binary_entropy(key_error))
        return 3 * pairs + self.test_bits + disclosed + AUTHENTICATION_BITS

    @property
    def failure_probability(self) -> float:
        """A bound on the chance that the key is known, differs, or rests on a forged message."""
        # A polynomial hash lets a forgery through with 2⁻¹²⁸ for each word of 128 bits.
        tag_bits = AUTHENTICATION_BITS // 2
        forgery = self.classical_bits(self.pairs, 0.5) / tag_bits * 2.0**-tag_bits
        return self.security.secrecy + self.security.correctness + forgery

    def secret_bits(self, key_error: float) -> int:
        """ℓ, for a block that passed its test and whose key bits have this error rate."""
        n, k, tolerated = self.key_bits, self.test_bits, self.tolerated_error
        return max(0, math.floor(_length(n, k, tolerated, key_error, self.security)))

    @property
    def _roots(self) -> tuple[float, float]:
        """The square roots of how many pairs are expected to agree in Z, and in X.

        Each expectation r² lies so many binomial deviations r·√(1 − share) above its quota.
        """
        deviations = -NormalDist().inv_cdf(self.abort_chance / 2)
        pairs = float(_pairs(self.key_bits, self.test_bits))

        def root(quota: int) -> float:
            half_margin = deviations * math.sqrt(1 - quota / pairs) / 2
            return half_margin + math.sqrt(half_margin**2 + quota)

        return root(self.key_bits), root(self.test_bits)


@functools.lru_cache(maxsize=4096)
def smallest_block(
    bits: int, error_x: float, error_z: float, security: Security
) -> BlockSize | None:
    """The block that all but surely gives `bits` from the fewest pairs with these error rates.

    None if the pairs are too noisy.
    """
    ratios = _TESTS_PER_KEY_BIT

    def suffices(n: Floats) -> NDArray[np.bool_]:
        k = np.ceil(n * ratios)
        return _length(n, k, _at_worst(error_x, k), _at_worst(error_z, n), security) >= bits

    low, high = np.ones_like(ratios), np.floor(MAX_BLOCK_PAIRS / _pairs(1, ratios))
    possible = suffices(high)
    if not possible.any():
        return None
    for _ in range(16):
        middle = np.ceil(np.sqrt(low * high))
        enough = suffices(middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    best = int(np.argmin(np.where(possible, high * _pairs(1, ratios), np.inf)))
    test_bits = math.ceil(high[best] * ratios[best])
    return BlockSize(
        key_bits=int(high[best]),
        test_bits=test_bits,
        tolerated_error=float(_at_worst(error_x, test_bits)),
        security=security,
    )


def block_for(bits: int, error_x: float, error_z: float, security: Security) -> BlockSize | None:
    """The smallest block that leaves `bits` once it has paid for its authentication."""
    return smallest_block(bits + AUTHENTICATION_BITS, error_x, error_z, security)


def least_fidelity(bits: int, security: Security) -> float:
    """The lowest fidelity, to three decimals, at which Werner pairs give a block of `bits`."""

    def gives_key(thousandths: int) -> bool:
        error = 2 * (1 - thousandths / 1000) / 3
        return block_for(bits, error, error, security) is not None

    return bisect_left(range(1001), True, lo=500, key=gives_key) / 1000


def _pairs(n: ArrayLike, k: ArrayLike) -> Floats:
    """Those that give n key bits and k test bits on average."""
    pairs: Floats = (np.sqrt(n) + np.sqrt(k)) ** 2
    return pairs


def _fluctuation(n: Floats | float, k: Floats | float, security: Security) -> Floats:
    mu: Floats = np.sqrt((n + k) / (n * k) * (k + 1) / k * math.log(4 / security.secrecy))
    return mu


def _length(
    n: Floats | float,
    k: Floats | float,
    tolerated_error: Floats | float,
    key_error: Floats | float,
    security: Security,
) -> Floats:
    """ℓ = n·(1 − h(Q + μ)) − 1.1·n·h(e) − log₂(2/(ε_sec²·ε_cor))."""
    phase_error = np.minimum(tolerated_error + _fluctuation(n, k, security), 0.5)
    disclosed = _RECONCILIATION * binary_entropy(np.minimum(key_error, 0.5))
    overhead = 1 - 2 * math.log2(security.secrecy) - math.log2(security.correctness)
    length: Floats = n * (1 - binary_entropy(phase_error) - disclosed) - overhead
    return length


def _at_worst(error: float, bits: Floats | float) -> Floats:
    """An error rate that so many bits seldom exceed."""
    mean = (1 + _SPARE_SHARE) * error * bits
    rate: Floats = np.minimum((mean + _SPARE_DEVIATIONS * np.sqrt(mean) + 2) / bits, 0.5)
    return rate
