"""The search, on formulas whose boundaries are known."""

import math
from dataclasses import replace

import numpy as np
import pytest

from analysis.documents.requirement_tables import frontier_table
from analysis.requirements.answer import Frontier, Requirement
from analysis.requirements.findings import Boundary, Finding, together
from analysis.requirements.question import Span, Target
from analysis.requirements.search import search
from benchmarks.requirements import RESPONSES, covers, grid_result, measure, searched

pytestmark = pytest.mark.filterwarnings("error")


def solve(curve, low, high, target=(">=", 1), *, noise=0.0, seed=0, metric="y", runs=200, **span):
    rng = np.random.default_rng(seed)

    def oracle(requests):
        return [curve(x) + noise * rng.normal() for x, _ in requests]

    goal = Target(metric=metric, relation=target[0], threshold=target[1])
    span = Span(key="x", low=low, high=high, **span)
    return search(oracle, span, goal, runs=runs, precision=0.01)


def only(found):
    assert found.status == "found"
    [boundary] = found.boundaries
    return boundary


def test_intervals_hold_the_truth_about_95_times_in_100():
    names, repeats = ["straight", "curved", "steep", "noise that grows", "skewed noise"], 80
    shares = [
        np.mean([covers(*searched(RESPONSES[name], 1000 * at + seed)) for seed in range(repeats)])
        for at, name in enumerate(names)
    ]
    error = math.sqrt(0.95 * 0.05 / repeats)
    assert min(shares) > 0.95 - 3 * error
    assert np.mean(shares) == pytest.approx(0.95, abs=3.5 * error / math.sqrt(len(names)))


@pytest.mark.parametrize("name", ["straight, little noise", "steep"])
def test_a_grid_with_five_times_the_runs_gives_a_wider_interval(name):
    ours = measure(RESPONSES[name], 20)
    for settings in (21, 51, 101, 201):
        width, _ = grid_result(RESPONSES[name], settings, math.ceil(5 * ours.runs / settings))
        assert width > ours.width


def test_runs_go_where_the_answer_is_in_doubt():
    truth, found = searched(RESPONSES["straight"], 0)
    # This fifth of the range would get a fifth of a grid's runs.
    assert np.mean([abs(trial.setting - truth) < 0.1 for trial in found.trials]) > 0.6


@pytest.mark.parametrize("truth", [0.0017, 0.04, 7.3])
@pytest.mark.parametrize("low", [0, 0.001])
def test_a_wide_range_gives_the_same_relative_precision_everywhere(truth, low):
    found = solve(lambda time: math.exp(-truth / max(time, 1e-9)), low, 10, (">=", 1 / math.e))
    boundary = only(found)
    assert boundary.low <= truth <= boundary.high <= 1.021 * boundary.low
    assert boundary.value == pytest.approx(truth, rel=1e-3)
    assert len(found.trials) < 120


@pytest.mark.parametrize(
    ("target", "value", "met"),
    [((">=", 12), 4, "above"), ((">", 12), 5, "above"), (("<=", 100), 33, "below")],
)
def test_a_whole_number_is_the_first_that_meets_the_target(target, value, met):
    found = solve(lambda lanes: 3 * lanes, 1, 64, target, whole=True)
    boundary = only(found)
    assert (boundary.value, boundary.low, boundary.high, boundary.met) == (value, value, value, met)
    assert all(trial.setting.is_integer() for trial in found.trials)


def test_noisy_whole_numbers_get_seeds_until_the_neighbours_are_told_apart():
    found = [solve(lambda n: n, 1, 16, (">=", 6.5), noise=1, whole=True, seed=s) for s in range(40)]
    assert [only(each).value for each in found].count(7) >= 38
    assert np.median([len(each.trials) for each in found]) < 160


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("slope", [-0.3, 0, 0.3])
@pytest.mark.parametrize(("level", "status"), [(2, "always_met"), (0, "never_met")])
def test_a_target_that_is_always_or_never_met_takes_few_runs(level, status, slope, noise):
    found = solve(lambda x: level + slope * x, 0, 1, noise=noise)
    assert (found.status, found.boundaries, len(found.trials)) == (status, (), 18)


def test_a_metric_that_stays_at_the_target_is_rarely_given_a_boundary():
    statuses = [solve(lambda x: 1, 0, 1, noise=1, seed=seed).status for seed in range(40)]
    assert statuses.count("undecided") >= 20
    assert statuses.count("not_monotone") + statuses.count("found") <= 4


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(("relation", "sides"), [(">=", "above below"), ("<=", "below above")])
def test_a_hump_is_not_monotone_and_has_two_boundaries(noise, relation, sides):
    found = solve(lambda x: 2 * math.sin(math.pi * x), 0, 1, (relation, 1), noise=noise)
    assert found.status == "not_monotone"
    assert [each.met for each in found.boundaries] == sides.split()
    assert [each.value for each in found.boundaries] == pytest.approx([1 / 6, 5 / 6], abs=0.015)


def test_a_peak_that_meets_the_target_between_the_first_settings_is_found():
    found = solve(lambda x: 1.1 - 40 * (x - 0.44) ** 2, 0, 1)
    assert found.status == "not_monotone"
    assert [each.value for each in found.boundaries] == pytest.approx([0.39, 0.49], abs=1e-3)


def test_a_rate_above_zero_ends_where_the_rate_does():
    boundary = only(solve(lambda p: max(0.22 - p, 0), 0, 1, (">", 0)))
    assert boundary.low <= 0.22 <= boundary.high < boundary.low + 0.005


@pytest.mark.parametrize(
    ("has_value", "truth", "statistic"),
    [
        (lambda x: x > 0.2, 0.43, "mean"),
        (lambda x: x > 0.6, 0.6, "median"),
        (lambda x: x < 0.8, 0.43, "mean"),
    ],
)
def test_runs_without_a_value_do_not_meet_the_target(has_value, truth, statistic):
    boundary = only(solve(lambda x: x if has_value(x) else math.nan, 0, 1, (">=", 0.43)))
    assert boundary.low <= truth <= boundary.high < boundary.low + 0.02
    assert (boundary.met, boundary.statistic) == ("above", statistic)


def test_a_cost_that_is_often_infinite_is_judged_by_its_median():
    def covered(seed):
        rng = np.random.default_rng(seed)
        # The share x of runs never reach the target, so the median is finite below one half.
        cost = lambda x: math.inf if rng.random() < x else 10 * rng.random()  # noqa: E731
        found = solve(cost, 0, 1, ("<=", 20), metric="pairs_to_target")
        return covers(0.5, found)

    assert np.mean([covered(seed) for seed in range(60)]) > 0.95 - 3 * math.sqrt(0.95 * 0.05 / 60)


def test_any_curve_ends_within_its_runs_with_an_ordered_interval():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        levels = rng.choice([0, 0.5, 1, 1, 1.5, 1e9, math.nan], size=rng.integers(1, 5))
        low, high = [(0, 1), (1, 2), (1, 1000), (-3, 5)][seed % 4]

        def curve(x, levels=levels, low=low, high=high):
            return levels[min(int((x - low) / (high - low) * len(levels)), len(levels) - 1)]

        runs, noise, whole = rng.integers(26, 90), rng.choice([0, 0.3]), bool(rng.integers(2))
        found = solve(curve, low, high, noise=noise, seed=seed, runs=runs, whole=whole)
        assert len(found.trials) <= runs
        for each in found.boundaries:
            known = [x for x in (low, each.low, each.value, each.high, high) if x is not None]
            assert known == sorted(known), seed


@pytest.mark.parametrize(
    ("targets", "status", "values"),
    [
        ([(">=", 12), (">=", 30)], "found", [10]),
        ([("<=", 30), ("<=", 30), (">=", 0)], "found", [10]),
        ([(">=", 12), ("<=", 30)], "not_monotone", [4, 10]),
        ([(">=", 12), ("<=", 13)], "not_monotone", [4, 4]),
        ([(">=", 13), ("<=", 14)], "never_met", []),
        ([(">=", 12), (">=", 999)], "never_met", []),
        ([(">=", 0), ("<=", 999)], "always_met", []),
    ],
)
def test_several_targets_are_met_where_each_is(targets, status, values):
    found = together([solve(lambda n: 3 * n, 1, 64, each, whole=True) for each in targets])
    assert (found.status, [each.value for each in found.boundaries]) == (status, values)


def test_two_noisy_targets_with_one_boundary_keep_the_coverage():
    def both(seed):
        return [
            solve(lambda x: 2 * x, 0, 1, noise=0.1, seed=2 * seed + k, runs=100) for k in (0, 1)
        ]

    share = np.mean([covers(0.5, together(both(seed))) for seed in range(80)])
    assert share > 0.95 - 3 * math.sqrt(0.95 * 0.05 / 80)


def test_a_frontier_gives_all_its_boundaries_in_one_unit(tmp_path):
    span = Span(key="network.node.coherence_time", low=0.01, high=10, unit="s")
    target = Target(metric="pair_fidelity", relation=">=", threshold=0.9)

    def point(value):
        ends = {"low": 0.99 * value, "high": 1.01 * value}
        boundary = Boundary(value=value, **ends, met="above", statistic="mean", precise=True)
        found = Finding(status="found", boundaries=(boundary,), trials=())
        return Requirement(span=span, target=target, search=found, folder=tmp_path)

    along = Span(key="network.topology.length", low=500, high=2000, unit="m")
    frontier = Frontier(along=along, points={500: point(0.238), 2000: point(1.2)}, folder=tmp_path)
    assert [row[:2] for row in frontier_table(frontier).rows] == [
        ["0.5 km", "at least 0.238 s"],
        ["2 km", "at least 1.200 s"],
    ]
    assert " ms" not in str(frontier)
    assert "at least 238 ms" in str(point(0.238))
    never = Finding(status="never_met", boundaries=(), trials=())
    joint = replace(point(1), search=never, alone=(point(0.238),))
    assert "at least 238 ms" in str(replace(frontier, points={500: joint}))
