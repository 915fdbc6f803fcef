"""What cannot be made again from a run of an earlier release: its samples, or its circuit.

Its tables open all the same, through the migration in `analysis.runs.format_1`.
"""

import re
from pathlib import Path

import numpy as np

from analysis.runs.reader import Run
from learning.arrays import Floats
from learning.data.rows import Rows
from learning.metrics import score
from learning.models.interface import IDEAL, Model
from scenarios.errors import InputError

UNRECORDED_INPUTS = (
    "not recorded: up to version 0.2, a table's numeric columns came first, sorted by name, "
    "and then its categories"
)


def read_by_older_rules(run: Run) -> bool:
    """A stored scenario has every key of its version, and `positive` came with today's rules."""
    return "positive" not in run.scenario["learning"]["data"]


def refuse_another_split(run: Run) -> None:
    if run.identity.format_version == 1:
        raise InputError(
            f"{run.folder} is a run of format 1, whose test samples were split off in another way, "
            "so neither they nor its scaling can be made again; run its scenario.yaml again"
        )


def refuse_other_samples(run: Run, model: Model, last: Floats, test: Rows) -> None:
    """The `last` model must have its stored loss on the `test` samples, as they are read today."""
    loss = None
    if test.features.shape[1] == getattr(model, "features", test.features.shape[1]):
        chances = model.evaluator(test).probabilities(last, IDEAL, np.random.default_rng(0))
        loss = score(chances, test.labels).loss
    if not np.isclose(loss or 0, run.rounds["test_loss"].iloc[-1], rtol=1e-6):
        raise InputError(
            f"{run.folder} was made by version 0.2, which sorted a table's columns by name and "
            "split a file's own sets in another way. Its stored test loss does not come out on "
            "today's samples without noise, so they may not be those that it trained on; "
            "run its scenario.yaml again"
        )


def refuse_a_misread_circuit(run: Run, file: Path) -> None:
    if run.identity.format_version == 1 and was_misread_in_format_1(file):
        raise InputError(
            f"{run.folder} is a run of format 1, which misread the layout or the gate arguments "
            f"in {file.name}, so its weights belong to another circuit; run it again"
        )


def was_misread_in_format_1(file: Path) -> bool:
    """It ignored a layout, and bound an OpenQASM gate's arguments in the order of their names."""
    from learning.models.files import read_circuit
    from learning.models.qiskit_circuits import logical_qubits

    text = "" if file.suffix.lower() == ".qpy" else file.read_text(encoding="utf-8-sig")
    for arguments in re.findall(r"\bgate\s+\w+\s*\(([^)]*)\)", text):
        if (names := arguments.replace(",", " ").split()) != sorted(names):
            return True
    circuit = read_circuit(file)
    return logical_qubits(circuit) != list(range(circuit.num_qubits))
