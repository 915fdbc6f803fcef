"""When a policy is called, and what its actions and the hardware do meanwhile."""

import math
from dataclasses import replace

import numpy as np
import pytest

from netsim import Fault, NetworkError, Node, Policy
from netsim.drift import Ramp
from tests.netsim.networks import (
    Bench,
    across,
    assert_mean,
    chain,
    link,
)
from tests.netsim.policies.cases import GREEDY, plain, repeaters, star


def purify_once(net, dejmps=False):
    for request in net.requests():
        while net.held(0, 0) >= 2 and net.pairs_left(request):
            net.deliver(net.purify(net.oldest(0, 0), net.oldest(0, 0, 1), dejmps), request)


def test_a_round_of_purification_has_the_closed_form():
    w, network = 0.8, repeaters([link(1.0, 0.2)], plain(purify_once), memories=2)
    waits_s, paulis = across(network, 2000)
    success = (1 + w * w) / 2
    assert_mean(waits_s, 1e-3 / success)
    np.testing.assert_allclose(paulis[:, 0], (1 + 3 * (2 * w + 4 * w * w) / (6 * success)) / 4)


def test_delay_makes_actions_late_and_every_makes_them_rare():
    def run(**settings):
        policy = Policy("greedy", **settings)
        return across(repeaters([link(1.0, 0.0)] * 2, policy, coherence_time_s=1.0), 10)

    waits_s, paulis = run(delay_s=5e-3)
    np.testing.assert_allclose(waits_s, 6e-3)
    np.testing.assert_allclose(paulis[:, 0], (1 + 3 * math.exp(-4 * 5e-3)) / 4)
    waits_s, paulis = run(every_s=7e-3)
    np.testing.assert_allclose(waits_s, 7e-3)
    np.testing.assert_allclose(paulis[:, 0], (1 + 3 * math.exp(-4 * 6e-3)) / 4)


def test_a_policy_is_called_once_an_instant_and_can_pause_a_link_on_a_timer():
    calls_s = []

    def rest(net):
        calls_s.append(net.now)
        if net.now == 0:
            net.pause(0)
            net.wake_in(0.0105)
        else:
            net.resume(0)
        while net.held(0, 0) and net.pairs_left(0):
            net.deliver(net.oldest(0, 0), 0)

    Bench(repeaters([link(1.0)], plain(rest), memories=3)).deliver("n0", "n1", 6)
    np.testing.assert_allclose(calls_s, [0, 0.0105, 0.0115, 0.0125])


def test_pairs_made_before_a_request_have_aged_under_drift():
    drift = {"coherence_time": Ramp(to=4.0, over_s=2.0)}
    nodes = [Node(memories=1, coherence_time_s=2.0, drift=drift), Node(memories=1)]
    bench = Bench(chain([link(1.0, 0.0)], nodes, policy=GREEDY, drift_step_s=1e-3))
    bench.env.run(2)
    delivery = bench.deliver("n0", "n1", 1)
    assert delivery.end_s == 2
    exposure = math.log(4 / 2.001)  # ∫ dt / (2 + t)
    assert delivery.paulis[0, 0] == pytest.approx((1 + 3 * math.exp(-exposure)) / 4, abs=1e-5)


def test_an_outage_stops_a_link_and_loses_its_pairs():
    faults = (Fault(element="n1", at_s=0.0105, duration_s=0.01),)
    bench = Bench(replace(repeaters([link(1.0)] * 2, GREEDY), faults=faults))
    bench.env.run(0.015)
    assert bench.engine.memories_in_use("n0") == 0
    assert bench.deliver("n0", "n2", 1).end_s == pytest.approx(0.0215)
    assert bench.engine.usage().links["n0", "n1"].pairs == 2


def test_memories_are_split_evenly_unless_stated():
    network = star(3, 3, None, link())
    policy = Policy("greedy", memories={"hub": {"u1": 4}})
    assert [at_hub for at_hub, _ in GREEDY.split(network).values()] == [3, 3, 3]
    assert [at_hub for at_hub, _ in policy.split(network).values()] == [3, 4, 2]
    with pytest.raises(NetworkError, match="hub needs 10 for its 3 link"):
        replace(network, policy=Policy("greedy", memories={"hub": {"u1": 8}}))
