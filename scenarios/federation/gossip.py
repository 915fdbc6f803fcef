"""Training without a server: each client mixes its model with those of its neighbours."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, replace

import networkx as nx
import numpy as np
import simpy

from analysis import RunWriter
from learning.arrays import Floats
from learning.federation.aggregation import Aggregate, Participant, ServerState, Update
from learning.federation.encoding import Cost
from learning.federation.qos import QoS
from learning.training.interface import SelfTuningTrainer
from netsim.randomness import stream
from netsim.topology.graph import some_of
from scenarios.errors import SettingError, blame
from scenarios.federation.assignments import Assignment, ClientMemory, Row
from scenarios.federation.broadcast import first_extras
from scenarios.federation.connections import total
from scenarios.federation.courier import Courier, LinkFailedError, Waiting
from scenarios.federation.federation import Client, Federation
from scenarios.federation.forecast import Forecast, forecast_rounds
from scenarios.federation.ledger import exchange_rows
from scenarios.federation.transport import Combination, Download, Transport, Way
from scenarios.federation.uploads import SingleUploads
from scenarios.routes import Route

MAX_NEIGHBOUR_PAIRS = 10_000


class Gossip(Transport):
    """Each client is the server of its `neighbours`, and counts its own model among their updates.

    In place of sample counts, the aggregator gets the Metropolis weights 1/(1 + max(dᵢ, dⱼ)) of
    the two ends' numbers of neighbours. A client's own model has whatever is left of one.
    """

    def __init__(self, federation: Federation, neighbours: "nx.Graph[str]") -> None:
        super().__init__(federation)
        _refuse_what_needs_a_server(federation)
        if (pairs := neighbours.number_of_edges()) > MAX_NEIGHBOUR_PAIRS:
            problem = f"{pairs:,} pairs of clients would be neighbours, over the limit of "
            problem += f"{MAX_NEIGHBOUR_PAIRS:,}; name fewer under learning.neighbours"
            raise SettingError(("learning", "mode"), problem)
        self._graph, self._degrees = neighbours, dict(neighbours.degree)
        clients = {client.name: client for client in federation.clients}
        self._receivers = {
            name: SingleUploads(_around(federation, client, [clients[n] for n in neighbours[name]]))
            for name, client in clients.items()
        }
        self.routes = [
            replace(route, name=f"{route.name} to {name}")
            for name, receiver in self._receivers.items()
            for route in receiver.routes
        ]
        self._states: dict[str, ServerState] = {}
        """Each client's model, and what its aggregator remembers."""
        self._copies: dict[tuple[str, str], ClientMemory] = {}
        """What a receiver holds of a sender, by (sender, receiver). Changes are sent against it."""
        self._inboxes: dict[str, list[Assignment]] = {}
        """This round's messages, for each client at work."""
        self._messages = Counter[str](messages=0, messages_lost=0)

    def cost(self, client: Client, round_number: int) -> Cost:
        receivers = (self._receivers[name] for name in self._graph[client.name])
        return total([each.upload_cost(client, round_number) for each in receivers])

    def forecast(self) -> Forecast:
        sampling, clients = self.federation.settings.sampling, len(self.federation.clients)
        listening = (sampling.at_work(clients) - 1) / (clients - 1) * (1 - sampling.dropout)

        def cost(client: Client, round_number: int) -> Cost:
            pairs, bits = astuple(self.cost(client, round_number))
            return Cost(pairs=round(listening * pairs), classical_bits=round(listening * bits))

        return forecast_rounds(self.federation, list(self._joint_routes()), cost)

    def ways(self) -> Iterator[Way]:
        return (Way("between neighbours", *ends) for ends in self._graph.edges)

    def notes(self) -> Iterator[str]:
        yield "With mode: gossip there is no global model: metrics are means over the clients' own."
        if len(parts := sorted(nx.connected_components(self._graph), key=len)) > 1:
            yield (
                f"The neighbours form {len(parts):,} groups that never mix. "
                f"The smallest is {some_of(sorted(parts[0]), 5)}."
            )

    def open(self, courier: Courier, writer: RunWriter) -> None:
        super().open(courier, writer)
        self._writer = writer
        for receiver in self._receivers.values():
            receiver.open(courier, writer)

    def download(self, work: Assignment) -> Waiting[Download]:
        yield from ()
        self._inboxes[work.client.name] = []
        return Download(parameters=work.memory.model)

    def upload(self, work: Assignment) -> Waiting[None]:
        """One message to each neighbour at work, all at once. The work counts if any arrives."""
        env = self.courier.env
        # A hostile client forges what it sends, and not what it keeps.
        is_hostile = work.client.name in self.federation.hostility.clients
        kept = work.trained if is_hostile and work.trained else work.outgoing
        work.memory = work.memory._replace(model=kept.parameters)
        work.upload.requested_s = env.now
        yield env.timeout(0)  # Even if training took no time, every neighbour has now begun.
        names = [name for name in self._graph[work.client.name] if name in self._inboxes]
        messages = [self._message(work, name) for name in names]
        sending = [env.process(self._send(message)) for message in messages]
        try:
            yield env.all_of(sending)
        except simpy.Interrupt as interrupt:
            for process in sending:
                if process.is_alive:
                    process.interrupt(interrupt.cause)
            yield env.all_of(sending)
        for message in messages:
            work.upload.add(message.upload)
        starts_s = (each.upload.start_s for each in messages if each.upload.start_s is not None)
        work.upload.start_s = min(starts_s, default=None)
        if messages and not any(message.counts for message in messages):
            is_late, reason = messages[0].status == "late", messages[0].reason
            raise simpy.Interrupt(reason) if is_late else LinkFailedError(reason)

    def combine(
        self,
        state: ServerState,
        ended: Sequence[Assignment],
        at_work: Sequence[Assignment],
        round_number: int,
    ) -> Waiting[Combination]:
        """`state` stays the starting model. A client's weight is its part in the mean model."""
        yield from ()
        rows: list[Row] = []
        weights: Counter[str] = Counter()
        heard: dict[str, list[QoS]] = {work.client.name: [] for work in ended}
        for work in ended:
            name, messages = work.client.name, self._inboxes.pop(work.client.name, [])
            mixed = self._mix(work, messages, self._states.get(name, state))
            self._states[name] = mixed.aggregate.state
            work.memory = work.memory._replace(model=mixed.aggregate.state.parameters)
            rows += exchange_rows(round_number, name, messages, mixed)
            weights.update(mixed.weights)
            for update in mixed.participants[1:]:
                heard[update.client].append(update.qos)
        self._writer.append("exchanges", rows)
        lost = sum(row["status"] != "aggregated" for row in rows)
        self._messages.update(messages=len(rows), messages_lost=lost)
        senders = [
            Participant(client=name, samples=work.client.samples, qos=_mean(heard[name]))
            for work in ended
            if heard[name := work.client.name]
        ]
        parts = np.array([weights[each.client] for each in senders], dtype=np.float64)
        return Combination(
            aggregate=Aggregate(
                state=state, weights=parts / parts.sum() if parts.sum() > 0 else None
            ),
            participants=senders,
            columns={"disagreement": self._disagreement(state)},
        )

    def finish(self) -> Mapping[str, int]:
        return self._messages

    def _message(self, work: Assignment, receiver: str) -> Assignment:
        at_first = ClientMemory(model=work.server_state.parameters)
        copy = self._copies.get((work.client.name, receiver), at_first)
        message = Assignment(
            client=work.client,
            receiver=receiver,
            trainer=work.trainer,
            server_state=ServerState(parameters=copy.model),
            round=work.round,
            memory=copy,
            trained=work.trained,
            training_s=work.training_s,
        )
        message.outgoing = replace(work.outgoing, start=copy.model)
        self._inboxes[receiver].append(message)
        return message

    def _send(self, message: Assignment) -> Waiting[None]:
        with message.ending(self.courier.env):
            yield from self._receivers[message.receiver].upload(message)

    def _mix(
        self, work: Assignment, messages: Sequence[Assignment], state: ServerState
    ) -> Combination:
        """The weight of a message that did not arrive stays with the receiver's own model."""
        name, updates = work.client.name, []
        receiver = self._receivers[name]
        for message in (each for each in messages if each.counts):
            update = receiver.received(message)
            self._copies[update.client, name] = message.memory._replace(model=update.parameters)
            weight = 1 / (1 + max(self._degrees[name], self._degrees[update.client]))
            updates.append(replace(update, samples=weight, data_share=None))
        own = Update(
            client=name,
            base_version=work.round - 1,
            parameters=work.memory.model,
            samples=1 - sum(each.samples for each in updates),
            # Its own model crosses no link. Rated as perfect, it would outweigh all the others.
            qos=_mean([each.qos for each in updates]),
        )
        state = receiver.federation.handed_to_rule(state, "step", work.round)
        if updates:
            with blame("learning", "aggregator"):
                aggregate = self.federation.aggregator.aggregate(state, [own, *updates])
                if not np.isfinite(aggregate.state.parameters).all():
                    raise ValueError("gave parameters that are not finite")
            if aggregate.state is not state:
                return Combination(aggregate=aggregate, participants=[own, *updates])
        # It heard nobody, or too few for the rule. Its own training still stands.
        kept = replace(state, parameters=own.parameters)
        return Combination(aggregate=Aggregate(state=kept, weights=np.ones(1)), participants=[own])

    def _disagreement(self, at_first: ServerState) -> float:
        """The root mean square of the models' distances from their mean."""
        models = np.array([self._states.get(name, at_first).parameters for name in self._graph])
        offsets: Floats = self.federation.geometry.log(models[0], models)
        return float(np.sqrt(offsets.var(axis=0).sum()))

    def _joint_routes(self) -> Iterator[Route]:
        """For each client, one route that is as slow and as dear as all its messages together."""
        network = self.federation.network
        sent: dict[str, list[tuple[Route, int]]] = {name: [] for name in self._graph}
        busy_s: dict[str, float] = dict.fromkeys(network.nodes, 0.0)
        for receiver in self._receivers.values():
            for client, route in zip(receiver.federation.clients, receiver.to_server, strict=True):
                sent[client.name].append((route, pairs := receiver.upload_cost(client, 1).pairs))
                if route.estimate and (plan := route.plan(network)):
                    lane_s = pairs / route.rate_hz * route.estimate.lanes
                    for node, held in plan.memories.items():
                        busy_s[node] += lane_s * held / network.nodes[node].memories
        for name, messages in sent.items():
            delay_s = max((route.classical_delay_s or 0.0 for route, _ in messages), default=0.0)
            made = [
                (route.estimate, pairs) for route, pairs in messages if route.estimate and pairs
            ]
            estimate = None
            if pairs := sum(count for _, count in made):
                time_s = max(max(n / e.rate_hz, *map(busy_s.__getitem__, e.path)) for e, n in made)
                per_pair = sum(n * each.link_pairs_per_pair for each, n in made) / pairs
                estimate = replace(made[0][0], rate_hz=pairs / time_s, link_pairs_per_pair=per_pair)
            # A forecast counts the delay twice, for a download and an upload.
            yield Route(name=name, estimate=estimate, classical_delay_s=delay_s / 2)


def _around(federation: Federation, receiver: Client, senders: Sequence[Client]) -> Federation:
    """With an uplink of its own, no sender pools its pairs by sample count."""
    return replace(
        federation,
        seed=int(stream(federation.seed, "receiver", receiver.name).integers(2**63)),
        settings=replace(federation.settings, server=receiver.name),
        clients=[
            replace(
                each,
                uplink=each.uplink or federation.uplink,
                is_classical=each.is_classical or receiver.is_classical,
            )
            for each in senders
        ],
    )


def _mean(readings: Sequence[QoS]) -> QoS:
    """Of no readings, that of a perfect link."""
    if not readings:
        return QoS(teleport_fidelity=1.0, latency_s=0.0, instability=0.0)
    names = vars(readings[0])
    return QoS(**{k: sum(vars(each)[k] for each in readings) / len(readings) for k in names})


def _refuse_what_needs_a_server(federation: Federation) -> None:
    if first_extras(federation):
        problem = "sends vectors beside the model, which under gossip no server can"
        raise SettingError(("learning", "aggregator"), problem)
    if federation.schedule.keeps_stragglers:
        problem = "with mode: gossip all clients mix at once; use synchronous or deadline"
        raise SettingError(("learning", "schedule"), problem)
    if isinstance(trainer := federation.trainer, SelfTuningTrainer) and trainer.trial_interval:
        problem = "with mode: gossip no server judges its trial rounds; set outer_step: false"
        raise SettingError(("learning", "trainer"), problem)
