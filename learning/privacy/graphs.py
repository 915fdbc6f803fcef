"""Mask graphs: which clients share key, so that colluders cannot cut the others apart.

Clients are numbered from 0. `costs[i, j]` is the time that clients i and j take to make a secret
bit, and is infinite where they cannot.
"""

import math
from collections.abc import Collection, Mapping, Sequence, Set
from itertools import combinations, product

import networkx as nx
import numpy as np

from learning.arrays import Floats, Integers
from learning.privacy.groups import fewest_clients

Edge = tuple[int, int]
"""The lower number first."""
Relays = Mapping[Edge, Set[int]]
"""Who else knows an edge's key. A relay that is no client has a number beyond the clients'."""

_TOLERATED_SHORTFALLS = 0.1
"""Spare edges keep the chance that a round's graph falls short below this."""
_PLACEMENTS_TRIED = 8


def sparse_graph(costs: Floats, degree: int) -> set[Edge]:
    """Harary's graph, which has the fewest edges that no `degree` − 1 clients can cut.

    Any client may take any place in it, so the places are chosen to make the edges cheap. Edges
    of infinite cost that cannot be avoided are left out.
    """
    clients = len(costs)
    if degree >= clients - 1:
        return {each for each in combinations(range(clients), 2) if math.isfinite(costs[each])}
    harary = nx.hkn_harary_graph(degree, clients)
    placed = _cheap_placement(nx.to_numpy_array(harary, nodelist=range(clients)), costs)
    edges = {edge(int(placed[one]), int(placed[other])) for one, other in harary.edges}
    return {each for each in edges if math.isfinite(costs[each])}


def degree_needed(clients: int, colluders: int, attendance: float) -> int:
    """Edges for each client, when each takes part in a round with the chance `attendance`.

    A ring whose clients reach r places each way is cut by two stretches of r places. The degree
    is raised until two such stretches seldom hold `colluders` or fewer of those present.
    """
    t = colluders
    if attendance == 1:
        return t + 1
    stretch_pairs = max(1.0, (clients * attendance) ** 2 / 2)
    for degree in range(t + 2 + t % 2, clients - 1, 2):
        few_present = sum(
            math.comb(degree, present)
            * attendance**present
            * (1 - attendance) ** (degree - present)
            for present in range(t + 1)
        )
        if stretch_pairs * few_present <= _TOLERATED_SHORTFALLS:
            return degree
    return clients - 1


def separate_graphs(costs: Floats, groups: Sequence[Sequence[int]], colluders: int) -> set[Edge]:
    """Edges with which each of the `groups` hides its own updates."""
    return {
        edge(group[one], group[other])
        for group in groups
        for one, other in sparse_graph(costs[np.ix_(group, group)], colluders + 1)
    }


def recoverable_graph(
    costs: Floats, groups: Sequence[Sequence[int]], colluders: int, attendance: float
) -> set[Edge]:
    """Edges that still hide the updates when any of the `groups` are missing.

    Each group hides its own, and so does each together with a neighbouring group. Groups have so
    many neighbours that they seldom fall apart when each is there with the chance `attendance`.
    """
    edges, alike = separate_graphs(costs, groups, colluders), np.ones((len(groups), len(groups)))
    for one, other in sorted(sparse_graph(alike, degree_needed(len(groups), 0, attendance))):
        edges |= _bridges(costs, groups[one], groups[other], colluders + 1)
        edges |= repairs([*groups[one], *groups[other]], edges, colluders, costs) or set()
    return edges


def hides_updates(
    members: Collection[int], edges: Collection[Edge], colluders: int, relays: Relays | None = None
) -> bool:
    """Whether these clients are enough, and no `colluders` clients or relays cut them apart."""
    if len(members) < fewest_clients(colluders) or 2 * len(edges) < len(members) * (colluders + 1):
        return False
    return exposure(members, edges, colluders, relays or {}) is None


def safe_cohort(
    members: Collection[int], edges: Collection[Edge], colluders: int, relays: Relays | None = None
) -> set[int]:
    """As many of the clients as can be found to hide their updates together. May be empty."""
    cohort = set(members)
    while len(cohort) >= fewest_clients(colluders):
        found = exposure(cohort, edges, colluders, relays or {})
        if found is None:
            return cohort
        cohort.difference_update(found[1])
    return set()


def exposure(
    members: Collection[int], edges: Collection[Edge], colluders: int, relays: Relays
) -> tuple[set[int], list[int]] | None:
    """Colluders, and some clients whose own sum they would learn; or None if there are none."""
    whole = _among(members, edges)
    relayed = {each: knowing for each, knowing in relays.items() if whole.has_edge(*each)}
    suspects = sorted(set[int]().union(*relayed.values()))
    for count in range(min(colluders, len(suspects)) + 1):
        for telling in map(set, combinations(suspects, count)):
            graph = whole.copy() if telling else whole
            graph.remove_edges_from(each for each, knowing in relayed.items() if knowing & telling)
            graph.remove_nodes_from(telling)
            if (cut := _weak_cut(graph, colluders - count)) is not None:
                return telling | cut, _parts(graph, cut)[0]
    return None


def repairs(
    members: Collection[int], edges: Collection[Edge], colluders: int, costs: Floats
) -> set[Edge] | None:
    """Cheap edges to add so that these clients hide their updates, or None if none would do."""
    if len(members) < fewest_clients(colluders):
        return None
    graph, added = _among(members, edges), set[Edge]()
    while (cut := _weak_cut(graph, colluders)) is not None:
        inside, *others = _parts(graph, cut)
        outside = [client for part in others for client in part]
        across = costs[np.ix_(inside, outside)]
        one, other = np.unravel_index(np.argmin(across), across.shape)
        if not math.isfinite(across[one, other]):
            return None
        added.add(edge(inside[one], outside[other]))
        graph.add_edge(inside[one], outside[other])
    return added


def edge(one: int, other: int) -> Edge:
    return min(one, other), max(one, other)


def _bridges(costs: Floats, ones: Sequence[int], others: Sequence[int], count: int) -> set[Edge]:
    """Up to `count` cheap edges between two groups, of which no two share a client."""
    bridges, used = set[Edge](), set[int]()
    for ends in sorted(product(ones, others), key=costs.__getitem__):
        if len(bridges) < count and used.isdisjoint(ends) and math.isfinite(costs[ends]):
            bridges.add(edge(*ends))
            used.update(ends)
    return bridges


def _among(members: Collection[int], edges: Collection[Edge]) -> "nx.Graph[int]":
    graph: nx.Graph[int] = nx.empty_graph(sorted(members))
    graph.add_edges_from(sorted(each for each in edges if each[0] in graph and each[1] in graph))
    return graph


def _weak_cut(graph: "nx.Graph[int]", colluders: int) -> set[int] | None:
    """Clients, no more than may collude, without whom the rest fall apart; or None."""
    clients, t = len(graph), colluders
    loneliest = min(graph, key=lambda client: len(graph[client]))
    degree = len(graph[loneliest])
    if degree <= t:
        return set(graph[loneliest])
    if not nx.is_connected(graph):
        return set()
    # Two bounds from below on the connectivity spare most graphs the search for a smallest cut.
    if 2 * degree + 2 - clients > t or nx.approximation.node_connectivity(graph) > t:
        return None
    cut = set[int](nx.minimum_node_cut(graph))
    return cut if len(cut) <= t else None


def _parts(graph: "nx.Graph[int]", cut: set[int]) -> list[list[int]]:
    """What is left without the cut, smallest part first."""
    parts = nx.connected_components(graph.subgraph(set(graph) - cut))
    return sorted((sorted(part) for part in parts), key=lambda part: (len(part), part))


def _cheap_placement(adjacency: Floats, costs: Floats) -> Integers:
    """The client for each place: the best of some descents that exchange two clients at a time."""
    clients = len(costs)
    usable = np.isfinite(costs) & ~np.eye(clients, dtype=bool)
    dearest = costs[usable].max(initial=np.finfo(float).tiny)
    bounded = np.where(usable, costs / dearest, adjacency.sum()) * (1 - np.eye(clients))
    # The graph is a property of the network, so it does not follow the run's seed.
    generator = np.random.default_rng(0)
    starts = [
        np.arange(clients),
        *(generator.permutation(clients) for _ in range(_PLACEMENTS_TRIED)),
    ]
    ends = [_descend(adjacency, bounded, start) for start in starts]
    return min(
        ends, key=lambda placed: round((adjacency * bounded[np.ix_(placed, placed)]).sum(), 9)
    )


def _descend(adjacency: Floats, costs: Floats, placed: Integers) -> Integers:
    while True:
        between = costs[np.ix_(placed, placed)]
        moved = adjacency @ between
        staying = np.diag(moved)
        change = moved + moved.T - staying - staying[:, np.newaxis] + 2 * adjacency * between
        one, other = np.unravel_index(np.argmin(change), change.shape)
        if change[one, other] > -1e-9 * staying.sum():
            return placed
        placed[[one, other]] = placed[[other, one]]
