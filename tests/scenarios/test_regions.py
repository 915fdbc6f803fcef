"""Two levels of aggregation, against flat runs and closed forms."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import yaml

import scenarios
from analysis.figures.timeline import timeline
from scenarios import InputError, plan

# A chain n0 … n8, on which every attempt succeeds. The server is at one end.
CHAIN = {
    "network": {
        "topology": {"kind": "chain", "nodes": 9, "length": "10 km"},
        "link": {"depolarizing": 0.002, "success_probability": 1, "attempt_time": "1 ms"},
        "node": {"memories": 16, "coherence_time": None},
    },
    "learning": {
        "server": "n0",
        "clients": "all",
        "rounds": 3,
        "lanes": 1,
        "model": "logistic",
        "data": {"dataset": "breast_cancer", "partition": {"kind": "dirichlet", "alpha": 5}},
        "trainer": {"steps": 3},
        "uplink": {"encoding": "update", "directions": 10, "pooled": False},
    },
}
EXACT = {"uplink": "classical", "aggregator": "fedavg"}
TWO = {"n2": ["n1", "n3", "n4"], "n6": ["n5", "n7", "n8"]}


def load(network=None, **learning):
    sections = {"network": network or {}, "learning": learning}
    return scenarios.load({key: CHAIN[key] | sections[key] for key in CHAIN})


@pytest.fixture
def run(tmp_path_factory):
    return lambda **changes: scenarios.run(load(**changes), tmp_path_factory.mktemp("r") / "run")


def models(run):
    return np.array(run.table("checkpoints")["parameters"].tolist())


@pytest.mark.parametrize("regions", [TWO, {"n7": ["n8"]}, {"count": 3}])
def test_one_regional_round_of_fedavg_is_flat_fedavg(run, regions):
    flat, regional = run(**EXACT), run(regions=regions, **EXACT)
    assert models(regional) == pytest.approx(models(flat), abs=1e-12)
    assert regional.clients["weight"].tolist() == pytest.approx(flat.clients["weight"].tolist())


def test_the_rounds_of_a_single_region_are_flat_rounds(run):
    flat = run(rounds=6, **EXACT)
    regional = run(regions={"count": 1}, regional_rounds=2, **EXACT)
    assert models(regional) == pytest.approx(models(flat)[1::2], abs=1e-12)
    assert regional.clients["circuits"].sum() == flat.clients["circuits"].sum()


def test_a_region_weighs_as_much_as_the_clients_that_it_heard(run):
    clients = run(regions=TWO, sampling={"dropout": 0.4}, **EXACT).clients
    assert (clients["status"] == "dropped").any()
    heard = clients["samples"] * (clients["status"] == "aggregated")
    shares = heard / heard.groupby(clients["round"]).transform("sum")
    assert clients["weight"].tolist() == pytest.approx(shares.tolist())


def test_every_message_is_charged_on_its_own_route_and_forecast(run):
    result = run(regions=TWO, regional_rounds=2)
    # Twice, three clients of each region send over 1, 1 and 2 links. The nodes send over 2 and 6.
    pairs, link_pairs = 3 * 10 * (2 * 6 + 2), 3 * 10 * (2 * 8 + 8)
    assert result.summary["pairs"] == result.table("exchanges")["pairs"].sum() == pairs
    assert result.summary["link_pairs"] == pytest.approx(link_pairs, rel=0.15)
    expected = scenarios.check(load(regions=TWO, regional_rounds=2))["learning"]
    assert expected["pairs"] == pairs
    assert expected["link_pairs"] == pytest.approx(link_pairs, rel=0.05)
    assert expected["classical_bits"] == result.summary["classical_bits"]
    assert expected["simulated_time_s"] == pytest.approx(result.rounds["end_s"].max(), rel=0.2)


def test_a2g_weighs_each_message_by_its_own_link(run):
    links = [{"between": ["n3", "n4"], "depolarizing": 0.3}]
    rule = {"kind": "a2g", "alpha": 4, "gamma": 0, "delta": 0}
    result = run(network={"links": links}, regions=TWO, aggregator=rule, rounds=1)
    samples = result.clients.set_index("client")["samples"]
    for node, rows in result.table("exchanges").groupby("to"):
        held = [samples[[n, *TWO[n]] if node == "n0" else [n]].sum() for n in rows["from"]]
        trust = held * rows["teleport_fidelity"].to_numpy() ** 4
        assert rows["weight"].tolist() == pytest.approx(trust / trust.sum())
    poor = result.table("exchanges").query("teleport_fidelity < 0.9")
    assert sorted(zip(poor["from"], poor["to"], strict=True)) == [("n4", "n2"), ("n6", "n0")]


def test_a_region_behind_an_outage_is_late_and_the_other_counts(run):
    faults = [{"link": ["n4", "n5"], "at": "0 s"}]
    deadline = {"kind": "deadline", "after": "20 s"}
    result = run(network={"faults": faults}, regions=TWO, regional_rounds=2, schedule=deadline)
    counted = result.clients.query("status == 'aggregated'")
    assert set(counted["client"]) == {"n2", *TWO["n2"]}
    assert "for the region of n6" in result.clients.query("client == 'n8'")["reason"].iloc[0]
    assert (result.rounds["end_s"] - result.rounds["start_s"]).max() <= 3 * 20 + 1e-9
    assert result.summary["pairs"] == result.table("exchanges")["pairs"].sum()


@pytest.mark.parametrize(
    "changes",
    [
        {"schedule": {"kind": "asynchronous", "buffer": 1}},
        {"stop": {"time": "1 s"}, "rounds": 1000},
        {"stop": {"pairs": 300}},
    ],
)
def test_work_that_is_cut_short_is_still_charged(run, changes):
    result = run(regions=TWO, regional_rounds=2, **changes)
    assert 0 < result.summary["pairs"] == result.table("exchanges")["pairs"].sum()
    assert result.summary["pairs"] <= changes.get("stop", {}).get("pairs", np.inf)
    assert "working" not in set(result.table("exchanges")["status"])


def test_hooks_act_on_the_clients_updates_and_not_on_the_regions(run, monkeypatch):
    def add_one(update, occasion):
        yield from ()
        return replace(update, parameters=update.parameters + 1)

    hooks, build = [add_one], plan.build_federation
    monkeypatch.setattr(plan, "build_federation", lambda *all: replace(build(*all), hooks=hooks))
    assert models(run(regions=TWO, **EXACT)) == pytest.approx(models(run(**EXACT)), abs=1e-12)


def test_masks_stay_within_a_region_whose_node_counts_as_a_colluder(run):
    privacy = {"kind": "masks", "bits": 24, "directions": "all", "colluders": 1}
    even = {"dataset": "breast_cancer"}
    result = run(regions=TWO, privacy=privacy, data=even, **EXACT)
    assert models(result) == pytest.approx(models(run(data=even, **EXACT)), abs=1e-3)
    keys = result.table("keys")
    inside = {edge for n in TWO for edge in combinations(sorted([n, *TWO[n]]), 2)}
    assert set(zip(keys["from"], keys["to"], strict=True)) == inside
    assert result.summary["learning"]["colluders"] == 1
    with pytest.raises(InputError, match=r"in the region of n2.*at least 5 clients"):
        scenarios.check(load(regions=TWO, privacy=privacy | {"colluders": 2}, **EXACT))


@pytest.mark.parametrize("shape", [{"regions": TWO, "regional_rounds": 2}, {"mode": "gossip"}])
def test_a_resumed_run_is_the_same(run, tmp_path, shape):
    def stop(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scenarios.run(load(**shape), tmp_path / "run", on_progress=stop)
    resumed, whole = scenarios.run(load(**shape), tmp_path / "run", resume=True), run(**shape)
    for table in ("rounds", "clients", "exchanges"):
        assert resumed.table(table).equals(whole.table(table))


def test_chosen_regions_are_as_good_as_the_best_by_brute_force():
    network = {"topology": {"topohub": "topozoo/Abilene"}}
    scenario = load(network, server="Denver", regions={"count": 2}, uplink="classical")
    regions = scenarios.check(scenario)["learning"]["regions"]
    hops = dict(nx.all_pairs_shortest_path_length(scenario.network.build(0).graph))
    clients = [name for name in hops if name != "Denver"]
    best = min(
        sum(min(hops[n][c] for n in nodes) for c in clients) + sum(hops[n]["Denver"] for n in nodes)
        for nodes in combinations(hops, 2)
    )
    assert sum(hops[n][c] for n in regions for c in [*regions[n], "Denver"]) == best


def test_named_regions_imply_their_clients():
    learning = {key: value for key, value in CHAIN["learning"].items() if key != "clients"}
    scenario = scenarios.load(CHAIN | {"learning": learning | {"regions": TWO}})
    assert scenarios.check(scenario)["learning"]["regions"] == TWO


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"regions": {"n2": ["n1"], "n3": ["n1"]}}, "in the region of n2 already"),
        ({"regions": {"n2": ["n3"], "n3": ["n4"]}}, "can be in no other"),
        ({"regions": {"n2": ["n0"]}}, "not one of learning.clients"),
        ({"regions": {"nowhere": ["n1"]}}, "no node 'nowhere'"),
        ({"regions": {"count": 9}}, "only 8 clients"),
        ({"regional_rounds": 2}, "needs `regions`"),
        ({"regions": TWO, "mode": "gossip"}, "has no regions"),
        ({"regions": TWO, "aggregator": "scaffold"}, "do not pass on"),
        ({"regions": TWO, "schedule": {"kind": "asynchronous", "buffer": 3}}, "never fill"),
        ({"server": None}, "required"),
    ],
)
def test_regions_that_cannot_work_are_refused(changes, words):
    with pytest.raises(InputError, match=words):
        scenarios.check(load(**changes))


def test_the_figures_show_each_region(run):
    result = run(regions=TWO, regional_rounds=2)
    names = Counter(route["name"] for route in result.network["routes"])
    assert names == {"within n2": 3, "within n6": 3, "to the server": 2}
    [drawn] = timeline(result)
    rows = [label.get_text() for label in drawn.draw().axes[0].get_yticklabels()]
    assert rows[:6] == ["region n2", "n1", "n2", "n3", "n4", "region n6"]


def test_the_star_of_the_study_has_the_fidelities_of_surfnets_routes():
    study = yaml.safe_load(
        (Path(scenarios.__file__).parent / "examples/regions-study.yaml").read_text()
    )
    real, star = (
        scenarios.check(scenarios.load("surfnet-regions", overrides=study["variants"][name]))[
            "routes"
        ]
        for name in ("calm, one server", "star")
    )
    fidelities = [route["pair_fidelity"] for route in real]
    assert [route["pair_fidelity"] for route in star] == pytest.approx(fidelities, abs=0.002)
