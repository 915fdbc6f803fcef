import math

import numpy as np
import pytest

from learning.privacy.ghz_states import Cluster, enough_tests, passes_needed


def werner_states(count, ws):
    return np.tile([[(1 + 3 * w) / 4, *[(1 - w) / 4] * 3] for w in ws], (count, 1, 1))


def test_a_test_passes_with_half_of_one_plus_the_product_of_the_werner_parameters():
    states, generator = werner_states(50_000, [0.9, 0.8, 0.95]), np.random.default_rng(1)
    cluster = Cluster(states)
    assert cluster.passes(40_000, 1e-6, generator)
    assert cluster.contrast == pytest.approx(0.9 * 0.8 * 0.95, abs=4 / math.sqrt(40_000))
    assert len(cluster.paulis) == 10_000


def test_product_states_get_through_as_often_as_is_stated():
    # Three clients in |+⟩ pass with 5/8. Ten or more of 12 tests then pass with 0.1135.
    chance = sum(math.comb(12, k) * (5 / 8) ** k * (3 / 8) ** (12 - k) for k in (10, 11, 12))
    assert passes_needed(12, 3, 0.12) == 10
    states, generator = werner_states(12, [1] * 3), np.random.default_rng(1)
    cheats = (Cluster(states, are_products=True) for _ in range(2000))
    missed = np.mean([each.passes(12, 0.12, generator) for each in cheats])
    assert missed == pytest.approx(chance, abs=4 * math.sqrt(chance / 2000))


def test_states_no_better_than_product_states_cannot_be_told_from_them():
    assert enough_tests(3, 0.25, 1e-6) is None
    assert enough_tests(3, 0.25, 1) == 1
    # Even flawless states need 30 tests, since (5/8)²⁹ is above one in a million.
    assert 30 <= enough_tests(3, 1.0, 1e-6) < 150
