"""GHZ sums as a training's transport."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
import simpy
from pydantic import Field

from analysis.metrics import CLASSICAL_PAIR_FIDELITY
from learning.arrays import Floats
from learning.federation.channel import CORRECTION_BITS
from learning.federation.encoding import Cost
from learning.federation.qos import read_exactly
from learning.privacy import ghz_states, ghz_sum
from learning.privacy.directions import Reading
from learning.privacy.ghz_states import Cluster
from learning.privacy.ghz_sum import LEAST_CONTRAST, GhzSum
from learning.privacy.groups import Group, NoSumError, fewest_clients
from learning.settings import checked
from netsim.randomness import stream
from netsim.requests import AWAITED, Delivery, Request
from scenarios.errors import SettingError
from scenarios.federation.assignments import Cell
from scenarios.federation.courier import Waiting
from scenarios.federation.federation import Client, Federation
from scenarios.federation.forecast import Forecast, forecast_rounds
from scenarios.federation.schedules import Deadline
from scenarios.federation.transport import Transport
from scenarios.privacy.plan import (
    DirectionCount,
    Privacy,
    PrivatePlan,
    Refusals,
    direction_count,
    refuse,
)
from scenarios.privacy.rounds import Cohort, OpenRound, PrivateSums, Sum
from scenarios.privacy.sharing import shared_time_s

_MOST_PAIRS_A_SUM = 20_000_000
_SPARE_TIME = 1.5
"""Under a deadline, the GHZ states are given so many times what they are expected to take."""
_BITS_A_STATE = CORRECTION_BITS + 3
"""A client hears the fusion's outcome, whether to test and how, and announces a bit."""
_MESSAGES_IN_TURN = 3
"""The tests' outcomes go to the server and on to the clients, who only then announce the rest."""


@checked
class GhzPrivacy(Privacy):
    """Clients turn their qubits of GHZ states, whose parities give the server the sum."""

    kind: ClassVar[str] = "ghz"
    cluster_size: Annotated[int, Field(ge=fewest_clients(0))] | None = None
    """The fewest clients that share a GHZ state. The server learns each cluster's sum. By default,
    clusters are as large as keeps half the contrast, or the smallest where clients may be
    absent."""
    directions: DirectionCount = "all"
    """How many shared random directions of the update are measured in a round."""
    shots: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """GHZ states for each direction and cluster. By default 4, or enough for 256 in all."""
    miss_chance: Annotated[float, Field(ge=1e-15, le=1)] = 1e-6
    """The most that a server which hands out product states may have, of passing the tests of one
    cluster in one round. With 1, tests only measure the contrast."""
    product_states: bool = False
    """Whether the server cheats, and hands out product states from which it could read each
    client."""

    def __call__(self, federation: Federation) -> Transport:
        return GhzSums(federation, self)


class GhzSums(PrivateSums):
    """Its groups are the clusters."""

    def __init__(self, federation: Federation, privacy: GhzPrivacy) -> None:
        plan, section = PrivatePlan(federation, privacy), federation.settings
        refuse(_useless_pairs(plan))
        self._nominal = {route.name: route.estimate for route in plan.routes if route.estimate}
        """By client, what its route to the server is expected to give."""
        least = privacy.cluster_size or 0
        best = ghz_sum.default_cluster_size([_contrast(e.paulis) for e in self._nominal.values()])
        most = _largest_cluster(plan, max(least, plan.smallest_group))
        # Clients of like rates go together, so that few pairs decay while they wait.
        plan.form_groups(
            lambda name: -self._nominal[name].rate_hz, least=least, best=best, most=most
        )
        if least > plan.at_work:
            problem = f"a round has only {plan.at_work} clients"
            raise SettingError(("learning", "privacy", "cluster_size"), problem)
        super().__init__(plan)
        self._privacy, self.routes = privacy, plan.routes
        contrasts = {each: _expected_contrast(federation, each) for each in plan.groups}
        self._contrast = min(contrasts.values())
        self._fewest_tests = max(_enough_tests(*e, privacy.miss_chance) for e in contrasts.items())

        for_scaling = ghz_sum.states_for_bits(self.scaling_bits, self._contrast)
        self._scaling_states = for_scaling and for_scaling + self._tests(for_scaling)
        self._first_states = sum(self._states((size, math.nan) for size in plan.sizes))
        self._later_states = sum(self._states((size, 1.0) for size in plan.sizes))
        invited = plan.groups[: math.ceil(len(plan.groups) * plan.at_work / len(plan.names))]
        demands = [(self.server, cluster, 1) for cluster in invited]
        self._state_s = shared_time_s(federation.network, demands, section.lanes)
        self.closing_s = self._closing_s(self._first_states)
        refuse(self._beyond_limits())
        self._made = self._tested = self._rejections = 0
        self._links = {
            name: (read_exactly(np.array([each.paulis])), self._later_states * self._state_s)
            for name, each in self._nominal.items()
        }
        """By client, the pairs of its last round and their time. At first, those expected."""

    def cost(self, client: Client, round_number: int, chance: float = 1) -> Cost:
        """That of work which goes into a sum with this `chance`."""
        states = round(chance * (self._first_states if round_number == 1 else self._later_states))
        return self._plan.cost(client, round_number, states, states * _BITS_A_STATE)

    def forecast(self) -> Forecast:
        plan, scaling = self._plan, self._scaling_states
        # The clusters share the network, so every client's pairs take as long as all of them.
        routes = [
            replace(route, estimate=replace(estimate, lanes=0, rate_hz=1 / self._state_s))
            for route, estimate in zip(self.routes, self._nominal.values(), strict=True)
        ]
        members = [self._nominal[name] for cluster in plan.groups for name in cluster]
        trains = plan.at_work * (1 - self.federation.settings.sampling.dropout)
        cost = functools.partial(self.cost, chance=plan.summed_clients / (trains or 1))
        pairs, time_s = scaling * len(members), scaling * self._state_s
        rest = forecast_rounds(
            self.federation, routes, cost, pairs_before=pairs, time_before_s=time_s
        )
        link_pairs = scaling * sum(each.link_pairs_per_pair for each in members)
        in_rounds = self._first_states + (rest.rounds - 1) * self._later_states
        states = len(plan.groups) * scaling + sum(map(plan.attendance, plan.groups)) * in_rounds
        return Forecast(
            rounds=rest.rounds,
            trainings=rest.trainings,
            pairs=rest.pairs + pairs,
            link_pairs=rest.link_pairs + round(link_pairs),
            classical_bits=rest.classical_bits + pairs * _BITS_A_STATE,
            simulated_time_s=rest.simulated_time_s + time_s,
            more={
                "ghz_states": round(states),
                "clusters": len(plan.groups),
                "colluders": plan.promised_colluders,
            },
        )

    def finish(self) -> Mapping[str, Cell]:
        return {
            "privacy": "ghz",
            **super().finish(),
            "ghz_states": self._made,
            "ghz_tests": self._tested,
            "failed_tests": self._rejections,
            "miss_chance": self._privacy.miss_chance,
        }

    def _beyond_limits(self) -> Refusals:
        plan, schedule, stop = self._plan, self.federation.schedule, self.federation.settings.stop
        for key, states in (("shots", self._first_states), ("scaling", self._scaling_states)):
            if (pairs := states * len(plan.names)) > _MOST_PAIRS_A_SUM:
                problem = f"needs {pairs:,} pairs a sum, over the limit of {_MOST_PAIRS_A_SUM:,}"
                yield ("privacy", key), problem
        if isinstance(schedule, Deadline) and self.closing_s >= schedule.after_s:
            problem = f"round 1's GHZ states need {self.closing_s:.3g} s of it"
            yield ("schedule", "after"), f"leaves no time to train: {problem}"
        pairs = self._scaling_states * len(plan.names) + self._first_states * plan.at_work
        if pairs > (stop.pairs or math.inf):
            yield ("stop", "pairs"), f"scaling and the first round alone need {pairs:,} pairs"
        if (time_s := self._scaling_states * self._state_s) > self._stop_s:
            problem = f"the sum for scaling alone takes {time_s:.3g} s; see privacy.scaling"
            yield ("stop", "time"), problem

    def _direction_count(self, size: int) -> int:
        return direction_count(self._privacy.directions, size)

    def _terms(self, size: int) -> GhzSum:
        directions = self._direction_count(size)
        shots = self._privacy.shots or ghz_sum.default_shots(directions)
        return GhzSum(directions=directions, shots=shots, contrast=self._contrast)

    def _states(self, vectors: Iterable[tuple[int, float]]) -> tuple[int, int]:
        """A cluster's, for vectors of these sizes and spreads: those that sum, and the tests."""
        states = sum(self._terms(size).states(spread) for size, spread in vectors)
        states += ghz_sum.states_for_bits(self.score_bits, self._contrast)
        return states, self._tests(states)

    def _tests(self, states: int) -> int:
        return max(self._fewest_tests, ghz_sum.tests_for_contrast(states, self._contrast))

    def _most_states(self, now: OpenRound, clusters: Sequence[Group]) -> tuple[int, int]:
        """All clusters get as many as the dearest sum needs."""
        return max(
            self._states((size, self._spreads[owner, name]) for name, size in now.sizes.items())
            for owner in self._plan.by_sum(clusters)
        )

    def _closing_s(self, states: int) -> float:
        delay_s = max(self._plan.delays_s.values())
        return _SPARE_TIME * states * self._state_s + (1 + _MESSAGES_IN_TURN) * delay_s

    def _sum_for_scaling(self) -> Waiting[None]:
        yield from self._make_states(self._plan.groups, self._scaling_states, 0, self._stop_s)

    def _sums(self, now: OpenRound, groups: list[Group]) -> Waiting[list[Sum]]:
        states, tests = self._most_states(now, groups)
        # The weights precede a round's states, so they rest on those of a client's last round.
        links, passed, sums = dict(self._links), {}, []
        deliveries = yield from self._make_states(groups, states + tests, now.number, self._end_s)
        for group, delivery in deliveries.items():
            self._record(now, group, delivery)
            with self._leaving_out(now.works_of(group)):
                passed[group] = self._tested_cluster(now, group, delivery, tests)
        if not passed:
            return []
        generator = stream(self.federation.seed, "parities", now.number)

        def read(
            cohort: Cohort, name: str, rows: Floats, spread: float
        ) -> tuple[Reading | None, float]:
            clusters = {each: passed[each] for each in cohort.groups}
            return self._terms(now.sizes[name]).add(
                clusters, cohort.weights, rows, spread, generator
            )

        for owner, together in self._plan.by_sum(list(passed)).items():
            cohort = self._weigh(now, owner, together, links)
            with self._leaving_out(cohort.works):
                sums.append(self._sum(now, cohort, functools.partial(read, cohort)))
        self.closing_s = self._closing_s(sum(self._most_states(now, self._plan.groups)))
        return sums

    def _make_states(
        self, clusters: Sequence[Group], states: int, round_number: int, end_s: float
    ) -> Waiting[dict[Group, Delivery]]:
        """Make and charge each cluster's states, and wait for the announced bits to arrive."""
        transfers = {
            cluster: self.courier.engine.request(
                Request(
                    source=self.server,
                    target=cluster,
                    pairs=states,
                    lanes=self.federation.settings.lanes,
                    priority=AWAITED,
                    key=("ghz", round_number, index),
                    name=f"cluster {index}",
                )
            )
            for index, cluster in enumerate(clusters, start=1)
        }
        processes, stop = [transfer.process for transfer in transfers.values()], None
        delay_s = _MESSAGES_IN_TURN * max(self._plan.delays_s[n] for each in clusters for n in each)

        def cancelled() -> simpy.Event:
            for transfer in transfers.values():
                transfer.cancel()
            return self._env.all_of(processes)

        try:
            yield self._env.all_of(processes) | self._alarm(end_s - delay_s)
            yield cancelled()
            yield self._alarm(min(self._env.now + delay_s, end_s))
        except simpy.Interrupt as interrupt:  # The server has called off a region's work.
            stop = interrupt
            yield cancelled()
        deliveries = {group: each.delivery for group, each in transfers.items() if each.delivery}
        for cluster, delivery in deliveries.items():
            self._made += (made := len(delivery.paulis))
            self.courier.classical_bits["upload"] += len(cluster) * made * _BITS_A_STATE
            for name in cluster:
                self._charge_pairs(name, made)
        if stop:
            raise stop
        return deliveries

    def _record(self, now: OpenRound, group: Group, delivery: Delivery) -> None:
        for index, name in enumerate(group):
            work, delay_s = now.works[name], _MESSAGES_IN_TURN * self._plan.delays_s[name]
            work.upload.classical_bits += len(delivery.paulis) * _BITS_A_STATE
            work.upload.start_s = delivery.start_s
            work.end_s = min(delivery.end_s + delay_s, self._env.now)
            if len(delivery.paulis):
                own = delivery.paulis[:, index]
                work.upload.pair_fidelity = float(own[:, 0].mean())
                self._links[name] = read_exactly(own), work.end_s - delivery.requested_s

    def _tested_cluster(
        self, now: OpenRound, group: Group, delivery: Delivery, tests: int
    ) -> Cluster:
        """The clients announce nothing of their steps unless their tests pass."""
        if delivery.status == "cancelled":
            raise NoSumError("the round ended", late=True)
        if delivery.status == "failed":
            raise NoSumError(delivery.reason or "its cluster got no GHZ states")
        cluster = Cluster(delivery.paulis, are_products=self._privacy.product_states)
        generator = stream(self.federation.seed, "state tests", now.number, *group)
        self._tested += tests
        if not cluster.passes(tests, self._privacy.miss_chance, generator):
            self._rejections += 1
            raise NoSumError("its cluster's tests could not rule out product states")
        if cluster.contrast < LEAST_CONTRAST:
            raise NoSumError("its cluster's GHZ states had too little contrast")
        return cluster


def _contrast(paulis: Sequence[float]) -> float:
    """The factor that one client's pairs put on the mean parity."""
    return paulis[0] - paulis[3]


def _useless_pairs(plan: PrivatePlan) -> Refusals:
    for route in plan.routes:
        name, key = route.name, ("privacy",)
        if name == plan.federation.settings.server:
            yield key, f"{name} hands out the GHZ states, so it can be no client; use masks"
        elif route.estimate is None:
            yield key, f"{name} can get no pairs for GHZ states: {route.failure}"
        elif (fidelity := route.estimate.pair_fidelity) <= CLASSICAL_PAIR_FIDELITY:
            problem = (
                f"the pairs of {name} have a fidelity of {fidelity:.3f}, and are not entangled"
            )
            yield key, f"{problem}; GHZ states would need more than {CLASSICAL_PAIR_FIDELITY}"


def _largest_cluster(plan: PrivatePlan, least: int) -> int:
    """As many as the memories can serve at once, even if their paths overlap the most."""
    network, most = plan.federation.network, len(plan.names)
    held: dict[str, list[int]] = {}
    for name in plan.names:
        for node, memories in network.plan(plan.federation.settings.server, name).memories.items():
            held.setdefault(node, []).append(memories)
    for node, each in held.items():
        needed = np.cumsum(sorted(each, reverse=True))
        if (fit := int(np.sum(needed <= network.nodes[node].memories))) < len(each):
            most = min(most, fit)
        if most < least <= len(plan.names):
            raise SettingError(
                ("learning", "privacy"),
                f"a GHZ state of {least} clients can need {needed[:least][-1]} memories at "
                f"{node}, but it has {network.nodes[node].memories}",
            )
    return most


def _expected_contrast(federation: Federation, cluster: Group) -> float:
    """One too faint for a sum is refused."""
    section = federation.settings
    estimate = federation.network.estimate(section.server, cluster, section.lanes)
    if (contrast := math.prod(map(_contrast, estimate.member_paulis))) < LEAST_CONTRAST:
        raise SettingError(
            ("learning", "privacy"),
            f"the cluster of {', '.join(cluster)} would have a contrast of {contrast:.2g}, "
            f"and a sum needs {LEAST_CONTRAST}; smaller clusters or better pairs raise it",
        )
    return contrast


def _enough_tests(cluster: Group, contrast: float, miss_chance: float) -> int:
    if tests := ghz_states.enough_tests(len(cluster), contrast, miss_chance):
        return tests
    raise SettingError(
        ("learning", "privacy", "miss_chance"),
        f"the cluster of {', '.join(cluster)} would have a contrast of {contrast:.2g}, and tests "
        f"could not tell that from the {ghz_states.product_contrast(len(cluster)):.2g} of product "
        "states; use better pairs, or trust the server with miss_chance: 1",
    )
