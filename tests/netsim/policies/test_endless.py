"""A policy that would never return is stopped, as plain Python and compiled."""

import sys
import threading
from contextlib import suppress

import numba
import pytest

from netsim import Policy, PolicyError
from tests.netsim.networks import Bench, link
from tests.netsim.policies.cases import plain, repeaters

this_module = sys.modules[__name__]


def spin(start):
    while start > 0:
        pass


@numba.njit
def jitted_spin(start):
    while start > 0:
        pass


def descend(depth):
    return depth if depth < 0 else descend(depth + 1) * 3 % 7


def branch(depth):
    return 1 if depth < 1 else branch(depth - 1) + branch(depth - 1)


def count_up(start):
    while start > 0:
        yield start


def nested(start):
    def wait():
        while start > 0:
            pass

    wait()
    return start


def endless(net):
    way = net.state[0]
    if way == 0:
        while True:
            pass
    elif way == 1:
        while net.held(0, 0) >= 0:
            pass
    elif way == 2:
        for at in range(10**18):
            net.state[0] = at
    elif way == 3:
        spin(way)
    elif way == 4:
        this_module.spin(way)
    elif way == 5:
        net.state[0] = len([at for at in range(10**18) if at < way])
    elif way == 6:
        net.state[0] = nested(way)
    elif way == 7:
        net.state[0] = branch(100)
    elif way == 8:
        net.state[0] = descend(0)
    elif way == 9:
        for _ in count_up(way):
            pass
    else:
        jitted_spin(way)


def run(policy, way=0):
    bench = Bench(repeaters([link()], policy))
    bench.engine._under_policy.kernel.state[:] = way
    return bench.deliver("n0", "n1", 1)


@pytest.mark.parametrize("compiled", [False, True])
def test_every_kind_of_loop_is_ended(compiled):
    threads, code = threading.active_count(), spin.__code__
    settings = {} if compiled else {"max_iterations": 10_000}
    policy = Policy(endless, state=1, compiled=compiled, **settings)
    for way in range(11 if compiled else 10):
        complaint = "raised RecursionError" if way == 8 else "seems to be in an endless loop"
        with pytest.raises(PolicyError, match=f"at 0 s, the policy endless {complaint}"):
            run(policy, way)
    assert (threading.active_count(), spin.__code__) == (threads, code)


def test_the_methods_of_a_plain_policy_count_too_and_the_line_is_named():
    class Stubborn:
        def __call__(self, net):
            while True:
                with suppress(BaseException):
                    self.think()

        def think(self):
            return sum(1 for _ in range(10**18))

    with pytest.raises(PolicyError, match=r"Stubborn seems .* over 500 .*test_endless.py, line"):
        run(plain(Stubborn(), max_iterations=500))


def test_catching_the_error_does_not_hide_it():
    def secretive(net):
        try:
            spin(1)
        except Exception:
            return

    with pytest.raises(PolicyError, match="secretive seems to be in an endless loop"):
        run(plain(secretive, max_iterations=500))
    with pytest.raises(PolicyError, match=r"compiled: false.*`try` or `with` in secretive"):
        run(Policy(secretive))


def test_the_budget_is_exact_and_is_that_of_one_call():
    def busy(net):
        for _ in range(99):
            pass
        if net.held(0, 0) and net.pairs_left(0):
            net.deliver(net.oldest(0, 0), 0)

    assert run(plain(busy, max_iterations=100)).status == "delivered"
    with pytest.raises(PolicyError, match="raise `max_iterations`"):
        run(plain(busy, max_iterations=99))
