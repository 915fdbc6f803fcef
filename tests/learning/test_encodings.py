import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.federation.angle_encodings import BitsEncoding, PhaseEncoding
from learning.federation.budget import pool_pairs, shares
from learning.federation.channel import contrasts
from learning.federation.encoding import ClassicalEncoding, Message
from learning.federation.qos import read_exactly
from learning.federation.rotation import random_rotation
from learning.federation.update_encodings import DirectionsEncoding, UpdateEncoding
from learning.geometry import Torus

TURN = 2 * np.pi
PERFECT = (1.0, 0.0, 0.0, 0.0)
WERNER = (0.91, 0.03, 0.03, 0.03)  # p = 0.12, so w = 0.88
SKEWED = (0.8, 0.1, 0.03, 0.07)
QUANTUM = [
    BitsEncoding(bits=5),
    PhaseEncoding(copies=6),
    UpdateEncoding(copies=2),
    DirectionsEncoding(),
    DirectionsEncoding(directions=40, acknowledged=True),
]


def send(encoding, parameters, pair, generator, *, reference=0.0, period=TURN, paulis=None):
    periods = np.full(len(parameters), period)
    reference = np.zeros(len(parameters)) + reference
    if paulis is None:
        paulis = np.tile(pair, (encoding.cost(periods, 1).pairs, 1))
    message = Message(
        parameters=np.asarray(parameters, dtype=float),
        periods=periods,
        sender_reference=reference,
        receiver_reference=reference,
        contrast=contrasts(np.array(pair)),
    )
    return encoding.transmit(message, paulis, generator)


def assert_mean(samples, expected):
    error = np.std(samples, axis=0) / np.sqrt(len(samples))
    assert np.all(np.abs(np.mean(samples, axis=0) - expected) <= 4 * error + 1e-6)


def test_contrasts_match_the_worked_pair():
    assert contrasts(np.array(SKEWED)) == pytest.approx([0.80, 0.66, 1 - 2 * 0.13])
    assert read_exactly(np.array([WERNER])).teleport_fidelity == pytest.approx(0.94)


@pytest.mark.parametrize(
    ("encoding", "pairs", "bits"),
    [
        (ClassicalEncoding(), 0, 16 * 64),
        (BitsEncoding(bits=8), 128, 256),
        (PhaseEncoding(copies=64), 1024, 2048),
        (UpdateEncoding(copies=2), 32, 64 + 32),
        (DirectionsEncoding(directions=5), 5, 10 + 32),
        (DirectionsEncoding(directions=5, acknowledged=True), 5, 10 + 32 + 5),
    ],
)
def test_costs_for_sixteen_parameters(encoding, pairs, bits):
    cost = encoding.cost(np.full(16, TURN), 1)
    assert (cost.pairs, cost.classical_bits) == (pairs, bits)


@pytest.mark.parametrize(
    ("size", "expected"),
    [(16, [3, 6, 12, 32, 32]), (160, [100, 200, 256, 256, 256]), (1000, [1000] * 5)],
)
def test_the_default_directions_grow_for_small_models_and_are_one_each_for_large(size, expected):
    periods, rounds = np.full(size, TURN), (1, 13, 25, 49, 10**6)
    assert [DirectionsEncoding().cost(periods, r).pairs for r in rounds] == expected


@pytest.mark.parametrize("period", [TURN, 2 * TURN])
def test_bits_over_perfect_pairs_only_round(period):
    angles = np.random.default_rng(1).uniform(-20, 20, 500)
    received = send(BitsEncoding(bits=6), angles, PERFECT, np.random.default_rng(2), period=period)
    error = Torus(np.full(500, period)).log(angles, received.parameters)
    assert np.abs(error).max() <= period / 2**7 + 1e-12


@pytest.mark.parametrize(("pair", "flips"), [(WERNER, 0.06), (SKEWED, 0.13)])
def test_a_basis_state_flips_with_the_worked_probability(pair, flips):
    received = send(BitsEncoding(bits=1), np.zeros(50_000), pair, np.random.default_rng(3))
    assert_mean(received.parameters != 0, flips)


def test_each_qubit_suffers_the_error_of_its_own_pair():
    paulis = np.tile(PERFECT, (12, 1))
    paulis[5] = (0, 1, 0, 0)  # the second bit of the second parameter, worth 2/16 of a turn
    received = send(
        BitsEncoding(bits=4), np.zeros(3), PERFECT, np.random.default_rng(), paulis=paulis
    )
    assert received.parameters == pytest.approx([0, TURN / 8, 0])


def test_phase_has_the_variance_of_the_closed_form():
    generator = np.random.default_rng(4)
    angles, copies = generator.uniform(-np.pi, np.pi, 2000), 1024
    received = send(PhaseEncoding(copies=copies), angles, WERNER, generator)
    variance = 0.0325 * 64 / copies
    assert_mean(Torus(np.full(2000, TURN)).log(angles, received.parameters) ** 2, variance)
    assert received.noise_energy == pytest.approx(2000 * variance, rel=2e-3)


def test_phase_is_not_skewed_by_unequal_x_and_y_errors():
    received = send(
        PhaseEncoding(copies=512), np.full(400, np.pi / 4), SKEWED, np.random.default_rng(5)
    )
    assert_mean(received.parameters, np.pi / 4)


@pytest.mark.parametrize("encoding", [BitsEncoding(bits=12), PhaseEncoding(copies=40_000)])
def test_weights_without_a_period_do_not_wrap(encoding):
    weights = [-40.0, 0.5, 12.0, 40.0]
    received = send(encoding, weights, PERFECT, np.random.default_rng(6), period=np.inf)
    assert received.parameters == pytest.approx(weights, abs=0.6)


@pytest.mark.parametrize("pair", [WERNER, SKEWED, (0.1, 0.9, 0, 0)])
@pytest.mark.parametrize("encoding", [UpdateEncoding(copies=2), DirectionsEncoding(directions=3)])
def test_updates_are_unbiased(encoding, pair):
    generator, target = np.random.default_rng(7), np.array([1.3, 0.9, 1.0, 1.1, 0.8])
    decoded = [send(encoding, target, pair, generator, reference=1).parameters for _ in range(2000)]
    assert_mean(decoded, target)


def test_update_has_the_variance_of_its_binomial_reads():
    generator, change = np.random.default_rng(8), np.array([0.2, -0.1, 0.0, 0.05])
    decoded = [send(UpdateEncoding(copies=3), change, WERNER, generator) for _ in range(2000)]
    errors = [each.parameters - change for each in decoded]
    assert_mean(np.square(errors), (0.2**2 / 0.88**2 - change**2) / 3)


@pytest.mark.parametrize("directions", [2, 6, 15])
def test_the_receiver_knows_the_noise_energy_of_directions(directions):
    generator, change = np.random.default_rng(9), np.array([0.4, -0.1, 0, 0, 0.2, 0.1])
    encoding = DirectionsEncoding(directions=directions)
    decoded = [send(encoding, change, WERNER, generator) for _ in range(1500)]
    energies = [np.sum((each.parameters - change) ** 2) for each in decoded]
    assert_mean(energies, decoded[0].noise_energy)


@pytest.mark.parametrize("encoding", QUANTUM)
def test_nothing_but_a_scale_gets_past_a_useless_link(encoding):
    one, other = np.array([0.3, -0.2, 0.1, 0.0]), np.array([0.0, 0.1, 0.2, -0.3])
    first = [
        send(encoding, one, [0.25] * 4, np.random.default_rng(s)).parameters for s in range(400)
    ]
    second = [
        send(encoding, other, [0.25] * 4, np.random.default_rng(1000 + s)).parameters
        for s in range(400)
    ]
    assert_mean(np.subtract(first, second), 0)


def test_an_update_takes_the_short_way_round():
    received = send(
        UpdateEncoding(copies=1), [-3.1], PERFECT, np.random.default_rng(), reference=3.1
    )
    assert received.parameters == pytest.approx([TURN - 3.1])


@pytest.mark.parametrize(
    "encoding",
    [
        UpdateEncoding(copies=1, acknowledged=True),
        DirectionsEncoding(directions=4, acknowledged=True),
    ],
)
def test_repeated_broadcasts_bring_the_copy_to_the_model(encoding):
    generator = np.random.default_rng(10)
    model, copy = generator.uniform(-1, 1, 16), np.zeros(16)
    for _ in range(150):
        copy = send(encoding, model, WERNER, generator, reference=copy).parameters
    assert copy == pytest.approx(model, abs=0.01)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    encoding=st.sampled_from(QUANTUM),
    parameters=st.lists(st.floats(-50, 50), min_size=1, max_size=70),
    weights=st.tuples(*[st.floats(0, 1)] * 4).filter(lambda weights: sum(weights) > 0.01),
    period=st.sampled_from([TURN, 2 * TURN, np.inf]),
)
def test_any_message_over_any_pairs_decodes_to_finite_numbers(
    encoding, parameters, weights, period
):
    pair = np.array(weights) / sum(weights)
    received = send(encoding, parameters, pair, np.random.default_rng(0), period=period)
    assert received.parameters.shape == (len(parameters),)
    assert np.isfinite(received.parameters).all()
    assert 0 <= received.noise_energy < np.inf


def test_a_pooled_budget_follows_rows_over_contrast():
    # The needs are 100, 100/0.5 and 300, and 3·21 − 3 pairs are left once each has one.
    assert [share.pairs(21) for share in shares([100, 100, 300], [1, 0.5, 1])] == [11, 21, 31]


@settings(derandomize=True, database=None, deadline=None)
@given(
    clients=st.lists(st.tuples(st.integers(1, 10**6), st.floats(-1, 1)), min_size=1, max_size=30),
    mean=st.integers(1, 500),
)
def test_a_pooled_budget_is_spent_exactly_and_leaves_nobody_out(clients, mean):
    pairs = [share.pairs(mean) for share in shares(*zip(*clients, strict=True))]
    assert sum(pairs) == mean * len(clients)
    assert min(pairs) >= 1


def test_only_an_encoding_that_pools_gets_a_share():
    def pairs(encoding):
        pooled = pool_pairs(encoding, [100, 100, 300], contrasts=[1, 0.5, 1])
        return [each.cost(np.full(3, TURN), 1).pairs for each in pooled]

    assert pairs(DirectionsEncoding(directions=21)) == [11, 21, 31]
    assert pairs(DirectionsEncoding(directions=21, pooled=False)) == [21, 21, 21]
    assert pairs(BitsEncoding(bits=7)) == [21, 21, 21]


@pytest.mark.parametrize("size", [1, 2, 64, 65, 211])
def test_a_rotation_is_orthogonal_and_backward_undoes_it(size):
    rotation = random_rotation(size, np.random.default_rng(size))
    matrix = rotation.forward(np.eye(size))
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(size), atol=1e-12)
    np.testing.assert_allclose(rotation.backward(matrix), np.eye(size), atol=1e-12)


@pytest.mark.parametrize("shape", ["spike", "constant", "cosine"])
@pytest.mark.parametrize("directions", [20, 100, 150])
def test_long_changes_of_any_shape_arrive_unbiased_with_the_expected_noise(shape, directions):
    change = {
        "spike": np.eye(100)[0],
        "constant": np.full(100, 0.1),
        "cosine": np.cos(np.pi * (np.arange(100) + 0.5) * 7 / 100) / np.sqrt(50),
    }[shape]
    generator, encoding = np.random.default_rng(11), DirectionsEncoding(directions=directions)
    decoded = [send(encoding, change, WERNER, generator) for _ in range(300)]
    errors = np.array([each.parameters - change for each in decoded])
    assert_mean(errors @ change, 0)
    assert_mean((errors**2).sum(axis=1), decoded[0].noise_energy)
    # Without a bias, the mean of n errors has 1/n of their energy, give or take √(2/100) of that.
    assert np.sum(errors.mean(axis=0) ** 2) < 1.6 * decoded[0].noise_energy / 300


def test_a_hundred_thousand_weights_arrive_with_the_error_of_the_closed_form():
    generator = np.random.default_rng(12)
    change = generator.laplace(0, 0.01, 100_003)
    received = send(DirectionsEncoding(directions=100_003), change, WERNER, generator)
    error = np.sum((received.parameters - change) ** 2) / (change @ change)
    assert error == pytest.approx(np.pi / (2 * 0.88**2) - 1, rel=0.03)
