"""Graphs, samples and circuits that a user hands over, saved as files.

From then on they are inputs like any other: hashed, sent to workers and read again by the
stored scenario.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scenarios.objects.source_files import is_instance, path_sha256

_SAVED: dict[str, tuple[str, dict[str, object]]] = {}
"""By its path, what each saved file holds in words, and the keys of the section that reads it."""


def handed_over(path: object) -> str | None:
    """The label of the object that was saved at `path`, if there is one."""
    return _SAVED[str(path)][0] if str(path) in _SAVED else None


def keys_for(path: object) -> dict[str, object]:
    """The keys that read a saved file, such as its `file` and its `label`."""
    return dict(_SAVED[str(path)][1])


def saved(value: Any, section: str) -> dict[str, object]:
    """The keys that read `value` from a file, or none if it is not what `section` reads."""
    match section:
        case "topology" if is_instance(value, "networkx", "Graph"):
            return _saved(_save_graph, value, str(value.name or f"graph of {len(value)} nodes"))
        case "data" if _holds_arrays(value) or is_instance(value, "pandas", "DataFrame"):
            from learning.data.sources.saving import save_samples

            samples = tuple(value) if isinstance(value, list) else value
            features = samples[0] if isinstance(samples, tuple) and samples else samples
            size = "×".join(map(str, getattr(features, "shape", ())))
            return _saved(save_samples, samples, f"samples {size}".strip())
        case "model" if is_instance(value, "qiskit", "QuantumCircuit"):
            is_unnamed = value.name.startswith("circuit-")
            label = f"circuit of {value.size()} gates" if is_unnamed else value.name
            return _saved(_save_circuit, value, label)
        case "model" if is_instance(value, "learning.models.traced", "TracedModel"):
            return _saved(_save_traced, value, value.name)
        case "data" if is_instance(value, "numpy", "ndarray"):
            raise ValueError("an array needs its labels; give the pair (features, labels)")
        case "model" if is_instance(value, "pennylane", "QNode"):
            raise ValueError("give a QNode as learning.from_pennylane(qnode, weight_shapes)")
        case "model" if is_instance(value, "torch.nn", "Module"):
            raise ValueError("give a PyTorch module as learning.from_torch(module)")
    return {}


def _holds_arrays(value: object) -> bool:
    """A plain list may come from a file, where it is a mistake for the schema to name."""
    is_list = isinstance(value, list) and any(hasattr(item, "shape") for item in value)
    return is_list or isinstance(value, tuple)


def _save_graph(graph: Any, folder: Path) -> dict[str, object]:
    from netsim.topology import save_graph

    return {"file": save_graph(graph, folder)}


def _save_circuit(circuit: Any, folder: Path) -> dict[str, object]:
    from qiskit import qpy

    with (folder / "circuit.qpy").open("wb") as file:
        qpy.dump(circuit, file)
    return {"kind": "file", "file": folder / "circuit.qpy"}


def _save_traced(model: Any, folder: Path) -> dict[str, object]:
    from learning.models.traced import write_traced

    write_traced(model, path := folder / "qnode.json")
    output = "probability" if model.circuit.spells_outcome else "logit"
    return {"kind": "traced", "file": path, "output": output}


def _saved(
    save: Callable[[Any, Path], dict[str, object]], value: object, label: str
) -> dict[str, object]:
    """The file is named after its contents, so equal ones are kept once."""
    root = Path(_folder().name).resolve()
    with TemporaryDirectory(dir=root) as folder:
        settings = save(value, Path(folder))
        written = Path(str(settings["file"]))
        path = root / f"{path_sha256(written)[:12]}-{written.name}"
        if not path.exists():
            written.rename(path)
    _SAVED[str(path)] = (label, {**settings, "file": str(path)})
    return keys_for(path)


@functools.cache
def _folder() -> TemporaryDirectory[str]:
    """It goes when this process ends."""
    return TemporaryDirectory(prefix="qfedsim-")
