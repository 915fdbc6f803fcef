"""Folders that released versions wrote. They must open, whole, in every later one: never edit them.

Format 1 holds two clients that teleport 4 parameters on 2 copies each, at p = 0.12, for two rounds,
beside a flow that gets a pair every 10 ms. The unfinished run was stopped after its first round.
`two-groups` is such a training on 2 and on 4 copies, for two seeds. `traffic-run` gets a pair every
100 ms for 3 s, over a link that is down for a second.

Format 2 holds three clients that train 4 parameters for two rounds, once under masks of 8 bits and
once teleported on 2 copies. The unfinished run is the masked one, stopped after its first round.

Release 0.3 added tables to format 2. Its folders hold two rounds of a logistic model on iris: once
by four clients under seeded masks at ε = 3, and once by two clients in a region each, under a
policy, with 8 shared weights on 2 copies. The unfinished run is the first, stopped after a round.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_iris
from typer.testing import CliRunner

import analysis
import scenarios
from analysis.runs import arrow
from analysis.runs.column import Column
from analysis.runs.tables import ALL_TABLES
from scenarios.cli import app

ROWS = {
    "steps": 2,
    "events": 2,
    "rounds": 2,
    "clients": 4,
    "blocks": 8,
    "checkpoints": 2,
    "trainings": 4,
}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "stored" / "format-1", tmp_path / "stored")


@pytest.fixture
def finished(stored):
    (folder,) = (stored / "study" / "runs").iterdir()
    return analysis.load_run(folder)


def test_a_finished_run_opens_whole(finished):
    assert {name: len(finished.table(name)) for name in ROWS} == ROWS
    assert list(finished.rounds["total_pairs"]) == [16, 32]
    assert list(finished.clients["teleport_fidelity"]) == pytest.approx([0.94] * 4)
    assert finished.summary["pairs"] == 32 + int(finished.summary["simulated_time_s"] / 0.01)


def test_its_scenario_and_model_are_still_understood(finished, tmp_path):
    scenario = scenarios.load(finished.folder / "scenario.yaml")
    assert scenarios.check(scenario)["learning"]["pairs"] == 32
    assert {path.suffix for path in scenarios.export(finished, tmp_path)} == {
        ".qpy",
        ".qasm",
        ".py",
    }


def test_an_unfinished_run_gives_its_finished_round(stored, finished):
    unfinished = analysis.load_run(stored / "unfinished-run")
    assert not unfinished.finished
    pd.testing.assert_frame_equal(unfinished.rounds, finished.rounds[:1])


def test_a_study_opens(stored):
    runs = analysis.load_study(stored / "study")
    assert runs[["seed", "status", "total_pairs"]].to_numpy().tolist() == [[1, "finished", 32]]


def test_newer_columns_are_null_and_newer_tables_empty(stored, finished, monkeypatch, request):
    rounds = {**ALL_TABLES["rounds"], "new": Column("float", "")}
    rounds["renamed"] = rounds.pop("total_pairs")._replace(formerly="total_pairs")
    monkeypatch.setitem(ALL_TABLES, "rounds", rounds)
    monkeypatch.setitem(ALL_TABLES, "later", {"time_s": Column("float", "")})
    arrow.arrow_schema.cache_clear()
    request.addfinalizer(arrow.arrow_schema.cache_clear)
    for run, count in [(finished, 2), (analysis.load_run(stored / "unfinished-run"), 1)]:
        assert run.rounds["new"].isna().tolist() == [True] * count
        assert len(run.table("rounds", ["new"])) == count
        assert run.rounds["renamed"].tolist() == [16, 32][:count]
        assert run.table("later").empty


def test_a_damaged_journal_is_noticed(stored):
    path = stored / "unfinished-run" / "journal.log"
    path.write_bytes(path.read_bytes().replace(b"rounds {", b"xxxxxx {", 1))
    with pytest.raises(analysis.RunFolderError, match=r"journal\.log is damaged"):
        analysis.load_run(path.parent).table("rounds")


def test_an_unfinished_run_is_not_joined_to_newer_code(stored):
    folder = stored / "unfinished-run"
    before = files(folder)
    with pytest.raises(analysis.RunFolderError, match="qfedsim's code has changed"):
        scenarios.run(scenarios.load(folder / "scenario.yaml"), folder, resume=True)
    assert files(folder) == before


def test_a_traffic_run_opens_whole(stored):
    run = analysis.load_run(stored / "traffic-run")
    assert run.steps["pairs"].tolist() == [10, 0, 9]
    assert (run.events["kind"] == "pair").sum() == 19
    assert analysis.load_study([run.folder])["pair_fidelity"].item() == pytest.approx(0.91)


def test_a_study_compares_its_groups(stored):
    for source in (stored / "two-groups", sorted((stored / "two-groups" / "runs").iterdir())):
        table = analysis.compare(source, ["total_pairs"]).table
        assert dict(zip(table["group"], table["value"], strict=True)) == {
            "copies=2": 32,
            "copies=4": 64,
        }


@pytest.mark.parametrize(
    ("command", "made"),
    [
        ("plot traffic-run", "traffic-run/figures/rate.png"),
        ("export traffic-run", "traffic-run/export/events.csv"),
        ("export unfinished-run", "unfinished-run/export/model.qasm"),
        ("report study/runs/d6afdbe001612c91", "study/runs/d6afdbe001612c91/report.html"),
        ("report two-groups --metric total_pairs", "two-groups/report.html"),
    ],
)
def test_the_commands_take_it(stored, monkeypatch, command, made):
    monkeypatch.chdir(stored)
    assert CliRunner().invoke(app, command.split(), catch_exceptions=False).exit_code == 0
    assert (stored / made).stat().st_size > 100


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in found}


def test_a_sweep_into_an_old_study_loses_nothing(stored):
    study, base = stored / "two-groups", stored / "traffic-run" / "scenario.yaml"
    before, runs = analysis.load_study(study), files(study / "runs")
    text = (study / "study.yaml").read_text()
    result = scenarios.sweep({"base": base, "seeds": 1}, study, jobs=1)
    assert (result.reused, result.failures) == (0, ())
    assert runs.items() <= files(study / "runs").items()
    pd.testing.assert_frame_equal(analysis.load_study(result.earlier_plan), before)
    assert (result.earlier_plan / "study.yaml").read_text() == text


def test_format_2_opens_whole(tmp_path):
    stored = shutil.copytree(Path(__file__).parent / "stored" / "format-2", tmp_path / "stored")
    runs = analysis.load_study(stored / "study").set_index("variant")
    assert runs.loc["teleported", "total_pairs"] == 3 * 4 * 2 * 2
    masked = analysis.load_run(runs.loc["masks", "folder"])
    assert masked.rounds["total_key_bits"].tolist() == [3 * 4 * 8, 2 * 3 * 4 * 8]
    assert masked.table("keys")["event"].value_counts().to_dict() == {"made": 3, "used": 6}
    assert (
        scenarios.check(scenarios.load(masked.folder / "scenario.yaml"))["learning"]["rounds"] == 2
    )
    unfinished = analysis.load_run(stored / "unfinished-run")
    pd.testing.assert_frame_equal(unfinished.rounds, masked.rounds[:1])
    assert analysis.write_report(stored / "study").stat().st_size > 100


def test_release_0_3_opens_whole_and_its_models_predict(tmp_path):
    folder = Path(__file__).parent / "stored" / "format-2-release-0.3"
    stored = shutil.copytree(folder, tmp_path / "stored")
    runs = analysis.load_study(stored / "study").set_index("variant")
    private, regions = (analysis.load_run(runs.loc[n, "folder"]) for n in ("private", "regions"))
    assert private.summary["learning"]["epsilon"] == pytest.approx(3)
    assert private.table("keys").query("event == 'used'")["bits"].tolist() == [256] * 4
    assert regions.table("exchanges")["pairs"].tolist() == [8 * 2] * (2 * 2 * 2)
    assert regions.table("client_models")["client"].tolist() == ["n2", "n4"]
    assert sorted(private.table("samples")["row"]) == sorted(set(regions.table("samples")["row"]))

    tested = private.table("samples").query("part == 'test'").set_index("row")
    predicted = scenarios.predict(private, load_iris().data).loc[tested.index]
    assert predicted["prediction"].tolist() == tested["prediction"].tolist()
    unfinished = analysis.load_run(stored / "unfinished-run")
    pd.testing.assert_frame_equal(unfinished.rounds, private.rounds[:1])
    assert analysis.write_report(stored / "study").stat().st_size > 100
