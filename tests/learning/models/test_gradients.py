"""Gradients against the parameter-shift rule, worked out on Qiskit's own states."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import real_amplitudes
from scipy.special import log_softmax, softmax

from learning.models import encoded
from learning.models.backends import pauli
from learning.models.backends.matrix_product import MatrixProductSimulator
from learning.models.interface import IDEAL, DifferentiableEvaluator, Processor
from tests.learning.models.examples import (
    GATES,
    built_in,
    outcome_probabilities,
    qiskit_outcomes,
    qiskit_state,
    random_rows,
    reading,
)

NOISY = Processor(one_qubit_error=0.013, two_qubit_error=0.07)
# Gates whose generator has three eigenvalues need four shifts.
PLUS, MINUS = ((math.sqrt(2) + sign) / (4 * math.sqrt(2)) for sign in (1, -1))
FOUR_TERMS = [(PLUS, 0.5), (-PLUS, -0.5), (-MINUS, 1.5), (MINUS, -1.5)]
TWO_TERMS = [(0.5, 0.5), (-0.5, -0.5)]
TRAINED = ["rx", "ry", "rz", "p", "rzz", "rxx", "rzx", "cp", "crx", "cry", "crz"]


def gradient(model, rows, point, processor=IDEAL, seed=0):
    return model.evaluator(rows).gradient(point, processor, np.random.default_rng(seed))


def random_steps(generator, qubits):
    """(gate, angles, qubits), with shared weights, formulas, and features all the way through."""
    x, w = ParameterVector("x", 2), ParameterVector("w", 4)
    angles = [x[0], x[1], w[0], w[1], w[0], 2 * w[2] - w[3] + 0.3, x[0], w[1] * x[1] + w[3]]
    angles += [w[2] * w[3], (w[0] + x[0]).sin(), x[0] * x[1], w[1] ** 2]
    steps = [("ry", [0.4 + qubit], [qubit]) for qubit in range(qubits)]
    for angle in angles:
        for name, own in (
            (generator.choice(TRAINED), [angle]),
            (generator.choice(["h", "cx", "sx", "cz"]), []),
        ):
            wires = generator.permutation(qubits)[: GATES[name].num_qubits].tolist()
            steps.append((name, own, wires))
    return steps, list(x), list(w)


def parameters(angles):
    return {each for angle in angles for each in getattr(angle, "parameters", ())}


def circuit_of(steps, qubits):
    circuit = QuantumCircuit(qubits)
    for name, angles, wires in steps:
        circuit.append(GATES[name].base_class(*angles), wires)
    return circuit


def shift_rule(steps, qubits, values, weights, groups, processor):
    """The outcomes' probabilities, and their derivatives by the weights."""

    def number(angle):
        return float(angle.bind_all(values)) if hasattr(angle, "bind_all") else float(angle)

    def outcomes(shifted=None, shift=0.0):
        moved = [
            (name, [angle + shift * (index == shifted) for angle in angles], wires)
            for index, (name, angles, wires) in enumerate(bound)
        ]
        state = qiskit_state(circuit_of(moved, qubits), processor)
        return outcome_probabilities(state.probabilities(), groups)

    bound = [(name, list(map(number, angles)), wires) for name, angles, wires in steps]
    slopes = np.zeros((len(weights), 1 << len(groups)))
    for index, (name, angles, _) in enumerate(steps):
        if used := set(weights) & parameters(angles):
            rule = FOUR_TERMS if name.startswith("cr") else TWO_TERMS
            by_angle = sum(factor * outcomes(index, turns * math.pi) for factor, turns in rule)
            for weight in used:
                slopes[weights.index(weight)] += by_angle * number(angles[0].gradient(weight))
    return outcomes(), slopes


@pytest.mark.parametrize("processor", [IDEAL, NOISY], ids=["ideal", "noisy"])
@pytest.mark.parametrize("seed", range(6))
def test_random_circuits_match_the_shift_rule_on_qiskit(seed, processor):
    generator, qubits = np.random.default_rng(seed), 2 + seed % 3
    steps, inputs, weights = random_steps(generator, qubits)
    if seed % 2:  # Without re-uploading, the simulators take other ways.
        steps[qubits + 4 :] = [s for s in steps[qubits + 4 :] if not parameters(s[1]) & set(inputs)]
    groups = [(0,), tuple(range(1, qubits))]
    model, rows = reading(circuit_of(steps, qubits), *groups), random_rows(2, 2, 4, seed)
    point, loss, slope = model.initial_parameters(generator), 0, 0
    for features, label in zip(rows.features, rows.labels, strict=True):
        values = dict(zip(inputs + weights, [*np.pi * features, *point], strict=True))
        chances, slopes = shift_rule(steps, qubits, values, weights, groups, processor)
        loss, slope = loss - np.log(chances[label]), slope - slopes[:, label] / chances[label]
    found = gradient(model, rows, point, processor)
    assert model.design.program.uploads_again == (seed % 2 == 0)
    assert abs(slope).max() > 0.01
    assert found.loss == pytest.approx(loss / 2, abs=1e-9)
    np.testing.assert_allclose(found.slope, slope / 2, rtol=0, atol=1e-9)


@pytest.mark.parametrize("processor", [IDEAL, NOISY], ids=["ideal", "noisy"])
def test_amplitudes_expectations_and_a_linear_layer_match_qiskit(processor):
    model = built_in(
        4, qubits=3, reps=2, feature_map="amplitude", readout="expectations", output="linear"
    )
    rows, point = random_rows(3, 7, 4), model.initial_parameters(np.random.default_rng(0))
    weights, layer = point[:9], point[9:].reshape(4, 4)
    survival = (1 - processor.one_qubit_error) ** 7 * (1 - processor.two_qubit_error) ** 6

    def expectations(weights):
        circuit, means = real_amplitudes(3, reps=2).assign_parameters(weights), []
        for features in rows.features:
            vector = np.append(features, 0) / np.linalg.norm(features)
            start = survival * np.outer(vector, vector) + (1 - survival) * np.eye(8) / 8
            state = qiskit_state(circuit, processor, start)
            means.append([state.probabilities([qubit]) @ [1, -1] for qubit in range(3)])
        return 8 * np.array(means)

    seen = np.column_stack([expectations(weights), np.ones(3)])
    residuals = (softmax(seen @ layer.T, axis=1) - np.eye(4)[rows.labels]) / 3
    shifts = np.pi / 2 * np.eye(9)
    by_weight = [(expectations(weights + s) - expectations(weights - s)) / 2 for s in shifts]
    slope = np.einsum("wsq,sq->w", by_weight, residuals @ layer[:, :3])
    found = gradient(model, rows, point, processor)
    loss = -log_softmax(seen @ layer.T, axis=1)[range(3), rows.labels].mean()
    assert found.loss == pytest.approx(loss, abs=1e-9)
    np.testing.assert_allclose(found.slope, [*slope, *(residuals.T @ seen).flat], rtol=0, atol=1e-9)


@pytest.mark.parametrize("processor", [IDEAL, Processor(two_qubit_error=0.02, readout_error=0.1)])
@pytest.mark.parametrize(
    "keys",
    [
        {"feature_map": "zz", "ansatz": "efficient_su2", "output": "probability"},
        {"feature_map": {"reupload": True}, "reps": 5, "loss": "wrong_label"},
        {"loss": "wrong_label", "output": "probability"},
        {"readout": "expectations"},
        {"output": "linear", "frozen": True},
        {"feature_map": "amplitude", "ansatz": "efficient_su2", "output": "linear"},
    ],
)
def test_the_gradient_is_the_slope_of_the_loss(keys, processor):
    model, generator = built_in(3, qubits=3, **keys), np.random.default_rng(1)
    evaluator, point = model.evaluator(random_rows(21, 3, 3)), model.initial_parameters(generator)
    steps = 1e-5 * np.eye(len(point))
    ahead, behind = (evaluator.losses(point + s, processor, generator) for s in (steps, -steps))
    assert isinstance(evaluator, DifferentiableEvaluator)
    found = evaluator.gradient(point, processor, generator)
    np.testing.assert_allclose(found.slope, (ahead - behind) / 2e-5, rtol=0, atol=1e-7)


@pytest.mark.parametrize("processor", [IDEAL, NOISY], ids=["ideal", "noisy"])
@pytest.mark.parametrize("feature_map", [{"reupload": True}, "amplitude"])
def test_aer_gives_the_same_gradient(feature_map, processor):
    fast, aer = (
        built_in(qubits=2, reps=1, feature_map=feature_map, backend=b) for b in ("fast", "aer")
    )
    rows, point = random_rows(3, 2), np.array([0.3, -1.2, 2.0, 0.7])
    slopes = (gradient(model, rows, point, processor).slope for model in (fast, aer))
    np.testing.assert_allclose(*slopes, rtol=0, atol=1e-9)


@pytest.mark.parametrize("processor", [IDEAL, Processor(one_qubit_error=0.001)])
def test_thousands_of_rotations_and_half_turns_follow_the_closed_form(processor):
    """The kernels work with tan(θ/2), which is 1e16 at a half turn."""
    circuit, weights = QuantumCircuit(1), ParameterVector("w", 2000)
    for angle in [Parameter("x"), *weights]:
        circuit.ry(angle, 0)
    rows, point = random_rows(2, 1), np.random.default_rng(0).uniform(-np.pi, np.pi, 2000)
    point[100:400] = np.pi
    total, sign = np.pi * rows.features[:, 0] + point.sum(), 1 - 2 * rows.labels
    length = (1 - processor.one_qubit_error) ** 2001
    slope = np.mean(sign * length * np.sin(total) / (1 + sign * length * np.cos(total)))
    found = gradient(reading(circuit, (0,)), rows, point, processor)
    np.testing.assert_allclose(found.slope, slope, rtol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_wide_shallow_chains_match_the_shift_rule_on_qiskit(seed):
    """CX gates point either way, some neighbours are never joined, and weights are shared."""
    generator, x, w = np.random.default_rng(seed), ParameterVector("x", 2), ParameterVector("w", 3)
    steps = [("ry", [angle], [q]) for q in range(12) for angle in (x[q % 2] * (q + 1), 0.3)]
    steps += [("ry", [w[q % 3]], [q]) for q in range(12)]
    for _ in range(2):
        for lower in generator.permutation(11)[:7].tolist():
            pair = generator.permutation([lower, lower + 1]).tolist()
            steps += [("cx", [], pair), ("ry", [w[0] * w[1] - w[2]], pair[:1])]
    groups = [(0, 3, 4), (5, 9)]
    model, rows = reading(circuit_of(steps, 12), *groups), random_rows(1, 2, 4, seed)
    point, label = model.initial_parameters(generator), rows.labels[0]
    values = dict(zip([*x, *w], [*np.pi * rows.features[0], *point], strict=True))
    chances, slopes = shift_rule(steps, 12, values, list(w), groups, IDEAL)
    assert isinstance(model.simulator(IDEAL), MatrixProductSimulator)
    found = gradient(model, rows, point)
    assert found.loss == pytest.approx(-np.log(chances[label]), abs=1e-9)
    np.testing.assert_allclose(found.slope, -slopes[:, label] / chances[label], rtol=0, atol=1e-9)


@pytest.mark.parametrize("qubits", [7, 13])
@pytest.mark.parametrize("start", ["product", "entangled"])
def test_wide_complex_circuits_match_qiskit_across_blocks_and_tiles(start, qubits):
    """All three axes, CX between any two qubits, and half turns, which rescale the state."""
    generator, x, w = (
        np.random.default_rng(qubits),
        ParameterVector("x", 2),
        ParameterVector("w", 3),
    )
    steps = [("ry", [x[q % 2] * (q + 1)], [q]) for q in range(qubits)]
    steps += [("cx", [], [0, qubits - 1]), ("rz", [x[0]], [0])] * (start == "entangled")
    for layer, gates in enumerate([["ry", "rz"], ["rx"], ["rz", "ry"], ["ry", "rz"], ["ry"]]):
        for name, q in product(gates, range(qubits)):
            steps.append((name, [w[(q + layer) % 3] * (1 + q / 7) if layer != 3 else np.pi], [q]))
        steps += [
            ("cx", [], generator.permutation(qubits)[:2].tolist()) for _ in range(qubits // 2)
        ]
    circuit, groups = circuit_of(steps, qubits), [(0, 3), (qubits - 1,)]
    model, rows = reading(circuit, *groups), random_rows(9, 2, 4)
    evaluator, point = model.evaluator(rows), model.initial_parameters(generator)
    np.testing.assert_allclose(
        evaluator.probabilities(point, IDEAL, generator)[-2:],
        qiskit_outcomes(circuit, np.pi * rows.features[-2:], point, groups),
        rtol=0,
        atol=1e-9,
    )
    ahead, behind = (evaluator.losses(point + h * np.eye(3), IDEAL, None) for h in (1e-6, -1e-6))
    slope = evaluator.gradient(point, IDEAL, generator).slope
    assert abs(slope).min() > 1e-5
    np.testing.assert_allclose(slope, (ahead - behind) / 2e-6, rtol=0, atol=1e-7)


def test_only_the_readouts_light_cone_is_simulated():
    """Qubit 0 of a ring of 20 depends on few others, and its state would take 16 MB."""
    model = built_in(
        qubits=20, reps=1, ansatz="efficient_su2", entanglement="circular", readout="qubit"
    )
    assert model.simulator(IDEAL).working_bytes <= 1024
    slope = gradient(
        model, random_rows(3, 20), model.initial_parameters(np.random.default_rng(0))
    ).slope
    assert set(np.flatnonzero(slope) % 20) == {0, 1, 19}


def test_twenty_qubits_in_a_shallow_chain_give_the_slope_of_the_loss():
    model, generator = built_in(qubits=20, readout="qubit"), np.random.default_rng(0)
    evaluator, point = model.evaluator(random_rows(11, 20)), model.initial_parameters(generator)
    step = 1e-6 * generator.normal(size=80)
    ahead, behind = evaluator.losses(point + np.array([step, -step]), IDEAL, generator)
    rise = evaluator.gradient(point, IDEAL, generator).slope @ (2 * step)
    assert rise == pytest.approx(ahead - behind, rel=1e-6)


@pytest.mark.parametrize(("qubits", "ansatz"), [(3, "real_amplitudes"), (6, "efficient_su2")])
def test_many_samples_through_one_matrix_give_the_slope_of_the_loss(qubits, ansatz):
    model, generator = built_in(qubits=qubits, ansatz=ansatz, reps=150), np.random.default_rng(0)
    assert model.simulator(IDEAL).fewest_for_matrix < 300
    evaluator, point = (
        model.evaluator(random_rows(300, qubits)),
        model.initial_parameters(generator),
    )
    step = 1e-7 * generator.normal(size=len(point))
    ahead, behind = evaluator.losses(point + np.array([step, -step]), IDEAL, generator)
    rise = evaluator.gradient(point, IDEAL, generator).slope @ (2 * step)
    assert rise == pytest.approx(ahead - behind, rel=1e-6)


def test_a_reset_cuts_off_the_weights_before_it():
    circuit, w = QuantumCircuit(1), ParameterVector("w", 2)
    circuit.ry(w[0], 0)
    circuit.reset(0)
    circuit.ry(w[1] + Parameter("x"), 0)
    rows = random_rows(4, 1)
    half = (np.pi * rows.features[:, 0] + 0.4) / 2
    slope = np.where(rows.labels, -1 / np.tan(half), np.tan(half)).mean()
    found = gradient(reading(circuit, (0,)), rows, np.array([1.0, 0.4]))
    np.testing.assert_allclose(found.slope, [0, slope], atol=1e-9)


@pytest.mark.parametrize("processor", [IDEAL, NOISY], ids=["ideal", "noisy"])
@pytest.mark.parametrize("reupload", [False, True])
def test_little_memory_changes_no_gradient(monkeypatch, reupload, processor):
    model, rows = built_in(feature_map={"reupload": reupload}), random_rows(19)
    point = model.initial_parameters(np.random.default_rng(0))
    whole = gradient(model, rows, point, processor)
    monkeypatch.setattr(encoded, "CHUNK_BYTES", 700)
    monkeypatch.setattr(pauli, "TAPE_BYTES", 3 * 8 * 4**4)
    np.testing.assert_allclose(
        gradient(model, rows, point, processor).slope, whole.slope, atol=1e-12
    )


def test_a_device_runs_two_circuits_for_each_rotation_and_four_for_a_controlled_one():
    circuit, w = QuantumCircuit(2), ParameterVector("w", 2)
    circuit.ry(Parameter("x"), 0)
    circuit.ry(w[0], 0)
    circuit.cry(w[1], 0, 1)
    circuit.ry(w[0], 1)
    assert gradient(reading(circuit, (1,)), random_rows(5, 1), np.ones(2)).circuits == 5 * (1 + 8)
    frozen = built_in(output="linear", frozen=True)
    assert gradient(frozen, random_rows(5), np.ones(4)).circuits == 5


@pytest.mark.parametrize("readout", ["parity", "expectations"])
def test_shot_noise_is_close_to_that_of_the_real_shift_rule(readout):
    """The real rule draws whole bit strings, for each sample and each of the 33 circuits."""
    shots, repeats, generator = 500, 1000, np.random.default_rng(0)
    model, rows = built_in(readout=readout), random_rows(8)
    point, ansatz = model.initial_parameters(generator), real_amplitudes(4)
    bits = 1 - 2 * (np.arange(16)[:, None] >> np.arange(4) & 1)
    # The first class's logit minus the second's, for each bit string.
    margins = 8 * (bits.prod(axis=1) if readout == "parity" else bits[:, 0] - bits[:, 1])

    def measured(weights):
        chances = []
        for features in rows.features:
            circuit = circuit_of([("ry", [np.pi * x], [q]) for q, x in enumerate(features)], 4)
            chances.append(
                qiskit_state(circuit.compose(ansatz.assign_parameters(weights))).probabilities()
            )
        return generator.multinomial(shots, chances, (repeats, 8)) @ margins / shots

    residuals = 1 / (1 + np.exp(-measured(point))) - (rows.labels == 0)
    real = np.array(
        [
            (residuals * (measured(point + s) - measured(point - s))).mean(axis=1) / 2
            for s in np.pi / 2 * np.eye(16)
        ]
    ).T
    evaluator, processor = model.evaluator(rows), Processor(shots=shots)
    ours = np.array([evaluator.gradient(point, processor, generator).slope for _ in range(repeats)])
    error = np.sqrt((real.var(axis=0) + ours.var(axis=0)) / repeats)
    assert (abs(ours.mean(axis=0) - real.mean(axis=0)) < 4 * error).all()
    # The manual promises a factor of two. A ratio's own standard error is 2/√repeats, or 6%.
    ratios = ours.var(axis=0) / real.var(axis=0)
    assert (abs(np.log(ratios)) < np.log(2)).all()
    assert ratios.mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("processor", [Processor(shots=100), NOISY], ids=["shots", "noisy"])
def test_threads_change_no_bit(processor):
    def work(model, client):
        generator, evaluator = (
            np.random.default_rng(client),
            model.evaluator(random_rows(300, seed=client)),
        )
        point = model.initial_parameters(generator)
        for _ in range(10):
            batch = evaluator.batch(generator.integers(300, size=13))
            point = point - 0.01 * batch.gradient(point, processor, generator).slope
        return evaluator.probabilities(point, processor, generator)

    one, two = built_in(reps=60), built_in(reps=60)
    with ThreadPoolExecutor(4) as pool:
        side_by_side = list(pool.map(work, [one] * 8, range(8)))
    np.testing.assert_array_equal(side_by_side, [work(two, client) for client in range(8)])
