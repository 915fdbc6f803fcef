"""Where a network is not what a reader of the scenario alone would take it to be."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from analysis.documents.numbers import number_text
from analysis.metrics import CLASSICAL_PAIR_FIDELITY, CLASSICAL_TELEPORT_FIDELITY
from netsim.drift import Drifting, Trace
from netsim.elements import element_name
from netsim.engine.conditions import drifting_values
from netsim.engine.outages import Outages
from netsim.network import Network
from netsim.protocols import Swapping
from netsim.topology import Graph
from netsim.topology.graph import some_of
from scenarios.devices import Device
from scenarios.routes import Route
from scenarios.schema.traffic import FlowSection

CLASSICAL_LIMIT = {
    "pair_fidelity": CLASSICAL_PAIR_FIDELITY,
    "teleport_fidelity": CLASSICAL_TELEPORT_FIDELITY,
}
"""The most that can be had without entanglement."""
_FEW_PAIRS = 5
"""A flow that expects this many gets none in about one run of 150."""
_NOTABLE_CLIPPING = 0.05

Flows = Sequence[tuple[FlowSection, Route]]


def network_notes(network: Network, flows: Flows, end_s: float) -> Iterator[str]:
    if network.graph:
        yield from network.graph.graph.get("notes", ())
    if network.graph and (stated := list(_stated_hardware(network.graph))):
        yield (
            f"The topology's file sets {'; '.join(stated)}. That overrides the preset, `link` and "
            "`node`; `hardware: false` under network.topology takes only the graph from the file."
        )
    router = network.router
    if small := [n for n in network.nodes if not router.can_repeat(n) and len(router.graph[n]) > 1]:
        yield f"No route leads through {some_of(small, 5)}, for want of the memories to repeat."
    if late := [fault for fault in network.faults if fault.at_s >= end_s]:
        yield (
            f"The run ends at {end_s:g} s, before {len(late)} of the faults, such as that of "
            f"{element_name(late[0].element)} at {late[0].at_s:g} s."
        )
    yield from _rare_pairs(flows, end_s)
    if network.policy:
        yield from _idle_under_policy(network, flows)
        return
    if any(flow.priority for flow, _ in flows):
        yield "A flow's `priority` has no effect without `network.policy`."
    yield from _shared_memories(network, flows, end_s)


def classical_limit_notes(pair_fidelities: Iterable[tuple[str, float | None]]) -> Iterator[str]:
    """For flows and clients, each given by its name and its pairs' mean fidelity."""
    below = [
        f"{name} ({number_text(fidelity)})"
        for name, fidelity in pair_fidelities
        if fidelity is not None and fidelity <= CLASSICAL_PAIR_FIDELITY
    ]
    if below:
        yield (
            f"Pair fidelity is at or below the classical limit of 1/2 for {some_of(below, 5)}. "
            "Such pairs are not entangled, unless one kind of error dominates, and they teleport "
            "no better than a classical channel does, at a fidelity of 2/3."
        )


def cut_off_notes(network: Network, routes: Iterable[Route], end_s: float) -> Iterator[str]:
    """The routes that lose their last path for good in a run that ends then."""
    if not (network.faults or network.drifting):
        return
    outages = Outages(network, seed=0)
    lost = [
        f"{route.name} (from {time_s:g} s)"
        for route in routes
        if route.estimate and route.request and (time_s := outages.cut_off_s(route.request)) < end_s
    ]
    if lost:
        yield f"Drift, or faults that are never repaired, leave no path for {some_of(lost, 5)}."


def drift_notes(network: Network, devices: Mapping[str, Device], end_s: float) -> Iterator[str]:
    """Where the values of a run that ends then are not those that their drifts describe."""
    owners = {f"{name}'s processor": device.drifting_values for name, device in devices.items()}
    owners |= _drifts_by_name(network)
    outlasted, clipped = [], []
    for owner, values in owners.items():
        for name, value in values.items():
            if isinstance(trace := value.drift, Trace) and trace.after is None:
                oldest_s = min(end_s, value.recalibration.every_s if value.recalibration else end_s)
                if oldest_s > trace.times_s[-1] * (1 + 1e-9):
                    outlasted.append(f"{name} of {owner} ({trace.times_s[-1]:g} s)")
            if value.clipped_part > _NOTABLE_CLIPPING:
                clipped.append(f"{name} of {owner} ({value.clipped_part:.0%} of the time)")
    if outlasted:
        yield (
            f"The run outlasts the trace of {some_of(outlasted, 3)}, whose last value then holds. "
            "The trace's `after` says what follows: a value such as 0, `repeat` or `hold`."
        )
    if clipped:
        yield f"Drift is clipped to the valid range, which moves the mean: {some_of(clipped, 3)}."


@lru_cache(maxsize=4)
def _drifts_by_name(network: Network) -> dict[str, dict[str, Drifting]]:
    """Once for the runs of a sweep that share the network."""
    return {
        element_name(each): dict(drifting_values(network, 0, each)) for each in network.drifting
    }


def _rare_pairs(flows: Flows, end_s: float) -> Iterator[str]:
    """Flows that may well end without a pair."""
    if rare := [(f, r) for f, r in flows if 0 < r.rate_hz * f.active_s(end_s) < _FEW_PAIRS]:
        flow, route = rare[0]
        others = f" So may {len(rare) - 1:,} more of the flows." if len(rare) > 1 else ""
        yield (
            f"The flow {route.name} can expect to wait about {number_text(1 / route.rate_hz)} s "
            f"for each pair. It lasts {flow.active_s(end_s):g} s, so it may get none.{others}"
        )


def _idle_under_policy(network: Network, flows: Flows) -> Iterator[str]:
    swapping = network.swapping
    is_stated = {
        "swapping.order": swapping.order != Swapping.order,
        "swapping.restart": swapping.restart is not None,
        "swapping.handshake": swapping.handshake,
        "a flow's lanes": any(flow.lanes != 1 for flow, _ in flows),
    }
    if idle := [key for key, stated in is_stated.items() if stated]:
        yield f"Under a policy, these have no effect: {', '.join(idle)}."
    decays = any(n.coherence_time_s or n.dephasing_time_s for n in network.nodes.values())
    if decays and swapping.cutoff_s is None and swapping.max_age_s is None:
        yield "With no `cutoff` or `max_age`, pairs decay in their memories until the policy acts."


def _shared_memories(network: Network, flows: Flows, end_s: float) -> Iterator[str]:
    """Nodes at which the stated lanes of endless flows fit one by one, but not together."""
    changes = []
    for flow, route in flows:
        is_steady = flow.lanes and not flow.requests and flow.active_s(end_s)
        if is_steady and route.estimate and (plan := route.plan(network)):
            lanes = route.estimate.lanes
            changes += [(flow.start, lanes, plan), (flow.stop or end_s, -lanes, plan)]
    wanted: Counter[str] = Counter()
    most: Counter[str] = Counter()
    for _, lanes, plan in sorted(changes, key=lambda change: change[:2]):
        for name, held in plan.memories.items():
            wanted[name] += lanes * held
            most[name] = max(most[name], wanted[name])
    if short := [
        f"{name} ({count} for {network.nodes[name].memories})"
        for name, count in most.most_common()
        if count > network.nodes[name].memories
    ]:
        yield (
            f"Flows want more memories than there are at {some_of(short, 5)}, so they run fewer "
            "lanes or take turns."
        )


def _stated_hardware(graph: Graph) -> Iterator[str]:
    """Phrases such as "fidelity, efficiency on 2 of 5 links"."""
    for kind, parts in (("links", graph.edges.values()), ("nodes", graph.nodes.values())):
        keys_by_count: dict[int, list[str]] = {}
        for key, count in Counter(k for part in parts for k in part.get("settings", ())).items():
            keys_by_count.setdefault(count, []).append(key)
        for count, keys in keys_by_count.items():
            yield f"{', '.join(keys)} on {count:,} of {len(parts):,} {kind}"
