"""A run's last model as a folder that predicts without qfedsim."""

import json
import logging
from pathlib import Path

from analysis import Run
from analysis.folders import write_json
from analysis.runs.manifest import PREPROCESSING
from learning.models.exporting import Exportable, copy_script
from scenarios.errors import InputError, blame
from scenarios.older_runs import refuse_a_misread_circuit
from scenarios.saved_models import SavedModel
from scenarios.schema.model import CircuitFileSpec


def export(
    run: Run | Path | str,
    out: Path | str,
    *,
    client: str | None = None,
    model: object | None = None,
) -> list[Path]:
    """Write `run`'s last model, its preprocessing and `predict.py` into the folder `out`.

    `client` picks that client's own model. If the run's `model` was a Python object, give it again.

    Example:
        >>> import scenarios
        >>> run = scenarios.run(scenarios.load("surfnet-a2g", overrides={"learning.rounds": 2}))
        >>> [path.name for path in scenarios.export(run, "exported")]
        ['model.qpy', 'model.qasm', 'model.py', 'preprocessing.json', 'predict.py']
    """
    saved, folder = SavedModel(run, client, model), Path(out)
    if folder.resolve() == saved.run.folder.resolve():
        raise InputError(f"{folder} is the run itself; export it into another folder")
    if isinstance(saved.spec, CircuitFileSpec):
        refuse_a_misread_circuit(saved.run, saved.spec.file)
    trained, about = saved.model, saved.about
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(trained, Exportable):
        with blame("learning", "model"):
            paths = trained.export(saved.parameters, folder, about)
    else:
        write_json(folder / "model.json", {**about, "parameters": saved.parameters})
        paths = [folder / "model.json"]
        _note(
            "the Model has no `export`, so model.json holds its bare parameters. For predict.py, "
            "write a model.py beside it that has `probabilities(features)`"
        )
    try:
        fitted = json.loads(saved.preprocessing.to_json())
    except InputError as error:
        _note(f"the export has no preprocessing, and no predict.py: {error}")
        return paths
    write_json(folder / PREPROCESSING, {"class_names": about["class_names"], **fitted})
    return [*paths, folder / PREPROCESSING, copy_script("predict", folder / "predict.py")]


def _note(text: str) -> None:
    logging.getLogger(__name__).warning("note: %s.", text)
