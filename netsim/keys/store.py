"""Two nodes that turn the pairs of a network into a store of shared secret bits."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
import simpy
from numpy.typing import NDArray

from netsim.arrays import Floats
from netsim.errors import NetworkError, require_within
from netsim.keys.blocks import AUTHENTICATION_BITS, BlockSize, Security, block_for, least_fidelity
from netsim.keys.rates import error_rates
from netsim.keys.sifting import Sample, Sifting
from netsim.physics import Paulis
from netsim.randomness import StreamKey, stream
from netsim.requests import AWAITED, Delivery, Engine, PairBatch, Request, Transfer

MAX_BLOCK_BITS = 1_000_000
"""More secret bits than this are made in several blocks."""
BUDGET_SPENT = "the budget of pairs pays for no further block"
PROCESSING_RATE_HZ = 1e6
"""The sifted bits that the ends correct and hash in a second, unless another rate is given."""

_PAIRS_PER_REQUEST = 65_536
_SURVEY_BITS = 2048
"""A route of unknown quality is first measured on this many bits in each basis."""
_FAILED_BLOCKS_IN_A_ROW = 5
_MESSAGES_IN_TURN = 6
"""There and back for the bases, for the test bits and syndrome, and for the hash and tags."""


@dataclass(frozen=True, kw_only=True)
class KeyBlock:
    """How one block ended."""

    start_s: float
    """When it began, on the simulated clock."""
    end_s: float
    """When its post-processing ended."""
    size: BlockSize
    """What the ends had fixed for it."""
    pairs: int
    """The pairs that it used."""
    error_x: float
    """Among the test bits."""
    error_z: float
    """Among the key bits."""
    secret_bits: int
    """0 if the block was thrown away. Authentication is then paid from these, or from the next."""

    @property
    def classical_bits(self) -> int:
        return round(self.size.classical_bits(self.pairs, self.error_z))


def processing_s(size: BlockSize, delay_s: float, rate_hz: float) -> float:
    """The time from a block's last pair to its key, where a message takes `delay_s`."""
    return _MESSAGES_IN_TURN * delay_s + (size.key_bits + size.test_bits) / rate_hz


def split_into_blocks(bits: int, block_bits: int) -> tuple[int, int]:
    """The fewest equal blocks that hold `bits`: their number, and the secret bits of each."""
    blocks = math.ceil(bits / block_bits)
    return blocks, math.ceil(bits / blocks)


class KeyStore:
    """The secret bits that `source` and `target` share, and the means to make more.

    `expected` is the (qI, qX, qY, qZ) for which the first block is sized; without it, some pairs
    are spent on measuring the route. Later blocks are sized for the errors of the last.
    `block_bits` bounds the secret bits of a block: smaller ones come sooner and cost more pairs.
    `lanes` is as in a `Request`, and `most_pairs` a budget for all blocks together. `on_pairs` is
    given the Pauli rows of all pairs as they are measured, and `on_block` each block as it ends.
    Stores that share `turns` ask for pairs only so many at a time. While `is_awaited()`, its
    requests have priority 1, which a policy can see.

    `engine` makes the pairs on the clock of `env`. The bases and errors are drawn from `seed`;
    stores between the same two nodes need each a `name` of its own, to draw differently.
    `security` gives the failure probabilities of a block. After its last pair, a block exchanges
    messages that each take `delay_s`, and works through its bits at `processing_rate_hz`. Every
    block, even a lost one, uses up 256 bits of key on authentication.

    Example:
        >>> import simpy
        >>> from netsim import Network, SimpyEngine
        >>> from netsim.keys import KeyStore
        >>> from netsim.topology import chain
        >>> env = simpy.Environment()
        >>> engine = SimpyEngine(env, Network.from_graph(chain(2, length_m=20e3)), seed=1)
        >>> store = KeyStore(env, engine, "n0", "n1", seed=1)
        >>> env.run(store.make(10_000))  # None, or the reason that there is no key
        >>> len(store.take(256))
        256
    """

    def __init__(
        self,
        env: simpy.Environment,
        engine: Engine,
        source: str,
        target: str,
        *,
        seed: int,
        name: StreamKey = (),
        expected: Paulis | None = None,
        block_bits: int = MAX_BLOCK_BITS,
        security: Security | None = None,
        delay_s: float = 0.0,
        processing_rate_hz: float = PROCESSING_RATE_HZ,
        lanes: int | None = None,
        most_pairs: int | None = None,
        turns: simpy.Resource | None = None,
        is_awaited: Callable[[], bool] = lambda: False,
        on_pairs: Callable[[Floats], None] | None = None,
        on_block: Callable[[KeyBlock], None] | None = None,
    ) -> None:
        require_within("block_bits", block_bits, 1, MAX_BLOCK_BITS)
        require_within("delay_s", delay_s, 0, math.inf)
        require_within("processing_rate_hz", processing_rate_hz, 1e-12, math.inf)
        self.source, self.target = source, target
        self._delay_s, self._processing_rate_hz = delay_s, processing_rate_hz
        self._owed_bits = 0
        """Spent on authentication from the key that the ends began with, and not yet put back."""
        self.bits_made = self.bits_used = self._pairs = 0
        self._env, self._engine = env, engine
        self._block_bits, self._security, self._lanes = block_bits, security or Security(), lanes
        self._on_pairs, self._on_block, self._turns = on_pairs, on_block, turns
        self._errors = None if expected is None else _floats(*error_rates(expected))
        self._most_pairs = math.inf if most_pairs is None else most_pairs
        self._name, self._requests, self._is_awaited = name, 0, is_awaited
        self._transfer: Transfer | None = None
        self._measurements = stream(seed, "key measurements", source, target, *name)
        # Error correction and privacy amplification leave uniform bits, drawn here when used.
        self._secret = stream(seed, "key bits", source, target, *name)

    @property
    def available(self) -> int:
        """Secret bits made and not yet used."""
        return self.bits_made - self.bits_used

    @property
    def pairs(self) -> int:
        """Pairs delivered by now, with those of the block in progress."""
        if self._transfer:
            self._transfer.flush()
        return self._pairs

    def take(self, bits: int) -> NDArray[np.uint8]:
        """The next secret bits, the same at both ends. They leave the store for good."""
        require_within("the number of key bits taken", bits, 0, self.available)
        self.bits_used += bits
        if self._transfer:
            self._transfer.set_priority(AWAITED * self._is_awaited())
        words = self._secret.bit_generator.random_raw(bits // 64 + 1)  # Quicker than `integers`.
        return np.unpackbits(words.view(np.uint8), count=bits)

    def make(self, bits: int) -> simpy.Process:
        """Start to add at least `bits` to the store.

        The process's value is None once they are there, or else the reason that they are not.
        """
        require_within("the number of key bits", bits, 1, math.inf)
        return self._env.process(self._make(self.bits_made + bits))

    def stop(self) -> None:
        """Give up the block in progress, and free its memories."""
        if self._transfer:
            self._transfer.cancel()

    def _make(self, goal: int) -> Generator[simpy.Event, Any, str | None]:
        failed = 0
        try:
            while self.bits_made < goal:
                size = yield from self._next_size(goal - self.bits_made)
                block = yield from self._block(size)
                failed = 0 if block.secret_bits else failed + 1
                if failed == _FAILED_BLOCKS_IN_A_ROW:
                    return f"{failed} blocks in a row had more errors than they were sized for"
        except NetworkError as error:
            return str(error)
        return None

    def _next_size(self, missing: int) -> Generator[simpy.Event, Any, BlockSize]:
        if self._errors is None:
            bits = _SURVEY_BITS
            yield from self._block(BlockSize(key_bits=bits, test_bits=bits, tolerated_error=0.5))
        assert self._errors is not None
        (error_x, error_z), (_, bits) = self._errors, split_into_blocks(missing, self._block_bits)
        if size := block_for(bits + self._owed_bits, error_x, error_z, self._security):
            return size
        self._errors = None
        raise NetworkError(
            f"the pairs are too noisy for key: their error rates are {error_x:.3f} in X and "
            f"{error_z:.3f} in Z, and Werner pairs would need a fidelity of "
            f"{least_fidelity(bits, self._security):.3f}"
        )

    def _block(self, size: BlockSize) -> Generator[simpy.Event, Any, KeyBlock]:
        if self._pairs + size.pairs > self._most_pairs:
            raise NetworkError(BUDGET_SPENT)
        sifting, start_s = Sifting(size, self._measurements), self._env.now
        while sifting.pairs_wanted:
            yield from self._measure(sifting)
        yield self._env.timeout(processing_s(size, self._delay_s, self._processing_rate_hz))
        key, test, secret_bits = sifting.sift()
        block = KeyBlock(
            start_s=start_s,
            end_s=self._env.now,
            size=size,
            pairs=size.pairs,
            error_x=test.error_rate,
            error_z=key.error_rate,
            secret_bits=secret_bits,
        )
        balance = secret_bits - AUTHENTICATION_BITS - self._owed_bits
        self.bits_made += max(balance, 0)
        self._owed_bits = max(-balance, 0)
        self._errors = _with_margin(test), _with_margin(key)
        if self._on_block:
            self._on_block(block)
        return block

    def _measure(self, sifting: Sifting) -> Generator[simpy.Event, Any, None]:
        self._requests += 1
        if self._turns:
            yield (turn := self._turns.request())
        self._transfer = self._engine.request(
            Request(
                source=self.source,
                target=self.target,
                pairs=min(sifting.pairs_wanted, _PAIRS_PER_REQUEST),
                lanes=self._lanes,
                priority=AWAITED * self._is_awaited(),
                key=("key", self.source, self.target, *self._name, self._requests),
                on_pairs=self._count,
                name=f"key {self.source} – {self.target}",
            )
        )
        delivery: Delivery = yield self._transfer.process
        self._transfer = None
        if self._turns:
            self._turns.release(turn)
        if delivery.status != "delivered":
            raise NetworkError(delivery.reason or "the making of key was stopped")
        if self._on_pairs:
            self._on_pairs(delivery.paulis)
        sifting.measure(delivery.paulis)

    def _count(self, batch: PairBatch) -> None:
        self._pairs += len(batch.paulis)


def _floats(error_x: Floats, error_z: Floats) -> tuple[float, float]:
    return float(error_x), float(error_z)


def _with_margin(sample: Sample) -> float:
    """A measured error rate, raised by two standard errors so that the next block will pass."""
    return min(0.5, (sample.errors + 2 * math.sqrt(sample.errors + 1)) / max(sample.bits, 1))
