"""What the accuracy experiments share: sweeps by variant, and Markdown tables."""

import json
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import analysis
import scenarios
from analysis.statistics import IntervalEstimate

TUNING_SEEDS = range(1000, 1020)
Variants = Mapping[str, Mapping[str, object]]


@contextmanager
def sweep_variants(
    base: str, variants: Variants, seeds: Iterable[int], common: Mapping[str, object] | None = None
) -> Iterator[dict[str, list[analysis.Run]]]:
    """Each variant's runs in the order of `seeds`, in a folder that lasts for the block."""
    study = {"base": base, "seeds": list(seeds), "set": common or {}, "variants": variants}
    with tempfile.TemporaryDirectory() as scratch:
        path, folder = Path(scratch, "study.yaml"), Path(scratch, "study")
        path.write_text(json.dumps(study))
        if failures := scenarios.sweep(path, folder).failures:
            raise RuntimeError(failures[0].cause)
        runs = runs_by_variant(folder)
        yield {name: runs[name] for name in variants}


def runs_by_variant(folder: Path | str) -> dict[str, list[analysis.Run]]:
    """Those of a study, each variant's in the order of their seeds."""
    runs: dict[str, list[analysis.Run]] = {}
    for each in analysis.load_study(folder).sort_values("seed", kind="stable").itertuples():
        runs.setdefault(str(each.variant), []).append(analysis.load_run(str(each.folder)))
    return runs


def results(runs: Sequence[analysis.Run], key: str) -> np.ndarray:
    """One entry of each run's summary. A cost is infinite where the target was never reached."""
    values = [run.summary["learning"][key] for run in runs]
    return np.array([math.inf if value is None else value for value in values])


def shown(estimate: IntervalEstimate, spec: str) -> str:
    """A value with its 95% interval."""
    value, low, high = (
        format(each, spec).replace("inf", "∞").replace("-", "−")
        for each in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} [{low}, {high}]"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"
