"""Traced QNodes against PennyLane's own simulators and gradients."""

import json
import os
from importlib.util import find_spec

import numpy as np
import pytest

from learning import Processor, Rows, from_pennylane
from learning.models.circuit_model import CircuitModel
from learning.models.design import CircuitDesign
from learning.models.frameworks.circuit_function import CircuitFunction
from learning.models.interface import IDEAL
from learning.models.traced import read_traced, write_traced

if find_spec("pennylane") is None and not os.environ.get("CI"):
    pytest.skip("needs the pennylane extra", allow_module_level=True)

import pennylane as qml

WIRES = ["b", 0, "a"]
EMBEDDINGS = {
    "angle x": (3, lambda x: qml.AngleEmbedding(x, WIRES)),
    "angle y": (2, lambda x: qml.AngleEmbedding(x * np.pi, WIRES[:2], rotation="Y")),
    "iqp": (3, lambda x: qml.IQPEmbedding(x, WIRES, n_repeats=2)),
    "amplitude": (8, lambda x: qml.AmplitudeEmbedding(x, WIRES[::-1], normalize=True)),
    "formulas": (
        4,
        lambda x: [
            qml.RY(qml.math.arcsin(x[0]) + qml.math.tanh(x[3]), "a"),
            qml.RX(x[1] ** 2 - qml.math.sqrt(x[2]), 0),
            qml.CRY(-x[1] / 3, [0, "b"]),
        ],
    ),
}
ANSATZES = {
    "strongly": ((2, 3, 3), lambda w, x: qml.StronglyEntanglingLayers(w, WIRES)),
    "with cz": ((1, 3, 3), lambda w, x: qml.StronglyEntanglingLayers(w, WIRES, imprimitive=qml.CZ)),
    "basic": ((2, 3), lambda w, x: qml.BasicEntanglerLayers(w, WIRES, rotation=qml.RY)),
    "random": ((2, 5), lambda w, x: qml.RandomLayers(w, WIRES, seed=3)),
    "two-design": (
        (3, 2, 2),
        lambda w, x: qml.SimplifiedTwoDesign(w[0].flatten()[:3], w[1:], WIRES),
    ),
    "arbitrary": ((15,), lambda w, x: qml.ArbitraryUnitary(w, WIRES[1:])),
    "by hand": (
        (6,),
        lambda w, x: [
            qml.U3(*w[:3], wires="a"),
            qml.adjoint(qml.S)(0),
            qml.IsingXY(w[3], ["a", 0]),
            qml.ctrl(qml.Rot, control="a")(w[4], 0.3, 2 * w[0], wires="b"),
            qml.Toffoli(WIRES),
            qml.SingleExcitation(w[5], WIRES[:2]),
        ],
    ),
    "qaoa": ((2, 6), lambda w, x: qml.QAOAEmbedding(x[:2], w, WIRES)),
    "re-uploading": ((3, 3), lambda w, x: [qml.Rot(*(w[0] * x[1] + w[2]), q) for q in WIRES]),
}
MEASUREMENTS = {
    "each z": lambda: [qml.expval(qml.Z(wire)) for wire in WIRES],
    "one word": lambda: qml.expval(qml.X("a") @ qml.Y(0)),
    "sums": lambda: [
        qml.expval(0.5 * qml.Z(0) @ qml.X("b") - qml.Z(0) + 2 * qml.I(0)),
        qml.expval(qml.Hermitian(np.array([[1.0, 0], [0, 0]]), "a")),
    ],
    "some probs": lambda: qml.probs(wires=["a", "b"]),
    "all probs": lambda: qml.probs(),
}
CASES = [
    (embedding, ansatz, list(MEASUREMENTS)[(row + column) % len(MEASUREMENTS)])
    for row, embedding in enumerate(EMBEDDINGS)
    for column, ansatz in enumerate(ANSATZES)
    if embedding != "amplitude" or ansatz not in ("qaoa", "re-uploading")
]


def qnode_of(embedding, ansatz, measurement):
    @qml.qnode(qml.device("default.qubit", wires=WIRES))
    def circuit(inputs, weights):
        EMBEDDINGS[embedding][1](inputs)
        ANSATZES[ansatz][1](weights, inputs)
        return MEASUREMENTS[measurement]()

    return circuit


@pytest.mark.parametrize(("embedding", "ansatz", "measurement"), CASES)
def test_outputs_and_all_gradients_are_pennylanes(embedding, ansatz, measurement):
    generator = np.random.default_rng(CASES.index((embedding, ansatz, measurement)))
    qnode, shape = qnode_of(embedding, ansatz, measurement), ANSATZES[ansatz][0]
    traced = from_pennylane(qnode, {"weights": shape})
    assert traced.features == EMBEDDINGS[embedding][0]
    x, w = generator.uniform(0.1, 0.9, (2, traced.features)), generator.uniform(-3, 3, shape)
    factors = generator.normal(size=(2, len(traced.circuit.outputs)))

    def outputs(x, w):
        each = [qnode(sample, w) for sample in x]
        return qml.numpy.array(each).reshape(len(x), -1)

    by_x, by_w = qml.grad(lambda x, w: qml.math.sum(factors * outputs(x, w)))(
        qml.numpy.array(x), qml.numpy.array(w)
    )
    function = CircuitFunction(traced.circuit, moves_inputs=True)
    ours = function.outputs(x, w.ravel(), IDEAL, generator)
    np.testing.assert_allclose(ours, outputs(x, w), rtol=0, atol=1e-9)
    slopes = function.slopes(x, w.ravel(), factors, IDEAL, generator)
    np.testing.assert_allclose(slopes[0], by_x, rtol=0, atol=1e-9)
    np.testing.assert_allclose(slopes[1], by_w.ravel(), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("measurement", "classes", "scale", "votes"),
    [
        ("each z", 3, 2.0, lambda out: qml.math.exp(2 * qml.math.stack(out))),
        ("one word", 2, 1.0, lambda out: qml.math.exp(out * np.array([0, 1]))),
        ("some probs", 3, None, lambda out: out[:3]),
    ],
)
def test_the_classifiers_loss_and_gradient_are_pennylanes(measurement, classes, scale, votes):
    generator, qnode = np.random.default_rng(1), qnode_of("iqp", "strongly", measurement)
    traced = from_pennylane(qnode, {"weights": (2, 3, 3)})
    rows = Rows(features=generator.random((3, 3)), labels=np.arange(3) % classes)

    def loss(weights):
        each = [votes(qnode(np.pi * sample, weights)) for sample in rows.features]
        right = [
            odds[label] / qml.math.sum(odds) for odds, label in zip(each, rows.labels, strict=True)
        ]
        return -sum(map(qml.math.log, right)) / 3

    design = CircuitDesign(
        classifier=traced.circuit.classifier, readout=traced.circuit.readout(classes, scale)
    )
    point = generator.normal(size=18)
    gradient = CircuitModel(design).evaluator(rows).gradient(point, IDEAL, generator)
    weights = qml.numpy.array(traced.weights(point)["weights"])
    assert gradient.loss == pytest.approx(loss(weights), abs=1e-9)
    np.testing.assert_allclose(gradient.slope, qml.grad(loss)(weights).ravel(), rtol=0, atol=1e-9)


def test_errors_are_those_of_pennylanes_channels():
    def gates(inputs, weights, error=0.0, misread=0.0):
        for turn in (lambda: qml.RX(inputs[0], 0), lambda: qml.Rot(*weights, 0)):
            turn()
            if error:  # PennyLane's strength is that of a Pauli error, not of full mixing.
                qml.DepolarizingChannel(0.75 * error, 0)
        if misread:
            qml.BitFlip(misread, 0)
        return qml.probs(0)

    traced = from_pennylane(qml.QNode(gates, qml.device("default.qubit")), {"weights": 3})
    noisy = qml.QNode(gates, qml.device("default.mixed", wires=1))
    x, w = qml.numpy.array([0.4]), qml.numpy.array([0.3, 1.1, -0.7])
    on = Processor(one_qubit_error=0.1, readout_error=0.05), np.random.default_rng(0)
    function, given = CircuitFunction(traced.circuit, True), (x.numpy()[None], w.numpy())
    np.testing.assert_allclose(function.outputs(*given, *on)[0], noisy(x, w, 0.1, 0.05), atol=1e-9)
    by_x, by_w = function.slopes(*given, np.array([[0.0, 1.0]]), *on)
    expected = qml.grad(lambda x, w: noisy(x, w, 0.1, 0.05)[1])(x, w)
    np.testing.assert_allclose(np.append(by_x, by_w), np.concatenate(expected), atol=1e-9)


def with_step(step, returned=lambda: qml.expval(qml.Z(0))):
    @qml.qnode(qml.device("default.qubit", wires=2))
    def circuit(inputs, weights):
        qml.AngleEmbedding(inputs, [0, 1])
        qml.RY(weights[0], 0)
        step(inputs, weights)
        return returned()

    return circuit


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (lambda x, w: qml.AmplitudeDamping(0.1, 0), "AmplitudeDamping: noise belongs"),
        (lambda x, w: qml.measure(0), "MidMeasure"),
        (lambda x, w: qml.BasisEmbedding(x, [0, 1]), "BasisEmbedding"),
        (lambda x, w: qml.AmplitudeEmbedding(x, 0, normalize=True), "AmplitudeEmbedding: it must"),
        (lambda x, w: qml.SpecialUnitary(w, 0), "SpecialUnitary"),
        (lambda x, w: qml.X(0) if x[0] > 0.5 else None, r"line \d+ .*x\[0\] > 0.5"),
    ],
)
def test_what_cannot_be_traced_is_named(step, named):
    with pytest.raises(ValueError, match=f"cannot trace {named}"):
        from_pennylane(with_step(step), {"weights": 3})


@pytest.mark.parametrize(
    ("returned", "problem"),
    [
        (lambda: qml.var(qml.Z(0)), "cannot trace var"),
        (qml.state, "cannot trace state"),
        (lambda: [qml.expval(qml.Z(0)), qml.expval(qml.X(0))], "more than one basis"),
    ],
)
def test_other_measurements_are_refused(returned, problem):
    with pytest.raises(ValueError, match=problem):
        from_pennylane(with_step(lambda x, w: None, returned), {"weights": 3})


def test_a_qnode_that_changes_between_calls_is_refused():
    turns = iter(range(10**6))
    with pytest.raises(ValueError, match="another circuit at each call"):
        from_pennylane(with_step(lambda x, w: qml.RY(next(turns), 0)), {"weights": 3})


def test_weights_keep_their_names_and_shapes_and_a_batched_qnode_is_traced():
    @qml.transforms.cancel_inverses
    @qml.qnode(qml.device("reference.qubit", wires=2))
    def circuit(bias, x, table):
        qml.RY(x[:, 0] + bias, 0)
        qml.H(1), qml.H(1)
        qml.CRX(table[1, 0] * x[:, 2], [0, 1])
        return qml.expval(qml.Z(1))

    traced = from_pennylane(circuit, {"table": (2, 1), "bias": 1})
    assert (traced.features, len(traced.circuit.classifier.gates)) == (3, 2)
    x, point = np.array([[0.2, 0.5, 0.9]]), np.array([0.0, 1.3, 0.4])
    ours = CircuitFunction(traced.circuit, False).outputs(x, point, IDEAL, None)
    assert ours.item() == pytest.approx(circuit(x=x, **traced.weights(point)).item(), abs=1e-9)
    with pytest.raises(ValueError, match="it leaves bias, x"):
        from_pennylane(circuit, {"table": (2, 1)})


@pytest.mark.parametrize(
    "gate", [["cx", [0, 0], []], ["rx", [0], [["input", 9]]], ["eval", [0], []], ["rx", [0], ["a"]]]
)
def test_a_stored_model_reads_back_and_an_edited_one_is_refused(gate, tmp_path):
    traced = from_pennylane(qnode_of("formulas", "by hand", "sums"), {"weights": 6})
    write_traced(traced, path := tmp_path / "qnode.json")
    assert read_traced(path) == traced
    stored = json.loads(path.read_text())
    stored["circuit"]["classifier"]["gates"][0] = gate
    path.write_text(json.dumps(stored))
    with pytest.raises(ValueError, match="is not a traced model"):
        read_traced(path)
