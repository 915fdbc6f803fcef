"""What a policy may do. Each action is checked before it changes anything.

An action is worked out at once, for the time at which the nodes will carry it out. Its pair stays
in sight even if it has failed, until the news reaches the pair's ends.
"""

import math

from netsim import physics
from netsim.kernel import pairs
from netsim.kernel.compiling import inner
from netsim.kernel.conditions import happens, uniform
from netsim.kernel.events import LATE, dequeue, schedule, unschedule
from netsim.kernel.stages import add_news
from netsim.kernel.state import EMPTIED, FUSED, LOST, TRAVELLING, WAITING, NetworkState, Slot
from netsim.policies import state as codes
from netsim.policies.compiling import entry
from netsim.policies.memories import free, heard_s, keep, withdraw
from netsim.policies.settings import MOST_CALLS_AN_ATTEMPT, RefusedError
from netsim.policies.state import HARDWARE, POLICY, Demand, World, world_at
from netsim.requests import MAX_LANES

NO_SUCH_PAIR = "no node holds such a pair; it may have been used, or have expired"
NO_SUCH_LINK = "there is no such link"
NO_SUCH_REQUEST = "no such request is waiting"
WRONG_NUMBER = "`deliver` is for one target, and `fuse` takes a pair for each of several"
_WRONG_ENDS = "the pair must join the request's source to its target, or to each in order"
_RESTLESS = (
    f"its timers come over {MOST_CALLS_AN_ATTEMPT:,} times in each attempt of the quickest link, "
    "which stalls the clock"
)
_TIMERS_COUNTED = 100_000


@entry
def act(address: int) -> int:
    """Carry out the action that `Control` describes. Gives its first argument."""
    world = world_at(address)
    net, control = world.net, world.control
    action, one, other = control.action, control.one, control.other
    if action == codes.SWAP:
        _swap(world, _held(world, one), _held(world, other))
    elif action in (codes.DELIVER, codes.FUSE):
        _promise(world, _held(world, one), other, action == codes.FUSE)
    elif action in (codes.PURIFY, codes.PURIFY_TWIRLED):
        _purify(world, _held(world, one), _held(world, other), action == codes.PURIFY)
    elif action == codes.DISCARD:
        pair = _held(world, one)
        withdraw(world, pair)
        schedule(net, pair, LOST, _start_s(world, pair))
    elif action == codes.MEASURE:
        pair = _held(world, one)
        pairs.age(net, pair, control.now_s)
        control.value, control.x, control.y, control.z = physics.to_paulis(pairs.correlations(pair))
    elif action == codes.DRAW:
        control.value = uniform(net.requests[POLICY])
    elif action == codes.WAKE:
        _set_timer(world, control.value)
    else:
        _switch(world, one, action, other)
    return one


@inner
def _held(world: World, pair: int) -> Slot:
    control, slots = world.control, world.net.slots
    if not (control.first_slot <= pair < control.end_slot and slots[pair].state == WAITING):
        raise RefusedError(NO_SUCH_PAIR)
    return slots[pair]


@inner
def _require_two(pair: Slot, other: Slot) -> None:
    if pair.index == other.index:
        raise RefusedError("that takes two different pairs")


@inner
def _start_s(world: World, pair: Slot) -> float:
    control = world.control
    return max(control.now_s + control.delay_s, world.lineages[pair.index].ready_s)


@inner
def _has_end(pair: Slot, node: int) -> bool:
    return node in (pair.left, pair.right)


@inner
def _turn(pair: Slot) -> None:
    """Exchange its ends, which leaves a Bell-diagonal state as it is."""
    pair.left, pair.right = pair.right, pair.left
    pair.first, pair.last = pair.last, pair.first
    pair.left_place, pair.right_place = pair.right_place, pair.left_place
    pair.left_disturbed, pair.right_disturbed = pair.right_disturbed, pair.left_disturbed
    pair.news_left_s, pair.news_right_s = pair.news_right_s, pair.news_left_s


@inner
def _swap(world: World, left: Slot, right: Slot) -> None:
    net = world.net
    _require_two(left, right)
    if _has_end(right, left.left) == _has_end(right, left.right):
        raise RefusedError("the two pairs must share exactly one node")
    if _has_end(right, left.left):
        _turn(left)
    if right.left != left.right:
        _turn(right)
    unschedule(net, left)
    unschedule(net, right)
    world.ports[left.last].held -= 1
    world.ports[right.first].held -= 1
    _take_far_place(net, left, right)
    start_s = max(_start_s(world, left), _start_s(world, right))
    busy_s = net.nodes[right.left].operation_s
    has_worked = happens(net.requests[HARDWARE], pairs.swap(net, left, right, start_s, busy_s))
    kept, used, done_s = world.lineages[left.index], world.lineages[right.index], start_s + busy_s
    left.news_right_s += used.span_s
    add_news(left, right.has_failed, right.news_left_s + kept.span_s, right.news_right_s)
    add_news(left, not has_worked, done_s + kept.span_s, done_s + used.span_s)
    kept.span_s += used.span_s
    kept.link_pairs += used.link_pairs
    kept.ready_s = start_s
    free(world, right, done_s)
    keep(world, left)


@inner
def _take_far_place(net: NetworkState, left: Slot, right: Slot) -> None:
    """The long pair stands where the two stood at their far ends."""
    dequeue(net.places, left.right_place)
    dequeue(net.places, right.left_place)
    left.right_place, right.right_place = right.right_place, left.right_place
    net.places[left.right_place].slot = left.index
    net.places[right.right_place].slot = right.index


@inner
def _purify(world: World, kept: Slot, measured: Slot, dejmps: bool) -> None:
    """It begins once the ends have heard of both pairs, and is over when they have compared."""
    net, lineages = world.net, world.lineages
    _require_two(kept, measured)
    if not (_has_end(measured, kept.left) and _has_end(measured, kept.right)):
        raise RefusedError("the two pairs must join the same nodes")
    if measured.left != kept.left:
        _turn(measured)
    unschedule(net, kept)
    withdraw(world, measured)
    start_s = max(
        _start_s(world, kept), heard_s(kept), _start_s(world, measured), heard_s(measured)
    )
    success, busy_s = pairs.purify(net, kept, measured, dejmps, start_s)
    has_worked = happens(net.requests[HARDWARE], success)
    lineage = lineages[kept.index]
    lineage.link_pairs += lineages[measured.index].link_pairs
    lineage.ready_s = start_s + busy_s + lineage.span_s
    add_news(kept, measured.has_failed, measured.news_left_s, measured.news_right_s)
    add_news(kept, not has_worked, lineage.ready_s, lineage.ready_s)
    free(world, measured, start_s + busy_s)
    keep(world, kept)


@inner
def _promise(world: World, pair: Slot, index: int, is_ghz: bool) -> None:
    """Give a demand a pair, or one member's pair of a GHZ state, which leaves with the last."""
    control = world.control
    if not (0 <= index < len(world.demands) and world.demands[index].is_waiting):
        raise RefusedError(NO_SUCH_REQUEST)
    demand, member = world.demands[index], control.member if is_ghz else 0
    if is_ghz != (demand.members > 1):
        raise RefusedError(WRONG_NUMBER)
    if not demand.left:
        raise RefusedError("all the pairs that it needs are on their way; see `pairs_left`")
    target = world.numbers[demand.targets + member]
    if not (_has_end(pair, demand.source) and _has_end(pair, target)):
        raise RefusedError(_WRONG_ENDS)
    if member:
        world.net.slots[control.last_gathered].next = pair.index
    else:
        control.first_gathered = pair.index
    control.last_gathered = pair.index
    if member == demand.members - 1:
        first = world.net.slots[control.first_gathered]
        lineage = world.lineages[first.index]
        lineage.demand, lineage.members = index, demand.members
        _send(world, first, demand)


@inner
def _send(world: World, first: Slot, demand: Demand) -> None:
    net, control, pair = world.net, world.control, first
    demand.left -= 1
    demand.promised += 1
    demand.since_s = control.now_s
    start_s, news_s, oldest_s, has_failed = 0.0, 0.0, math.inf, False
    for member in range(demand.members):
        pair = net.slots[pair.next] if member else first
        withdraw(world, pair)
        if pair.left != demand.source:
            _turn(pair)
        pair.state = EMPTIED
        lineage = world.lineages[pair.index]
        net.requests[demand.request].heralded += lineage.link_pairs
        start_s = max(start_s, _start_s(world, pair), heard_s(pair))
        news_s, oldest_s = max(news_s, lineage.span_s), min(oldest_s, pair.since_s)
        has_failed |= pair.has_failed
    if has_failed:
        state = LOST
    elif start_s > (oldest_s + control.max_age_s) * LATE:
        net.nodes[first.left].expired += 1
        net.requests[demand.request].expired += 1
        state = LOST
    elif demand.members == 1:
        state = TRAVELLING
    else:
        success, start_s = pairs.fuse(net, first, demand.members, start_s, news_s)
        state = FUSED if happens(net.requests[HARDWARE], success) else LOST
    schedule(net, first, state, start_s)


@inner
def _switch(world: World, link: int, action: int, memories: int) -> None:
    """An order that is still on its way is replaced."""
    control = world.control
    if not 0 <= link < world.link_count:
        raise RefusedError(NO_SUCH_LINK)
    if memories < 0:
        raise RefusedError("a link cannot have fewer than none")
    switch = world.switches[link]
    before = switch.will_pause, switch.share
    if action == codes.ALLOT:
        switch.share = min(memories, MAX_LANES)
    else:
        switch.will_pause = action == codes.PAUSE
    if (switch.will_pause, switch.share) != before:
        timer = world.net.slots[switch.timer]
        unschedule(world.net, timer)
        schedule(world.net, timer, codes.SWITCH, control.now_s + control.delay_s)


@inner
def _set_timer(world: World, after_s: float) -> None:
    """Of two timers, the earlier stays."""
    control = world.control
    if not after_s > 0:
        raise RefusedError("a timer must be for a later time")
    timer, now_s = world.net.slots[control.timer], control.now_s
    due_s = max(now_s + after_s, now_s * LATE**4)
    if due_s >= timer.due_s:
        return
    if control.timers >= _TIMERS_COUNTED:
        attempts = (now_s - control.timers_from_s) / control.shortest_attempt_s
        if control.timers > attempts * MOST_CALLS_AN_ATTEMPT:
            raise RefusedError(_RESTLESS)
        control.timers, control.timers_from_s = 0, now_s
    unschedule(world.net, timer)
    schedule(world.net, timer, codes.TIMER, due_s)
