"""One classifier in several simulators: an RY for each feature, an ansatz, and the parity.

Each function takes samples and a `Case`. It gives a function from weights to the loss, or with
`gradient` to the loss followed by its derivatives. All work in double precision.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from learning.models.interface import IDEAL
from scenarios.schema.model import CircuitSpec

LOGIT_SCALE = 8


class Case(NamedTuple):
    """Qiskit's RealAmplitudes with a chain of CX, or with `is_ring` its circular EfficientSU2."""

    qubits: int
    layers: int
    samples: int
    is_ring: bool = False

    @property
    def axes(self):
        return ("ry", "rz") if self.is_ring else ("ry",)

    @property
    def shape(self):
        """Of the weights."""
        return self.layers, len(self.axes), self.qubits

    def rotations(self, angles):
        """One layer as (name, qubits, angle), from its `angles` by axis and qubit."""
        qubits = range(self.qubits)
        return [(axis, [q], angles[a][q]) for a, axis in enumerate(self.axes) for q in qubits]

    def encoding(self, angles):
        return [("ry", [qubit], angles[qubit]) for qubit in range(self.qubits)]

    def later_layers(self, table):
        chain = list(pairwise(range(self.qubits)))
        pairs = [(self.qubits - 1, 0), *chain] if self.is_ring else chain[::-1]
        entanglers = [("cx", pair, None) for pair in pairs]
        return [gate for angles in table for gate in entanglers + self.rotations(angles)]

    def ansatz(self, weights):
        table = weights.reshape(self.shape)
        return self.rotations(table[0]) + self.later_layers(table[1:])


def cross_entropy(parities, rows, xp=np):
    """From the mean of each sample's ±1 parity."""
    return xp.logaddexp(0, LOGIT_SCALE * xp.asarray(parities) * (2 * rows.labels - 1)).mean()


def with_slope(parities, slopes, rows):
    """The cross-entropy and its derivatives, from each sample's parity and its derivatives."""
    signs = LOGIT_SCALE * (2 * rows.labels - 1)
    by_parity = signs / (1 + np.exp(-signs * parities)) / len(rows)
    return cross_entropy(parities, rows), by_parity @ slopes


def qfedsim(rows, case, gradient=False, processor=IDEAL):
    ring = {"ansatz": "efficient_su2", "entanglement": "circular"} if case.is_ring else {}
    spec = CircuitSpec(qubits=case.qubits, reps=case.layers - 1, **ring)
    evaluator, generator = spec.build(spec.qubits, 2).evaluator(rows), np.random.default_rng(0)

    def both(weights):
        found = evaluator.gradient(weights, processor, generator)
        return found.loss, found.slope

    return both if gradient else lambda w: evaluator.losses(w[None], processor, generator)[0]


def _compiled(parity, inputs, rows, gradient):
    """By JAX, over all samples at once. `parity` takes one of `inputs` and the weights."""
    import jax

    def loss(weights, inputs):
        return cross_entropy(jax.vmap(parity, (0, None))(inputs, weights), rows, jax.numpy)

    compiled = jax.jit(jax.value_and_grad(loss) if gradient else loss)
    return lambda weights: jax.block_until_ready(compiled(weights, inputs))


def on_jax(rows, case, gradient, run, form):
    """From each sample's kept state, where `run(state, gates)` gives the state after some gates.

    `form` is `unrolled`, `scan`, or `scan, recomputed`, which stores one state a layer for the
    gradient.
    """
    import jax

    jax.config.update("jax_enable_x64", True)
    zero = jax.numpy.zeros(2**case.qubits, complex).at[0].set(1)
    states = jax.jit(jax.vmap(lambda x: run(zero, case.encoding(x))))(math.pi * rows.features)
    signs = np.where(np.bitwise_count(np.arange(2**case.qubits)) % 2, -1.0, 1.0)

    def layer(state, angles):
        return run(state, case.later_layers([angles])), None

    def parity(state, weights):
        if form == "unrolled":
            state = run(state, case.ansatz(weights))
        else:
            table = weights.reshape(case.shape)
            step = layer if form == "scan" else jax.checkpoint(layer)
            state, _ = jax.lax.scan(step, run(state, case.rotations(table[0])), table[1:])
        return (state.real**2 + state.imag**2) @ signs

    return _compiled(parity, states, rows, gradient)


def _tensorcircuit(case, gates, state=None):
    import tensorcircuit as tc

    tc.set_backend("jax")
    tc.set_dtype("complex128")
    circuit = tc.Circuit(case.qubits, inputs=state)
    for name, qubits, angle in gates:
        getattr(circuit, name)(*qubits, **({} if angle is None else {"theta": angle}))
    return circuit


def tensorcircuit(rows, case, gradient=False, form="unrolled"):
    def run(state, gates):
        return _tensorcircuit(case, gates, state).state()

    _tensorcircuit(case, [])  # It chooses JAX, which must come before any tracing.
    return on_jax(rows, case, gradient, run, form)


def tensorcircuit_network(rows, case, gradient=False, through_state=True):
    """The whole circuit from |0…0⟩ as one tensor network, which is narrow if it is shallow.

    It is contracted into the state first, or else together with its mirror image.
    """
    import jax

    def parity(angles, weights):
        circuit = _tensorcircuit(case, case.encoding(angles) + case.ansatz(weights))
        return circuit.expectation_ps(z=list(range(case.qubits)), reuse=through_state).real

    _tensorcircuit(case, [])
    return _compiled(parity, jax.numpy.asarray(math.pi * rows.features), rows, gradient)


def pennylane(rows, case, gradient=False, form="unrolled"):
    import pennylane as qml

    device = qml.device("default.qubit", wires=case.qubits)

    @qml.qnode(device, interface="jax", diff_method="backprop")
    def circuit(state, gates):
        qml.StatePrep(state, range(case.qubits))
        for name, wires, angle in gates:
            qml.CNOT(wires) if name == "cx" else getattr(qml, name.upper())(angle, wires)
        return qml.state()

    return on_jax(rows, case, gradient, circuit, form)


def lightning(rows, case, gradient=False):
    """PennyLane's C++ simulator and its adjoint method, from each sample's kept state.

    It is called directly, since a QNode's Python would take longer than the circuit.
    """
    from pennylane_lightning import lightning_qubit_ops as ops

    def listed(gates):
        names = {"ry": "RY", "rz": "RZ", "cx": "CNOT"}
        return [(names[name], list(on), [] if a is None else [a]) for name, on, a in gates]

    def apply(gates):
        for name, wires, angles in gates:
            getattr(work, name)(wires, False, angles)

    work, states = ops.StateVectorC128(case.qubits), np.empty((len(rows), 2**case.qubits), complex)
    for state, angles in zip(states, math.pi * rows.features, strict=True):
        work.resetStateVector()
        apply(listed(case.encoding(angles)))
        work.getState(state)
    factors = [ops.observables.NamedObsC128("PauliZ", [qubit]) for qubit in range(case.qubits)]
    parity, adjoint = (
        ops.observables.TensorProdObsC128(factors),
        ops.algorithms.AdjointJacobianC128(),
    )

    def loss(weights):
        gates, parities, slopes = listed(case.ansatz(weights)), [], []
        if gradient:
            names, wires, angles = zip(*gates, strict=True)
            nothing, matrices = [[]] * len(gates), [np.empty(0, complex)] * len(gates)
            tape = ops.algorithms.create_ops_listC128(
                names, angles, wires, [False] * len(gates), matrices, nothing, nothing
            )
        for state in states:
            work.updateData(state)
            apply(gates)
            parities.append(ops.MeasurementsC128(work).expval(parity))
            if gradient:
                slopes.append(adjoint(work, [parity], tape, list(range(len(weights)))))
        if gradient:
            return with_slope(np.array(parities), np.array(slopes), rows)
        return cross_entropy(parities, rows)

    return loss


def _qulacs_parity(qubits):
    from qulacs import Observable

    parity = Observable(qubits)
    parity.add_operator(1.0, " ".join(f"Z {qubit}" for qubit in range(qubits)))
    return parity


def _add_to_qulacs(circuit, gates, kind=""):
    """Its rotations turn backwards."""
    for name, qubits, angle in gates:
        if name == "cx":
            circuit.add_CNOT_gate(*qubits)
        else:
            getattr(circuit, f"add_{kind}{name.upper()}_gate")(*qubits, -angle)
    return circuit


def qulacs(rows, case, fused_qubits=None):
    """Each sample's encoded state is kept. The ansatz may be fused into blocks once per loss."""
    from qulacs import QuantumCircuit, QuantumState
    from qulacs.circuit import QuantumCircuitOptimizer

    qubits, parity = case.qubits, _qulacs_parity(case.qubits)
    states, work = [QuantumState(qubits) for _ in range(len(rows))], QuantumState(qubits)
    for state, angles in zip(states, math.pi * rows.features, strict=True):
        _add_to_qulacs(QuantumCircuit(qubits), case.encoding(angles)).update_quantum_state(state)

    def loss(weights):
        circuit, parities = _add_to_qulacs(QuantumCircuit(qubits), case.ansatz(weights)), []
        if fused_qubits:
            QuantumCircuitOptimizer().optimize(circuit, fused_qubits)
        for state in states:
            work.load(state)
            circuit.update_quantum_state(work)
            parities.append(parity.get_expectation_value(work))
        return cross_entropy(parities, rows)

    return loss


def qulacs_backprop(rows, case):
    """`backprop` starts from |0…0⟩, so the features are parameters too."""
    from qulacs import ParametricQuantumCircuit, QuantumState

    qubits, parity = case.qubits, _qulacs_parity(case.qubits)
    gates = case.encoding(np.zeros(qubits)) + case.ansatz(np.zeros(case.shape))
    circuit = _add_to_qulacs(ParametricQuantumCircuit(qubits), gates, "parametric_")
    work = QuantumState(qubits)

    def both(weights):
        parities, slopes = [], []
        for index, weight in enumerate(weights.tolist(), start=qubits):
            circuit.set_parameter(index, -weight)
        for features in rows.features.tolist():
            for index, feature in enumerate(features):
                circuit.set_parameter(index, -math.pi * feature)
            work.set_zero_state()
            circuit.update_quantum_state(work)
            parities.append(parity.get_expectation_value(work))
            slopes.append(circuit.backprop(parity)[qubits:])
        return with_slope(np.array(parities), -np.array(slopes), rows)

    return both


def qiskit_circuit(qubits, layers):
    from qiskit import QuantumCircuit
    from qiskit.circuit import ParameterVector
    from qiskit.circuit.library import real_amplitudes

    inputs, circuit = ParameterVector("x", qubits), QuantumCircuit(qubits)
    for qubit in range(qubits):
        circuit.ry(inputs[qubit], qubit)
    ansatz = real_amplitudes(qubits, reps=layers - 1)
    return circuit.compose(ansatz), list(inputs), list(ansatz.parameters)


def aer(rows, case, processor=IDEAL, **options):
    """One job, whose samples Aer binds itself."""
    from qiskit.quantum_info import Pauli
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel, depolarizing_error

    qubits = case.qubits
    circuit, inputs, parameters = qiskit_circuit(qubits, case.layers)
    circuit.save_expectation_value(Pauli("Z" * qubits), range(qubits))
    options["method"] = "statevector"
    if processor.has_gate_errors:
        noise = NoiseModel()
        noise.add_all_qubit_quantum_error(depolarizing_error(processor.one_qubit_error, 1), "ry")
        noise.add_all_qubit_quantum_error(depolarizing_error(processor.two_qubit_error, 2), "cx")
        options |= {"method": "density_matrix", "noise_model": noise}
    simulator = AerSimulator(max_parallel_threads=1, **options)
    encoded = dict(zip(inputs, (math.pi * rows.features.T).tolist(), strict=True))

    def loss(weights):
        values = {each: [w] * len(rows) for each, w in zip(parameters, weights, strict=True)}
        result = simulator.run(circuit, parameter_binds=[encoded | values], shots=1).result()
        return cross_entropy([each.data.expectation_value for each in result.results], rows)

    return loss


def sampler_qnn(rows, case):
    """On the library's own sampler in its exact mode."""
    from qiskit_machine_learning.neural_networks import SamplerQNN
    from qiskit_machine_learning.primitives import QMLSampler

    circuit, inputs, parameters = qiskit_circuit(case.qubits, case.layers)
    network = SamplerQNN(
        circuit=circuit,
        input_params=inputs,
        weight_params=parameters,
        interpret=lambda outcome: outcome.bit_count() % 2,
        output_shape=2,
        sampler=QMLSampler(shots=None),
    )
    angles = math.pi * rows.features
    return lambda weights: cross_entropy(network.forward(angles, weights) @ [1, -1], rows)
