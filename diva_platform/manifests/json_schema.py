"""The JSON Schema of manifests, for editors."""

from typing import Any

from marshmallow import Schema, fields, validate

from diva_platform.manifests.fields import Many, Short, Words
from diva_platform.manifests.loading import SCHEMAS

_TEXT = {"type": ["string", "number"]}


def json_schema() -> dict[str, Any]:
    kinds = []
    for kind, schema in SCHEMAS.items():
        record = _record(schema)
        record["properties"]["kind"] = {"const": kind}
        record["required"] += [] if kind == "method" else ["kind"]
        kinds.append(record | {"title": kind})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "diva-platform manifest",
        "oneOf": kinds,
    }


def _record(schema: Schema) -> dict[str, Any]:
    named = {field.data_key or name: field for name, field in schema.load_fields.items()}
    return {
        "type": "object",
        "properties": {name: _field(field) for name, field in named.items()},
        "required": [name for name, field in named.items() if field.required],
        "additionalProperties": False,
    }


def _field(field: fields.Field[Any] | None) -> dict[str, Any]:
    match field:
        case Short():
            return {"anyOf": [_TEXT, _record(field.schema)]}
        case fields.Nested():
            return _record(field.schema)
        case Many() | Words():
            return {"anyOf": [_TEXT, {"type": "array", "items": _field(field.inner)}]}
        case fields.List():
            return {"type": "array", "items": _field(field.inner)}
        case fields.Dict():
            return {"type": "object", "additionalProperties": _field(field.value_field)}
        case fields.Enum():
            return {"enum": [member.value for member in field.enum]}
        case fields.Boolean():
            return {"type": "boolean"}
        case fields.Number():
            return {"type": "integer" if isinstance(field, fields.Integer) else "number"}
        case fields.String():
            choices = [check.choices for check in field.validators if isinstance(check, validate.OneOf)]
            return {"enum": list(choices[0])} if choices else _TEXT
    return {"type": ["string", "number", "boolean"]}
