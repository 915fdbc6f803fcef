"""The circuit back end beside TensorCircuit-NG, PennyLane, Lightning, Qulacs, Aer and SamplerQNN.

    python -m benchmarks.circuit_peers [--every-setup | --alone] [ROW]...

Every simulator works out the same loss, alone and with its gradient, on one core in double
precision, and must agree with ours. A peer is timed in several set-ups, and its best one counts.
`--every-setup` adds those that are known to lose, and `--alone` leaves out the peers.
Start-up is the time to build and compile the circuit and give a first answer.
"""

import argparse
import math
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

import scenarios
from benchmarks import circuit_simulators as peers
from benchmarks.circuit_simulators import Case
from learning import Processor, Rows, Spsa

NOISY = Processor(one_qubit_error=1e-3, two_qubit_error=5e-3)
SPELLS = 5
BUDGET_S = 0.3
CASES = {
    **{f"shallow-{n}": Case(n, layers=4, samples=100) for n in (4, 8, 12)},
    **{f"deep-{n}": Case(n, layers=32, samples=32) for n in (4, 8, 12)},
    **{f"ring-{n}": Case(n, layers=4, samples=100, is_ring=True) for n in (8, 12)},
    "ring-16": Case(16, layers=4, samples=16, is_ring=True),
}
SMALLEST = CASES["shallow-4"]
ROWS = (*CASES, "gate-errors", "rounds")


def setups(case, gradient):
    """By simulator and set-up."""
    forms = ["scan", "scan, recomputed"] if gradient else ["scan"]
    # Unrolled, a deep circuit would take minutes to compile.
    is_shallow = case.layers == SMALLEST.layers
    forms += ["unrolled"] * is_shallow
    tensorcircuit, pennylane = (
        {form: partial(prepare, gradient=gradient, form=form) for form in forms}
        for prepare in (peers.tensorcircuit, peers.pennylane)
    )
    if is_shallow:
        network = partial(peers.tensorcircuit_network, gradient=gradient)
        tensorcircuit["one network"] = network
        tensorcircuit["mirrored network"] = partial(network, through_state=False)
    fused = {f"fused to {n} qubits": partial(peers.qulacs, fused_qubits=n) for n in (1, 2, 4)}
    found = {
        "TensorCircuit-NG": tensorcircuit,
        "PennyLane": pennylane,
        "Lightning": {
            "adjoint" if gradient else "plain": partial(peers.lightning, gradient=gradient)
        },
        "Qulacs": {"backprop": peers.qulacs_backprop}
        if gradient
        else {"plain": peers.qulacs} | fused,
    }
    if case == SMALLEST and not gradient:
        found |= {"Aer": aer_setups(), "SamplerQNN": {"exact sampler": peers.sampler_qnn}}
    return found


def aer_setups(**options):
    return {
        "bound beforehand": partial(peers.aer, **options),
        "bound at run time": partial(peers.aer, runtime_parameter_bind_enable=True, **options),
    }


@dataclass(frozen=True)
class Timing:
    setup: str
    startup_s: float
    call_s: float
    answer: np.ndarray


def measure(setup, prepare, rows, case, points) -> Timing:
    """The best of a few spells, in CPU time. The weights change at every call, as in training."""
    began = time.process_time()
    work = prepare(rows, case)
    answer = work(points[0])
    startup_s, spells, later = time.process_time() - began, [], cycle(points[1:])
    give_up = time.process_time() + 3 * BUDGET_S
    while len(spells) < SPELLS and (not spells or time.process_time() < give_up):
        began, calls = time.process_time(), 0
        while not calls or time.process_time() - began < BUDGET_S / SPELLS:
            for _ in range(max(1, calls)):
                work(next(later))
            calls += max(1, calls)
        spells.append((time.process_time() - began) / calls)
    return Timing(
        setup, startup_s, min(spells), np.hstack(answer if type(answer) is tuple else [answer])
    )


def compare(row, case, others, **ours):
    generator = np.random.default_rng(case.qubits)
    features = generator.random((case.samples, case.qubits))
    rows = Rows(features=features, labels=generator.integers(0, 2, case.samples))
    task = rows, case, generator.uniform(-math.pi, math.pi, (9, math.prod(case.shape)))
    own = measure("", partial(peers.qfedsim, **ours), *task)
    print(f"| {row} | qfedsim | | {own.call_s * 1e3:.4f} | | {own.startup_s:.2f} | |", flush=True)
    for name, choices in others.items():
        timings = [measure(*choice, *task) for choice in choices.items()]
        best = min(timings, key=lambda timing: timing.call_s)
        difference = max(abs(timing.answer - own.answer).max() for timing in timings)
        if not difference < 1e-9:
            raise SystemExit(f"{name} disagrees by {difference} on {row}")
        print(
            f"| {row} | {name} | {best.setup} | {best.call_s * 1e3:,.2f} "
            f"| {best.call_s / own.call_s:,.1f} | {best.startup_s:.2f} | {difference:.0e} |",
            flush=True,
        )


class SamplerQnnEvaluator:
    def __init__(self, rows):
        self.rows = rows
        self._loss = peers.sampler_qnn(rows, SMALLEST)

    def losses(self, points, processor, generator):
        return np.array([self._loss(point) for point in points])


@dataclass(frozen=True)
class SamplerQnnTrainer:
    """Our SPSA with SamplerQNN's losses. The rest of a round is the same as ours."""

    spsa: Spsa

    def train(self, parameters, problem, generator):
        problem = replace(problem, train=SamplerQnnEvaluator(problem.train.rows))
        return self.spsa.train(parameters, problem, generator)


def timed_run(rounds, steps, trainer=None):
    """CPU seconds for the Surfnet scenario, and what its clients trained in the first round."""
    overrides = {"learning.rounds": rounds, "learning.trainer.steps": steps}
    scenario = scenarios.load("surfnet-a2g", overrides=overrides)
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        run = scenarios.run(scenario, Path(folder) / "run", trainer=trainer)
        spent_s = time.process_time() - began
        trainings = run.table("trainings").query("round == 1").sort_values("client")
        return spent_s, np.stack(trainings["parameters"])


def compare_rounds(rounds, steps):
    cold_s, _ = timed_run(1, steps)
    first_s = min(timed_run(1, steps)[0] for _ in range(3))
    whole_s, ours = min((timed_run(rounds, steps) for _ in range(3)), key=lambda each: each[0])
    peer_s, theirs = timed_run(1, steps, SamplerQnnTrainer(Spsa(steps=steps)))
    if not (difference := abs(ours - theirs).max()) < 1e-6:
        raise SystemExit(f"SamplerQNN's first round ends {difference} away from ours")
    round_s = (whole_s - first_s) / (rounds - 1)
    setup_s = first_s - round_s
    print(f"\n### A round of surfnet-a2g, network included ({steps} SPSA steps a client)\n")
    print("| Losses from | Rounds timed | ms a round | Times slower | Weights differ by |")
    print("|---|--:|--:|--:|--:|")
    print(f"| qfedsim | {rounds} | {round_s * 1e3:.1f} | | |")
    print(
        f"| SamplerQNN | 1 | {(peer_s - setup_s) * 1e3:,.0f} "
        f"| {(peer_s - setup_s) / round_s:,.0f} | {difference:.0e} |"
    )
    print(f"\nSetting up a run takes {setup_s:.2f} s, and {cold_s - round_s:.2f} s the first time.")


def heading(title):
    print(f"\n### {title}\n")
    print("| Circuit | Simulator | Best set-up | ms | Times slower | Start-up (s) | Differs by |")
    print("|---|---|---|--:|--:|--:|--:|")
