"""No run does far more work than `check` foresees. Work is counted, and never timed."""

from collections import Counter

import numpy as np
import pytest
import simpy

import scenarios
from netsim.drift import Drifting
from netsim.engine.transfer import SimpyTransfer
from scenarios.plan import plan_run

FACTOR = 20
# A forecast is never under 2 s, and each of these takes about a tenth of that.
ALLOWANCE = {"link_pairs": 1e6, "turns": 1e3, "drift_steps": 2e5, "rows": 7e4}


def foreseen(scenario):
    plan = plan_run(scenario)
    rows = len(plan.flows) * plan.longest_s / scenario.traffic.step if scenario.traffic else 0
    return {**plan.network_work._asdict(), "rows": rows}


@pytest.fixture
def hold_to_forecast(monkeypatch, tmp_path):
    """Runs a scenario, and fails as soon as it has done too much of anything."""
    done, most = Counter(), {}

    def spend(kind, amount):
        done[kind] += amount
        assert done[kind] <= most.get(kind, np.inf), f"{kind}: {done} against at most {most}"

    def count(owner, name, kind, amount):
        original = getattr(owner, name)

        def counted(*arguments):
            spend(kind, amount(*arguments))
            return original(*arguments)

        monkeypatch.setattr(owner, name, counted)

    # A turn takes a handful of SimPy's events, and of visits to its request.
    count(simpy.Environment, "step", "turns", lambda env: 0.1)
    count(SimpyTransfer, "attend", "turns", lambda transfer, now_s: 0.1)
    count(Drifting, "values_at", "drift_steps", lambda value, times_s: len(times_s))

    def hold(scenario, forecast):
        def start(folder, plan):
            done.clear()
            most.update({kind: FACTOR * forecast[kind] + ALLOWANCE[kind] for kind in ALLOWANCE})

        run = scenarios.run(scenario, tmp_path / "run", on_start=start)
        spend("link_pairs", run.summary["link_pairs"])
        spend("rows", len(run.steps) if scenario.traffic else 0)
        return run

    return hold


def star(network, flows=(), duration=None, **learning):
    link = {"success_probability": 0.1, "attempt_time": "1 ms", **network.pop("link", {})}
    topology = {"kind": "star", "leaves": 3, "length": "10 km"}
    content = {"network": {"topology": topology, "link": link, **network}}
    if flows:
        content["traffic"] = {"flows": list(flows), "duration": duration}
    if not duration:
        uplink = {"encoding": "update", "copies": 2}
        content["learning"] = {"server": "hub", "clients": ["n1", "n2"], "rounds": 6}
        content["learning"] |= {"trainer": {"steps": 1}, "uplink": uplink, **learning}
    return scenarios.load(content)


def fading(to, over="1 s"):
    drift = {"success_probability": {"kind": "ramp", "to": to, "over": over}}
    return [{"between": ["hub", "n1"], "drift": drift}]


TO_N1, TO_N3, ACROSS = (
    {"from": a, "to": b} for a, b in (("hub", "n1"), ("hub", "n3"), ("n1", "n2"))
)
TOO_MUCH = {"requests": {"every": "100 ms", "pairs": 20}}
ONE_MEMORY = {"node": {"memories": 1}}
BRIEF_OUTAGES = {"failures": {"every": "2 ms", "repair": "1 ms"}}
TRYING = {
    "overload": lambda: star({**ONE_MEMORY}, [TO_N1 | TOO_MUCH], rounds=20),
    "a backlog on a dead link": lambda: star(
        {"links": fading(0, "50 ms"), "max_wait": "10 s", "node": {"memories": 2}},
        [TO_N1 | {"requests": {"every": "1 s"}}],
    ),
    "a dead client beside a flow": lambda: star({"links": fading(0, "50 ms")}, [TO_N3]),
    "a slow client beside a flow": lambda: star({"links": fading(1e-5, "50 ms")}, [TO_N3]),
    "a long repair beside a flow": lambda: star(
        {"faults": [{"node": "n1", "at": "0 s", "for": "22 h"}]}, [TO_N3]
    ),
    "a slow flow in the only memory": lambda: star(
        {"links": [{"between": ["hub", "n3"], "success_probability": 1e-7}], **ONE_MEMORY}, [TO_N3]
    ),
    "refused requests": lambda: star(
        {**ONE_MEMORY}, [ACROSS | {"requests": {"every": "1 ms"}}], "6 s"
    ),
    "a finished ramp": lambda: star({"links": fading(1e-4)}, [TO_N1], "1 d"),
    "a tiny cutoff": lambda: star(
        {"link": {"success_probability": 0.01, "attempt_time": "1 us"}, "swapping": {"cutoff": 0}},
        [ACROSS],
        "100 s",
    ),
    "rare swaps": lambda: star({"node": {"swap_success": 1e-3}}, [ACROSS], "5 h"),
    "brief outages": lambda: star({"link": BRIEF_OUTAGES}, [TO_N1], "8 s"),
    "no time slice": lambda: star({"time_slice": 0, **ONE_MEMORY}, [TO_N1, TO_N3], "60 s"),
}


@pytest.mark.parametrize("name", TRYING)
def test_a_trying_scenario_does_the_work_that_was_foreseen(name, hold_to_forecast):
    scenario = TRYING[name]()
    hold_to_forecast(scenario, foreseen(scenario))


def random_scenario(generator):
    def one_of(*choices):
        return choices[generator.integers(len(choices))]

    def between(low, high):
        return float(np.exp(generator.uniform(np.log(low), np.log(high))))

    def time(low_s, high_s):
        return f"{between(low_s, high_s):.3g} s"

    wander = {"kind": "ornstein_uhlenbeck", "sigma": 0.3, "timescale": time(0.01, 100)}
    worse = {"kind": "ramp", "to": 0.8, "over": time(1e-3, 10)}
    outages = {"every": time(0.01, 100), "repair": time(1e-3, 100)}
    network = {
        "link": {"depolarizing": 0.05}
        | one_of({}, {}, {"drift": {"depolarizing": one_of(wander, worse)}}, {"failures": outages}),
        "links": one_of([], fading(0, time(1e-3, 10)), fading(between(1e-6, 1), time(0.1, 10))),
        "node": {"memories": one_of(1, 2, 4, 32), "swap_success": one_of(1, between(0.05, 1))},
        "swapping": one_of({}, {}, {"cutoff": time(1e-5, 0.1)}, {"max_age": time(1e-3, 0.1)}),
        "faults": one_of([], [], [{"node": "n2", "at": "0.1 s", "for": time(1, 1e4)}]),
        "time_slice": one_of("0.1 s", time(1e-3, 1)),
        "max_wait": one_of("1 d", time(1, 1000)),
    }
    flows = []
    for _ in range(generator.integers(1, 4)):
        deadline = one_of(None, time(0.01, 10))
        requests = {"every": time(0.01, 10), "pairs": one_of(1, 50), "deadline": deadline}
        flow = {"lanes": one_of(1, None), "requests": one_of(None, requests, requests)}
        flows.append(one_of(TO_N1, TO_N3, ACROSS) | flow)
    return star(network, flows, one_of(None, time(10, 1e4)))


@pytest.mark.parametrize("seed", range(20, 45))
def test_a_random_scenario_does_the_work_that_was_foreseen(seed, hold_to_forecast, monkeypatch):
    monkeypatch.setattr("netsim.demand._SAMPLED_REQUESTS", 30)  # Planning is most of the time.
    generator = np.random.default_rng(seed)
    while True:  # One that is announced as long would only make the test slow.
        forecast = foreseen(scenario := random_scenario(generator))
        if all(forecast[kind] < 2 * ALLOWANCE[kind] for kind in ALLOWANCE):
            break
    hold_to_forecast(scenario, forecast)


def test_uploads_beside_an_overloaded_flow_take_no_longer_as_its_backlog_grows(tmp_path):
    run = scenarios.run(star({**ONE_MEMORY}, [TO_N1 | TOO_MUCH], rounds=8), tmp_path)
    lengths_s = np.diff(run.rounds.end_s)
    assert lengths_s[-3:].mean() < 1.5 * lengths_s[:3].mean()
