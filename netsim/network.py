"""The description of a network. It holds no state of a simulation, so engines can share it."""

import difflib
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from typing import Annotated, Self

from netsim.drift.kinds import Period
from netsim.elements import Element, Ends, element_name, link_key
from netsim.errors import NetworkError
from netsim.hardware import Link, Node
from netsim.parameters import Key, NonNegative, Positive, check_fields
from netsim.paths import Estimate, Plan, Router, RoutingRule
from netsim.paths.estimates import estimate
from netsim.paths.rules import ROUTING_RULES, RuleName
from netsim.policies import Policy
from netsim.policies.estimates import estimates_under
from netsim.protocols import Purification, Swapping
from netsim.requests import Request, checked_members
from netsim.topology import Graph, missing_lengths_message
from netsim.topology.graph import some_of


@dataclass(frozen=True, kw_only=True)
class Fault:
    """A planned outage of a node or a link."""

    element: Element
    """A node's name, or the two ends of a link."""
    at_s: NonNegative
    """When it goes down."""
    duration_s: Annotated[Positive | None, Key("for")] = None
    """How long it stays down. None is for good."""

    def __post_init__(self) -> None:
        check_fields(self)
        if not isinstance(self.element, str):
            object.__setattr__(self, "element", link_key(*self.element))

    @property
    def end_s(self) -> float:
        return self.at_s + (self.duration_s or math.inf)


@dataclass(frozen=True, kw_only=True, eq=False)
class Network:
    """Nodes by name, links by their two ends, and the keys of a scenario's `network`.

    Example:
        >>> from netsim import Link, Network
        >>> from netsim.physics import werner
        >>> from netsim.topology import chain
        >>> fibre = Link(length_m=0, paulis=werner(0.95))
        >>> network = Network.from_graph(chain(3, length_m=20e3), link=fibre)
        >>> network.route("n0", "n2")
        ('n0', 'n1', 'n2')
        >>> round(network.estimate("n0", "n2").pair_fidelity, 3)
        0.903
    """

    nodes: Mapping[str, Node]
    """Each node's hardware, by name."""
    links: Mapping[Ends, Link]
    """Each link's hardware, by its two ends. Its `station` is measured from the first."""
    swapping: Swapping = field(default_factory=Swapping)
    """How repeaters join pairs."""
    purification: Purification | None = None
    """None delivers pairs as they are."""
    routing: RuleName | RoutingRule = "distance"
    """What makes a path the best one. Your own rule is a function of a `RouteQuery`."""
    policy: Policy | None = None
    """What decides the use of pairs, which links then make for nobody. None reserves paths."""
    faults: tuple[Fault, ...] = ()
    """Planned outages."""
    drift_step_s: Period | None = None
    """How long a drifting value is held. None is fine enough for the fastest drift."""
    max_wait_s: Positive = 86400.0
    """A request fails rather than wait longer than this for one pair, or for a repair."""
    time_slice_s: NonNegative = 0.1
    """How long a request keeps its last lane while others queue for the memories."""
    graph: Graph | None = None
    """The topology that it was made from, with the nodes' positions and labels."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.purification:
            self.purification.check_order(self.swapping.order)
        links = {
            link_key(*ends): link if link_key(*ends) == ends else link.reversed()
            for ends, link in self.links.items()
        }
        object.__setattr__(self, "links", links)
        for ends in links:
            if ends[0] == ends[1] or not all(name in self.nodes for name in ends):
                raise NetworkError(f"the link {element_name(ends)} must join two of the nodes")
        for fault in self.faults:
            if fault.element not in self.nodes and fault.element not in links:
                raise NetworkError(
                    f"a fault names {element_name(fault.element)}, which is not there"
                )
        if self.policy:
            self.policy.check(self)

    @classmethod
    def from_graph(
        cls, graph: Graph, *, link: Link | None = None, node: Node | None = None
    ) -> Self:
        """The same hardware everywhere, but with the graph's lengths."""
        lengths = {(a, b): fibre["length_m"] for a, b, fibre in graph.edges(data=True)}
        if missing := [ends for ends, length_m in lengths.items() if length_m is None]:
            raise NetworkError(missing_lengths_message(graph, missing))
        link = link or Link(length_m=0)
        return cls(
            nodes=dict.fromkeys(graph, node or Node()),
            links={ends: replace(link, length_m=length_m) for ends, length_m in lengths.items()},
            graph=graph,
        )

    def link(self, one: str, other: str) -> Link:
        """The link between the nodes `one` and `other`."""
        return self.links[link_key(one, other)]

    def hardware(self, element: Element) -> Node | Link:
        return self.nodes[element] if isinstance(element, str) else self.links[element]

    def find_node(self, name: str) -> str:
        """The name itself, or a refusal that says which node may have been meant."""
        if name not in self.nodes:
            raise NetworkError(no_such_node(name, list(self.nodes), self.graph))
        return name

    def node_or_end(self, name: str) -> str:
        """As `find_node`, but on a chain `first` and `last` also name its ends."""
        if name in self.nodes or name not in ("first", "last"):
            return self.find_node(name)
        degrees = Counter(node for ends in self.links for node in ends)
        ends = [node for node in self.nodes if degrees[node] != 2]
        if [degrees[node] for node in ends] != [1, 1]:
            raise NetworkError(f"there is no node {name!r}, and only a chain has such an end")
        return ends[name == "last"]

    def route(self, source: str, target: str) -> tuple[str, ...]:
        """The path that routing chooses while nothing is down."""
        return self.router.route(source, target)

    def classical_delay(self, source: str, target: str) -> float:
        """The time that a message takes along that path, or else along the quickest fibres."""
        return self.router.classical_delay(source, target)

    def plan(
        self,
        source: str,
        target: str | Sequence[str],
        path: Sequence[str] | None = None,
        lanes: int | None = 1,
    ) -> Plan:
        """How pairs will be made between two nodes, or a refusal that says why they cannot be."""
        targets = (target,) if isinstance(target, str) else checked_members(source, target, path)
        return self.router.plan(source, targets, None if path is None else tuple(path), lanes=lanes)

    def estimate(
        self,
        source: str,
        target: str | Sequence[str],
        lanes: int | None = 1,
        path: Sequence[str] | None = None,
        *,
        min_fidelity: float | None = None,
        during_s: tuple[float, float] | None = None,
    ) -> Estimate:
        """What an endless `Request` with these arguments can expect alone, with nothing down.

        The hardware is nominal, or with `during_s` has the mean of its ramps, cycles and traces
        between those two times. Raises NetworkError if the request would get no pairs.
        """
        plan = self.plan(source, target, path, lanes)
        if self.policy:
            request = Request(
                source=source,
                target=target if isinstance(target, str) else tuple(target),
                pairs=None,
                path=None if path is None else tuple(path),
                min_fidelity=min_fidelity,
            )
            (found,) = self._under_policy(((plan, request),), during_s if self.drifting else None)
            assert found
            return found
        if min_fidelity:
            self.router.planner.refuse_floor(plan, min_fidelity)
        if during_s:
            plan = self.router.planner.during(plan, *during_s)
        return self._estimate(plan, source, lanes, min_fidelity or 0.0)

    @cached_property
    def _estimate(self) -> Callable[..., Estimate]:
        """Each run of a sweep asks for the same ones."""
        return lru_cache(maxsize=4096)(partial(estimate, self))

    @cached_property
    def _under_policy(self) -> Callable[..., list[Estimate | None]]:
        assert self.policy
        return cache(partial(estimates_under, self.policy, self))

    @cached_property
    def router(self) -> Router:
        return Router(self, self.routing if callable(self.routing) else ROUTING_RULES[self.routing])

    @property
    def drifting(self) -> list[Element]:
        """The links and nodes on which a value drifts."""
        elements: list[Element] = [*self.links, *self.nodes]
        return [element for element in elements if self.hardware(element).drift]


def no_such_node(name: str, names: Sequence[str], graph: Graph | None) -> str:
    """The complaint about an unknown name, with the names that may have been meant."""
    labelled = [node for node in names if graph and graph.nodes[node].get("label") == name]
    if labelled:
        return f"several nodes are called {name!r}; choose one of {', '.join(labelled)}"
    by_folded = {known.casefold(): known for known in names}
    close = [by_folded[match] for match in difflib.get_close_matches(name.casefold(), by_folded)]
    if close and len(names) > 10:
        return f"there is no node {name!r}; the closest names are {', '.join(close)}"
    return f"there is no node {name!r}; the nodes are {some_of(names)}"
