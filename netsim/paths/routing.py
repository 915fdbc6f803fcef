"""The choice of a route, by the network's rule, around whatever is down."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import networkx as nx

from netsim.blueprint import LinkFacts, NodeFacts
from netsim.elements import Element, Ends, link_key
from netsim.errors import NetworkError
from netsim.hardware import Link, Node
from netsim.paths.estimates import Estimate, estimate
from netsim.paths.plan import Description, Path, Plan, links_along
from netsim.paths.planning import Planner
from netsim.paths.search import IsDown, PathSearch

Load = Mapping[Element, int]
"""The number of requests whose route uses each node and link."""


@dataclass(slots=True)
class Hop:
    """A link, as a cost sees it."""

    _router: "Router"
    _load: Load
    ends: Ends

    @property
    def link(self) -> Link:
        return self._router.network.links[self.ends]

    @property
    def nodes(self) -> tuple[Node, Node]:
        nodes = self._router.network.nodes
        return nodes[self.ends[0]], nodes[self.ends[1]]

    @property
    def facts(self) -> tuple[LinkFacts, NodeFacts, NodeFacts]:
        """The link and its ends as plain numbers, with the mean of any trace."""
        planner, (one, other) = self._router.planner, self.ends
        return planner.link_facts(self.ends), planner.node_facts(one), planner.node_facts(other)

    @property
    def neighbours(self) -> int:
        """The other links at its two ends."""
        return sum(len(self._router.graph[name]) - 1 for name in self.ends)

    @property
    def load(self) -> float:
        """The other requests on the link, plus half of those through each of its ends."""
        self._router.weighs_load = True
        return self._load.get(self.ends, 0) + sum(self._load.get(end, 0) for end in self.ends) / 2


HopCost = Callable[[Hop], float | None]


class RouteQuery:
    """What a routing rule is asked: the way from `source`, whose name sorts first, to `target`.

    The network's `router` makes it, with what `is_down` and the `load` at that moment.
    """

    def __init__(
        self, router: "Router", source: str, target: str, is_down: IsDown | None, load: Load
    ) -> None:
        self.source, self.target = source, target
        self._router, self._is_down, self._load = router, is_down, load

    @property
    def graph(self) -> "nx.Graph[str]":
        """The nodes and links that are up."""
        if (is_down := self._is_down) is None:
            return self._router.graph
        return nx.subgraph_view(
            self._router.graph,
            filter_node=lambda name: not is_down(name),
            filter_edge=lambda one, other: not is_down(link_key(one, other)),
        )

    def with_all_up(self) -> "RouteQuery":
        """The same question, were nothing down."""
        return RouteQuery(self._router, self.source, self.target, None, self._load)

    def hop(self, one: str, other: str) -> Hop:
        """The link between `one` and `other`, with its hardware and its load."""
        return Hop(self._router, self._load, link_key(one, other))

    def cheapest(self, cost: HopCost, *, steady: bool = False) -> Path:
        """The path that is up with the least sum of costs. A `cost` of None rules a link out.

        `steady` promises that this very function always gives a link the same cost.
        """
        router, load = self._router, self._load
        search = router.searches.get(cost) or PathSearch(
            router.graph, lambda ends: cost(Hop(router, load, ends)), router.can_repeat
        )
        if steady:
            router.searches[cost] = search
        if (path := search.cheapest(self.source, self.target, self._is_down)) is None:
            raise NetworkError(router.why_no_path(self.source, self.target))
        return path

    def estimate(self, path: Sequence[str]) -> Estimate:
        """What one lane can expect on `path`. Raises NetworkError if it would get no pairs."""
        plan = self._router.planner.plan((tuple(path),))
        return estimate(self._router.network, plan, path[0], 1)


RoutingRule = Callable[[RouteQuery], Sequence[str]]


class Router:
    """Finds and remembers the routes of one network."""

    def __init__(self, network: Description, rule: RoutingRule) -> None:
        self.network = network
        self.planner = Planner(network)
        self.weighs_load = False
        """Whether the rule has ever looked at the load. If so, its answers are not reused."""
        self.searches: dict[HopCost, PathSearch] = {}
        self._rule = rule
        rounds = network.purification.fewest_link_rounds if network.purification else 0
        self._repeater_memories = 2 * (rounds + 1)
        self._when_idle = lru_cache(maxsize=65536)(self._ask_rule)
        self.classical_delay = lru_cache(maxsize=65536)(self._find_classical_delay)

    @cached_property
    def graph(self) -> "nx.Graph[str]":
        graph: nx.Graph[str] = nx.Graph()
        graph.add_nodes_from(self.network.nodes)
        graph.add_edges_from(self.network.links)
        nx.freeze(graph)
        return graph

    def route(
        self, source: str, target: str, is_down: IsDown | None = None, load: Load | None = None
    ) -> Path:
        """Without the last two arguments, the path while nothing is down and nobody else asks."""
        ends = link_key(source, target)
        path = self._when_idle(*ends)
        if is_down or (load and self.weighs_load):
            path = self._ask_rule(*ends, is_down, load)
        return path if path[0] == source else path[::-1]

    def plan(
        self,
        source: str,
        targets: Sequence[str],
        path: Path | None = None,
        is_down: IsDown | None = None,
        load: Load | None = None,
        lanes: int | None = 1,
    ) -> Plan:
        """The plan for the given path, or else for the best one to each target."""
        if path is None:
            paths = tuple(self.route(source, target, is_down, load) for target in targets)
            return self.planner.plan(paths, lanes)
        if len(path) < 2 or (path[0], path[-1]) != (source, targets[0]):
            raise NetworkError(f"the path must lead from {source} to {targets[0]}")
        return self.planner.plan((path,), lanes)

    def can_repeat(self, name: str) -> bool:
        return self.network.nodes[name].memories >= self._repeater_memories

    def why_no_path(self, source: str, target: str) -> str:
        if not nx.has_path(self.graph, source, target):
            return f"no links join {source} to {target}"
        if all(map(self.can_repeat, self.network.nodes)):
            return f"routing finds no path from {source} to {target}"
        return (
            f"every path from {source} to {target} has a repeater with fewer than the "
            f"{self._repeater_memories} memories that a lane needs there"
        )

    def _ask_rule(
        self, source: str, target: str, is_down: IsDown | None = None, load: Load | None = None
    ) -> Path:
        if self.network.find_node(source) == self.network.find_node(target):
            raise NetworkError(f"both ends are {source}; a pair joins two different nodes")
        try:
            path = tuple(self._rule(RouteQuery(self, source, target, is_down, load or {})) or ())
        except (nx.NetworkXNoPath, nx.NodeNotFound):
            raise NetworkError(self.why_no_path(source, target)) from None
        if path[:1] + path[-1:] != (source, target):
            raise NetworkError(
                f"the routing rule gave {list(path)}; it must lead from {source} to {target}"
            )
        self.planner.check_path(path)
        return path

    def _find_classical_delay(self, source: str, target: str) -> float:
        links = self.network.links
        try:
            path = self.route(source, target)
        except NetworkError:
            ends = self.network.find_node(source), self.network.find_node(target)
            if not nx.has_path(self.graph, *ends):
                raise
            quickest = nx.bidirectional_dijkstra(
                self.graph, *ends, lambda one, other, _: links[link_key(one, other)].delay_s
            )
            return float(quickest[0])
        return sum(links[ends].delay_s for ends in links_along(path))
