"""Every feature, through the command line and through Python, at a usual size and at ten times it.

`python -m benchmarks.features [WORD]...` times the features whose names hold one of the words.
Times are CPU seconds. Those of the command include its start-up and any workers.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simpy

import analysis
import scenarios
from benchmarks.experiments import table
from benchmarks.feature_inputs import RUNS, Scenario, large_network, training
from benchmarks.policies import five_routers
from benchmarks.sweep_scaling import write_table
from netsim import Request, SimpyEngine

HERE = Path(__file__).resolve().parents[1]
NOISE = "network.link.depolarizing"


@dataclass(frozen=True)
class Feature:
    name: str
    prepare: Callable[[int], object]
    """Writes its input into the working folder, for a factor on the size."""
    command: str | None
    """None for what only Python can do."""
    call: Callable[[int], object]


def write(content: Scenario) -> None:
    Path("input.yaml").write_text(json.dumps(content))


def run(_factor: int = 1, **options: object) -> analysis.Run:
    return scenarios.run(scenarios.load("input.yaml"), "run", **options)


def finished_run(factor: int) -> None:
    write(training(rounds=40 * factor))
    run()


def stopped_run(factor: int) -> None:
    def stop(fraction: float) -> None:
        if fraction > 0.9:
            raise KeyboardInterrupt

    write(training(rounds=40 * factor))
    with suppress(KeyboardInterrupt):
        run(on_progress=stop)


def study_file(factor: int) -> None:
    base = training(3, rounds=5, trainer={"steps": 5})
    write({"base": base, "seeds": 5 * factor, "vary": {NOISE: [0.02, 0.1, 0.2]}})


def sweep(_factor: int = 1) -> None:
    scenarios.sweep("input.yaml", "study", jobs=1)


def finished_study(factor: int) -> None:
    study_file(factor)
    sweep()


def planned_over_a_table(factor: int) -> None:
    """Its runs are done, so that a sweep only plans."""
    write_table(Path("table.csv"), 20_000 * factor)
    base = training(3, rounds=1, data={"file": "table.csv", "label": "y", "rows": 600})
    write({"base": base, "seeds": 1, "vary": {NOISE: [step / 50 for step in range(10)]}})
    sweep()


def require(factor: int) -> None:
    question = {"vary": {NOISE: (0, 0.6)}, "target": "test_accuracy>=0.8"}
    scenarios.require("input.yaml", "answer", **question, runs=30 * factor, precision=1e-6, jobs=1)


def export(_factor: int) -> None:
    analysis.export_tables(analysis.load_run("run"), "export")
    scenarios.export(analysis.load_run("run"), Path("export"))


def compare(_factor: int) -> None:
    analysis.save_comparison(analysis.compare(analysis.load_study("study")), "comparison")


def check(_factor: int) -> object:
    return scenarios.check(scenarios.load("input.yaml"))


def trained_on_a_table(factor: int) -> None:
    write_table(Path("table.csv"), 20_000 * factor)
    write(training(3, rounds=1, data={"file": "table.csv", "label": "y", "rows": 600}))
    run()


def hold_pairs(factor: int) -> None:
    env = simpy.Environment()
    request = Request(source="n0", target="n4", pairs=5_000 * factor, hold=True)
    transfer = SimpyEngine(env, five_routers(), seed=1).request(request)

    def application() -> Iterator[simpy.Event]:
        while pair := (yield transfer.next_pair()):
            yield env.timeout(1e-3)
            pair.release()

    env.run(env.process(application()))


def play_an_episode(factor: int) -> None:
    network = {
        "topology": {"kind": "chain", "nodes": 5, "length": "20 km"},
        "policy": {"kind": "swap_asap", "every": "1 ms"},
    }
    traffic = {"duration": f"{3 * factor} s", "flows": [{"from": "first", "to": "last"}]}
    env = scenarios.environment({"network": network, "traffic": traffic})
    env.reset(seed=1)
    is_over = False
    while not is_over:
        *_, is_over, _ = env.step(np.ones(5))


def train_a_qnode(factor: int) -> None:
    from benchmarks.frameworks import traced  # It imports PennyLane, which takes seconds.

    content = training(model=traced(4, 3), trainer="adam", rounds=20 * factor)
    scenarios.run(scenarios.load(content), "run")


def features() -> Iterator[Feature]:
    running = "run input.yaml --out run --no-figures"
    for name, scenario in RUNS.items():
        yield Feature(f"`run`: {name}", lambda n, make=scenario: write(make(n)), running, run)
    for name, call in {
        "held pairs; pairs": hold_pairs,
        "an agent's episode; time": play_an_episode,
        "a QNode; rounds": train_a_qnode,
    }.items():
        yield Feature(name, lambda _: None, None, call)
    checking, sweeping = "check input.yaml", "sweep input.yaml --out study --jobs 1"
    yield Feature("`check`; nodes", lambda n: write(large_network(n)), checking, check)
    yield Feature("`check`; clients", lambda n: write(RUNS["SPSA; clients"](n)), checking, check)
    yield Feature(
        "`--resume`; rounds", stopped_run, f"{running} --resume", lambda _: run(resume=True)
    )
    yield Feature("`sweep`; runs", study_file, sweeping, sweep)
    yield Feature("planning a sweep; table", planned_over_a_table, sweeping, sweep)
    yield Feature(
        "`require`; runs",
        lambda _: write(training(3, rounds=5, uplink="phase")),
        f"require input.yaml --vary {NOISE}=0:0.6 --target test_accuracy>=0.8 --out answer "
        "--runs {runs} --precision 1e-6 --jobs 1",
        require,
    )
    plot = lambda _: analysis.plot_run(analysis.load_run("run"))  # noqa: E731
    yield Feature("`plot`; rounds", finished_run, "plot run", plot)
    predict = lambda _: scenarios.predict("run", "table.csv")  # noqa: E731
    yield Feature("`predict`; samples", trained_on_a_table, "predict run table.csv", predict)
    yield Feature("`export`; rounds", finished_run, "export run", export)
    yield Feature(
        "`report`; rounds", finished_run, "report run", lambda _: analysis.write_report("run")
    )
    yield Feature("`compare`; runs", finished_study, "compare study", compare)
    yield Feature(
        "`report`; runs", finished_study, "report study", lambda _: analysis.write_report("study")
    )


def command_s(command: str) -> float:
    start = [sys.executable, "-c", "from scenarios.cli import main; main()"]
    environment = os.environ | {"PYTHONPATH": str(HERE)}
    with subprocess.Popen(
        [*start, *command.split()],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as child:
        complaints = child.stderr.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"qfedsim {command} failed:\n{complaints}")
    return usage.ru_utime + usage.ru_stime


def python_s(feature: Feature, factor: int) -> float:
    """With the time of any workers."""
    start = sum(os.times()[:4])
    feature.call(factor)
    return sum(os.times()[:4]) - start


def forecast_ratios(seconds: float) -> str:
    """`check`'s CPU time and disk over those of the run in the working folder."""
    report = scenarios.check(scenarios.load("input.yaml"))
    disk = sum(file.stat().st_size for file in Path("run").rglob("*") if file.is_file())
    return f"{report['cpu_s'] / seconds:.1f}, {report['disk_bytes'] / disk:.1f}"


def measure(feature: Feature, factor: int) -> tuple[float | None, float, str]:
    with tempfile.TemporaryDirectory() as scratch:
        work, kept = Path(scratch, "work"), Path(scratch, "kept")
        work.mkdir()
        with chdir(work):
            feature.prepare(factor)
        # Input files are part of a run's identity by their paths, so every try uses one folder.
        shutil.copytree(work, kept)

        def afresh(timing: Callable[[], float]) -> float:
            shutil.rmtree(work)
            shutil.copytree(kept, work)
            with chdir(work):
                return timing()

        if factor == 1:  # Loads the libraries, and fills the cache of compiled kernels.
            afresh(lambda: python_s(feature, factor))
        in_python = afresh(lambda: python_s(feature, factor))
        if feature.command is None:
            return None, in_python, ""
        as_command = afresh(lambda: command_s(feature.command.format(runs=30 * factor)))
        with chdir(work):
            ratios = forecast_ratios(as_command) if feature.call is run else ""
    return as_command, in_python, ratios


if __name__ == "__main__":
    rows = []
    for each in features():
        if not sys.argv[1:] or any(word in each.name for word in sys.argv[1:]):
            small, large = measure(each, 1), measure(each, 10)
            times = [f"{small[at]:.2f} → {large[at]:.2f}" if small[at] else "" for at in (0, 1)]
            rows.append([each.name, *times, f"{large[1] / small[1]:.1f}", large[2]])
            print(*rows[-1], sep="; ", file=sys.stderr)
    header = ["Feature; what grows", "Command", "Python", "Growth", "`check` over run: CPU, disk"]
    print(table(header, rows))
