"""A round: the server invites clients, waits for their work, and combines it."""

import copy
from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import simpy

from learning.arrays import Floats
from learning.federation.aggregation import Aggregate, ServerState
from learning.federation.outgoing import Outgoing
from learning.training.interface import LocalResult, Trainer
from netsim.randomness import stream
from scenarios.errors import SettingError
from scenarios.federation.assignments import Assignment, ClientMemory
from scenarios.federation.courier import Waiting
from scenarios.federation.federation import Client, Federation
from scenarios.federation.hooks import Occasion, Peers
from scenarios.federation.schedules import Synchronous
from scenarios.federation.transport import Combination, Download, Transport

Train = Callable[[Assignment, Download], Waiting[LocalResult]]
"""What a client does with the model that it is sent."""


class Invitation(NamedTuple):
    working: list[Client]
    dropped: Set[str]
    """Those who were asked too, and do not answer."""


@dataclass(frozen=True, kw_only=True)
class RoundResult:
    ended: list[Assignment]
    """The work that ended, in any way."""
    combination: Combination
    memories: dict[str, ClientMemory]
    """Every client's, after that work."""
    dropped: Set[str]
    """The clients who were invited, and did not answer."""

    def models(self, federation: Federation) -> list[Floats]:
        """The one that each client is scored with."""
        if federation.own_models:
            return self.client_models(federation)
        return [self.global_model(federation)] * len(self.memories)

    def global_model(self, federation: Federation) -> Floats:
        """In place of personal weights it has their mean, which no server gets to see."""
        shared, personal = self.combination.aggregate.state.parameters, federation.personal
        if personal is None:
            return shared
        # That mean would escape differential privacy, in checkpoints and exports.
        if federation.mechanism:
            return personal.whole(shared, personal.first)
        own = np.array([personal.own(each.trainer_state) for each in self.memories.values()])
        shares = np.array([client.data_share for client in federation.clients])
        return personal.whole(shared, personal.mean(own, shares))

    def client_models(self, federation: Federation) -> list[Floats]:
        """Each client's, with its own personal weights."""
        models, common = [], self.combination.aggregate.state.parameters
        for memory in self.memories.values():
            model = memory.model if federation.own_models else common
            if personal := federation.personal:
                model = personal.whole(model, personal.own(memory.trainer_state))
            models.append(model)
        return models


class Server:
    """The node at the centre of an open `transport`. No round outlasts `out_of_time`."""

    def __init__(
        self, transport: Transport, train: Train, start: Floats, out_of_time: simpy.Event
    ) -> None:
        self.transport, self.federation = transport, transport.federation
        self.state = ServerState(parameters=start)
        self.memories = {each.name: ClientMemory(model=start) for each in self.federation.clients}
        self._env, self._train, self._out_of_time = transport.courier.env, train, out_of_time
        self._schedule = self.federation.schedule
        self._running: dict[simpy.Process, Assignment] = {}
        self.begun: list[Assignment] = []
        """The work that the latest round began."""

    @property
    def at_work(self) -> list[Assignment]:
        return list(self._running.values())

    @property
    def busy(self) -> set[str]:
        """The clients whose work has not ended."""
        return {work.client.name for work in self.at_work}

    def invite(self, number: int) -> Invitation:
        """Fill the places that busy clients leave. The transport's groups come together."""
        clients, sampling = self.federation.clients, self.federation.settings.sampling
        order, absent = clients, set[str]()
        if sampling.fraction < 1 or sampling.dropout:
            generator = stream(self.federation.seed, "sampling", number)
            order = [clients[index] for index in generator.permutation(len(clients))]
            absent = {client.name for client in clients if generator.random() < sampling.dropout}
        # Not `self.busy`, which in a hierarchy names the clients within the regions at work.
        busy = {work.client.name for work in self.at_work}
        group_of = {name: group for group in self.transport.groups() for name in group}
        room, taken = sampling.at_work(len(clients)) - len(busy), set[str]()
        for name in (client.name for client in order):
            # A group comes at its first member's turn, if there is room for half of it.
            group = group_of.get(name, (name,))
            if name == group[0] and busy.isdisjoint(group) and len(taken) + len(group) / 2 <= room:
                taken.update(group)
        working = taken - absent
        return Invitation([each for each in clients if each.name in working], taken & absent)

    def round(
        self, number: int, invited: Invitation, trainer: Trainer, trial: int = 0
    ) -> Waiting[RoundResult]:
        """Set the `invited` to work, wait for the round's end, and move on to the next model."""
        self.begun = [
            Assignment(
                client=client,
                trainer=trainer,
                server_state=self.state,
                round=number,
                trial=trial,
                memory=self.memories[client.name],
            )
            for client in invited.working
        ]
        peers = Peers(self._env, (client.name for client in invited.working))
        self._running |= {self._env.process(self._work(work, peers)): work for work in self.begun}
        ended = yield from self._await_work()
        state = self.federation.handed_to_rule(self.state, "step", number)
        combination = yield from self.transport.combine(state, ended, self.at_work, number)
        if not np.isfinite(combination.aggregate.state.parameters).all():
            raise SettingError(("learning", "aggregator"), "gave parameters that are not finite")
        combination = _own_copy(combination)
        self.state = combination.aggregate.state
        self.memories = self.memories | {work.client.name: work.memory_after for work in ended}
        return RoundResult(
            ended=ended, dropped=invited.dropped, combination=combination, memories=self.memories
        )

    def twin(self) -> Self:
        """One for a trial round: in the same state, with nobody at work, and waiting for all."""
        twin = copy.copy(self)
        twin._running = {}
        twin._schedule = Synchronous() if self._schedule.keeps_stragglers else self._schedule
        return twin

    def dismiss(self, reason: str = "training ended") -> Waiting[list[Assignment]]:
        """Cancel the work that is still going on."""
        return self._cancel(reason)

    def _cancel(self, reason: str) -> Waiting[list[Assignment]]:
        for process, work in self._running.items():
            # Work that already has its reason is paying for its pairs, and must be left to finish.
            if process.is_alive and not work.reason:
                work.reason = reason
                process.interrupt(reason)
        yield self._env.all_of(self._running)
        return self._collect()

    def _await_work(self) -> Waiting[list[Assignment]]:
        """Until the schedule ends the round. Gives the work that has then ended, in any way."""
        end = self._schedule.round_end(self._env, list(self._running), self.transport.closing_s)
        yield end | self._out_of_time
        if self._schedule.keeps_stragglers:
            return self._collect()
        reason = "training ended" if self._out_of_time.processed else "the round ended"
        return (yield from self._cancel(reason))

    def _collect(self) -> list[Assignment]:
        return [self._running.pop(each) for each in list(self._running) if not each.is_alive]

    def _work(self, work: Assignment, peers: Peers) -> Waiting[bool]:
        """One client's process. Interrupting it cancels the work and frees its memories."""
        federation = self.federation
        with work.ending(self._env):
            download = yield from self.transport.download(work)
            work.trained = yield from self._train(work, download)
            work.outgoing = Outgoing(
                client=work.client.name,
                round=work.round,
                start=download.parameters,
                parameters=work.trained.parameters,
                extras=work.trained.extras,
                geometry=federation.geometry,
            )
            for hook in federation.hooks:
                occasion = Occasion(seed=federation.seed, key=work.key, peers=peers)
                work.outgoing = yield from hook(work.outgoing, occasion)
            yield from self.transport.upload(work)
            sent = download.parameters if federation.own_models else work.server_state.parameters
            work.client_drift = federation.distance(sent, work.outgoing.parameters)
        peers.leave(work.client.name)
        return work.counts


def _own_copy(combination: Combination) -> Combination:
    """A round may be recorded later, and a user's rule may have reused its arrays by then."""
    made = combination.aggregate
    aggregate = Aggregate(
        state=replace(made.state, parameters=np.array(made.state.parameters)),
        weights=None if made.weights is None else np.array(made.weights),
        diagnostics={name: np.array(each) for name, each in made.diagnostics.items()},
    )
    participants, columns = list(combination.participants), dict(combination.columns)
    return Combination(aggregate=aggregate, participants=participants, columns=columns)
