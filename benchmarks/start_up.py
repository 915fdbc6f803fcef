"""How long a user waits for the command, and how much memory it takes.

With `--against FOLDER`, the same commands are also timed in that checkout of another version.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.experiments import table

HERE = Path(__file__).resolve().parents[1]
COMMANDS = (
    "--help",
    "check repeater-chain",
    "check surfnet-a2g",
    "run repeater-chain --no-figures",
    "run private-digits --no-figures",
    "run surfnet-a2g --no-figures",
    "run surfnet-a2g",
)
FIRST_RUN = "run surfnet-a2g --no-figures"
RESUME = "run surfnet-a2g --no-figures --out stopped --resume"
STOP_NEAR_THE_END = """\
import scenarios
def stop(fraction):
    if fraction > 0.9:
        raise SystemExit
scenarios.run(scenarios.load("surfnet-a2g"), "stopped", on_progress=stop)
"""


def measure(
    checkout: Path, arguments: str, before: Path | None = None, **environment: str
) -> tuple[float, float]:
    """Wall seconds and peak megabytes, in an empty folder or in a copy of `before`."""
    with tempfile.TemporaryDirectory() as folder:
        if before:
            shutil.copytree(before, folder, dirs_exist_ok=True)
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-c", "from scenarios.cli import main; main()", *arguments.split()],
            cwd=folder,
            env=os.environ | environment | {"PYTHONPATH": str(checkout)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"qfedsim {arguments} failed in {checkout}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def medians(
    folders: dict[Path, Path | None], arguments: str, repeats: int
) -> list[tuple[float, ...]]:
    """For each checkout, from its folder. They take turns, since a machine's speed wanders."""
    turns = [
        [measure(checkout, arguments, before) for checkout, before in folders.items()]
        for _ in range(repeats)
    ]
    return [tuple(own) for own in np.median(turns, axis=0)]


def results(checkouts: list[Path], repeats: int) -> dict[str, list[tuple[float, ...]]]:
    empty: dict[Path, Path | None] = dict.fromkeys(checkouts)
    found = {f"`qfedsim {each}`": medians(empty, each, repeats) for each in COMMANDS}
    with tempfile.TemporaryDirectory() as scratch:
        stopped = {checkout: Path(tempfile.mkdtemp(dir=scratch)) for checkout in checkouts}
        found[f"`qfedsim {FIRST_RUN}`, compiling its kernels"] = [
            measure(checkout, FIRST_RUN, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch))
            for checkout in checkouts
        ]
        for checkout, folder in stopped.items():
            environment = os.environ | {"PYTHONPATH": str(checkout)}
            command = [sys.executable, "-c", STOP_NEAR_THE_END]
            subprocess.run(command, cwd=folder, env=environment, check=True)
        found["`--resume` of its last tenth"] = medians(stopped, RESUME, repeats)
    return found


def main(repeats: int = 5, against: Path | None = None) -> None:
    rows = []
    checkouts = [HERE, against.resolve()] if against else [HERE]
    for name, ((seconds, peak), *others) in results(checkouts, repeats).items():
        rows.append([name, f"{seconds:.2f}", f"{peak:.0f}"])
        for theirs, _ in others:
            rows[-1] += [f"{theirs:.2f}", f"{seconds / theirs:.2f}"]
    header = ["Command", "Seconds", "Peak MB", "Other checkout, seconds", "Ratio"]
    print(table(header[: len(rows[0])], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--against", type=Path, help="a checkout of another version")
    main(**vars(parser.parse_args()))
