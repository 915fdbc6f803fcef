"""One scenario on both engines, over the same seeds."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

from analysis.engines import Agreement, compare_engines
from analysis.folders import write_json
from scenarios.checking import check
from scenarios.errors import InputError
from scenarios.loading import load
from scenarios.running import numbered_folder, run

ENGINES = ("simpy", "sequence")
RESULTS = "validation.json"
SEQUENCE_RULES = {"network.swapping.restart": "early", "network.swapping.handshake": True}
"""How SeQUeNCe always swaps. The SimPy engine does the same, unless an override says otherwise."""


def validate(
    source: str | Path,
    out: Path | str,
    *,
    seeds: int = 5,
    first_seed: int | None = None,
    overrides: Mapping[str, object] | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> list[Agreement]:
    """Run a scenario on each engine, both under SeQUeNCe's rules for swaps, and compare them.

    Args:
        source: A scenario's file, or a shipped name.
        out: A new folder, which gets the runs and the comparison.
        seeds: How many consecutive seeds each engine runs.
        first_seed: Replaces the scenario's seed.
        overrides: Replaces values by dotted key.
        on_progress: Is told the fraction that is done.
    """
    if seeds < 2:
        raise InputError(f"seeds is {seeds}; error bars need at least 2")
    out = Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty; choose a new folder")
    given = overrides or {}
    overrides = {**given, **{key: rule for key, rule in SEQUENCE_RULES.items() if key not in given}}
    # First without the handshake, so that a refusal names the user's own setting, and not that one.
    own = {**overrides, "network.swapping.handshake": False, "network.engine": "sequence"}
    first = load(source, seed=first_seed, overrides=own)
    check(first)
    start = first.seed
    scenarios = {
        (engine, seed): load(source, seed=seed, overrides={**overrides, "network.engine": engine})
        for seed, engine in product(range(start, start + seeds), ENGINES)
    }
    for scenario in scenarios.values():
        check(scenario)

    runs = {}
    for done, ((engine, seed), scenario) in enumerate(scenarios.items()):

        def report(fraction: float, done: int = done) -> None:
            on_progress((done + fraction) / len(scenarios))

        runs[engine, seed] = run(scenario, out / f"{engine}-seed{seed}", on_progress=report)
    agreements = compare_engines(
        [(runs["simpy", seed], runs["sequence", seed]) for seed in range(start, start + seeds)]
    )
    write_json(out / RESULTS, agreements)
    return agreements


@contextmanager
def new_folder(source: str | Path) -> Iterator[Path]:
    """The first free folder of the form runs/<scenario>-validation-<n>. It stays only if used."""
    folder = numbered_folder(f"{Path(source).stem}-validation")
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()
