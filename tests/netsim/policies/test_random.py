"""Random policies on random networks."""

import numpy as np
import pytest

from netsim import NO_PAIR, Fault, Node, Policy, Swapping
from tests.netsim.networks import (
    Bench,
    link,
    mesh,
)
from tests.netsim.policies.cases import assert_memories_add_up, plain


def at_random(net):
    """Anything that is allowed, with a check of what it sees."""
    for _ in range(4):
        node, choice = int(net.random() * net.node_count), net.random()
        pairs, links = net.pairs_at(node), net.links_at(node)
        own_link = links[int(net.random() * len(links))]
        if choice < 0.03:
            net.pause(own_link)
            net.wake_in(net.random() * 0.01)
        elif choice < 0.2:
            net.resume(own_link)
        elif choice < 0.23:
            net.allot(own_link, int(net.random() * 6))
        if len(pairs) < 2:
            continue
        one, other = pairs[int(net.random() * len(pairs))], pairs[0]
        if net.age(one) > 0.0200001:
            raise ValueError("a pair has outlived max_age")
        if one == other:
            if net.fidelity(one) < 0.9:
                net.discard(one)
        elif net.far_end(node, one) == net.far_end(node, other):
            net.purify(one, other, choice < 0.5)
        else:
            net.swap(one, other)
    for request in net.requests():
        pairs = [net.between(net.source(request), each) for each in net.targets(request)]
        if NO_PAIR not in pairs and net.pairs_left(request):
            if len(pairs) == 1:
                net.deliver(pairs[0], request)
            else:
                net.fuse(pairs, request)
    net.state[0] += 1


def hold_each(env, transfer):
    while pair := (yield transfer.next_pair()):
        yield env.timeout(0.007)
        pair.release()


def random_run(seed, policy):
    generator = np.random.default_rng(seed)
    pick = generator.choice
    chords = [ends for ends in ("ac", "ad", "bd", "be", "ce") if generator.random() < 0.4]
    links = {
        ends: link(
            pick([0.2, 0.9]),
            classical_delay_s=pick([0, 4e-4]),
            source_frequency_hz=pick([1e3, 1e6]),
        )
        for ends in ["ab", "bc", "cd", "de", "ae", *chords]
    }
    nodes = {
        name: Node(
            memories=int(generator.integers(4, 10)),
            communication_qubits=pick([None, 1, 2]),
            swap_success=0.8,
            coherence_time_s=0.1,
            gate_time_s=pick([0, 2e-4]),
            reset_time_s=pick([0, 3e-4]),
        )
        for name in "abcde"
    }
    faults = tuple(
        Fault(element=each, at_s=generator.uniform(0, 0.2), duration_s=0.02)
        for each in ("c", ("a", "b"), ("d", "e"))
    )
    network = mesh(links, nodes, swapping=Swapping(max_age_s=0.02), faults=faults, policy=policy)
    bench = Bench(network, seed)
    for step in range(30):
        source, *targets = generator.permutation([*"abcde"])[: pick([2, 2, 3])].tolist()
        target = targets[0] if len(targets) == 1 else tuple(targets)
        holds = len(targets) == 1 and step % 3 == 0
        settings = {"deadline_s": 0.05, "min_fidelity": 0.5, "hold": holds}
        transfer = bench.start(source, target, 3, str(step), **settings)
        if holds:
            bench.env.process(hold_each(bench.env, transfer))
        bench.env.run(bench.env.now + 0.01)
        assert_memories_add_up(bench.engine._under_policy.kernel)
    return [bench.received(str(step))[0] for step in range(30)], bench.engine.usage()


@pytest.mark.parametrize("seed", range(12))
def test_random_policies_lose_no_memory_and_use_none_twice(seed):
    settings = {"delay_s": [0, 5e-4][seed % 2], "every_s": [None, None, 1e-3][seed % 3]}
    times_s, usage = random_run(seed, plain(at_random, state=1, **settings))
    assert 0 < sum(map(len, times_s)) < sum(work.pairs for work in usage.links.values())


@pytest.mark.parametrize("rule", [at_random, "greedy", "swap_asap", "on_demand"])
def test_compiled_and_plain_give_the_same(rule):
    (times_s, usage), (plain_times_s, plain_usage) = (
        random_run(5, Policy(rule, state=1, compiled=compiled)) for compiled in (True, False)
    )
    assert usage == plain_usage
    assert np.concatenate(times_s).tolist() == np.concatenate(plain_times_s).tolist() != []
