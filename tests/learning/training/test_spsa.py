import math
from dataclasses import replace

import numpy as np
import pytest

from learning.data.rows import Rows
from learning.geometry import Torus
from learning.models.interface import IDEAL, Processor
from learning.training.trainers import Spsa
from tests.learning.models.examples import random_rows
from tests.learning.training.problems import bowls, circuit_problem, train


def test_in_one_dimension_it_is_gradient_descent():
    result = train(Spsa(steps=3, learning_rate=0.5, perturbation=0.1), bowls(1.0))
    assert result.parameters == pytest.approx([1 - 0.5**3])
    # The last step's points lie at 0.75 ± 0.1.
    assert result.loss == pytest.approx((0.35**2 + 0.15**2) / 4)
    assert result.circuits == 3 * 2 * 10


def test_its_mean_step_is_the_gradient():
    start, trainer, repeats = np.array([1.0, -2.0, 0.5]), Spsa(steps=1, learning_rate=1.0), 2000
    ends = [train(trainer, bowls(0.0), start, seed).parameters for seed in range(repeats)]
    # Each component's variance is the sum of the other components' squares.
    errors = np.sqrt((start.dot(start) - start**2) / repeats)
    assert (abs(np.mean(ends, axis=0)) < 4 * errors).all()


def test_the_proximal_term_stops_at_the_weighted_mean():
    result = train(Spsa(steps=200, learning_rate=0.1, mu=3.0), bowls(2.0), start=[-2.0])
    assert result.parameters == pytest.approx([(2 - 3 * 2) / (1 + 3)])


def test_the_proximal_term_is_measured_on_the_torus():
    problem = bowls(math.tau, geometry=Torus(np.array([math.tau])))
    result = train(Spsa(steps=300, learning_rate=0.1, mu=0.5), problem)
    assert result.parameters == pytest.approx([math.tau])


def test_batches_are_seeded_fresh_and_counted():
    first, second = bowls(1.0), bowls(1.0)
    results = [train(Spsa(steps=6, batch_size=4), problem) for problem in (first, second)]
    assert results[0].circuits == 6 * 2 * 4
    np.testing.assert_array_equal(first.train.batches, second.train.batches)
    assert all(len(set(batch)) == 4 for batch in first.train.batches)
    assert len({frozenset(batch) for batch in first.train.batches}) > 3


def test_shots_do_not_disturb_the_directions_and_batches():
    start, exact = circuit_problem(random_rows(30))
    sampled = replace(exact, processor=Processor(shots=10**9))
    trainer = Spsa(steps=40, learning_rate=0.01, batch_size=8)
    ends = [train(trainer, problem, start).parameters for problem in (exact, sampled)]
    assert 0 < abs(ends[0] - ends[1]).max() < 0.01 < abs(ends[0] - start).mean()


class Forwarding:
    """It shows the trainer only the losses of another evaluator, times a `factor`."""

    def __init__(self, evaluator, factor):
        self.evaluator, self.factor = evaluator, factor

    def __getattr__(self, name):
        return getattr(self.evaluator, name)

    def losses(self, points, processor, generator):
        return self.factor * self.evaluator.losses(points, processor, generator)


@pytest.mark.parametrize(("steps", "factor"), [(1, 1), (75, 2), (4200, 1)])
def test_a_models_own_loop_takes_the_same_steps_as_the_trainers(steps, factor):
    start, problem = circuit_problem(random_rows(9))
    assert problem.train.spsa_loop(IDEAL)
    compiled = train(Spsa(steps=steps, learning_rate=0.002 * factor), problem, start)
    wrapped = replace(problem, train=Forwarding(problem.train, factor))
    plain = train(Spsa(steps=steps, learning_rate=0.002), wrapped, start)
    np.testing.assert_allclose(compiled.parameters, plain.parameters, atol=1e-12)
    assert (factor * compiled.loss, compiled.circuits) == (
        pytest.approx(plain.loss),
        plain.circuits,
    )


def accuracy_after_training(rows, classes):
    start, problem = circuit_problem(rows, classes)
    untouched = start.copy()
    result = train(Spsa(steps=400, batch_size=64), problem, start)
    np.testing.assert_array_equal(start, untouched)
    probabilities = problem.train.probabilities(result.parameters, IDEAL, np.random.default_rng(0))
    assert probabilities.shape == (len(rows), classes)
    return np.mean(probabilities.argmax(axis=1) == rows.labels)


def test_a_circuit_learns_three_classes():
    labels = np.arange(150) % 3
    features = 0.3 * random_rows(150).features + 0.7 * np.eye(4)[labels]
    assert accuracy_after_training(Rows(features=features, labels=labels), 3) > 0.9


def test_a_client_with_one_class_trains_with_the_global_classes():
    rows = Rows(features=0.4 * random_rows(20).features, labels=np.full(20, 2))
    assert accuracy_after_training(rows, 3) == 1
