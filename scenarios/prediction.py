"""A run's last model on raw samples that it has not seen."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis import Run
from learning.arrays import Floats
from learning.data.dataset import Extraction
from learning.data.rows import Rows
from learning.data.sources.arrays import holds_arrays, unlabelled_arrays
from learning.data.sources.cells import Table
from learning.data.sources.saving import arrow_table
from learning.data.sources.sequences import unlabelled_sequences
from learning.data.steps import Array, extract, needed_columns
from learning.models.interface import IDEAL, Processor
from scenarios.errors import InputError
from scenarios.reading.samples import load_new_rows
from scenarios.saved_models import SavedModel

_BLOCK_ROWS = 8192
"""So many samples are encoded at a time."""


def predict(
    run: Run | Path | str,
    samples: Path | str | pd.DataFrame | Array,
    *,
    client: str | None = None,
    model: object | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """The `prediction` of `run`'s last model for each raw sample, and a probability for each class.

    Circuits run without noise. Categories that the model does not know are named in a warning.

    Args:
        run: A run, or its folder.
        samples: A DataFrame, an array, or a file or folder of a kind that training takes. Columns
            are found by name. The result has a DataFrame's index, or else the file's row numbers.
        client: Use this client's own model, in place of the global one.
        model: The run's model once more, if it was a Python object.
        sheet: A workbook's sheet. By default, the first that has the model's columns.

    Example:
        >>> import scenarios
        >>> iris = {"learning.data.dataset": "iris", "learning.rounds": 2}
        >>> run = scenarios.run(scenarios.load("surfnet-a2g", overrides=iris))
        >>> list(scenarios.predict(run, [[5.1, 3.5, 1.4, 0.2]]))[:2]
        ['prediction', 'probability_setosa']
    """
    saved = SavedModel(run, client, model)
    fitted, classes = saved.preprocessing, saved.about["class_names"]
    try:
        raw, index = _read(samples, fitted.extraction, sheet)
        numbers, notes = extract(fitted.extraction, raw)
        features = fitted.transform(numbers)
    except ValueError as error:
        raise InputError(f"{samples if _is_path(samples) else 'samples'}: {error}") from error
    for note in (*getattr(raw, "notes", ()), *notes, *_caveats(saved)):
        logging.getLogger(__name__).warning("note: %s", note)
    chances = np.concatenate([*_probabilities(saved, features)])
    result = pd.DataFrame(chances, index, [f"probability_{name}" for name in classes])
    result.insert(0, "prediction", np.array(classes, object)[chances.argmax(axis=1)])
    return result


def _is_path(samples: object) -> bool:
    return isinstance(samples, str | Path)


def _read(samples: Any, extraction: Extraction, sheet: str | None) -> tuple[Table | Array, Any]:
    """The samples, and what names each of them."""
    if _is_path(samples):
        path = Path(samples)
        if not path.exists():
            raise ValueError("no such file")
        if holds_arrays(path) or path.suffix.lower() == ".npy":
            samples = unlabelled_arrays(path)
        elif path.is_dir() and extraction.kmers:
            sequences = unlabelled_sequences(path).rename_axis("file")
            return _table(sequences.to_frame(needed_columns(extraction)[-1])), sequences.index
        else:
            table = load_new_rows(path, extraction, sheet)
            return table, pd.Index(table.rows, name="row")
    if isinstance(samples, pd.DataFrame):
        is_named = bool(needed_columns(extraction))
        return _table(samples) if is_named else samples.to_numpy(float), samples.index
    array = np.atleast_1d(samples)
    return array, pd.RangeIndex(1, len(array) + 1, name="row")


def _table(frame: pd.DataFrame) -> Table:
    if frame.empty:
        raise ValueError("there are no samples")
    return Table.of(arrow_table(frame))


def _probabilities(saved: SavedModel, features: Floats) -> Iterator[Floats]:
    generator = np.random.default_rng(0)
    for start in range(0, len(features), _BLOCK_ROWS):
        block = features[start : start + _BLOCK_ROWS]
        rows = Rows(features=block, labels=np.zeros(len(block), np.int64))
        yield saved.model.evaluator(rows).probabilities(saved.parameters, IDEAL, generator)


def _caveats(saved: SavedModel) -> Iterator[str]:
    if not saved.run.finished:
        yield f"The run is unfinished; this is its model after round {saved.round}."
    learning = saved.run.scenario["learning"]
    sites = learning.get("sites", {}).values()
    devices = [learning.get("device") or {}, *(site.get("device") or {} for site in sites)]
    if any(device.get(flaw) for device in devices for flaw in vars(Processor())):
        yield (
            "The run was scored with its devices' errors or shots, and these predictions have "
            "none. The run's table `samples` holds those that it was scored by."
        )
