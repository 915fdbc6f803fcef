"""The policies that a scenario can name. They use only what a user's own policy can.

Most calls find nothing to do, and should find that before they make a list or an array.
"""

import heapq
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from netsim.arrays import Flags, Integers
from netsim.policies.compiling import rules
from netsim.policies.settings import NO_PAIR
from netsim.policies.view import View

Counts = NDArray[np.int64]
"""For each link, how many of its pairs may be used."""
LinkNumbers = Sequence[int] | Integers
_UNREACHED = -1
_ALMOST_NONE_HZ = 1e-100
"""Ranks a claim behind those of links that have no memory yet."""
_HEADROOM = 2.0
"""A link may make pairs so many times as fast as its route's slowest. More would only decay."""


@rules.inner
def greedy(net: View) -> None:
    """Serve whichever request ready pairs can: the shortest path first, then the longest wait."""
    _serve_in_turn(net, 0.0)


@rules.inner
def max_weight(net: View) -> None:
    """As `greedy`, but the longest queue goes first."""
    _serve_in_turn(net, 1.0)


@rules.inner
def swap_asap(net: View) -> None:
    """Swap wherever two pairs meet on a request's route. Routes that share a link take turns."""
    swap_where(net, None)


@rules.inner
def swap_where(net: View, may_swap: Flags | None) -> None:
    """As `swap_asap`, at some nodes only. A GHZ state is made whole, when its hub may."""
    requests = net.requests()
    if len(requests) == 1 and not net.has_news:  # All that was swapped was for this request.
        _take_turn(net, requests[0], may_swap)
        return
    is_taken = np.zeros(net.link_count, np.bool_)
    turns = [(-net.priority(each), -net.waited(each), each) for each in requests]
    while turns:
        request, is_free = turns.pop(turns.index(min(turns)))[2], True
        for link in net.routes(request):
            is_free &= not is_taken[link]
        if is_free:
            for link in net.routes(request):
                is_taken[link] = True
            if len(net.targets(request)) == 1:
                _discard_strays(net, request)
            _take_turn(net, request, may_swap)


@rules.inner
def on_demand(net: View) -> None:
    """Move memories to the routes of the most urgent requests, and serve each along its route."""
    if net.has_news:
        for link, memories in enumerate(_shares_by_need(net)):
            net.allot(link, memories)
    while True:
        chosen, best = -1, (np.inf, 0.0)
        for request in net.requests():
            rank = (-net.priority(request), -net.waited(request))
            if rank < best and _is_ready(net, request):
                chosen, best = request, rank
        if chosen < 0:
            return
        _serve(net, chosen, net.routes(chosen))


@rules.inner
def _shares_by_need(net: View) -> Counts:
    """Memories go one by one to the link that is slowest for one of the most urgent requests."""
    spare = [net.memories(node) for node in range(net.node_count)]
    shares = np.zeros(net.link_count, np.int64)
    enough_hz = {request: np.inf for request in net.requests()}  # noqa: C420 (numba)
    # Every link of a route needs a first memory before any needs a second.
    claims = [
        (-net.priority(request), 0.0, -net.waited(request), request, link)
        for request in net.requests()
        for link in net.routes(request)
    ]
    heapq.heapify(claims)
    while claims:
        urgency, rate_hz, seniority, request, link = heapq.heappop(claims)
        one, other = net.ends(link)
        if not rate_hz and shares[link] >= _count(net.routes(request), link):
            rate_hz = _ALMOST_NONE_HZ
        elif spare[one] and spare[other] and rate_hz < enough_hz[request]:
            spare[one], spare[other] = spare[one] - 1, spare[other] - 1
            shares[link] += 1
            rate_hz += net.pair_rate(link) + _ALMOST_NONE_HZ
        else:
            enough_hz[request] = min(enough_hz[request], _HEADROOM * rate_hz)
            continue
        heapq.heappush(claims, (urgency, rate_hz, seniority, request, link))
    return shares


@rules.inner
def _is_ready(net: View, request: int) -> bool:
    """Whether each link of its routes has a pair for it, beside one for anyone more urgent."""
    links = net.routes(request)
    for link in links:
        if not _ready(net, link):
            return False
    for link in links:
        needed = _count(links, link)
        for other in net.requests():
            if _outranks(net, other, request):
                needed += _count(net.routes(other), link)
        if _ready(net, link) < needed:
            return False
    return net.pairs_left(request) > 0


@rules.inner
def _take_turn(net: View, request: int, may_swap: Flags | None) -> None:
    source, target, route = net.source(request), net.target(request), net.route(request)
    if len(net.targets(request)) > 1:
        if may_swap is None or may_swap[source]:
            _fuse_when_ready(net, request)
        return
    node = source
    for hop in range(1, len(route)):
        before, after = route[hop - 1], route[hop]
        node = net.across(node, before)
        if may_swap is None or may_swap[node]:
            while net.held(node, before) and net.held(node, after):
                net.swap(net.oldest(node, before), net.oldest(node, after))
    while net.pairs_left(request) and net.between(source, target) != NO_PAIR:
        net.deliver(net.between(source, target), request)


@rules.inner
def _discard_strays(net: View, request: int) -> None:
    """What was swapped for another route would block this one."""
    route, nodes = net.route(request), [net.source(request)]
    for link in route:
        nodes.append(net.across(nodes[-1], link))
    for at, node in enumerate(nodes):
        for pair in net.pairs_at(node):
            far = net.far_end(node, pair)
            here, there = net.link_of(node, pair), net.link_of(far, pair)
            if _count(route, here):
                to = nodes.index(far) if far in nodes else at
                ahead = to > at
                if to == at or (here, there) != (route[at - 1 + ahead], route[to - ahead]):
                    net.discard(pair)


@rules.inner
def _fuse_when_ready(net: View, request: int) -> None:
    """The members' routes may share links, so nothing is swapped until all are ready."""
    usable = np.zeros(net.link_count, np.int64)
    for link in net.routes(request):
        for node in net.ends(link):
            for pair in net.pairs_at(node):
                if net.link_of(node, pair) == link and net.link_pairs(pair) > 1:
                    net.discard(pair)
        usable[link] = _ready(net, link)
    paths = _shortest_paths(net, request, usable)
    while len(paths) and net.pairs_left(request):
        _serve(net, request, paths)
        paths = _shortest_paths(net, request, usable)


@rules.inner
def _serve_in_turn(net: View, queue_weight: float) -> None:
    while _may_serve_any(net):
        islands = _islands(net)
        chosen, its_paths, best = -1, islands[:0], (np.inf, 0.0, 0, 0.0, 0.0)
        for request in net.requests():
            is_joined = islands[net.source(request)] == islands[net.target(request)]
            if is_joined and net.pairs_left(request):
                paths = _shortest_paths(net, request, _usable(net, request))
                weight, waited = queue_weight * net.queue(request), net.waited(request)
                rank = (-net.priority(request), -weight, len(paths), -waited, net.random())
                if len(paths) and rank < best:
                    chosen, its_paths, best = request, paths, rank
        if chosen < 0:
            return
        _serve(net, chosen, its_paths)


@rules.inner
def _may_serve_any(net: View) -> bool:
    for request in net.requests():
        if _has_pair(net, net.source(request)) and _has_pair(net, net.target(request)):
            return True
    return False


@rules.inner
def _islands(net: View) -> Counts:
    """A label for each node, which those that ready pairs join have in common."""
    labels = np.empty(net.node_count, np.int64)
    for node in range(net.node_count):
        labels[node] = node
    for link in range(net.link_count):
        if _ready(net, link):
            one, other = net.ends(link)
            while labels[one] != one or labels[other] != other:
                labels[one], labels[other] = labels[labels[one]], labels[labels[other]]
                one, other = labels[one], labels[other]
            labels[max(one, other)] = min(one, other)
    for node in range(net.node_count):
        labels[node] = labels[labels[node]]
    return labels


@rules.inner
def _usable(net: View, request: int) -> Counts:
    """Not the pairs on a more urgent request's route, nor those off a path that is fixed."""
    usable = np.zeros(net.link_count, np.int64)
    if net.has_fixed_path(request):
        for link in net.route(request):
            usable[link] = _ready(net, link)
    else:
        for link in range(net.link_count):
            usable[link] = _ready(net, link)
    for other in net.requests():
        if _outranks(net, other, request):
            for link in net.routes(other):
                usable[link] = 0
    return usable


@rules.inner
def _shortest_paths(net: View, request: int, usable: Counts) -> Counts:
    """The links to each target in turn, which are taken out of `usable`. Empty if one has none."""
    source, nodes, length = net.source(request), net.node_count, 0
    room = np.empty((2 + len(net.targets(request))) * nodes, np.int64)
    way_on, reached, paths = room[:nodes], room[nodes : 2 * nodes], room[2 * nodes :]
    for target in net.targets(request):
        way_on.fill(_UNREACHED)
        reached[0], searched, found = target, 0, 1
        while way_on[source] == _UNREACHED:
            if searched == found:
                return paths[:0]
            node, searched = reached[searched], searched + 1
            for link in net.links_at(node):
                other = net.across(node, link)
                if usable[link] and way_on[other] == _UNREACHED and other != target:
                    way_on[other], reached[found], found = link, other, found + 1
        node = source
        while node != target:
            paths[length], length = way_on[node], length + 1
            usable[way_on[node]] -= 1
            node = net.across(node, way_on[node])
    return paths[:length]


@rules.inner
def _serve(net: View, request: int, paths: LinkNumbers) -> None:
    """Join the oldest pairs along the paths. Where two share a link, each takes its own pair."""
    pairs, source, targets = (
        np.empty(len(paths), np.int64),
        net.source(request),
        net.targets(request),
    )
    for at, link in enumerate(paths):
        earlier = _count(paths[:at], link) if len(targets) > 1 else 0
        pairs[at] = net.oldest(net.ends(link)[0], link, earlier)
    at = 0
    for member, target in enumerate(targets):
        arm, at = pairs[at], at + 1
        while net.far_end(source, arm) != target:
            arm, at = net.swap(arm, pairs[at]), at + 1
        pairs[member] = arm
    if len(targets) == 1:
        net.deliver(pairs[0], request)
    else:
        net.fuse(pairs[: len(targets)], request)


@rules.inner
def _ready(net: View, link: int) -> int:
    return net.held(net.ends(link)[0], link)


@rules.inner
def _has_pair(net: View, node: int) -> bool:
    count = 0
    for link in net.links_at(node):
        count += _ready(net, link)
    return count > 0


@rules.inner
def _outranks(net: View, request: int, other: int) -> bool:
    return net.priority(request) > net.priority(other) and net.pairs_left(request) > 0


@rules.inner
def _count(links: LinkNumbers, link: int) -> int:
    count = 0
    for each in links:
        count += each == link
    return count
