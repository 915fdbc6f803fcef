"""A stored model, and its export, give a run's reported metrics from the raw test rows."""

import csv
import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from sklearn import datasets, metrics
from typer.testing import CliRunner

import analysis
import learning
import scenarios
from learning.models.logistic import LogisticModel
from scenarios.cli import app
from scenarios.saved_models import SavedModel

SIZE = 300
RANDOM = np.random.default_rng(0)
DOSE = RANDOM.normal(size=SIZE).round(4)
TABLE = pd.DataFrame(
    {
        "patient_id": np.arange(SIZE),
        "dose": DOSE,
        "y": np.where(DOSE + RANDOM.normal(size=SIZE) > 0, "=ill", "-1"),
        "age": np.where(RANDOM.random(SIZE) < 0.1, 999, RANDOM.integers(20, 80, SIZE)),
        "mass": np.where(RANDOM.random(SIZE) < 0.2, np.nan, RANDOM.normal(70, 9, SIZE)),
        "shape": RANDOM.choice(["oval", "Round", "très plat", "n/a"], SIZE),
        "ward_id": RANDOM.choice([3, 7, 12, -1], SIZE),
        "dna": ["".join(RANDOM.choice(list("ACGTN"), 12)) for _ in range(SIZE)],
    }
)
KEYS = {"label": "y", "missing": {"age": 999}, "negative_is_missing": "ward_id"}
QUICK = {"learning.trainer": "adam", "learning.rounds": 2, "learning.uplink": "classical"}
STORED = Path(__file__).parents[1] / "stored"
WITHOUT_QFEDSIM = """
import runpy, sys
sys.modules.update(dict.fromkeys(["analysis", "learning", "netsim", "scenarios", "qfedsim_jit"]))
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def on_table(train, tmp_path):
    """A run on a file that is then deleted, with its raw test rows."""

    def run(model="circuit", table=TABLE, saving=None, settings=None, **keys):
        table.to_csv(path := tmp_path / "train.csv", index=False, **saving or {})
        data = {"file": path, **KEYS, **keys}
        made = train({**QUICK, "learning.model": model, "learning.data": data, **(settings or {})})
        path.unlink()
        return made, table.iloc[in_test(made)["row"] - 1 - keys.get("header", True)]

    return run


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Export a run, and give what its script writes for a file."""

    def run(made, file, **options):
        scenarios.export(made, folder := tmp_path / "export", **options)
        monkeypatch.setitem(sys.modules, "model", json)  # An unrelated module of that name.
        monkeypatch.setattr(sys, "argv", ["predict.py", str(file), str(tmp_path / "out.csv")])
        runpy.run_path(str(folder / "predict.py"), run_name="__main__")
        return pd.read_csv(tmp_path / "out.csv")

    return run


def in_test(run):
    return run.table("samples").query("part == 'test'")


def chances(predictions):
    return predictions.filter(like="probability_").to_numpy()


def assert_as_stored(predictions, run):
    np.testing.assert_allclose(chances(predictions), [*in_test(run)["probabilities"]], atol=1e-12)


def test_raw_test_rows_give_the_reported_metrics_with_and_without_qfedsim(on_table, tmp_path):
    run, rows = on_table()
    reported = run.summary["learning"]
    assert reported["model_inputs"][0] == "principal component 1"
    shuffled = rows.drop(columns="y").iloc[:, ::-1].rename(columns=str.upper)
    shuffled.to_csv(tmp_path / "new.csv", index=False)
    command = ["predict", run.folder, tmp_path / "new.csv", "--out", tmp_path / "ours.csv"]
    assert CliRunner().invoke(app, map(str, command), catch_exceptions=False).exit_code == 0
    scenarios.export(run, tmp_path / "export")
    alone = [sys.executable, "-I", "-c", WITHOUT_QFEDSIM, "export/predict.py"]
    subprocess.run([*alone, "new.csv", "alone.csv"], cwd=tmp_path, check=True)
    for name in ("ours.csv", "alone.csv"):
        with (tmp_path / name).open(encoding="utf-8-sig") as file:
            written = pd.DataFrame(csv.DictReader(file))
        assert set(written["prediction"]) == {"'=ill", "-1"}
        is_ill, chance = rows["y"] == "=ill", written["probability_=ill"].astype(float)
        right = written["prediction"].str.lstrip("'").to_numpy() == rows["y"].to_numpy()
        assert right.mean() == reported["test_accuracy"]
        for metric, key in ((metrics.roc_auc_score, "roc_auc"), (metrics.log_loss, "loss")):
            assert metric(is_ill, chance) == pytest.approx(reported[f"test_{key}"], abs=1e-12)


def own_circuit():
    """Qiskit would sort x_10 before x_2."""
    circuit = QuantumCircuit(2)
    for step, name in enumerate(["x_2", "a", "x_10", "b", "x_1", "c"]):
        circuit.ry(Parameter(name), step % 2)
        circuit.cx(step % 2, 1 - step % 2)
        if step == 1:
            circuit.reset(0)
    return circuit


AMPLITUDES = {"qubits": 2, "feature_map": "amplitude", "output": "linear", "frozen": True}
EVERY_COLUMN = {"kind": "logistic", "features": None}


@pytest.mark.parametrize(
    ("model", "saving", "keys"),
    [
        (EVERY_COLUMN, {"sep": ";", "decimal": ","}, {"category_coding": "integers"}),
        (EVERY_COLUMN, {"sep": "\t"}, {"kmers": {"column": "dna", "k": 2}, "rescale": "raw"}),
        ("logistic", {}, {"kmers": {"column": "dna", "k": 1, "by_position": True}, "rows": 200}),
        (AMPLITUDES, {}, {"rescale": "min_max", "incomplete": "drop"}),
        ({"qubits": 3, "output": "probability"}, {}, {"columns": ["dose"]}),
        (own_circuit(), {}, {}),
        (
            EVERY_COLUMN,
            {"header": False},
            {"header": False, "label": 2, "missing": [999], "negative_is_missing": []},
        ),
    ],
)
def test_every_kind_of_model_and_table(on_table, script, tmp_path, model, saving, keys):
    run, rows = on_table(model, saving=saving, **keys)
    assert rows["y"].tolist() == in_test(run)["label"].tolist()
    rows[keys.get("columns") or rows.columns.drop("y")].to_csv(
        file := tmp_path / "new.csv", index=False, **saving
    )
    assert_as_stored(scenarios.predict(run, file), run)
    assert_as_stored(script(run, file), run)


@pytest.mark.parametrize(("shape", "keys"), [((5,), {}), ((3, 3), {}), ((5, 5, 3), {"resize": 2})])
def test_arrays_and_images(train, script, tmp_path, shape, keys):
    x = np.random.default_rng(1).random((SIZE, *shape))
    np.savez(file := tmp_path / "a.npz", x=x, y=TABLE["y"].to_numpy(str))
    run = train({**QUICK, "learning.model": "logistic", "learning.data": {"file": file, **keys}})
    np.save(tmp_path / "new.npy", x[in_test(run)["row"] - 1])
    assert_as_stored(scenarios.predict(run, file).loc[in_test(run)["row"]], run)
    assert_as_stored(scenarios.predict(run, tmp_path / "new.npy"), run)
    assert_as_stored(script(run, tmp_path / "new.npy"), run)


def test_a_folder_of_sequences(train, tmp_path):
    for number, row in TABLE[:60].iterrows():
        (folder := tmp_path / "dna" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(row["dna"])
    run = train({**QUICK, "learning.model": "logistic", "learning.data.file": tmp_path / "dna"})
    predictions = scenarios.predict(run, tmp_path / "dna")
    assert predictions.index[0] == "a/0.txt"
    assert_as_stored(predictions.iloc[in_test(run)["row"] - 1], run)


def test_a_missing_column_and_an_unseen_category_are_named(
    on_table, script, tmp_path, caplog, capsys
):
    run, rows = on_table("logistic")
    rows.assign(shape="square").to_csv(file := tmp_path / "new.csv", index=False)
    np.testing.assert_allclose(chances(scenarios.predict(run, file)), chances(script(run, file)))
    assert "does not know 'square' in 'shape'" in caplog.text
    assert "does not know 'square' in 'shape'" in capsys.readouterr().err
    rows.drop(columns="age").to_csv(file, index=False)
    with pytest.raises(scenarios.InputError, match=r"new\.csv: .* lacks the model's columns 'age'"):
        scenarios.predict(run, file)
    with pytest.raises(SystemExit, match="lacks the model's columns 'age'"):
        script(run, file)
    command = ["predict", str(run.folder), str(file), "--out", str(file)]
    with pytest.raises(scenarios.InputError, match="would replace the samples"):
        CliRunner().invoke(app, command, catch_exceptions=False)


def test_a_run_keeps_nothing_of_single_samples_but_test_labels(on_table):
    run, rows = on_table("logistic")
    assert sorted(run.table("samples")["row"]) == [*range(2, SIZE + 2)]
    assert run.table("samples").query("part != 'test'")["label"].isna().all()
    marked = TABLE.copy()
    marked.loc[rows.index[0], "shape"] = "Jane Doe"
    # With the split fixed, so that she stays a test sample.
    own = marked.drop(rows.index), marked.loc[rows.index]
    data = tuple(each for part in own for each in (part.drop(columns="y"), part["y"]))
    scenario = scenarios.load(
        {**run.scenario, "learning": {**run.scenario["learning"], "data": data}}
    )
    stored = scenarios.run(scenario, run.folder.parent / "own").folder / "preprocessing.json"
    assert "oval" in stored.read_text()
    assert "Jane" not in stored.read_text()


def test_a_clients_own_model(on_table, script, tmp_path):
    run, rows = on_table("logistic", settings={"learning.personal": "biases"})
    own = (in_test(run)["client"] == "n2").to_numpy()
    expected = [*in_test(run)["personal_probabilities"][own]]
    predictions = scenarios.predict(run, rows[own], client="n2")
    assert predictions.index.equals(rows.index[own])
    np.testing.assert_allclose(chances(predictions), expected, atol=1e-12)
    rows[own].to_parquet(file := tmp_path / "new.parquet")
    np.testing.assert_allclose(chances(script(run, file, client="n2")), expected, atol=1e-12)
    assert_as_stored(scenarios.predict(run, rows), run)
    with pytest.raises(scenarios.InputError, match="allowed: 'n1', 'n2', 'n3'"):
        scenarios.predict(run, rows, client="n9")


def test_a_model_of_ones_own_is_given_again(on_table, script, tmp_path):
    run, rows = on_table(LogisticModel)
    with pytest.raises(scenarios.InputError, match="give it again as `model=`"):
        scenarios.predict(run, rows)
    assert_as_stored(scenarios.predict(run, rows, model=LogisticModel), run)
    rows.to_csv(file := tmp_path / "new.csv")
    assert_as_stored(script(run, file, model=LogisticModel), run)


def test_a_qnode_needs_no_code_to_predict(on_table, script, tmp_path):
    qml = pytest.importorskip("pennylane")

    @qml.qnode(qml.device("default.qubit", wires=2))
    def circuit(inputs, weights):
        qml.AngleEmbedding(inputs, wires=[0, 1])
        qml.StronglyEntanglingLayers(weights, wires=[0, 1])
        return qml.expval(qml.X(0) @ qml.Y(1) + 0.5 * qml.Y(1))

    model = learning.from_pennylane(circuit, weight_shapes={"weights": (2, 2, 3)})
    run, rows = on_table(model, settings={"learning.personal": "last_layer"})
    rows.to_csv(file := tmp_path / "new.csv")
    assert_as_stored(scenarios.predict(run, file), run)
    assert_as_stored(script(run, file), run)


def test_a_module_with_a_personal_head(on_table, script, tmp_path):
    nn = pytest.importorskip("torch.nn")
    model = learning.from_torch(nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 2)).double())
    run, rows = on_table(model, settings={"learning.personal": "2"})
    assert run.summary["learning"]["parameters"] == 4 * 3 + 3
    rows.to_csv(file := tmp_path / "new.csv")
    assert_as_stored(scenarios.predict(run, file, model=model), run)
    assert_as_stored(script(run, file, model=model), run)


@pytest.mark.parametrize(
    "keys",
    [
        {"learning.mode": "local"},
        {"learning.mode": "gossip", "learning.server": None, "learning.personal": "biases"},
        {"learning.regions": {"n1": ["n1", "n2"], "n3": ["n3"]}, "learning.personal": "biases"},
    ],
)
def test_clients_models_in_other_federations(on_table, keys):
    run, rows = on_table("logistic", settings=keys)
    own = (in_test(run)["client"] == "n2").to_numpy()
    stored = in_test(run)["personal_probabilities" if len(keys) > 1 else "probabilities"]
    found = chances(scenarios.predict(run, rows[own], client="n2"))
    np.testing.assert_allclose(found, [*stored[own]], atol=1e-12)
    if len(keys) > 1:
        biases = [each[-1] for each in run.table("client_models")["parameters"]]
        assert len(set(biases)) == 3


def test_a_changed_preprocessing_is_noticed(on_table):
    run, rows = on_table("logistic")
    path = run.folder / "preprocessing.json"
    path.write_text(path.read_text().replace("oval", "egg"))
    with pytest.raises(analysis.RunFolderError, match=r"preprocessing\.json is damaged"):
        scenarios.predict(run, rows)


def test_older_runs_predict_or_say_why_not(tmp_path):
    stored = shutil.copytree(STORED, tmp_path / "stored")
    run = analysis.load_run(next((stored / "format-2" / "study" / "runs").iterdir()))
    raw = datasets.load_breast_cancer(as_frame=True).frame
    rows = raw.iloc[SavedModel(run).samples.source_rows["test"] - 1]
    loss = metrics.log_loss(rows["target"], scenarios.predict(run, rows)["probability_benign"])
    assert loss == pytest.approx(run.summary["learning"]["test_loss"], abs=1e-9)
    with pytest.raises(scenarios.InputError, match=r"format 1.*run its scenario\.yaml again"):
        scenarios.predict(next((stored / "format-1" / "study" / "runs").iterdir()), rows)
