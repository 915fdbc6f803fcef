"""The tables of docs/results/regions.md: `python -m benchmarks.regions [STUDY_FOLDER]`.

With the folder of `qfedsim sweep regions-study`, it prints that study's table. Without one, it
times a thousand clients in 30 regions against the same clients under one server.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import scenarios
from analysis.statistics import paired_difference
from benchmarks.experiments import results, runs_by_variant, shown, table


def points(accuracies: np.ndarray, baseline: np.ndarray) -> str:
    if accuracies is baseline:
        return ""
    return shown(paired_difference(100 * accuracies, 100 * baseline), "+.1f")


def study_tables(folder: str) -> None:
    runs = runs_by_variant(folder)
    accuracy = {name: results(each, "test_accuracy") for name, each in runs.items()}
    rows = []
    for name, each in sorted(runs.items()):
        flat = accuracy.get(name.partition(",")[0] + ", one server", accuracy["calm, one server"])
        rows.append(
            (
                name,
                f"{accuracy[name].mean():.3f}",
                points(accuracy[name], flat),
                points(accuracy[name], accuracy["star"]),
                f"{results(each, 'total_link_pairs').mean():,.0f}",
                f"{results(each, 'end_s').mean():.0f}",
                f"{np.mean([(run.clients['status'] != 'aggregated').mean() for run in each]):.0%}",
            )
        )
    header = "Variant", "Accuracy", "Against one server", "Against the star", "Link pairs"
    print(table((*header, "Seconds", "Work lost"), rows))


def cpu_s(scratch: Path, clients: int, regions: int | None) -> float:
    """On a tree of 30 switches, with trainings so light that they hide no cost of the rounds."""
    links = [f"hub,s{k},10" for k in range(30)] + [f"s{k % 30},c{k},5" for k in range(clients)]
    (file := scratch / f"tree{clients}.csv").write_text("\n".join(["from,to,length_km", *links]))
    learning = {
        "server": "hub",
        "clients": [f"c{k}" for k in range(clients)],
        "regions": regions and {"count": regions},
        "rounds": 2,
        "data": {"dataset": "fraud_like", "rows": 20 * clients},
        "model": "logistic",
        "trainer": {"steps": 1},
    }
    start_s = time.process_time()
    scenario = scenarios.load({"network": {"topology": {"file": str(file)}}, "learning": learning})
    scenarios.run(scenario, scratch / f"run-{clients}-{regions}")
    return time.process_time() - start_s


def thousand_clients() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cpu_s(Path(scratch), 30, 2)  # Loads the libraries and the compiled code.
        flat_s, regional_s = (cpu_s(Path(scratch), 1000, count) for count in (None, 30))
    print(f"One server: {flat_s:.1f} CPU seconds. 30 regions: {regional_s / flat_s:.2f} of that.")


if __name__ == "__main__":
    if sys.argv[1:]:
        study_tables(sys.argv[1])
    else:
        thousand_clients()
