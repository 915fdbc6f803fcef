"""The kernel can be checked: as plain Python, and with bounds checks. It never runs in the past."""

import os
import subprocess
import sys

import numba
import numpy as np
import pandas as pd
import pytest

import scenarios
from netsim import Request, SimpyEngine
from netsim.requests import PairBatch
from netsim.tally import Tally
from tests.netsim.networks import Bench, chain, link

# Between them, the two have every kind of event and every operation on pairs.
SCENARIO = """
seed: 3
network:
  topology: {kind: chain, nodes: 4, length: 10 km}
  node: {memories: 16, coherence_time: 100 ms, swap_success: 0.8}
  link:
    success_probability: 0.3
    attempt_time: 1 ms
    %s
  %s
traffic:
  duration: 0.4 s
  step: 0.1 s
  flows:
    - {from: n0, to: n3, lanes: 2}
    - {from: n1, to: %s, lanes: 2}
"""
VARIANTS = {
    "asap": ("source_frequency: 2 kHz", "swapping: {order: asap, cutoff: 5 ms}", "[n0, n2]"),
    "purified": (
        "drift: {success_probability: {kind: ramp, to: 0.6, over: 0.3 s}}",
        "purification: {rounds: 1}",
        "n2",
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_plain_python_gives_the_same_tables(variant, tmp_path):
    file = tmp_path / "scenario.yaml"
    file.write_text(SCENARIO % VARIANTS[variant])
    scenarios.run(scenarios.load(file), tmp_path / "compiled")
    program = "import sys, scenarios; scenarios.run(scenarios.load(sys.argv[1]), sys.argv[2])"
    subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", program, file, tmp_path / "plain"],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        check=True,
    )
    tables = {
        path.stem: [pd.read_parquet(path), pd.read_parquet(tmp_path / "plain" / path.name)]
        for path in (tmp_path / "compiled").glob("*.parquet")
    }
    assert (tables["steps"][0].groupby("flow")["pairs"].sum() > 10).all()
    for compiled, plain in tables.values():
        pd.testing.assert_frame_equal(compiled, plain, rtol=1e-9)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="make test runs it with bounds checks")
def test_bounds_checks_catch_a_stray_index():
    from netsim.kernel.handles import Kernel
    from netsim.kernel.lanes import resize

    with pytest.raises(IndexError):
        resize(Kernel().only, 1000, 1, 0.0)


CALLS = {
    "request": lambda bench, _: bench.start("n0", "n1", 1, deadline_s=0.1),
    "flush": lambda _, transfer: transfer.flush(),
    "cancel": lambda _, transfer: transfer.cancel(),
    "usage": lambda bench, _: bench.engine.usage(),
}


def step_once(bench):
    bench.env.step()


def wait_for_another_engine(bench):
    other = SimpyEngine(bench.env, chain([link(1)]), 2)
    bench.env.run(other.request(Request(source="n0", target="n1", pairs=5)).process)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("get_ahead", [step_once, wait_for_another_engine])
def test_an_engine_that_is_ahead_of_the_clock_refuses_and_loses_nothing(get_ahead, call):
    bench = Bench(chain([link(1)]))
    transfer = bench.start("n0", "n1", 1000)
    get_ahead(bench)
    with pytest.raises(RuntimeError, match="has run ahead to 1 s"):
        CALLS[call](bench, transfer)
    assert not len(bench.received()[0])
    delivery = bench.env.run(transfer.process)
    assert (len(delivery.paulis), delivery.end_s) == (1000, pytest.approx(1))


@pytest.mark.parametrize(("latencies", "states"), [(2, (3, 4)), (3, (2, 4)), (3, (3, 9))])
def test_a_tally_refuses_arrays_that_do_not_match(latencies, states):
    with pytest.raises(ValueError, match="each pair of a batch"):
        Tally(1.0).add(PairBatch(np.ones(3), np.ones(latencies), np.ones(states)))


def test_a_tally_has_room_for_its_latest_pair_wherever_it_stands():
    tally = Tally(1.0)
    tally.add(PairBatch(np.array([999.5, 0.5]), np.ones(2), np.full((2, 4), 0.25)))
    assert tally.take_steps(1000, final=True).rows[:, 0].sum() == 2


def test_on_end_gives_the_delivery_once_even_to_those_who_ask_late():
    bench = Bench(chain([link(1)]))
    transfer, heard = bench.start("n0", "n1", 10), []
    transfer.on_end(lambda delivery: heard.append((bench.env.now, delivery.status)))
    bench.env.run()
    transfer.flush()
    transfer.on_end(lambda delivery: heard.append(len(delivery.paulis)))
    assert heard == [(pytest.approx(0.01), "delivered"), 10]
