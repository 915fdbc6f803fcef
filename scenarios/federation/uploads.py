"""The usual transport: each client uploads its own update, and the server sees every one."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from learning.arrays import Floats
from learning.federation.a2g import GainedStep
from learning.federation.aggregation import ServerState, Update
from learning.federation.channel import Z
from learning.federation.encoding import Cost, Encoding, Message, Reception
from learning.federation.qos import (
    CLASSICAL_LINK,
    LinkReading,
    QoS,
    pooled,
    quality_of_service,
    read_exactly,
    read_probes,
)
from learning.federation.staleness import discounted
from netsim.randomness import stream
from scenarios.errors import SettingError, blame
from scenarios.federation.assignments import Assignment, staleness_discounts
from scenarios.federation.broadcast import broadcast, first_extras
from scenarios.federation.connections import (
    Connection,
    build_connections,
    decode,
    message_cost,
    reshared,
    total,
)
from scenarios.federation.courier import Waiting
from scenarios.federation.federation import Client, Federation
from scenarios.federation.forecast import Forecast, forecast_rounds
from scenarios.federation.settings import QoSMeasurement
from scenarios.federation.transport import Combination, Download, Transport

MAX_PAIRS_PER_CLIENT_ROUND = 5_000_000
_MOST_PAIRS_UNREAD = 10_000
_PERFECT_PAIR = np.array([[1.0, 0.0, 0.0, 0.0]])
_ERRORS = ("compression_error", "channel_error", "decoding_error")


class _Arrival(NamedTuple):
    work: Assignment
    connection: Connection
    costs: Sequence[Cost]
    paulis: Floats
    latency_s: float


class SingleUploads(Transport):
    """Each client uploads its own update in the `uplink` encoding, and the server sees them all."""

    def __init__(self, federation: Federation) -> None:
        super().__init__(federation)
        federation.check_round_size(_updates_in_a_round(federation))
        self._connections = build_connections(federation)
        self._periods, self._extras = federation.outline.periods, first_extras(federation)
        self._unread: list[_Arrival] = []
        self._pairs_unread = 0
        self._inbox: dict[Assignment, Update] = {}
        # Work keeps the share of pairs with which it began, so that a budget can be held to.
        self._began_with: dict[str, tuple[int, Connection]] = {}
        self._measured: dict[str, float] = {}
        self.to_server = [connection.route for connection in self._connections.values()]
        """Every client's route, whether or not it asks for pairs."""
        self.routes = [
            route
            for client, route in zip(federation.clients, self.to_server, strict=True)
            if self._most_pairs(client) or route.classical_delay_s is None
        ]

    def cost(self, client: Client, round_number: int) -> Cost:
        """A client is taken to answer each of the server's extra vectors with one of its own."""
        downlink = self._connection(client, round_number).downlink
        with blame("learning", "downlink"):
            down = message_cost(downlink, self._periods, self._extras, round_number)
        return total([*down, self.upload_cost(client, round_number)])

    def upload_cost(self, client: Client, round_number: int) -> Cost:
        connection = self._connection(client, round_number)
        with blame("learning", "uplink"):
            up = message_cost(connection.uplink, self._periods, self._extras, round_number)
        return total([*up, _probe_cost(connection)])

    def forecast(self) -> Forecast:
        return forecast_rounds(self.federation, self.to_server, self.cost)

    def notes(self) -> Iterator[str]:
        qos = self.federation.settings.qos
        if isinstance(rule := self.federation.aggregator, GainedStep):
            for key, gain in (("latency", "gamma"), ("instability", "delta")):
                chosen = getattr(qos, key) != getattr(QoSMeasurement(), key)
                if chosen and not getattr(rule.trust, gain):
                    yield f"qos.{key} is recorded, but changes no weight without a gain {gain}."

    def download(self, work: Assignment) -> Waiting[Download]:
        connection = self._connections[work.client.name]
        self._began_with[work.client.name] = (work.round, connection)
        return broadcast(self, work, connection.downlink)

    def upload(self, work: Assignment) -> Waiting[None]:
        env, connection = self.courier.env, self._connection(work.client, work.round)
        costs = message_cost(connection.uplink, self._periods, work.outgoing.extras, work.round)
        cost, requested_s = total([*costs, _probe_cost(connection)]), env.now
        _refuse_too_many(cost.pairs)
        parcel = work.parcel("upload", cost)
        sent = yield from self.courier.send(work.client.name, self.server, parcel)
        yield env.timeout(sent.delay_s)
        self._unread.append(_Arrival(work, connection, costs, sent.paulis, env.now - requested_s))
        self._pairs_unread += cost.pairs
        if self._pairs_unread > _MOST_PAIRS_UNREAD:
            self.settle()

    def settle(self, ended: Sequence[Assignment] = ()) -> None:
        """Read what has arrived. Small uploads in a row take half as long as each on arrival."""
        for arrival in self._unread:
            self._inbox[arrival.work] = self._read(arrival)
        self._unread, self._pairs_unread = [], 0

    def received(self, work: Assignment) -> Update:
        """Hand over, once, what the server decoded of an upload."""
        self.settle()
        return self._inbox.pop(work)

    def combine(
        self,
        state: ServerState,
        ended: Sequence[Assignment],
        at_work: Sequence[Assignment],
        round_number: int,
    ) -> Waiting[Combination]:
        yield from ()
        federation, arrived = self.federation, [work for work in ended if work.counts]
        exponent = federation.schedule.staleness_exponent
        discounts = staleness_discounts(arrived, at_work, round_number, exponent)
        updates = [
            discounted(
                self.received(work),
                discounts[work],
                trained_from=work.server_state.parameters,
                current=state.parameters,
                geometry=federation.geometry,
            )
            for work in arrived
        ]
        with blame("learning", "aggregator"):
            aggregate = federation.aggregator.aggregate(state, updates)
        if not any(work.trial for work in ended):
            self._connections = reshared(federation, self._connections, self._measured)
            self._measured = {}
        return Combination(aggregate=aggregate, participants=updates)

    def _connection(self, client: Client, round_number: int) -> Connection:
        began_in, connection = self._began_with.get(client.name, (None, None))
        if connection is None or began_in != round_number:
            return self._connections[client.name]
        return connection

    def _read(self, arrival: _Arrival) -> Update:
        work, connection, costs, paulis, latency_s = arrival
        generator = stream(self.federation.seed, *work.key("decode"))
        link = self._read_link(paulis, connection.probes, generator)
        qos, contrast = self._judge_link(work, link, latency_s)
        carriers = paulis[connection.probes :]
        model, extras = self._decode(work, connection.uplink, contrast, costs, carriers, generator)
        return Update(
            client=work.client.name,
            base_version=work.round - 1,
            parameters=model.parameters,
            extras=extras,
            samples=work.client.samples,
            data_share=work.client.data_share,
            qos=qos,
            noise_energy=model.noise_energy,
            noise_ratio=model.noise_ratio,
        )

    def _judge_link(
        self, work: Assignment, link: LinkReading, latency_s: float
    ) -> tuple[QoS, Floats]:
        """What the server takes the link to be, and the contrasts by which it decodes."""
        assert work.trained is not None
        settings = self.federation.settings.qos
        recent = work.observe(link, latency_s, work.trained.loss, settings)
        measured = quality_of_service(recent, settings.instability)
        believed = self.federation.believed(measured, work.outgoing.claimed_qos)
        # One round's probes are too few to divide by, so the decoder pools the recent ones.
        contrast = (pooled([each.link for each in recent]) if settings.probes else link).contrast
        if believed.teleport_fidelity != measured.teleport_fidelity:
            contrast = np.full(3, 2 * believed.teleport_fidelity - 1)
        if not work.trial:
            self._measured[work.client.name] = float(contrast[Z])
        return believed, contrast

    def _decode(
        self,
        work: Assignment,
        encoding: Encoding,
        contrast: Floats,
        costs: Sequence[Cost],
        paulis: Floats,
        generator: np.random.Generator,
    ) -> tuple[Reception, dict[str, Floats]]:
        """The model and the extra vectors as they arrive. The `work` gets the model's errors."""
        update = work.outgoing
        message = partial(
            Message,
            parameters=update.parameters,
            periods=self._periods,
            sender_reference=update.start,
            receiver_reference=work.server_state.parameters,
        )
        # Only the `clients` table asks what perfect pairs would have given, with the same draws.
        is_recorded, clean = not work.trial and not work.receiver, None
        if is_recorded and (pairs := costs[0].pairs):
            draws, perfect = generator.bit_generator.state, _PERFECT_PAIR.repeat(pairs, axis=0)
            twin = copy.deepcopy(encoding)  # An encoding may remember its messages.
            clean = twin.transmit(message(contrast=np.ones(3)), perfect, generator)
            generator.bit_generator.state = draws
        vectors = {name: Message.of_vector(each, contrast) for name, each in update.extras.items()}
        model, extras = decode(
            encoding, message(contrast=contrast), vectors, costs, paulis, generator
        )
        if not np.isfinite(model.parameters).all():
            raise SettingError(("learning", "uplink"), "gave parameters that are not finite")
        if is_recorded:
            sent, compressed = update.parameters, (clean or model).parameters
            path = np.array([sent, compressed, model.parameters, sent])
            steps = self.federation.geometry.log(path[:-1], path[1:])
            work.columns |= zip(_ERRORS, np.sqrt(np.vecdot(steps, steps)).tolist(), strict=True)
        return model, extras

    def _most_pairs(self, client: Client) -> int:
        pairs = max(self.cost(client, each).pairs for each in (1, self.federation.settings.rounds))
        _refuse_too_many(pairs)
        return pairs

    def _read_link(
        self, paulis: Floats, probes: int, generator: np.random.Generator
    ) -> LinkReading:
        if len(paulis) == 0:
            return CLASSICAL_LINK
        if probes and self.federation.settings.qos.reading == "measured":
            return read_probes(paulis[:probes], generator)
        return read_exactly(paulis[: probes or None])


def _updates_in_a_round(federation: Federation) -> int:
    """Under gossip, the receiver's own model is one of them."""
    settings, clients = federation.settings, len(federation.clients)
    if settings.mode == "gossip":
        return clients + 1
    return getattr(federation.schedule, "buffer", None) or settings.sampling.at_work(clients)


def _probe_cost(connection: Connection) -> Cost:
    """A probe costs one classical bit: the sender's outcome."""
    return Cost(pairs=connection.probes, classical_bits=connection.probes)


def _refuse_too_many(pairs: int) -> None:
    if pairs > MAX_PAIRS_PER_CLIENT_ROUND:
        problem = f"needs {pairs:,} pairs a client and round, over the limit of "
        raise SettingError(("learning", "uplink"), f"{problem}{MAX_PAIRS_PER_CLIENT_ROUND:,}")
