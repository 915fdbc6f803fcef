from itertools import combinations

import numpy as np
import pytest

from learning.privacy.graphs import hides_updates, recoverable_graph
from learning.privacy.masks import NOBODY, PRIME, SeededPads, expanded, recovered, shared


def random_seed(generator):
    return generator.integers(0, 2, 256, dtype=np.uint8)


def test_the_stream_is_chacha20_s():
    # The first test vector of RFC 8439, appendix A.1: a key and a nonce of zeros.
    zeros = np.zeros(256, dtype=np.uint8)
    assert (
        np.packbits(expanded(zeros, 0, 128)).tobytes().hex() == "76b8e0ada0f13d90405d6ae55386bd28"
    )
    assert (expanded(zeros, 1, 10_000) == expanded(zeros, 2, 10_000)).mean() == pytest.approx(
        0.5, abs=4 * 0.005
    )


def test_any_three_shares_give_the_seed_and_two_do_not():
    assert all(pow(base, PRIME - 1, PRIME) == 1 for base in (2, 3, 5, 7))
    generator = np.random.default_rng(1)
    seed = random_seed(generator)
    shares = shared(seed, [0, 3, 4, 9, 17], 3, generator)
    for count in (2, 3, 4):
        for holders in combinations(shares, count):
            found = recovered({each: shares[each] for each in holders})
            assert (found == seed).all() == (count >= 3)


@pytest.mark.parametrize("seed", range(10))
def test_those_who_are_left_are_summed_exactly_and_their_common_seeds_stay_secret(seed):
    generator = np.random.default_rng(seed)
    seeds = {edge: random_seed(generator) for edge in combinations(range(7), 2)}
    summed = generator.permutation(7)[: generator.integers(4, 8)].tolist()
    words = generator.integers(-50, 50, (len(summed), 9))
    pads = SeededPads(summed, seeds, 2, generator)
    assert (pads.add(words, 10) == words.sum(axis=0)).all()
    to_the_dropped = {edge for edge in seeds if len(set(edge) & set(summed)) == 1}
    assert set(pads.revealed) == to_the_dropped | {(client, NOBODY) for client in summed}


def test_any_of_five_groups_hide_their_updates_without_the_rest():
    costs = np.random.default_rng(1).random((20, 20))
    groups = np.arange(20).reshape(5, 4).tolist()
    edges = recoverable_graph(costs + costs.T, groups, 2, 0.95**4)
    for count in range(1, 6):
        for left in combinations(groups, count):
            assert hides_updates(np.ravel(left).tolist(), edges, 2)
    # Each group needs six edges, and any two groups three between them.
    assert len(edges) == 5 * 6 + 10 * 3
