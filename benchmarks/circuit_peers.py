"""The circuit back end beside TensorCircuit-NG, PennyLane, Lightning, Qulacs, Aer and SamplerQNN.

    python -m benchmarks.circuit_peers [--every-setup | --alone] [ROW]...

Every simulator works out the same loss, alone and with its gradient, on one core in double
precision, and must agree with ours. A peer is timed in several set-ups, and its best one counts.
`--every-setup` adds those that are known to lose, and `--alone` leaves out the peers.
A row is a circuit of `CASES`, `gate-errors` or `rounds`; the default is all, in about six minutes.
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
    lightning = partial(peers.lightning, gradient=gradient)
    fused = {f"fused to {n} qubits": partial(peers.qulacs, fused_qubits=n) for n in (1, 2, 4)}
    qulacs = {"backprop": peers.qulacs_backprop} if gradient else {"plain": peers.qulacs} | fused
    found = {
        "TensorCircuit-NG": tensorcircuit,
        "PennyLane": pennylane,
        "Lightning": {"C++, adjoint" if gradient else "C++": lightning},
        "Qulacs": qulacs,
    }
    if case == SMALLEST and not gradient:
        found |= {"Aer": aer_setups(), "SamplerQNN": {"exact sampler": peers.sampler_qnn}}
    return found


def best_setups(row, gradient):
    """JAX takes seconds to compile each, so known losers are left out."""
    case, found = CASES[row], setups(CASES[row], gradient)
    scan = "scan, recomputed" if gradient and case.qubits > 8 else "scan"
    is_unrolled = row.startswith("shallow") and not gradient
    tensorcircuit = {
        "shallow-4": ["unrolled", "one network"],
        "shallow-8": ["one network", "mirrored network"],
        "shallow-12": ["mirrored network"],
        "ring-8": ["one network"],
        "ring-12": ["one network" if gradient else "unrolled"],
        "ring-16": [] if gradient else ["one network"],
    }
    favourites = {
        "TensorCircuit-NG": tensorcircuit.get(row, [scan]),
        "PennyLane": [] if row == "ring-16" else ["unrolled" if is_unrolled else scan],
    }
    return found | {peer: {n: found[peer][n] for n in names} for peer, names in favourites.items()}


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
        if not choices:
            print(f"| {row} | {name} | left out: it takes a minute or more | | | | |")
            continue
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


def compare_all(rows, every_setup, alone):
    if hasattr(os, "sched_setaffinity"):
        # JAX starts a thread for each core that it may use, and their waiting counts as CPU time.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    circuits = [row for row in CASES if row in rows]
    for title, gradient in (("A loss with its gradient", True), ("The loss alone", False)):
        if circuits:
            heading(title)
        for row in circuits:
            others = setups(CASES[row], gradient) if every_setup else best_setups(row, gradient)
            compare(row, CASES[row], {} if alone else others, gradient=gradient)
    if "gate-errors" in rows:
        heading("The loss with gate errors")
        density = {"Aer's density matrix": aer_setups(processor=NOISY)}
        compare("shallow-4", SMALLEST, {} if alone else density, processor=NOISY)
    if "rounds" in rows and not alone:
        compare_rounds(rounds=40, steps=25)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--every-setup", action="store_true")
    which.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.rows).difference(ROWS):
        parser.error(f"no row is named {min(unknown)}; the rows are {', '.join(ROWS)}")
    # Libraries read these when they are imported, so the work needs a fresh process.
    for library in ("OMP", "OPENBLAS", "MKL", "RAYON", "QULACS"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(compare_all, options.rows or ROWS, options.every_setup, options.alone).result()


if __name__ == "__main__":
    main()
