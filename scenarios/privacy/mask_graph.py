"""Which clients share key, and the way that it takes: end to end, or from relay to relay."""

import functools
import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import combinations, pairwise
from typing import Annotated, Literal

import networkx as nx
import numpy as np
from pydantic import Field

from learning.arrays import Floats
from learning.privacy import graphs
from learning.privacy.graphs import Edge, Relays
from learning.settings import Probability, checked
from netsim.errors import NetworkError
from netsim.keys import BlockSize, error_rates, secret_fraction
from netsim.keys.blocks import FailureChance, Security, block_for, least_fidelity
from netsim.keys.store import MAX_BLOCK_BITS, PROCESSING_RATE_HZ
from netsim.paths import Estimate
from netsim.topology.graph import some_of
from scenarios.errors import SettingError
from scenarios.privacy.plan import Privacy, PrivatePlan
from scenarios.routes import Route, plan_route

MAX_CLIENTS = 200
"""Placing them in the mask graph takes a time that grows faster than their number."""

_CLIENTS_WEIGHED_IN_FULL = 24
"""For more, the routes between all of them would take longer to work out than the run."""
_MOST_COALITIONS = 2000
"""The graph is tested against each set of relays that might collude."""
_LEAST_GUESSED_FRACTION = 0.01
_ERROR_MARGIN = 1.05
"""A route right at the threshold would fail its first block, and lose its client for good."""
_SURE_SECRET_FRACTION = 0.25
"""Pairs that give this much in the limit also give key in a finite block."""


@checked
class KeySettings(Privacy):
    """Where masks come from."""

    key: Literal["pad", "seed", "post_quantum"] = "pad"
    """Where masks come from. `pad` uses a fresh bit of key for every bit sent. `seed` makes one key
    of 256 bits an edge, which ChaCha20 expands. `post_quantum` gets that key by ML-KEM, with no
    pairs. The last two survive late drop-outs, and their security is computational."""
    block_bits: Annotated[int, Field(ge=1, le=MAX_BLOCK_BITS)] = MAX_BLOCK_BITS
    """The most secret bits in one block of key. Smaller blocks come sooner, and cost more pairs."""
    secrecy: FailureChance = Security.secrecy
    """ε_sec of each block."""
    correctness: FailureChance = Security.correctness
    """ε_cor of each block."""
    processing_rate_hz: Annotated[float, Field(ge=1e-3)] = PROCESSING_RATE_HZ
    """The sifted bits that error correction and privacy amplification get through in a second."""
    late_dropout: Probability = 0.0
    """The chance that a client fails once the cohort is fixed. With pads that loses the round's
    sum, and with seeds the client's group."""

    @property
    def has_seeds(self) -> bool:
        return self.key != "pad"

    @property
    def uses_pairs(self) -> bool:
        return self.key != "post_quantum"

    @property
    def recovered_dropout(self) -> float:
        """The chance of a late drop-out that the sum survives."""
        return self.late_dropout * self.has_seeds


class MaskGraph:
    """The `edges` between the clients of a `plan`, whose key comes in blocks of `block_bits`.

    Clients are numbered by their places in the plan.
    """

    def __init__(self, plan: PrivatePlan, settings: KeySettings, block_bits: int) -> None:
        federation, names = plan.federation, plan.names
        if len(names) > MAX_CLIENTS:
            problem = f"masks allow at most {MAX_CLIENTS} clients, but there are {len(names):,}"
            raise SettingError(("learning", "clients"), problem)
        self._plan, self._settings, self._network = plan, settings, federation.network
        self._names, self._colluders, self._block_bits = names, plan.colluders, block_bits
        self.security = Security(secrecy=settings.secrecy, correctness=settings.correctness)
        self.numbers = {name: number for number, name in enumerate(names)}
        self._groups = [[self.numbers[name] for name in group] for group in plan.groups]
        nodes = self._network.nodes
        self._trusted = {name for name in nodes if nodes[name].trusted and settings.uses_pairs}
        self._parties = [*names, *sorted(self._trusted.difference(names))]
        """Whoever might know key, by number: the clients, and then the other trusted nodes."""
        # The server is always among the colluders. And a relay would read the secret shares that
        # keep the message of a client hidden once it is dropped from a sum.
        servers = {federation.settings.server, federation.above}
        self._barred = self._trusted if settings.recovered_dropout else servers
        self._withheld: dict[Edge, set[str]] = {}
        """By edge, the trusted nodes that swap for it, if they are more than those barred."""
        self._route = functools.cache(self._plan_route)

        self._costs = self._first_costs()
        edges = set(filter(self._gives_key, self._placed()))
        added = self.repairs(range(len(names)), edges, ruled_out=())
        if added is None:
            raise self._too_few_routes()
        self.edges = sorted(edges | added)
        for clients in self._by_sum(range(len(names))):
            self._withhold_from_relays(clients)

    def hides_updates(self, clients: Collection[int], edges: Collection[Edge]) -> bool:
        relays, sums = self._knowing(edges), self._by_sum(clients)
        return all(graphs.hides_updates(each, edges, self._colluders, relays) for each in sums)

    def safe_cohort(self, clients: Collection[int], edges: Collection[Edge]) -> set[int]:
        relays, sums = self._knowing(edges), self._by_sum(clients)
        cohorts = (graphs.safe_cohort(each, edges, self._colluders, relays) for each in sums)
        return set().union(*cohorts)

    def repairs(
        self, clients: Collection[int], edges: Collection[Edge], ruled_out: Collection[Edge]
    ) -> set[Edge] | None:
        """Edges that give key, and with which `clients` hide their updates. None if none do."""
        while True:
            costs, sums = self._costs.copy(), self._by_sum(clients)
            for edge in ruled_out:
                costs[edge] = costs[edge[::-1]] = np.inf
            found = [graphs.repairs(each, edges, self._colluders, costs) for each in sums]
            if None in found:
                return None
            added = set[Edge]().union(*filter(None, found))
            if set(filter(self._gives_key, added)) == added:
                return added

    def ends(self, edge: Edge) -> tuple[str, str]:
        return self._names[edge[0]], self._names[edge[1]]

    def relays(self, edge: Edge) -> list[str]:
        swapping = self._withheld.get(edge, self._barred)
        return [name for name in self._trusted_on(edge) if name not in swapping]

    def segments(self, edge: Edge) -> list[Route]:
        """The routes on which the pairs for its key are made. A key exchange has none."""
        source, target = self.ends(edge)
        stops = [source, *self.relays(edge), target] if self._settings.uses_pairs else []
        return [self._route(*ends) for ends in pairwise(stops)]

    def block(self, estimate: Estimate, bits: int, worse: float = 1.0) -> BlockSize | None:
        """One that gives so many secret bits, if the errors are so many times those expected."""
        error_x, error_z = (worse * float(each) for each in error_rates(estimate.paulis))
        return block_for(bits, error_x, error_z, self.security)

    def notes(self) -> Iterator[str]:
        relays, passed = set[str](), set[str]()
        for edge in self.edges:
            relays.update(self.relays(edge))
            passed.update(set(self._trusted_on(edge)).difference(self.relays(edge)))
        if relays:
            yield (
                f"Key is relayed by {some_of(sorted(relays), 5)}. A relay knows the key that it "
                "carries, and counts as one of the colluders if it tells the server."
            )
        if passed:
            yield (
                f"Though trusted, {some_of(sorted(passed), 5)} must swap pairs for some clients' "
                "key: to know it could expose their updates."
            )

    def _by_sum(self, clients: Collection[int]) -> list[set[int]]:
        """Those of these clients who share each sum. Masks must cancel, and hide, within it."""
        present = set(clients)
        if not self._plan.sums_each_group:
            return [present]
        return [own for group in self._groups if (own := present.intersection(group))]

    def _first_costs(self) -> Floats:
        """For every two clients, the seconds for a secret bit. For many clients, a guess."""
        costs = np.ones((len(self._names), len(self._names)))
        if self._settings.uses_pairs and len(costs) > _CLIENTS_WEIGHED_IN_FULL:
            return self._guessed_costs()
        for edge in combinations(range(len(costs)), 2):
            costs[edge] = costs[edge[::-1]] = self._seconds_a_bit(edge)
        return costs

    def _guessed_costs(self) -> Floats:
        """The least sums, along paths, of what the links would take alone."""
        links: nx.Graph[str] = nx.empty_graph(self._network.nodes)
        for ends in self._network.links:
            with suppress(NetworkError):
                alone = self._network.estimate(*ends, 1, ends)
                key_rate_hz = max(alone.key_rate_hz, _LEAST_GUESSED_FRACTION * alone.rate_hz)
                links.add_edge(*ends, weight=1 / key_rate_hz)
        sums = (nx.single_source_dijkstra_path_length(links, name) for name in self._names)
        return np.array([[each.get(name, np.inf) for name in self._names] for each in sums])

    def _placed(self) -> set[Edge]:
        plan, costs, groups, t = self._plan, self._costs, self._groups, self._colluders
        # A single group is there whole or not at all, and so needs no spare edges.
        if plan.sums_each_group or len(groups) == 1:
            return graphs.separate_graphs(costs, [sorted(each) for each in groups], t)
        attendance = max(min(map(plan.attendance, plan.groups)), 1e-3)
        if dropout := self._settings.recovered_dropout:
            attendance *= (1 - dropout) ** max(map(len, groups))
            return graphs.recoverable_graph(costs, groups, t, attendance)
        return graphs.sparse_graph(costs, graphs.degree_needed(len(costs), t, attendance))

    def _withhold_from_relays(self, clients: Collection[int]) -> None:
        """Wherever relays could help to expose a client, they swap for one of its edges."""
        relays = len({name for edge in self.edges for name in self.relays(edge)})
        edges, colluders = self.edges, self._colluders
        if sum(math.comb(relays, size) for size in range(colluders + 1)) > _MOST_COALITIONS:
            raise SettingError(
                ("learning", "privacy", "colluders"),
                f"{relays} trusted relays make over {_MOST_COALITIONS:,} sets of {colluders} "
                "colluders or fewer, which are too many to test; lower one of the two",
            )
        while relays and (
            found := graphs.exposure(clients, edges, colluders, self._knowing(edges))
        ):
            coalition, exposed = found
            names = {self._parties[each] for each in coalition}
            leaving = [
                edge
                for edge in sorted(edges, key=self._costs.__getitem__)
                if coalition.isdisjoint(edge) and (edge[0] in exposed) != (edge[1] in exposed)
            ]
            if not any(self._withhold(edge, names) for edge in leaving):
                raise SettingError(
                    ("learning", "privacy"),
                    f"{', '.join(sorted(names))} would know all the key that hides "
                    f"{', '.join(self._names[each] for each in exposed)}, and swapping instead of "
                    "relaying gives no key. Fewer colluders or better repeaters may help",
                )

    def _withhold(self, edge: Edge, names: set[str]) -> bool:
        """Whether the edge still gives key if these nodes swap for it. If so, they will."""
        before = self._withheld.get(edge, self._barred)
        self._withheld[edge] = before | names
        if not (gives_key := math.isfinite(self._seconds_a_bit(edge))):
            self._withheld[edge] = before
        return gives_key

    def _knowing(self, edges: Collection[Edge]) -> Relays:
        relayed = edges if self._trusted else ()
        return {edge: set(map(self._parties.index, self.relays(edge))) for edge in relayed}

    def _trusted_on(self, edge: Edge) -> list[str]:
        if self._trusted:
            with suppress(NetworkError):
                path = self._network.route(*self.ends(edge))
                return [name for name in path[1:-1] if name in self._trusted]
        return []

    def _plan_route(self, source: str, target: str) -> Route:
        lanes = self._plan.federation.settings.lanes
        return plan_route(self._network, f"key {source} – {target}", source, target, lanes)

    def _gives_key(self, edge: Edge) -> bool:
        """An edge that does not is never offered again."""
        if math.isinf(self._seconds_a_bit(edge)):
            self._costs[edge] = self._costs[edge[::-1]] = np.inf
        return math.isfinite(self._costs[edge])

    def _seconds_a_bit(self, edge: Edge) -> float:
        return max(map(self._segment_seconds_a_bit, self.segments(edge)), default=1.0)

    def _segment_seconds_a_bit(self, route: Route) -> float:
        if route.estimate is None:
            return math.inf
        fraction = float(secret_fraction(route.estimate.paulis))
        if fraction < _SURE_SECRET_FRACTION and not (
            fraction > 0 and self.block(route.estimate, self._block_bits, _ERROR_MARGIN)
        ):
            return math.inf
        return 1 / (route.estimate.rate_hz * fraction)

    def _too_few_routes(self) -> SettingError:
        """It names the best of the useless routes of the client who has most of them."""
        useless = np.isinf(self._costs)
        worst = int(useless.sum(axis=1).argmax())
        routes = [
            max(self.segments((worst, other)), key=self._segment_seconds_a_bit)
            for other in np.flatnonzero(useless[worst]).tolist()
        ]
        best = max(routes, key=lambda each: each.estimate.pair_fidelity if each.estimate else 0)
        assert best.request is not None
        between = f"between {best.request.source} and {best.request.target}"
        cause = f"There are no pairs {between}: {best.failure}"
        if best.estimate:
            needed = 1 - (1 - least_fidelity(self._block_bits, self.security)) / _ERROR_MARGIN
            cause = (
                f"The pairs {between} have a fidelity of {best.estimate.pair_fidelity:.3f}, and "
                f"key would need {needed:.3f}. Purification, `routing: key_rate` or fewer "
                "colluders may help"
            )
        hide = f"to hide {len(self._names)} clients from {self._colluders} colluders"
        return SettingError(("learning", "privacy"), f"too few routes give key {hide}. {cause}")
