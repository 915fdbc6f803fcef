import hashlib

import numpy as np
import pytest

from netsim.randomness import stream


@pytest.mark.parametrize("seed", [0, 1, 2**32, 2**63 - 1, 2**128, 2**200 + 7])
def test_a_stream_is_numpys_own_for_the_seed_and_the_hash_of_the_key(seed):
    digest = hashlib.blake2b(b"('train', 'Delft', 3)", digest_size=16).digest()
    sequence = np.random.SeedSequence(seed, spawn_key=[int.from_bytes(digest)])
    ours, expected = stream(seed, "train", "Delft", np.int64(3)), np.random.default_rng(sequence)
    assert ours.random() == expected.random()
    assert ours.spawn(2)[1].random() == expected.spawn(2)[1].random()
