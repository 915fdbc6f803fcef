"""The memories of each link: put to work when both ends have one, and freed with their pair."""

import math

from netsim.kernel.compiling import inner, keep_one_copy
from netsim.kernel.events import LATE, dequeue, enqueue, schedule, schedule_last, unschedule
from netsim.kernel.lanes import interrupt, register
from netsim.kernel.links import attempt
from netsim.kernel.records import NONE
from netsim.kernel.state import (
    FUSED,
    IDLE,
    LOST,
    QUEUED,
    RESETTING,
    TRAVELLING,
    WAITING,
    Slot,
)
from netsim.policies.state import Port, World


@inner
def start_freed_links(world: World) -> None:
    net, control = world.net, world.control
    while control.freed != NONE:
        link, now_s = control.freed, control.now_s
        switch, hop = world.switches[link], net.hops[2 * link]
        control.freed, switch.is_freed = switch.next_freed, False
        left, right = world.ports[2 * link], world.ports[2 * link + 1]
        while _has_room(left) and _has_room(right) and not (switch.is_paused or switch.is_down):
            slot = occupy(world, 2 * link, 2 * link + 1)
            if hop.ready_s > now_s * LATE:
                schedule(net, slot, RESETTING, hop.ready_s)
            else:
                attempt(net, slot, now_s)


@inner
def occupy(world: World, first: int, last: int) -> Slot:
    """Take a free memory of each of these ports."""
    control = world.control
    for at in (first, last):
        world.ports[at].free -= 1
        world.ports[at].busy_s -= control.now_s
    slot = world.net.slots[control.idle]
    control.idle = slot.next
    slot.link, slot.first, slot.last = first >> 1, first, last
    slot.left, slot.right, slot.since_s = world.ends[first], world.ends[last], control.now_s
    return slot


@inner
def _has_room(port: Port) -> bool:
    return port.free > max(0, port.owned - port.share)


@inner
def mark_freed(world: World, link: int) -> None:
    control, switch = world.control, world.switches[link]
    if not switch.is_freed:
        switch.is_freed, switch.next_freed, control.freed = True, control.freed, link


@inner
def free(world: World, slot: Slot, from_s: float) -> None:
    """Give back a slot's two memories, which can be reset from then on."""
    net, control = world.net, world.control
    for at in (slot.first, slot.last):
        port, hop = world.ports[at], net.hops[at >> 1 << 1]
        port.free += 1
        port.busy_s += control.now_s
        hop.ready_s = max(hop.ready_s, from_s + net.nodes[world.ends[at]].reset_s)
        mark_freed(world, at >> 1)
        if port.owned > port.share:
            _pass_on(world, at)
    slot.state, slot.next, control.idle = IDLE, control.idle, slot.index


@inner
def allot(world: World, link: int, share: int) -> None:
    """The link begins its attempts anew, and loses the oldest pairs that it has no room for."""
    keep_one_copy()
    net, now_s = world.net, world.control.now_s
    if world.ports[2 * link].share == share == world.ports[2 * link + 1].share:
        return
    stop_attempts(world, link)
    register(net, net.hops[2 * link], net.links[link].memories, max(share, 1), now_s)
    for at in range(2 * link, 2 * link + 2):
        port = world.ports[at]
        port.share = share
        while port.held > share:
            pair = net.slots[net.places[net.places[at].after].slot]
            withdraw(world, pair)
            schedule(net, pair, LOST, now_s)
        node = world.ends[at]
        for place in range(world.first_links[node], world.first_links[node + 1]):
            _pass_on(world, _port_at(world, node, place))


@inner
def _pass_on(world: World, giver: int) -> None:
    """Move a port's free memories beyond its share to those of its node that own too few."""
    keep_one_copy()
    hops, port, node = world.net.hops, world.ports[giver], world.ends[giver]
    for place in range(world.first_links[node], world.first_links[node + 1]):
        taker = _port_at(world, node, place)
        other = world.ports[taker]
        moved = min(port.free, port.owned - port.share, other.share - other.owned)
        if moved > 0:
            port.free, port.owned = port.free - moved, port.owned - moved
            other.free, other.owned = other.free + moved, other.owned + moved
            hop = hops[taker >> 1 << 1]
            hop.ready_s = max(hop.ready_s, hops[giver >> 1 << 1].ready_s)
            mark_freed(world, taker >> 1)


@inner
def _port_at(world: World, node: int, place: int) -> int:
    """The node's port on the link that `links` lists at `place`."""
    link = world.links[place]
    return 2 * link + (world.ends[2 * link] != node)


@inner
def offer(world: World, pair: Slot) -> None:
    """Show the policy a link's fresh pair."""
    net, lineage = world.net, world.lineages[pair.index]
    lineage.span_s, lineage.ready_s = net.links[pair.link].delay_s, 0.0
    lineage.link_pairs, lineage.members, lineage.demand = 1, 1, NONE
    pair.has_failed, pair.news_left_s, pair.news_right_s = False, -math.inf, -math.inf
    enqueue(net.places, pair.first, pair.left_place)
    enqueue(net.places, pair.last, pair.right_place)
    world.ports[pair.first].held += 1
    world.ports[pair.last].held += 1
    keep(world, pair)


@inner
def keep(world: World, pair: Slot) -> None:
    """Until a bound is reached, or both its ends have heard that it has failed."""
    control = world.control
    until_s = min(control.now_s + control.cutoff_s, pair.since_s + control.max_age_s)
    if pair.has_failed:
        until_s = min(until_s, heard_s(pair))
    pair.state = WAITING
    if until_s < math.inf:
        schedule_last(world.net, pair, WAITING, max(until_s, control.now_s))


@inner
def heard_s(pair: Slot) -> float:
    """When both ends know of all the outcomes behind a pair, or of the first failure."""
    return max(pair.news_left_s, pair.news_right_s)


@inner
def withdraw(world: World, pair: Slot) -> None:
    """Take a pair out of the policy's sight. It keeps its memories."""
    unschedule(world.net, pair)
    dequeue(world.net.places, pair.left_place)
    dequeue(world.net.places, pair.right_place)
    world.ports[pair.first].held -= 1
    world.ports[pair.last].held -= 1


@inner
def stop_attempts(world: World, link: int) -> None:
    keep_one_copy()
    net, control = world.net, world.control
    # Freeing a slot would break the source's queue, so all leave that first.
    for is_freeing in (False, True):
        for at in range(control.first_slot, control.end_slot):
            slot = net.slots[at]
            if RESETTING <= slot.state <= QUEUED and slot.link == link:
                if is_freeing:
                    free(world, slot, -math.inf)
                else:
                    interrupt(net, slot, control.now_s)


@inner
def lose_pairs(world: World, link: int) -> None:
    """Those with a qubit in one of the link's memories, promised or not."""
    net, control = world.net, world.control
    for at in range(control.first_slot, control.end_slot):
        pair = net.slots[at]
        if pair.state in (WAITING, TRAVELLING, FUSED, LOST) and _uses(world, pair, link):
            if pair.state == WAITING:
                withdraw(world, pair)
            unschedule(net, pair)
            schedule(net, pair, LOST, control.now_s)


@inner
def _uses(world: World, pair: Slot, link: int) -> bool:
    for member in range(world.lineages[pair.index].members):
        pair = world.net.slots[pair.next] if member else pair
        if link in (pair.first >> 1, pair.last >> 1):
            return True
    return False
