"""A study and its base scenario, from a file or from Python."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scenarios import key_paths
from scenarios.errors import InputError, option
from scenarios.identity import INPUTS
from scenarios.loading import find
from scenarios.objects.adopting import adopted, as_list, shown
from scenarios.objects.files import handed_over
from scenarios.reading import Document
from scenarios.schema.scenario import Scenario, yaml_text
from scenarios.schema.study import Study

StudySource = str | Path | Mapping[str, object]

STUDY_OVERRIDES = ("base", "seeds")
"""The keys with which an override changes the study itself, not its scenarios."""


@dataclass(frozen=True, kw_only=True)
class GivenStudy:
    study: Study
    document: Document
    base: Document
    overrides: Mapping[str, object]
    """Those for its scenarios."""
    text: str
    """The study as a file, with a comment for each override."""


def read_study(source: StudySource, overrides: Mapping[str, object]) -> GivenStudy:
    base = overrides.get("base", source.get("base") if isinstance(source, Mapping) else None)
    if isinstance(source, Mapping):
        data = {key: _adopted_part(key, value) for key, value in source.items()}
        document, text = Document.of(data, "study"), yaml_text(_as_stored(data))
    elif isinstance(source, str | Path):
        document = Document.read(path := find(source))
        text = path.read_text(encoding="utf-8-sig").rstrip("\n") + "\n"
    else:
        raise InputError(f"expected a study's path, name or mapping, not {type(source).__name__}")
    if isinstance(document.data, dict) and "network" in document.data:
        what = "this mapping" if isinstance(source, Mapping) else find(source)
        raise InputError(f"{what} is a scenario; a study names one as its `base`")
    given = {key: _adopted_part(key, value) for key, value in overrides.items()}
    for key, value in given.items():
        text += (
            f"# Swept with --set {json.dumps(key)[1:-1]}={json.dumps(shown(value), default=str)}\n"
        )
        if key in STUDY_OVERRIDES:
            document = document.with_setting((key,), value, option("overrides"), Path())
    study = document.validate(Study)
    folder = Path() if "base" in overrides else document.folder
    return GivenStudy(
        study=study,
        document=document,
        base=base.document() if isinstance(base, Scenario) else _base(study, document, folder),
        overrides={key: value for key, value in given.items() if key not in STUDY_OVERRIDES},
        text=text,
    )


def shown_apart(values: Sequence[object]) -> list[object]:
    """The values of a varied key as tables show them. Objects with one label are numbered."""
    labels = [shown(value) for value in values]
    counts = Counter(map(repr, labels))
    return [
        f"{label} #{number}" if counts[repr(label)] > 1 else label
        for number, label in enumerate(labels, start=1)
    ]


def _base(study: Study, document: Document, folder: Path) -> Document:
    if isinstance(study.base, dict):
        origins = {key[1:]: at for key, at in document.origins.items() if key[:1] == ("base",)}
        origins = {(): document.origin(("base",)), **origins}
        return replace(document, data=study.base, origins=origins, changed=frozenset())
    try:
        return Document.read(find(study.base, folder))
    except InputError as error:
        raise InputError(f"{document.origin(('base',))}: base: {error}") from None


def _adopted_part(key: str, value: Any) -> object:
    """A part of a study as plain data. What an object becomes depends on its scenario's key."""
    if key == "base":
        return value.resolved() if isinstance(value, Scenario) else adopted(value)
    if key == "set" and isinstance(value, Mapping):
        return {name: _adopted_at(name, item) for name, item in value.items()}
    if key == "variants" and isinstance(value, Mapping):
        return {adopted(name): _adopted_part("set", item) for name, item in value.items()}
    if key == "vary" and isinstance(value, Mapping):
        return {
            name: [_adopted_at(name, item) for item in items] if (items := as_list(each)) else each
            for name, each in value.items()
        }
    return _adopted_at(key, value)


def _adopted_at(key: object, value: object) -> object:
    return adopted(value, tuple(str(key).split(".")))


def _as_stored(study: Any) -> Any:
    """With the paths that handed-over data have in the study's folder."""
    kept = {key: Path(text).name for key, text in key_paths.find(str, study) if handed_over(text)}
    return key_paths.with_values(study, {key: f"{INPUTS}/{name}" for key, name in kept.items()})
