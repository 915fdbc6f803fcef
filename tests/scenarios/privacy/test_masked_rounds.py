from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import scenarios
from learning.federation.fedavg import FedAvg
from learning.privacy import masks
from netsim.keys.blocks import Security
from scenarios.privacy.masks import MaskPrivacy

EXACT = {"learning.privacy": None, "learning.uplink": "classical"}
RANGE, CHECK = 62, 28
"""The bits that set a vector's range, once; and those of its checksum, beyond one word."""
DECAYING = {"depolarizing": {"kind": "ramp", "to": 0.9, "over": "0.01 s"}}


def models(run):
    return np.array(run.table("checkpoints")["parameters"].tolist())


@pytest.fixture
def sums(monkeypatch):
    """For each sum, what every client masked and with which keys, and what the server got."""
    done, clients, mask, add = [], {}, masks.masked, masks.total

    def masked(words, numbers, keys, bits):
        for client, own in zip(numbers, words, strict=True):
            clients[client] = own, {sum(e) - client: key for e, key in keys.items() if client in e}
        return mask(words, numbers, keys, bits)

    def total(messages, bits):
        done.append((dict(clients), add(messages, bits), bits))
        clients.clear()
        return done[-1][1]

    monkeypatch.setattr(masks, "masked", masked)
    monkeypatch.setattr(masks, "total", total)
    return done


@pytest.mark.parametrize("seed", range(6))
def test_sums_are_exact_keys_are_fresh_and_graphs_are_safe_whatever_goes_wrong(run, sums, seed):
    colluders, schedule = seed % 3, ["synchronous", "deadline", "asynchronous"][seed // 2]
    result = run(
        {
            "network.link.failures": {"every": "3 s", "repair": "0.5 s"},
            "network.faults": [{"node": f"n{seed + 1}", "at": "0.5 s", "for": "8 s"}],
            "learning.rounds": 10,
            "learning.sampling": {"fraction": 0.85, "dropout": 0.05},
            "learning.schedule": {"kind": schedule} | ({"after": "2 s"} if seed // 2 == 1 else {}),
            "learning.privacy": {
                "colluders": colluders,
                "bits": 8,
                "late_dropout": 0.01,
                "scaling": "public",
            },
        },
        seed,
    )
    rounds, pads = result.table("rounds"), []
    assert len(sums) >= (rounds["updates"] > 0).sum() >= 2
    for clients, total, bits in sums:
        plain = sum(words for words, _ in clients.values())
        assert ((total - plain) % 2**bits == 0).all()
        assert (total == plain)[np.abs(plain) < 2 ** (bits - 1)].all()
        graph = nx.Graph({client: list(keys) for client, (_, keys) in clients.items()})
        assert set(graph) == set(clients)
        assert len(graph) >= max(3, colluders + 2)
        for removed in combinations(graph, colluders):
            assert nx.is_connected(graph.subgraph(set(graph) - set(removed)))
        pads += [clients[one][1][other] for one, other in graph.edges]
    # A reused stretch of key would show as 48 bits that two masks share.
    stretches = [pad[at : at + 48].tobytes() for pad in pads for at in range(len(pad) - 47)]
    assert len(set(stretches)) == len(stretches)
    assert result.table("keys")["stored_bits"].min() >= 0
    assert result.table("clients")["weight"].max() <= 0.5


def test_with_enough_bits_the_model_is_that_of_exact_sums(run):
    fedavg = {"learning.aggregator": "fedavg", "learning.rounds": 2}
    private = run(fedavg | {"learning.privacy.bits": 32})
    assert models(private) == pytest.approx(models(run(fedavg | EXACT)), abs=1e-3)


def test_scaffold_s_extra_vector_is_masked_and_charged_too(run):
    changes = {"learning.aggregator": "scaffold", "learning.trainer": {"kind": "sgd", "steps": 3}}
    private = run(changes | {"learning.privacy.bits": 32})
    assert private.summary["learning"]["key_bits"] == 6 * 2 * (RANGE + 4 * (16 * 32 + 32 + CHECK))
    assert models(private) == pytest.approx(models(run(changes | EXACT)), abs=1e-3)


def test_the_server_s_rule_is_handed_no_single_update(run):
    class Watchful(FedAvg):
        def aggregate(self, state, updates):
            raise AssertionError("the rule was handed updates")

        def weights(self, participants):
            assert {name for each in participants for name in vars(each)} == {
                "client",
                "samples",
                "qos",
                "data_share",
            }
            return super().weights(participants)

    assert (run(aggregator=Watchful()).table("rounds")["updates"] == 6).all()


def test_the_baseline_uses_key_between_every_pair_and_check_foresees_it(run, star):
    baseline = {
        "learning.privacy": {"kind": "masks", "bits": 8, "directions": "all", "scaling": "public"}
    }
    learning = run(baseline).summary["learning"]
    forecast = scenarios.check(star(baseline))["learning"]
    assert learning["key_bits"] == forecast["key_bits"] == 15 * (RANGE + 4 * (17 * 8 + CHECK))
    assert learning["colluders"] == forecast["colluders"] == 4
    assert learning["key_bits_made"] < 1.5 * learning["key_bits"]
    assert forecast["pairs"] == pytest.approx(learning["total_pairs"], rel=0.1)
    assert forecast["simulated_time_s"] == pytest.approx(learning["end_s"], rel=0.25)


def test_a_round_waits_for_its_key(run):
    result = run({"learning.lanes": 1})
    rounds, keys = result.table("rounds"), result.table("keys")
    last_block_s = keys.query("event == 'made'")["time_s"].max()
    assert rounds["key_wait_s"].tolist()[1:] == [0, 0, 0]
    assert rounds["key_wait_s"][0] > 0
    assert rounds["end_s"][0] == pytest.approx(last_block_s, abs=1e-3)
    assert result.table("clients")["pairs"].sum() == keys["pairs"].sum() == result.summary["pairs"]


def test_weights_follow_the_fidelity_of_the_key_pairs(run):
    changes = {
        "network.links": [{"between": ["hub", "n1"], "depolarizing": 0.1}],
        "learning.aggregator": {"kind": "a2g", "alpha": 10, "gamma": 0, "delta": 0},
        "learning.privacy.colluders": 4,
    }
    first = run(changes).table("clients").query("round == 1")
    good, poor = (1 + 0.99 * 0.99) / 2, (1 + 0.9 * 0.99) / 2
    trust = first["samples"] * np.array([poor, *[(4 * good + poor) / 5] * 5]) ** 10
    # The poor route's block has more pairs, which count for more in its partners' means.
    assert first["teleport_fidelity"].iloc[0] == pytest.approx(poor)
    assert first["weight"].tolist() == pytest.approx((trust / trust.sum()).tolist(), rel=0.15)
    assert first["weight"].iloc[0] < 0.85 * first["weight"].iloc[1:].min()


def test_a_client_whose_link_drifts_beyond_key_is_left_out_and_the_rest_go_on(run):
    result = run({"network.links": [{"between": ["hub", "n2"], "drift": DECAYING}]})
    clients = result.table("clients")
    assert (result.table("rounds")["updates"] == 5).all()
    assert clients.query("client == 'n2'")["reason"].str.contains("too noisy").all()


def test_a_client_that_fails_late_loses_the_sum_and_the_key(run):
    result = run({"learning.privacy.late_dropout": 1})
    assert result.table("rounds")["model_kept"].all()
    assert result.summary["learning"]["key_bits"] == 6 * 4 * (RANGE + 17 * 8 + CHECK)


def test_rounds_keep_their_deadline_and_begin_once_there_is_key(run):
    changes = {"learning.schedule": {"kind": "deadline", "after": "1.5 s"}, "learning.lanes": 1}
    rounds = run(changes).table("rounds")
    assert rounds["start_s"][0] > 1.5
    assert (rounds["end_s"] - rounds["start_s"] <= 1.5).all()
    assert (rounds["updates"] >= 4).all()


def test_a_budget_of_pairs_bounds_the_key(run):
    learning = run({"learning.rounds": 500, "learning.stop.pairs": 70_000}).summary["learning"]
    assert learning["stopped_by"] == "pairs"
    assert 60_000 < learning["total_pairs"] <= 70_000
    assert learning["rounds_skipped"] == 0


def test_under_a_time_limit_no_key_is_made_for_rounds_that_cannot_come(run):
    learning = run({"learning.rounds": 10_000, "learning.stop.time": "10 s"}).summary["learning"]
    assert learning["stopped_by"] == "time"
    assert learning["key_bits_made"] < 2 * learning["key_bits"]


@pytest.mark.parametrize("privacy", [{"colluders": 1, "block_bits": 200}, {"kind": "ghz"}])
def test_an_interrupted_run_resumes_to_the_same_tables(run, star, tmp_path, privacy):
    changes = {
        "learning.privacy": privacy | {"scaling": "public"},
        "learning.sampling.dropout": 0.1,
    }

    def interrupt(fraction):
        if fraction >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scenarios.run(star(changes), tmp_path / "cut", on_progress=interrupt)
    resumed, whole = scenarios.run(star(changes), tmp_path / "cut", resume=True), run(changes)
    for table in ("rounds", "clients", "keys"):
        assert resumed.table(table).equals(whole.table(table))


def test_the_defaults_of_a_block_are_those_of_the_key_store():
    privacy = MaskPrivacy()
    assert Security(secrecy=privacy.secrecy, correctness=privacy.correctness) == Security()
