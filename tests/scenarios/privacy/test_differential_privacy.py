import math

import numpy as np
import pytest

import scenarios
from analysis.folders import RunFolderError
from learning.models.logistic import LogisticModel
from learning.privacy import masked_sum
from scenarios.privacy.rounds import PrivateSums

# 100 releases at the multiplier 10 give this ε, and so do T at the multiplier √T.
EPSILON = 4.377
DIGITS = {
    "learning.data": {"dataset": "digits", "partition": {"kind": "dirichlet", "alpha": 1}},
    "learning.model": {"kind": "logistic", "features": 64},
    "learning.trainer": {},
    "learning.differential_privacy": {"epsilon": EPSILON, "clip": 0.5},
}
SMALL = DIGITS | {
    "learning.data": {"dataset": "iris"},
    "learning.model": {"kind": "logistic"},
    "learning.differential_privacy": {"epsilon": EPSILON, "scaling": "public"},
}
CLASSICAL = {"learning.privacy": None, "learning.uplink": "classical"}
SERVER = CLASSICAL | {"learning.differential_privacy.noise": "server"}
LINEAR = {"learning.aggregator": {"kind": "fedavg"}, "learning.rounds": 1}
STEP_OF_A_SAMPLE = 0.1 * 0.5


@pytest.fixture
def sums(monkeypatch):
    """For each masked sum: its cohort, their exact weighted steps, and what they sent of those."""
    seen, add, read = [], PrivateSums._sum, masked_sum.read_sum

    def summed(self, now, cohort, *more):
        directions = self._directions("", now.sizes[""], now.number)
        steps = [work.trained.parameters - work.outgoing.start for work in cohort.works]

        def watched(words, unit, *rest):
            sent = [unit * directions.lift(each) for each in words]
            seen.append((cohort, cohort.weights[:, np.newaxis] * steps, sent))
            return read(words, unit, *rest)

        monkeypatch.setattr(masked_sum, "read_sum", watched)
        return add(self, now, cohort, *more)

    monkeypatch.setattr(PrivateSums, "_sum", summed)
    return seen


def honest_variance(sums, multiplier):
    """That of the noise of all clients but the first, over the promised one; and its error."""
    noise = []
    for cohort, exact, sent in sums:
        samples = [work.client.samples for work in cohort.works]
        promised = multiplier * STEP_OF_A_SAMPLE * max(cohort.weights / samples)
        noise += list((sent - exact)[1:].sum(axis=0) / promised)
    return np.mean(np.square(noise)), math.sqrt(2 / len(noise))


def test_the_honest_clients_noise_alone_has_the_promised_variance(run, sums):
    """With drop-outs, weights by quality of service, and rounding."""
    changes = {"learning.sampling.dropout": 0.1, "learning.aggregator": {"kind": "a2g", "gamma": 1}}
    run(DIGITS | changes | {"learning.privacy.key": "seed"}, seed=2)
    for size in (3, 6):
        variance, error = honest_variance([s for s in sums if len(s[0].works) == size], 2)
        assert 1 - 3 * error < variance < 1.05 + 3 * error


def test_late_drop_outs_leave_enough_noise_or_no_sum(run, sums):
    """Of four groups of three, one may be lost: that gives the most sums for their noise."""
    changes = {
        "network.topology.leaves": 12,
        "learning.rounds": 16,
        "learning.privacy.key": "post_quantum",
        "learning.privacy.late_dropout": 0.08,
    }
    reasons = run(DIGITS | changes).table("clients")["reason"].dropna()
    assert {len(cohort.works) for cohort, _, _ in sums} == {9, 12}
    assert "6 clients were left, and the noise was shared among 9" in set(reasons)
    variance, error = honest_variance([s for s in sums if len(s[0].works) == 9], 4)
    assert variance > 1 - 3 * error


def test_a_hostile_client_adds_no_noise(run, sums):
    run(SMALL | {"learning.attack": {"kind": "label_flip", "clients": ["n2"]}})
    cohort, exact, sent = sums[0]
    # Five honest clients share the noise, at the multiplier 2 and the default clip of 2.
    samples = [work.client.samples for work in cohort.works]
    deviation = 2 * 0.1 * 2 * max(cohort.weights / samples) / math.sqrt(5)
    errors = np.sqrt(np.mean((sent - exact) ** 2, axis=1)) / deviation
    assert [w.client.name for w, e in zip(cohort.works, errors, strict=True) if e < 0.3] == ["n2"]


def test_regional_rounds_are_accounted_for(star, run):
    regions = {"n1": ["n1", "n2", "n3", "n4"], "n5": ["n5", "n6", "n7", "n8"]}
    settings = SMALL | {"learning.regions": regions, "learning.regional_rounds": 4}
    settings |= {"learning.privacy.key": "post_quantum", "network.topology.leaves": 8}
    for each in (scenarios.check(star(settings))["learning"], run(settings).summary["learning"]):
        assert each["epsilon"] == EPSILON
        assert each["noise_multiplier"] == pytest.approx(4, rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "variance"),
    [({"learning.privacy.key": "seed"}, 6 / 5), (CLASSICAL, 6), (SERVER, 1)],
    ids=str,
)
def test_the_model_gets_the_noise_of_each_way_of_adding_it(run, changes, variance):
    quiet = run(DIGITS | LINEAR | SERVER | {"learning.differential_privacy.epsilon": 1000})
    noisy = run(DIGITS | LINEAR | changes)
    samples = sum(each["samples"] for each in noisy.summary["learning"]["clients"])
    models = [np.array(each.table("checkpoints")["parameters"].iloc[-1]) for each in (noisy, quiet)]
    noise = (models[0] - models[1]) / (STEP_OF_A_SAMPLE / samples)
    assert np.mean(noise**2) == pytest.approx(variance, rel=3 * math.sqrt(2 / len(noise)) + 0.04)


def test_plan_and_summary_state_the_guarantee(star, run):
    planned, spent = scenarios.check(star(SMALL))["learning"], run(SMALL).summary["learning"]
    for each in (planned, spent):
        assert (each["epsilon"], each["delta"], each["noise"]) == (EPSILON, 1e-5, "shared")
        assert each["noise_multiplier"] == pytest.approx(2, rel=1e-3)
        assert each["adversary"] == "the server and any 1 of the clients"
        assert "the statistics that scale the features" in each["outside_guarantee"]


def test_a_training_that_stops_early_spends_less(run):
    settings = SMALL | CLASSICAL | {"learning.differential_privacy.epsilon": 5.759}
    round_s = run(settings | {"learning.rounds": 1}).summary["learning"]["end_s"]
    stopped = run(settings | {"learning.rounds": 40, "learning.stop.time": f"{25.001 * round_s} s"})
    assert stopped.summary["learning"]["epsilon"] == pytest.approx(EPSILON, abs=2e-3)


def test_whole_clients_count_alike_and_send_clipped_steps(run):
    settings = {"learning.differential_privacy.unit": "client", "learning.rounds": 2}
    clients = run(DIGITS | SERVER | settings).table("clients")
    np.testing.assert_allclose(clients["weight"], 1 / 6)
    np.testing.assert_allclose(clients["client_drift"], 0.5)


def test_a_resumed_run_repeats_its_noise_and_spends_no_more(star, run, tmp_path, monkeypatch):
    whole, combine = run(SMALL), PrivateSums.combine

    def interrupted(self, state, ended, at_work, round_number):
        if round_number == 3:
            raise KeyboardInterrupt
        return combine(self, state, ended, at_work, round_number)

    with monkeypatch.context() as patch:
        patch.setattr(PrivateSums, "combine", interrupted)
        with pytest.raises(KeyboardInterrupt):
            scenarios.run(star(SMALL), tmp_path / "resumed")
    with pytest.raises(RunFolderError):
        scenarios.run(star(SMALL | {"learning.rounds": 8}), tmp_path / "resumed", resume=True)
    resumed = scenarios.run(star(SMALL), tmp_path / "resumed", resume=True)
    assert resumed.summary["learning"] == whole.summary["learning"]


def test_a_key_without_a_kind_changes_the_suited_rule(star):
    learning = star(SMALL | {"learning.aggregator.learning_rate": 0.5}).learning
    assert (learning.trainer.kind, learning.aggregator.kind) == ("full_batch", "fedadam")
    assert (learning.aggregator.learning_rate, learning.aggregator.decay) == (0.5, "linear")


@pytest.mark.parametrize(
    ("noise", "sums"),
    [({"scaling": "public"}, "masks"), ({"scaling": "public"}, {}), ({}, {"scaling": "public"})],
)
def test_public_scaling_is_stated_once(star, noise, sums):
    once = {
        "learning.differential_privacy": {"epsilon": EPSILON, **noise},
        "learning.privacy": sums,
    }
    twice = {"learning.privacy": {"scaling": "public"}}
    assert scenarios.check(star(SMALL | once)) == scenarios.check(star(SMALL | twice))


def test_statistics_that_nobody_calls_public_are_refused(star):
    never = {"learning.differential_privacy": {"epsilon": 3}, "learning.privacy": "masks"}
    with pytest.raises(scenarios.InputError, match="scaling: public"):
        scenarios.check(star(SMALL | never))


def test_ghz_sums_and_teleported_updates_get_local_noise(star):
    for changes in ({"learning.privacy": "ghz"}, {"learning.privacy": None}):
        assert scenarios.check(star(SMALL | changes))["learning"]["noise"] == "local"


CLIENT = {"learning.differential_privacy.unit": "client"}
SHARED = {"learning.differential_privacy.noise": "shared"}


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"learning.differential_privacy.scaling": None}, "differential_privacy"),
        ({"learning.trainer": "adam"}, "trainer"),
        (CLIENT | CLASSICAL | {"learning.trainer": "duqfl"}, "trainer"),
        (CLIENT | {"learning.aggregator": "scaffold"}, "aggregator"),
        ({"learning.stop.validation_accuracy": 0.9}, "stop.validation_accuracy"),
        (CLASSICAL | {"learning.qos.instability": "loss"}, "qos.instability"),
        ({"learning.data.balance": "oversample"}, "data.balance"),
        ({"learning.privacy": None, "learning.mode": "centralised"}, "mode"),
        (
            {
                "learning.model": {"readout": "expectations", "output": "linear"},
                "learning.personal": "output",
            },
            "personal",
        ),
        (SHARED | {"learning.privacy": "ghz"}, "differential_privacy.noise"),
        (SHARED | CLASSICAL, "differential_privacy.noise"),
        ({"learning.privacy.bits": 3}, "privacy.bits"),
        ({"learning.attack": {"kind": "sign_flip", "clients": 2}}, "privacy.colluders"),
        ({"learning.differential_privacy.noise": "server"}, "differential_privacy.noise"),
        (SERVER | {"learning.uplink": "update"}, "uplink"),
        (SERVER | {"learning.downlink": "update"}, "downlink"),
        (SERVER | {"learning.aggregator": "median"}, "aggregator"),
        (SERVER | {"learning.schedule": "asynchronous"}, "schedule"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_setting_that_would_void_the_guarantee_is_refused_by_name(star, changes, key):
    scenario = star(SMALL | changes)
    with pytest.raises(scenarios.InputError, match=rf"learning\.{key}\b[^.]"):
        scenarios.check(scenario)


class LossesAlone:
    def __init__(self, features, classes):
        self._model = LogisticModel(features=features, classes=classes)
        self.periods, self.initial_parameters = self._model.periods, self._model.initial_parameters

    def evaluator(self, rows):
        own = self._model.evaluator(rows)
        parts = {name: getattr(own, name) for name in ("rows", "batch", "probabilities", "losses")}
        return type("Evaluator", (), {k: staticmethod(v) for k, v in parts.items()})()


def test_a_model_without_gradients_is_refused_for_samples(run):
    with pytest.raises(scenarios.InputError, match="has no `gradient`"):
        run(SMALL | {"learning.model": LossesAlone})
