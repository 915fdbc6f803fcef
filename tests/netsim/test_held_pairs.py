"""Pairs that an application holds, and the errors that they give its circuits."""

import math

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import CXGate
from qiskit.quantum_info import (
    DensityMatrix,
    average_gate_fidelity,
    partial_trace,
    random_density_matrix,
)

from netsim import Fault, NetworkError, Node, Policy, Purification, Request, Swapping, channels
from netsim.drift import Ramp
from netsim.physics import werner
from tests.netsim.networks import Bench, chain, link, mesh

SURE = link(1.0, 0.0)


def first_pair(bench, source="n0", target="n1"):
    return bench.env.run(bench.start(source, target, 1, hold=True).next_pair())


def use_each(bench, transfer, held_s):
    """Hold each pair for so long. Gives the list to which they are added."""
    pairs = []

    def use(pair):
        yield bench.env.timeout(held_s)
        pair.release()

    def application():
        while pair := (yield transfer.next_pair()):
            assert pair.arrived_s == bench.env.now
            pairs.append(pair)
            bench.env.process(use(pair))

    bench.env.process(application())
    return pairs


def test_a_held_pair_decays_until_it_is_released():
    bench = Bench(chain([SURE], [Node(coherence_time_s=2.0), Node(dephasing_time_s=0.5)]))
    pair = first_pair(bench)
    assert (pair.ends, pair.arrived_s, pair.fidelity) == (("n0", "n1"), 1e-3, 1.0)
    bench.env.run(1.001)
    assert bench.engine.memories_in_use("n0") == bench.engine.memories_in_use("n1") == 1
    pair.release()
    pair.release()
    bench.env.run(5.0)
    assert pair.fidelity == pytest.approx((1 + math.exp(-0.5) + 2 * math.exp(-2.5)) / 4)
    assert bench.engine.memories_in_use("n0") == 0
    assert bench.engine.usage().memory_seconds["n0"] == pytest.approx(1.001)


def test_it_follows_a_drifting_lifetime():
    node = Node(coherence_time_s=1.0, drift={"coherence_time": Ramp(to=2.0, over_s=1.0)})
    bench = Bench(chain([SURE], [node, Node()]))
    pair = first_pair(bench)
    bench.env.run(1.0)
    assert pair.fidelity == pytest.approx((1 + 3 * 1.001 / 2) / 4, abs=1e-5)


def test_later_attempts_dephase_it():
    bench = Bench(chain([SURE] * 2, [Node(), Node(dephasing_attempts=100), Node()]))
    pair = first_pair(bench)
    bench.deliver("n1", "n2", 50)
    assert pair.fidelity == pytest.approx((1 + math.exp(-0.5)) / 2)


def test_it_is_lost_with_its_node():
    bench = Bench(chain([SURE], faults=(Fault(element="n1", at_s=1.0, duration_s=0.1),)))
    pair = first_pair(bench)
    bench.env.run(0.9)
    assert pair.fidelity == 1
    bench.env.run(2.0)
    assert pair.fidelity == 0.25


@pytest.mark.parametrize(
    ("memories", "expected_ms"), [(1, [1, 14, 27, 40]), (2, [1, 2, 14, 15]), (8, [1, 2, 3, 4])]
)
def test_the_next_pair_waits_for_a_memory_that_is_free_and_reset(memories, expected_ms):
    bench = Bench(chain([SURE], [Node(memories=memories), Node(memories=memories)]))
    pairs = use_each(bench, bench.start("n0", "n1", 4, hold=True), 0.012)
    bench.env.run()
    assert [1000 * pair.arrived_s for pair in pairs] == pytest.approx(expected_ms)


def test_a_released_memory_must_be_reset():
    bench = Bench(chain([SURE], Node(memories=1, reset_time_s=0.005)))
    pairs = use_each(bench, bench.start("n0", "n1", 2, hold=True), 0.01)
    bench.env.run()
    assert pairs[1].arrived_s - pairs[0].arrived_s == pytest.approx(0.016)


def test_a_request_that_held_pairs_shut_out_blocks_no_repeater_and_fails_in_the_end():
    nodes = {"a": Node(memories=1), "h": Node(memories=2)}
    bench = Bench(mesh({"ah": SURE, "bh": SURE, "ch": SURE}, nodes, max_wait_s=10.0))
    holding = bench.start("a", "b", 2, hold=True)
    bench.env.run(1.0)
    assert bench.deliver("b", "c", 100, name="other").end_s == pytest.approx(1.1)
    delivery = bench.env.run(holding.process)
    assert (delivery.status, delivery.end_s) == ("failed", pytest.approx(10.001))
    assert "release them" in delivery.reason
    assert bench.env.run(holding.next_pair()).fidelity == 1
    assert bench.env.run(holding.next_pair()) is None


@pytest.mark.parametrize("seed", range(12))
def test_no_memory_is_lost_or_used_twice(seed):
    generator = np.random.default_rng(seed)
    network = chain(
        [link(0.5)] * 3,
        [Node(memories=int(count)) for count in generator.integers(4, 7, 4)],
        swapping=Swapping(order=["nested", "asap"][seed % 2]),
        purification=Purification(rounds=1) if seed % 3 == 0 else None,
        faults=(Fault(element="n1", at_s=0.05, duration_s=0.02),),
    )
    bench, transfers, taken = Bench(network, seed), [], []
    for _ in range(12):
        source, target = generator.choice(list(network.nodes), 2, replace=False).tolist()
        hold = bool(generator.random() < 0.7)
        transfers.append(bench.start(source, target, 6, lanes=3, hold=hold))
        if hold:
            taken.append(use_each(bench, transfers[-1], generator.exponential(0.02)))
    while bench.env.now < 4:
        bench.env.run(bench.env.now + 0.01)
        for name, node in network.nodes.items():
            assert 0 <= bench.engine.memories_in_use(name) <= node.memories
    assert {transfer.delivery.status for transfer in transfers} == {"delivered"}
    assert {len(pairs) for pairs in taken} == {6}
    assert not any(map(bench.engine.memories_in_use, network.nodes))


def test_what_cannot_be_held_is_refused():
    with pytest.raises(NetworkError, match="GHZ states cannot be held"):
        Request(source="a", target=("b", "c"), pairs=1, hold=True)
    with pytest.raises(NetworkError, match="hold=True"):
        Bench(chain([SURE])).start("n0", "n1", 1).next_pair()


@pytest.mark.parametrize("rule", ["greedy", "on_demand"])
def test_under_a_policy_links_wait_for_the_memories_of_held_pairs(rule):
    """Two pairs come at once, are held for 10 ms, and free memories that take 2 ms to reset."""
    end = Node(memories=2, coherence_time_s=1.0, reset_time_s=2e-3)
    nodes = [end, Node(memories=4), Node(memories=2)]
    bench = Bench(chain([SURE] * 2, nodes, policy=Policy(rule)))
    pairs = use_each(bench, bench.start("n0", "n2", 6, hold=True), 0.01)
    bench.env.run(0.1)
    assert [pair.arrived_s for pair in pairs] == pytest.approx(np.repeat([1e-3, 14e-3, 27e-3], 2))
    assert pairs[0].fidelity == pytest.approx((1 + 3 * math.exp(-0.01)) / 4)
    assert len(bench.deliver("n0", "n2", 2).paulis) == 2


def test_a_remote_cnot_on_a_werner_pair():
    pair = first_pair(Bench(chain([link(1.0, paulis=werner(0.9))])))
    assert average_gate_fidelity(pair.cnot_error()) == pytest.approx((4 * 0.9 + 1) / 5)
    assert average_gate_fidelity(pair.teleportation_error()) == pytest.approx((2 * 0.9 + 1) / 3)


def test_the_errors_are_those_of_the_protocols_circuits():
    paulis = (0.6, 0.25, 0.1, 0.05)
    bells = np.array([[1, 0, 0, 1], [0, 1, 1, 0], [0, 1, -1, 0], [1, 0, 0, -1]]) / math.sqrt(2)
    pair = DensityMatrix(np.einsum("k,ki,kj->ij", paulis, bells, bells))
    data = random_density_matrix(4, seed=1)

    # Qubits 0 and 2 are at one node, and 1 and 3 at the other. Measurements are deferred.
    cnot = QuantumCircuit(4)
    for control, target in [(0, 2), (2, 3), (3, 1)]:
        cnot.cx(control, target)
    cnot.h(3)
    cnot.cz(3, 0)
    found = partial_trace(pair.tensor(data).evolve(cnot), [2, 3])
    assert found == data.evolve(CXGate()).evolve(channels.cnot_error(paulis).to_quantumchannel())

    teleport = QuantumCircuit(4)
    teleport.cx(0, 2)
    teleport.h(0)
    teleport.cx(2, 3)
    teleport.cz(0, 3)
    teleport.swap(0, 3)
    found = partial_trace(pair.tensor(data).evolve(teleport), [2, 3])
    assert found == data.evolve(channels.teleportation_error(paulis).to_quantumchannel(), [0])
