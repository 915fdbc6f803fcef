"""The manual's swap-asap policy beside the kernel's order, the built-in policies, and agents."""

import re
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import simpy

from benchmarks.experiments import table
from netsim import NO_PAIR, Link, Network, Node, Policy, Request, SimpyEngine, Swapping
from netsim.gym import ChainEnv, ChainVectorEnv, NetworkEnv

MANUAL = Path(__file__).parents[1] / "docs/how-to/policies.md"
TRIES = 5


def from_the_manual():
    names = {"NO_PAIR": NO_PAIR}
    exec(re.search(r"def swap_asap.*?\n\n\n", MANUAL.read_text("utf-8"), re.S)[0], names)
    return names["swap_asap"]


def five_routers() -> Network:
    """20 km apart, with one memory at each end of each link."""
    memories = (1, 2, 2, 2, 1)
    return Network(
        nodes={f"n{at}": Node(memories=m, coherence_time_s=0.1) for at, m in enumerate(memories)},
        links={(f"n{at}", f"n{at + 1}"): Link(length_m=20e3) for at in range(4)},
        swapping=Swapping(order="asap"),
    )


def timed(network: Network, pairs: int) -> tuple[float, float, float]:
    """CPU seconds, pairs a simulated second, and their fidelity."""
    start, env = time.process_time(), simpy.Environment()
    request = Request(source="n0", target="n4", pairs=pairs)
    delivery = env.run(SimpyEngine(env, network, seed=1).request(request).process)
    return time.process_time() - start, pairs / delivery.end_s, delivery.paulis[:, 0].mean()


def endless_flow(network: Network, seed: int) -> None:
    env = simpy.Environment()
    SimpyEngine(env, network, seed).request(Request(source="n0", target="n4", pairs=None))
    env.run()


def steps_a_second(env, calls: int) -> float:
    """Every repeater swaps. Resets take their time, and count as no step."""
    is_vector, action = hasattr(env, "num_envs"), np.ones(env.action_space.shape, np.int8)
    env.reset(seed=1)
    start, steps = time.process_time(), 0
    for _ in range(calls):
        _, rewards, is_over, _, _ = env.step(action)
        steps += np.count_nonzero(rewards) if is_vector else 1
        if not is_vector and is_over:
            env.reset()
    return steps / (time.process_time() - start)


def environments() -> str:
    chain = 5, 0.9, 0.5, 2
    cases = {
        "`ChainVectorEnv`, 64 chains": (ChainVectorEnv(64, *chain), 4000),
        "`ChainVectorEnv`, 2,048 chains": (ChainVectorEnv(2048, *chain), 125),
        "`ChainEnv`": (ChainEnv(*chain), 20_000),
        "`NetworkEnv`": (NetworkEnv(ChainEnv(*chain).network, endless_flow), 2000),
    }
    tries = [[steps_a_second(*case) for case in cases.values()] for _ in range(TRIES)]
    rows = [[name, f"{hz:,.0f}"] for name, hz in zip(cases, np.max(tries, axis=0), strict=True)]
    return table(["Environment", "Steps a CPU second"], rows)


if __name__ == "__main__":
    rule = from_the_manual()
    cases = {
        "The `asap` order": (None, 500_000),
        "The manual's policy, compiled": (Policy(rule), 500_000),
        "The same as plain Python": (Policy(rule, compiled=False), 20_000),
        "`swap_asap`": (Policy("swap_asap"), 500_000),
        "`greedy`": (Policy("greedy"), 500_000),
    }
    networks = {name: replace(five_routers(), policy=each[0]) for name, each in cases.items()}
    first_s = {name: timed(network, 1)[0] for name, network in networks.items()}
    tries = [{name: timed(networks[name], cases[name][1]) for name in cases} for _ in range(TRIES)]
    rows, fastest_hz = [], None
    for name, (_, pairs) in cases.items():
        cpu_s, rate_hz, fidelity = min(each[name] for each in tries)
        fastest_hz = fastest_hz or pairs / cpu_s
        speed = [f"{pairs / cpu_s:,.0f}", f"{fastest_hz * cpu_s / pairs:.2f}"]
        rows.append([name, *speed, f"{first_s[name]:.1f}", f"{rate_hz:.0f}", f"{fidelity:.4f}"])
    header = ["Swaps by", "Pairs a CPU second", "Time", "Start (s)", "Pairs/s", "Fidelity"]
    print(table(header, rows), environments(), sep="\n\n")
