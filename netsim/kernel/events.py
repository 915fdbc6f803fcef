"""The queue of events, in which a slot has at most one, and the queues in which pairs wait.

Events are the leaves of a knock-out tournament. A change replays the matches from its leaf up to
the last four, who play when the next event is asked for. Unlike sifting a heap, that has no branch
which the processor could guess wrongly.

The matches are stored from left to right: leaves at the odd positions, the first round at 2, 6, 10,
and so on. So the tournament can double without moving any.
"""

from typing import Any

import numpy as np

from netsim.kernel.compiling import inner, keep_one_copy
from netsim.kernel.records import NONE, Records
from netsim.kernel.state import LoopState, NetworkState, Place, RequestState, Slot

LATE = 1 + 2.0**-44
"""Times within this factor are one instant, whatever the rounding."""
_NEVER = int(np.float64(np.inf).view(np.int64))
"""Times are compared by their bits less this, which keeps their order and makes infinity zero."""
_SLOTS = 2**28


Entrant = tuple[Any, Any]
"""The fields of a `Match`."""


@inner
def schedule(net: NetworkState, slot: Slot, state: int, due_s: float) -> None:
    slot.state, slot.due_s, loop = state, due_s, net.loop
    leaf, loop.vacant_leaf = loop.vacant_leaf, NONE
    if leaf == NONE:
        if loop.free_leaf == NONE:
            _add_leaf(net)
        leaf = loop.free_leaf
        loop.free_leaf = net.events[leaf].order
    slot.event = leaf
    loop.scheduled += _SLOTS
    time = np.float64(due_s if due_s > 0 else 0.0).view(np.int64) - _NEVER
    _replay(net, leaf, (time, loop.scheduled + slot.index))


@inner
def schedule_last(net: NetworkState, slot: Slot, state: int, due_s: float) -> None:
    """After all else of that instant."""
    schedule(net, slot, state, due_s * LATE)
    slot.due_s = due_s


@inner
def unschedule(net: NetworkState, slot: Slot) -> None:
    if slot.event != NONE:
        _free(net, slot.event)
        slot.event = NONE


@inner
def next_event(net: NetworkState) -> tuple[float, int]:
    """Its time and its slot. Without one, the time is infinite."""
    if net.loop.vacant_leaf != NONE:
        _free(net, net.loop.vacant_leaf)
        net.loop.vacant_leaf = NONE
    events, at = net.events, net.loop.quarter
    one, two, three, four = events[at], events[3 * at], events[5 * at], events[7 * at]
    time, order = _earlier(
        _earlier((one.time, one.order), (two.time, two.order)),
        _earlier((three.time, three.order), (four.time, four.order)),
    )
    return np.int64(time + _NEVER).view(np.float64), order & (_SLOTS - 1)


@inner
def _free(net: NetworkState, leaf: int) -> None:
    keep_one_copy()
    below, net.loop.free_leaf = net.loop.free_leaf, leaf
    _replay(net, leaf, (0, np.int64(below)))


@inner
def _earlier(one: Entrant, other: Entrant) -> Entrant:
    """By arithmetic, since the compiler would turn a choice into a branch."""
    # The difference of two orders has the right sign even when they have wrapped around.
    takes_other = (other[0] - one[0] + ((other[1] - one[1]) >> 63)) >> 63
    return one[0] ^ ((one[0] ^ other[0]) & takes_other), one[1] ^ (
        (one[1] ^ other[1]) & takes_other
    )


@inner
def _replay(net: NetworkState, leaf: int, entrant: Entrant) -> None:
    at: Any = np.int64(leaf)
    reach, quarter = 1, net.loop.quarter
    while True:
        net.events[at].time, net.events[at].order = entrant
        if reach == quarter:
            return
        rival = net.events[at ^ (2 * reach)]
        entrant = _earlier(entrant, (rival.time, rival.order))
        at, reach = (at & ~(2 * reach)) + reach, 2 * reach


@inner
def _add_leaf(net: NetworkState) -> None:
    keep_one_copy()
    loop, events, at = net.loop, net.events, net.loop.quarter
    if loop.leaves == 4 * at:
        for match in range(2 * at, 8 * at, 4 * at):
            left, right = events[match - at], events[match + at]
            winner = _earlier((left.time, left.order), (right.time, right.order))
            events[match].time, events[match].order = winner
        loop.quarter *= 2
    loop.free_leaf = 2 * loop.leaves + 1
    events[loop.free_leaf].order = NONE
    loop.leaves += 1


@inner
def call(loop: LoopState, request: RequestState, now_s: float) -> None:
    """Stop the loop at the end of this instant, for Python to attend to the request."""
    loop.stop_s = min(loop.stop_s, now_s)
    if not request.is_calling:
        request.is_calling, request.next_caller = True, loop.callers
        loop.callers = request.index


@inner
def isolate(places: Records[Place], place: int) -> None:
    places[place].before = places[place].after = place


@inner
def enqueue(places: Records[Place], queue: int, place: int) -> None:
    """Put a place at the back of a queue, which is just before any place that is given."""
    back = places[queue].before
    places[place].before, places[place].after = back, queue
    places[back].after = places[queue].before = place


@inner
def dequeue(places: Records[Place], place: int) -> None:
    before, after = places[place].before, places[place].after
    places[before].after, places[after].before = after, before
    isolate(places, place)


@inner
def oldest(places: Records[Place], queue: int) -> int:
    """The slot at the front of a queue, or NONE."""
    return places[places[queue].after].slot
