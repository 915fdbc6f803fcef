"""The one place where a training's messages cross the network and are charged."""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import simpy

from learning.arrays import Floats
from learning.federation.channel import CORRECTION_BITS
from learning.federation.encoding import Cost
from netsim.errors import NetworkError
from netsim.network import Network
from netsim.randomness import StreamKey
from netsim.requests import AWAITED, Delivery, Engine, Request
from scenarios.federation.settings import TrainingSettings
from scenarios.link_pairs import CountingEngine, LinkPairCount

Value = TypeVar("Value")
Waiting = Generator[simpy.Event, Any, Value]
"""A step of a SimPy process, which takes simulated time and then gives a value."""
Direction = Literal["download", "upload"]


class LinkFailedError(Exception):
    """The network cannot carry a message. That ends the client's work, and the round goes on."""


@dataclass
class MessageRecord:
    """When a message was sent, and what it has used."""

    direction: Direction
    requested_s: float | None = None
    start_s: float | None = None
    pairs: int = 0
    classical_bits: int = 0
    pair_fidelity: float | None = None

    def add(self, other: "MessageRecord") -> None:
        """Take on what an `other` message has used."""
        pairs = self.pairs + other.pairs
        if other.pair_fidelity is not None and pairs:
            own = self.pair_fidelity or other.pair_fidelity
            self.pair_fidelity = (self.pairs * own + other.pairs * other.pair_fidelity) / pairs
        self.pairs = pairs
        self.classical_bits += other.classical_bits


class Parcel(NamedTuple):
    """A message as the network sees it: what it costs, and not what it says."""

    name: str
    cost: Cost
    key: StreamKey
    """The name of the random stream of its pairs."""
    record: MessageRecord


class InFlight(NamedTuple):
    """A message whose pairs are made, and whose classical bits are on their way."""

    paulis: Floats
    """One row (qI, qX, qY, qZ) for each of its pairs."""
    delay_s: float
    """The time until those bits arrive."""


class Courier:
    """Carries messages between any two nodes on the clock `env`, and keeps the totals."""

    def __init__(
        self, env: simpy.Environment, engine: Engine, network: Network, settings: TrainingSettings
    ) -> None:
        self.env, self._engine, self._network = env, engine, network
        self._lanes, self._budget = settings.lanes, settings.stop.pairs or np.inf
        self.pairs, self.link_pairs = 0, LinkPairCount()
        self.classical_bits = Counter[Direction]()
        self.engine = CountingEngine(engine, self.link_pairs)
        self.budget_refused = False
        """Whether a message was larger than the plan foresaw, and `stop.pairs` ruled it out."""
        self._pairs_on_order = 0

    def send(self, source: str, target: str, message: Parcel) -> Waiting[InFlight]:
        """Wait for the pairs of one `message` from `source` to `target`, and charge it.

        A message that fails or is interrupted pays for the pairs that it got until then.
        """
        cost, record = message.cost, message.record
        record.requested_s = self.env.now
        if source == target:  # A region's node that is a client too.
            record.start_s = self.env.now
            return InFlight(paulis=np.empty((0, 4)), delay_s=0.0)
        # Pairs serve both ways. The client's end asks for them.
        ends = (source, target) if record.direction == "upload" else (target, source)
        try:
            delay_s = self._network.classical_delay(*ends)
        except NetworkError:
            raise LinkFailedError(f"no path joins {ends[0]} and {ends[1]}") from None
        if not cost.pairs:
            record.start_s = self.env.now
            self.charge(record, cost)
            return InFlight(paulis=np.empty((0, 4)), delay_s=delay_s)

        if self.pairs + self._pairs_on_order + cost.pairs > self._budget:
            self.budget_refused = True
            raise LinkFailedError(f"its {cost.pairs:,} pairs would exceed learning.stop.pairs")
        self._pairs_on_order += cost.pairs
        transfer = self._engine.request(
            Request(
                source=ends[0],
                target=ends[1],
                pairs=cost.pairs,
                lanes=self._lanes,
                priority=AWAITED,
                key=message.key,
                name=message.name,
                on_link_pairs=self.link_pairs.add,
            )
        )
        stop: Exception | None = None
        try:
            yield transfer.process
        except simpy.Interrupt as interrupt:
            stop = interrupt
            transfer.cancel()
        delivery: Delivery = yield transfer.process
        self._pairs_on_order -= cost.pairs
        record.start_s, pairs = delivery.start_s, len(delivery.paulis)
        record.pair_fidelity = float(delivery.paulis[:, 0].sum()) / pairs if pairs else None
        if stop or delivery.status != "delivered":
            self.charge(record, Cost(pairs=pairs, classical_bits=CORRECTION_BITS * pairs))
            raise stop or LinkFailedError(delivery.reason)
        self.charge(record, cost)
        return InFlight(paulis=delivery.paulis, delay_s=delay_s)

    def totals(self) -> dict[str, int | None]:
        """All that has been sent so far, as the `rounds` table names it."""
        return {
            "total_pairs": self.pairs,
            "total_link_pairs": self.link_pairs.behind(self.pairs),
            "total_uplink_bits": self.classical_bits["upload"],
            "total_classical_bits": self.classical_bits.total(),
        }

    def charge(self, record: MessageRecord, cost: Cost) -> None:
        """Add `cost` to a message's `record` and to the totals, without sending anything."""
        record.pairs += cost.pairs
        record.classical_bits += cost.classical_bits
        self.pairs += cost.pairs
        self.classical_bits[record.direction] += cost.classical_bits
