"""What a round is like under any private sum: reports, then weights, then the sums.

A protocol writes `_sums`. That takes what the round needs from the network, and calls `_weigh` and
`_sum` for the groups that get it.
"""

import math
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import simpy

from analysis import RunWriter
from learning.arrays import Floats
from learning.federation.aggregation import Aggregate, Participant, ServerState, Update
from learning.federation.qos import LinkReading, QoS, quality_of_service
from learning.federation.summing import WeightedSum, data_share
from learning.privacy.directions import Directions, Reading, SumEstimate
from learning.privacy.groups import FixedGroups, Group, NoSumError
from netsim.randomness import stream
from scenarios.errors import blame
from scenarios.federation.assignments import Assignment, Cell, Row, staleness_discounts
from scenarios.federation.broadcast import broadcast
from scenarios.federation.courier import Courier, LinkFailedError, Waiting
from scenarios.federation.schedules import Deadline
from scenarios.federation.transport import Combination, Download, Transport
from scenarios.privacy.plan import REPORT, PrivatePlan

STEP = ""
"""Among a client's vectors, the name of its step. The others are its trainer's extra vectors."""

LinkReadings = Mapping[str, tuple[LinkReading, float]]
"""By client, the pairs behind its part in a sum, and the time that those took."""
Read = Callable[[str, Floats, float], tuple[Reading | None, float]]
"""Sums a vector of some name, from the clients' weighted coordinates and the sum's spread.

It gives the server's reading, which is None if the sum wrapped, and the next round's spread.
"""


class OpenRound(NamedTuple):
    """A round whose clients have reported that they have trained, and which is not yet summed."""

    number: int
    works: Mapping[str, Assignment]
    discounts: Mapping[Assignment, float]
    sizes: Mapping[str, int]
    """The lengths of the vectors that they all have to send, by name."""

    def works_of(self, *groups: Group) -> list[Assignment]:
        return [self.works[name] for group in groups for name in group]


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """The clients of one sum, with the weights that the server has announced."""

    owner: Group
    groups: Sequence[Group]
    works: Sequence[Assignment]
    participants: Sequence[Participant]
    weights: Floats
    weight_moved: float
    """The part of all weight that privacy has put elsewhere than the aggregator asked."""

    @property
    def names(self) -> list[str]:
        return [name for group in self.groups for name in group]

    @property
    def weight_left(self) -> float:
        """Exactly 1, unless it has lost groups since the weights were announced."""
        return round(float(self.weights.sum()), 12)

    def only(self, groups: Sequence[Group]) -> "Cohort":
        left = {name for group in groups for name in group}
        places = [place for place, name in enumerate(self.names) if name in left]
        return replace(
            self,
            groups=groups,
            works=[self.works[place] for place in places],
            participants=[self.participants[place] for place in places],
            weights=self.weights[places],
        )


class Sum(NamedTuple):
    cohort: Cohort
    total: WeightedSum
    error: Floats
    """That of its step, for the simulation's record. No party to the protocol could know it."""

    def as_update(self, state: ServerState, round_number: int) -> Update:
        """With `privacy.group`, the aggregator takes a group's mean for one client's update."""
        members, total = self.cohort.participants, self.total
        qos = [vars(each.qos) for each in members]
        return Update(
            client=" + ".join(self.cohort.names),
            samples=sum(each.samples for each in members),
            qos=QoS(**{key: float(total.weights @ [each[key] for each in qos]) for key in qos[0]}),
            data_share=total.data_share,
            base_version=round_number - 1,
            parameters=state.parameters + total.step,
            noise_energy=total.noise_energy,
            extras=total.extras,
        )


class PrivateSums(Transport):
    """Clients report that they have trained. The server then weighs them, and learns their sum."""

    def __init__(self, plan: PrivatePlan) -> None:
        super().__init__(plan.federation)
        self._plan, self.scaling_bits, self.score_bits = plan, plan.scaling_bits, plan.score_bits
        self._stop_s = self.federation.settings.stop.time_s or math.inf
        self._groups = FixedGroups(plan.names, plan.regroup, plan.colluders)
        self._spreads = defaultdict[tuple[Group, str], float](lambda: math.nan)
        """By owner and vector, how wide the next sum is expected to be. NaN until it is found."""
        self._estimates: dict[Group, dict[str, SumEstimate]] = {}
        self._reports: dict[str, simpy.Event] = {}
        """By client, the event that it has trained, or that it never got the model."""
        self._setbacks: dict[str, str | None] = {}
        self._unrecorded_pairs = Counter[str]()
        """By client, pairs that were charged outside its work. Its next row shows them."""
        self._skipped, self._most_weight_moved = 0, 0.0

    @abstractmethod
    def _sum_for_scaling(self) -> Waiting[None]:
        """Take the time and the pairs of the sum from which the features are scaled."""

    @abstractmethod
    def _sums(self, now: OpenRound, groups: list[Group]) -> Waiting[list[Sum]]:
        """What the server learns of these whole groups. `NoSumError` leaves them all out."""

    def _direction_count(self, size: int) -> int:
        """Along how many directions a round measures a vector of this size."""
        return size

    def _columns(self) -> Row:
        """The protocol's own, in the row of the round that has just ended."""
        return {}

    def notes(self) -> Iterable[str]:
        return self._plan.notes()

    def open(self, courier: Courier, writer: RunWriter) -> None:
        self.courier, self._env = courier, courier.env

    def groups(self) -> Sequence[Group]:
        return self._groups.groups

    def prepare(self, round_number: int) -> Waiting[None]:
        if round_number == 1 and self.scaling_bits:
            yield from self._sum_for_scaling()

    def download(self, work: Assignment) -> Waiting[Download]:
        # Not when it was prepared: a region may then have waited for the others.
        name, self._round_start_s = work.client.name, self._env.now
        report = self._reports[name] = self._env.event()
        try:
            return (yield from broadcast(self, work, self._plan.connections[name].downlink))
        except LinkFailedError:
            report.succeed()
            raise

    def upload(self, work: Assignment) -> Waiting[None]:
        name = work.client.name
        sent = yield from self.courier.send(name, self.server, work.parcel("upload", REPORT))
        work.upload.start_s = None
        yield self._env.timeout(sent.delay_s)
        if self.federation.schedule.keeps_stragglers:
            # Work that outlives rounds must end together with its group's, to meet in one sum.
            self._reports[name].succeed()
            group = next((each for each in self.groups() if name in each), ())
            yield self._env.all_of(self._reports[each] for each in group if each in self._reports)

    def combine(
        self,
        state: ServerState,
        ended: Sequence[Assignment],
        at_work: Sequence[Assignment],
        round_number: int,
    ) -> Waiting[Combination]:
        works = {work.client.name: work for work in ended if work.counts}
        self._groups.held_up.difference_update(works)
        self._hold_up(work for work in ended if not work.counts)
        exponent, sums = self.federation.schedule.staleness_exponent, []
        discounts = staleness_discounts([*works.values()], at_work, round_number, exponent)
        with self._leaving_out(ended):
            groups = self._whole_groups(works)
            now = OpenRound(round_number, works, discounts, _sizes([*works.values()]))
            sums = yield from self._sums(now, groups)
        self.settle(ended)
        if sums:
            return self._step(state, sums, round_number)
        self._skipped += 1
        return Combination(aggregate=Aggregate(state=state), columns=self._columns())

    def settle(self, ended: Sequence[Assignment] = ()) -> None:
        for work in ended:
            work.upload.pairs += self._unrecorded_pairs.pop(work.client.name, 0)

    def finish(self) -> Mapping[str, Cell]:
        return {
            "colluders": self._plan.promised_colluders,
            "most_weight_moved": self._most_weight_moved,
            "rounds_skipped": self._skipped,
        }

    def _whole_groups(self, works: Mapping[str, Assignment]) -> list[Group]:
        """The groups whose members' work all still counts. Other work is left out."""
        present, groups = {name for name, work in works.items() if work.counts}, self.groups()
        whole = [group for group in groups if present.issuperset(group)]
        for name in present.difference(*whole):
            why = "its group was not whole"
            if not any(name in group for group in groups):
                why = "it fits no group"
                if missed := self._setbacks.get(name):
                    why += f", having missed the first sum: {missed}"
            self._leave_out([works[name]], NoSumError(why))
        if not whole:
            raise NoSumError("no group was whole")
        return whole

    def _weigh(
        self, now: OpenRound, owner: Group, groups: Sequence[Group], links: LinkReadings
    ) -> Cohort:
        """Each group gets what the rule gives its members, from their pairs and their latency."""
        works, qos, participants = now.works_of(*groups), self.federation.settings.qos, []
        for work in works:
            recent = work.observe(*links[work.client.name], math.nan, qos)
            measured = quality_of_service(recent, qos.instability)
            participants.append(
                Participant(
                    client=work.client.name,
                    samples=work.client.samples,
                    qos=self.federation.believed(measured, work.outgoing.claimed_qos),
                    data_share=work.client.data_share,
                )
            )
            self.courier.charge(work.download, self._plan.announcement)
        with blame("learning", "aggregator"):
            asked = self._plan.rule.weights(participants)
        if asked is None:
            raise NoSumError("the aggregator gave no client any weight")
        wanted = np.maximum(asked * [now.discounts[work] for work in works], 1e-100)
        wanted /= wanted.sum()
        weights = self._groups.weigh(groups, wanted)
        return Cohort(
            owner=owner,
            groups=groups,
            works=works,
            participants=participants,
            weights=weights,
            weight_moved=round(float(np.abs(weights - wanted).sum()) / 2, 12),
        )

    def _sum(self, now: OpenRound, cohort: Cohort, read: Read, noise: Floats | float = 0.0) -> Sum:
        """A cohort's weighted vectors, plus any `noise`, as the server reads and completes them."""
        rows = {name: self._rows(cohort.works, name) for name in now.sizes}
        last, found, part = self._estimates.get(cohort.owner, {}), {}, cohort.weight_left
        for name, size in now.sizes.items():
            directions, key = self._directions(name, size, now.number), (cohort.owner, name)
            coordinates = directions.project(cohort.weights[:, np.newaxis] * rows[name] + noise)
            reading, self._spreads[key] = read(name, coordinates, self._spreads[key])
            if reading:
                whole = Reading(reading.coordinates / part, reading.noise_variance / part**2)
                found[name] = directions.complete(whole, last.get(name))
        if len(found) < len(rows):
            raise NoSumError("the sum was beyond its range, which was then set anew")
        self._estimates[cohort.owner], weights = found, cohort.weights / part
        # A stale update's discount is part of its weight, and the weights add up to one.
        discount = 1 / float(weights @ [1 / now.discounts[each] for each in cohort.works])
        total = WeightedSum(
            weights=weights,
            step=discount * found[STEP].vector,
            noise_energy=discount**2 * found[STEP].noise_energy,
            extras={name: each.vector for name, each in found.items() if name != STEP},
            data_share=data_share(cohort.participants),
        )
        return Sum(cohort, total, error=found[STEP].vector - weights @ rows[STEP])

    def _step(self, state: ServerState, sums: Sequence[Sum], round_number: int) -> Combination:
        parts = np.full(len(sums), 1 / len(sums))
        with blame("learning", "aggregator"):
            if self._plan.sums_each_group:
                updates = [each.as_update(state, round_number) for each in sums]
                aggregate = self.federation.aggregator.aggregate(state, updates)
            else:
                aggregate = self._plan.rule.step(state, sums[0].total)
        if self._plan.sums_each_group and aggregate.weights is not None:
            # Each group's weight is shared among its members.
            parts = np.asarray(aggregate.weights)
            shares = [part * each.total.weights for part, each in zip(parts, sums, strict=True)]
            aggregate = replace(aggregate, weights=np.concatenate(shares))
        moved = float(parts @ [each.cohort.weight_moved for each in sums])
        self._most_weight_moved = max(self._most_weight_moved, moved)
        return Combination(
            aggregate=aggregate,
            participants=[member for each in sums for member in each.cohort.participants],
            columns={
                "colluders": self._plan.promised_colluders,
                "weight_moved": moved,
                "sum_error": float(np.linalg.norm(parts @ [each.error for each in sums])),
                **self._columns(),
            },
        )

    def _rows(self, works: Sequence[Assignment], name: str) -> Floats:
        """The clients' own steps, or one of their extra vectors."""
        if name != STEP:
            return np.array([work.outgoing.extras[name] for work in works])
        federation = self.federation
        starts = np.array([work.outgoing.start for work in works])
        ends = np.array([work.outgoing.parameters for work in works])
        if federation.mechanism:
            # An angle that wrapped would let one sample move the step by a whole turn.
            return ends - starts
        log = (self._plan.rule.geometry or federation.geometry).log
        shortest = (
            log(starts[0], ends) if (starts == starts[0]).all() else [*map(log, starts, ends)]
        )
        # Nobody can see whether a hostile client's hidden step is the shortest.
        is_hostile = [[work.client.name in federation.hostility.clients] for work in works]
        return np.where(is_hostile, ends - starts, shortest)

    def _directions(self, name: str, size: int, round_number: int) -> Directions:
        """Rounds take turns on one rotation until they have covered it."""
        count = self._direction_count(size)
        cycle, turn = divmod(round_number - 1, math.ceil(size / count))
        generator = stream(self.federation.seed, "private directions", name, cycle)
        return Directions(size, count, turn, generator)

    def _charge_pairs(self, client: str, pairs: int) -> None:
        self.courier.pairs += pairs
        self._unrecorded_pairs[client] += pairs

    @property
    def _end_s(self) -> float:
        """When the round must be over."""
        schedule = self.federation.schedule
        after_s = schedule.after_s if isinstance(schedule, Deadline) else math.inf
        return min(self._round_start_s + after_s, self._stop_s)

    def _alarm(self, time_s: float) -> simpy.Event:
        if time_s == math.inf:
            return self._env.event()
        return self._env.timeout(max(0.0, time_s - self._env.now))

    def _hold_up(self, works: Iterable[Assignment]) -> None:
        """Groups that are not yet fixed form again, without the clients of this lost work."""
        for work in works:
            self._groups.held_up.add(work.client.name)
            self._setbacks.setdefault(work.client.name, work.reason)

    @contextmanager
    def _leaving_out(self, works: Iterable[Assignment]) -> Iterator[None]:
        """A `NoSumError` ends this work, and the round goes on."""
        try:
            yield
        except NoSumError as failure:
            self._leave_out(works, failure)

    def _leave_out(self, works: Iterable[Assignment], why: NoSumError) -> None:
        for work in works:
            if work.counts:
                work.status = "late" if why.late else "failed"
                work.reason, work.end_s = str(why), self._env.now


def _sizes(works: Sequence[Assignment]) -> dict[str, int]:
    first, *rest = (work.outgoing for work in works)
    shared = [name for name in first.extras if all(name in each.extras for each in rest)]
    return {STEP: len(first.parameters)} | {name: len(first.extras[name]) for name in shared}
