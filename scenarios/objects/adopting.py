"""From the values that a Python user writes to those of a scenario file."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
from pydantic import BaseModel

from scenarios.errors import InputError
from scenarios.key_paths import dotted
from scenarios.objects import files
from scenarios.objects.labels import PythonObject, label
from scenarios.objects.source_files import is_instance

_RULES = {
    **dict.fromkeys(
        ("trainer", "aggregator", "attack", "model", "transport", "order", "routing", "policy"),
        "kind",
    ),
    **dict.fromkeys(("uplink", "downlink"), "encoding"),
}
"""The keys that take an object of the user's own, and the key that says so in each section."""
_DEEPEST = 30


def adopted(value: Any, key: tuple[str, ...] = ()) -> Any:
    """`value` as plain data for the place `key`. Data become files, and rules become plug-ins."""
    if len(key) > _DEEPEST:
        raise InputError(f"{dotted(key[:3])}: nested more than {_DEEPEST} levels deep")
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | PythonObject | None):
        return value
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Mapping):
        inner = {adopted(name): item for name, item in value.items()}
        saved = _saved(inner.get("file"), key)
        plain = {
            k: adopted(v, (*key, str(k))) for k, v in inner.items() if k != "file" or not saved
        }
        return saved | plain
    if key[-1:] == ("file",) and (saved := _saved(value, key[:-1])):
        return saved["file"]
    if saved := _saved(value, key):
        return saved
    if isinstance(value, BaseModel) and type(value).__module__.startswith("scenarios.schema."):
        return adopted(value.model_dump(mode="json"), key)
    if key[-1:] == ("name",) and key[-2:-1] and key[-2] in _RULES:
        return PythonObject(value)
    if key and key[-1] in _RULES and type(value) not in (list, tuple):
        return {_RULES[key[-1]]: "plugin", "name": PythonObject(value)}
    if (items := as_list(value)) is not None:
        return [adopted(item, (*key, str(index))) for index, item in enumerate(items)]
    return value


def as_list(value: object) -> list[object] | None:
    """The items of a list, a tuple, a range, an array or a pandas column."""
    if isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0:
        return None if is_instance(value, "pandas", "DataFrame") else list(value)  # type: ignore[call-overload]
    return None


def shown(value: object) -> object:
    """An adopted value as a table shows it: with a label for each object."""
    if isinstance(value, dict):
        if isinstance(value.get("name"), PythonObject) and not value.get("options"):
            return shown(value["name"])
        if files.handed_over(value.get("file")) and value == files.keys_for(value["file"]):
            return shown(value["file"])
        return {key: shown(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shown(item) for item in value]
    if isinstance(value, PythonObject):
        return label(value.value)
    return files.handed_over(value) or value


def _saved(value: object, section: tuple[str, ...]) -> dict[str, object]:
    try:
        return files.saved(value, section[-1]) if section else {}
    except ValueError as error:
        raise InputError(f"{dotted(section)}: {error}") from error
