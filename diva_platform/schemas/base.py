"""What the reply schemas are built from. A key is required and never null, unless its field says otherwise."""

from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from functools import cache, partial
from typing import Any, Self

from marshmallow import Schema, fields, validate

from diva_platform.store.models import Json

Field = fields.Field[Any]


class ReplySchema(Schema):
    @classmethod
    def of(cls, source: object, /, **given: object) -> Json:
        """Returns the JSON of `source`, with the `given` values in place of its attributes.

        An optional key is never read from `source`, so what the policy may withhold appears only if it is given.
        """
        declared = cls._instance().fields
        if unknown := given.keys() - declared.keys():
            raise TypeError(f"{cls.__name__} has no field {min(unknown)!r}.")
        return {
            name: field.serialize(name, source, _constant(given[name]) if name in given else None)
            for name, field in declared.items()
            if field.required or name in given
        }

    def dump(self, obj: Any, *, many: bool | None = None) -> Json:
        """A dict is JSON already: a serializer has made it within its transaction, where related rows can be read."""
        return obj if isinstance(obj, dict) else self.of(obj)

    @classmethod
    @cache
    def _instance(cls) -> Self:
        return cls()


def _constant(value: object) -> Callable[..., object]:
    return lambda *_: value


class _Time(fields.DateTime):
    def _serialize(self, value: datetime | None, *_: Any, **__: Any) -> str | None:
        return value.isoformat(timespec="milliseconds") if value else None


def _field(
    make: Callable[..., Field],
    keywords: Json,
    description: str = "",
    *,
    null: bool = False,
    optional: bool = False,
    source: str | None = None,
) -> Field:
    """`keywords` are JSON Schema's. `source` is the attribute to read, such as `account.name`."""
    metadata = keywords | ({"description": description} if description else {})
    # A path that leads through None, as `account.name` does for an anonymous run, gives null.
    default = {"dump_default": None} if null and "." in (source or "") else {}
    return make(required=not optional, allow_none=null, attribute=source, metadata=metadata, **default)


string = partial(_field, fields.String, {})
uri = partial(_field, fields.String, {"format": "uri"})
hex_hash = partial(_field, fields.String, {"pattern": "^[0-9a-f]{64}$"})
integer = partial(_field, fields.Integer, {})
# marshmallow's Float would turn an evaluator's 1 into 1.0.
number = partial(_field, fields.Raw, {"type": "number"})
boolean = partial(_field, fields.Boolean, {})
time = partial(_field, _Time, {})
scalar = partial(_field, fields.Raw, {"type": ["string", "number", "boolean"]})
anything = partial(_field, fields.Raw, {}, null=True)


def one_of(types: list[Json]) -> Field:
    """A value of any of these JSON Schemas, or null."""
    return _field(fields.Raw, {"anyOf": [*types, {"type": "null"}]})


def choice(among: type[StrEnum] | list[str], description: str = "", **options: Any) -> Field:
    if isinstance(among, list):
        return _field(partial(fields.String, validate=validate.OneOf(among)), {}, description, **options)
    return _field(partial(fields.Enum, among, by_value=True), {}, description, **options)


def nested(schema: type[Schema] | Callable[[], Schema], description: str = "", **options: Any) -> Field:
    return _field(partial(fields.Nested, schema), {}, description, **options)


def list_of(item: Field | type[Schema], description: str = "", **options: Any) -> Field:
    return _field(partial(fields.List, _as_field(item)), {}, description, **options)


def map_of(value: Field | type[Schema], description: str, **options: Any) -> Field:
    """An object whose keys are data. The description says what they are."""
    return _field(partial(fields.Dict, values=_as_field(value)), {}, description, **options)


def pair_of(item: Field, description: str, **options: Any) -> Field:
    return _field(partial(fields.List, item, validate=validate.Length(equal=2)), {}, description, **options)


def _as_field(item: Field | type[Schema]) -> Field:
    return item if isinstance(item, fields.Field) else nested(item)


def header(name: str, description: str) -> Json:
    """An optional header of a request."""
    return {"in": "header", "name": name, "schema": {"type": "string"}, "description": description}


def name_enum(converter: Any, field: Field, ret: Json, **_: Any) -> Json:
    """An attribute function for apispec. It makes each enum a component, so that a client has one type for it."""
    if not isinstance(field, fields.Enum):
        return {}
    name, components = field.enum.__name__, converter.spec.components
    if name not in components.schemas:
        components.schema(name, {"type": "string", "enum": [member.value for member in field.enum]})
    del ret["enum"]
    ret.pop("type", None)
    reference = {"$ref": f"#/components/schemas/{name}"}
    return {"anyOf": [reference, {"type": "null"}]} if field.allow_none else reference


class PagedSchema(ReplySchema):
    """One page of a list."""

    total = integer("How many there are on all pages.")
    next = string("The address of the next page, or null on the last.", null=True)


class CauseSchema(ReplySchema):
    code = string("A word for programs, such as `invalid`, `forbidden`, `not-found`, `too-many` or `platform`.")
    message = string("What was wrong, and what to do next.")
    details = list_of(string(), "The single causes, when there are many.", optional=True)


class ErrorSchema(ReplySchema):
    error = nested(CauseSchema)
