"""How each client is joined to the server, and how its messages are encoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from learning.arrays import Floats
from learning.federation.budget import pool_pairs
from learning.federation.encoding import ClassicalEncoding, Cost, Encoding, Message, Reception
from scenarios.federation.federation import Federation
from scenarios.routes import Route, plan_route


@dataclass(frozen=True, kw_only=True)
class Connection:
    uplink: Encoding
    downlink: Encoding
    probes: int
    """Pairs that go with each upload only to measure the link."""
    route: Route
    pooled_contrast: float | None = None
    """For a client that shares the common uplink's pairs: the ⟨Z⟩ contrast behind its share."""


class _InPlace(ClassicalEncoding):
    """For a client that is its own server."""

    def cost(self, periods: Floats, round_number: int) -> Cost:
        return Cost(pairs=0, classical_bits=0)


def build_connections(federation: Federation) -> dict[str, Connection]:
    """By client. Those on the common uplink share its pairs, if it can pool them."""
    settings, connections, nominal = federation.settings, {}, {}
    uplink, downlink = federation.uplink, federation.downlink
    for client in federation.clients:
        name = client.name
        if name == settings.server:
            here, route = _InPlace(), Route(name=name, classical_delay_s=0.0)
            connections[name] = Connection(uplink=here, downlink=here, probes=0, route=route)
            continue
        route = plan_route(federation.network, name, name, settings.server, settings.lanes)
        connection = Connection(
            uplink=uplink, downlink=downlink, probes=settings.qos.probes or 0, route=route
        )
        if client.is_classical:
            exact = ClassicalEncoding()
            connection = Connection(uplink=exact, downlink=exact, probes=0, route=route)
        elif client.uplink:
            connection = replace(connection, uplink=client.uplink)
        elif route.estimate:
            nominal[name] = (4 * route.estimate.pair_fidelity - 1) / 3
        connections[name] = connection
    return _shared(federation, connections, nominal)


def reshared(
    federation: Federation, connections: dict[str, Connection], measured: Mapping[str, float]
) -> dict[str, Connection]:
    """`connections` once some links' contrasts are `measured`. A round's total is the same."""
    if not measured or not federation.shares_pairs_by_measurement:
        return connections
    contrasts = {
        name: measured.get(name, connection.pooled_contrast)
        for name, connection in connections.items()
        if connection.pooled_contrast is not None
    }
    return _shared(federation, connections, contrasts)


def _shared(
    federation: Federation, connections: dict[str, Connection], contrasts: Mapping[str, float]
) -> dict[str, Connection]:
    """The clients with `contrasts` share their pairs by them."""
    if not contrasts:
        return connections
    samples = {client.name: client.samples for client in federation.clients}
    uplinks = pool_pairs(
        connections[next(iter(contrasts))].uplink,
        [samples[name] for name in contrasts],
        list(contrasts.values()),
        noise_discounted=federation.shares_pairs_by_measurement,
    )
    return connections | {
        name: replace(connections[name], uplink=uplink, pooled_contrast=contrast)
        for (name, contrast), uplink in zip(contrasts.items(), uplinks, strict=True)
    }


def message_cost(
    encoding: Encoding, periods: Floats, extras: Mapping[str, Floats], round_number: int
) -> list[Cost]:
    """What a model with these `periods` needs, and then each of the `extras` beside it."""
    vectors = [periods, *(np.full(len(extra), np.inf) for extra in extras.values())]
    return [encoding.cost(each, round_number) for each in vectors]


def total(costs: Sequence[Cost]) -> Cost:
    pairs = bits = 0
    for cost in costs:
        pairs, bits = pairs + cost.pairs, bits + cost.classical_bits
    return Cost(pairs=pairs, classical_bits=bits)


def decode(
    encoding: Encoding,
    model: Message,
    extras: Mapping[str, Message],
    costs: Sequence[Cost],
    paulis: Floats,
    generator: np.random.Generator,
) -> tuple[Reception, dict[str, Floats]]:
    """The model and the extra vectors as they arrive, each on its own stretch of the pairs."""
    receptions, start = [], 0
    for message, cost in zip([model, *extras.values()], costs, strict=True):
        receptions.append(encoding.transmit(message, paulis[start : start + cost.pairs], generator))
        start += cost.pairs
    first, *rest = receptions
    return first, {name: each.parameters for name, each in zip(extras, rest, strict=True)}
