"""Memories that take turns on a node's communication qubits.

A slot needs one at both ends of its link, and keeps them until it succeeds or draws again. The link
that has waited longest goes first. One that waits for its far end may be overtaken, but only once
by each neighbour, so no link starves.
"""

from netsim.kernel.compiling import inner, keep_one_copy
from netsim.kernel.events import schedule_last, unschedule
from netsim.kernel.pace import next_at
from netsim.kernel.records import NONE, Records
from netsim.kernel.state import AWAITING_TURN, TURN, LinkState, NetworkState, NodeState, Slot


@inner
def await_turn(net: NetworkState, slot: Slot, now_s: float) -> None:
    link = net.links[slot.link]
    slot.state, slot.next = AWAITING_TURN, NONE
    if link.first_awaiting == NONE:
        link.first_awaiting, link.asked = slot.index, _ticket(net)
    else:
        net.slots[link.last_awaiting].next = slot.index
    link.last_awaiting = slot.index
    _change(net, link, 1, 0, now_s)


@inner
def stop_awaiting(net: NetworkState, slot: Slot, now_s: float) -> None:
    link, before = net.links[slot.link], NONE
    if link.first_awaiting == slot.index:
        link.first_awaiting = slot.next
    else:
        before = link.first_awaiting
        while net.slots[before].next != slot.index:
            before = net.slots[before].next
        net.slots[before].next = slot.next
    if link.last_awaiting == slot.index:
        link.last_awaiting = before
    _change(net, link, -1, 0, now_s)


@inner
def end_turn(net: NetworkState, slot: Slot, now_s: float) -> None:
    slot.has_turn = False
    _change(net, net.links[slot.link], 0, 1, now_s)


@inner
def give_turn(net: NetworkState, node: NodeState, now_s: float) -> int:
    """The slot on one of the node's links that may now attempt, or NONE."""
    keep_one_copy()
    links, chosen, at = net.links, NONE, node.links
    while at != NONE:
        link = links[at]
        if (
            link.first_awaiting != NONE
            and (chosen == NONE or link.asked < links[chosen].asked)
            and _has_qubit_for(links, net.nodes[link.one], link)
            and _has_qubit_for(links, net.nodes[link.other], link)
        ):
            chosen = at
        at = next_at(link, node)
    if chosen == NONE:
        return NONE
    link = links[chosen]
    slot = net.slots[link.first_awaiting]
    slot.has_turn, link.first_awaiting = True, slot.next
    link.asked = link.served = _ticket(net)
    _change(net, link, -1, -1, now_s)
    return slot.index


@inner
def _has_qubit_for(links: Records[LinkState], node: NodeState, link: LinkState) -> bool:
    """One is kept for each link that was already waiting when this one had its last turn."""
    free, at = node.free_qubits, node.links
    while at != NONE and free > 0 and node.timer != NONE:
        free -= links[at].first_awaiting != NONE and links[at].asked < link.served
        at = next_at(links[at], node)
    return free > 0


@inner
def _ticket(net: NetworkState) -> int:
    net.loop.tickets += 1
    return net.loop.tickets


@inner
def _change(net: NetworkState, link: LinkState, awaiting: int, freed: int, now_s: float) -> None:
    """Each end gives out its turns last in the instant, when all who want one have asked."""
    keep_one_copy()
    for index in (link.one, link.other):
        node = net.nodes[index]
        node.awaiting += awaiting
        node.free_qubits += freed
        if node.timer != NONE:
            unschedule(net, net.slots[node.timer])
            if node.awaiting and node.free_qubits:
                schedule_last(net, net.slots[node.timer], TURN, now_s)
