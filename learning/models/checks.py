"""What a model is handed must fit it, since compiled code checks no index."""

import numpy as np

from learning.data.rows import Rows
from learning.models.circuits import ClassifierCircuit
from learning.models.expressions import symbols
from learning.models.readout import Readout


def checked_rows(rows: Rows, classes: int, width: int | None = None) -> Rows:
    """`rows` with labels of their own, or a `ValueError` unless they suit so many `classes`.

    `width` is how many features the model takes.
    """
    features, labels = np.asarray(rows.features), np.asarray(rows.labels)
    if features.ndim != 2 or labels.shape != features.shape[:1]:
        raise ValueError(
            "each sample needs a row of features and one label, but the features have the shape "
            f"{features.shape} and the labels {labels.shape}"
        )
    if width not in (None, features.shape[1]):
        raise ValueError(f"the model takes {width} features, not {features.shape[1]}")
    if (strays := np.flatnonzero(~np.isin(labels, np.arange(classes)))).size:
        raise ValueError(
            f"sample {strays[0]} has the label {labels.item(strays[0])!r}, but the model's "
            f"{classes} classes are numbered from 0 to {classes - 1}"
        )
    if (strays := np.flatnonzero(~np.isfinite(features.sum(axis=1)))).size:
        raise ValueError(f"sample {strays[0]} has a feature that is not a finite number")
    return Rows(features=features, labels=labels.astype(np.int64))


def check_circuit(circuit: ClassifierCircuit, readout: Readout) -> None:
    """Raise `ValueError` if either names a qubit, weight or class that is not there."""
    for qubits in (*(gate.qubits for gate in circuit.gates), *readout.groups):
        if strays := [qubit for qubit in qubits if not 0 <= qubit < circuit.qubits]:
            raise ValueError(f"there is no qubit {strays[0]} in a circuit of {circuit.qubits}")
    count = circuit.weight_count
    used = {w.number for gate in circuit.gates for a in gate.angles for w in symbols(a, "weight")}
    if strays := sorted(used.difference(range(count))):
        raise ValueError(f"there is no weight {strays[0]} in a circuit of {count}")
    outcomes = len(readout.votes or ()) or len(readout.strings) + readout.spells_outcome
    if not readout.is_trained and readout.classes > outcomes:
        raise ValueError(f"the readout tells {outcomes} classes apart, and not {readout.classes}")
