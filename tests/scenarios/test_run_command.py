"""What `qfedsim run` tells its user."""

import pytest
from typer.testing import CliRunner

from analysis import RunFolderError
from scenarios.cli import app, terminal


@pytest.fixture
def run(star_file, monkeypatch):
    monkeypatch.chdir(star_file.parent)
    return lambda *options: CliRunner().invoke(app, ["run", "star.yaml", "--no-figures", *options])


def test_headings_stay_whole_in_a_narrow_terminal(run, monkeypatch):
    monkeypatch.setattr(terminal.output, "_width", 76)
    printed = run().stdout
    assert {"participation", "training", "latency", "accuracy"} <= set(printed.split())
    table, _ = printed.split("The global model")
    assert max(map(len, table.splitlines())) <= 76


def test_resume_says_when_there_is_nothing_to_resume(run):
    assert "found no unfinished run" in run("--resume").stderr
    refusal = run("--resume", "--out", "runs/star-seed1").exception
    assert isinstance(refusal, RunFolderError)
    assert "nothing to resume" in str(refusal)


@pytest.mark.parametrize("command", [["check"], ["run", "--no-figures"]])
def test_the_classes_and_the_classical_limit_are_printed(star_file, monkeypatch, command):
    monkeypatch.chdir(star_file.parent)
    printed = CliRunner().invoke(app, [*command, "star.yaml"]).stdout
    assert "'benign' (357)" in printed
    assert "'malignant' (212)" in printed
    assert "classical limit: pair fidelity 1/2" in printed
    assert "Private" not in printed


def test_a_target_in_balanced_accuracy_is_called_that(run):
    printed = run("--set", "learning.target_accuracy=0.1").output
    assert "Reached balanced accuracy 0.1 in round 1" in printed
    assert "had held for 3 of 5 rounds" in printed
