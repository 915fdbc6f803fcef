"""The scenarios that `benchmarks.features` times. Each takes a factor on its size."""

from collections.abc import Callable
from itertools import combinations

Scenario = dict[str, object]

_GOOD_LINKS = {"link": {"depolarizing": 0.01}, "node": {"memories": 16, "coherence_time": "1 s"}}
_CIRCUIT = {"qubits": 6, "feature_map": "amplitude", "readout": "expectations", "output": "linear"}


def _traffic(flows: list[dict[str, object]], seconds: float, **network: object) -> Scenario:
    grid = {"kind": "grid", "rows": 3, "columns": 4, "length": "15 km"}
    return {
        "network": {"topology": grid, **_GOOD_LINKS, **network},
        "traffic": {"duration": f"{seconds} s", "step": "100 ms", "flows": flows},
    }


def _crossing(factor: int, seconds: float, **network: object) -> Scenario:
    flows = [{"from": "n0", "to": "n11", "lanes": 4}, {"from": "n3", "to": "n8", "lanes": 4}]
    return _traffic(flows, seconds * factor, **network)


def _switch(factor: int, policy: str) -> Scenario:
    flows = [{"from": f"n{a}", "to": f"n{b}"} for a, b in combinations(range(1, 6), 2)]
    star = {"kind": "star", "leaves": 5, "length": "15 km"}
    return _traffic(flows, 5 * factor, topology=star, policy=policy)


def training(clients: int = 7, **learning: object) -> Scenario:
    star = {"kind": "star", "leaves": clients, "length": "12 km"}
    return {
        "network": {"topology": star, **_GOOD_LINKS},
        "learning": {"server": "hub", "clients": "all", "rounds": 30, **learning},
    }


def _images(reps: int = 15, **learning: object) -> Scenario:
    model = {**_CIRCUIT, "reps": reps}
    return training(data={"dataset": "digits"}, model=model, **{"trainer": "adam", **learning})


def _many(clients: int, **learning: object) -> Scenario:
    data = {"dataset": "fraud_like", "rows": 100 * clients}
    return training(clients, data=data, **{"rounds": 10, **learning})


def _on_a_grid(rows: int, **learning: object) -> Scenario:
    grid = {"kind": "grid", "rows": rows, "columns": 4, "length": "12 km"}
    data = {"dataset": "fraud_like", "rows": 400 * rows}
    return {
        "network": {"topology": grid, **_GOOD_LINKS},
        "learning": {"clients": "all", "data": data, **learning},
    }


_DRIFT = {"depolarizing": {"kind": "ornstein_uhlenbeck", "sigma": 0.4, "timescale": "2 s"}}
_FAILING = {"depolarizing": 0.01, "drift": _DRIFT, "failures": {"every": "20 s", "repair": "1 s"}}
_REQUESTS = {"every": "10 ms", "pairs": 2, "deadline": "20 ms"}
_FADING = {"loss": "3 dB", "drift": {"loss": {"kind": "ramp", "to": "6 dB", "over": "60 s"}}}
_REAL_NODES = {**_GOOD_LINKS["node"], "communication_qubits": 2, "dephasing_attempts": 2000}
_NOISY = {"one_qubit_error": 1e-3, "two_qubit_error": 4e-3, "shots": 500}

_PUBLIC = {"scaling": "public"}
"""Otherwise the sum for scaling, and not the rounds, would be most of a short private run."""

RUNS: dict[str, Callable[[int], Scenario]] = {
    "two flows on a grid; time": lambda n: _crossing(n, 60),
    "swap-asap with `max_age`; time": lambda n: _crossing(
        n, 30, swapping={"order": "asap", "max_age": "2 ms"}
    ),
    "purification; time": lambda n: _crossing(n, 60, purification={"rounds": 1}),
    "drift, outages, routing by load; time": lambda n: _crossing(
        n, 30, link=_FAILING, routing="load"
    ),
    "Poisson requests; time": lambda n: _traffic(
        [{"from": "n0", "to": "n6", "requests": _REQUESTS}], 10 * n
    ),
    "GHZ flow; time": lambda n: _traffic([{"from": "n5", "to": ["n0", "n7", "n9"]}], 120 * n),
    "`greedy` switch; time": lambda n: _switch(n, "greedy"),
    "`max_weight` switch; time": lambda n: _switch(n, "max_weight"),
    "communication qubits, dephasing; time": lambda n: _crossing(n, 60, node=_REAL_NODES),
    "unequal arms, modes, drifting loss; time": lambda n: _crossing(
        n, 30, link={"station": 0.3, "modes": 4, **_FADING}
    ),
    "trusted relays; time": lambda n: _crossing(
        n, 30, node={**_GOOD_LINKS["node"], "trusted": True}
    ),
    "SPSA; rounds": lambda n: training(rounds=20 * n),
    "SPSA; clients": lambda n: _many(15 * n),
    "asynchronous; rounds": lambda n: _many(30, rounds=20 * n, schedule={"kind": "asynchronous"}),
    "DUQFL-Prox, gate errors, shots; rounds": lambda n: training(
        rounds=4 * n, trainer="duqfl", device=_NOISY
    ),
    "Adam on digits; layers": lambda n: _images(reps=16 * n, rounds=15),
    "SCAFFOLD on digits; rounds": lambda n: _images(rounds=10 * n, aggregator="scaffold"),
    "masks, 2 colluders; clients": lambda n: _many(10 * n, privacy={"colluders": 2, **_PUBLIC}),
    "GHZ sums; clients": lambda n: _many(10 * n, privacy={"kind": "ghz", **_PUBLIC}),
    "masks from seeds; clients": lambda n: _many(
        10 * n, privacy={"key": "seed", "colluders": 2, **_PUBLIC}
    ),
    "differential privacy on digits; rounds": lambda n: _images(
        rounds=10 * n, trainer="full_batch", differential_privacy={"epsilon": 3}
    ),
    "an attack, Krum; clients": lambda n: _many(
        10 * n,
        attack={"kind": "sign_flip", "clients": n},
        aggregator={"kind": "krum", "hostile": n},
    ),
    "regions; rounds": lambda n: _on_a_grid(4, server="n0", regions={"count": 3}, rounds=8 * n),
    "gossip; clients": lambda n: _on_a_grid(2 * n, mode="gossip", rounds=5),
    "personal weights on digits; rounds": lambda n: _images(rounds=10 * n, personal="output"),
}
"""By what it shows, and what grows."""


def large_network(factor: int) -> Scenario:
    nodes = 200 * factor
    topology = {
        "kind": "geometric",
        "nodes": nodes,
        "side": f"{4 * nodes**0.5} km",
        "radius": "9 km",
    }
    flows = [{"from": f"n{2 * at}", "to": f"n{2 * at + 1}"} for at in range(5)]
    return _traffic(flows, 1, topology=topology)
