"""A scenario's network as plain data, for the run folder."""

import math
from contextlib import suppress

from netsim.errors import NetworkError
from netsim.hardware import Link
from netsim.network import Network
from netsim.requests import Request
from scenarios.federation.regions import Regions
from scenarios.federation.transport import Transport
from scenarios.schema.scenario import Scenario


def topology_counts(network: Network) -> dict[str, int]:
    return {"nodes": len(network.nodes), "links": len(network.links)}


def layout(scenario: Scenario, network: Network, transport: Transport | None) -> dict[str, object]:
    """The content of a run's network.json."""
    graph = network.graph
    positions = {name: graph.nodes[name].get("position") for name in graph} if graph else {}
    requests = _training_requests(transport) if transport else []
    requests += scenario.traffic.requests(network) if scenario.traffic else []
    routes: list[dict[str, object]] = []
    for each in requests:
        with suppress(NetworkError):
            paths = [each.path or network.route(each.source, end) for end in each.targets]
            routes += [{"name": each.subject, "path": path} for path in paths]
    return {
        "nodes": [{"name": name, "position": positions.get(name)} for name in network.nodes],
        "links": [{"between": ends, **_link(link)} for ends, link in network.links.items()],
        "routes": routes,
        "server": (transport.server or None) if transport else None,
        "regions": transport.members if isinstance(transport, Regions) else {},
        "geographic": bool(graph and graph.graph.get("geographic")),
    }


def _training_requests(transport: Transport) -> list[Request]:
    """The routes of its pairs, and the ways of the models that take none of those.

    Under one server, a client that is already the end of a route shows no second one.
    """
    ways = [way for way in transport.ways() if way.source != way.target]
    between = {frozenset((way.source, way.target)) for way in ways}
    paths = {each.name: each.estimate.path for each in transport.routes if each.estimate}
    others = {k: path for k, path in paths.items() if frozenset((path[0], path[-1])) not in between}
    ends = {path[end] for path in others.values() for end in (0, -1)}
    return [
        *(
            Request(source=p[0], target=p[-1], pairs=None, path=p, name=k)
            for k, p in others.items()
        ),
        *(Request(source=s, target=t, pairs=None, name=k) for k, s, t in ways if k not in ends),
    ]


def _link(link: Link) -> dict[str, float | None]:
    loss_db, frequency_hz = float(link.loss_db_under({})), link.max_attempt_rate_hz * link.modes
    return {
        "length_m": link.length_m,
        "pair_fidelity": link.fresh_paulis[0],
        "loss_db": loss_db if link.success_probability is None else None,
        "source_frequency_hz": frequency_hz if math.isfinite(frequency_hz) else None,
    }
