"""Independent random streams from one seed."""

import hashlib

import numpy as np
from pydantic import NonNegativeInt, TypeAdapter

from netsim.parameters import checked

StreamKey = tuple[str | int, ...]
_SEED = TypeAdapter[int](NonNegativeInt, config={"strict": True})


def stream(seed: int, *key: str | int) -> np.random.Generator:
    """The generator for one purpose, such as `stream(seed, "training", "Delft", 3)`.

    It depends on the seed and the key alone, so drawing from one stream never moves another.
    """
    seed = checked_seed(seed)
    # The words that `SeedSequence(seed, spawn_key=[hash])` would mix, which it is slow to line up.
    size = 4 * max(4, -(-seed.bit_length() // 32))
    words = np.frombuffer(seed.to_bytes(size, "little") + _digest(key, 16)[::-1], "<u4")
    return np.random.Generator(np.random.PCG64(words))


def stream_start(seed: int, *key: str | int) -> int:
    """The 64 bits that start a stream inside the compiled kernel."""
    return int.from_bytes(_digest((checked_seed(seed), *key), 8))


def checked_seed(seed: int) -> int:
    """The seed as Python's own integer, or a refusal."""
    return seed if type(seed) is int and seed >= 0 else int(checked("the seed", seed, _SEED))


def _digest(key: StreamKey, size: int) -> bytes:
    # NumPy spells its numbers and strings in its own way, as np.int64(1).
    plain = tuple([part.item() if isinstance(part, np.generic) else part for part in key])
    # Python's own hash of a string differs between processes.
    return hashlib.blake2b(repr(plain).encode(), digest_size=size).digest()
