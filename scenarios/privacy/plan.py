"""What every private sum fixes before the run: its groups, and the colluders that they tolerate."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from learning.federation.encoding import PARAMETER_BITS, Cost
from learning.federation.fedavg import FedAvgM
from learning.federation.summing import SummingAggregator, summing
from learning.privacy.groups import (
    Group,
    even_groups,
    fewest_clients,
    flattened,
    tolerated_colluders,
)
from learning.settings import checked
from learning.training.interface import SelfTuningTrainer
from scenarios.errors import SettingError, blame
from scenarios.federation.broadcast import first_extras
from scenarios.federation.connections import build_connections, message_cost, total
from scenarios.federation.federation import Client, Federation
from scenarios.federation.schedules import Synchronous
from scenarios.key_paths import KeyPath

DirectionCount = Annotated[int, Field(ge=1)] | Literal["all"]
Refusals = Iterator[tuple[KeyPath, str]]
"""Keys within `learning`, each with what is wrong with it."""

REPORT = Cost(pairs=0, classical_bits=1)
"""A client's word that it has trained."""

_MOMENT_BITS = 32
_MOST_DEFAULT_COLLUDERS = 20
"""Key grows with clients times colluders, so without a bound it grows with the clients' square."""


@checked
class Privacy:
    """What any private sum promises."""

    colluders: Annotated[int, Field(ge=0)] | None = None
    """How many clients may help the server without exposing another, in every round. Weights are
    flattened to keep that promise. By default, as many as the clients' sample counts tolerate, but
    at most 20, or 1 where clients may be absent."""
    group: Annotated[int, Field(ge=fewest_clients(0))] | None = None
    """Put the clients in fixed groups of at least so many, each with a sum of its own. Any
    aggregator then works, on the groups' means. `colluders` holds for every group's sum."""
    scaling: Literal["summed", "public"] = "summed"
    """Where the means, variances and correlations that scale the features come from: a private
    sum before round 1, which is charged, or public knowledge."""


class PrivatePlan:
    """It refuses whatever stands in the way of a sum. `form_groups` completes it."""

    def __init__(self, federation: Federation, privacy: Privacy) -> None:
        self.federation, self._privacy, section = federation, privacy, federation.settings
        self.samples = {client.name: client.samples for client in federation.clients}
        self.names = list(self.samples)
        self.at_work = section.sampling.at_work(len(self.names))
        self.insiders = int(section.server in self.samples)
        """A region's node that is a client knows its own update and key, as a colluder does."""
        self.colluders = (privacy.colluders or 0) + self.insiders
        self.sums_each_group = privacy.group is not None
        refuse(self._leaks())
        refuse(self._too_few_clients())
        self.rule = self._summing_rule()
        self.expects_absences = self._expects_absences()

        self.connections = build_connections(federation)
        self.routes = [each.route for each in self.connections.values()]
        self.delays_s = {route.name: route.classical_delay_s or 0.0 for route in self.routes}
        self.announcement = Cost(pairs=0, classical_bits=len(self.names) + 2 * PARAMETER_BITS)
        """The server's word to a client: who is in the sum, its weight, and the scale."""
        self._extras = first_extras(federation)
        self.sizes = [len(federation.outline.periods), *map(len, self._extras.values())]
        """Those of the vectors that each client is expected to send."""
        self.scaling_bits = _scaling_bits(federation) if privacy.scaling == "summed" else 0
        """The length of the sum, before round 1, from which the features are scaled."""
        self.score_bits = _score_bits(federation) if section.stop.validation_accuracy else 0
        """The length of each round's sum of validation scores."""

    def form_groups(
        self, rank: Callable[[str], float], *, least: int = 0, best: int = 0, most: int = 0
    ) -> None:
        """Put clients who are alike in `rank` in groups of at `least` and at `most` so many.

        Without a `least`, groups are as small as can be where clients may be absent, and otherwise
        near the `best` size, which by default is the largest. Unless it is stated, `colluders`
        then becomes what the groups' sample counts tolerate.
        """
        self._rank, self._least = rank, least or self._privacy.group or 0
        self._most = most or len(self.names)
        self._best = min(best or self._most, self._most)
        self.groups = self._divide(self.names)
        self._groups_at_work = math.floor(self.at_work / len(self.names) * len(self.groups) + 0.5)
        if self.sums_each_group:
            self.federation.check_round_size(self._groups_at_work)
        if self._privacy.colluders is None:
            counts = [np.array([self.samples[name] for name in each]) for each in self.groups]
            tolerated = [tolerated_colluders(flattened(each, 0)) for each in counts]
            cap = 1 if self.expects_absences else _MOST_DEFAULT_COLLUDERS
            self.colluders = max(self.insiders, min([cap + self.insiders, *tolerated]))

    def regroup(self, clients: Sequence[str]) -> list[Group]:
        """Groups for clients who were in no sum yet. With sums of their own, they never change."""
        if self.sums_each_group:
            return [group for group in self.groups if not set(group).isdisjoint(clients)]
        return self._divide(clients)

    @property
    def promised_colluders(self) -> int:
        """How many clients besides the server itself may help it."""
        return self.colluders - self.insiders

    @property
    def smallest_group(self) -> int:
        return self._privacy.group or fewest_clients(self.colluders)

    def by_sum(self, groups: Sequence[Group]) -> dict[Group, Sequence[Group]]:
        """The groups of each sum, under its *owner*: the one group, or none for a common sum."""
        return {group: [group] for group in groups} if self.sums_each_group else {(): groups}

    def attendance(self, group: Group) -> float:
        """The chance that a round sums this group, apart from deadlines and failures."""
        answers = (1 - self.federation.settings.sampling.dropout) ** len(group)
        return self._groups_at_work / len(self.groups) * answers

    @property
    def summed_clients(self) -> float:
        """How many a round can expect to sum."""
        return sum(len(each) * self.attendance(each) for each in self.groups)

    def cost(self, client: Client, round_number: int, pairs: int, bits: int) -> Cost:
        """That of a client's work in a round, if the sum itself takes these `pairs` and `bits`."""
        downlink, periods = self.connections[client.name].downlink, self.federation.outline.periods
        with blame("learning", "downlink"):
            down = message_cost(downlink, periods, self._extras, round_number)
        return total([*down, REPORT, self.announcement, Cost(pairs=pairs, classical_bits=bits)])

    def notes(self) -> Iterator[str]:
        sizes = " or ".join(map(str, sorted(set(map(len, self.groups)))))
        if self.sums_each_group:
            yield (
                f"The server learns the sum of each of {len(self.groups)} fixed groups of {sizes} "
                "clients, and the aggregator takes each group's mean for one update."
            )
        if self.expects_absences:
            part = self.summed_clients / len(self.names)
            yield (
                "So that no comparison of rounds singles a client out, clients are sampled and "
                f"summed in fixed groups of {sizes}. One absent client "
                "keeps its group out of a round."
                + (f" A client is in about {part:.0%} of the rounds' sums." if part < 1 else "")
            )
        if self.scaling_bits:
            yield (
                f"Scaling the features takes a private sum of {self.scaling_bits:,} bits before "
                "round 1. If the columns' statistics are no secret, set privacy.scaling: public."
            )

    def _divide(self, clients: Sequence[str]) -> list[Group]:
        least = self._least
        if clients and not least and not self.expects_absences:
            least = len(clients) // math.ceil(len(clients) / self._best)
        ranked = sorted(clients, key=self._rank)
        return even_groups(ranked, max(least, self.smallest_group), self._most)

    def _leaks(self) -> Refusals:
        """Settings that would give single updates away."""
        qos, trainer = self.federation.settings.qos, self.federation.trainer
        for client in self.federation.clients:
            if client.uplink or client.is_classical:
                problem = "with privacy, every client needs pairs and takes part in the one sum"
                yield ("sites", client.name, "uplink" if client.uplink else "link"), problem
        if qos.probes:
            yield ("qos", "probes"), "with privacy, QoS comes from the sum's own pairs"
        if qos.instability == "loss":
            problem = "`loss` would show the server each client's loss, which privacy hides"
            yield ("qos", "instability"), problem
        if isinstance(trainer, SelfTuningTrainer) and trainer.trial_interval:
            problem = f"{type(trainer).__name__}'s outer step needs the length of each client's"
            yield ("trainer",), f"{problem} update, which privacy hides; set outer_step: false"

    def _too_few_clients(self) -> Refusals:
        needed, group = fewest_clients(self.colluders), self._privacy.group
        tolerant = f"a sum that tolerates {self.colluders} colluders"
        needs = f"needs at least {needed} clients"
        but = f"but a round would have {self.at_work}"
        if self.at_work < fewest_clients(0):
            key = ("clients",) if len(self.names) < needed else ("sampling", "fraction")
            yield key, f"a private sum {needs}, {but}"
        if self.at_work < needed:
            yield ("privacy", "colluders"), f"{tolerant} {needs}, {but}"
        if group and group < needed:
            yield ("privacy", "group"), f"{tolerant} {needs}"
        if group and group > self.at_work:
            yield ("privacy", "group"), f"a round has only {self.at_work} clients"

    def _summing_rule(self) -> SummingAggregator:
        aggregator = self.federation.aggregator
        if self.sums_each_group:
            # Within a group, the plain mean. The aggregator comes after it.
            return FedAvgM(momentum=0, geometry=getattr(aggregator, "geometry", None))
        try:
            return summing(aggregator)
        except ValueError as error:
            problem = "so it cannot work with privacy, unless privacy.group gives it several"
            raise SettingError(("learning", "aggregator"), f"{error}, {problem}") from None

    def _expects_absences(self) -> bool:
        """Whether anything in the scenario could keep a client out of a round."""
        network = self.federation.network
        return bool(
            self.federation.settings.sampling.dropout
            or self.at_work < len(self.names)
            or not isinstance(self.federation.schedule, Synchronous)
            or network.faults
            or any(each.failures or each.drift for each in network.nodes.values())
            or any(each.failures or each.drift for each in network.links.values())
        )


def refuse(refusals: Refusals) -> None:
    """Raise the first, if there is any."""
    for key, problem in refusals:
        raise SettingError(("learning", *key), problem)


def direction_count(wanted: DirectionCount, size: int) -> int:
    return size if wanted == "all" else min(size, wanted)


def _scaling_bits(federation: Federation) -> int:
    """A correlation lies within ±1, and is rounded to an eighth of its sampling error or less."""
    fitted, samples = federation.data.preprocessing, sum(c.samples for c in federation.clients)
    correlation_bits = math.ceil(math.log2(samples) / 2) + 3
    return fitted.moments * _MOMENT_BITS + fitted.correlations * correlation_bits


def _score_bits(federation: Federation) -> int:
    """Two counts for each class: its validation samples, and the hits among them."""
    samples = sum(len(client.data.validation) for client in federation.clients)
    return 2 * len(federation.data.classes) * samples.bit_length()
