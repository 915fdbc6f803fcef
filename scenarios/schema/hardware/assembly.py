"""The hardware of every link and node of a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from netsim import physics
from netsim.drift import Drift
from netsim.elements import Ends, element_name, link_key
from netsim.errors import NetworkError
from netsim.hardware import Link, Node
from netsim.hardware.link import SET_BY_END
from netsim.network import no_such_node
from netsim.topology import Graph, missing_lengths_message
from netsim.topology.graph import check_size
from scenarios.errors import SettingError, blame
from scenarios.key_paths import KeyPath
from scenarios.schema.derived import built
from scenarios.schema.hardware.layers import Layers, Values
from scenarios.schema.hardware.settings import LinkEntry, LinkSettings, NodeEntry, NodeSettings


def graph_of(entries: Sequence[LinkEntry]) -> Graph:
    """The topology of a network that only lists its links."""
    graph = Graph(geographic=False)
    for index, entry in enumerate(entries):
        if entry.between[0] == entry.between[1]:
            raise SettingError(("network", "links", index, "between"), "names one node twice")
        if entry.length is None:
            problem = "needs a `length`, because there is no topology to give one"
            raise SettingError(("network", "links", index), problem)
        graph.add_edge(entry.between[0], entry.between[1], length_m=entry.length)
    with blame("network", "links"):
        check_size(graph.number_of_nodes(), graph.number_of_edges())
    return graph


def find_node(graph: Graph, name: str) -> str:
    if name not in graph:
        raise NetworkError(no_such_node(name, list(graph), graph))
    return name


def find_link(graph: Graph, one: str, other: str) -> Ends:
    if not graph.has_edge(find_node(graph, one), find_node(graph, other)):
        neighbours = ", ".join(list(graph[one])[:10]) or "nothing"
        raise NetworkError(f"no link joins {one} and {other}; {one} is linked to {neighbours}")
    return link_key(one, other)


def build_nodes(graph: Graph, layers: Layers, entries: Sequence[NodeEntry]) -> dict[str, Node]:
    listed: dict[str, int] = {}
    for index, entry in enumerate(entries):
        with blame("network", "nodes", index, "name"):
            if listed.setdefault(find_node(graph, entry.name), index) != index:
                raise NetworkError(f"{entry.name} is listed twice")
    builder = _Builder()
    nodes: dict[str, Node] = {}
    common: Node | None = None
    for name in graph:
        from_file = graph.nodes[name].get("settings")
        if name in listed:
            values = layers.values(from_file, entries[listed[name]])
            nodes[name] = builder.node(values, ("network", "nodes", listed[name]))
        elif from_file:
            nodes[name] = builder.node(layers.values(from_file, None), ("network", "node"))
        else:
            common = common or builder.node(layers.values(None, None), ("network", "node"))
            nodes[name] = common
    layers.refuse_unused()
    return nodes


def build_links(graph: Graph, layers: Layers, entries: Sequence[LinkEntry]) -> dict[Ends, Link]:
    listed: dict[Ends, int] = {}
    for index, entry in enumerate(entries):
        with blame("network", "links", index, "between"):
            ends = find_link(graph, *entry.between)
            if listed.setdefault(ends, index) != index:
                raise NetworkError(f"{element_name(ends)} is listed twice")
    lengths_m = {link_key(a, b): fibre["length_m"] for a, b, fibre in graph.edges(data=True)}
    for ends, index in listed.items():
        if entries[index].length is not None:
            lengths_m[ends] = entries[index].length
    if missing := [ends for ends, length_m in lengths_m.items() if length_m is None]:
        raise SettingError(("network", "topology"), missing_lengths_message(graph, missing))

    builder = _Builder()
    position = {name: at for at, name in enumerate(graph)}
    links: dict[Ends, Link] = {}
    common: Link | None = None
    for ends, length_m in lengths_m.items():
        from_file = graph.edges[ends].get("settings")
        key: KeyPath = ("network", "links", listed[ends]) if ends in listed else ("network", "link")
        if ends in listed or from_file:
            values = layers.values(from_file, entries[listed[ends]] if ends in listed else None)
            links[ends] = builder.link(values, length_m, key)
        else:
            common = common or builder.link(layers.values(None, None), length_m, key)
            with blame(*key):
                links[ends] = replace(common, length_m=length_m)
        first = min(ends, key=position.__getitem__)
        if ends in listed and entries[listed[ends]].given.keys() & {"station", *SET_BY_END}:
            first = entries[listed[ends]].between[0]
        if first != ends[0]:
            links[ends] = links[ends].reversed()
    layers.refuse_unused()
    return links


class _Builder:
    """Builds each drift once, since a trace is read from its file."""

    def __init__(self) -> None:
        self._drifts: dict[object, Drift] = {}

    def node(self, values: Values, key: KeyPath) -> Node:
        with blame(*key):
            return Node(**self._arguments(NodeSettings.arguments, values, key))

    def link(self, values: Values, length_m: float, key: KeyPath) -> Link:
        with blame(*key):
            values = values | {"paulis": _fresh_pair(values)}
            return Link(length_m=length_m, **self._arguments(LinkSettings.arguments, values, key))

    def _arguments(self, fields: Mapping[str, str], values: Values, key: KeyPath) -> Values:
        specs = {name: spec for name, spec in values["drift"] if spec is not None}
        for name, spec in specs.items():
            if spec not in self._drifts:
                with blame(*key, "drift", name):
                    self._drifts[spec] = spec.build()
        values = values | {"drift": {name: self._drifts[spec] for name, spec in specs.items()}}
        return {field: built(values[name]) for name, field in fields.items()}


def _fresh_pair(values: Values) -> physics.Paulis:
    if values["paulis"] is not None:
        none, x, y, z = values["paulis"]
        return none, x, y, z
    if values["fidelity"] is not None:
        return physics.werner(values["fidelity"])
    return physics.depolarized(values["depolarizing"])
