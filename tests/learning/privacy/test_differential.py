import math

import numpy as np
import pytest
from scipy import integrate, stats

from learning import FullBatch, LocalProblem, Rows, Torus
from learning.federation.outgoing import Outgoing
from learning.geometry import Euclidean
from learning.models.logistic import LogisticModel
from learning.privacy.accountant import delta_of, epsilon_of, multiplier_for
from learning.privacy.differential import DifferentialPrivacy, Mechanism
from learning.privacy.directions import Directions
from learning.privacy.groups import NoSumError
from learning.privacy.masked_sum import rounded
from learning.privacy.shared_noise import SharedNoise

NAMES = ["a", "b", "c", "d"]


def mechanism(noise="shared", rounds=1, sensitivity=1.0, **settings):
    return Mechanism(
        settings=DifferentialPrivacy(**{"epsilon": 1, **settings}),
        noise=noise,
        rounds=rounds,
        sensitivities=dict.fromkeys(NAMES, sensitivity),
    )


def outgoing(step, geometry=None, **more):
    fields = {"client": "a", "round": 1, "start": np.zeros(len(step)), "extras": {}, **more}
    return Outgoing(parameters=step, geometry=geometry or Euclidean(), **fields)


# Google's dp-accounting gives these values too.
@pytest.mark.parametrize(
    ("releases", "multiplier", "epsilon"),
    [(1, 1, 4.377), (100, 10, 4.377), (40, 5, 5.759), (100, 6.002, 8.000)],
)
def test_the_accountant_gives_the_worked_values(releases, multiplier, epsilon):
    assert epsilon_of(multiplier, releases, 1e-5) == pytest.approx(epsilon, abs=6e-4)
    assert multiplier_for(epsilon, 1e-5, releases) == pytest.approx(multiplier, rel=2e-4)


@pytest.mark.parametrize(("epsilon", "multiplier"), [(0.1, 3.0), (1.0, 0.8), (5.0, 0.5)])
def test_delta_is_the_excess_of_one_normal_density_over_the_other(epsilon, multiplier):
    def excess(x):
        ours, theirs = stats.norm.pdf(x, [1, 0], multiplier)
        return ours - math.exp(epsilon) * theirs

    expected, _ = integrate.quad(excess, 0.5 + epsilon * multiplier**2, np.inf)
    assert delta_of(epsilon, multiplier, 1) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("epsilon", [1e-3, 1, 1000])
@pytest.mark.parametrize("delta", [1e-30, 0.1])
def test_the_noise_is_just_enough_at_the_ends_of_the_ranges(epsilon, delta):
    multiplier = multiplier_for(epsilon, delta, 1000)
    assert (
        delta_of(epsilon, multiplier, 1000) <= delta < delta_of(epsilon, 0.999 * multiplier, 1000)
    )


def test_a_clients_step_is_clipped_on_the_torus_and_a_short_one_is_kept():
    hook, torus = mechanism(rounds=2, unit="client", clip=0.5), Torus(np.full(2, 2 * np.pi))
    long, short = np.array([3.0, 2 * np.pi - 4 / 3 * 1.5]), np.array([0.1, 0.2])
    expected = 0.5 * np.array([3, -2]) / math.hypot(3, 2)
    np.testing.assert_allclose(hook(outgoing(long, torus), None).parameters, expected)
    np.testing.assert_allclose(hook(outgoing(short, torus), None).parameters, short)


def test_local_noise_is_the_multiplier_times_the_sensitivity():
    hook = mechanism("local", sensitivity=0.2, epsilon=4.377)
    noise = hook(outgoing(np.zeros(20_000)), np.random.default_rng(0)).parameters
    assert noise.std() == pytest.approx(0.2, rel=4 / math.sqrt(2 * 20_000))


def test_no_client_sends_extra_vectors_or_more_updates_than_were_planned():
    hook = mechanism(rounds=1)
    with pytest.raises(ValueError, match="sends secret beside"):
        hook(outgoing(np.zeros(2), extras={"secret": np.ones(1)}), None)
    hook(outgoing(np.zeros(2)), None)
    with pytest.raises(ValueError, match="set for 1 updates"):
        hook(outgoing(np.zeros(2)), None)


def test_too_few_honest_clients_are_not_summed():
    noise = SharedNoise(mechanism=mechanism(), size=3, clients=4, colluders=2, units=4)
    with pytest.raises(NoSumError):
        noise.shares(NAMES, np.full(4, 0.25), 12, spare=2)
    shares = noise.shares(NAMES, np.full(4, 0.25), 12, spare=1)
    assert shares.drawn(3, [None] * 3).shape == (3, 3)
    with pytest.raises(NoSumError):
        shares.drawn(3, [None] * 2)


def audited_epsilon(noise_left, trials=1500, delta=1e-5):
    """A lower bound on ε, at 99.8% confidence, from a server with two of the four clients.

    It knows every sample, and must tell from one sum whether client a has the planted one.
    """
    generator, model = np.random.default_rng(0), LogisticModel(features=3, classes=2)
    features, labels = np.vstack([generator.random((9, 3)), [40, -40, 40]]), np.arange(10) % 2
    trainer, start, steps = FullBatch(learning_rate=1, clip=1), np.full(4, -0.1), []
    for count in (9, 10):
        own = model.evaluator(Rows(features=features[:count], labels=labels[:count]))
        problem = LocalProblem(train=own, validation=own, geometry=Euclidean())
        steps.append((trainer.train(start, problem, generator).parameters - start) * count / 10)
    planted = steps[1] - steps[0]
    assert np.linalg.norm(planted) == pytest.approx(0.1)

    own = mechanism(sensitivity=0.1 * noise_left, epsilon=1, delta=delta)
    noise = SharedNoise(mechanism=own, size=4, clients=4, colluders=2, units=40)
    shares = noise.shares(NAMES, np.full(4, 0.25), noise.word_bits(None), spare=0)
    directions, alarms = Directions(4, 4, 0, generator), []
    for step in steps:
        weighted, scores = np.array([step, *[steps[0]] * 3]) / 4, []
        for _ in range(trials):
            honest = (weighted + shares.drawn(4, [generator] * 4))[:2]
            words = sum(rounded(directions.project(honest), shares.unit, [generator] * 2))
            unexplained = 4 * directions.lift(words * shares.unit) - 2 * steps[0]
            scores.append(unexplained @ planted / (planted @ planted))
        alarms.append(int(np.sum(np.array(scores) > 1)))
    false, true = (stats.binomtest(n, trials).proportion_ci(0.998) for n in alarms)
    return math.log((true.low - delta) / false.high)


def test_an_audit_finds_more_leakage_than_epsilon_only_when_the_noise_is_cut():
    assert 0 < audited_epsilon(noise_left=1) < 1
    assert audited_epsilon(noise_left=0.1) > 1
