"""With `privacy.group`, each fixed group has a sum of its own."""

import networkx as nx
import numpy as np
import pytest

import scenarios
from learning import Attack, Median
from scenarios.errors import InputError

GROUPS = {
    "network.topology.leaves": 9,
    "learning.model": "logistic",
    "learning.trainer": {"kind": "sgd", "steps": 2},
    "learning.rounds": 3,
    "learning.privacy.group": 3,
    "learning.aggregator": "median",
}
FINE = {"learning.privacy.bits": 24, "learning.privacy.directions": "all"}


class Watched:
    def __init__(self):
        self.rounds = []

    def aggregate(self, state, updates):
        self.rounds.append({tuple(each.client.split(" + ")): each for each in updates})
        return Median().aggregate(state, updates)


@pytest.mark.parametrize(
    ("changes", "tolerance"),
    [
        (FINE, 3e-3),
        (FINE | {"learning.privacy.key": "seed"}, 3e-3),
        ({"learning.privacy.kind": "ghz", "learning.privacy.shots": 200}, 0.3),
    ],
)
def test_the_rule_gets_the_mean_of_each_group(run, changes, tolerance):
    rule = Watched()
    result = run(GROUPS | changes | {"learning.aggregator": rule, "learning.rounds": 2})
    trained = result.table("trainings").query("round == 2").set_index("client")["parameters"]
    samples = result.table("clients").query("round == 2").set_index("client")["samples"]
    start = result.table("checkpoints")["parameters"][0]
    assert sorted(map(len, rule.rounds[1])) == [3, 3, 3]
    for group, update in rule.rounds[1].items():
        mean = np.average(np.stack(trained[[*group]]), axis=0, weights=samples[[*group]])
        assert np.linalg.norm(update.parameters - mean) < tolerance * np.linalg.norm(mean - start)


@pytest.mark.parametrize(("size", "colluders"), [(3, 1), (4, 2), (4, 1)])
def test_the_promise_holds_for_every_groups_sum(run, size, colluders):
    rule = Watched()
    changes = {
        "learning.aggregator": rule,
        "learning.privacy.group": size,
        "learning.privacy.colluders": colluders,
        "learning.data.partition": {"kind": "dirichlet", "alpha": 0.3},
        "learning.sampling.dropout": 0.1,
    }
    result = run(GROUPS | changes)
    groups = {group for each in rule.rounds for group in each}
    members = [name for group in groups for name in group]
    assert len(members) == len(set(members)) > size
    used = result.table("keys").query("event == 'used'")
    graph = nx.Graph(zip(used["from"], used["to"], strict=True))
    assert set(map(frozenset, nx.connected_components(graph))) == set(map(frozenset, groups))
    for group in groups:
        assert nx.node_connectivity(graph.subgraph(group)) > colluders
        rows = result.table("clients").query("client in @group")
        weights = rows.pivot(index="round", columns="client", values="weight").to_numpy()
        weights = weights[weights.any(axis=1)]
        shares = weights / weights.sum(axis=1, keepdims=True)
        assert np.allclose(shares, shares[:1])
        for *lighter, heaviest in np.sort(shares):
            assert heaviest <= 2 * sum(lighter[: len(lighter) - colluders]) + 1e-9


class AnyResidue(Attack):
    def residues(self, words, bits, generator):
        return generator.integers(1 << 60, size=len(words))


def test_any_residue_spoils_its_own_groups_sum_and_no_other(run):
    attack = {"learning.attack": AnyResidue(clients=["n1"])}
    counts = run(GROUPS | attack).table("rounds")["updates"]
    assert counts.tolist() == [6, 6, 6]
    one_sum = {"learning.privacy.group": None, "learning.aggregator": "fedavg"}
    assert run(GROUPS | attack | one_sum).summary["learning"]["rounds_skipped"] == 3


def test_a_hidden_step_may_be_longer_than_a_turn(run, steps):
    attack = {"learning.attack": {"kind": "sign_flip", "clients": ["n1"], "scale": 1000}}
    run(attack | {"learning.rounds": 1})
    own, _, _ = steps[0]
    assert np.abs(own["n1"]).max() > 4 * np.pi


@pytest.mark.parametrize("key", ["pad", "seed"])
def test_a_late_dropout_loses_only_its_own_group(run, key):
    late = {"learning.privacy.late_dropout": 0.15, "learning.privacy.key": key}
    counts = set(run(GROUPS | late | {"learning.rounds": 6}).table("rounds")["updates"])
    assert counts <= {0, 3, 6, 9}
    assert counts & {3, 6}


def test_groups_work_with_shared_noise_while_the_hostile_are_among_the_colluders(run):
    noisy = GROUPS | {
        "learning.trainer": "full_batch",
        "learning.differential_privacy": {"epsilon": 3, "delta": 1e-5, "scaling": "public"},
    }
    learning = run(noisy | {"learning.attack": "sign_flip"}).summary["learning"]
    assert (learning["noise"], learning["rounds_skipped"]) == ("shared", 0)
    assert learning["epsilon"] == pytest.approx(3, abs=0.01)
    with pytest.raises(InputError, match="2 hostile clients add no noise"):
        run(noisy | {"learning.attack": "little_is_enough"})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"learning.privacy.colluders": 2}, "privacy.group.*at least 4 clients"),
        ({"learning.privacy.group": 10}, "privacy.group.*only 9 clients"),
        ({"learning.privacy.group": None}, "aggregator.*privacy.group"),
        ({"learning.aggregator": {"kind": "krum", "hostile": 1}}, "hostile.*a round has 3"),
    ],
)
def test_groups_that_cannot_work_are_refused_by_name(star, changes, words):
    with pytest.raises(InputError, match=f"(?s){words}"):
        scenarios.check(star(GROUPS | changes))
