"""A circuit file gives the circuit that Qiskit wrote, or a message with the cause."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.circuit import ParameterVector, library
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector, random_clifford

from scenarios.older_runs import was_misread_in_format_1
from scenarios.schema.model import CircuitSpec
from tests.learning.models.examples import random_rows
from tests.learning.models.test_own_circuits import own_model, probabilities, save

HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\ninput float x0;\ninput float w0;\nqubit[2] q;\n'
ROWS = random_rows(3, 1)


def from_text(tmp_path, text):
    (tmp_path / "own.qasm").write_text(text, encoding="utf-8")
    return own_model(tmp_path / "own.qasm", readout="qubit")


def assert_reads_like(path, circuit):
    """Each qubit of the file's model against `Statevector`. The weights sort before x."""
    inputs = sum(each.name.startswith("x") for each in circuit.parameters)
    rows = random_rows(2, inputs)
    weights = np.random.default_rng(0).uniform(-3, 3, circuit.num_parameters - inputs)
    states = [Statevector(circuit.assign_parameters([*weights, *row])) for row in rows.features]
    for qubit in range(circuit.num_qubits):
        model = own_model(path, feature_range=1.0, readout={"kind": "qubit", "index": qubit})
        expected = [state.probabilities([qubit]) for state in states]
        np.testing.assert_allclose(probabilities(model, rows, weights), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("gates", "angle"),
    [
        ("gate turn(theta, phi) r { ry(theta) r; rz(phi) r; } turn(x0, w0) q[0];", lambda x, w: x),
        ("gate g(b, unused, a) r { ry(b - 2 * a) r; } g(x0, 5, w0) q[0];", lambda x, w: x - 2 * w),
        (
            "gate g(x0, w0) r { ry(x0 + 1) r; ry(-w0 * w0) r; } gate f(w0, x0) r { g(w0, x0) r; }"
            "f(x0, w0) q[0];",
            lambda x, w: x + 1 - w * w,
        ),
        ("ry(x0**2) q[0]; ry(atan(w0)) q[0];", lambda x, w: x**2 + np.arctan(w)),
        ("ry(-x0**2 + sqrt(2) * arccos(w0)) q[0];", lambda x, w: -(x**2) + 2**0.5 * np.arccos(w)),
    ],
    ids=["by position", "unused", "nested", "power", "functions"],
)
def test_gate_arguments_bind_by_position_and_may_be_formulas(tmp_path, gates, angle):
    seen = probabilities(from_text(tmp_path, HEAD + gates), ROWS, np.array([0.3]))
    np.testing.assert_allclose(seen[:, 1], np.sin(angle(np.pi * ROWS.features[:, 0], 0.3) / 2) ** 2)


@pytest.mark.parametrize(("arguments", "was_misread"), [("a, b", False), ("b, a", True)])
def test_format_1_misread_only_arguments_that_are_out_of_order(tmp_path, arguments, was_misread):
    from_text(tmp_path, HEAD + f"gate g({arguments}) r {{ ry(a) r; rz(b) r; }} g(x0, w0) q[0];")
    assert was_misread_in_format_1(tmp_path / "own.qasm") == was_misread


@pytest.mark.parametrize("own", ["", "gate ry(a) r { U(a, 0, 0) r; }"])
def test_a_file_without_an_include_knows_the_standard_gates(tmp_path, own):
    text = (
        HEAD.replace('include "stdgates.inc";', own) + "ry(x0) q[1]; cnot q[1], q[0]; ry(w0) q[1];"
    )
    seen = probabilities(from_text(tmp_path, text), ROWS, np.array([0.3]))
    np.testing.assert_allclose(seen[:, 1], np.sin(np.pi * ROWS.features[:, 0] / 2) ** 2)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[1];', "OpenQASM 2.*qasm3.dumps.*QPY"),
        (HEAD + "ry(x0) q[0];\nzz(w0) q;", "'zz' is not defined.*as QPY"),
        (HEAD + "ry(x0 * (1/2)) q[0];", r"write 1\.0/2"),
        (HEAD + "ry(x0 * ((1+2)/2)) q[0];", r"write 3\.0/2"),
        (HEAD + "ry(x0 q[0];", "line 6"),
        (HEAD.replace("qubit[2] q;", "ry(x0) $3; ry(w0) $3;"), "physical qubits.*as QPY"),
        (HEAD.replace("qubit[2] q;", "ry(x0) $3000000000;"), "must be below 2,000"),
    ],
    ids=["version 2", "unknown gate", "rounded", "rounded sum", "syntax", "no layout", "huge"],
)
def test_what_cannot_be_read_is_refused_with_the_next_step(tmp_path, text, complaint):
    with pytest.raises(ValueError, match=complaint):
        from_text(tmp_path, text)


W = {"parameter_prefix": "w"}
LIBRARY = {
    "ZZFeatureMap": lambda: (library.ZZFeatureMap(2), library.RealAmplitudes(2, reps=1, **W)),
    "EfficientSU2": lambda: (library.ZFeatureMap(2), library.EfficientSU2(2, reps=2, **W)),
    "pauli_feature_map": lambda: (
        library.pauli_feature_map(2, reps=1, paulis=["Y", "XZ"]),
        library.excitation_preserving(2, reps=1, mode="fsim", **W),
    ),
    "n_local": lambda: (
        library.z_feature_map(3, reps=1, data_map_func=lambda x: x[0] ** 2),
        library.n_local(3, "u", ["crx", "rzz"], "linear", reps=1, **W).to_gate(),
    ),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("suffix", [".qasm", ".qpy"])
@pytest.mark.parametrize("name", LIBRARY)
def test_qiskits_exports_of_its_library_match_statevector(tmp_path, name, suffix):
    feature_map, ansatz = LIBRARY[name]()
    circuit = QuantumCircuit(feature_map.num_qubits).compose(feature_map).compose(ansatz)
    assert_reads_like(save(circuit, tmp_path / f"own{suffix}"), circuit)


def test_gates_controlled_on_zero_and_formulas_survive_qpy(tmp_path):
    x, w, circuit = ParameterVector("x", 2), ParameterVector("w", 2), QuantumCircuit(2)
    circuit.ry(abs(x[0] - 0.5) / (1 + x[1]) ** 1.5 - (-x[1]) ** 2, 0)
    circuit.cry(2 ** w[0] - (w[1] - w[0].exp().log()), 0, 1, ctrl_state=0)
    circuit.cx(1, 0, ctrl_state=0)
    assert_reads_like(save(circuit, tmp_path / "own.qpy"), circuit)


def test_cliffords_permutations_and_boxes_are_read(tmp_path):
    plain = library.z_feature_map(3, reps=1)
    plain.append(random_clifford(2, seed=1), [2, 0])
    plain.append(library.PermutationGate([1, 2, 0]), [1, 0, 2])
    boxed, ansatz = plain.copy(), library.real_amplitudes(2, reps=1, **W)
    boxed.box(ansatz, [2, 1], [])
    assert_reads_like(save(boxed, tmp_path / "own.qpy"), plain.compose(ansatz, [2, 1]))


def test_a_circuit_given_as_a_part_is_refused_with_the_way_to_give_it():
    with pytest.raises(ValueError, match=r"feature_map\.compose\(ansatz\)"):
        CircuitSpec(feature_map=library.z_feature_map(2))


@pytest.mark.parametrize("suffix", [".qpy", ".qasm"])
def test_a_transpiled_circuit_is_read_where_its_layout_says(tmp_path, suffix):
    circuit = library.z_feature_map(3, reps=1).compose(library.real_amplitudes(3, reps=1, **W))
    line = [pair for q in range(29) for pair in ([q, q + 1], [q + 1, q])]
    measured = circuit.measure_all(inplace=False) if suffix == ".qasm" else circuit
    device = GenericBackendV2(
        30 if suffix == ".qasm" else 7, coupling_map=line[: 58 if suffix == ".qasm" else 12]
    )
    routed = transpile(measured, device, initial_layout=[5, 1, 3], seed_transpiler=1)
    assert routed.layout.final_index_layout() != [5, 1, 3]
    assert "$" in qasm3.dumps(routed)
    path = save(routed, tmp_path / f"own{suffix}")
    assert_reads_like(path, circuit)
    assert was_misread_in_format_1(path)
    # The parity is that of the three logical qubits, and of no qubit that a route passes through.
    rows, weights = random_rows(2, 3), np.linspace(-2, 2, 6)
    plain = own_model(save(circuit, tmp_path / "plain.qpy"))
    np.testing.assert_allclose(*(probabilities(m, rows, weights) for m in (own_model(path), plain)))
