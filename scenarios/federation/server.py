"""A round: the server invites clients, waits for their work, and combines it."""

import copy
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np
import simpy

from learning.arrays import Floats
from learning.federation.aggregation import ServerState
from learning.federation.outgoing import Outgoing
from learning.training.interface import LocalResult, Trainer
from netsim.randomness import stream
from scenarios.errors import SettingError
from scenarios.federation.assignments import Assignment, ClientMemory
from scenarios.federation.conspiracy import Conspiracy
from scenarios.federation.courier import Waiting
from scenarios.federation.federation import Federation
from scenarios.federation.invitations import Invitation, invite
from scenarios.federation.schedules import Schedule, Synchronous
from scenarios.federation.transport import Combination, Download, Transport

Train = Callable[[Assignment, Download], Waiting[LocalResult]]
"""What a client does with the model that it is sent."""
Running = dict[simpy.Process, Assignment]


@dataclass(frozen=True, kw_only=True)
class RoundResult:
    ended: list[Assignment]
    """The work that ended, in any way."""
    combination: Combination
    memories: dict[str, ClientMemory]
    """Every client's, after that work."""
    dropped: Set[str] = frozenset()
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
        self._running: Running = {}

    @property
    def at_work(self) -> list[Assignment]:
        return list(self._running.values())

    @property
    def busy(self) -> set[str]:
        """The clients whose work has not ended."""
        return {work.client.name for work in self.at_work}

    def invite(self, number: int) -> Invitation:
        # Not `self.busy`, which in a hierarchy names the clients within the regions at work.
        busy = {work.client.name for work in self.at_work}
        return invite(self.federation, number, busy, self.transport.groups())

    def round(self, number: int, invited: Invitation, trainer: Trainer) -> Waiting[RoundResult]:
        self.begin(number, invited, trainer)
        result = yield from self.close(number)
        return replace(result, dropped={client.name for client in invited.dropped})

    def begin(self, number: int, invited: Invitation, trainer: Trainer, trial: int = 0) -> None:
        """The first half of a round: set the clients to work."""
        self._running |= self._start(invited, trainer, number, trial)

    def close(self, number: int) -> Waiting[RoundResult]:
        """The second half: wait for them, and move on to the next model."""
        result = yield from self._close(self._running, self.federation.schedule, number)
        self.state, self.memories = result.combination.aggregate.state, result.memories
        return result

    def trial_round(
        self, number: int, invited: Invitation, trainer: Trainer, trial: int
    ) -> Waiting[RoundResult]:
        """A round that leaves the server as it was."""
        schedule = self.federation.schedule
        schedule = Synchronous() if schedule.keeps_stragglers else schedule
        return self._close(self._start(invited, trainer, number, trial), schedule, number)

    def twin(self) -> "Server":
        """One in the same state and with nobody at work, whose rounds leave this one as it is."""
        twin = copy.copy(self)
        twin._running = {}
        return twin

    def dismiss(self, reason: str = "training ended") -> Waiting[list[Assignment]]:
        """Cancel the work that is still going on."""
        return self._cancel(self._running, reason)

    def _work(self, work: Assignment, conspiracy: Conspiracy) -> Waiting[bool]:
        """One client's process. Interrupting it cancels the work and frees its memories."""
        with work.ending(self._env):
            download = yield from self.transport.download(work)
            work.trained = trained = yield from self._train(work, download)
            update = self._outgoing(work, download.parameters, trained)
            work.outgoing = yield from conspiracy.message(work, update)
            yield from self.transport.upload(work)
            own = self.federation.own_models
            sent = download.parameters if own else work.server_state.parameters
            work.client_drift = self.federation.distance(sent, work.outgoing.parameters)
        conspiracy.leave(work)
        return work.counts

    def _outgoing(self, work: Assignment, start: Floats, trained: LocalResult) -> Outgoing:
        update = Outgoing(
            client=work.client.name,
            round=work.round,
            start=start,
            parameters=trained.parameters,
            extras=trained.extras,
            geometry=self.federation.geometry,
        )
        for index, hook in enumerate(self.federation.hooks):
            update = hook(update, stream(self.federation.seed, *work.key("hook"), index))
        return update

    def _start(self, invited: Invitation, trainer: Trainer, number: int, trial: int = 0) -> Running:
        assignments = [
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
        conspiracy = Conspiracy(self._env, self.federation.hostility, assignments)
        return {self._env.process(self._work(work, conspiracy)): work for work in assignments}

    def _close(self, running: Running, schedule: Schedule, number: int) -> Waiting[RoundResult]:
        """Wait for the round's end, take the ended work out of `running`, and combine it."""
        end = schedule.round_end(self._env, list(running), self.transport.closing_s)
        yield end | self._out_of_time
        if schedule.keeps_stragglers:
            ended = [running.pop(process) for process in list(running) if not process.is_alive]
        else:
            reason = "training ended" if self._out_of_time.processed else "the round ended"
            ended = yield from self._cancel(running, reason)
        state = self.federation.handed_to_rule(self.state, "step", number)
        combination = yield from self.transport.combine(state, ended, [*running.values()], number)
        if not np.isfinite(combination.aggregate.state.parameters).all():
            raise SettingError(("learning", "aggregator"), "gave parameters that are not finite")
        memories = self.memories | _memories_after(ended)
        return RoundResult(ended=ended, combination=combination, memories=memories)

    def _cancel(self, running: Running, reason: str) -> Waiting[list[Assignment]]:
        for process, work in running.items():
            # Work that already has its reason is paying for its pairs, and must be left to finish.
            if process.is_alive and not work.reason:
                work.reason = reason
                process.interrupt(reason)
        yield self._env.all_of(running)
        return [running.pop(process) for process in list(running)]


def _memories_after(ended: Sequence[Assignment]) -> dict[str, ClientMemory]:
    """A trainer's state moves on only with an update that counted, as the server's does."""
    return {
        work.client.name: work.memory._replace(trainer_state=work.trained.state)
        if work.counts and work.trained
        else work.memory
        for work in ended
    }
