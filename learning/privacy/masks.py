"""Masks that cancel in a sum: from pads of key, or from short seeds that a stream cipher expands.

This simulates protocols. It is not written to protect real secrets.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from learning.arrays import Integers
from learning.privacy.graphs import Edge

KeyBits = NDArray[np.uint8]
EdgeKeys = Mapping[Edge, KeyBits]

SEED_BITS = 256
PRIME = 2**SEED_BITS + 297
"""Shares are residues of this prime, the first above every seed."""
NOBODY = -1
"""The other end of the edge that has a client's own mask."""

_SEED_BYTES = SEED_BITS // 8


def masked(words: Integers, clients: Sequence[int], keys: EdgeKeys, bits: int) -> Integers:
    """What `clients` send for their rows of `words`, given fresh `keys`.

    The first end of an edge adds its key, and the second subtracts it.
    """
    digits = np.array(list(keys.values()), np.uint8).reshape(len(keys), words.shape[1], bits)
    masks = np.einsum("ewb,b->ew", digits, 1 << np.arange(bits))
    # An end that is none of these clients gets a spare row.
    rows = {client: row for row, client in enumerate(clients)}
    ends = np.array([rows.get(end, -1) for edge in keys for end in edge], dtype=np.intp)
    messages = np.vstack([words, words[0]])
    np.add.at(messages, ends[0::2], masks)
    np.subtract.at(messages, ends[1::2], masks)
    return messages[:-1] % (1 << bits)


def total(messages: Integers, bits: int) -> Integers:
    """The sum of the clients' words, from −2^(bits − 1) up. A sum beyond that range wraps."""
    half = 1 << (bits - 1)
    summed: Integers = (messages.sum(axis=0) + half) % (2 * half) - half
    return summed


class Pads:
    """A round's key on each edge between these `clients`. Every sum takes a fresh stretch of it."""

    def __init__(self, clients: Sequence[int], keys: EdgeKeys) -> None:
        self._clients, self._keys, self._used = clients, keys, 0

    def add(self, words: Integers, bits: int) -> Integers:
        """Each client masks its words, and the server adds up the messages."""
        fresh = slice(self._used, self._used + words.shape[1] * bits)
        self._used = fresh.stop
        keys = {edge: key[fresh] for edge, key in self._keys.items()}
        return total(masked(words, self._clients, keys, bits), bits)


class SeededPads:
    """A round's masks, from the `seeds` of the edges of its cohort, of which some are `summed`.

    Each client adds a mask of its own, and gives its neighbours secret shares of that mask's seed:
    the double masking of Bonawitz et al. (CCS 2017). The server gets the summed clients' own seeds,
    from `colluders` + 1 shares each, and those of their edges to the rest of the cohort. Unlike in
    the paper, both ends hold such a seed from the start, so the end that is left reveals it.
    """

    def __init__(
        self, summed: Sequence[int], seeds: EdgeKeys, colluders: int, generator: np.random.Generator
    ) -> None:
        self._clients, self._seeds, self._sums = summed, dict(seeds), 0
        answering: dict[int, list[int]] = {client: [] for client in summed}
        self.revealed: dict[Edge, KeyBits] = {}
        """All the seeds that the server gets."""
        for (one, other), seed in seeds.items():
            if one in answering and other in answering:
                answering[one].append(other)
                answering[other].append(one)
            elif one in answering or other in answering:
                self.revealed[one, other] = seed
        for client, holders in answering.items():
            own = self._seeds[client, NOBODY] = _bits(generator.bytes(_SEED_BYTES))
            shares = shared(own, holders[: colluders + 1], colluders + 1, generator)
            self.revealed[client, NOBODY] = recovered(shares)

    def add(self, words: Integers, bits: int) -> Integers:
        """Each client masks its words. The server adds up the messages, less the masks it knows."""
        self._sums += 1
        sent = self._masked(words, self._seeds, bits)
        return total(sent - self._masked(np.zeros_like(words), self.revealed, bits), bits)

    def _masked(self, words: Integers, seeds: EdgeKeys, bits: int) -> Integers:
        length = words.shape[1] * bits
        keys = {edge: expanded(seed, self._sums, length) for edge, seed in seeds.items()}
        return masked(words, self._clients, keys, bits)


def expanded(seed: KeyBits, nonce: int, bits: int) -> KeyBits:
    """The start of ChaCha20's stream for this seed. Each `nonce` gives another stream."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

    counter_and_nonce = bytes(4) + nonce.to_bytes(12, "little")
    cipher = Cipher(algorithms.ChaCha20(np.packbits(seed).tobytes(), counter_and_nonce), None)
    return _bits(cipher.encryptor().update(bytes((bits + 7) // 8)))[:bits]


def shared(
    seed: KeyBits, holders: Iterable[int], needed: int, generator: np.random.Generator
) -> dict[int, int]:
    """Shamir's shares, by holder. Any `needed` of them give the seed, and fewer say nothing."""
    coefficients = [int.from_bytes(generator.bytes(2 * _SEED_BYTES)) for _ in range(needed - 1)]
    coefficients.append(int.from_bytes(np.packbits(seed).tobytes()))
    shares = dict.fromkeys(holders, 0)
    for coefficient in coefficients:
        shares = {each: (y * (each + 1) + coefficient) % PRIME for each, y in shares.items()}
    return shares


def recovered(shares: Mapping[int, int]) -> KeyBits:
    """The seed behind enough shares: the value at zero of the polynomial through them."""
    secret = 0
    for holder, share in shares.items():
        above = below = 1
        for other in shares.keys() - {holder}:
            above, below = above * (other + 1), below * (other - holder)
        secret += share * above * pow(below, -1, PRIME)
    return _bits((secret % PRIME % 2**SEED_BITS).to_bytes(_SEED_BYTES))


def _bits(data: bytes) -> KeyBits:
    return np.unpackbits(np.frombuffer(data, dtype=np.uint8))
