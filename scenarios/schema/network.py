"""`network`: the topology, its hardware, its protocols and its faults."""

from dataclasses import replace
from typing import Annotated, Literal, Self, cast

import simpy
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    field_serializer,
    field_validator,
    model_validator,
)

from netsim.engine import SimpyEngine
from netsim.network import Fault, Network
from netsim.paths.rules import RuleName
from netsim.presets import PRESETS
from netsim.protocols import OrderName, Purification, Swapping
from netsim.requests import Engine, Log
from netsim.topology import Graph
from netsim.topology.graph import MAX_LINKS, MAX_NODES
from scenarios.errors import SettingError, blame
from scenarios.schema.base import Name
from scenarios.schema.derived import DerivedSection, Settings, built, form, keys_of, section_of
from scenarios.schema.hardware import assembly
from scenarios.schema.hardware.layers import Layers
from scenarios.schema.hardware.settings import (
    LinkEntry,
    LinkSettings,
    NodeEntry,
    NodeSettings,
    TwoNames,
)
from scenarios.schema.plugins import Plugin
from scenarios.schema.policy import PolicySpec
from scenarios.schema.roles import plugin_form
from scenarios.schema.topology import TopologySpec

MAX_FAULTS = 100_000
_OWN_ORDER = plugin_form("swap order", "qfedsim.swap_orders")
_OWN_ROUTING = plugin_form("routing rule", "qfedsim.routing_rules")


@keys_of(Swapping)
class SwappingSection(Settings):
    """How repeaters join pairs."""

    order: OrderName | Annotated[Plugin, form(_OWN_ORDER)] = cast(OrderName, Swapping.order)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if isinstance(self.order, str):
            self.build()
        return self


@keys_of(Fault, without={"element"})
class FaultSection(DerivedSection):
    """A planned outage of one link or one node."""

    link: TwoNames | None = None
    """The two ends of the link that goes down."""
    node: Name | None = None
    """The node that goes down."""

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.link is None) == (self.node is None):
            raise ValueError("a fault needs either `link: [a, b]` or `node: a`")
        return self

    def build(self, graph: Graph, index: int) -> Fault:
        with blame("network", "faults", index, "link" if self.link else "node"):
            element = (
                assembly.find_link(graph, *self.link)
                if self.link
                else assembly.find_node(graph, str(self.node))
            )
        fault: Fault = self.make(element=element)
        return fault


@keys_of(Network, without={"nodes", "links", "faults", "graph"})
class NetworkSection(DerivedSection):
    """The quantum network."""

    engine: Literal["simpy", "sequence"] = "simpy"
    """What makes the pairs: this simulator's own kernel, or SeQUeNCe."""
    topology: TopologySpec | None = None
    """The nodes and links. Without it, `links` lists them."""
    preset: str | None = Field(default=None, json_schema_extra={"enum": [*PRESETS, None]})
    """Published hardware, which `link` and `node` can change."""
    link: LinkSettings = Field(default_factory=LinkSettings)
    """The hardware of every link."""
    node: NodeSettings = Field(default_factory=NodeSettings)
    """The hardware of every node."""
    links: list[LinkEntry] = Field(default=[], max_length=MAX_LINKS)
    """Changes to single links of the topology; with no topology, the links of the network."""
    nodes: list[NodeEntry] = Field(default=[], max_length=MAX_NODES)
    """Changes to single nodes."""
    swapping: SwappingSection = Field(default_factory=SwappingSection)
    purification: Annotated[Settings, form(section_of(Purification))] | None = None
    routing: RuleName | Annotated[Plugin, form(_OWN_ROUTING)] = cast(RuleName, Network.routing)
    policy: PolicySpec | None = None
    faults: list[FaultSection] = Field(default=[], max_length=MAX_FAULTS)
    """Planned outages."""
    event_log: bool = False
    """Add a row for every pair to the `events` table."""

    @field_validator("preset")
    @classmethod
    def _is_a_preset(cls, name: str | None) -> str | None:
        if name is not None and name not in PRESETS:
            raise ValueError(f"expected one of {', '.join(PRESETS)}")
        return name

    @model_validator(mode="after")
    def _has_links(self) -> Self:
        if self.topology is None and not self.links:
            raise ValueError("a network needs a `topology`, or a list of `links`")
        return self

    @model_validator(mode="after")
    def _has_levels_to_purify_at(self) -> Self:
        if self.purification:
            with blame("purification", "rounds"):
                self.purification.build().check_order(self.swapping.order)
        return self

    @field_serializer("link", "node", mode="wrap")
    def _dump_with_defaults(  # type: ignore[no-untyped-def]
        self, settings: LinkSettings | NodeSettings, dump: SerializerFunctionWrapHandler
    ):
        return dump(Layers(settings, self.preset).filled_in())

    def build(self, seed: int) -> Network:
        with blame("network", "topology"):
            graph = self.topology.build(seed) if self.topology else assembly.graph_of(self.links)
        with blame("network", "swapping", "order"):
            swapping = self.swapping.build()
        with blame("network", "routing"):
            routing = built(self.routing)
        network: Network = self.make(
            nodes=assembly.build_nodes(graph, Layers(self.node, self.preset), self.nodes),
            links=assembly.build_links(graph, Layers(self.link, self.preset), self.links),
            swapping=swapping,
            routing=routing,
            policy=None,
            faults=tuple(fault.build(graph, index) for index, fault in enumerate(self.faults)),
            graph=graph,
        )
        if self.policy:
            with blame("network", "policy"):
                network = replace(network, policy=self.policy.build())
        if network.drift_step_s and not network.drifting:
            raise SettingError(("network", "drift_step"), "has no effect, because nothing drifts")
        if self.engine == "sequence":
            from netsim.sequence_engine import unsupported

            for key, problem in unsupported(network):
                raise SettingError(("network", *key), problem)
        return network

    def open_engine(
        self, env: simpy.Environment, network: Network, seed: int, log: Log | None = None
    ) -> Engine:
        if self.engine == "sequence":
            from netsim.sequence_engine import SequenceEngine

            return SequenceEngine(env, network, seed, log)
        return SimpyEngine(env, network, seed, log)
