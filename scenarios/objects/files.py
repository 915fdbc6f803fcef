"""Graphs, samples and circuits that a user hands over, saved as files.

From then on they are inputs like any other: hashed, sent to workers and read again by the
stored scenario.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scenarios.objects.source_files import path_sha256

_SAVED: dict[str, tuple[str, dict[str, object]]] = {}
"""By its path, what each saved file holds in words, and the keys of the section that reads it."""


def handed_over(path: object) -> str | None:
    """The label of the object that was saved at `path`, if there is one."""
    return _SAVED[str(path)][0] if str(path) in _SAVED else None


def keys_for(path: object) -> dict[str, object]:
    """The keys that read a saved file, such as its `file` and its `label`."""
    return dict(_SAVED[str(path)][1])


def save_graph(graph: Any) -> dict[str, object]:
    from netsim.topology import save_graph

    label = str(graph.name or f"graph of {len(graph)} nodes")
    return _saved(lambda folder: {"file": save_graph(graph, folder)}, label)


def save_samples(samples: Any) -> dict[str, object]:
    from learning.data.sources.saving import save_samples

    features = samples[0] if isinstance(samples, tuple) and samples else samples
    label = f"samples {'×'.join(map(str, getattr(features, 'shape', ())))}".strip()
    return _saved(lambda folder: save_samples(samples, folder), label)


def save_circuit(circuit: Any) -> dict[str, object]:
    from qiskit import qpy

    def save(folder: Path) -> dict[str, object]:
        with (folder / "circuit.qpy").open("wb") as file:
            qpy.dump(circuit, file)
        return {"kind": "file", "file": folder / "circuit.qpy"}

    is_unnamed = circuit.name.startswith("circuit-")
    return _saved(save, f"circuit of {circuit.size()} gates" if is_unnamed else circuit.name)


def save_traced(model: Any) -> dict[str, object]:
    from learning.models.traced import write_traced

    def save(folder: Path) -> dict[str, object]:
        write_traced(model, path := folder / "qnode.json")
        output = "probability" if model.circuit.spells_outcome else "logit"
        return {"kind": "traced", "file": path, "output": output}

    return _saved(save, model.name)


def _saved(save: Callable[[Path], dict[str, object]], label: str) -> dict[str, object]:
    """The section's keys. The file is named after its contents, so equal ones are kept once."""
    root = Path(_folder().name).resolve()
    with TemporaryDirectory(dir=root) as folder:
        settings = save(Path(folder))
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
