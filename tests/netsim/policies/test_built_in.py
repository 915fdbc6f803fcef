"""The built-in policies against closed forms, published values and the kernel's own order."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from netsim import Node, Policy, Swapping
from netsim.ghz import ghz_fidelity
from netsim.keys import KeyStore
from netsim.physics import werner
from netsim.policies.handles import PolicyKernel, PolicyRequest
from netsim.requests import Request
from tests.netsim.networks import (
    Bench,
    assert_mean,
    assert_same_mean,
    chain,
    link,
    mesh,
)
from tests.netsim.policies.cases import (
    GREEDY,
    ON_DEMAND,
    repeaters,
    star,
)


def in_batches(*columns, batches=40):
    """Means of long runs, which are nearly independent where single pairs are not."""
    return np.column_stack([np.reshape(each, (batches, -1)).mean(axis=1) for each in columns])


@pytest.mark.parametrize(("users", "memories"), [(5, 1), (5, 2), (10, 1)])
def test_a_switch_has_the_capacity_of_its_markov_chain(users, memories):
    slow = link(1e-3, attempt_time_s=1e-5, source_frequency_hz=1e5)
    bench = Bench(star(users, memories, GREEDY, slow))
    flows = [bench.start(f"u{a}", f"u{b}") for a, b in itertools.combinations(range(users), 2)]
    bench.env.run(200)
    for flow in flows:
        flow.cancel()
    r = sum((users - 1) ** -j for j in range(1, memories + 1))
    capacity_hz = users * (users - 1) * 100 * r / (1 + users * r)
    assert_mean(np.histogram(bench.received()[0], 50, (0, 200))[0] / 4, capacity_hz)


@pytest.mark.parametrize(
    ("nodes", "success", "swap_success", "max_age", "slots"),
    [(5, 0.9, 0.5, 2, 9.3469), (5, 0.9, 1, 2, 1.3888), (4, 0.5, 0.5, 3, 11.6210)],
)
def test_swap_asap_takes_the_slots_that_value_iteration_gives(
    nodes, success, swap_success, max_age, slots
):
    """Iñesta et al.'s model, from an empty chain."""
    swapping, policy = Swapping(max_age_s=max_age * 1e-3), Policy("swap_asap")
    network = repeaters(
        [link(success)] * (nodes - 1), policy, swapping=swapping, swap_success=swap_success
    )
    kernel = PolicyKernel(network, policy, network.router.planner, seed=1)
    path = tuple(network.nodes)
    request = Request(source=path[0], target=path[-1], pairs=None)
    handle, times_s = PolicyRequest(kernel, request, [path], pairs=None, now_s=0.0), [0.0]
    for _ in range(5000):
        handle.call_after(1, math.inf)
        kernel.advance(math.inf)
        times_s += handle.take()[0].tolist()
        for is_down, ends in itertools.product([True, False], network.links):  # Empties the chain.
            kernel.set_down(ends, is_down, times_s[-1])
    assert_mean(np.diff(times_s) / 1e-3, slots)


@pytest.mark.parametrize(
    ("memories", "swapping", "hardware"),
    [
        (1, Swapping(order="asap"), {"swap_success": 0.7, "gate_time_s": 3e-4}),
        (1, Swapping(order="asap", max_age_s=9.1e-3), {"reset_time_s": 7e-4}),
        (3, Swapping(order="asap", cutoff_s=4e-3), {"gate_fidelity": 0.98}),
    ],
)
def test_swap_asap_matches_the_kernels_own_order(memories, swapping, hardware):
    links = [link(0.3, classical_delay_s=delay_s) for delay_s in (2e-4, 9e-4, 4e-4, 1e-4)]
    results = []
    for policy in (None, Policy("swap_asap")):
        network = repeaters(links, policy, memories, swapping, coherence_time_s=0.1, **hardware)
        bench = Bench(network)
        bench.deliver("n0", "n4", 20_000, lanes=memories)
        times_s, _, paulis = bench.received()
        results.append(in_batches(np.diff(times_s, prepend=0), paulis[:, 0]))
    assert_same_mean(*results)


def test_greedy_finds_whichever_path_has_succeeded():
    """Two paths of two links, whose pairs last one slot, give 2p² a slot."""
    links = dict.fromkeys(["ab", "bd", "ac", "cd"], link(0.4))
    nodes = dict.fromkeys("abcd", Node(memories=2))
    network = mesh(links, nodes, swapping=Swapping(max_age_s=0), policy=GREEDY)
    for path, per_slot in [(None, 0.32), (("a", "c", "d"), 0.16)]:
        times_s = Bench(network).stream("a", "d", 40, path=path)[0]
        assert_mean(np.histogram(times_s, 40, (0, 40))[0] / 1000, per_slot)


def test_greedy_fuses_ghz_states_over_a_shared_link():
    each = link(0.5, depolarizing=0.04)
    network = mesh({"hr": each, "ra": each, "rb": each, "hc": each}, policy=GREEDY)
    for policy in (GREEDY, Policy("swap_asap")):
        states = Bench(replace(network, policy=policy)).deliver("h", ("a", "b", "c"), 50).paulis
        expected = [werner((1 + 3 * w) / 4) for w in (0.96**2, 0.96**2, 0.96)]
        np.testing.assert_allclose(ghz_fidelity(states), [ghz_fidelity(expected)] * 50)


def test_an_urgent_request_keeps_the_pairs_of_its_route():
    bench = Bench(repeaters([link(0.1)] * 3, GREEDY))
    bench.start("n1", "n2", name="short")
    far = bench.start("n0", "n3", 20)
    bench.env.run(5)
    assert far.delivery is None
    far.set_priority(1)
    assert bench.env.run(far.process).end_s < 6


def test_max_weight_serves_the_longest_queue():
    ends = {}
    for name in ("greedy", "max_weight"):
        bench = Bench(star(3, 1, Policy(name), link(1.0)))
        few = bench.start("u0", "u1", 10)
        for _ in range(5):
            bench.start("u0", "u2", 10, flow="many")
        ends[name] = round(bench.env.run(few.process).end_s / 1e-3)
    assert ends["greedy"] <= 20
    assert ends["max_weight"] >= 50


def test_swap_asap_lets_crossing_routes_take_turns():
    bench = Bench(star(3, 1, Policy("swap_asap"), link(0.3)))
    transfers = [bench.start(f"u{a}", f"u{b}", 100) for a, b in ((0, 1), (1, 2), (2, 0))]
    ends_s = [bench.env.run(each.process).end_s for each in transfers]
    assert [each.delivery.status for each in transfers] == ["delivered"] * 3
    assert min(ends_s) > 0.9 * max(ends_s)


def test_on_demand_moves_a_hub_s_memories_to_the_most_urgent_request():
    nodes = dict.fromkeys("habc", Node(memories=6))
    bench = Bench(mesh(dict.fromkeys(["ha", "hb", "hc"], link(0.1)), nodes, policy=ON_DEMAND))
    bench.start("h", "a", name="ahead")
    bench.env.run(5)
    urgent = bench.start("h", "b", 3000)
    urgent.set_priority(1)
    # Six memories make 600 pairs a second, where an even split would give each link two.
    assert bench.env.run(urgent.process).end_s - 5 == pytest.approx(5, rel=4 / math.sqrt(3000))
    bench.env.run(bench.env.now + 5)
    made = {"".join(ends): work.pairs for ends, work in bench.engine.usage().links.items()}
    assert made["ah"] == pytest.approx(6000, rel=4 / math.sqrt(6000))
    assert not made.get("ch")


def test_on_demand_gives_the_slower_link_more_of_a_repeater_s_memories():
    links, nodes = [link(0.01), link(1.0, 0.0)], [Node(memories=8)] * 3
    bench = Bench(chain(links, nodes, policy=ON_DEMAND))
    # Seven memories at 10 pairs a second each, with a partner that is almost always ready.
    rate_hz = 2000 / bench.env.run(bench.start("n0", "n2", 2000).process).end_s
    assert rate_hz == pytest.approx(70, rel=4 / math.sqrt(2000))


def test_on_demand_makes_ghz_states_in_turn_if_the_hub_has_room_for_one():
    nodes = {name: Node(memories=2 if name == "h" else 4) for name in "habcd"}
    bench = Bench(mesh(dict.fromkeys(["ha", "ab", "hc", "cd"], link()), nodes, policy=ON_DEMAND))
    transfers = [bench.start("h", tuple(members), 5, members) for members in ("ab", "cd")]
    assert [bench.env.run(each.process).status for each in transfers] == ["delivered"] * 2


def test_the_estimate_is_that_of_the_policy():
    links = dict.fromkeys(["ab", "bd", "ac", "cd"], link(0.4))
    nodes = dict.fromkeys("abcd", Node(memories=2))
    found = mesh(links, nodes, swapping=Swapping(max_age_s=0), policy=GREEDY).estimate("a", "d")
    assert found.rate_hz == pytest.approx(320, rel=4 / math.sqrt(1000))
    assert found.link_pairs_per_pair == pytest.approx(1.6 / 0.32, rel=4 / math.sqrt(1000))


def test_a_key_store_that_is_waited_for_outranks_one_that_makes_key_ahead():
    bench = Bench(star(3, 1, GREEDY, link(1.0, 0.0)))
    ahead, awaited = (
        KeyStore(bench.env, bench.engine, "u0", to, seed=1, is_awaited=lambda to=to: to == "u2")
        for to in ("u1", "u2")
    )
    ahead.make(1000)
    awaited.make(1000)
    bench.env.run(1)
    assert (ahead.pairs, awaited.pairs) == (0, 1000)
