"""What storage and the nodes do to the state of a pair, whoever decides that they should.

Nothing here knows of routes, stages or queues. A pair is aged only when it is touched.
"""

import math

from netsim import ghz, physics
from netsim.kernel.compiling import inner, keep_one_copy
from netsim.kernel.conditions import link_at, node_at, step_at, step_end_s
from netsim.kernel.events import call
from netsim.kernel.pace import attempt_dephasing
from netsim.kernel.state import (
    NetworkState,
    NodeValues,
    RequestState,
    Slot,
)
from netsim.protocols import FIDELITY_TOLERANCE


@inner
def correlations(pair: Slot) -> physics.Pair:
    """What the pair has become by the time that it was aged to."""
    return physics.decay((pair.x, pair.y, pair.z), pair.decay, pair.dephasing)


@inner
def _set_correlations(pair: Slot, state: physics.Pair) -> None:
    pair.x, pair.y, pair.z = state
    pair.decay = pair.dephasing = 0.0


@inner
def generate(net: NetworkState, pair: Slot, now_s: float) -> None:
    """A link's fresh pair has already waited for its herald."""
    fresh = link_at(net, net.links[pair.link], now_s)
    _set_correlations(pair, (fresh.x, fresh.y, fresh.z))
    pair.aged_to_s, pair.since_s = now_s - fresh.age_s, now_s
    left, right = net.nodes[pair.left], net.nodes[pair.right]
    if not (left.is_steady & right.is_steady):
        pair.left_disturbed = attempt_dephasing(net.links, left, now_s)
        pair.right_disturbed = attempt_dephasing(net.links, right, now_s)


@inner
def expose(pair: Slot, values: NodeValues, time_s: float) -> None:
    """Store one of the pair's qubits for this long."""
    pair.decay += values.decay_hz * time_s
    pair.dephasing += values.dephasing_hz * time_s


@inner
def age(net: NetworkState, pair: Slot, to_s: float) -> None:
    left, right = net.nodes[pair.left], net.nodes[pair.right]
    if left.is_steady & right.is_steady:
        one, other = net.node_values[left.values], net.node_values[right.values]
        stored_s = max(to_s - pair.aged_to_s, 0.0)
        pair.decay = pair.decay + one.decay_hz * stored_s + other.decay_hz * stored_s
        pair.dephasing = (
            pair.dephasing + one.dephasing_hz * stored_s + other.dephasing_hz * stored_s
        )
    else:
        _age_unsteadily(net, pair, to_s)
    pair.aged_to_s = max(pair.aged_to_s, to_s)


@inner
def _age_unsteadily(net: NetworkState, pair: Slot, to_s: float) -> None:
    """Through the steps of drift, and by the attempts that its nodes have made meanwhile."""
    keep_one_copy()
    left, right, from_s = net.nodes[pair.left], net.nodes[pair.right], pair.aged_to_s
    first = last = 0
    if left.drifts or right.drifts:
        first, last = step_at(net.loop, from_s), step_at(net.loop, to_s)
    for step in range(first, last + 1):
        end_s = to_s if step == last else step_end_s(net.loop, step)
        expose(pair, net.node_values[left.values + step * left.drifts], max(end_s - from_s, 0.0))
        expose(pair, net.node_values[right.values + step * right.drifts], max(end_s - from_s, 0.0))
        from_s = end_s
    if left.dephasing_per_attempt:
        before = pair.left_disturbed
        pair.left_disturbed = max(before, attempt_dephasing(net.links, left, to_s))
        pair.dephasing += pair.left_disturbed - before
    if right.dephasing_per_attempt:
        before = pair.right_disturbed
        pair.right_disturbed = max(before, attempt_dephasing(net.links, right, to_s))
        pair.dephasing += pair.right_disturbed - before


@inner
def swap(net: NetworkState, left: Slot, right: Slot, now_s: float, busy_s: float) -> float:
    """Gives the probability of success.

    `left` becomes the long pair, and `right` is left with the repeater's two memories.
    """
    repeater = node_at(net, net.nodes[right.left], now_s)
    age(net, left, now_s)
    age(net, right, now_s)
    left.x, left.y, left.z = physics.swap(
        (left.x, left.y, left.z),
        (right.x, right.y, right.z),
        repeater.gate_fidelity,
        repeater.measurement_fidelity,
    )
    left.decay += right.decay
    left.dephasing += right.dephasing
    expose(left, repeater, 2 * busy_s)
    left.last, right.last = right.last, left.last
    left.right, right.right = right.right, left.right
    left.right_disturbed = right.right_disturbed
    left.since_s = min(left.since_s, right.since_s)
    return repeater.swap_success


@inner
def purify(
    net: NetworkState, kept: Slot, measured: Slot, dejmps: bool, now_s: float
) -> tuple[float, float]:
    """One round. Gives the probability of success, and how long the slower node works."""
    left, right = net.nodes[kept.left], net.nodes[kept.right]
    one, other = node_at(net, left, now_s), node_at(net, right, now_s)
    busy_s = max(left.operation_s, right.operation_s)
    age(net, kept, now_s + busy_s)
    age(net, measured, now_s + busy_s)
    success, state = physics.purify(
        correlations(kept),
        correlations(measured),
        dejmps,
        one.gate_fidelity * other.gate_fidelity,
        (2 * one.measurement_fidelity - 1) * (2 * other.measurement_fidelity - 1),
    )
    _set_correlations(kept, state)
    kept.since_s = min(kept.since_s, measured.since_s)
    return success, busy_s


@inner
def fuse(
    net: NetworkState, first: Slot, members: int, now_s: float, news_s: float
) -> tuple[float, float]:
    """Measure the left qubits of `first` and of the pairs `next` to it in the GHZ basis.

    The members' qubits then decay for `news_s`, until the last of them has heard. Gives the
    probability of success, and that time.
    """
    hub, pair = net.nodes[first.left], first
    values = node_at(net, hub, now_s)
    done_s = now_s + hub.operation_s + (members - 2) * hub.gate_s
    for member in range(members):
        pair = net.slots[pair.next] if member else first
        age(net, pair, done_s)
        state = ghz.fused(
            correlations(pair), member == 0, values.gate_fidelity, values.measurement_fidelity
        )
        _set_correlations(pair, state)
        expose(pair, node_at(net, net.nodes[pair.right], now_s), news_s)
    return math.pow(values.swap_success, members - 1.0), done_s + news_s


@inner
def deliver(net: NetworkState, request: RequestState, pair: Slot, now_s: float) -> None:
    """Write out a pair, or each pair of a GHZ state, unless its fidelity is too low."""
    loop, at = net.loop, request.first_arrival + request.delivered * request.members
    arrival = net.arrivals[at]
    if request.members == 1:
        age(net, pair, now_s)
        arrival.none, arrival.x, arrival.y, arrival.z = physics.to_paulis(correlations(pair))
        fidelity = arrival.none
    else:
        fidelity = _write_members(net, pair, at, request.members)
    if fidelity < request.min_fidelity - FIDELITY_TOLERANCE:
        return
    # Rounding must not put the pairs of one instant out of order, or after the clock.
    request.latest_s = max(request.latest_s, min(now_s, loop.stop_s))
    net.arrival_times[request.first_time + request.delivered].time_s = request.latest_s
    request.delivered += 1
    request.link_pairs = 0
    if request.delivered >= request.call_at_count or now_s >= request.call_from_s:
        call(loop, request, request.latest_s)
    if request.delivered == request.room:
        loop.full = request.index


@inner
def _write_members(net: NetworkState, pair: Slot, at: int, members: int) -> float:
    """Gives the fidelity of their GHZ state."""
    terms = (1.0, 1.0, 1.0, 1.0)
    for member in range(members):
        pair = net.slots[pair.next] if member else pair
        paulis, arrival = physics.to_paulis(correlations(pair)), net.arrivals[at + member]
        arrival.none, arrival.x, arrival.y, arrival.z = paulis
        terms = ghz.fidelity_terms(terms, paulis)
    return (terms[0] + terms[1] + terms[2] + terms[3]) / 2
