"""The building blocks of every section: strict models, quantities, names and paths."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    WithJsonSchema,
    model_serializer,
    model_validator,
)
from pydantic_core import PydanticCustomError, core_schema

from analysis.units import LENGTH, TIME, Dimension
from netsim.topology.graph import CONTROL_CHARACTER

SHORT_FORM = "the name alone"
"""In the JSON Schema, the title of a form's name where it stands for the whole mapping."""


class Section(BaseModel):
    """A mapping in a scenario file. A field's docstring is its entry in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        frozen=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        # Pydantic's own refusal does not say which keys are allowed.
        allowed = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(given, dict) and (unknown := [str(k) for k in given if k not in allowed]):
            context = {"unknown": unknown, "allowed": allowed}
            raise PydanticCustomError("unknown_keys", "unknown keys {unknown}", context)
        return given


class Overlay(Section):
    """Settings that lie over others. A key that is left out differs from one that is null."""

    @property
    def given(self) -> dict[str, Any]:
        return {key: value for key, value in self if key in self.model_fields_set}

    @model_serializer(mode="wrap")
    def _dump_what_was_given(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With a return annotation, pydantic would describe the dump by that instead of the fields.
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}


def quantity(dimension: Dimension) -> GetPydanticSchema:
    """For an annotation: the number is written with a unit."""
    schema = {"type": "string", "title": dimension.name, "examples": [dimension.example]}
    return GetPydanticSchema(
        lambda source, handler: core_schema.no_info_before_validator_function(
            dimension.parse,
            handler(source),
            serialization=core_schema.plain_serializer_function_ser_schema(dimension.format),
        ),
        lambda _schema, _handler: dict(schema),
    )


def _name(value: object) -> object:
    if isinstance(value, str) and CONTROL_CHARACTER.search(value):
        raise ValueError("a name must be printable text")
    # YAML reads the node name 7 as a number.
    return str(value) if type(value) is int else value


def _input_path(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path):
        raise ValueError("expected the path of a file")
    context = info.context or {"folder": Path()}
    folder: Path = context.get("folders", {}).get(str(value), context["folder"])
    path = (folder / Path(value).expanduser()).resolve()
    if not path.exists():
        raise ValueError(f"{path} does not exist (a relative path starts at {folder.resolve()})")
    return path


OR_A_NAME = GetPydanticSchema(
    get_pydantic_json_schema=lambda schema, handler: {
        "anyOf": [handler(schema), {"title": SHORT_FORM, "type": "string"}]
    }
)
"""For an annotation: it tells editors that the section also takes its `kind` alone."""

Seconds = Annotated[float, Field(ge=0), quantity(TIME)]
PositiveSeconds = Annotated[float, Field(gt=0), quantity(TIME)]
Metres = Annotated[float, Field(ge=0), quantity(LENGTH)]
Name = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(_name),
    WithJsonSchema({"type": ["string", "integer"], "title": "a name"}),
]
InputPath = Annotated[
    Path,
    BeforeValidator(_input_path),
    PlainSerializer(str, when_used="json"),
    WithJsonSchema({"type": "string", "title": "a path"}),
]
"""A file or folder that a run reads. Runs hash these, and sweeps send them to workers."""
