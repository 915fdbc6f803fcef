"""Masked sums as a training's transport."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, ClassVar, NamedTuple

from pydantic import Field

from analysis import RunWriter
from learning.arrays import Floats
from learning.federation.encoding import Cost
from learning.privacy import masked_sum
from learning.privacy.directions import Reading
from learning.privacy.groups import Group, NoSumError
from learning.privacy.masked_sum import ModularSum
from learning.privacy.masks import EdgeKeys, Pads, SeededPads
from learning.settings import checked
from netsim.randomness import stream
from scenarios.errors import blame
from scenarios.federation.assignments import Assignment, Cell, Row
from scenarios.federation.courier import Courier, Waiting
from scenarios.federation.federation import Client, Federation
from scenarios.federation.forecast import Forecast, forecast_rounds
from scenarios.federation.schedules import Deadline
from scenarios.federation.transport import Transport
from scenarios.privacy.differential import shared_noise
from scenarios.privacy.key_plan import KeyPlan, unmasking_bits
from scenarios.privacy.key_ring import KeyRing
from scenarios.privacy.mask_graph import KeySettings
from scenarios.privacy.plan import DirectionCount, PrivatePlan, direction_count
from scenarios.privacy.rounds import Cohort, OpenRound, PrivateSums, Sum

_NOTABLE_EXCESS = 3


@checked
class MaskPrivacy(KeySettings):
    """Clients make key with each other, and hide their updates under masks that cancel."""

    kind: ClassVar[str] = "masks"
    bits: Annotated[int, Field(ge=2, le=32)] | None = None
    """The bits of each masked number. By default 5 for up to 8 clients, 6 for up to 32 and so
    on, and 3 more for a model of at most 40 parameters."""
    directions: DirectionCount | None = None
    """How many shared random directions of the update are sent in a round. By default a fifth,
    and at least 40."""

    def __call__(self, federation: Federation) -> Transport:
        return MaskedSums(federation, self)


class _Messages(NamedTuple):
    """Those of one sum: each client of its `cohort` masks so many `bits` with these `keys`."""

    cohort: Cohort
    bits: int
    keys: EdgeKeys


class MaskedSums(PrivateSums):
    def __init__(self, federation: Federation, privacy: MaskPrivacy) -> None:
        plan = PrivatePlan(federation, privacy)
        plan.expects_absences |= bool(privacy.recovered_dropout)
        # Clients with like sample counts lose the least to flattened weights.
        plan.form_groups(plan.samples.__getitem__)
        trusts = any(node.trusted for node in federation.network.nodes.values())
        if privacy.colluders is None and trusts and privacy.uses_pairs:
            # Every further colluder multiplies the sets of relays that the graph must withstand.
            plan.colluders = min(plan.colluders, 1 + plan.insiders)
        super().__init__(plan)
        self._privacy, self._noise = privacy, shared_noise(plan)
        self._summed = max(map(len, plan.groups)) if plan.sums_each_group else plan.at_work
        """How many clients a sum is meant to have."""
        self._bits = privacy.bits or masked_sum.default_bits(self._summed, plan.sizes[0])
        self._range_bits = masked_sum.SCALE_BITS
        """What a client sends to set a vector's range. Under shared noise, public bounds set it."""
        if self._noise:
            with blame("learning", "privacy", "bits"):
                self._bits, self._range_bits = self._noise.word_bits(privacy.bits), 0

        self._round_bits = self._message_bits(plan.sizes)
        keyless = forecast_rounds(federation, plan.routes, self.cost)
        opening_bits = self.scaling_bits + self._range_bits * len(plan.sizes)
        self._keys = KeyPlan(plan, privacy, keyless, self._round_bits, opening_bits)
        self._graph = self._keys.graph
        self.routes = [route for edge in self._graph.edges for route in self._graph.segments(edge)]
        self.routes += plan.routes if keyless.pairs else []
        # The announcement goes out and the masked numbers come back, twice if they set the range.
        # With seeds, one more round trip hands out the secret shares, and one collects them.
        self._round_trips = 3 if privacy.has_seeds else 1
        self.closing_s = (2.001 + 2 * self._round_trips) * max(plan.delays_s.values())
        self._charged_pairs = Counter[tuple[str, str]]()
        self._wait_s = self._earlier_waits_s = 0.0

    def cost(self, client: Client, round_number: int) -> Cost:
        """Key is made in the background, and holds to a budget by itself."""
        return self._plan.cost(client, round_number, pairs=0, bits=self._round_bits)

    def forecast(self) -> Forecast:
        return self._keys.forecast()

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        noise = self._noise
        excess = noise.clients / (noise.clients - noise.colluders) if noise else 1
        if noise and excess > _NOTABLE_EXCESS:
            yield (
                f"To withstand {noise.colluders} colluders, a sum has {excess:.2g} times the noise "
                "variance that a trusted server would add. A lower privacy.colluders lowers it."
            )
        if self._privacy.has_seeds:
            also = "" if self._privacy.uses_pairs else " or ML-KEM"
            yield (
                "The masks come from seeds, so their security is computational: whoever breaks "
                f"ChaCha20{also} can read single updates."
            )
        yield from self._graph.notes()

    def open(self, courier: Courier, writer: RunWriter) -> None:
        super().open(courier, writer)
        self._ring = KeyRing(self._keys, courier, writer)

    def prepare(self, round_number: int) -> Waiting[None]:
        """A round with a deadline does not begin while most clients are still making key."""
        start_s, ring = self._env.now, self._ring
        ring.restock(ring.everyone, round_number)
        if isinstance(self.federation.schedule, Deadline):
            alarm = self._alarm(self._stop_s)
            yield from ring.gather(ring.everyone, round_number, alarm, most=True)
        yield from super().prepare(round_number)
        self._earlier_waits_s += self._wait_s
        self._wait_s = self._env.now - start_s

    def settle(self, ended: Sequence[Assignment] = ()) -> None:
        """An edge's pairs count half for each end."""
        for store in self._ring.stores:
            if new := store.pairs - self._charged_pairs[store.source, store.target]:
                self._charged_pairs[store.source, store.target] += new
                self._charge_pairs(store.source, new - new // 2)
                self._charge_pairs(store.target, new // 2)
        super().settle(ended)

    def budget_is_spent(self) -> bool:
        return self._ring.budget_is_spent or super().budget_is_spent()

    def finish(self) -> Mapping[str, Cell]:
        self._ring.stop()
        stores = self._ring.stores
        return {
            "privacy": "masks",
            **super().finish(),
            "security": "computational" if self._privacy.has_seeds else "information-theoretic",
            **self._keys.failure(self._ring.failure_probability),
            "mask_edges": len(stores),
            "key_bits": sum(store.bits_used for store in stores),
            "key_bits_made": sum(store.bits_made for store in stores),
            "key_pairs": self._charged_pairs.total(),
            "key_wait_s": self._earlier_waits_s + self._wait_s,
        }

    def _columns(self) -> Row:
        used = sum(store.bits_used for store in self._ring.stores)
        return {"key_wait_s": self._wait_s, "total_key_bits": used}

    def _direction_count(self, size: int) -> int:
        usual = size if self._noise else masked_sum.default_directions(size)
        return direction_count(self._privacy.directions or usual, size)

    def _message_bits(self, sizes: Iterable[int]) -> int:
        """What a client masks in a round, for vectors of these sizes."""
        counts = map(self._direction_count, sizes)
        return self.score_bits + sum(masked_sum.message_bits(each, self._bits) for each in counts)

    def _sum_for_scaling(self) -> Waiting[None]:
        ring, alarm = self._ring, self._alarm(self._stop_s)
        members = yield from ring.gather(ring.everyone, 1, alarm)
        ring.take(members, self.scaling_bits)
        ring.expect(ring.round_bits, ring.extra_bits - self.scaling_bits)
        self.courier.classical_bits["upload"] += len(members) * self.scaling_bits
        yield self._env.timeout(self.closing_s) | alarm

    def _sums(self, now: OpenRound, groups: list[Group]) -> Waiting[list[Sum]]:
        by_sum, round_bits = self._plan.by_sum, self._message_bits(now.sizes.values())
        range_bits = {
            owner: sum(self._range_bits for n in now.sizes if math.isnan(self._spreads[owner, n]))
            for owner in by_sum(groups)
        }
        self._ring.expect(round_bits, max(range_bits.values()))
        groups = yield from self._await_key(now, groups)
        sent, sums = [], []
        for owner, together in by_sum(groups).items():
            members = self._numbered(*together)
            links = self._ring.quality(members, round_bits)
            cohort, bits = self._weigh(now, owner, together, links), round_bits + range_bits[owner]
            sent.append(_Messages(cohort, bits, self._ring.take(members, bits)))
        missing = yield from self._send(now, sent, self._round_trips + any(range_bits.values()))
        for cohort, _, keys in sent:
            with self._leaving_out(cohort.works):
                sums.append(self._received(now, cohort, keys, missing))
        for work in now.works.values():
            if work.counts and self._privacy.uses_pairs:
                teleport_fidelity = work.memory.observations[-1].link.teleport_fidelity
                work.upload.pair_fidelity = (3 * teleport_fidelity - 1) / 2
        self._ring.expect(round_bits, 0)
        return sums

    def _await_key(self, now: OpenRound, groups: list[Group]) -> Waiting[list[Group]]:
        """Those groups whose key hides their updates together. The rest are left out."""
        start_s, alarm = self._env.now, self._alarm(self._end_s - self.closing_s)
        while True:
            names, before_s = self._numbered(*groups), self._env.now
            members = yield from self._ring.gather(names, now.number, alarm)
            self._wait_s += self._env.now - before_s
            for number, name in names.items():
                work = now.works[name]
                work.columns["key_wait_s"] = self._env.now - start_s
                work.upload.start_s = self._env.now
                if number not in members:
                    why = NoSumError(self._ring.shortage(number), late=alarm.processed)
                    self._leave_out([work], why)
                    self._hold_up([work])
            if len(members) == len(names):
                return groups
            # Without the groups that this has broken, the rest may need other edges.
            groups = self._whole_groups(now.works)

    def _send(
        self, now: OpenRound, sent: Sequence[_Messages], round_trips: int
    ) -> Waiting[set[str]]:
        """The time and the cost of the masked messages. Gives the clients who would send none."""
        plan, end_s = self._plan, self._env.now
        chances = stream(self.federation.seed, "late dropout", now.number).random(len(plan.names))
        fails = chances < self._privacy.late_dropout
        missing = {name for name, does in zip(plan.names, fails, strict=True) if does}
        for cohort, bits, _ in sent:
            for work in cohort.works:
                work.end_s = self._env.now + 2 * round_trips * plan.delays_s[work.client.name]
                end_s = max(end_s, work.end_s)
                if work.client.name not in missing:
                    self.courier.charge(work.upload, Cost(pairs=0, classical_bits=bits))
        yield self._alarm(min(end_s, self._stop_s))
        if end_s > self._stop_s:
            raise NoSumError("training ended", late=True)
        return missing

    def _received(
        self, now: OpenRound, sent: Cohort, keys: EdgeKeys, missing: Collection[str]
    ) -> Sum:
        """The sum of those who are left."""
        if self._privacy.has_seeds:
            cohort = self._unmasked(sent, keys, missing)
            generator = stream(self.federation.seed, "own masks", now.number, *cohort.owner)
            summed = [*self._numbered(*cohort.groups)]
            add = SeededPads(summed, keys, self._plan.colluders, generator).add
        elif lost := [name for name in sent.names if name in missing]:
            raise NoSumError(f"{lost[0]} failed after the cohort was fixed, so the sum is lost")
        else:
            cohort, add = sent, Pads([*self._numbered(*sent.groups)], keys).add
        if not self._noise:
            return self._sum(now, cohort, partial(self._read, cohort, add, None))
        # The shares were announced with the weights, before anyone could drop out.
        spare = self._noise.spare_clients(sent.groups, self._privacy.recovered_dropout)
        shares = self._noise.shares(sent.names, sent.weights, self._bits, spare)
        seed, hostile = self.federation.seed, self.federation.hostility.clients
        generators = [
            None if work.client.name in hostile else stream(seed, *work.key("noise"))
            for work in cohort.works
        ]
        read = partial(self._read, cohort, add, shares.unit)
        return self._sum(now, cohort, read, shares.drawn(self._noise.size, generators))

    def _unmasked(self, cohort: Cohort, seeds: EdgeKeys, missing: Collection[str]) -> Cohort:
        """As many whole groups as still hide each other. Part of a group would single one out."""
        groups = [group for group in cohort.groups if set(group).isdisjoint(missing)]
        # The ring has already found that the whole cohort does.
        while 0 < len(groups) < len(cohort.groups):
            safe = self._graph.safe_cohort(members := self._numbered(*groups), seeds)
            if len(safe) == len(members):
                break
            # A group that lacks edges to the others may yet hide its updates without them.
            groups.remove(min(groups, key=lambda each: len(safe & self._numbered(each).keys())))
        neighbours, summed = Counter(end for edge in seeds for end in edge), self._numbered(*groups)
        for name, work in zip(cohort.names, cohort.works, strict=True):
            number = self._graph.numbers[name]
            up, down = unmasking_bits(neighbours[number])
            self.courier.charge(work.upload, Cost(pairs=0, classical_bits=up))
            self.courier.charge(work.download, Cost(pairs=0, classical_bits=down))
            if number not in summed:
                why = "it failed" if name in missing else "others failed whom its sum needed"
                self._leave_out([work], NoSumError(f"{why} after the cohort was fixed"))
        if not groups:
            raise NoSumError("no group was left")
        if not (left := cohort.only(groups)).weight_left:
            raise NoSumError("those who were left had no weight")
        return left

    def _read(
        self,
        cohort: Cohort,
        add: ModularSum,
        unit: float | None,
        name: str,
        coordinates: Floats,
        spread: float,
    ) -> tuple[Reading | None, float]:
        """The clients round to the noise's `unit`, or else to one that suits the spread."""
        if not unit and math.isnan(spread):
            spread = masked_sum.first_spread(coordinates, add)
        unit = unit or masked_sum.unit_for(spread, self._bits, self._summed)
        seed, hostility = self.federation.seed, self.federation.hostility
        generators = (stream(seed, *work.key("rounding"), name) for work in cohort.works)
        words = masked_sum.rounded(coordinates, unit, generators)
        for place, work in enumerate(cohort.works):
            if (client := work.client.name) in hostility.clients:
                key = (*work.key("residues"), name)
                words[place] = hostility.residues(client, words[place], self._bits, key)
        reading = masked_sum.read_sum(words, unit, self._bits, add)
        # After drop-outs the next cohort may be whole again, and the range must hold its sum.
        least = spread if cohort.weight_left < 1 else 0.0
        return reading, max(least, masked_sum.next_spread(spread, reading))

    def _numbered(self, *groups: Group) -> dict[int, str]:
        """Their members' names, by number in the mask graph."""
        return {self._graph.numbers[name]: name for group in groups for name in group}
