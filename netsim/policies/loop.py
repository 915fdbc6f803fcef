"""The event loop under a policy, which runs from one decision to the next.

Within an instant, pairs are heralded, then the policy decides, and then pairs expire. All events of
an instant take the time of its first, so that rounding cannot part links that work in step.
"""

import math

from netsim.kernel import pairs
from netsim.kernel.compiling import inner
from netsim.kernel.events import LATE, call, next_event, schedule, unschedule
from netsim.kernel.lanes import register
from netsim.kernel.links import herald, keeps_attempting
from netsim.kernel.records import NONE
from netsim.kernel.state import ATTEMPTING, EMPTIED, LOST, TRAVELLING, TURN, WAITING, Slot
from netsim.policies import memories
from netsim.policies.compiling import entry
from netsim.policies.state import (
    AFTER_EXPIRIES,
    BEFORE_EXPIRIES,
    HARDWARE,
    NOT_DUE,
    SWITCH,
    TICK,
    TIMER,
    Control,
    World,
    world_at,
)
from netsim.protocols import MAX_LINK_PAIRS

# What Python can tell the kernel between decisions.
OPEN, TAKE_DOWN, BRING_UP, RELEASE, FORGET, AGE = range(6)


@entry
def step(address: int) -> int:
    """Run to the next decision.

    Gives 0 if the instant `loop.stop_s`, or the window, ends first.
    """
    world = world_at(address)
    net, control, loop = world.net, world.control, world.net.loop
    while loop.full == NONE:
        memories.start_freed_links(world)
        next_s, index = next_event(net)
        if control.due != NOT_DUE and (
            next_s > control.now_s * (LATE * LATE)
            or (control.due == BEFORE_EXPIRIES and net.slots[index].state in (WAITING, TURN))
        ):
            control.due, control.decided_s = NOT_DUE, control.now_s
            control.has_news, control.news_is_due = control.news_is_due, False
            return 1
        if next_s > loop.stop_s * (LATE * LATE) or next_s >= control.window_end_s:
            break
        slot = net.slots[index]
        unschedule(net, slot)
        # Late in a long run, a whole attempt can be shorter than an instant.
        is_brief = slot.state == ATTEMPTING and slot.since_s >= control.now_s
        if slot.due_s > control.now_s * LATE or slot.state == TICK or is_brief:
            control.now_s = slot.due_s
        _handle(world, slot, control.now_s)
    return 0


@inner
def _handle(world: World, slot: Slot, now_s: float) -> None:
    net, control, state = world.net, world.control, slot.state
    if state == ATTEMPTING:
        _count_effort(world, 0)
        herald(net, slot, now_s)
        memories.offer(world, slot)
        _prompt(control, BEFORE_EXPIRIES)
    elif keeps_attempting(net, slot, now_s):
        return
    elif state in (TICK, TIMER):
        _count_effort(world, 1)
        control.due, control.timers = BEFORE_EXPIRIES, control.timers + (state == TIMER)
        slot.due_s = math.inf
        if state == TICK:
            schedule(net, slot, TICK, (round(now_s / control.every_s) + 1) * control.every_s)
    elif state == SWITCH:
        switch = world.switches[slot.link]
        switch.is_paused = switch.will_pause
        if switch.is_paused:
            memories.stop_attempts(world, slot.link)
        if switch.share != NONE:
            memories.allot(world, slot.link, switch.share)
        memories.mark_freed(world, slot.link)
    else:
        _end(world, slot, now_s)
        if now_s > control.decided_s * LATE:
            _prompt(control, AFTER_EXPIRIES)


@inner
def _prompt(control: Control, when: int) -> None:
    if not control.every_s:
        control.due = max(control.due, when)


@inner
def _count_effort(world: World, calls: int) -> None:
    """Link pairs and timed calls count alike against requests that wait while none is served."""
    control, effort = world.control, world.net.requests[HARDWARE]
    is_awaited = control.first_waiting != control.end_waiting
    effort.link_pairs = effort.link_pairs + calls if is_awaited else 0
    if effort.link_pairs > MAX_LINK_PAIRS:
        call(world.net.loop, effort, control.now_s)


@inner
def _end(world: World, pair: Slot, now_s: float) -> None:
    """A pair or a GHZ state expires, is found to have failed, or arrives."""
    net, control, lineage = world.net, world.control, world.lineages[pair.index]
    if pair.state == WAITING:
        memories.withdraw(world, pair)
        net.nodes[pair.left].expired += not pair.has_failed
    elif lineage.demand != NONE:
        demand = world.demands[lineage.demand]
        request = net.requests[demand.request]
        before = request.delivered
        if pair.state != LOST:
            pairs.deliver(net, request, pair, now_s)
        demand.promised -= 1
        if request.delivered == before:
            demand.left += 1
        else:
            net.requests[HARDWARE].link_pairs = 0
            control.delivered += 1
            if demand.holds:
                pair.state, pair.next, demand.kept = EMPTIED, demand.kept, pair.index
                return
    at = pair.index
    for _ in range(lineage.members):
        slot = net.slots[at]
        at = slot.next
        memories.free(world, slot, now_s)


@entry
def manage(address: int, task: int, index: int, now_s: float) -> None:
    """A task for the link, demand or held pair `index`. The loop must have reached this time."""
    world = world_at(address)
    net, control = world.net, world.control
    if task == OPEN:
        ports = world.ports[2 * index], world.ports[2 * index + 1]
        register(net, net.hops[2 * index], 0, min(ports[0].free, ports[1].free), now_s)
        memories.mark_freed(world, index)
        if control.every_s and not index:
            first_s = math.ceil(now_s / control.every_s) * control.every_s
            schedule(net, net.slots[control.tick], TICK, first_s)
    elif task == BRING_UP:
        world.switches[index].is_down = False
        memories.mark_freed(world, index)
    elif task == TAKE_DOWN:
        world.switches[index].is_down = True
        memories.stop_attempts(world, index)
        memories.lose_pairs(world, index)
    elif task == RELEASE:
        memories.free(world, net.slots[index], now_s)
    else:
        for at in range(control.first_slot, control.end_slot):
            if task == FORGET and world.lineages[at].demand == index:
                world.lineages[at].demand = NONE
            elif task == AGE and net.slots[at].state in (TRAVELLING, WAITING):
                pairs.age(net, net.slots[at], now_s)
