"""Networks under a policy, and what must always hold of their memories."""

import itertools

from netsim import Network, Node, Policy, Swapping
from netsim.kernel.state import IDLE, WAITING
from tests.netsim.networks import (
    chain,
)

GREEDY, ON_DEMAND = Policy("greedy"), Policy("on_demand")


def plain(rule, **settings):
    return Policy(rule, compiled=False, **settings)


def repeaters(links, policy, memories=1, swapping=None, **hardware):
    """A chain with so many memories at each end of each link."""
    nodes = [Node(memories=2 * memories, **hardware)] * (len(links) + 1)
    nodes[0] = nodes[-1] = Node(memories=memories, **hardware)
    return chain(links, nodes, swapping=swapping or Swapping(order="asap"), policy=policy)


def star(users, memories, policy, each):
    nodes = {"hub": Node(memories=users * memories)}
    nodes |= {f"u{at}": Node(memories=memories) for at in range(users)}
    links = {("hub", f"u{at}"): each for at in range(users)}
    return Network(nodes=nodes, links=links, policy=policy)


def assert_memories_add_up(kernel):
    """Each memory is free or in one slot, and each pair in sight is listed once at each end."""
    control, view = kernel.control, kernel.view
    slots = [kernel.slots.records[at] for at in range(control.first_slot, control.end_slot)]
    taken = [port for slot in slots if slot.state != IDLE for port in (slot.first, slot.last)]
    owned = [0] * view.node_count
    for at, memories in enumerate(itertools.chain(*kernel.memories.values())):
        port = kernel.ports.records[at]
        assert port.free == port.owned - taken.count(at) >= 0
        owned[view.ends(at // 2)[at % 2]] += memories
    assert owned == [view.memories(node) for node in range(view.node_count)]
    listed = [(pair, node) for node in range(view.node_count) for pair in view.pairs_at(node)]
    held = [(s.index, end) for s in slots if s.state == WAITING for end in (s.left, s.right)]
    assert sorted(listed) == sorted(held)
    assert len(listed) == sum(view.held(n, k) for k in range(view.link_count) for n in view.ends(k))
    idle, at = 0, control.idle
    while at < control.end_slot and idle <= len(slots):
        idle, at = idle + 1, kernel.slots.records[at].next
    assert idle == len(slots) - len(taken) // 2
