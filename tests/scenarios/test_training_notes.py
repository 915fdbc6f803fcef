"""Whatever a training loses or cuts short is in its notes, and its stated limits hold."""

import numpy as np
import pytest

import scenarios
from learning import LocalResult

DUQFL = {"kind": "duqfl", "blocks": 1, "steps": 1, "outer_step": {"every": 1}}


def notes(run):
    return "\n".join(run.summary["notes"])


def test_a_client_whose_link_dies_is_noted(tmp_path):
    dying = {
        "between": ["hub", "n1"],
        "drift": {"efficiency": {"kind": "ramp", "to": 0, "over": "60 s"}},
    }
    scenario = {
        "network": {"topology": {"kind": "star", "leaves": 3, "length": "10 km"}, "links": [dying]},
        "learning": {"server": "hub", "clients": "all", "rounds": 12},
    }
    run = scenarios.run(scenarios.load(scenario), tmp_path / "run")
    failed = (run.clients["status"] == "failed").sum()
    assert 0 < failed < 12
    assert f"Clients failed: n1 in {failed} of 12 rounds. For n1, the last cause" in notes(run)


def test_the_time_that_failures_cost_is_noted(train):
    run = train(
        {
            "learning.rounds": 1,
            "network.links": [{"between": ["hub", "n2"], "attempt_time": "100 s"}],
            "network.faults": [{"link": ["hub", "n2"], "at": "2000 s", "for": "2 d"}],
        }
    )
    # The others have uploaded within seconds, and n2 is two thirds through when its link fails.
    assert run.summary["learning"]["wait_for_failures_s"] == pytest.approx(2000, abs=10)
    assert "for work that then failed" in notes(run)


def test_a_healthy_training_has_no_notes(train):
    assert notes(train({"learning.data.partition": "iid", "learning.target_accuracy": 1})) == ""


def test_late_and_dropped_clients_are_counted(train):
    run = train(
        {
            "learning.rounds": 8,
            "learning.sampling.dropout": 0.3,
            "learning.schedule": {"kind": "deadline", "after": "5 s"},
            "network.faults": [{"link": ["hub", "n2"], "at": "4 s", "for": "12 s"}],
        }
    )
    for status, words in (("late", "came too late"), ("dropped", "dropped out")):
        counts = run.clients["client"][run.clients["status"] == status].value_counts()
        [note] = [note for note in run.summary["notes"] if note.startswith(f"Clients {words}")]
        assert all(f"{name} in {count} of 8 rounds" in note for name, count in counts.items())


def test_many_clients_with_the_same_setbacks_are_not_listed(train):
    six = {"network.topology.leaves": 6, "learning.clients": "all"}
    first_end_s = train(six).rounds["end_s"][0]
    run = train(six | {"learning.stop.time": f"{1.001 * first_end_s} s"})
    assert "Clients came too late: 6 of them, each in 1 of 2 rounds." in notes(run)


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ({"learning.stop.pairs": 200}, "stopped after round 2 of 3, at learning.stop.pairs"),
        ({"learning.sampling.dropout": 1}, "stayed as it was in 3 of 3 rounds"),
        ({"learning.target_accuracy": 0.01}, "had held for 3 of 5 rounds"),
        ({"learning.trainer": DUQFL, "learning.stop.pairs": 300}, "without 2 of its outer steps"),
        ({"learning.data.test_fraction": 0.03}, "Fairness leaves out 3 of 3 clients"),
        ({"learning.mode": "local", "learning.scored_samples": 50}, "on a draw of the pooled test"),
        (
            {
                "learning.aggregator.alpha": 50,
                "network.links": [{"between": ["hub", "n3"], "depolarizing": 0.5}],
            },
            "under a tenth of their samples' weight: n3",
        ),
    ],
)
def test_what_is_cut_short_or_left_out_is_noted(train, settings, note):
    assert note in notes(train(settings))


class Talkative:
    """Sends a vector that no plan could foresee."""

    def train(self, parameters, problem, generator):
        extras = {"gossip": np.ones(10 * problem.round)}
        return LocalResult(parameters=parameters + 0.1, loss=1.0, circuits=100, extras=extras)


@pytest.mark.parametrize("seed", range(12))
def test_stated_limits_hold_in_every_round(train, seed):
    generator = np.random.default_rng(seed)
    budget, limit_s = int(generator.integers(100, 900)), float(generator.uniform(0.2, 3))
    schedule = ["synchronous", "asynchronous", {"kind": "deadline", "after": "0.1 s"}][seed % 3]
    trainer = [Talkative(), DUQFL, {"steps": 1}, Talkative()][seed % 4]
    run = train(
        {
            "seed": seed,
            "learning.rounds": 30,
            "learning.trainer": trainer,
            "learning.schedule": schedule,
            "learning.stop": {"pairs": budget, "time": f"{limit_s} s"},
        }
    )
    rounds = run.rounds
    assert rounds["total_pairs"].max() <= budget
    assert rounds["end_s"].max() <= limit_s + 1e-9
    if seed % 3 == 2:
        parts = 3 if trainer is DUQFL else 1
        assert (rounds["end_s"] - rounds["start_s"]).max() <= parts * 0.1 + 1e-9


def test_the_run_keeps_the_warning_of_a_deadline_that_no_training_meets(train):
    run = train({"learning.schedule": {"kind": "deadline", "after": "1 ms"}, "learning.rounds": 1})
    assert any("3 of 3 clients cannot finish training" in note for note in run.summary["notes"])
