"""A YAML file's data, which remembers where each value came from."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from scenarios.errors import InputError, SettingError
from scenarios.key_paths import ABSENT, KeyPath, dotted, find, value_at, with_values
from scenarios.objects.files import handed_over
from scenarios.reading.complaints import UnknownKeyError, complaints, whole_numbers
from scenarios.reading.yaml_text import odd_space, parse_yaml

SELECTORS = ("kind", "encoding")
"""The keys that say which form a mapping takes."""
MAX_FILE_BYTES = 2_000_000
MAX_COMPLAINTS = 10

SectionT = TypeVar("SectionT", bound=BaseModel)


@dataclass(frozen=True, kw_only=True)
class Document:
    name: str
    data: Any
    folder: Path
    """Where the file's own relative paths start."""
    origins: Mapping[tuple[str, ...], str]
    """For each key, "file:line", or whatever set it afterwards."""
    changed: frozenset[tuple[str, ...]] = frozenset()
    folders: Mapping[str, Path] = field(default_factory=dict)
    """For each text that came from outside the file, where it starts if it is a path."""

    @classmethod
    def of(cls, data: object, name: str) -> Self:
        """For data from Python, whose paths start at the working folder."""
        return cls(name=name, data=data, folder=Path.cwd(), origins={(): f"the {name}"})

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
        if len(text) > MAX_FILE_BYTES:
            raise InputError(
                f"{path}: larger than {MAX_FILE_BYTES // 10**6} MB; "
                "keep a large network in a topology file"
            )
        data, lines = parse_yaml(text, str(path))
        if data is None:
            raise InputError(f"{path}: the file is empty")
        origins = {key: f"{path}:{line}" for key, line in lines.items()}
        return cls(name=path.stem, data=data, folder=path.resolve().parent, origins=origins)

    def with_setting(self, path: tuple[str, ...], value: object, origin: str, folder: Path) -> Self:
        """A copy with `value` under the key `path`. Files that it names start at `folder`."""
        try:
            data = with_values(self.data, {path: value})
        except LookupError as error:
            raise InputError(f"{origin}: {dotted(path)}: {error.args[0]}") from None
        kept = {old: where for old, where in self.origins.items() if old[: len(path)] != path}
        created = {path[:length]: origin for length in range(1, len(path) + 1)}
        return replace(
            self,
            data=data,
            origins=created | kept,
            changed=self.changed | {path},
            folders={**self.folders, **{text: folder for _, text in find(str, value)}},
        )

    def validate(self, section: type[SectionT]) -> SectionT:
        context = {"folder": self.folder, "folders": self.folders}
        try:
            return section.model_validate(self.data, context=context)
        except ValidationError as error:
            found, whole = complaints(error, self.data), whole_numbers(error, self.data)
        if whole:
            return replace(self, data=with_values(self.data, whole)).validate(section)
        for complaint in found:
            if self._left_from_another_kind(complaint):
                data = with_values(self.data, {complaint.key: ABSENT})
                return replace(self, data=data).validate(section)
        raise InputError("\n".join(map(self.describe, found[:MAX_COMPLAINTS])))

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Add the file, line and value to any complaint about a setting."""
        try:
            yield
        except SettingError as error:
            raise InputError(self.describe(error)) from error

    def origin(self, key: KeyPath) -> str:
        """Where `key` was given, or else the nearest mapping around it."""
        path = tuple(map(str, key))
        while path not in self.origins:
            path = path[:-1]
        return self.origins[path]

    def describe(self, error: SettingError) -> str:
        subject = dotted(error.key)
        value = value_at(self.data, error.key)
        if value is not ABSENT and not isinstance(value, dict):
            # An object from Python has been saved under a name that its owner never saw.
            shown = handed_over(value) or json.dumps(
                value, ensure_ascii=False, default=str, skipkeys=True
            )
            subject += f" = {shown[:60]}{'...' if len(shown) > 60 else ''}"
        cause = odd_space(value) if isinstance(value, str) else None
        problem = f"{error.problem}. It holds {cause}" if cause else error.problem
        return ": ".join(filter(None, [self.origin(error.key), subject, problem]))

    def _left_from_another_kind(self, complaint: SettingError) -> bool:
        """Whether this is a key of the file's own `kind`, which a setting has since replaced."""
        path = tuple(map(str, complaint.key))
        return (
            isinstance(complaint, UnknownKeyError)
            and any((*path[:-1], selector) in self.changed for selector in SELECTORS)
            and not any(path[: len(key)] == key or key[: len(path)] == path for key in self.changed)
        )
