"""The manual's page on the keys of a scenario, from the JSON Schema."""

import json
import re
from collections.abc import Iterator
from typing import Any

from scenarios.reading import SELECTORS
from scenarios.schema.base import SHORT_FORM
from scenarios.schema.json_schema import json_schema
from scenarios.schema.study import Study

Schema = dict[str, Any]

_INTRODUCTION = """\
# Scenario keys

`make docs` generates this page from the schema, which `qfedsim schema` prints for editors.
[Scenario files](files.md) explains units, paths, `--set` and the limits.
The keys of [a study file](#a-study-file) come last.
A key without a default must be given. Where a section has several forms, its `kind` or `encoding`
picks one, and the name alone is enough: `aggregator: fedavg`.
"""
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_TYPES = {"boolean": "`true`, `false`", "null": "`null`", "string": "text"}
_FEWEST_KEYS_TO_REFER_TO = 6


def scenario_keys() -> str:
    scenario, study = _Page(json_schema(), "The file"), _Page(json_schema(Study), "A study file")
    return "\n".join([_INTRODUCTION, scenario.text(), study.text()])


class _Page:
    def __init__(self, schema: Schema, title: str) -> None:
        self._definitions: dict[str, Schema] = {"root": schema, **schema.get("$defs", {})}
        self._titles = {"root": title}
        self._name_sections(schema, "")

    def text(self) -> str:
        return "\n".join(map(self._section, self._titles))

    def _name_sections(self, section: Schema, path: str) -> None:
        """Title each section by the first key that leads to it."""
        for key, field in section["properties"].items():
            names = [name for name in _references(field) if "properties" in self._definitions[name]]
            for name in [name for name in names if name not in self._titles]:
                title, form = f"{path}{key}", _form(self._definitions[name])
                # Every value that drifts does so in the same ways, but for a ramp's unit.
                if path.endswith("drift.") and f"drift: {form}" not in self._titles.values():
                    title = "drift"
                self._titles[name] = f"{title}: {form}" if len(names) > 1 else title
                self._name_sections(self._definitions[name], f"{path}{key}.")

    def _section(self, name: str) -> str:
        section = self._definitions[name]
        fields, lines = section["properties"], [_one_line(section["description"])]
        for earlier in list(self._titles)[: list(self._titles).index(name)]:
            theirs = self._definitions[earlier]["properties"]
            if len(theirs) >= _FEWEST_KEYS_TO_REFER_TO and theirs.items() <= fields.items():
                fields = {key: field for key, field in fields.items() if key not in theirs}
                lines.append(f"It takes every key of {self._link(earlier)}.")
        rows = [
            f"| `{key}` | {self._allowed(field)} | {_default(key, section)} "
            f"| {self._meaning(field)} |"
            for key, field in fields.items()
            if "const" not in field
        ]
        table = ["| Key | Allowed | Default | Meaning |", "|---|---|---|---|", *rows, ""]
        return "\n".join([f"## {self._titles[name]}", "", *lines, "", *(table if rows else [])])

    def _meaning(self, field: Schema) -> str:
        described = [field, *(self._definitions[name] for name in _references(field))]
        return _one_line(next(each["description"] for each in described if "description" in each))

    def _allowed(self, field: Schema) -> str:
        if members := _members(field):
            first = self._allowed(members[0])
            if "](#drift-" in first and "$ref" in members[0]:
                return re.sub(r"\[.*\]", "[a drift]", first)
            return ", ".join(map(self._allowed, members))
        if "$ref" in field:
            name = next(_references(field))
            return self._link(name) if name in self._titles else "anything"
        if values := field.get("enum", [field["const"]] if "const" in field else []):
            return ", ".join(map(_code, values))
        if field.get("title", "").startswith(("a ", "an ")):
            return str(field["title"])
        if "type" not in field:
            return "anything"
        kind: str = field["type"]
        if kind == "array":
            return f"a list, each {self._allowed(field['items'])}"
        if kind == "object":
            values = field["additionalProperties"]
            return f"by name, each {self._allowed({} if values is True else values)}"
        bounds = [f"{sign} {field[bound]:,}" for bound, sign in _BOUNDS.items() if bound in field]
        return f"{_TYPES.get(kind, kind)} {' and '.join(bounds)}".strip()

    def _link(self, name: str) -> str:
        title = self._titles[name]
        anchor = re.sub(r"[.:]", "", title).replace(" ", "-")
        return f"[{re.split(r'[.]|: ', title)[-1]}](#{anchor})"


def _references(field: Schema) -> Iterator[str]:
    if "$ref" in field:
        yield field["$ref"].rpartition("/")[2]
    for inner in (field.get("items"), field.get("additionalProperties"), *_members(field)):
        if isinstance(inner, dict):
            yield from _references(inner)


def _members(field: Schema) -> list[Schema]:
    return [each for each in field.get("anyOf", []) if each.get("title") != SHORT_FORM]


def _form(section: Schema) -> str | None:
    fields = section["properties"]
    return next((fields[key].get("const") for key in SELECTORS if key in fields), None)


def _default(key: str, section: Schema) -> str:
    if key in section.get("required", ()):
        return ""
    default = section["properties"][key]["default"]
    if isinstance(default, dict):
        return next((_code(default[key]) for key in SELECTORS if default.get(key)), "`{}`")
    return _code(default)


def _code(value: object) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")
