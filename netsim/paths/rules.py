"""Routing rules. Each is a plain function from a `RouteQuery` to a path, and so are users' own."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

from netsim import physics
from netsim.errors import NetworkError
from netsim.paths import forecast
from netsim.paths.estimates import Estimate
from netsim.paths.routing import Hop, HopCost, RouteQuery, RoutingRule

_TINY = 1e-30
RuleName = Literal["distance", "hops", "fidelity", "rate", "key_rate", "load"]


def _length(hop: Hop) -> float:
    # A micrometre a hop makes fewer hops win a tie.
    return hop.link.length_m + 1e-6


def _one(hop: Hop) -> float:
    return 1 + hop.link.length_m * 1e-12


def _noise(hop: Hop) -> float:
    """−ln w, with half the noise of a swap at each end."""
    link, one, other = hop.facts
    w = physics.twirl(forecast.of_link(link, one, other).pair)[0]
    for node in (one, other):
        w *= math.sqrt(node.gate_fidelity * (4 * node.measurement_fidelity**2 - 1) / 3)
    return 1e-9 - math.log(min(1.0, max(w, _TINY)))


def _wait(hop: Hop) -> float:
    link, one, other = hop.facts
    return link.attempt_s / max(link.success * one.swap_success * other.swap_success, _TINY)


def _bottleneck(hop: Hop) -> float:
    return _wait(hop) ** 4


def _noisy_wait(hop: Hop) -> float:
    """A compromise. Noise far below a hundredth costs little key."""
    return _wait(hop) * (_noise(hop) + 0.01)


def _best(
    query: RouteQuery, costs: Sequence[HopCost], merit: Callable[[Estimate], tuple[float, ...]]
) -> Sequence[str]:
    """Neither rate nor fidelity is a sum over links. Each cost proposes; the estimate picks."""

    @cache
    def worth(path: tuple[str, ...]) -> tuple[float, ...]:
        try:
            return merit(query.estimate(path))
        except NetworkError:
            return ()

    usual = {cost: query.with_all_up().cheapest(cost, steady=True) for cost in costs}
    if len(set(usual.values())) == 1 and query.cheapest(costs[0], steady=True) == usual[costs[0]]:
        return usual[costs[0]]
    first, *others = sorted(costs, key=lambda cost: worth(usual[cost]), reverse=True)
    best = query.cheapest(first, steady=True)
    for cost in others:
        # A cost whose usual path would lose anyway is spared the search for a detour.
        if not worth(best) or worth(usual[cost]) > worth(best):
            best = max(best, query.cheapest(cost, steady=True), key=worth)
    return best


def by_distance(query: RouteQuery) -> Sequence[str]:
    return query.cheapest(_length, steady=True)


def by_hops(query: RouteQuery) -> Sequence[str]:
    return query.cheapest(_one, steady=True)


def by_fidelity(query: RouteQuery) -> Sequence[str]:
    costs = (_noise, _wait, _bottleneck, _one)
    return _best(query, costs, lambda found: (round(found.pair_fidelity, 12), found.rate_hz))


def by_rate(query: RouteQuery) -> Sequence[str]:
    return _best(query, (_wait, _bottleneck, _one, _length), lambda found: (found.rate_hz,))


def by_key_rate(query: RouteQuery) -> Sequence[str]:
    costs = (_noise, _noisy_wait, _wait, _bottleneck, _one)
    return _best(query, costs, lambda found: (found.key_rate_hz, found.pair_fidelity))


def by_load(query: RouteQuery) -> Sequence[str]:
    """The least sum of waits, each stretched by the requests that share the hop."""

    def shared_wait(hop: Hop) -> float:
        # Of equal paths, the one through nodes with fewer links leaves more ways for others.
        return _wait(hop) * (1 + hop.load) * (1 + 1e-9 * hop.neighbours)

    return query.cheapest(shared_wait)


ROUTING_RULES: dict[str, RoutingRule] = {
    "distance": by_distance,
    "hops": by_hops,
    "fidelity": by_fidelity,
    "rate": by_rate,
    "key_rate": by_key_rate,
    "load": by_load,
}
