"""A part that a rule plays in a run, and the forms in which a scenario names who plays it.

Built-in rules, installed plug-ins and users' Python objects all enter here, and all `build`.
"""

import dataclasses
import importlib
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Annotated, Any, Literal, Protocol, TypeVar, get_args

from pydantic import (
    GetJsonSchemaHandler,
    GetPydanticSchema,
    TypeAdapter,
    ValidationInfo,
    create_model,
)
from pydantic_core import CoreSchema, core_schema

from scenarios.errors import SettingError
from scenarios.schema.base import SHORT_FORM, Section
from scenarios.schema.derived import section_of
from scenarios.schema.plugins import Plugin

_Made_co = TypeVar("_Made_co", covariant=True)


class Form(Protocol[_Made_co]):
    """A section that names a rule. Its key is annotated `Annotated[Form[…], role]`."""

    def build(self, **context: Any) -> _Made_co: ...


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Role:
    """For an annotation: the key holds one of several forms, and `x` stands for `{kind: x}`.

    A form is imported and built only when a scenario names it, which keeps the start short.
    """

    noun: str = "rule"
    home: ModuleType | None = None
    """A module or a package. Each dataclass in it with the `methods` and a `kind` of its own is a
    built-in rule."""
    methods: tuple[str, ...] = ()
    default: str | None = None
    """The kind of a mapping that names none."""
    selector: str = "kind"
    group: str | None = None
    """That of plug-ins' entry points, if users can play the part."""
    written: Sequence[type[Section]] = ()
    """Forms that are more than the fields of one dataclass."""
    _found: dict[str, type[Section]] = dataclasses.field(default_factory=dict)

    def form(self, kind: object) -> type[Section]:
        if isinstance(kind, str) and kind not in self._found:
            if kind == "plugin" and self.group:
                self._found[kind] = plugin_form(self.noun, self.group, self.methods, self.selector)
            elif rule := next((rule for name, rule in self._rules() if name == kind), None):
                self._found[kind] = (
                    rule if rule in self.written else section_of(rule, self.selector)
                )
        if not isinstance(kind, str) or kind not in self._found:
            allowed = ", ".join(map(repr, self.kinds()))
            raise SettingError((self.selector,), f"should be one of {allowed}")
        return self._found[kind]

    def kinds(self) -> list[str]:
        """The default first, and plug-ins last."""
        kinds = list(dict(self._rules()))
        if self.home:
            kinds.sort(key=lambda kind: (kind != self.default, kind))
        return [*kinds, "plugin"] if self.group else kinds

    def default_form(self, kind: str | None = None) -> Any:
        """The section of the default rule, or of that `kind`, with every key at its default."""
        return self.form(kind or self.default)()

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.with_info_plain_validator_function(self._read)

    def __get_pydantic_json_schema__(self, _: object, handler: GetJsonSchemaHandler) -> Any:
        # As a definition, each form is spelled out once and referred to from here.
        schemas = (TypeAdapter(self.form(kind)).core_schema for kind in self.kinds())
        forms = [handler(core_schema.definitions_schema(each, [])) for each in schemas]
        return {"anyOf": [*forms, {"title": SHORT_FORM, "enum": self.kinds()}]}

    def _read(self, given: object, info: ValidationInfo) -> Section:
        if isinstance(given, Section):
            kind = getattr(given, self.selector, None)
        else:
            given = {self.selector: given} if isinstance(given, str) else given
            if not isinstance(given, dict):
                raise ValueError("should be a name, or a mapping of keys to values")
            if self.selector not in given and not self.default:
                raise ValueError(f"needs a '{self.selector}' to say which it is")
            given = {self.selector: self.default, **given}
            kind = given[self.selector]
        return self.form(kind).model_validate(given, context=info.context)

    def _rules(self) -> Iterator[tuple[str, Any]]:
        """Each kind with its written form or its dataclass. Modules that are loaded come first."""
        for form in self.written:
            yield get_args(form.model_fields[self.selector].annotation)[0], form
        if self.home is None:
            return
        inside = pkgutil.iter_modules(getattr(self.home, "__path__", []), f"{self.home.__name__}.")
        names = [self.home.__name__, *(each.name for each in inside)]
        for name in sorted(names, key=lambda name: name not in sys.modules):
            for rule in vars(importlib.import_module(name)).values():
                is_rule = isinstance(rule, type) and "kind" in vars(rule)
                # `hasattr` would find the `__call__` that makes any class's instances.
                if is_rule and set(self.methods) <= set(dir(rule)):
                    yield rule.kind, rule


def by_kind(default: str | None) -> GetPydanticSchema:
    """For the annotation of a union of sections: a role with just those forms."""
    return GetPydanticSchema(
        lambda forms, handler: handler.generate_schema(
            Annotated[Any, Role(default=default, written=get_args(forms) or [forms])]
        )
    )


class _OwnRule(Plugin):
    def build(self, **context: object) -> Any:
        return self.load()


def plugin_form(
    noun: str, group: str, methods: tuple[str, ...] = ("__call__",), selector: str = "kind"
) -> type[Plugin]:
    tag: dict[str, Any] = {selector: (Literal["plugin"], ...)}
    form = create_model(
        f"{noun.title().replace(' ', '')}Plugin",
        __base__=_OwnRule,
        __doc__=f"Your own {noun}, from the entry point group `{group}`.",
        **tag,
    )
    form.group, form.methods = group, methods
    return form
