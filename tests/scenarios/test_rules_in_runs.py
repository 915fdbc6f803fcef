"""What a run hands to an aggregator, and what a stored run's aggregator is called."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import analysis
import scenarios
from learning import Aggregate, FedAvgM, NoiseWeighted, ServerState

STORED = Path(__file__).parents[1] / "stored" / "format-2" / "study"


class Shaking:
    """Adds noise to the model, and reports what it was given."""

    def aggregate(self, state, updates):
        noise = state.generator.normal(size=len(state.parameters))
        moved = ServerState(parameters=state.parameters + noise)
        return Aggregate(state=moved, diagnostics={"noise": noise, "periods": state.periods})


def reported(run, name):
    table = run.table("diagnostics").query("name == @name")
    return table.pivot(index="round", columns="index", values="value").to_numpy()


def checkpoints(run):
    return np.stack(run.table("checkpoints")["parameters"])


def test_an_aggregators_noise_follows_the_seed_and_the_round(train):
    runs = [train({"seed": seed, "learning.aggregator": Shaking()}) for seed in (1, 1, 2)]
    one, again, other = (reported(run, "noise") for run in runs)
    assert np.array_equal(one, again)
    assert len(np.unique([one, other])) == 2 * one.size


class InPlace:
    """Answers with the same three arrays in every round."""

    def __init__(self):
        self.model, self.weights, self.calls = np.zeros(16), np.zeros(3), np.zeros(1)

    def aggregate(self, state, updates):
        self.calls += 1
        self.weights[:] = np.eye(3)[int(self.calls[0]) % 3]
        self.model[:] = self.weights @ [each.parameters for each in updates]
        moved = ServerState(parameters=self.model)
        return Aggregate(state=moved, weights=self.weights, diagnostics={"calls": self.calls})


def test_a_sweep_records_each_round_as_a_single_run_does(train, star_file, tmp_path):
    own = {"learning.aggregator": InPlace(), "learning.rounds": 45}
    study = {"base": scenarios.load(star_file, overrides=own), "seeds": [3]}
    (folder,) = analysis.load_study(scenarios.sweep(study, tmp_path / "study", jobs=1))["folder"]
    swept, single = analysis.load_run(folder), train({**own, "seed": 3})
    assert reported(swept, "calls").ravel().tolist() == list(range(1, 46))
    for table in ("rounds", "clients", "checkpoints"):
        pd.testing.assert_frame_equal(swept.table(table), single.table(table))


def test_an_aggregators_noise_is_the_same_after_a_resume(star_file, tmp_path):
    def stop(fraction):
        raise KeyboardInterrupt

    scenario = scenarios.load(star_file, overrides={"learning.aggregator": Shaking()})
    with pytest.raises(KeyboardInterrupt):
        scenarios.run(scenario, tmp_path / "stopped", on_progress=stop)
    resumed = scenarios.run(scenario, tmp_path / "stopped", resume=True)
    whole = scenarios.run(scenario, tmp_path / "whole")
    assert np.array_equal(checkpoints(resumed), checkpoints(whole))


@pytest.mark.parametrize(("model", "period"), [("circuit", 2 * np.pi), ("logistic", np.inf)])
def test_an_aggregator_gets_the_periods(train, model, period):
    run = train({"learning.model": model, "learning.aggregator": Shaking()})
    assert (reported(run, "periods") == period).all()


@pytest.mark.parametrize(
    ("name", "rule"), [("noise_weighted", NoiseWeighted), ("fedavgm", FedAvgM)]
)
def test_a_built_in_rule_needs_no_periods_to_be_made(train, name, rule):
    far = {"learning.uplink": {"encoding": "phase", "copies": 2}}
    by_name, as_object = (train({**far, "learning.aggregator": each}) for each in (name, rule()))
    assert np.array_equal(checkpoints(by_name), checkpoints(as_object))


def test_a_run_stored_as_a2g_with_noise_weights_is_not_called_the_papers(tmp_path):
    study = shutil.copytree(STORED, tmp_path / "study")
    plan = json.loads((study / "study.json").read_text())
    for planned in plan["runs"]:
        planned["settings"] = {"learning.aggregator": "a2g"}
    (study / "study.json").write_text(json.dumps(plan))
    frame = analysis.load_study(study)
    assert frame["learning.aggregator"].tolist() == ["noise_weighted"] * 2

    run = analysis.load_run(frame["folder"][1])
    assert run.scenario["learning"]["aggregator"]["kind"] == "noise_weighted"
    assert "the rule was noise_weighted, not the paper's" in run.summary["notes"][-1]
    again = scenarios.load(run.folder / "scenario.yaml").learning.aggregator
    assert again.build() == NoiseWeighted()
    assert scenarios.export(run, tmp_path)
    assert scenarios.evaluate(run, "fast")[0].round == 2
