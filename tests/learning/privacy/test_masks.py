from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

from learning.privacy.directions import Directions, Reading
from learning.privacy.masked_sum import first_spread, next_spread, read_sum, rounded, unit_for
from learning.privacy.masks import masked, total


def messages(words, keys, bits):
    return masked(words, range(len(words)), keys, bits)


def views(words, edges, colluders):
    """How often the server and its colluders see each thing, over all keys of two bits."""
    seen = Counter()
    for choice in product(product((0, 1), repeat=2), repeat=len(edges)):
        keys = dict(zip(edges, np.array(choice, dtype=np.uint8), strict=True))
        sent = messages(np.array(words)[:, np.newaxis], keys, bits=2)
        known = [key for edge, key in zip(edges, choice, strict=True) if set(edge) & colluders]
        seen[tuple(np.concatenate(sent)), tuple(known)] += 1
    return seen


RING = [(0, 1), (1, 2), (2, 3), (0, 3)]


@pytest.mark.parametrize(
    ("edges", "colluders", "other"),
    [
        (RING, set(), [0, 1, 1, -1]),
        (RING, {0}, [1, -2, 1, 1]),
        (list(combinations(range(4), 2)), {0, 2}, [1, 1, -1, 0]),
    ],
)
def test_updates_with_one_sum_give_the_same_view(edges, colluders, other):
    assert views([1, 0, -1, 1], edges, colluders) == views(other, edges, colluders)


def test_colluders_who_cut_the_graph_can_tell_them_apart():
    assert views([1, 0, -1, 1], RING, {0, 2}) != views([1, 1, -1, 0], RING, {0, 2})


@pytest.mark.parametrize("bits", [5, 8, 32])
def test_masks_cancel_although_single_words_exceed_the_range(bits):
    generator = np.random.default_rng(bits)
    words = generator.integers(-(2**bits), 2**bits, (4, 50))
    wanted = generator.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), 50)
    words[0] += wanted - words.sum(axis=0)
    keys = {edge: generator.integers(0, 2, 50 * bits, dtype=np.uint8) for edge in RING}
    assert total(messages(words, keys, bits), bits).tolist() == wanted.tolist()


def test_rounding_is_exact_in_the_mean():
    words = rounded(np.full((1, 40_000), -0.13), 0.1, [np.random.default_rng(1)])[0]
    assert set(words) == {-2, -1}
    assert words.mean() == pytest.approx(-1.3, abs=4 * np.sqrt(0.21 / 40_000))


@pytest.mark.parametrize("scale", [1e-3, 30.0])
def test_the_range_suits_the_first_sum_and_the_reading_is_as_noisy_as_it_says(scale):
    generator = np.random.default_rng(3)
    vectors, ratios = scale * generator.standard_normal((5, 200)), []
    spread = first_spread(Directions(200, 50, 0, generator).project(vectors), total)
    for _ in range(60):
        directions, unit = Directions(200, 50, 0, generator), unit_for(spread, bits=6, clients=5)
        words = rounded(directions.project(vectors), unit, [generator] * 5)
        reading = read_sum(words, unit, 6, total)
        spread = next_spread(spread, reading)
        errors = reading.coordinates - directions.project(vectors.sum(axis=0))
        ratios += list(errors / np.sqrt(reading.noise_variance))
    assert np.mean(np.square(ratios)) == pytest.approx(1, abs=4 * np.sqrt(2 / len(ratios)))


def test_a_wrapped_sum_is_put_right_or_refused_and_never_read_wrongly():
    generator, outcomes = np.random.default_rng(7), set()
    for width in np.geomspace(3, 3000, 400):
        words = generator.normal(0, width, (3, 20)).astype(np.int64)
        reading = read_sum(words, 0.25, 6, total)
        wraps = int(np.sum((sum(words) < -32) | (sum(words) > 31)))
        outcomes.add((min(wraps, 2), reading is not None))
        if reading is None:
            assert next_spread(1.0, reading) > 1
        else:
            assert reading.coordinates == pytest.approx(0.25 * sum(words))
    assert outcomes == {(0, True), (1, True), (2, False)}


def test_a_range_that_is_widened_for_ever_stays_finite():
    spread, generator = 1.0, np.random.default_rng(0)
    for _ in range(600):
        words, unit = generator.integers(1 << 20, size=(1, 8)), unit_for(spread, 5, 3)
        spread = next_spread(spread, read_sum(words, unit, 5, total))
    assert np.isfinite(unit**2)


@pytest.mark.parametrize(("count", "rounds"), [(200, 1), (40, 400)])
def test_a_steady_sum_is_completed_without_bias(count, rounds):
    wanted, estimate = np.linspace(-1, 3, 200), None
    for number in range(rounds):
        cycle, turn = divmod(number, 200 // count)
        directions = Directions(200, count, turn, np.random.default_rng(cycle))
        seen = directions.project(wanted)
        estimate = directions.complete(Reading(seen, noise_variance=0.0), estimate)
    assert estimate.vector == pytest.approx(wanted, abs=1e-6)
