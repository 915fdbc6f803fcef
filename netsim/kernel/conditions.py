"""Chance, and the hardware as it is at one moment."""

import math

import numpy as np

from netsim.kernel.compiling import inner, keep_one_copy
from netsim.kernel.state import (
    LinkState,
    LinkValues,
    LoopState,
    NetworkState,
    NodeState,
    NodeValues,
    RequestState,
)

_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@inner
def _upcoming(request: RequestState) -> float:
    """The next draw from the open interval (0, 1), by SplitMix64, whose state is one word."""
    # Unlike the operators, NumPy's functions wrap around without a warning in plain Python.
    word = np.add(request.random, _GAMMA)
    word = np.multiply(word ^ (word >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    word = np.multiply(word ^ (word >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    word ^= word >> np.uint64(31)
    return (float(np.int64(word >> np.uint64(12))) + 0.5) * 2.0**-52


@inner
def uniform(request: RequestState) -> float:
    drawn = _upcoming(request)
    request.random, request.exponential = np.add(request.random, _GAMMA), 0.0
    return drawn


@inner
def exponential(request: RequestState) -> float:
    """Each logarithm is taken one draw ahead, so that the processor need not wait for it."""
    drawn = request.exponential or -math.log(_upcoming(request))
    request.random = np.add(request.random, _GAMMA)
    request.exponential = -math.log(_upcoming(request))
    return drawn


@inner
def happens(request: RequestState, probability: float) -> bool:
    return probability >= 1 or uniform(request) < probability


@inner
def step_end_s(loop: LoopState, step: int) -> float:
    return (loop.first_step + step + 1) * loop.step_s


@inner
def step_at(loop: LoopState, time_s: float) -> int:
    """The drift step that holds at this time, counted within the loop's window."""
    keep_one_copy()
    step = math.floor(time_s / loop.step_s) - loop.first_step
    step += step_end_s(loop, step) <= time_s  # The division can round down at a step's end.
    return max(0, min(step, loop.steps - 1))


@inner
def node_at(net: NetworkState, node: NodeState, time_s: float) -> NodeValues:
    return net.node_values[node.values + (step_at(net.loop, time_s) if node.drifts else 0)]


@inner
def link_at(net: NetworkState, link: LinkState, time_s: float) -> LinkValues:
    return net.link_values[link.values + (step_at(net.loop, time_s) if link.drifts else 0)]
