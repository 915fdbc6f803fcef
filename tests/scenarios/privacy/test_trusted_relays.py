import math
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import scenarios
from learning.privacy.graphs import hides_updates
from scenarios.plan import plan_run


def entropy(p):
    return -p * math.log2(p) - (1 - p) * math.log2(1 - p)


def chain(**flow):
    quick = {"between": ["n0", "n1"], "attempt_time": "0.5 ms", "depolarizing": 0.02}
    network = {
        "topology": {"kind": "chain", "nodes": 3, "length": "1 m"},
        "link": {"depolarizing": 0.1, "success_probability": 0.5, "attempt_time": "1 ms"},
        "links": [quick],
        "node": {"coherence_time": None},
        "nodes": [{"name": "n1", "trusted": True}],
    }
    traffic = {"duration": "10 s", "flows": [{"from": "n0", "to": "n2"} | flow]}
    return scenarios.load({"network": network, "traffic": traffic})


def test_a_relayed_flow_has_the_key_of_its_poorest_segment(tmp_path):
    key_hz = 500 * (1 - 2 * entropy(0.05))
    (route,) = scenarios.check(chain())["routes"]
    assert route["key_rate_hz"] == pytest.approx(key_hz, rel=0.01)
    run = scenarios.run(chain(), tmp_path / "run")
    (flow,) = run.summary["flows"]
    assert flow["key_rate_hz"] == pytest.approx(key_hz, rel=4 * math.sqrt(0.5 / 5000))
    assert flow["link_pairs"] == pytest.approx(15_000, abs=4 * math.sqrt(7500))
    assert flow["path"] == list(route["path"]) == ["n0", "n1", "n2"]
    assert run.table("steps")["error_x"].tolist() == pytest.approx([0.05] * 10)
    assert any("known to, n1" in note for note in run.summary["notes"])


def test_the_forecast_of_work_counts_every_segment_of_a_relayed_flow():
    assert plan_run(chain()).network_work.link_pairs == pytest.approx(15_000, rel=0.01)


def test_requests_for_pairs_are_swapped_at_a_trusted_node():
    (route,) = scenarios.check(chain(requests={"every": "1 s"}))["routes"]
    assert route["pair_fidelity"] == pytest.approx((1 + 3 * 0.98 * 0.9) / 4)


def test_the_test_of_a_graph_agrees_with_trying_every_coalition():
    generator, verdicts = np.random.default_rng(1), []
    for _ in range(100):
        edges = [each for each in combinations(range(6), 2) if generator.random() < 0.8]
        relays = {each: {int(generator.integers(12))} - set(each) for each in edges}
        colluders = int(generator.integers(3))

        def holds(coalition, edges=edges, relays=relays):
            graph = nx.Graph([each for each in edges if relays[each].isdisjoint(coalition)])
            graph.add_nodes_from(range(6))
            return nx.is_connected(graph.subgraph(set(graph) - set(coalition)))

        verdicts.append(all(map(holds, combinations(range(12), colluders))))
        assert hides_updates(range(6), edges, colluders, relays) == verdicts[-1]
    assert 20 < sum(verdicts) < 80


def relayed_by_hub(colluders):
    return {
        "network.nodes": [{"name": "hub", "trusted": True}],
        "learning.server": "n6",
        "learning.clients": ["n1", "n2", "n3", "n4"],
        "learning.privacy.colluders": colluders,
    }


def test_a_relay_gives_key_where_swapping_gives_none(run, star):
    changes = relayed_by_hub(0) | {"network.node.swap_success": 0}
    result = run(changes)
    learning, forecast = result.summary["learning"], scenarios.check(star(changes))["learning"]
    assert (result.table("rounds")["updates"] == 4).all()
    assert learning["total_pairs"] == forecast["pairs"] == result.table("keys")["pairs"].sum()
    blocks = 2 * learning["mask_edges"]
    assert learning["key_failure_probability"] == pytest.approx(blocks * (1e-10 + 1e-15), abs=1e-20)
    assert any("relayed by hub" in note for note in result.summary["notes"])


def test_a_relay_that_may_collude_swaps_for_edges_that_hold_all_clients_together(star):
    keys = plan_run(star(relayed_by_hub(1))).training.transport._graph
    unknown = nx.Graph([edge for edge in keys.edges if not keys.relays(edge)])
    assert len(unknown) == 4
    assert nx.is_tree(unknown)
    with pytest.raises(scenarios.InputError, match="hub would know all the key"):
        scenarios.check(star(relayed_by_hub(1) | {"network.node.swap_success": 0}))


def test_no_relay_knows_a_seed_that_was_exchanged_without_pairs(star):
    changes = {
        "network.topology": {"kind": "ring", "nodes": 30, "length": "10 km"},
        "network.node.trusted": True,
        "learning.server": "n0",
        "learning.privacy": {"key": "post_quantum", "colluders": 4},
    }
    assert scenarios.check(star(changes))["learning"]["colluders"] == 4


def test_the_server_never_relays_the_key_of_masks(star):
    report = scenarios.check(star({"network.node.trusted": True}))
    assert all(len(route["path"]) == 3 for route in report["routes"])
    assert any("hub must swap" in note for note in report["notes"])
