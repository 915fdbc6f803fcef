"""The table of docs/results/key-service.md: `python -m benchmarks.key_service STUDY_FOLDER`.

The folder is that of `qfedsim sweep key-service-study`.
"""

import sys

import numpy as np

from analysis.statistics import paired_difference
from benchmarks.experiments import results, runs_by_variant, shown, table

_HEADER = [
    *("Hardware", "Key by", "First round ends (s)", "To accuracy (s)"),
    *("Against reservations (s)", "Link pairs to accuracy (millions)", "Test accuracy"),
]


def study_table(folder: str) -> str:
    runs = runs_by_variant(folder)
    times_s = {name: results(each, "time_to_target_s") for name, each in runs.items()}
    rows = []
    for name, each in runs.items():
        hardware, way = name.split(", ")
        change = paired_difference(times_s[name], times_s[f"{hardware}, reservations"])
        rows.append(
            (
                hardware,
                way,
                f"{np.mean([run.rounds['end_s'].iloc[0] for run in each]):.0f}",
                f"{times_s[name].mean():.0f}",
                "" if way == "reservations" else shown(change, "+.0f"),
                f"{results(each, 'link_pairs_to_target').mean() / 1e6:.2f}",
                f"{results(each, 'test_accuracy').mean():.3f}",
            )
        )
    return table(_HEADER, rows)


if __name__ == "__main__":
    print(study_table(sys.argv[1]))
