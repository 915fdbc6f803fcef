import pandas as pd
import pytest

import scenarios
from tests.analysis.samples import AWKWARD_NAMES, study, traffic_run, training_run


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_several_runs_get_their_own_figures_and_overlays(qfedsim, tmp_path):
    traffic_run("a")
    traffic_run("b")
    assert qfedsim("plot", "a", "b", "--format", "SVG")[0] == 0
    assert names(tmp_path / "figures") == {"fidelity.svg", "rate.svg", "latency.svg"}
    assert names(tmp_path / "b" / "figures") == names(tmp_path / "figures") | {"topology.svg"}


def test_compare_prints_names_as_text_and_writes_into_the_study(qfedsim, tmp_path):
    study(tmp_path / "s", [(name, {}, [[0.5], [0.75]]) for name in AWKWARD_NAMES[-2:]])
    code, printed = qfedsim("compare", "s", "--metric", "pairs_to_target", "--target", "0.7")
    assert code == 0
    assert "Bell pairs to 70% accuracy" in printed
    assert "[red]Zürich & 100%" in printed
    assert "1 of 2" in printed
    assert {"comparison.csv", "comparison.tex", "pairs_to_target.png"} < names(
        tmp_path / "s" / "comparison"
    )


def test_a_real_run_exports_its_tables_and_model(qfedsim, tmp_path):
    run = scenarios.run(scenarios.load("surfnet-a2g", overrides={"learning.rounds": 2}), "run")
    assert qfedsim("export", "run", "--out", "out")[0] == 0
    assert {"model.qpy", "model.qasm", "checkpoints.csv"} < names(tmp_path / "out")
    rounds = pd.read_csv(tmp_path / "out" / "rounds.csv")
    pd.testing.assert_frame_equal(rounds, run.rounds, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plot run absent", "absent does not exist"),
        ("plot study", "study is a study, not a run"),
        ("plot run --format jpg", "png"),
        ("export .", "not a run folder"),
        ("compare study run", "give one study"),
        ("compare study --baseline x", "the groups are"),
        ("report run --baseline x", "need a study"),
        ("report run --out run/summary.json", "ends in .html"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(qfedsim, tmp_path, words, message):
    training_run("run")
    study(tmp_path / "study", [(None, {}, [[0.5]])])
    before = set(tmp_path.rglob("*"))
    code, printed = qfedsim(*words.split())
    assert (code, set(tmp_path.rglob("*"))) == (2, before)
    assert message in printed
