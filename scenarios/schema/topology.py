"""`network.topology`: which nodes there are, and how long the links between them are."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from netsim import topology
from netsim.randomness import stream
from netsim.topology import Graph, TopologyError
from netsim.topology.attributes import Fields, LengthUnit
from netsim.topology.graph import MAX_NODES, links_without_length
from scenarios.errors import SettingError
from scenarios.reading.suffixes import is_delimited
from scenarios.schema.base import InputPath, Metres, Section
from scenarios.schema.roles import by_kind


class Star(Section):
    """`hub`, with a link to each of `n1`, `n2`, ..."""

    kind: Literal["star"]
    leaves: int = Field(ge=1, lt=MAX_NODES)
    """The number of nodes around the hub."""
    length: Metres
    """The length of each link."""

    def build(self, seed: int) -> Graph:
        return topology.star(self.leaves, self.length)


class Chain(Section):
    """`n0`, `n1`, ... in a line."""

    kind: Literal["chain"]
    nodes: int = Field(ge=2, le=MAX_NODES)
    """The number of nodes, both ends included."""
    length: Metres | None = None
    """The length of each link."""
    total_length: Metres | None = None
    """In place of `length`: the distance from end to end, which the links share equally."""

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if (self.length is None) == (self.total_length is None):
            raise SettingError(("length",), "must be given, or else `total_length`, but not both")
        return self

    def build(self, seed: int) -> Graph:
        shared = (self.total_length or 0) / (self.nodes - 1)
        return topology.chain(self.nodes, shared if self.length is None else self.length)


class Ring(Section):
    """`n0`, `n1`, ... in a circle."""

    kind: Literal["ring"]
    nodes: int = Field(ge=3, le=MAX_NODES)
    """The number of nodes."""
    length: Metres
    """The length of each link."""

    def build(self, seed: int) -> Graph:
        return topology.ring(self.nodes, self.length)


class Grid(Section):
    """A square lattice, numbered `n0`, `n1`, ... row by row."""

    kind: Literal["grid"]
    rows: int = Field(ge=1, le=MAX_NODES)
    """The number of rows."""
    columns: int = Field(ge=1, le=MAX_NODES)
    """The number of nodes in a row."""
    length: Metres
    """The length of each link."""

    def build(self, seed: int) -> Graph:
        return topology.grid(self.rows, self.columns, self.length)


class _Scattered(Section):
    nodes: int = Field(ge=2, le=MAX_NODES)
    """The number of nodes, called `n0`, `n1`, ..."""
    side: Metres = Field(gt=0)
    """The side of the square over which the nodes are scattered."""
    connected: bool = True
    """Add the shortest links that join separate parts."""
    seed: int | None = Field(None, ge=0)
    """Fixes the graph, so that it stays the same when the scenario's seed changes."""

    def _generator(self, scenario_seed: int) -> np.random.Generator:
        return stream(scenario_seed if self.seed is None else self.seed, "topology")


class Waxman(_Scattered):
    """Random nodes, linked with probability beta·exp(−distance/(alpha·diagonal))."""

    kind: Literal["waxman"]
    alpha: float = Field(0.1, gt=0)
    """The distance over which links grow rare, as a share of the square's diagonal."""
    beta: float = Field(0.4, gt=0, le=1)
    """The probability of a link between two nodes at the same spot."""

    def build(self, seed: int) -> Graph:
        return topology.waxman(
            self.nodes,
            self.side,
            self._generator(seed),
            alpha=self.alpha,
            beta=self.beta,
            connected=self.connected,
        )


class Geometric(_Scattered):
    """Random nodes, each linked to all within a radius."""

    kind: Literal["geometric"]
    radius: Metres
    """The greatest distance at which two nodes are linked."""

    def build(self, seed: int) -> Graph:
        return topology.geometric(
            self.nodes,
            self.side,
            self._generator(seed),
            radius_m=self.radius,
            connected=self.connected,
        )


class Topohub(Section):
    """A network from the topohub package."""

    kind: Literal["topohub"] = "topohub"
    topohub: str
    """The network's key, such as `topozoo/Surfnet` or `sndlib/germany50`."""
    default_length: Metres | None = None
    """The length of each link for which topohub has no meaningful one."""

    def build(self, seed: int) -> Graph:
        return _fill_lengths(topology.from_topohub(self.topohub), self.default_length)


class File(Section):
    """A network from a file of your own."""

    kind: Literal["file"] = "file"
    file: InputPath
    """GraphML, GML, node-link JSON, SeQUeNCe's JSON, or an edge list as CSV or TSV."""
    length_field: str | None = None
    """The attribute or column with links' lengths, if not called length, distance or dist."""
    length_unit: LengthUnit | None = None
    """The unit of those lengths, if neither the field's name nor its values give one."""
    default_length: Metres | None = None
    """The length of each link that has neither a length nor coordinates at both ends."""
    hardware: bool = True
    """Use the hardware that the file states, such as attenuation and memories."""

    def build(self, seed: int) -> Graph:
        fields = Fields(length=self.length_field, length_unit=self.length_unit)
        if is_delimited(self.file):
            from scenarios.reading.edge_lists import read_edge_list

            graph = read_edge_list(self.file, fields)
        else:
            graph = topology.read_file(self.file, fields)
        if not graph.number_of_edges():
            raise TopologyError(f"{self.file.name}: the file holds no link between two nodes")
        if not self.hardware:
            _drop_hardware(graph)
        return _fill_lengths(graph, self.default_length)


def _drop_hardware(graph: Graph) -> None:
    parts = [*graph.nodes.values(), *graph.edges.values()]
    if not [part.pop("settings") for part in parts if "settings" in part]:
        raise SettingError(
            ("network", "topology", "hardware"),
            "would change nothing, because the file states no hardware",
        )


def _fill_lengths(graph: Graph, length_m: float | None) -> Graph:
    if length_m is None:
        return graph
    missing = links_without_length(graph)
    if not missing:
        raise SettingError(
            ("network", "topology", "default_length"),
            "would change nothing, because every link of this topology has a length",
        )
    for link in missing:
        graph.edges[link]["length_m"] = length_m
    return graph


def _infer_kind(value: object) -> object:
    """`{topohub: ...}` and `{file: ...}` say what they are without a `kind`."""
    if not isinstance(value, dict) or "kind" in value:
        return value
    for kind in ("topohub", "file"):
        if kind in value:
            return {"kind": kind, **value}
    raise ValueError(
        "expected one of the keys file, topohub or kind "
        "(star, chain, ring, grid, waxman or geometric)"
    )


TopologySpec = Annotated[
    Star | Chain | Ring | Grid | Waxman | Geometric | Topohub | File,
    by_kind(None),
    BeforeValidator(_infer_kind),
]
