"""Places in nested data, such as ("learning", "rounds"), and the values there.

Keys count by their text, so the "0" of a dotted key finds a list's first item, or a mapping's 0.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

T = TypeVar("T")
KeyPath = tuple[str | int, ...]
ABSENT = object()
_PLAIN = frozenset({type(None), bool, int, float, str})


def dotted(key: KeyPath) -> str:
    """A key as `--set` spells it."""
    return ".".join(map(str, key))


def value_at(data: object, key: KeyPath) -> Any:
    """The value under `key`, or `ABSENT`."""
    for part in key:
        data = {str(name): item for name, item in _items(data)}.get(str(part), ABSENT)
    return data


def with_values(data: Any, values: Mapping[KeyPath, object]) -> Any:
    """A changed copy, since aliases may share the original's mappings. `ABSENT` removes a key.

    A key that leads nowhere raises `LookupError`.
    """
    for key, value in values.items():
        data = _with_value(data, tuple(map(str, key)), value)
    return data


def find(kind: type[T], data: object, key: KeyPath = ()) -> Iterator[tuple[KeyPath, T]]:
    """Each value of this `kind`, at any depth, with its key."""
    if isinstance(data, kind):
        yield key, data
    for name, item in _items(data):
        if type(item) is kind or type(item) not in _PLAIN:
            yield from find(kind, item, (*key, name))


def _items(data: Any) -> list[tuple[Any, Any]]:
    """Those of a mapping, a list or a section."""
    if isinstance(data, dict | list):
        return list(data.items() if isinstance(data, dict) else enumerate(data))
    fields = getattr(type(data), "model_fields", {})
    return [(field.alias or name, getattr(data, name)) for name, field in fields.items()]


def _with_value(data: Any, path: tuple[str, ...], value: object) -> Any:
    if not path:
        return value
    part, rest = path[0], path[1:]
    if isinstance(data, list):
        if not part.isdecimal() or int(part) >= len(data):
            raise LookupError(f"'{part}' is no position in a list of {len(data)}; they start at 0")
        index = int(part)
        return [*data[:index], _with_value(data[index], rest, value), *data[index + 1 :]]
    if not isinstance(data, dict | None):
        raise LookupError(f"cannot put '{part}' inside the value {data!r}; set the whole mapping")
    mapping = dict(data or {})
    key = next((key for key in mapping if str(key) == part), part)
    mapping[key] = _with_value(mapping.get(key), rest, value)
    return {key: item for key, item in mapping.items() if item is not ABSENT}
