"""How long requests take that all begin together and compete for one network."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from netsim.elements import Ends, link_key
from netsim.network import Network
from netsim.policies import Policy
from netsim.policies.estimates import progress_under
from netsim.requests import Request

PairsWanted = tuple[str, str | tuple[str, ...], float]
"""A source, its target or the members of a GHZ state, and how many pairs or states they want."""

_MOST_PAIRS_SAMPLED = 500
"""Under a policy, the demands are run in miniature, with so many pairs for the largest."""


def shared_time_s(network: Network, demands: Sequence[PairsWanted], lanes: int | None) -> float:
    """The longest of what the slowest request, the busiest node and the busiest link need."""
    if network.policy and demands:
        return _time_under_s(network.policy, network, demands)
    paths = [_paths(network, source, target) for source, target, _ in demands]
    held = [sum((Counter(_lane(network, path)) for path in each), Counter()) for each in paths]
    wanted: Counter[str] = sum(held, Counter())
    node_s: dict[str, float] = dict.fromkeys(wanted, 0.0)
    link_pairs: dict[Ends, float] = {}
    slowest_s = 0.0
    for (source, target, count), own_paths, memories in zip(demands, paths, held, strict=True):
        alone = network.estimate(source, target, lanes)
        slowest_s = max(slowest_s, count / alone.rate_hz)
        fair = min(network.nodes[name].memories // wanted[name] for name in memories)
        shared = network.estimate(source, target, max(1, min(fair, alone.lanes)))
        for name, each in memories.items():
            node_s[name] += count / shared.rate_hz * shared.lanes * each
        for ends in (link_key(*ends) for path in own_paths for ends in pairwise(path)):
            link_pairs[ends] = link_pairs.get(ends, 0.0) + count
    return max(
        slowest_s,
        *(seconds / network.nodes[name].memories for name, seconds in node_s.items()),
        *(n / network.estimate(*ends, None, ends).rate_hz for ends, n in link_pairs.items()),
    )


def _time_under_s(policy: Policy, network: Network, demands: Sequence[PairsWanted]) -> float:
    scale = _MOST_PAIRS_SAMPLED / max(count for _, _, count in demands)
    requests = [
        Request(source=source, target=target, pairs=math.ceil(scale * count))
        for source, target, count in demands
    ]
    planned = [(network.plan(each.source, each.target), each) for each in requests]
    time_s, counts = progress_under(policy, network, planned)
    # What a run that was cut short has left undone is charged as if each request came alone.
    for request, count in zip(requests, counts, strict=True):
        if left := (request.pairs or 0) - count:
            time_s += left / network.estimate(request.source, request.target).rate_hz
    return time_s / scale


def _paths(network: Network, source: str, target: str | tuple[str, ...]) -> list[tuple[str, ...]]:
    return [network.route(source, end) for end in ([target] if isinstance(target, str) else target)]


def _lane(network: Network, path: tuple[str, ...]) -> Mapping[str, int]:
    return network.plan(path[0], path[-1], path).memories
