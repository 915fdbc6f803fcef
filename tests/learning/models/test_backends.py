import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector, library
from qiskit.quantum_info import DensityMatrix, Statevector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from learning.models.backends.matrix_product import MatrixProductSimulator
from learning.models.interface import IDEAL, Processor
from learning.models.preparation import amplitudes, preparation_angles
from learning.models.qiskit_circuits import classifier_circuit, preparation_circuit
from tests.learning.models.examples import (
    GATES,
    bound_circuits,
    built_in,
    outcome_probabilities,
    qiskit_outcomes,
    qiskit_state,
    random_classifier,
    random_rows,
    reading,
)

NOISY = Processor(one_qubit_error=0.013, two_qubit_error=0.07)
SEEDS = st.integers(0, 2**32)
PROPERTY = settings(derandomize=True, database=None, deadline=None, max_examples=20)


def outcomes(model, rows, weights, processor=IDEAL):
    return model.evaluator(rows).probabilities(weights, processor, np.random.default_rng(0))


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


def angle_map(qubits):
    circuit = QuantumCircuit(qubits)
    for qubit, feature in enumerate(ParameterVector("x", qubits)):
        circuit.ry(feature, qubit)
    return circuit


MAPS = {"angle": angle_map, "z": library.z_feature_map, "zz": library.zz_feature_map}
READOUTS = [("parity", (0, 1, 2)), ("qubit", (0,)), ({"kind": "qubit", "index": 2}, (2,))]


def library_circuit(feature_map, ansatz, qubits=3):
    return MAPS[feature_map](qubits).compose(getattr(library, ansatz)(qubits, parameter_prefix="w"))


@pytest.mark.parametrize("feature_map", MAPS)
@pytest.mark.parametrize("ansatz", ["real_amplitudes", "efficient_su2"])
@pytest.mark.parametrize(("readout", "qubits"), READOUTS)
@pytest.mark.parametrize("backend", ["fast", "aer"])
def test_built_in_models_match_qiskit(feature_map, ansatz, readout, qubits, backend):
    model = built_in(
        qubits=3,
        feature_map=feature_map,
        ansatz=ansatz,
        readout=readout,
        output="probability",
        backend=backend,
    )
    rows, weights = random_rows(3, 3), model.initial_parameters(np.random.default_rng(1))
    circuit = library_circuit(feature_map, ansatz)
    assert_same(
        outcomes(model, rows, weights),
        qiskit_outcomes(circuit, np.pi * rows.features, weights, [qubits]),
    )


@pytest.mark.parametrize("feature_map", MAPS)
@pytest.mark.parametrize("ansatz", ["real_amplitudes", "efficient_su2"])
@pytest.mark.parametrize(("readout", "qubits"), READOUTS)
def test_gate_noise_matches_an_aer_noise_model(feature_map, ansatz, readout, qubits):
    model = built_in(
        qubits=3, feature_map=feature_map, ansatz=ansatz, readout=readout, output="probability"
    )
    rows, weights = random_rows(2, 3), model.initial_parameters(np.random.default_rng(2))
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.013, 1), ["h", "p", "ry", "rz"])
    noise.add_all_qubit_quantum_error(depolarizing_error(0.07, 2), ["cx"])
    circuit = library_circuit(feature_map, ansatz)
    circuit.save_probabilities()
    simulator = AerSimulator(method="density_matrix", noise_model=noise)
    result = simulator.run(bound_circuits(circuit, np.pi * rows.features, weights)).result()
    expected = [outcome_probabilities(result.data(i)["probabilities"], [qubits]) for i in range(2)]
    assert_same(outcomes(model, rows, weights, NOISY), expected)


@pytest.mark.parametrize("name", GATES)
def test_every_standard_gate_matches_qiskit(name):
    x, w = ParameterVector("x", 4), ParameterVector("w", 12)
    gate, circuit = GATES[name], QuantumCircuit(4)
    for qubit in range(4):
        circuit.u(x[qubit], 0.3 + qubit, 0.5, qubit)
    circuit.append(gate.base_class(*w[8:][: len(gate.params)]), [2, 0, 3, 1][: gate.num_qubits])
    for qubit in range(4):
        circuit.u(w[qubit], 0.2, w[4 + qubit], qubit)
    groups = [(0,), (1,), (2,), (3,)]
    model, rows = reading(circuit, *groups), random_rows(2)
    weights = model.initial_parameters(np.random.default_rng(3))
    expected = qiskit_outcomes(circuit, np.pi * rows.features, weights, groups)
    assert_same(outcomes(model, rows, weights), expected)
    assert_same(outcomes(model, rows, weights, Processor(one_qubit_error=1e-14)), expected)
    assert_same(outcomes(reading(circuit, *groups, backend="aer"), rows, weights), expected)


@PROPERTY
@given(seed=SEEDS, qubits=st.integers(1, 5))
def test_random_circuits_match_qiskit(seed, qubits):
    generator = np.random.default_rng(seed)
    circuit = random_classifier(generator, qubits)
    groups = [(int(generator.integers(qubits)),)]
    model, rows = reading(circuit, *groups), random_rows(3, 2, seed=seed)
    weights = model.initial_parameters(generator)
    assert_same(
        outcomes(model, rows, weights),
        qiskit_outcomes(circuit, np.pi * rows.features, weights, groups),
    )


@PROPERTY
@given(seed=SEEDS, qubits=st.integers(2, 4))
def test_random_noisy_circuits_match_qiskits_density_matrix(seed, qubits):
    generator = np.random.default_rng(seed)
    circuit = random_classifier(generator, qubits, most_qubits_per_gate=2)
    first, *others = generator.permutation(qubits).tolist()
    fast, aer = (reading(circuit, (first,), tuple(others), backend=b) for b in ("fast", "aer"))
    rows, weights = random_rows(3, 2, seed=seed), fast.initial_parameters(generator)
    states = (
        qiskit_state(c, NOISY) for c in bound_circuits(circuit, np.pi * rows.features, weights)
    )
    expected = [outcome_probabilities(s.probabilities(), [(first,), others]) for s in states]
    assert_same(outcomes(fast, rows, weights, NOISY), expected)
    assert_same(outcomes(aer, rows, weights, NOISY), expected)


@pytest.mark.parametrize("entanglement", ["reverse_linear", "circular"])
def test_wide_circuits_match_qiskit_across_tiles_of_samples(entanglement):
    readout = {"kind": "qubit", "index": 7}
    model = built_in(qubits=12, entanglement=entanglement, readout=readout, output="probability")
    assert isinstance(model.simulator(IDEAL), MatrixProductSimulator) == (
        entanglement != "circular"
    )
    rows, weights = random_rows(35, 12), model.initial_parameters(np.random.default_rng(4))
    ansatz = library.real_amplitudes(12, entanglement, parameter_prefix="w")
    circuit, some = angle_map(12).compose(ansatz), [0, 15, 16, 34]
    assert_same(
        outcomes(model, rows, weights)[some],
        qiskit_outcomes(circuit, np.pi * rows.features[some], weights, [(7,)]),
    )


@pytest.mark.parametrize("backend", ["fast", "aer"])
def test_one_noisy_qubit_follows_the_closed_form(backend):
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("x"), 0)
    circuit.ry(Parameter("w"), 0)
    rows, processor = random_rows(5, 1), Processor(one_qubit_error=0.1, readout_error=0.05)
    mean_z = 0.9**2 * (1 - 2 * 0.05) * np.cos(np.pi * rows.features[:, 0] + 0.4)
    seen = outcomes(reading(circuit, (0,), backend=backend), rows, np.array([0.4]), processor)
    assert_same(seen[:, 0], (1 + mean_z) / 2)


@pytest.mark.parametrize("twist", ["reloads inputs", "scales an input", "squares", "resets"])
@pytest.mark.parametrize("backend", ["fast", "aer"])
def test_features_after_weights_formulas_and_resets_match_qiskit(twist, backend):
    x, w = ParameterVector("x", 1), ParameterVector("w", 2)
    circuit = QuantumCircuit(2)
    circuit.ry(x[0], 0)
    circuit.rx(w[0], 0)
    circuit.cry(w[1], 0, 1)
    if twist == "resets":
        circuit.reset(0)
    else:
        angles = {"reloads inputs": x[0], "scales an input": x[0] * w[0], "squares": w[0] * w[0]}
        circuit.ry(angles[twist], 0)
    circuit.cx(0, 1)
    model, rows, weights = (
        reading(circuit, (1,), backend=backend),
        random_rows(3, 1),
        np.array([0.5, 1.3]),
    )
    states = map(DensityMatrix, bound_circuits(circuit, np.pi * rows.features, weights))
    assert_same(outcomes(model, rows, weights), [state.probabilities([1]) for state in states])


@pytest.mark.parametrize("entanglement", ["reverse_linear", "linear", "circular", "full"])
@pytest.mark.parametrize("ansatz", ["real_amplitudes", "efficient_su2"])
@pytest.mark.parametrize("qubits", [2, 4])
def test_an_ansatz_is_qiskits_gate_for_gate(qubits, ansatz, entanglement):
    ours = built_in(qubits=qubits, ansatz=ansatz, entanglement=entanglement).design.classifier
    theirs = getattr(library, ansatz)(qubits, entanglement=entanglement, parameter_prefix="w")
    circuit = angle_map(qubits).compose(theirs)
    assert ours == classifier_circuit(circuit)
    assert ours.depth == circuit.depth()


def test_reuploading_puts_the_features_before_every_layer():
    x, w, circuit = ParameterVector("x", 2), iter(ParameterVector("w", 6)), QuantumCircuit(2)
    for layer in range(3):
        if layer:
            circuit.cx(0, 1)
        for qubit, angle in [*enumerate(x), (0, next(w)), (1, next(w))]:
            circuit.ry(angle, qubit)
    model = built_in(qubits=2, reps=2, feature_map={"reupload": True})
    assert model.design.classifier == classifier_circuit(circuit)


@pytest.mark.parametrize("qubits", [1, 2, 5])
def test_the_preparation_makes_any_real_state_in_the_stated_time(qubits):
    features = np.random.default_rng(qubits).normal(size=(3, 2**qubits - (qubits > 1)))
    features[1, : 2**qubits // 2], features[2] = 0, 0
    states, (circuit, _) = amplitudes(features, 2**qubits), preparation_circuit(qubits)
    assert_same(states[0, : features.shape[1]], features[0] / np.linalg.norm(features[0]))
    assert_same(states[2], np.eye(2**qubits)[0])
    for state, angles in zip(states, preparation_angles(states), strict=True):
        assert_same(Statevector(circuit.assign_parameters(angles)).data, state)
    depth = built_in(qubits=qubits, feature_map="amplitude").design.classifier.depth
    assert depth == len(circuit) + library.real_amplitudes(qubits).depth()


@pytest.mark.parametrize("ansatz", ["real_amplitudes", "efficient_su2"])
def test_many_samples_through_one_matrix_match_qiskit(ansatz):
    model = built_in(feature_map="amplitude", ansatz=ansatz, reps=50, output="probability")
    rows, weights = random_rows(400, 16), model.initial_parameters(np.random.default_rng(0))
    assert model.simulator(IDEAL).fewest_for_matrix < 400
    circuit = getattr(library, ansatz)(4, reps=50).assign_parameters(weights)
    states = (Statevector(x / np.linalg.norm(x)).evolve(circuit) for x in rows.features[-2:])
    expected = [outcome_probabilities(s.probabilities(), [range(4)]) for s in states]
    assert_same(outcomes(model, rows, weights)[-2:], expected)


def test_an_angle_that_is_not_real_is_refused():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("x").arccos(), 0)
    circuit.ry(Parameter("w"), 0)
    with pytest.raises(ValueError, match=r"not a real number over the whole `feature_range`"):
        outcomes(reading(circuit, (0,)), random_rows(20, 1), np.zeros(1))
