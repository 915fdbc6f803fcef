"""Scenarios under a policy: flows, training, and what a user is told."""

import signal
import subprocess
import sys

import pytest

import analysis
import scenarios
from scenarios.errors import InputError

SITES = ["n1", "n2", "n3"]


def star(policy="greedy", **sections):
    network = {
        "topology": {"kind": "star", "leaves": 3, "length": "1 km"},
        "link": {"success_probability": 0.5, "attempt_time": "1 ms", "classical_delay": "0 s"},
        "node": {"memories": 6},
        "policy": policy,
    }
    flows = [{"from": "n1", "to": "n2"}, {"from": "n1", "to": "n3"}]
    return {"network": network, **(sections or {"traffic": {"duration": "2 s", "flows": flows}})}


def training(**settings):
    learning = {"server": "hub", "clients": SITES, "rounds": 2, "model": "logistic"}
    return star(learning=learning | settings)


def run(content, folder, **options):
    return scenarios.run(scenarios.load(content), folder, **options)


@pytest.mark.parametrize(("name", "rate_hz"), [("switch", 243.9), ("multipath", 352)])
def test_the_shared_scenarios_give_their_rates(shared, tmp_path, name, rate_hz):
    steps = run(shared / "scenarios" / f"{name}.yaml", tmp_path / "run").table("steps")
    rates_hz = steps.groupby("time_s")["rate_hz"].sum()
    assert abs(rates_hz.mean() - rate_hz) < 4 * rates_hz.sem()


def test_a_flow_of_higher_priority_takes_the_shared_link(tmp_path):
    content = star()
    even = run(content, tmp_path / "even").summary["flows"]
    content["traffic"]["flows"][1]["priority"] = 1
    uneven = run(content, tmp_path / "uneven").summary["flows"]
    assert even[0]["pairs"] == pytest.approx(even[1]["pairs"], rel=0.1)
    assert uneven[0]["pairs"] == 0 < uneven[1]["pairs"]


@pytest.mark.parametrize("privacy", [None, "masks", "ghz"])
def test_training_learns_what_it_does_under_reservations(tmp_path, privacy):
    content = training(privacy=privacy) if privacy else training()
    with_policy = run(content, tmp_path / "policy").summary["learning"]
    content["network"]["policy"] = None
    without = run(content, tmp_path / "reserved").summary["learning"]
    assert with_policy["total_pairs"] > 0
    assert with_policy["accuracy_by_round"] == pytest.approx(without["accuracy_by_round"], abs=0.05)


def test_check_lets_the_flows_of_a_switch_share_it():
    content = star()
    content["network"]["link"] |= {"success_probability": 0.001, "attempt_time": "10 us"}
    content["network"]["node"]["memories"] = 3
    content["network"]["nodes"] = [{"name": name, "memories": 1} for name in SITES]
    content["traffic"]["flows"] += [
        {"from": "n2", "to": "n3"},
        {"from": "n1", "to": "n2", "name": "meek", "priority": -1},
    ]
    *routes, meek = scenarios.check(scenarios.load(content))["routes"]
    # The Markov chain of three users at 100 pairs a second gives 120; each flow alone gets 67.
    assert sum(each["pairs"] for each in routes) == pytest.approx(2 * 120, rel=4 / 3000**0.5)
    assert "does not serve it while the other flows wait" in meek["failure"]


@pytest.mark.parametrize("policy", ["greedy", "on_demand"])
def test_check_foresees_the_wait_for_key_under_a_policy(tmp_path, policy):
    content = training(privacy="masks")
    content["network"] |= {"policy": policy, "topology": {"kind": "ring", "nodes": 4, "length": 0}}
    # Routing takes this link, and `greedy` goes around it.
    content["network"]["links"] = [{"between": ["n1", "n2"], "success_probability": 0.05}]
    content["learning"]["server"] = "n0"
    expected_s = scenarios.check(scenarios.load(content))["learning"]["simulated_time_s"]
    taken_s = run(content, tmp_path / "run").summary["simulated_time_s"]
    assert expected_s == pytest.approx(taken_s, rel=0.15)


def serve_first(net, most):
    for request in net.requests()[:most]:
        pairs = [net.oldest(0, link) for link in net.route(request)]
        if min(pairs) >= 0:
            net.deliver(net.swap(pairs[0], pairs[1]), request)


def test_an_installed_policy_is_named_in_a_scenario(tmp_path, monkeypatch):
    (package := tmp_path / "mine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[qfedsim.policies]\nfirst = mine:serve_first\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    content = star({"kind": "plugin", "name": "first", "options": {"most": 1}})
    first, second = run(content, tmp_path / "run").summary["flows"]
    assert first["pairs"] > 0 == second["pairs"]
    with pytest.raises(InputError, match="installed: first"):
        scenarios.check(scenarios.load(star({"kind": "plugin", "name": "last"})))


def test_ctrl_c_ends_a_plain_policy_that_never_returns(tmp_path):
    def spin(net):
        signal.raise_signal(signal.SIGINT)
        while True:
            pass

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(star({"kind": "plugin", "name": spin, "compiled": False}), tmp_path / "run")
    finally:
        signal.signal(signal.SIGINT, before)


def test_an_endless_policy_is_bad_input():
    def spin(net):
        while True:
            pass

    policy = {"kind": "plugin", "name": spin, "compiled": False, "max_iterations": 1000}
    with pytest.raises(InputError, match=r"(?s)network.policy.*spin seems .* over 1,000 loop"):
        scenarios.check(scenarios.load(star(policy)))


def test_a_stopped_run_resumes_to_the_same_result(tmp_path):
    def stop(fraction):
        if fraction > 0.4:
            raise KeyboardInterrupt

    content = star({"kind": "max_weight", "delay": "100 us"})
    content["network"]["link"]["failures"] = {"every": "300 ms", "repair": "50 ms"}
    with pytest.raises(KeyboardInterrupt):
        run(content, tmp_path / "stopped", on_progress=stop)
    resumed = run(content, tmp_path / "stopped", resume=True)
    assert resumed.table("steps").equals(run(content, tmp_path / "whole").table("steps"))


def test_a_study_can_vary_the_policy(tmp_path):
    study = {"base": star(), "seeds": 1, "vary": {"network.policy": [None, "greedy", "max_weight"]}}
    scenarios.sweep(study, tmp_path / "study", jobs=1)
    assert len(analysis.load_study(tmp_path / "study")) == 3


def test_a_fault_in_a_policy_is_bad_input_with_its_line():
    def clumsy(net, pair):
        net.discard(pair)

    policy = {"kind": "plugin", "name": clumsy, "options": {"pair": 99}, "compiled": False}
    complaint = r"(?s)network.policy.*clumsy tried to discard pair 99.*test_policy_runs.py, line"
    with pytest.raises(InputError, match=complaint):
        scenarios.check(scenarios.load(star(policy)))


@pytest.mark.parametrize(
    ("overrides", "complaint"),
    [
        ({"network.node.memories": 2}, "hub needs 3 for its 3 link"),
        ({"network.purification.rounds": 1}, "decides itself what to purify"),
        ({"network.policy": {"kind": "greedy", "every": "1 ns"}}, "1,000 calls in each attempt"),
        ({"network.policy": {"kind": "greedy", "memories": {"n1": {"n2": 1}}}}, "no link to n1"),
        ({"network.policy": "gredy"}, "greedy"),
        ({"network.engine": "sequence"}, "only for reservations"),
    ],
)
def test_what_a_policy_cannot_work_with_is_refused(overrides, complaint):
    with pytest.raises(InputError, match=complaint):
        scenarios.check(scenarios.load(star(), overrides=overrides))


def test_a_run_without_a_policy_loads_none_of_its_compiled_code(tmp_path):
    code = (
        f"import sys, scenarios; scenarios.run(scenarios.load({star(None)}), 'run'); "
        "sys.exit('netsim.policies.compiling' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
