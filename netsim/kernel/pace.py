"""How fast a link attempts while its flight time drifts, and how many attempts have been made."""

from netsim.kernel.compiling import inner, keep_one_copy
from netsim.kernel.conditions import step_at
from netsim.kernel.records import NONE, Records
from netsim.kernel.state import HopState, LinkState, LinkValues, NetworkState, NodeState


@inner
def is_crowded(link: LinkState) -> bool:
    """Whether its memories want more attempts than its source can make."""
    at_once = min(link.memories, link.most_attempting)
    return at_once > link.settings.max_attempt_rate_hz * link.attempt_s * (1 + 1e-9)


@inner
def has_times(link: LinkState, values: LinkValues) -> bool:
    return values.attempt_s == link.attempt_s and values.delay_s == link.delay_s


@inner
def follow_flight_time(net: NetworkState, link: LinkState, now_s: float) -> int:
    """Gives the link's present step of drift, which is 0 if it has none."""
    if not link.drifts:
        return 0
    step = step_at(net.loop, now_s)
    if not has_times(link, net.link_values[link.values + step]):
        _take_times(net.hops, link, net.link_values[link.values + step], now_s)
    return step


@inner
def _take_times(hops: Records[HopState], link: LinkState, values: LinkValues, now_s: float) -> None:
    """Attempts and messages last as long as `values` says from now on."""
    keep_one_copy()
    # The attempts made so far must stay as many.
    spent_s = (link.attempting_s + link.attempting * now_s) * values.attempt_s / link.attempt_s
    link.attempting_s = spent_s - link.attempting * now_s
    link.attempt_s, link.delay_s = values.attempt_s, values.delay_s
    link.is_crowded = is_crowded(link)
    at = link.hops
    while at != NONE:
        set_delay(hops, hops[at], link.delay_s)
        at = hops[at].next_on_link


@inner
def set_delay(hops: Records[HopState], hop: HopState, delay_s: float) -> None:
    """Give a hop this delay, which moves all those after it."""
    change_s = hop.left_s + delay_s - hop.right_s
    hop.right_s = hop.left_s + delay_s
    while change_s and hop.after != NONE:
        hop = hops[hop.after]
        hop.left_s += change_s
        hop.right_s += change_s


@inner
def link_attempts(link: LinkState, now_s: float) -> float:
    """All that it has made. One that is under way counts in part."""
    source = link.source
    alone = (link.attempting_s + link.attempting * now_s) / link.attempt_s
    return alone + source.failed + min(source.failures, source.rate_hz * (now_s - source.updated_s))


@inner
def attempt_dephasing(links: Records[LinkState], node: NodeState, now_s: float) -> float:
    """The exposure of a qubit that the node had stored during all its attempts so far."""
    keep_one_copy()
    attempts, at = 0.0, node.links
    while at != NONE and node.dephasing_per_attempt:
        attempts += link_attempts(links[at], now_s)
        at = next_at(links[at], node)
    return attempts * node.dephasing_per_attempt


@inner
def next_at(link: LinkState, node: NodeState) -> int:
    """The link after this one among the node's."""
    return link.next_at_one if link.one == node.index else link.next_at_other
