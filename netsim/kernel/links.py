"""A slot's life without a pair: it is freed, reset, and makes attempts until one is heralded."""

import numpy as np

from netsim.kernel.compiling import inner, keep_one_copy
from netsim.kernel.conditions import exponential, step_end_s
from netsim.kernel.events import LATE, call, schedule
from netsim.kernel.pace import follow_flight_time, has_times
from netsim.kernel.pairs import generate
from netsim.kernel.records import NONE
from netsim.kernel.source import join_queue, leave_queue, retime, winner
from netsim.kernel.state import (
    ATTEMPTING,
    IDLE,
    RESETTING,
    RETRYING,
    SOURCE,
    TURN,
    HopState,
    LinkState,
    NetworkState,
    Slot,
)
from netsim.kernel.turns import await_turn, end_turn, give_turn
from netsim.protocols import MAX_LINK_PAIRS


@inner
def release(net: NetworkState, pair: Slot, now_s: float, busy_s: float) -> None:
    """Discard a pair, and free all the slots that it holds. They are busy for `busy_s` more."""
    keep_one_copy()
    slot = pair
    while True:
        following, first, last = slot.held, net.hops[slot.first], net.hops[slot.last]
        make_idle(net, slot)
        first.ready_s = max(first.ready_s, now_s + busy_s + net.nodes[slot.left].reset_s)
        last.ready_s = max(last.ready_s, now_s + busy_s + net.nodes[slot.right].reset_s)
        if can_start(first):
            start(net, first, now_s)
        if can_start(last):
            start(net, last, now_s)
        if following == pair.index:
            return
        slot = net.slots[following]


@inner
def make_idle(net: NetworkState, slot: Slot) -> None:
    first = net.hops[slot.first]
    slot.state, slot.next, first.idle = IDLE, first.idle, slot.index
    net.hops[slot.last].free_right += 1


@inner
def can_start(hop: HopState) -> bool:
    return hop.idle != NONE and hop.free_right != 0


@inner
def start(net: NetworkState, hop: HopState, now_s: float) -> None:
    """Put a free memory at each end of the hop to work."""
    slot = net.slots[hop.idle]
    hop.idle = slot.next
    hop.free_right -= 1
    slot.last, slot.right, slot.held, slot.since_s = hop.index, hop.right, slot.index, now_s
    slot.stage = hop.stage
    if hop.ready_s > now_s * LATE:
        schedule(net, slot, RESETTING, hop.ready_s)
    else:
        attempt(net, slot, now_s)


@inner
def keeps_attempting(net: NetworkState, slot: Slot, now_s: float) -> bool:
    """Carry out an event that comes before any pair. False if the slot's is of another kind."""
    state = slot.state
    if state == SOURCE:
        emit(net, net.links[slot.link], now_s)
        return True
    if state != RESETTING and state != RETRYING and state != TURN:
        return False
    if state == RETRYING:
        end_attempts(net, slot, now_s)
    elif state == TURN:
        chosen = give_turn(net, net.nodes[slot.left], now_s)
        if chosen == NONE:
            return True
        slot = net.slots[chosen]
    attempt(net, slot, now_s)
    return True


@inner
def attempt(net: NetworkState, slot: Slot, now_s: float) -> None:
    """Each attempt uses up −ln(1 − p) of an exponential budget, and the one that ends it succeeds.

    With a steady p that is a geometric draw.
    """
    keep_one_copy()
    link = net.links[slot.link]
    if link.takes_turns and not slot.has_turn:
        await_turn(net, slot, now_s)
        return
    step = follow_flight_time(net, link, now_s)
    if link.is_crowded:
        join_queue(net, slot, now_s)
        return
    _begin_attempts(link, slot, now_s)
    budget = exponential(net.requests[slot.request])
    if link.drifts:
        state, due_s = _attempt_through_steps(net, link, step, now_s, budget)
    else:
        attempts = np.floor(budget / net.link_values[link.values].hazard) + 1
        state, due_s = ATTEMPTING, now_s + attempts * link.attempt_s
    schedule(net, slot, state, due_s)


@inner
def _attempt_through_steps(
    net: NetworkState, link: LinkState, first_step: int, time_s: float, budget: float
) -> tuple[int, float]:
    """What is left of the budget carries over. A new window or flight time takes a new draw."""
    loop, values = net.loop, net.link_values
    for step in range(first_step, loop.steps):
        if not has_times(link, values[link.values + step]):
            break
        hazard = values[link.values + step].hazard
        failures = np.floor(budget / hazard)
        attempts = max(np.ceil((step_end_s(loop, step) - time_s) / link.attempt_s), 0.0)
        if failures < attempts:
            return ATTEMPTING, time_s + (failures + 1) * link.attempt_s
        budget = max(budget - attempts * hazard, 1e-300)
        time_s = max(time_s + attempts * link.attempt_s, step_end_s(loop, step))
    return RETRYING, time_s


@inner
def emit(net: NetworkState, link: LinkState, now_s: float) -> None:
    """A crowded source has used up its failures. The attempt that starts now may succeed."""
    keep_one_copy()
    source, hop = link.source, net.hops[link.hops]
    source.failed += source.failures
    source.failures, source.is_drawn = 0.0, False
    if source.succeeds:
        hop = winner(net, link)
        slot = leave_queue(net, hop)
        _begin_attempts(link, slot, now_s)
        schedule(net, slot, ATTEMPTING, now_s + link.attempt_s)
        source.free_s = now_s + 1 / link.settings.max_attempt_rate_hz
    retime(net, hop, now_s)


@inner
def herald(net: NetworkState, pair: Slot, now_s: float) -> None:
    link, request = net.links[pair.link], net.requests[pair.request]
    end_attempts(net, pair, now_s)
    generate(net, pair, now_s)
    link.pairs += 1
    request.link_pairs += 1
    request.heralded += 1
    if request.link_pairs > MAX_LINK_PAIRS:
        call(net.loop, request, now_s)


@inner
def _begin_attempts(link: LinkState, slot: Slot, now_s: float) -> None:
    slot.since_s = now_s
    link.attempting += 1
    link.attempting_s -= now_s


@inner
def end_attempts(net: NetworkState, slot: Slot, now_s: float) -> None:
    link = net.links[slot.link]
    link.attempting -= 1
    link.attempting_s += now_s
    if slot.has_turn:
        end_turn(net, slot, now_s)
