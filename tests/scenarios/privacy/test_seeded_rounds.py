import numpy as np
import pytest

import scenarios
from learning.federation.fedavg import FedAvg

SEEDS = {"learning.privacy.key": "seed"}
EXCHANGE = {"learning.privacy.key": "post_quantum"}


def models(run):
    return np.array(run.table("checkpoints")["parameters"].tolist())


def test_pads_and_seeds_give_the_same_model_and_say_what_they_rest_on(run, star):
    fedavg = {"learning.aggregator": "fedavg"}
    pads, seeds, exchanged = run(fedavg), run(fedavg | SEEDS), run(fedavg | EXCHANGE)
    assert (models(pads) == models(seeds)).all()
    assert (models(pads) == models(exchanged)).all()
    assert pads.summary["learning"]["security"] == "information-theoretic"
    assert exchanged.summary["pairs"] == 0
    for result, changes in ((seeds, SEEDS), (exchanged, EXCHANGE)):
        learning, forecast = result.summary["learning"], scenarios.check(star(changes))["learning"]
        assert learning["security"] == "computational"
        assert any("ChaCha20" in note for note in result.summary["notes"])
        assert learning["key_bits"] == forecast["key_bits"] == 6 * 256
        assert learning["total_pairs"] == forecast["pairs"]
        assert learning["total_classical_bits"] == pytest.approx(
            forecast["classical_bits"], rel=0.02
        )
    assert seeds.summary["learning"]["key_failure_probability"] == pytest.approx(
        6.00006e-10, abs=1e-20
    )


def test_each_round_pays_for_its_secret_shares(run):
    pads, seeds = (run(each).table("clients").query("round == 2") for each in ({}, SEEDS))
    # For each of two neighbours: a sealed share out and in, a request, and a share to the server.
    extra = seeds["classical_bits"].to_numpy() - pads["classical_bits"].to_numpy()
    assert (extra == 2 * (2 * (257 + 128) + 1 + 257)).all()


def test_a_late_drop_out_costs_its_group_and_the_rest_are_summed_rightly(run, steps):
    changes = {
        "network.topology.leaves": 9,
        "learning.rounds": 12,
        "learning.privacy.late_dropout": 0.1,
        "learning.privacy.bits": 24,
    }
    result = run(SEEDS | changes)
    clients = result.table("clients")
    assert {len(own) for own, _, _ in steps} >= {6, 9}
    for own, weights, estimate in steps:
        assert weights.sum() == pytest.approx(1)
        assert estimate.vector == pytest.approx(weights @ list(own.values()), abs=1e-3)
    # Clients who are always summed together are one group, which no two rounds can split.
    present = clients.assign(summed=clients["status"] == "aggregated")
    patterns = present.pivot(index="client", columns="round", values="summed").value_counts()
    assert patterns.tolist() == [3, 3, 3]
    failed = (
        clients[clients["reason"].str.startswith("it failed", na=False)].groupby("round").size()
    )
    left_out = (~present["summed"]).groupby(present["round"]).sum()
    assert (left_out <= 3 * failed.reindex(left_out.index, fill_value=0)).all()


def test_groups_that_are_left_without_any_weight_are_not_summed(run):
    class FirstAlone(FedAvg):
        def weights(self, participants):
            return np.eye(len(participants))[0]

    changes = {"learning.privacy.late_dropout": 0.2, "learning.rounds": 8}
    result = run(EXCHANGE | changes | {"learning.model": "logistic"}, aggregator=FirstAlone())
    assert "those who were left had no weight" in set(result.table("clients")["reason"])


def test_a_round_that_everyone_drops_out_of_keeps_its_model(run):
    result = run(EXCHANGE | {"learning.privacy.late_dropout": 1, "learning.stop.pairs": 10})
    assert result.table("rounds")["model_kept"].tolist() == [True] * 4
