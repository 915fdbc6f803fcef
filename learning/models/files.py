"""Circuits in QPY and OpenQASM 3 files."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from qiskit import QuantumCircuit, qasm3, qpy

from learning.arrays import Floats
from learning.models.circuits import ClassifierCircuit
from learning.models.design import CircuitDesign
from learning.models.limits import MAX_QASM_BYTES, MAX_QPY_BYTES
from learning.models.qiskit_circuits import classifier_circuit, to_qiskit


def read_circuit(path: Path) -> QuantumCircuit:
    """The one circuit in a `.qpy`, `.qasm` or `.qasm3` file."""
    if (suffix := path.suffix.lower()) not in (".qpy", ".qasm", ".qasm3"):
        raise ValueError(f"{path.name} is not a circuit file; allowed: .qpy, .qasm, .qasm3")
    language, limit = ("QPY", MAX_QPY_BYTES) if suffix == ".qpy" else ("OpenQASM 3", MAX_QASM_BYTES)
    if path.stat().st_size > limit:
        raise ValueError(f"{path.name} is over the limit of {limit:,} bytes for {language}")
    try:
        if suffix != ".qpy":
            from learning.models.qasm import parse_qasm

            return parse_qasm(path.read_text("utf-8-sig"))
        with path.open("rb") as file:
            if len(circuits := qpy.load(file)) != 1:
                raise ValueError(f"it holds {len(circuits)} circuits; expected one")
        return circuits[0]
    # Qiskit's readers have no common error class.
    except Exception as error:
        reason = str(error) or type(error).__name__
        raise ValueError(f"cannot read {path.name} as {language}: {reason}") from error


def read_classifier(path: Path, inputs: str) -> ClassifierCircuit:
    """The circuit in the file `path`, whose parameters named `inputs` take the features."""
    with path.open("rb") as file:
        return _classifier(path, file.read(MAX_QPY_BYTES), inputs)


# A plan asks for the circuit once for every client. With `content`, an edited file is read anew.
@lru_cache(maxsize=4)
def _classifier(path: Path, content: bytes, inputs: str) -> ClassifierCircuit:
    return classifier_circuit(read_circuit(path), inputs)


def write_trained_model(
    design: CircuitDesign, weights: Floats, layer: Floats, folder: Path, about: Mapping[str, object]
) -> list[Path]:
    """Write `model.qpy` and `model.qasm` into `folder`, with the `weights` on their gates.

    The inputs stay free. The metadata holds `about`, the readout and its matrix `layer`.
    """
    circuit, _ = to_qiskit(design.classifier, weights.tolist())
    readout = design.readout
    takes_amplitudes = design.classifier.takes_amplitudes
    circuit.metadata = metadata = {
        **about,
        "features": "amplitudes" if takes_amplitudes else "angles",
        "input_parameters": design.classifier.inputs,
        "feature_range": None if takes_amplitudes else design.feature_range,
        "readout": {
            "groups": readout.groups,
            "classes": readout.classes,
            "logit_scale": readout.logit_scale,
            "strings": readout.strings,
            "matrix": layer[:, :-1].tolist(),
            "biases": layer[:, -1].tolist(),
        },
    }
    binary, text = folder / "model.qpy", folder / "model.qasm"
    with binary.open("wb") as file:
        qpy.dump(circuit, file)
    comments = "".join(f"// {key}: {json.dumps(value)}\n" for key, value in metadata.items())
    # By default Qiskit rounds an angle that is close to a fraction of π.
    text.write_text(qasm3.dumps(circuit, disable_constants=True) + comments, encoding="utf-8")
    return [binary, text]
