import itertools

import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes
from scipy.special import softmax
from sklearn.metrics import log_loss

from learning.models.backends.losses import class_probabilities
from learning.models.interface import IDEAL, Processor
from tests.learning.models.examples import (
    built_in,
    outcome_probabilities,
    qiskit_outcomes,
    random_rows,
)
from tests.learning.models.test_backends import angle_map, library_circuit

WEIGHTS = np.random.default_rng(5).uniform(-3, 3, 16)


def probabilities(model, rows, processor=IDEAL, seed=0):
    return model.evaluator(rows).probabilities(WEIGHTS, processor, np.random.default_rng(seed))


def exact(model, rows, groups):
    return qiskit_outcomes(
        library_circuit("angle", "real_amplitudes", 4), np.pi * rows.features, WEIGHTS, groups
    )


def test_the_default_logit_is_eight_times_the_mean_parity():
    model, rows = built_in(), random_rows(6)
    even, odd = exact(model, rows, [(0, 1, 2, 3)]).T
    first, second = probabilities(model, rows).T
    np.testing.assert_allclose(np.log(first / second), 8 * (even - odd), atol=1e-9)


@pytest.mark.parametrize(
    ("readout", "groups"),
    [("parity", [(0, 2), (1, 3)]), ({"kind": "qubit", "index": 1}, [(1,), (2,)])],
)
def test_three_classes_take_the_first_three_of_four_outcomes(readout, groups):
    rows = random_rows(6, classes=3)
    logit = built_in(3, readout=readout, output={"scale": 5.0})
    plain = built_in(3, readout=readout, output="probability")
    votes = exact(logit, rows, groups)[:, :3]
    np.testing.assert_allclose(probabilities(logit, rows), softmax(5 * votes, axis=1))
    np.testing.assert_allclose(probabilities(plain, rows), votes / votes.sum(1, keepdims=True))


@pytest.mark.parametrize("classes", [2, 3, 10])
@pytest.mark.parametrize("processor", [IDEAL, Processor(two_qubit_error=0.1, readout_error=0.1)])
def test_each_points_loss_is_its_cross_entropy(classes, processor):
    rows, generator = random_rows(30, classes=classes), np.random.default_rng(0)
    evaluator, points = built_in(classes).evaluator(rows), generator.uniform(-3, 3, (3, 16))
    expected = [
        log_loss(
            rows.labels, evaluator.probabilities(p, processor, generator), labels=range(classes)
        )
        for p in points
    ]
    np.testing.assert_allclose(evaluator.losses(points, processor, generator), expected)


def test_the_wrong_label_loss_is_the_mean_probability_of_the_other_class():
    model, rows = built_in(output="probability", loss="wrong_label"), random_rows(6)
    wrong = exact(model, rows, [(0, 1, 2, 3)])[range(6), 1 - rows.labels]
    assert model.evaluator(rows).losses(WEIGHTS[None], IDEAL, None) == pytest.approx(wrong.mean())


def test_without_a_linear_layer_each_class_takes_one_qubits_expectation():
    model, rows = built_in(3, readout="expectations"), random_rows(6, classes=3)
    means = np.column_stack([exact(model, rows, [(qubit,)]) @ [1, -1] for qubit in range(3)])
    np.testing.assert_allclose(probabilities(model, rows), softmax(8 * means, axis=1))
    with pytest.raises(ValueError, match="5 classes need a qubit each"):
        built_in(5, readout="expectations")


def test_readout_error_flips_each_qubit_on_its_own():
    model, rows = built_in(4, qubits=3, reps=1, output="probability"), random_rows(2, 3)
    circuit, weights = (
        angle_map(3).compose(real_amplitudes(3, reps=1, parameter_prefix="w")),
        WEIGHTS[:6],
    )
    basis = qiskit_outcomes(circuit, np.pi * rows.features, weights, [(0,), (1,), (2,)])
    misread = np.zeros_like(basis)
    for true, seen in itertools.product(range(8), repeat=2):
        flips = (true ^ seen).bit_count()
        misread[:, seen] += basis[:, true] * 0.1**flips * 0.9 ** (3 - flips)
    np.testing.assert_allclose(
        model.evaluator(rows).probabilities(
            weights, Processor(readout_error=0.1), np.random.default_rng(0)
        ),
        [outcome_probabilities(row, [(0, 2), (1,)]) for row in misread],
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_shots_have_the_binomial_mean_and_variance(classes):
    model, repeats, shots = built_in(classes, output="probability"), 4000, 200
    one = model.evaluator(random_rows(1))
    chances = probabilities(model, one.rows)[0]
    seen = probabilities(model, one.batch(np.zeros(repeats, int)).rows, Processor(shots=shots))
    variance = chances * (1 - chances) / shots
    assert (abs(seen.mean(axis=0) - chances) < 4 * np.sqrt(variance / repeats)).all()
    np.testing.assert_allclose(seen.var(axis=0), variance, rtol=4 * np.sqrt(2 / repeats))


@pytest.mark.parametrize("backend", ["fast", "aer"])
def test_two_evaluations_differ_and_two_runs_do_not(backend):
    def run():
        evaluator = built_in(backend=backend).evaluator(random_rows(10))
        generator, twice = np.random.default_rng(7), np.array([WEIGHTS, WEIGHTS])
        return [*(evaluator.losses(twice, Processor(shots=100), generator) for _ in range(2))]

    assert len(np.unique(run())) == 4
    np.testing.assert_array_equal(run(), run())


def test_a_single_shot_gives_a_finite_loss_on_three_classes():
    evaluator = built_in(3, output="probability").evaluator(random_rows(200, classes=3))
    losses = evaluator.losses(WEIGHTS[None], Processor(shots=1), np.random.default_rng(0))
    assert np.isfinite(losses).all()


def test_too_many_classes_for_the_qubits_are_refused():
    with pytest.raises(ValueError, match=r"10 classes need 4 or more qubits.*the circuit has 3"):
        built_in(10, qubits=3)
    with pytest.raises(ValueError, match="from qubit 3 up there are 1"):
        built_in(3, readout={"kind": "qubit", "index": 3})


def test_class_probabilities_are_the_softmax_to_the_last_digits():
    votes = np.random.default_rng(0).normal(size=(3, 1001)) * np.geomspace(1e-3, 90, 1001)
    found = class_probabilities(votes, np.eye(3, 4), True)
    np.testing.assert_allclose(found, softmax(votes, axis=0).T, rtol=2e-15)
    votes[1, 0] = np.nan
    assert np.isnan(class_probabilities(votes, np.eye(3, 4), True)[0]).all()
