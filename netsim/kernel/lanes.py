"""Giving a request more lanes or fewer, and carrying its pairs into the next window of drift."""

import math

import numpy as np

from netsim.kernel.compiling import entry, inner, keep_one_copy
from netsim.kernel.events import isolate, schedule, unschedule
from netsim.kernel.links import can_start, end_attempts, make_idle, start
from netsim.kernel.pace import is_crowded, set_delay
from netsim.kernel.pairs import age
from netsim.kernel.records import NONE, Records
from netsim.kernel.source import leave_queue, retime
from netsim.kernel.state import (
    ATTEMPTING,
    AWAITING_TURN,
    QUEUED,
    RESETTING,
    RETRYING,
    TRAVELLING,
    UNUSED,
    WAITING,
    HopState,
    LinkState,
    NetworkState,
    Slot,
)
from netsim.kernel.turns import end_turn, stop_awaiting


@entry
def resize(only: Records[NetworkState], index: int, lanes: int, now_s: float) -> None:
    """Memories without a pair are given up first. If too few are, the request starts afresh."""
    net = only[0]
    request = net.requests[index]
    before = request.lanes
    kept = min(lanes, before)
    for at in range(request.first_hop, request.end_hop):
        if 0 < kept < before and not _shrink(net, net.hops[at], before - kept, now_s):
            kept = 0
    for at in range(request.first_hop, request.end_hop):
        hop = net.hops[at]
        if not kept:
            _clear(net, hop, now_s)
        register(net, hop, before, lanes, now_s)
        _grow(net, hop, lanes - kept, now_s)
    if not kept:
        for at in range(request.first_stage, request.end_stage):
            isolate(net.places, net.stages[at].waiting)
    request.lanes = lanes


@entry
def age_pairs(only: Records[NetworkState], index: int, now_s: float) -> None:
    net = only[0]
    request = net.requests[index]
    for at in range(net.hops[request.first_hop].first_slot, net.hops[request.end_hop - 1].end_slot):
        if net.slots[at].state in (TRAVELLING, WAITING):
            age(net, net.slots[at], now_s)


@inner
def _grow(net: NetworkState, hop: HopState, lanes: int, now_s: float) -> None:
    missing = lanes * hop.left_per_lane
    hop.free_right += lanes * hop.right_per_lane - missing
    for at in range(hop.first_slot, hop.end_slot):
        slot = net.slots[at]
        if missing and slot.state == UNUSED:
            slot.index, slot.request, slot.link, slot.left = at, hop.request, hop.link, hop.left
            slot.first = slot.last = hop.index
            slot.left_place = hop.ending + 1 + 2 * (at - hop.first_slot)
            slot.right_place = slot.left_place + 1
            net.places[slot.left_place].slot = net.places[slot.right_place].slot = at
            isolate(net.places, slot.right_place)
            make_idle(net, slot)
            missing -= 1
    while can_start(hop):
        start(net, hop, now_s)


@inner
def _shrink(net: NetworkState, hop: HopState, lanes: int, now_s: float) -> bool:
    left = lanes * hop.left_per_lane
    hop.free_right -= lanes * hop.right_per_lane
    while left or hop.free_right < 0:
        if left and hop.idle != NONE:
            slot = net.slots[hop.idle]
            slot.state, hop.idle = UNUSED, slot.next
            left -= 1
            continue
        at = hop.queue if hop.queued else _latest_to_start(net, hop)
        if at == NONE:
            return False
        interrupt(net, net.slots[at], now_s)
        make_idle(net, net.slots[at])
    return True


@inner
def _latest_to_start(net: NetworkState, hop: HopState) -> int:
    """Of the slots that have no pair yet. The choice must not depend on when they will."""
    latest, latest_s = NONE, -math.inf
    for at in range(hop.first_slot, hop.end_slot):
        slot = net.slots[at]
        if RESETTING <= slot.state <= RETRYING and slot.since_s > latest_s:
            latest, latest_s = at, slot.since_s
    return latest


@inner
def _clear(net: NetworkState, hop: HopState, now_s: float) -> None:
    for at in range(hop.first_slot, hop.end_slot):
        interrupt(net, net.slots[at], now_s)
        net.slots[at].state = UNUSED
    hop.idle, hop.free_right, hop.ready_s = NONE, 0, 0.0
    isolate(net.places, hop.starting)
    isolate(net.places, hop.ending)


@inner
def interrupt(net: NetworkState, slot: Slot, now_s: float) -> None:
    keep_one_copy()
    unschedule(net, slot)
    if slot.state in (ATTEMPTING, RETRYING):
        end_attempts(net, slot, now_s)
    elif slot.state == AWAITING_TURN:
        stop_awaiting(net, slot, now_s)
    elif slot.state == QUEUED:
        leave_queue(net, net.hops[slot.first])
        retime(net, net.hops[slot.first], now_s)
        if slot.has_turn:
            end_turn(net, slot, now_s)


@inner
def register(net: NetworkState, hop: HopState, before: int, lanes: int, now_s: float) -> None:
    """Keep the link's list of hops, and see whether its source can serve all their memories."""
    link = net.links[hop.link]
    if lanes and not before:
        hop.next_on_link, link.hops = link.hops, hop.index
        set_delay(net.hops, hop, link.delay_s)
    elif before and not lanes:
        _unlist(net, link, hop)
    link.memories += (lanes - before) * min(hop.left_per_lane, hop.right_per_lane)
    was_crowded = link.is_crowded
    link.is_crowded = is_crowded(link)
    if link.is_crowded and not was_crowded:
        _hand_to_source(net, link, now_s)


@inner
def _unlist(net: NetworkState, link: LinkState, hop: HopState) -> None:
    if link.hops == hop.index:
        link.hops = hop.next_on_link
        return
    other = net.hops[link.hops]
    while other.next_on_link != hop.index:
        other = net.hops[other.next_on_link]
    other.next_on_link = hop.next_on_link


@inner
def _hand_to_source(net: NetworkState, link: LinkState, now_s: float) -> None:
    """Slots that drew for themselves finish the attempt that they are in, and then queue."""
    hop = link.hops
    while hop != NONE:
        for at in range(net.hops[hop].first_slot, net.hops[hop].end_slot):
            slot = net.slots[at]
            if slot.state in (ATTEMPTING, RETRYING):
                begun = np.ceil((now_s - slot.since_s) / link.attempt_s)
                end_s = slot.since_s + max(begun, 1.0) * link.attempt_s
                if end_s < slot.due_s - link.attempt_s / 2:
                    unschedule(net, slot)
                    schedule(net, slot, RETRYING, end_s)
        hop = net.hops[hop].next_on_link
