"""The event loop."""

from netsim.kernel.compiling import entry
from netsim.kernel.events import LATE, next_event
from netsim.kernel.links import herald, keeps_attempting
from netsim.kernel.records import NONE, Records
from netsim.kernel.stages import move_on
from netsim.kernel.state import ATTEMPTING, NetworkState


@entry
def advance(only: Records[NetworkState], until_s: float, window_end_s: float) -> None:
    """Run to the end of the instant `until_s`, or of an earlier one in which a request calls."""
    net = only[0]
    loop = net.loop
    loop.stop_s, loop.full = until_s, NONE
    while loop.full == NONE:
        time_s, index = next_event(net)
        if time_s > loop.stop_s * (LATE * LATE) or time_s >= window_end_s:
            return
        slot = net.slots[index]
        now_s, loop.vacant_leaf, slot.event = slot.due_s, slot.event, NONE
        if slot.state == ATTEMPTING:
            herald(net, slot, now_s)
        elif keeps_attempting(net, slot, now_s):
            continue
        move_on(net, slot, now_s)
