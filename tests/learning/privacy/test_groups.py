from itertools import combinations

import numpy as np
import pytest

from learning.privacy.groups import FixedGroups, even_groups, flattened, tolerated_colluders


def tolerates(weights, colluders):
    """The definition, by trying every set of honest clients."""
    honest = combinations(weights, len(weights) - colluders)
    return all(max(each) <= 2 / 3 * sum(each) + 1e-12 for each in honest)


def test_worked_weights():
    assert flattened(np.array([8.0, 1.5, 0.5]), 0) == pytest.approx([0.5, 0.375, 0.125])
    assert flattened(np.array([8.0, 1.5, 0.5]), 1) == pytest.approx([0.4, 0.4, 0.2])
    assert flattened(np.array([2.0, 2.0, 1.0]), 1) == pytest.approx([0.4, 0.4, 0.2])


def test_flattening_keeps_the_promise_and_changes_no_more_than_it_must():
    generator = np.random.default_rng(1)
    for _ in range(200):
        weights = generator.dirichlet(np.full(generator.integers(3, 8), 2.0))
        most = tolerated_colluders(weights)
        assert most < 0 or tolerates(weights, most)
        assert not tolerates(weights, most + 1)
        for colluders in range(len(weights) - 1):
            flat = flattened(weights, colluders)
            assert tolerates(flat, colluders)
            assert np.allclose(flat, weights) == (colluders <= most and weights.max() <= 0.5)


def test_groups_are_even_and_within_their_bounds():
    def sizes(clients, least, most):
        return [len(each) for each in even_groups([*map(str, range(clients))], least, most)]

    assert (sizes(20, 6, 64), sizes(5, 3, 4), sizes(2, 3, 4)) == ([6, 7, 7], [4], [])


def test_a_group_and_its_shares_are_fixed_by_its_first_sum():
    groups = FixedGroups("abcdefg", lambda clients: even_groups(clients, 3, 9), colluders=1)
    first = groups.weigh([tuple("abc")], np.array([0.3, 0.3, 0.4]))
    groups.held_up.update("ad")
    assert groups.groups == [tuple("abc"), tuple("efg")]
    later = groups.weigh([tuple("abc")], np.array([0.4, 0.05, 0.05]))
    assert later == pytest.approx(first / 2)
