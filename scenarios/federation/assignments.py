"""One client's work in a round: its orders, and the record that is filled in as it goes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import simpy

from learning.arrays import Floats
from learning.federation.aggregation import ServerState
from learning.federation.encoding import Cost
from learning.federation.outgoing import Outgoing
from learning.federation.qos import LinkReading, UploadReading
from learning.federation.staleness import staleness_discount
from learning.training.interface import LocalResult, Trainer
from netsim.randomness import StreamKey
from scenarios.federation.courier import Direction, LinkFailedError, MessageRecord, Parcel
from scenarios.federation.federation import Client
from scenarios.federation.settings import QoSMeasurement

Cell = bool | int | float | str | None
Row = dict[str, Cell]


class ClientMemory(NamedTuple):
    """What is carried from a client's work in one round to its next."""

    model: Floats
    """Its copy of the last broadcast, or its own model where it trains alone."""
    extras: Mapping[str, Floats] = {}
    """Its copies of the vectors that came beside that broadcast."""
    observations: tuple[UploadReading, ...] = ()
    """What the server noted of its last uploads."""
    trainer_state: Mapping[str, Floats] = {}


@dataclass(kw_only=True, eq=False)
class Assignment:
    """One `client`'s work in a `round`."""

    client: Client
    receiver: str = ""
    """Where a client sends to several nodes, the one that this record is for."""
    trainer: Trainer
    server_state: ServerState
    """As it was when the work began."""
    round: int
    trial: int = 0
    """1 or 2 in the two trial rounds of a self-tuning trainer."""
    memory: ClientMemory
    """Replaced as the work goes on. That of a trial round is then thrown away."""

    status: Literal["working", "aggregated", "late", "failed"] = "working"
    reason: str | None = None
    download: MessageRecord = field(default_factory=lambda: MessageRecord("download"))
    upload: MessageRecord = field(default_factory=lambda: MessageRecord("upload"))
    train_start_s: float | None = None
    training_s: float = 0.0
    end_s: float | None = None
    trained: LocalResult | None = None
    outgoing: Outgoing = field(init=False, repr=False)
    """What the client is to send, once it has trained."""
    client_drift: float | None = None
    columns: Row = field(default_factory=dict)
    """What the transport adds to this work's row of the `clients` table."""

    @property
    def counts(self) -> bool:
        """Whether its update has reached the server."""
        return self.status == "aggregated"

    @property
    def pairs(self) -> int:
        return self.download.pairs + self.upload.pairs

    @property
    def upload_s(self) -> float:
        """From the end of its training until the server had its update."""
        start_s = self.upload.requested_s
        return 0.0 if start_s is None or self.end_s is None else self.end_s - start_s

    @property
    def memory_after(self) -> ClientMemory:
        """A trainer's state moves on only with an update that counted, as the server's does."""
        if self.counts and self.trained:
            return self.memory._replace(trainer_state=self.trained.state)
        return self.memory

    @contextmanager
    def ending(self, env: simpy.Environment) -> Iterator[None]:
        """Around the steps of this work: notes how and when they end."""
        try:
            yield
            self.status, self.reason = "aggregated", None
        except simpy.Interrupt as interrupt:
            self.status, self.reason = "late", str(interrupt.cause)
        except LinkFailedError as failure:
            self.status, self.reason = "failed", str(failure)
        self.end_s = env.now

    def begin_training(self, model: Floats, extras: Mapping[str, Floats], now_s: float) -> None:
        """The client now has this `model`, and the `extras` beside it."""
        self.train_start_s = now_s
        self.memory = self.memory._replace(model=model, extras=extras)

    def observe(
        self, link: LinkReading, latency_s: float, loss: float, qos: QoSMeasurement
    ) -> tuple[UploadReading, ...]:
        """Note what the server saw of this work. Gives the client's recent observations."""
        latency_s = self.training_s if qos.latency == "training" else latency_s
        seen = UploadReading(link=link, latency_s=latency_s, loss=loss)
        recent = (*self.memory.observations, seen)[-qos.window :]
        self.memory = self.memory._replace(observations=recent)
        return recent

    def parcel(self, direction: Direction, cost: Cost) -> Parcel:
        """A message of this `cost`, which is charged to this work's `direction`."""
        return Parcel(
            name=f"{self.client.name} {direction}",
            cost=cost,
            key=self.key(direction),
            record=self.upload if direction == "upload" else self.download,
        )

    def key(self, purpose: str) -> StreamKey:
        """The name of a random stream. The two trials of a round share theirs."""
        key = (purpose, self.client.name, self.round, min(self.trial, 1))
        return (*key, self.receiver) if self.receiver else key


def staleness_discounts(
    arrived: Sequence[Assignment], at_work: Sequence[Assignment], round_number: int, exponent: float
) -> dict[Assignment, float]:
    """The factor on each change that has arrived in that round."""
    arrived_samples = sum(work.client.samples for work in arrived)
    working_samples = sum(work.client.samples for work in at_work)
    return {
        work: staleness_discount(
            age=round_number - work.round,
            exponent=exponent,
            arrived_samples=arrived_samples,
            working_samples=working_samples,
        )
        for work in arrived
    }
