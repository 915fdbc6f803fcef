import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Kraus, Pauli

from learning.privacy.directions import Directions
from learning.privacy.ghz_states import Cluster, announce, mean_parity, parities
from learning.privacy.ghz_sum import GhzSum, default_cluster_size

WORKED = np.array([(0.9, 0.04, 0.01, 0.05), (0.8, 0.1, 0.03, 0.07), (0.97, 0.01, 0.01, 0.01)])
ANGLES = np.array([0.3, -0.2, 0.5])


def circuit_parity(paulis, angles):
    """Noisy pairs, the hub's GHZ measurement with its corrections, RZ, and then ⟨X…X⟩."""
    clients = len(angles)
    hub = range(clients, 2 * clients)
    pairs, fusion = QuantumCircuit(2 * clients), QuantumCircuit(2 * clients)
    for client, half in enumerate(hub):
        pairs.h(half)
        pairs.cx(half, client)
    state = DensityMatrix(pairs)
    for client, chances in enumerate(paulis):
        errors = [
            np.sqrt(q) * Pauli(name).to_matrix() for q, name in zip(chances, "IXYZ", strict=True)
        ]
        state = state.evolve(Kraus(errors), [client])
    for client, half in list(enumerate(hub))[1:]:
        fusion.cx(hub[0], half)
        fusion.cx(half, client)
    fusion.h(hub[0])
    fusion.cz(hub[0], 0)
    for client, angle in enumerate(angles):
        fusion.rz(angle, client)
    return state.evolve(fusion).expectation_value(Pauli("X" * clients), range(clients)).real


def test_the_worked_parity():
    assert mean_parity(WORKED, ANGLES) == pytest.approx(0.545379, abs=1e-6)


@pytest.mark.parametrize("clients", [2, 3, 4])
def test_the_parity_matches_a_density_matrix(clients):
    generator = np.random.default_rng(clients)
    paulis, angles = generator.dirichlet([8, 1, 1, 1], clients), generator.uniform(-3, 3, clients)
    assert mean_parity(paulis, angles) == pytest.approx(circuit_parity(paulis, angles), abs=1e-9)


def test_only_all_the_bits_together_say_anything():
    states = 40_000
    bits = announce(WORKED, np.tile(ANGLES, (states, 1)), np.random.default_rng(1))
    bound = 4 / np.sqrt(states)
    assert parities(bits).mean() == pytest.approx(0.545379, abs=bound)
    for some in ([0], [1], [2], [0, 1], [0, 2], [1, 2]):
        assert parities(bits[:, some]).mean() == pytest.approx(0, abs=bound)


def summed(vectors, terms, spread, generator):
    """The estimate of their mean, if it did not wrap, and the next spread."""
    cluster = Cluster(np.tile(WORKED[2], (terms.states(spread), 4, 1)), contrast=0.96**4)
    directions = Directions(200, 200, 0, generator)
    reading, spread = terms.add(
        {tuple("abcd"): cluster},
        np.full(4, 0.25),
        directions.project(vectors / 4),
        spread,
        generator,
    )
    return reading and directions.complete(reading, None), spread


@pytest.mark.parametrize("jump", [5, 40, 1e4])
def test_a_sum_that_outgrows_its_scale_is_refused_and_the_next_is_read(jump):
    generator = np.random.default_rng(6)
    vectors = generator.standard_normal((4, 200))
    terms = GhzSum(directions=200, shots=50, contrast=0.85)
    estimate, spread = summed(vectors, terms, 0.5 / jump, generator)
    assert estimate is None
    estimate, _ = summed(vectors, terms, spread, generator)
    assert np.sum((estimate.vector - vectors.mean(axis=0)) ** 2) < 2 * estimate.noise_energy


@pytest.mark.parametrize(("scale", "shots"), [(1e-3, 2), (1.0, 2), (0.1, 50)])
def test_the_scale_finds_the_sum_and_the_estimate_is_as_noisy_as_it_says(scale, shots):
    generator, terms = np.random.default_rng(4), GhzSum(directions=200, shots=shots, contrast=0.85)
    vectors = scale * generator.standard_normal((4, 200))
    wanted, estimates, spread = vectors.mean(axis=0), [], np.nan
    for _ in range(100):
        estimate, spread = summed(vectors, terms, spread, generator)
        estimates.append(estimate)
    settled = np.array([each.vector for each in estimates])
    assert settled.mean(axis=0) @ wanted / (wanted @ wanted) == pytest.approx(1, abs=0.1)
    energy = ((settled - wanted) ** 2).sum(axis=1).mean()
    assert energy == pytest.approx(np.mean([each.noise_energy for each in estimates]), rel=0.2)


def test_clusters_keep_half_the_contrast():
    # 0.9⁶ = 0.53 and 0.9⁷ = 0.48.
    assert default_cluster_size([0.9] * 20) == 6
    assert default_cluster_size([0.7] * 20) == 1
    assert default_cluster_size([1.0] * 20) == 20
