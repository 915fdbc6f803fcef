"""Sections whose keys are the fields of a dataclass, which is where each setting is declared.

A field gives its key everything: the name, the range and the default, the unit by the end of its
name, and the meaning by its docstring. A field with `Field(exclude=True)` is for Python alone.
"""

import dataclasses
import functools
import operator
from collections.abc import Callable, Collection, Iterator
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic import Field, GetPydanticSchema, ValidationError, create_model, model_validator

from analysis.units import Dimension, split_unit
from netsim.parameters import Key
from scenarios.errors import blame
from scenarios.schema.base import Section, quantity

_FIELDS = "__dataclass_fields__"


class DerivedSection(Section):
    """A section that has the fields of a dataclass as keys."""

    describes: ClassVar[Any]
    """The object's dataclass."""
    arguments: ClassVar[dict[str, str]] = {}
    """The dataclass's field behind each key."""

    if TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any: ...

    def make(self, **context: object) -> Any:
        """The object. It takes from `context` those fields that it has and that are not keys."""
        fields = {field.name for field in dataclasses.fields(self.describes)}
        given = {name: value for name, value in context.items() if name in fields}
        keys = {key: name for key, name in self.arguments.items() if name not in given}
        try:
            return self.describes(**given, **{keys[key]: built(getattr(self, key)) for key in keys})
        except ValidationError as error:
            raise error.errors()[0].get("ctx", {}).get("error", error) from None


class Settings(DerivedSection):
    """A section that describes one object, and nothing else."""

    def build(self, **context: object) -> Any:
        return self.make(**context)


class Complete(Settings):
    """One whose keys are all that its object needs, so that reading it tries the object's rules."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        with blame():
            self.build()
        return self


_Derived = TypeVar("_Derived", bound=DerivedSection)


def keys_of(
    kind: Any, *, without: Collection[str] = ()
) -> Callable[[type[_Derived]], type[_Derived]]:
    """Give a section the fields of the dataclass `kind` as keys, but for those in `without`.

    A key that the section spells out itself stays as it is, and still sets the field of its name.
    """

    return lambda section: _described(kind, section, section.__name__, section.__doc__, without)


@functools.cache
def section_of(kind: Any, selector: str | None = None) -> type[Settings]:
    """The section for a dataclass. Among other forms, the key `selector` holds its `kind`."""
    needed = {field.name for field in dataclasses.fields(kind) if _default(field) is None}
    is_complete = needed <= {name for _, name, _ in _declarations(kind, ())}
    tag = {selector: (Literal[kind.kind], kind.kind)} if selector else {}
    name, summary = f"{kind.__name__}Section", kind.__doc__.partition("\n\n")[0]
    return _described(kind, Complete if is_complete else Settings, name, summary, (), **tag)


def _described(
    kind: Any,
    base: type[_Derived],
    name: str,
    doc: str | None,
    without: Collection[str],
    /,
    **keys: Any,
) -> type[_Derived]:
    arguments = {}
    for key, field, declaration in _declarations(kind, without):
        arguments[key] = field
        if key not in base.model_fields:
            keys[key] = declaration()
    section = cast(
        type[_Derived],
        create_model(name, __base__=base, __doc__=doc, __module__=kind.__module__, **keys),
    )
    section.describes, section.arguments = kind, arguments
    return section


def form(section: Any) -> GetPydanticSchema:
    """For an annotation: the key holds this section, which was made when the module loaded."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(section))


def built(value: Any) -> Any:
    """A key's value as its dataclass takes it."""
    if isinstance(value, list):
        return tuple(map(built, value))
    return value.build() if hasattr(value, "build") else value


def _declarations(
    kind: Any, without: Collection[str]
) -> Iterator[tuple[str, str, Callable[[], Any]]]:
    """Each key, its field's name, and what gives its type and default."""
    hints = get_type_hints(kind, include_extras=True)
    for field in dataclasses.fields(kind):
        hint = hints[field.name]
        marks = getattr(hint, "__metadata__", ())
        if field.name in without or any(getattr(mark, "exclude", False) for mark in marks):
            continue
        key, unit = split_unit(field.name)
        key = next((mark.name for mark in marks if isinstance(mark, Key)), key)
        yield key, field.name, functools.partial(_as_key, field, hint, unit)


def _as_key(field: dataclasses.Field[Any], hint: Any, unit: Dimension | None) -> Any:
    written, default = _as_written(hint, unit), _default(field)
    if default is None:
        return written, ...
    value = default()
    kind: Any = type(value)
    if hasattr(kind, _FIELDS):
        return written, Field(default_factory=section_of(kind))
    return written, list(value) if isinstance(value, tuple) else value


def _default(field: dataclasses.Field[Any]) -> Callable[[], object] | None:
    if field.default is not dataclasses.MISSING:
        return lambda: field.default
    return None if field.default_factory is dataclasses.MISSING else field.default_factory


def _as_written(hint: Any, unit: Dimension | None) -> Any:
    """A field's type in a file: with units for numbers, lists for tuples, sections for objects."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return functools.reduce(operator.or_, (_as_written(each, unit) for each in parts))
    if origin is tuple:
        return list[_as_written(parts[0], unit)]  # type: ignore[misc]
    if origin is Annotated:
        inner = parts[0] if parts[0] is float else _as_written(parts[0], unit)
        hint = Annotated[(inner, *parts[1:])]
    if unit and float in (hint, *parts[:1]):
        return Annotated[hint, quantity(unit)]
    return section_of(hint) if hasattr(hint, _FIELDS) else hint
