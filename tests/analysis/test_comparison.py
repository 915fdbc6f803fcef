import math
import shutil
from pathlib import Path

import pytest

from analysis import PlannedRun, RunFolderError, StudyWriter, compare, load_run, load_study
from analysis.costs import COSTS
from analysis.documents.comparison_tables import comparison_notes, comparison_tables
from analysis.documents.latex import latex_tables
from analysis.documents.numbers import interval_text
from analysis.documents.paper_tables import paper_tables
from analysis.figures.estimates import metric_figures
from analysis.studies.curves import mean_curve
from tests.analysis.samples import learning_summary, study, summary_run, training_run

BETA, NOISE = "learning.aggregator.beta", "network.link.depolarizing"
# The 97.5th percentile of Student's t with two degrees of freedom.
T2 = 4.302653


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """`lucky` reaches 90% at once in one seed, and never in the others."""
    steady = [[0.5, 0.90], [0.5, 0.92], [0.5, 0.94], [0.5, 0.96], [0.5, 0.98]]
    lucky = [[0.9, 0.91], [0.5, 0.83], [0.5, 0.75], "out of memory\nTraceback", None]
    folder = tmp_path_factory.mktemp("mixed") / "study"
    return study(folder, [("steady", {}, steady), ("lucky", {}, lucky)])


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    groups = [
        (variant, {BETA: beta}, [[0.5 + gain + beta / 10 + seed / 100] for seed in (0, 1)])
        for variant, gain in {"fedavg": 0, "a2g, tuned": 0.2}.items()
        for beta in (0.5, 1)
    ]
    return study(tmp_path_factory.mktemp("grid") / "study", groups)


def test_a_study_is_one_row_per_planned_run(mixed):
    lucky = load_study(mixed).query("variant == 'lucky'")
    assert lucky["seed"].tolist() == [1, 2, 3, 4, 5]
    assert lucky["status"].tolist() == ["finished"] * 3 + ["failed", "pending"]
    assert lucky["error"].dropna().tolist() == ["out of memory"]
    assert lucky["pairs_to_target"].tolist()[:3] == [100, math.inf, math.inf]


def test_another_target_is_read_from_the_curves(mixed):
    lucky = load_study(mixed, target=0.8).query("variant == 'lucky'")
    assert lucky["time_to_target_s"].tolist()[:3] == [10, 20, math.inf]
    with pytest.raises(RunFolderError, match="from 0 to 1"):
        load_study(mixed, target=90)


def test_differences_use_shared_seeds_only(mixed):
    row = compare(mixed).row("test_accuracy", "lucky")
    assert row[["runs", "n", "failed", "pending", "shared_seeds"]].tolist() == [5, 3, 1, 1, 3]
    assert (row["value"], row["low"]) == pytest.approx((0.83, 0.83 - T2 * 0.08 / math.sqrt(3)))
    # The differences are +0.01, -0.09 and -0.19.
    assert row["change"] == pytest.approx(-0.09)
    assert row["change_low"] == pytest.approx(-0.09 - T2 * 0.1 / math.sqrt(3))


def test_one_lucky_run_does_not_make_a_group_cheap(mixed):
    comparison = compare(mixed)
    assert comparison.row("pairs_to_target", "steady")["value"] == 200
    row = comparison.row("pairs_to_target", "lucky")
    assert row[["reached", "n", "value", "change"]].tolist() == [1, 4, math.inf, math.inf]
    tables = {table.title: table.rows for table in comparison_tables(comparison)}
    assert tables["Bell pairs to 90% accuracy"][1][:3] == ["lucky", "1 of 4", "never"]
    assert tables["Groups with missing runs"] == [["lucky", "5", "1", "1"]]
    assert tables["Failed runs"] == [["lucky", "4", "out of memory"]]


@pytest.mark.parametrize(
    ("baseline", "changes"),
    [
        (None, [None, None, 0.2, 0.2]),
        ("a2g, tuned", [-0.2, -0.2, None, None]),
        ("beta=1", [-0.05, None, -0.05, None]),
        (f"{BETA}=1", [-0.05, None, -0.05, None]),
        ("fedavg, beta=1", [-0.05, None, 0.15, 0.2]),
        ("beta=1,fedavg", [-0.05, None, 0.15, 0.2]),
    ],
)
def test_a_baseline_keeps_the_settings_that_it_leaves_out(grid, baseline, changes):
    table = compare(grid, ["test_accuracy"], baseline=baseline).table
    expected = [math.nan if change is None else change for change in changes]
    assert table["change"].tolist() == pytest.approx(expected, nan_ok=True)


def test_holm_counts_the_comparisons_of_one_metric(tmp_path):
    outcomes = {"base": (0.5, 0.5, 0.5), "far": (0.8, 0.81, 0.83), "near": (0.5, 0.52, 0.49)}
    groups = [(name, {}, [[each] for each in scores]) for name, scores in outcomes.items()]
    comparison = compare(study(tmp_path / "study", groups))
    far, near = (comparison.row("test_accuracy", name) for name in ("far", "near"))
    assert (far["p_holm"], near["p_holm"]) == pytest.approx((2 * far["p"], near["p"]))


def test_a_changed_frame_can_be_compared(grid):
    runs = load_study(grid).query("variant == 'fedavg'")
    comparison = compare(runs.assign(error_rate=1 - runs["test_accuracy"]), ["error_rate"])
    assert comparison.row("error_rate", "fedavg, beta=1")["change"] == pytest.approx(-0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": ["test_acuracy"]}, "did you mean test_accuracy"),
        ({"baseline": "beta=2"}, "the groups are: fedavg, beta=0.5; "),
        ({"confidence": 95}, "below 1"),
    ],
)
def test_bad_options_say_what_is_allowed(grid, options, message):
    with pytest.raises(RunFolderError, match=message):
        compare(grid, **options)


def test_a_study_without_results_gives_the_first_cause(tmp_path):
    with pytest.raises(RunFolderError, match="1 failed, the first with: no route"):
        compare(study(tmp_path / "study", [(None, {}, ["no route", None])]))


def test_settings_of_any_type_name_their_groups(tmp_path):
    values = [None, True, {"kind": "iid"}, "1 ms"]
    folder = study(tmp_path / "study", [(None, {"learning.x.kind": v}, [[0.5]]) for v in values])
    names = ["x.kind=null", "x.kind=true", 'x.kind={"kind": "iid"}', "x.kind=1 ms"]
    assert compare(folder, ["test_accuracy"]).table["group"].tolist() == names


def test_run_folders_are_grouped_by_what_differs_besides_the_seed(tmp_path):
    flows = [
        {"pairs": 30, "rate_hz": 3, "pair_fidelity": 0.9, "teleport_fidelity": 1, "latency_s": 1},
        {"pairs": 10, "rate_hz": 1, "pair_fidelity": 0.5, "teleport_fidelity": 1, "latency_s": 1},
    ]
    folders = [
        summary_run(
            tmp_path / f"{noise}-{seed}",
            {"flows": flows},
            seed,
            {"network": {"link": {"depolarizing": noise, "efficiency": 1}}},
        )
        for noise in (0.1, 0.2)
        for seed in (1, 2)
    ]
    comparison = compare(folders)
    assert comparison.runs[NOISE].tolist() == [0.1, 0.1, 0.2, 0.2]
    assert comparison.row("rate_hz", "depolarizing=0.2")[["value", "n"]].tolist() == [4, 2]
    assert comparison.row("pair_fidelity", "depolarizing=0.1")["value"] == pytest.approx(0.8)
    with pytest.raises(RunFolderError, match="would count twice"):
        compare([*folders, folders[0]])


def test_an_unfinished_run_is_counted_as_pending(tmp_path):
    training_run(tmp_path / "a", finish=False)
    summary_run(tmp_path / "b", learning_summary([0.7]), seed=2)
    row = compare([tmp_path / "a", tmp_path / "b"]).row("test_accuracy", "all runs")
    assert row[["value", "n", "pending"]].tolist() == [0.7, 1, 1]


def test_a_mean_curve_keeps_runs_that_stopped_early():
    runs = [learning_summary([0.5, 0.9], 100), learning_summary([0.3, 0.5, 0.7], 150)]
    by_pairs = next(cost for cost in COSTS if cost.name == "pairs")
    curve = mean_curve([run["learning"] for run in runs], by_pairs, 0.95)
    assert curve["value"].to_dict() == pytest.approx({150: 0.4, 200: 0.6, 300: 0.7, 450: 0.8})


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.94737, 0.93512, 0.95962), "0.947 [0.935, 0.960]"),
        ((26880.0, 20160.0, math.inf), "26,880 [20,160, never]"),
        ((1234.56, 1100.2, 1369.0), "1,235 [1,100, 1,369]"),
        ((0.90001, 0.89981, 0.90021), "0.90001 [0.89981, 0.90021]"),
        ((0.012345, math.nan, math.nan), "0.0123"),
        ((0.91, 0.91, 0.91 + 1e-16), "0.910 [0.910, 0.910]"),
        ((math.inf, math.inf, math.inf), "never"),
        ((math.nan, math.nan, math.nan), "–"),
    ],
)
def test_digits_follow_the_intervals_width(numbers, text):
    assert interval_text(*numbers, "never") == text


def test_a_study_folder_keeps_its_runs_and_has_one_writer(tmp_path):
    folder = study(tmp_path / "study", [(None, {}, [[0.5], "crashed"])])
    plan = [PlannedRun(id="g0s2", variant=None, settings={}, seed=2)]
    with StudyWriter(folder, study_yaml="", runs=plan) as writer:
        assert (writer.is_finished("g0s1"), writer.is_finished("g0s2")) == (True, False)
        with pytest.raises(RunFolderError, match="another process"):
            StudyWriter(folder, study_yaml="", runs=plan)
        with pytest.raises(ValueError, match="plain file name"):
            writer.store("g0s2", {"manifest.json": b"{}", "../beside": b""})
        assert not writer.is_finished("g0s2")
    assert load_study(folder)["status"].tolist() == ["failed"]


@pytest.mark.parametrize(
    ("plan", "message"),
    [('{"format_version": 3}', "has format 3"), ('{"format_version": 1, "runs": [3]}', "damaged")],
)
def test_a_newer_or_damaged_study_is_neither_read_nor_replaced(tmp_path, plan, message):
    (tmp_path / "study.json").write_text(plan)
    with pytest.raises(RunFolderError, match=message):
        load_study(tmp_path)
    with pytest.raises(RunFolderError, match=message):
        StudyWriter(tmp_path, study_yaml="", runs=[])
    assert (tmp_path / "study.json").read_text() == plan


def test_a_variant_without_a_setting_is_the_baseline_at_each_of_its_values(tmp_path):
    groups = [
        (variant, {**own, NOISE: noise}, [[level - noise + seed / 100] for seed in (0, 1)])
        for variant, own, level in [
            ("a2g", {BETA: 0.5}, 0.9),
            ("a2g", {BETA: 1}, 0.8),
            ("fedavg", {}, 0.6),
        ]
        for noise in (0.1, 0.2)
    ]
    folder = study(tmp_path / "study", groups)
    table = compare(folder, ["test_accuracy"]).table
    assert table["change"].tolist()[:4] == pytest.approx([0.3, 0.3, 0.2, 0.2])
    assert table["group"].tolist()[4:] == ["fedavg, depolarizing=0.1", "fedavg, depolarizing=0.2"]
    table = compare(folder, ["test_accuracy"], baseline="a2g, beta=1").table
    assert table["change"].dropna().tolist() == pytest.approx([0.1, 0.1, -0.2, -0.2])


def test_long_group_names_that_differ_in_the_middle_stay_apart_in_figures(tmp_path):
    names = [
        f"a rather long name for a variant, number {n}, and then some more words" for n in (1, 2)
    ]
    folder = study(tmp_path / "study", [(name, {}, [[0.5], [0.6]]) for name in names])
    (drawing,) = metric_figures(compare(folder, ["test_accuracy"]))
    labels = drawing.draw().axes[0].get_yticklabels()
    assert [label.get_text().replace("\n", " ") for label in labels] == names


def test_a_papers_table_lays_methods_against_a_setting(grid):
    # Each cell has two seeds, 0.01 apart: a deviation of 0.01/√2, and an error of 0.005.
    [table] = paper_tables(compare(grid, ["test_accuracy"]))
    assert (table.across, table.header) == ("Aggregator β", ["method", "0.5", "1"])
    assert table.rows == [
        ["fedavg", "0.555 ± 0.007", "0.605 ± 0.007"],
        ["a2g, tuned", "0.755 ± 0.007", "0.805 ± 0.007"],
    ]
    assert table.best == {(1, 1), (1, 2)}
    assert r"a2g, tuned & \textbf{\boldmath 0.755 $\pm$ 0.007} &" in latex_tables([table])
    [turned] = paper_tables(compare(grid, ["test_accuracy"], across="variant", spread="interval"))
    assert turned.rows[0] == ["beta=0.5", "0.555 ± 0.064", "0.755 ± 0.064"]  # t = 12.706
    with pytest.raises(RunFolderError, match="differ in variant, learning"):
        compare(grid, across="alpha")


def test_the_lowest_cost_is_best_and_runs_that_missed_the_target_are_counted(mixed):
    [table] = paper_tables(compare(mixed, ["pairs_to_target", "rounds"]))
    assert table.rows == [["steady", "200", "2 ± 0"], ["lucky", "never (1/4)", "2 ± 0"]]
    assert table.best == {(0, 1)}


def scored_run(folder, beta, seed, **learning):
    summary = learning_summary([0.5 + beta / 10 + seed / 100])
    summary["learning"] |= learning
    return summary_run(folder / f"{beta}-{seed}", summary, seed, {"learning": {"beta": beta}})


def test_a_change_across_different_test_samples_is_marked(tmp_path):
    folders = [
        scored_run(tmp_path, beta, seed, test_samples_sha256=f"{seed} {beta == seed == 2}")
        for beta in (0, 1, 2)
        for seed in (1, 2)
    ]
    comparison = compare(folders, ["test_accuracy"])
    assert comparison.table["same_test_samples"].tolist() == [None, True, False]
    *_, table = comparison_tables(comparison)
    assert ["†" in row[3] for row in table.rows] == [False, False, True]
    assert "scored on different test samples" in table.note


def test_format_1_is_not_paired_with_format_2_in_silence(tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "format-1" / "study" / "runs"
    old = shutil.copytree(next(stored.iterdir()), tmp_path / "old")
    run = load_run(old)
    summary = run.summary | {"learning": run.summary["learning"] | {"test_samples_sha256": "39bc"}}
    new = summary_run(tmp_path / "new", summary, 1, run.scenario)
    *_, table = comparison_tables(compare([old, new], ["test_accuracy"]))
    assert "scored on different test samples" in table.note


def test_a_comparison_lists_the_classes_and_says_how_the_target_is_measured(tmp_path):
    skewed = {"class_counts": {"fine": 95, "fraud": 5}, "majority_accuracy": 0.95}
    folder = scored_run(tmp_path, 0, 1, balanced_accuracy_by_round=[0.5], **skewed)
    classes, target = comparison_notes(compare(folder))
    assert "'fine' (95), 'fraud' (5)" in classes
    assert "measured in balanced accuracy" in target
