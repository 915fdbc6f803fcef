"""What `compare`, `report` and `export` print claims no more than the runs show."""

import math

import pytest

import analysis
from analysis.documents.latex import escape
from analysis.documents.text_tables import TextTable
from scenarios.cli import terminal
from tests.analysis.samples import arguments, learning_summary, study, summary_run

T2 = 4.302652729911275
"""Student's t for 95%, with two degrees of freedom."""


@pytest.fixture(autouse=True)
def no_files(monkeypatch):
    monkeypatch.setattr(analysis, "save_comparison", lambda *_: [])


def runs_with(folder, metric, *groups):
    return [
        summary_run(folder / f"{at}-{seed}", {metric: value}, seed, {"network": {"x": at}})
        for at, values in enumerate(groups)
        for seed, value in enumerate(values)
    ]


@pytest.mark.parametrize(
    ("metric", "values", "ends"),
    [
        ("test_accuracy", [0.8, 0.9, 1.0], (0.9 - T2 * 0.1 / math.sqrt(3), 1)),
        ("pair_fidelity", [0.1, 0.5, 0.9], (0, 1)),
        ("test_mcc", [-0.9, -0.5, -0.1], (-1, -0.5 + T2 * 0.4 / math.sqrt(3))),
        ("rate_hz", [0.0, 10.0, 20.0], (0, 10 + T2 * 10 / math.sqrt(3))),
    ],
)
def test_an_interval_stays_in_the_metrics_range(tmp_path, metric, values, ends):
    row = analysis.compare(runs_with(tmp_path, metric, values), [metric]).table.iloc[0]
    assert (row["low"], row["high"]) == pytest.approx(ends)


def test_so_do_a_difference_and_a_papers_table(qfedsim, tmp_path):
    runs = runs_with(tmp_path, "test_accuracy", [0.0, 0.5, 0.1], [0.8, 0.9, 1.0])
    assert analysis.compare(runs).table["change_high"][1] == 1
    said = qfedsim("compare", *runs, "--spread", "interval")[1]
    assert "0.900 [0.652, 1.000] *" in said


@pytest.mark.parametrize(("value", "text"), [(0.0, "0"), (0.1, "0.100")])
def test_equal_runs_give_no_interval(qfedsim, tmp_path, value, text):
    runs = runs_with(tmp_path, "rate_hz", [value] * 3, [1.0, 2.0, 3.0])
    assert math.isnan(analysis.compare(runs).table["high"][0])
    assert f" {text} in every seed" in qfedsim("compare", *runs)[1]


def test_the_runs_notes_reach_compare(qfedsim, tmp_path):
    notes = [["Runs 4 of 16 lanes."], ["Runs 4 of 32 lanes.", "No pair came."], [], []]
    runs = [
        summary_run(
            tmp_path / str(at), {"rate_hz": at, "notes": own}, at, {"network": {"x": at // 2}}
        )
        for at, own in enumerate(notes)
    ]
    said = qfedsim("compare", *runs)[1]
    assert "In 2 of 4 runs (x=0), for example: Runs 4 of 16 lanes." in said
    assert "In 1 of 4 runs (x=0): No pair came." in said


def test_the_runs_notes_reach_a_studys_report(tmp_path, monkeypatch):
    noted = learning_summary([0.9]) | {"notes": ["<b> failed 31 of 40 rounds."]}
    monkeypatch.setattr("tests.analysis.samples.learning_summary", lambda _: noted)
    folder = study(tmp_path / "study", [("a", {}, [[0.9], [0.9], "killed"])])
    page = analysis.write_report(folder).read_text(encoding="utf-8")
    assert "In 2 of 2 runs: &lt;b&gt; failed 31 of 40 rounds." in page


def test_latex_gets_no_sign_that_pdflatex_lacks():
    assert escape("F ≥ 0.9, Zürich") == r"F $\geq$ 0.9, Zürich"
    assert escape("≤ ≠ ≈ → × ς ⟨Z⟩ ± ∞ † µ").isascii()


@pytest.mark.parametrize("name", ["Nieuwegein", "Universiteit-van-Amsterdam"])
def test_no_word_of_a_table_breaks_at_80_columns(qfedsim, capsys, name):
    header = ["client", "training samples", "participation", "mean weight", "pair fidelity"]
    header += ["median latency (s)", "test accuracy", "teleportation fidelity"]
    cells = [name, "1,000", "1", "0.2123", "0.9712", "0.001234", "0.95", "0.98"]
    terminal.show(TextTable("Clients", header, [cells]))
    printed = capsys.readouterr().out
    assert {name, "0.001234", *" ".join(header).split()} <= set(printed.split())
    assert max(map(len, printed.splitlines())) <= 80


def test_an_export_of_nothing_is_refused(qfedsim):
    analysis.RunWriter.create("run", **arguments()).close()
    code, said = qfedsim("export", "run")
    assert code == 2
    assert "has nothing to export" in said
