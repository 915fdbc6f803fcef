"""The JSON Schema of scenario and study files, for editors and for the reference."""

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from analysis.units import DIMENSIONS
from scenarios.schema.meanings import meaning
from scenarios.schema.scenario import Scenario


def json_schema(file: type[BaseModel] = Scenario) -> JsonSchemaValue:
    schema = file.model_json_schema(schema_generator=_AsUsersWriteIt)
    return {"$schema": _AsUsersWriteIt.schema_dialect, **schema}


class _AsUsersWriteIt(GenerateJsonSchema):
    """Pydantic describes values after reading; a file has units and short forms."""

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> object:
        if "default_factory" not in schema:
            return super().get_default_value(schema)
        default = schema["default_factory"]()  # type: ignore[call-arg]
        return default.model_dump(mode="json") if isinstance(default, BaseModel) else default

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        mapping, section = super().model_schema(schema), schema["cls"]
        properties = self.resolve_ref_schema(mapping).get("properties", {})
        for name, field in section.model_fields.items():
            if (key := field.alias or name) in properties and (text := meaning(section, name)):
                properties[key].setdefault("description", text)
        for key in getattr(section, "arguments", ()):  # In the order of their declaration.
            properties[key] = properties.pop(key)
        return mapping

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        field = super().default_schema(schema)
        titles = {each.get("title") for each in field.get("anyOf", [field])}
        for dimension in DIMENSIONS:
            if dimension.name in titles and isinstance(field.get("default"), int | float):
                field["default"] = dimension.format(field["default"])
        return field
