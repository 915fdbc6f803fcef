"""Peak memory of reading and training on a CSV in the layout of Bank Account Fraud.

Also what scikit-learn's scalers and PCA would add to the start of every command that reads data.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCENARIO = """
network:
  topology: {kind: star, leaves: 5, length: 10 km}
  link: {depolarizing: 0.03}
learning:
  server: hub
  clients: all
  rounds: 3
  data:
    file: Base.csv
    label: fraud_bool
    missing:
      prev_address_months_count: -1
      current_address_months_count: -1
      bank_months_count: -1
      session_length_in_minutes: -1
      device_distinct_emails_8w: -1
    negative_is_missing: [intended_balcon_amount]
"""


def write_table(path: Path, rows: int) -> None:
    from learning.data.sources.synthetic import fraud_like

    table = fraud_like(rows)
    # With all of a float's digits, as in an export that nobody rounded, the file is larger.
    measured = [name for name in table.select_dtypes(float) if name != "income"]
    table[measured] = table[measured].where(table[measured] < 0, table[measured] * (1 + 1e-7 / 3))
    table.to_csv(path, index=False)


def measure(folder: Path, balance: str) -> None:
    command = [Path(sys.executable).with_name("qfedsim"), "run", "fraud.yaml", "--json"]
    command += ["--out", balance, "--set", f"learning.data.balance={balance}"]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("the run failed")
    learning = json.loads((folder / balance / "summary.json").read_text())["learning"]
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"balance: {balance}: peak memory {peak_bytes / 1e9:.2f} GB, "
        f"{time.perf_counter() - start:.1f} s, "
        f"{sum(client['samples'] for client in learning['clients']):,} training samples, "
        f"test ROC-AUC {learning['test_roc_auc']:.2f}"
    )


def compare_start_up() -> None:
    def seconds(*command: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start

    def best(*command: str | Path) -> float:
        return min(seconds(*command) for _ in range(3))

    check_s = best(Path(sys.executable).with_name("qfedsim"), "check", "surfnet-a2g")
    import_s = best(sys.executable, "-c", "import sklearn.decomposition, sklearn.preprocessing")
    import_s -= best(sys.executable, "-c", "import numpy")
    print(f"importing scikit-learn's scalers and PCA: {import_s / check_s:.1f} times a `check`")


def main(rows: int = 1_000_000) -> None:
    compare_start_up()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak starts from its parent's size.
        writer = multiprocessing.get_context("spawn").Process(
            target=write_table, args=(folder / "Base.csv", rows)
        )
        writer.start()
        writer.join()
        (folder / "fraud.yaml").write_text(SCENARIO)
        print(f"{rows:,} rows, {(folder / 'Base.csv').stat().st_size / 1e6:.0f} MB of CSV")
        for balance in ("undersample", "none"):
            measure(folder, balance)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    main(parser.parse_args().rows)
