"""A link whose memories want more attempts than its source can make.

The source then draws for all of them: how many attempts fail before the next success, and whose
that is. The failures are used up faster or more slowly as memories join and leave its queue.
"""

import math

import numpy as np

from netsim.kernel.compiling import inner, keep_one_copy
from netsim.kernel.conditions import exponential, step_end_s, uniform
from netsim.kernel.events import schedule, unschedule
from netsim.kernel.pace import follow_flight_time
from netsim.kernel.records import NONE, Records
from netsim.kernel.state import (
    QUEUED,
    SOURCE,
    HopState,
    LinkState,
    NetworkState,
    RequestState,
    Slot,
)


@inner
def join_queue(net: NetworkState, slot: Slot, now_s: float) -> None:
    hop = net.hops[slot.first]
    slot.state, slot.next, hop.queue = QUEUED, hop.queue, slot.index
    hop.queued += 1
    net.links[hop.link].source.queued += 1
    retime(net, hop, now_s)


@inner
def leave_queue(net: NetworkState, hop: HopState) -> Slot:
    """Take out one of the hop's slots. The source must then be retimed."""
    slot = net.slots[hop.queue]
    hop.queue = slot.next
    hop.queued -= 1
    net.links[hop.link].source.queued -= 1
    return slot


@inner
def retime(net: NetworkState, hop: HopState, now_s: float) -> None:
    """Set the timer of a hop's source, for the memories that are in its queue now."""
    keep_one_copy()
    link = net.links[hop.link]
    timer = net.slots[link.source.timer]
    unschedule(net, timer)
    step = follow_flight_time(net, link, now_s)
    due_s = _next_emission_s(net, link, net.requests[hop.request], step, now_s)
    if link.source.queued:
        schedule(net, timer, SOURCE, due_s)


@inner
def _next_emission_s(
    net: NetworkState, link: LinkState, request: RequestState, step: int, now_s: float
) -> float:
    source = link.source
    spent = min(source.failures, source.rate_hz * max(now_s - source.updated_s, 0.0))
    source.failures -= spent
    source.spent += spent
    source.failed += spent
    source.updated_s = now_s
    source.rate_hz = min(link.settings.max_attempt_rate_hz, source.queued / link.attempt_s)
    if not source.queued:
        source.is_drawn = False
        return math.inf
    if not source.is_drawn:
        source.failures = np.floor(
            exponential(request) / net.link_values[link.values + step].hazard
        )
        source.is_drawn = source.succeeds = True
        source.first_s, source.spent = max(now_s, source.free_s), 0.0
        source.drawn_until_s = step_end_s(net.loop, step) if link.drifts else math.inf
    # Attempts that start after the drift step of the draw are forgotten, and drawn again.
    in_step = max(source.drawn_until_s - now_s, 0.0) * source.rate_hz
    not_before_s = now_s
    if source.failures >= in_step:
        source.failures = max(np.ceil(source.spent + in_step) - source.spent, 0.0)
        source.succeeds, not_before_s = False, source.drawn_until_s
    at_full_rate_s = (
        source.first_s + (source.spent + source.failures) / link.settings.max_attempt_rate_hz
    )
    return max(now_s + source.failures / source.rate_hz, at_full_rate_s, not_before_s)


@inner
def winner(net: NetworkState, link: LinkState) -> HopState:
    """The hop whose attempt succeeded. Each gets an equal share, or all that it can use."""
    source, at, chosen = link.source, link.hops, net.hops[link.hops]
    if chosen.next_on_link == NONE:
        return chosen
    served = min(link.settings.max_attempt_rate_hz * link.attempt_s, float(source.queued))
    share = _fair_share(net.hops, link, served)
    ticket = uniform(net.requests[chosen.request]) * served
    while at != NONE and ticket >= 0:
        hop = net.hops[at]
        if hop.queued:
            chosen = hop
            ticket -= min(float(hop.queued), share)
        at = hop.next_on_link
    return chosen


@inner
def _fair_share(hops: Records[HopState], link: LinkState, served: float) -> float:
    """The most memories of one hop that the source keeps busy, when it can keep `served` so."""
    share = 0.0
    while True:
        left, wanting, at = served, 0, link.hops
        while at != NONE:
            if hops[at].queued > share:
                wanting += 1
            else:
                left -= hops[at].queued
            at = hops[at].next_on_link
        if not wanting or left / wanting <= share:
            return share
        share = left / wanting
