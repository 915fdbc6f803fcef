"""From sites and the fibres between them, however they were listed, to one kind of graph."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import networkx as nx

if TYPE_CHECKING:
    Graph: TypeAlias = nx.Graph[str]
else:
    Graph = nx.Graph

Point = tuple[float, float]
Attributes = Mapping[str, Any]
ListedNodes = Sequence[tuple[str, Attributes]]
"""Each with its id, in the order of their source."""
ListedLinks = Sequence[tuple[str, str, Attributes]]
"""Each between two such ids."""

MAX_NODES = 20_000
MAX_LINKS = 200_000
EARTH_RADIUS_M = 6_371_009.0
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class TopologyError(ValueError):
    """A topology that cannot be built as it was asked for."""


def assemble(nodes: ListedNodes, links: ListedLinks, *, geographic: bool = False) -> Graph:
    """The graph of these nodes, without self-loops and with the shortest of parallel links.

    Their attributes are those that the package describes. The graph's `notes` name the links that
    were left out. On a geographic map, a link of no stated length takes the great-circle distance.
    """
    check_size(len(nodes), len(links))
    names = _unique_names([(node, given.get("label")) for node, given in nodes])
    graph = Graph(geographic=geographic)
    for node, given in nodes:
        known = {key: value for key, value in given.items() if value and value != names[node]}
        graph.add_node(names[node], **known)

    loops, parallels = [], []
    for a, b, given in links:
        if strays := [end for end in (a, b) if end not in names]:
            raise TopologyError(f"a link ends at {strays[0]!r}, which is not among the nodes")
        first, second = names[a], names[b]
        if first == second:
            loops.append(first)
            continue
        if earlier := graph.get_edge_data(first, second):
            parallels.append(f"[{', '.join(sorted((first, second)))}]")
            if _reach_m(given) >= _reach_m(earlier):
                continue
            earlier.clear()
        graph.add_edge(first, second, **{key: value for key, value in given.items() if value != {}})
    graph.graph["notes"] = [
        f"{what}: {some_of(list(dict.fromkeys(places)))} ({len(places):,} left out)."
        for what, places in (
            ("Of parallel links only the shortest is used, or else the first", parallels),
            ("Loops from a node to itself are not used", loops),
        )
        if places
    ]

    if geographic:
        positions = nx.get_node_attributes(graph, "position")
        for first, second in links_without_length(graph):
            if first in positions and second in positions:
                length_m = great_circle_m(positions[first], positions[second])
                graph.edges[first, second]["length_m"] = length_m
    return graph


def check_size(nodes: int, links: int) -> None:
    if nodes > MAX_NODES:
        raise TopologyError(f"the network has {nodes:,} nodes; the limit is {MAX_NODES:,}")
    if links > MAX_LINKS:
        raise TopologyError(f"the network has {links:,} links; the limit is {MAX_LINKS:,}")


def great_circle_m(start: Point, end: Point) -> float:
    """The haversine distance between two (longitude, latitude) points, in degrees."""
    east_1, north_1, east_2, north_2 = map(math.radians, (*start, *end))
    across, along = math.sin((east_2 - east_1) / 2), math.sin((north_2 - north_1) / 2)
    haversine = along**2 + math.cos(north_1) * math.cos(north_2) * across**2
    return 2 * EARTH_RADIUS_M * math.asin(math.sqrt(min(haversine, 1.0)))


def on_earth(point: Point) -> bool:
    """Whether the point can be a (longitude, latitude) in degrees."""
    return abs(point[0]) <= 180 and abs(point[1]) <= 90


def links_without_length(graph: Graph) -> list[tuple[str, str]]:
    return [(a, b) for a, b, link in graph.edges(data=True) if link["length_m"] is None]


def some_of(names: Sequence[str], most: int = 10) -> str:
    """Names for a message, cut short if there are many."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def missing_lengths_message(graph: Graph, links: Sequence[tuple[str, str]]) -> str:
    """Tells a user which `links` of the graph need a length, and how to give it."""
    named = some_of([f"[{a}, {b}]" for a, b in links])
    cause = graph.graph.get(
        "why_no_lengths", "the topology gives neither a length nor coordinates at both ends"
    )
    return (
        f"no length for {len(links)} of the {graph.number_of_edges()} links, because {cause}: "
        f"{named}. Give each one under network.links, as in "
        f"{{between: [{links[0][0]!r}, {links[0][1]!r}], length: 25 km}}, "
        "or all at once with network.topology.default_length"
    )


def _unique_names(labels: Sequence[tuple[str, str | None]]) -> dict[str, str]:
    """Each node's name by its id: its label, or `label#id` where several share the label."""
    uses = Counter(label or node for node, label in labels)
    names = {
        node: f"{label}#{node}" if label and uses[label] > 1 else label or node
        for node, label in labels
    }
    for name in names.values():
        if not name or CONTROL_CHARACTER.search(name):
            raise TopologyError(f"a node is called {name!r}; a name must be printable text")
    for taken in (Counter(node for node, _ in labels), Counter(names.values())):
        for name, count in taken.items():
            if count > 1:
                raise TopologyError(f"{count} nodes are called {name!r}; each needs its own id")
    return names


def _reach_m(link: Attributes) -> float:
    return math.inf if link["length_m"] is None else float(link["length_m"])
