"""One slot of many chains, compiled. Several share each kernel, which decides once a second.

A kernel's chains are numbered one after the other, and so are their nodes and their links.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from netsim.policies.compiling import rules_in
from netsim.policies.settings import NO_PAIR
from netsim.policies.view import View, view_at
from qfedsim_jit import Function

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

_rules = rules_in(Path(__file__))


def _inline(function: Function) -> Function:
    return _rules.inner(function, forceinline=True)


@_rules.entry
def play_slot(views: Integers, swaps: Flags, is_over: Flags, ages: Integers) -> None:
    """Updates `is_over` and fills `ages`. A chain that was over starts again instead."""
    nodes, first = ages.shape[1], 0
    for address in views:
        net = view_at(address)
        count = net.node_count // nodes
        for at in range(count):
            chain, node, link = first + at, at * nodes, at * (nodes - 1)
            if is_over[chain]:
                _empty(net, node, link, nodes)
                is_over[chain] = False
            elif _joins_ends(net, node, link, swaps, chain):
                _write_ages(net, node, link, ages, chain)
                is_over[chain] = True
        net._step(net._address)
        for at in range(count):
            if not is_over[first + at]:
                _write_ages(net, at * nodes, at * (nodes - 1), ages, first + at)
        first += count


@_inline
def _empty(net: View, node: int, link: int, nodes: int) -> None:
    for at in range(nodes - 1):
        if net.held(node + at, link + at):
            net.discard(net.oldest(node + at, link + at))


@_inline
def _joins_ends(net: View, node: int, link: int, swaps: Flags, chain: int) -> bool:
    """Carry out the swaps of the chain that starts with `node` and `link`."""
    repeaters = swaps.shape[1]
    for at in range(repeaters):
        if swaps[chain, at]:
            left = net.oldest(node + at + 1, link + at)
            right = net.oldest(node + at + 1, link + at + 1)
            if left != NO_PAIR and right != NO_PAIR:
                net.swap(left, right)
    pair = net.between(node, node + repeaters + 1)
    # News takes no time here, so the ends know at once whether the swaps have worked.
    return pair != NO_PAIR and not net._world.net.slots[pair].has_failed


@_inline
def _write_ages(net: View, node: int, link: int, ages: Integers, chain: int) -> None:
    for at in range(ages.shape[1] - 1):
        pair = net.oldest(node + at, link + at)
        if pair != NO_PAIR:
            far = net.far_end(node + at, pair) - node
            ages[chain, at, far] = ages[chain, far, at] = round(net.age(pair))
