"""A whole scenario file."""

import functools
import io
import json
import textwrap
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, model_validator
from ruamel.yaml import YAML

from scenarios.errors import InputError, SettingError
from scenarios.key_paths import KeyPath, dotted, find, with_values
from scenarios.objects.labels import PythonObject
from scenarios.objects.source_files import path_sha256
from scenarios.reading import Document
from scenarios.schema.base import Section
from scenarios.schema.learning import LearningSection
from scenarios.schema.network import NetworkSection
from scenarios.schema.plugins import Plugin
from scenarios.schema.traffic import TrafficSection


class Scenario(Section):
    """A network, and the traffic or training that runs on it."""

    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    """Every random number in the run follows from this one."""
    network: NetworkSection
    traffic: TrafficSection | None = None
    learning: LearningSection | None = None

    _document: Document | None = PrivateAttr(default=None)

    @classmethod
    def from_document(cls, document: Document) -> Self:
        scenario = document.validate(cls)
        scenario._document = document
        return scenario

    @model_validator(mode="after")
    def _has_work_with_an_end(self) -> Self:
        if self.learning is None and self.traffic is None:
            raise ValueError("a scenario needs a `traffic` section, a `learning` section, or both")
        if self.traffic and not self.learning and self.traffic.duration is None:
            raise SettingError(("traffic", "duration"), "must be given")
        if self.traffic and self.learning and self.traffic.duration is not None:
            problem = "flows last as long as the training; use learning.stop.time to limit both"
            raise SettingError(("traffic", "duration"), problem)
        return self

    @property
    def name(self) -> str:
        """That of its file."""
        return self._document.name if self._document else "scenario"

    def locating(self) -> AbstractContextManager[None]:
        """Inside this, complaints about a setting gain its file and line."""
        return self._document.locating() if self._document else nullcontext()

    def resolved(self) -> dict[str, Any]:
        """Plain data with every default filled in."""
        return self.model_dump(mode="json")

    def to_yaml(self) -> str:
        """The text of a scenario file, with every default filled in."""
        return yaml_text(self.resolved())

    def document(self) -> Document:
        """What to apply further settings to: the scenario as it was written, if that is known."""
        with suppress(InputError):
            # A copy that pydantic has changed still holds the original's document.
            if self._document and dict(self._document.validate(Scenario)) == dict(self):
                return self._document
        whole = Document.of(with_values(self.resolved(), self.python_objects()), "scenario")
        return replace(whole, name=self.name)

    def input_files(self) -> dict[KeyPath, Path]:
        """The files and folders that a run reads, by key."""
        return dict(find(Path, self))

    def input_hashes(self) -> dict[str, str]:
        return {dotted(key): path_sha256(path) for key, path in self.input_files().items()}

    def plugins(self) -> dict[KeyPath, Plugin]:
        """The parts that installed packages or the user's own objects play, by key."""
        return dict(find(Plugin, self))

    def python_objects(self) -> dict[KeyPath, PythonObject]:
        """What `resolved` gives only the names of, by key."""
        return dict(find(PythonObject, self))


def yaml_text(settings: Mapping[str, object]) -> str:
    # Writing YAML takes as long as a small run, and a study's runs differ in their seeds.
    rest = {key: value for key, value in settings.items() if key != "seed"}
    seed = f"seed: {settings['seed']}\n" if "seed" in settings else ""
    return seed + _yaml_of_json(json.dumps(rest, default=str))


@functools.lru_cache(maxsize=1024)
def _yaml_of_json(data: str) -> str:
    if len(data) > 50_000:  # JSON is YAML too, and is written a hundred times as fast.
        sections = json.loads(data).items()
        texts = {key: json.dumps(part, indent=2, ensure_ascii=False) for key, part in sections}
        return "".join(f"{key}:\n{textwrap.indent(part, '  ')}\n" for key, part in texts.items())
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 100
    text = io.StringIO()
    yaml.dump(json.loads(data), text)
    return text.getvalue()
