"""A run's trained model with its preprocessing, made again from the run's folder."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from analysis import Run, load_run
from analysis.folders import Json, damaged, file_sha256, read_text
from analysis.metrics import positive_class
from analysis.runs.manifest import PREPROCESSING, SCENARIO
from learning.arrays import Floats
from learning.data.features import Preprocessing
from learning.data.rows import FederatedData
from learning.errors import listing
from learning.models.interface import Model
from netsim.randomness import stream
from scenarios import older_runs
from scenarios.assembly import scenario_data
from scenarios.errors import InputError, blame, option
from scenarios.loading import load
from scenarios.objects.adopting import adopted
from scenarios.objects.labels import PYTHON_PREFIX
from scenarios.objects.source_files import path_sha256
from scenarios.reading import Document
from scenarios.schema.base import Section
from scenarios.schema.model import ModelSpec


class _Learning(Section):
    model: ModelSpec


class _ModelAlone(Section):
    """All of a scenario that a trained model needs. Its data and its network may be long gone."""

    learning: _Learning


class SavedModel:
    """The last global model of `run`, or that of a `client`.

    A run keeps no code, so a model that was a Python object is given again as `own`.
    """

    def __init__(
        self, run: Run | Path | str, client: str | None = None, own: object | None = None
    ) -> None:
        self.run = run if isinstance(run, Run) else load_run(run)
        if not self.run.scenario.get("learning"):
            raise InputError(f"{self.run.folder} trained no model: it has no `learning` section")
        self._own = own
        if client is None:
            [(self.round, self.parameters)] = checkpoints(self.run).items()
        else:
            self.round, self.parameters = len(self.run.rounds), _client_model(self.run, client)

    @cached_property
    def about(self) -> Json:
        """The classes, and what the model's inputs are."""
        run = self.run
        learning = run.summary["learning"] if run.finished else _described(run)
        return {
            "round": self.round,
            "class_names": list(learning["classes"]),
            "positive_class": positive_class(learning),
            "inputs": learning.get("model_inputs", older_runs.UNRECORDED_INPUTS),
        }

    @cached_property
    def spec(self) -> Any:
        stored = self.run.scenario["learning"]["model"]
        if self._own is not None:
            given = adopted(self._own, ("learning", "model"))
            stored = {**stored, **given} if given.get("kind") == stored["kind"] else given
        elif str(stored.get("name")).startswith(PYTHON_PREFIX):
            raise InputError(
                f"{self.run.folder} trained a Model of your own, whose code a run does not keep. "
                "In Python, give it again as `model=` to scenarios.predict or scenarios.export"
            )
        elif file := stored.get("file"):
            path = self.run.folder / file
            if not path.exists() or path_sha256(path) != self.run.identity.inputs.get(_MODEL_FILE):
                raise _changed(self.run, _MODEL_FILE)
            stored = {**stored, "file": str(path)}
        document = Document.of({"learning": {"model": stored}}, str(self.run.folder))
        return document.validate(_ModelAlone).learning.model

    @cached_property
    def model(self) -> Model:
        inputs, classes = self.about["inputs"], len(self.about["class_names"])
        # An older summary does not count the inputs, which only a logistic model must be told.
        count = (
            len(inputs) if isinstance(inputs, list) else len(self.parameters) // (classes - 1) - 1
        )
        with blame("learning", "model"):
            model: Model = self.spec.build(count, classes, stream(self.run.identity.seed, "model"))
        if len(model.periods) != len(self.parameters):
            raise InputError(
                f"the model has {len(model.periods):,} parameters, "
                f"but {self.run.folder} trained {len(self.parameters):,}"
            )
        return model

    @cached_property
    def samples(self) -> FederatedData:
        """The run's, from its input files."""
        older_runs.refuse_another_split(run := self.run)
        data = _stored_data(run)
        if older_runs.read_by_older_rules(run) and run.scenario["learning"]["data"].get("file"):
            older_runs.refuse_other_samples(run, self.model, self.parameters, data.pooled.test)
        return data

    @cached_property
    def preprocessing(self) -> Preprocessing:
        """An older run did not store it, so it is fitted again on the same samples."""
        run, path = self.run, self.run.folder / PREPROCESSING
        if PREPROCESSING not in run.identity.files and not path.exists():
            return self.samples.preprocessing
        text = read_text(path)
        if run.finished and file_sha256(path) != run.identity.files.get(PREPROCESSING):
            raise damaged(path, "it has changed since it was written")
        try:
            return Preprocessing.from_json(text)
        except ValidationError as error:
            raise damaged(path, "it does not have the keys of a preprocessing") from error


_MODEL_FILE = "learning.model.file"


def checkpoints(run: Run, rounds: Sequence[int] | Literal["all"] = ()) -> dict[int, Floats]:
    """The global models after these `rounds`, by default the last."""
    table = run.table("checkpoints")
    stored = dict(zip(table["round"].tolist(), table["parameters"], strict=True))
    if not stored:
        why = "no round of training finished in it"
        if (mode := (run.scenario.get("learning") or {}).get("mode")) in ("local", "gossip"):
            why = f"`mode: {mode}` makes no global model. "
            why += f"`predict` and `export` take a {option('client')}"
        raise InputError(f"{run.folder} has no checkpoint: {why}")
    chosen = list(stored) if isinstance(rounds, str) else rounds or [max(stored)]
    if missing := [number for number in chosen if number not in stored]:
        raise InputError(
            f"{run.folder} has no checkpoint of round {missing[0]}; "
            f"allowed: {min(stored)} to {max(stored)}"
        )
    return {number: np.array(stored[number]) for number in chosen}


def _stored_data(run: Run) -> FederatedData:
    scenario = load(run.folder / SCENARIO)
    for key, digest in scenario.input_hashes().items():
        if digest != run.identity.inputs.get(key):
            raise _changed(run, key)
    with scenario.locating():
        return scenario_data(scenario)


def _client_model(run: Run, client: str) -> Floats:
    table = run.table("client_models")
    models = dict(zip(table["client"], table["parameters"], strict=True))
    if not models:
        raise InputError(
            f"{option('client')}: {run.folder} holds no clients' models. A run stores them when it "
            "finishes, if it has `learning.personal` or no global model"
        )
    if client not in models:
        raise InputError(f"{option('client')} is {client!r}; allowed: {listing(models, 40)}")
    return np.array(models[client])


def _described(run: Run) -> Json:
    """What the summary of an unfinished run would say of its data."""
    data = _stored_data(run)
    if older_runs.read_by_older_rules(run):
        return {"classes": data.classes}
    return {
        "classes": data.classes,
        "positive_class": data.positive_class,
        "model_inputs": list(data.inputs),
    }


def _changed(run: Run, key: str) -> InputError:
    return InputError(
        f"the file under {key} has changed or gone since {run.folder} was made, "
        "so the run's samples and model cannot be made again"
    )
