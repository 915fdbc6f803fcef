"""One slot of many chains, compiled. They take turns on one kernel, which decides once a second.

Attempts have no memory, so the ages of its pairs are all that a chain need keep. A kernel for each
would take twenty times the room, and a few hundred would outgrow the processor's cache.
"""

import math
from pathlib import Path

from netsim.arrays import Flags, Integers
from netsim.kernel import pairs
from netsim.kernel.compiling import inner
from netsim.kernel.lanes import interrupt
from netsim.kernel.records import NONE
from netsim.kernel.state import IDLE, WAITING
from netsim.policies import memories
from netsim.policies.compiling import rules_in
from netsim.policies.settings import NO_PAIR
from netsim.policies.state import World
from netsim.policies.view import View, view_at
from qfedsim_jit import Function

_rules = rules_in(Path(__file__))


def _inline(function: Function) -> Function:
    return _rules.inner(function, forceinline=True)


@_rules.entry
def play_slot(address: int, swaps: Flags, is_over: Flags, ages: Integers) -> None:
    """Updates `is_over` and `ages`. A chain that was over starts again instead."""
    net = view_at(address)
    for chain in range(len(ages)):
        _clear(net._world)
        if is_over[chain]:
            ages[chain], is_over[chain] = -1, False
        else:
            _take_pairs(net, ages, chain)
            is_over[chain] = _joins_ends(net, swaps, chain)
        if not is_over[chain]:
            net._next_decision()
        _write_ages(net, ages, chain)


@inner
def _clear(world: World) -> None:
    """The links will start in a fixed order, so that their draws follow from the seed alone."""
    control = world.control
    control.freed = NONE
    for link in range(world.link_count):
        world.switches[link].is_freed = False
        memories.mark_freed(world, link)
    for at in range(control.first_slot, control.end_slot):
        slot = world.net.slots[at]
        if slot.state == WAITING:
            memories.withdraw(world, slot)
        elif slot.state != IDLE:
            interrupt(world.net, slot, control.now_s)
        else:
            continue
        memories.free(world, slot, -math.inf)


@inner
def _put_pair(world: World, first: int, last: int, heralded_s: float) -> None:
    slot = memories.occupy(world, first, last)
    pairs.generate(world.net, slot, heralded_s)
    memories.offer(world, slot)


@_inline
def _take_pairs(net: View, ages: Integers, chain: int) -> None:
    """Move them from `ages` into the kernel. Link i joins the nodes i and i + 1."""
    for left in range(net.link_count):
        for right in range(left + 1, net.node_count):
            if ages[chain, left, right] >= 0:
                ports = net._port(left, left), net._port(right, right - 1)
                _put_pair(net._world, *ports, net.now - ages[chain, left, right])
                ages[chain, left, right] = ages[chain, right, left] = -1
                break


@_inline
def _joins_ends(net: View, swaps: Flags, chain: int) -> bool:
    for node in range(1, net.link_count):
        if swaps[chain, node - 1] and net.held(node, node - 1) and net.held(node, node):
            net.swap(net.oldest(node, node - 1), net.oldest(node, node))
    pair = net.between(0, net.link_count)
    # News takes no time here, so the ends know at once whether the swaps have worked.
    return pair != NO_PAIR and not net._slot(pair).has_failed


@_inline
def _write_ages(net: View, ages: Integers, chain: int) -> None:
    for node in range(net.link_count):
        pair = net.oldest(node, node)
        if pair != NO_PAIR:
            far = net.far_end(node, pair)
            ages[chain, node, far] = ages[chain, far, node] = round(net.age(pair))
