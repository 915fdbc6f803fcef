"""The way of a pair through its request's blueprint: whom it waits for, and what they then do."""

import math

from netsim import physics
from netsim.blueprint import DELIVER, DISCARD, FUSE, PURIFY, SWAP_AT_ONCE, SWAP_AT_RIGHT_END
from netsim.kernel import pairs
from netsim.kernel.compiling import inner
from netsim.kernel.conditions import happens
from netsim.kernel.events import (
    LATE,
    dequeue,
    enqueue,
    oldest,
    schedule,
    schedule_last,
    unschedule,
)
from netsim.kernel.links import release
from netsim.kernel.records import NONE
from netsim.kernel.state import EMPTIED, FUSED, LOST, TRAVELLING, WAITING, NetworkState, Slot
from netsim.protocols import FIDELITY_TOLERANCE


@inner
def move_on(net: NetworkState, pair: Slot, now_s: float) -> None:
    """Take a pair through the stage that it has reached, or free its memories."""
    request, stage = net.requests[pair.request], net.stages[pair.stage]
    is_gone = pair.state == LOST
    if pair.state == WAITING:
        dequeue(net.places, pair.left_place)
        dequeue(net.places, pair.right_place)
        is_gone = pair.has_failed
    is_too_old = pair.state != FUSED and now_s > (pair.since_s + request.max_age_s) * LATE
    if is_gone or is_too_old or pair.state == WAITING:
        if not is_gone:
            _count_expiry(net, pair)
        release(net, pair, now_s, 0.0)
        return
    if stage.target_fidelity:
        pairs.age(net, pair, now_s)
        if physics.fidelity(pairs.correlations(pair)) >= stage.target_fidelity - FIDELITY_TOLERANCE:
            pair.stage, stage = stage.done, net.stages[stage.done]
    action = stage.action
    if action == PURIFY and not request.holds_measured and pair.held != pair.index:
        release(net, _split_off_held(net, pair), now_s, 0.0)
    if action == DELIVER or pair.state == FUSED:
        pairs.deliver(net, request, pair, now_s)
        release(net, pair, now_s, 0.0)
    elif action == DISCARD:
        release(net, pair, now_s, 0.0)
    elif action == FUSE:
        _wait_at_hub(net, pair, now_s)
    elif action == SWAP_AT_ONCE:
        _swap_at_once(net, pair, now_s)
    elif net.places[stage.partners].after == stage.partners:
        pair.has_failed = False
        enqueue(net.places, stage.waiting, pair.left_place)
        _wait(net, pair, now_s, math.inf)
    else:
        _meet(net, pair, _take_oldest(net, stage.partners), now_s)


@inner
def _meet(net: NetworkState, pair: Slot, partner: Slot, now_s: float) -> None:
    """Purify or swap. What is left is used again, or given up, when both its ends know of it."""
    request, stage, hops = net.requests[pair.request], net.stages[pair.stage], net.hops
    kept, used = (pair, partner) if stage.action == SWAP_AT_RIGHT_END else (partner, pair)
    if stage.action == PURIFY:
        success, busy_s = pairs.purify(net, kept, used, request.dejmps, now_s)
        heard_s = now_s + busy_s + hops[kept.last].right_s - hops[kept.first].left_s
        holds = request.holds_measured
    else:
        at_s = hops[used.first].left_s
        news_s = max(at_s - hops[kept.first].left_s, hops[used.last].right_s - at_s)
        busy_s = net.nodes[used.left].operation_s + (2 * news_s if request.shakes_hands else 0.0)
        success, heard_s = pairs.swap(net, kept, used, now_s, busy_s), now_s + busy_s + news_s
        holds = request.holds_swapped
    if holds:
        _hold(kept, used)
    else:
        release(net, used, now_s, busy_s)
    kept.stage = stage.next
    schedule(net, kept, TRAVELLING if happens(request, success) else LOST, heard_s)


@inner
def _count_expiry(net: NetworkState, pair: Slot) -> None:
    """It counts at the end where it waited for a swap, and otherwise at its left end."""
    action, has_after = net.stages[pair.stage].action, net.hops[pair.last].after != NONE
    is_right = action == SWAP_AT_RIGHT_END or (action == SWAP_AT_ONCE and has_after)
    net.nodes[pair.right if is_right else pair.left].expired += 1
    net.requests[pair.request].expired += 1


@inner
def _wait(net: NetworkState, pair: Slot, now_s: float, until_s: float) -> None:
    """Leave a queued pair until a bound is reached. Exactly then, it may still be used."""
    cutoff_s, max_age_s = net.stages[pair.stage].cutoff_s, net.requests[pair.request].max_age_s
    until_s = min(until_s, now_s + cutoff_s, pair.since_s + max_age_s)
    pair.state = WAITING
    if until_s < math.inf:
        schedule_last(net, pair, WAITING, until_s)


@inner
def _take_oldest(net: NetworkState, queue: int) -> Slot:
    place = net.places[queue].after
    pair = net.slots[net.places[place].slot]
    dequeue(net.places, place)
    unschedule(net, pair)
    return pair


@inner
def _hold(pair: Slot, used: Slot) -> None:
    """The memories that an operation has emptied stay with the pair that it leaves."""
    used.state = EMPTIED
    pair.held, used.held = used.held, pair.held


@inner
def _swap_at_once(net: NetworkState, pair: Slot, now_s: float) -> None:
    """Join a link's pair to the oldest that wait at its two ends, whatever has become of them."""
    request, hop, places = net.requests[pair.request], net.hops[pair.first], net.places
    enqueue(places, hop.starting, pair.left_place)
    enqueue(places, hop.ending, pair.right_place)
    pair.has_failed, pair.news_left_s, pair.news_right_s = False, -math.inf, -math.inf
    for side in range(2):
        neighbour = hop.after if side else hop.before
        if neighbour == NONE:
            continue
        other = oldest(places, net.hops[neighbour].starting if side else net.hops[neighbour].ending)
        if other == NONE:
            continue
        pair, right = (pair, net.slots[other]) if side else (net.slots[other], pair)
        _join_queues(net, pair, right)
        add_news(pair, right.has_failed, right.news_left_s, right.news_right_s)
        busy_s, at_s = net.nodes[right.left].operation_s, net.hops[right.first].left_s
        success = pairs.swap(net, pair, right, now_s, busy_s)
        if request.holds_swapped:
            _hold(pair, right)
        else:
            release(net, right, now_s, busy_s)
        add_news(pair, not happens(request, success), now_s + busy_s + at_s, now_s + busy_s - at_s)
    first, last = net.hops[pair.first], net.hops[pair.last]
    heard_s = max(now_s, pair.news_left_s - first.left_s, pair.news_right_s + last.right_s)
    if first.before != NONE or last.after != NONE:
        _wait(net, pair, now_s, heard_s if pair.has_failed else math.inf)
        return
    dequeue(places, pair.left_place)
    dequeue(places, pair.right_place)
    pair.stage = net.stages[pair.stage].next
    schedule(net, pair, LOST if pair.has_failed else TRAVELLING, heard_s)


@inner
def _join_queues(net: NetworkState, left: Slot, right: Slot) -> None:
    """The left pair, about to be the long one, takes the right one's place at its far end."""
    unschedule(net, left)
    unschedule(net, right)
    dequeue(net.places, left.right_place)
    enqueue(net.places, right.right_place, left.right_place)
    dequeue(net.places, right.right_place)
    dequeue(net.places, right.left_place)


@inner
def add_news(pair: Slot, is_failure: bool, left_s: float, right_s: float) -> None:
    """The ends wait for the last of all outcomes, or else for the first failure."""
    if is_failure and pair.has_failed:
        left_s, right_s = min(left_s, pair.news_left_s), min(right_s, pair.news_right_s)
    elif pair.has_failed:
        return
    elif not is_failure:
        left_s, right_s = max(left_s, pair.news_left_s), max(right_s, pair.news_right_s)
    pair.has_failed, pair.news_left_s, pair.news_right_s = is_failure, left_s, right_s


@inner
def _split_off_held(net: NetworkState, pair: Slot) -> Slot:
    """The slots that a pair held beside its own, as a ring."""
    others = tail = net.slots[pair.held]
    while tail.held != pair.index:
        tail = net.slots[tail.held]
    tail.held, pair.held = others.index, pair.index
    return others


@inner
def _wait_at_hub(net: NetworkState, pair: Slot, now_s: float) -> None:
    """Fuse once every member has a pair there. The members' stages are each other's partners."""
    stage, pair.has_failed = pair.stage, False
    enqueue(net.places, net.stages[stage].waiting, pair.left_place)
    _wait(net, pair, now_s, math.inf)
    other = net.stages[stage].partner
    while other != stage:
        if oldest(net.places, net.stages[other].waiting) == NONE:
            return
        other = net.stages[other].partner
    stage = net.stages[stage].next
    first = previous = _take_oldest(net, net.stages[stage].waiting)
    request, news_s = net.requests[first.request], net.hops[first.last].right_s
    for _ in range(request.members - 1):
        stage = net.stages[stage].partner
        pair = _take_oldest(net, net.stages[stage].waiting)
        _hold(first, pair)
        previous.next, previous = pair.index, pair
        news_s = max(news_s, net.hops[pair.last].right_s)
    success, heard_s = pairs.fuse(net, first, request.members, now_s, news_s)
    schedule(net, first, FUSED if happens(request, success) else LOST, heard_s)
