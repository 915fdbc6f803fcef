"""Running a scenario into a folder."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from analysis import Identity, Run, RunFolderError, RunWriter, load_run
from analysis.runs.manifest import read_manifest
from learning import Aggregator, Encoding, Trainer
from scenarios.errors import InputError
from scenarios.identity import record
from scenarios.loading import ScenarioSource, load
from scenarios.plan import RunPlan, plan_run
from scenarios.schema.scenario import Scenario, yaml_text
from scenarios.simulation import OnProgress, simulate

_RUN_AN_EMPTY_NETWORK = "from netsim.kernel.handles import Kernel; Kernel().advance(0)"


def run(
    scenario: ScenarioSource,
    out: Path | str | None = None,
    *,
    resume: bool = False,
    threads: int = 1,
    on_start: Callable[[Path, RunPlan], None] | None = None,
    on_progress: OnProgress | None = None,
    trainer: Trainer | None = None,
    aggregator: Aggregator | None = None,
    uplink: Encoding | None = None,
    downlink: Encoding | None = None,
) -> Run:
    """Run a scenario, and give its folder as a `Run`. Bad input raises `InputError`.

    Args:
        scenario: A `Scenario`, or anything that `load` takes.
        out: The run's folder. By default, a new one under runs/.
        resume: Finish the interrupted run in `out`, or else the one under runs/.
        threads: How many clients train side by side. The results do not depend on it.
        on_start: Called with the folder and the plan, before anything is written.
        on_progress: Called with the fraction done.
        trainer, aggregator, uplink, downlink: Objects that stand in for the scenario's own.

    Example:
        >>> import scenarios
        >>> short = scenarios.load("surfnet-a2g", overrides={"learning.rounds": 3})
        >>> run = scenarios.run(short, "runs/short")
        >>> run.finished, len(run.summary["learning"]["accuracy_by_round"])
        (True, 3)
    """
    scenario = scenario if isinstance(scenario, Scenario) else load(scenario)
    parts = {"trainer": trainer, "aggregator": aggregator, "uplink": uplink, "downlink": downlink}
    if own := {part: value for part, value in parts.items() if value is not None}:
        if scenario.learning is None:
            raise InputError(f"{', '.join(own)}: this scenario has no `learning` section to use it")
        scenario = load(scenario, overrides={f"learning.{part}": own[part] for part in own})
    with scenario.locating():
        # First, since planning may already call the user's objects and change their state.
        made = record(scenario)
        plan = plan_run(scenario)
        stem = f"{scenario.name}-seed{scenario.seed}"
        if resume and not out:
            out = _unfinished(stem, made.identity)
        folder = Path(out) if out else numbered_folder(stem, bare_first=True)
        if on_start:
            on_start(folder, plan)
        with RunWriter.create(
            folder,
            identity=made.identity,
            scenario_yaml=yaml_text(made.settings),
            network=plan.layout(),
            keep={**made.inputs, **made.notes},
            resume=resume,
        ) as writer:
            with _compiling_beside(plan):
                summary = simulate(plan, writer, on_progress=on_progress, threads=threads)
            writer.finish(summary)
    return load_run(folder)


@contextmanager
def _compiling_beside(plan: RunPlan) -> Iterator[None]:
    """In a first run, a second process compiles the network's event loop, which takes longest."""
    has_routes = plan.flows or (plan.training and plan.training.transport.routes)
    is_used = has_routes and plan.scenario.network.engine == "simpy" and not plan.network.policy
    if not is_used or os.cpu_count() == 1 or not _must_compile_event_loop():
        yield
        return
    code = f"import sys; sys.path = {list(map(str, sys.path))!r}; {_RUN_AN_EMPTY_NETWORK}"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as helper:
        try:
            yield
        finally:
            helper.kill()


def _must_compile_event_loop() -> bool:
    from netsim.kernel.loop import advance
    from qfedsim_jit import is_cached

    has_cache = hasattr(advance, "stats") and advance.stats.cache_path
    return bool(has_cache) and not is_cached(advance)


def numbered_folder(stem: str, bare_first: bool = False) -> Path:
    """Make the first free folder runs/<stem>-<n>. With `bare_first`, number 1 is runs/<stem>."""
    number = 1
    while True:
        folder = Path("runs", stem if bare_first and number == 1 else f"{stem}-{number}")
        try:
            folder.parent.mkdir(exist_ok=True)
            # Of two processes that try one name, only one can make the folder.
            with suppress(FileExistsError):
                folder.mkdir()
                return folder
        except OSError as error:
            raise RunFolderError(f"cannot write {folder}: {error.strerror}") from error
        number += 1


def _unfinished(stem: str, identity: Identity) -> Path | None:
    """The same run, or else one of the same scenario, which the writer refuses with the reason."""
    found = {}
    for folder in sorted(Path("runs").glob("*")):
        if folder.name == stem or folder.name.startswith(f"{stem}-"):
            with suppress(RunFolderError):
                if not (manifest := read_manifest(folder)).finished:
                    found[folder] = manifest
    same = [folder for folder, old in found.items() if old.id == identity.id]
    similar = [
        folder
        for folder, old in found.items()
        if old.settings_sha256 in ("", identity.settings_sha256)
    ]
    return next(iter(same + similar), None)
