"""What a faulty policy is told."""

from dataclasses import replace

import pytest

from netsim import NO_PAIR, Policy, PolicyError
from netsim.policies.built_in import greedy
from netsim.policies.settings import RefusedError
from tests.netsim.networks import (
    Bench,
    across,
    link,
)
from tests.netsim.policies.cases import assert_memories_add_up, plain, repeaters, star


def faulty(net, fault):
    if not (net.held(1, 0) and net.held(1, 1)):
        return
    # After a comprehension with a condition, numba by itself would lose the errors.
    one, other = [net.oldest(1, link) for link in range(3) if link < 2]
    if fault == 0:
        net.swap(one, one)
    elif fault == 1:
        net.purify(one, other)
    elif fault == 2:
        net.deliver(one, 0)
    elif fault == 3:
        net.swap(one, other)
        net.discard(other)
    elif fault == 4:
        net.fuse([one, other], 0)
    elif fault == 5:
        net.pause(7)
    elif fault == 6:
        net.wake_in(0)
    elif fault == 7:
        net.age(net.oldest(1, 0, 5))
    elif fault == 8:
        net.held(0, 1)
    elif fault == 9:
        net.deliver(net.swap(one, other), 10**12)
    elif fault == 10:
        net.state[3] = 1
    elif fault == 11:
        net.wake_in(1e-300)
    elif fault == 12:
        net.allot(0, -1)


COMPLAINTS = [
    r"swap pair \d+ \(n0 – n1\) with pair .*two different pairs",
    r"purify pair .* \(n1 – n2\), but the two pairs must join the same nodes",
    r"deliver pair \d+ \(n0 – n1\) to request 0 \(flow\), but the pair must join",
    r"discard pair \d+, but no node holds",
    r"fuse pairs for request 0",
    r"pause link 7, but there is no such link",
    r"wake in 0 s, but a timer must be for a later time",
    r"ask about NO_PAIR",
    r"ask about node 0 \(n0\), but that is not an end",
    r"no such request is waiting",
    r"raised IndexError",
    r"stalls the clock",
    r"allot -1 memories to link 0, but",
]


def faulty_by_state(net):
    faulty(net, net.state[0])


@pytest.mark.parametrize("compiled", [False, True])
def test_a_faulty_policy_is_told_what_it_tried(compiled):
    policy = Policy(faulty_by_state, state=1, compiled=compiled)
    for fault, complaint in enumerate(COMPLAINTS):
        bench = Bench(repeaters([link(1.0)] * 2, policy))
        kernel = bench.engine._under_policy.kernel
        kernel.state[0] = fault
        with pytest.raises(PolicyError, match=f"at 0.001.* s, the policy faulty_by.*{complaint}"):
            bench.deliver("n0", "n2", 1)
        assert_memories_add_up(kernel)


def test_a_policy_may_catch_a_refusal_which_has_changed_nothing():
    def clumsy(net):
        pairs = [net.between(0, 1), net.between(0, 2)]
        if NO_PAIR not in pairs and net.pairs_left(0):
            with pytest.raises(RefusedError):
                net.fuse([pairs[0], pairs[0]], 0)
            with pytest.raises(RefusedError, match="far too large"):
                net.discard(pairs[0] + 2**64)
            net.fuse(pairs, 0)

    bench = Bench(star(2, 1, plain(clumsy), link(1.0)))
    assert bench.deliver("hub", ("u0", "u1"), 3).end_s == pytest.approx(3e-3)
    assert_memories_add_up(bench.engine._under_policy.kernel)


def test_a_view_that_is_kept_from_an_earlier_call_stays_true():
    views = []

    def forgetful(net):
        views.append(net)
        greedy(views[0])

    bench = Bench(repeaters([link(1.0)] * 2, plain(forgetful)))
    bench.deliver("n0", "n2", 1)
    transfers = [bench.start("n0", "n2", 1) for _ in range(40)]
    assert {bench.env.run(each.process).status for each in transfers} == {"delivered"}


def test_a_request_that_the_policy_ignores_fails_after_max_wait():
    network = replace(repeaters([link()], plain(lambda net: None)), max_wait_s=5)
    delivery = Bench(network).deliver("n0", "n1", 1)
    assert (delivery.end_s, delivery.status) == (5, "failed")
    assert "gave it no pair within max_wait" in delivery.reason


def test_a_policy_that_numba_cannot_compile_is_told_the_way_out():
    with pytest.raises(PolicyError, match=r"compiled: false.*test_faults.py, line"):
        across(repeaters([link()], Policy(lambda net: net.teleport(1))), 1)
