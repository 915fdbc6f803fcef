"""`traffic`: flows that take pairs for as long as they last."""

import math
from collections import Counter
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from netsim.elements import link_key
from netsim.errors import NetworkError
from netsim.network import Network
from netsim.parameters import Probability
from netsim.requests import LaneCount, PairCount, Request, checked_members
from scenarios.errors import SettingError, blame
from scenarios.schema.base import Name, PositiveSeconds, Seconds, Section
from scenarios.schema.drift import PeriodSeconds

MAX_FLOWS = 10_000


class RequestsSection(Section):
    """Requests that arrive at random, each of which starts from empty memories."""

    every: PeriodSeconds
    """The mean gap between arrivals, which are a Poisson process."""
    pairs: Annotated[PairCount, Field(ge=1)] = 1
    """What each request asks for."""
    deadline: PositiveSeconds | None = None
    """A request is given up if its last pair has not come this long after its arrival."""
    min_fidelity: Probability | None = None
    """A pair of lower fidelity is thrown away, and another is made."""


class FlowSection(Section):
    """A demand for pairs between two nodes, or for GHZ states among several."""

    source: Name = Field(alias="from")
    """One end, or the hub at which GHZ states are fused. `first` and `last` name a chain's ends."""
    target: Name | list[Name] = Field(alias="to")
    """The other end, or a list of the nodes that share each GHZ state."""
    name: Name | None = None
    """What tables and figures call the flow. Null names it after its ends."""
    lanes: LaneCount | None = 1
    """The memories at each end of each hop, without purification. Null is as many as fit."""
    path: Annotated[list[Name], Field(min_length=2)] | None = None
    """Every node from one end to the other. Null leaves that to `network.routing`."""
    priority: float = 0.0
    """Under `network.policy`, the higher is served first. What a training waits for has 1."""
    start: Seconds = 0.0
    """When the flow begins."""
    stop: PositiveSeconds | None = None
    """When it ends. Null is with the run."""
    requests: RequestsSection | None = None
    """Null takes pairs without a pause."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.source == self.target:
            raise SettingError(("to",), "is the same node as `from`; a pair joins two nodes")
        if isinstance(self.target, list):
            with blame("path" if self.path else "to"):
                checked_members(self.source, self.target, self.path)
        if self.stop is not None and self.stop <= self.start:
            raise SettingError(("stop",), f"must be later than start ({self.start:g} s)")
        if self.path and (self.path[0], self.path[-1]) != (self.source, self.target):
            raise SettingError(("path",), f"must lead from {self.source} to {self.target}")
        if self.path and len(set(self.path)) < len(self.path):
            raise SettingError(("path",), "passes through a node twice")
        return self

    @property
    def targets(self) -> list[str]:
        return self.target if isinstance(self.target, list) else [self.target]

    def request(self, network: Network, name: str, index: int) -> Request:
        """The endless request, or the one that arrives again and again."""

        def nodes(key: str, names: list[str]) -> tuple[str, ...]:
            with blame("traffic", "flows", index, key):
                found = tuple(map(network.node_or_end, names))
                for one, other in pairwise(found if key == "path" else ()):
                    if link_key(one, other) not in network.links:
                        raise NetworkError(f"no link joins {one} and {other}")
            return found

        (source,), targets = nodes("from", [self.source]), nodes("to", self.targets)
        if len({source, *targets}) <= len(targets):
            raise SettingError(("traffic", "flows", index, "to"), "names the same node twice")
        arrivals = self.requests
        return Request(
            source=source,
            target=targets if isinstance(self.target, list) else targets[0],
            pairs=arrivals.pairs if arrivals else None,
            lanes=self.lanes,
            path=nodes("path", self.path) if self.path else None,
            deadline_s=arrivals.deadline if arrivals else None,
            min_fidelity=arrivals.min_fidelity if arrivals else None,
            priority=self.priority,
            key=("flow", index),
            name=name,
        )

    def active_s(self, end_s: float) -> float:
        """How long it lasts in a run that ends then."""
        return max(0.0, min(self.stop or math.inf, end_s) - self.start)


class TrafficSection(Section):
    """Flows of pairs, measured step by step. Beside `learning` they are its background."""

    duration: PositiveSeconds | None = None
    """The simulated time. Leave it out beside `learning`, where flows last until training ends."""
    step: PeriodSeconds = 1.0
    """The time that each row of the `steps` table covers. It does not affect the simulation."""
    flows: list[FlowSection] = Field(min_length=1, max_length=MAX_FLOWS)
    """The demands."""

    @model_validator(mode="after")
    def _fits_the_duration(self) -> Self:
        if self.duration is None:
            return self
        for index, flow in enumerate(self.flows):
            if flow.start >= self.duration:
                problem = f"must be earlier than the duration ({self.duration:g} s)"
                raise SettingError(("flows", index, "start"), problem)
        return self

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = self._names()
        uses = Counter(names)
        for index, flow in enumerate(self.flows):
            if flow.name and uses[flow.name] > 1:
                raise SettingError(("flows", index, "name"), "is the name of another flow too")
        return self

    def requests(self, network: Network) -> list[Request]:
        """The request of each flow. Refuses nodes and links that are not there."""
        named = enumerate(zip(self.flows, self._names(), strict=True))
        return [flow.request(network, name, index) for index, (flow, name) in named]

    def _names(self) -> list[str]:
        uses: Counter[str] = Counter()
        names = []
        for flow in self.flows:
            name = f"{flow.source} → {', '.join(flow.targets)}"
            uses[name] += flow.name is None
            names.append(flow.name or (name if uses[name] == 1 else f"{name} ({uses[name]})"))
        return names
