"""Pydantic's validation errors, in a user's terms."""

from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from scenarios.errors import SettingError
from scenarios.key_paths import KeyPath, value_at


class UnknownKeyError(SettingError):
    """A key that its section does not have."""


def complaints(error: ValidationError, data: object) -> list[SettingError]:
    """One complaint for each key of `data` that is at fault."""
    found: dict[KeyPath, SettingError] = {}
    for details in error.errors(include_url=False):
        for complaint in _translate(details, data):
            # A value that fits no member of a union draws one error from each.
            earlier = found.setdefault(complaint.key, complaint)
            if complaint.problem not in earlier.problem:
                earlier.problem += f", or {complaint.problem.removeprefix('should be ')}"
    return list(found.values())


def whole_numbers(error: ValidationError, data: object) -> dict[KeyPath, int]:
    """Where a whole number is wanted and one such as 2e5 is given, which YAML reads as a float."""
    return {
        path: int(value)
        for details in error.errors(include_url=False)
        if details["type"] == "int_type" and type(value := details["input"]) is float
        if value.is_integer() and abs(value) < 2**63
        if value_at(data, path := _path_in(data, details["loc"])) is value
    }


def _translate(details: ErrorDetails, data: object) -> list[SettingError]:
    location, context = details["loc"], details.get("ctx", {})
    if details["type"] == "missing":
        return [SettingError((*_path_in(data, location[:-1]), location[-1]), "must be given")]
    path = _path_in(data, location)
    match details["type"]:
        case "unknown_keys":
            return [
                UnknownKeyError((*path, key), _unknown_key(key, context["allowed"]))
                for key in context["unknown"]
            ]
        case "value_error" if isinstance(context["error"], SettingError):
            return [SettingError((*path, *context["error"].key), context["error"].problem)]
        case "model_type" | "model_attributes_type" | "dict_type":
            return [SettingError(path, "should be a mapping of keys to values")]
    problem = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return [SettingError(path, problem)]


def _unknown_key(key: str, allowed: list[str]) -> str:
    guesses = get_close_matches(key.lower(), allowed, n=1)
    hint = f" Did you mean '{guesses[0]}'?" if guesses else ""
    return f"unknown key.{hint} Allowed here: {', '.join(allowed)}"


def _path_in(data: Any, location: KeyPath) -> KeyPath:
    """The longest part of `location` that leads into `data`. The rest names union members."""
    best: KeyPath = ()
    for position, part in enumerate(location):
        in_list = isinstance(data, list) and isinstance(part, int) and part < len(data)
        if in_list or (isinstance(data, dict) and part in data):
            candidate = (part, *_path_in(data[part], location[position + 1 :]))
            best = max(best, candidate, key=len)
    return best
