"""The rounds that each region holds within one of the server's, and their record by client."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import simpy

from learning.arrays import Floats
from learning.federation.aggregation import Participant
from learning.training.interface import LocalResult, Trainer
from scenarios.federation.assignments import Assignment, Row
from scenarios.federation.courier import LinkFailedError, Waiting
from scenarios.federation.ledger import exchange_rows
from scenarios.federation.regions import Regions, merged, standing_for
from scenarios.federation.server import Invitation, RoundResult, Server, Train
from scenarios.federation.transport import Combination, Download


class _RegionalRound(NamedTuple):
    works: list[Assignment]
    dropped: Set[str]
    combination: Combination | None
    """None if the round was cancelled."""


class ServerOfRegions(Server):
    """It works with regions, and gives its results by client."""

    def __init__(
        self, transport: Regions, train: Train, start: Floats, out_of_time: simpy.Event
    ) -> None:
        super().__init__(transport, self._run_region, start, out_of_time)
        never = self._env.event()  # This server ends the regions' work when time is up.
        self._regions = transport
        self._servers = {
            k: Server(each, train, start, never) for k, each in transport.within.items()
        }
        self._rounds: dict[Assignment, list[_RegionalRound]] = defaultdict(list)
        self._columns: dict[str, Row] = {}
        self._number = 0

    @property
    def busy(self) -> set[str]:
        servers = (self._servers[work.client.name] for work in self.at_work)
        return {name for server in servers for name in server.memories}

    def round(
        self, number: int, invited: Invitation, trainer: Trainer, trial: int = 0
    ) -> Waiting[RoundResult]:
        self._number = number
        result = yield from super().round(number, invited, trainer, trial)
        if not trial:
            self._record(result.ended, result.combination)
        return self._by_client(result)

    def dismiss(self, reason: str = "training ended") -> Waiting[list[Assignment]]:
        cancelled = yield from super().dismiss(reason)
        self._record(cancelled, None)
        return self._clients_work(cancelled)

    def _run_region(self, work: Assignment, download: Download) -> Waiting[LocalResult]:
        yield self._env.timeout(download.delay_s)
        work.begin_training(download.parameters, download.extras, self._env.now)
        server, rounds = self._servers[work.client.name], self._rounds[work]
        server = server.twin() if work.trial else server
        server.state = replace(server.state, parameters=download.parameters)
        for number in self._regions.regional_rounds(work.round):
            if number > 1:
                yield from server.transport.prepare(number)
            invited = server.invite(number)
            try:
                result = yield from server.round(number, invited, work.trainer, work.trial)
            except simpy.Interrupt as interrupt:
                rounds.append(_RegionalRound(server.begun, invited.dropped, None))
                yield from server.dismiss(reason := str(interrupt.cause))
                for unused in (each for each in server.begun if each.counts):
                    unused.status, unused.reason = "late", reason
                server.transport.settle(server.begun)
                raise
            rounds.append(_RegionalRound(server.begun, invited.dropped, result.combination))
        arrived = {each.client.name: each for one in rounds for each in one.works if each.counts}
        if not arrived:
            raise LinkFailedError("none of its clients gave an update")
        # A region speaks only for the samples of those who were heard.
        work.client = standing_for(work.client, [each.client for each in arrived.values()])
        work.training_s = self._env.now - (work.train_start_s or 0.0)
        losses = [
            each.client.samples * each.trained.loss for each in arrived.values() if each.trained
        ]
        loss = sum(losses) / work.client.samples
        return LocalResult(parameters=server.state.parameters, loss=loss, circuits=0)

    def _record(self, ended: Sequence[Assignment], combination: Combination | None) -> None:
        rows = exchange_rows(self._number, self._regions.server, ended, combination)
        for work in ended:
            for step, each in enumerate(self._rounds[work], start=1):
                node = work.client.name
                rows += exchange_rows(self._number, node, each.works, each.combination, step)
                if each.combination:
                    self._columns[node] = each.combination.columns
        self._regions.writer.append("exchanges", rows)

    def _by_client(self, result: RoundResult) -> RoundResult:
        """A client's weight is its region's, times its mean weight in the regional rounds."""
        of_regions, dropped = result.combination.weights, set[str]()
        participants, shares = dict[str, Participant](), defaultdict[str, float](float)
        for region in result.ended:
            rounds = self._rounds[region]
            dropped.update(*(each.dropped for each in rounds))
            heard = [c for each in rounds if (c := each.combination) and c.participants]
            for combination in heard if region.counts else ():
                participants |= {each.client: each for each in combination.participants}
                for name, weight in combination.weights.items():
                    shares[name] += of_regions[region.client.name] * weight / len(heard)
        ended, aggregate = self._clients_work(result.ended), result.combination.aggregate
        weights = np.array([shares[name] for name in participants])
        memories = {k: v for each in self._servers.values() for k, v in each.memories.items()}
        return RoundResult(
            ended=ended,
            dropped=dropped - {work.client.name for work in ended},
            combination=Combination(
                aggregate=replace(aggregate, weights=None if np.isnan(weights).any() else weights),
                participants=list(participants.values()),
                columns=merged(self._columns.values()),
            ),
            memories={each.name: memories[each.name] for each in self._regions.whole.clients},
        )

    def _clients_work(self, regions: Sequence[Assignment]) -> list[Assignment]:
        """That which went into the ended work of these `regions`, whose rounds are then let go."""
        summed = []
        for region in regions:
            works = defaultdict[str, list[Assignment]](list)
            for work in (work for each in self._rounds.pop(region) for work in each.works):
                works[work.client.name].append(work)
            summed += [_summed_up(each, region) for each in works.values()]
        return summed


def _summed_up(works: Sequence[Assignment], region: Assignment) -> Assignment:
    """A client's work in all the regional rounds of its `region`'s, as one piece of work."""
    whole = next((each for each in reversed(works) if each.counts), works[-1])
    trainings = [each.trained for each in works if each.trained]
    if len(works) > 1 and trainings:
        whole.trained = replace(
            trainings[-1],
            circuits=sum(each.circuits for each in trainings),
            trace=tuple(block for each in trainings for block in each.trace),
        )
    for other in (each for each in works if each is not whole):
        whole.download.add(other.download)
        whole.upload.add(other.upload)
    whole.download.requested_s, whole.round = works[0].download.requested_s, region.round
    whole.train_start_s = works[0].train_start_s
    if whole.counts and not region.counts:
        whole.status, whole.end_s = region.status, region.end_s
        whole.reason = f"for the region of {region.client.name}, {region.reason}"
    return whole
