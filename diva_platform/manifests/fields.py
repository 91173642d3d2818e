"""The marshmallow fields and the base class of the manifests' schemas."""

import difflib
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields, post_dump, post_load, pre_load, validate

from diva_platform.manifests.values import format_value

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([kmgt]?)(?:i?b)?", re.IGNORECASE)
_STORABLE = validate.Regexp(r"[^\x00\ud800-\udfff]*\Z", error="This holds a character that is not text.")
_SHELL_OPERATORS = ("|", "||", "&&", ";", ">", ">>", "<", "2>&1")
POSITIVE = validate.Range(min=0, min_inclusive=False)


def text(longest: int = 200, description: str = "", **options: Any) -> fields.String:
    """A text field of a request. It refuses NUL and lone surrogates, which PostgreSQL and UTF-8 cannot hold."""
    options |= {"metadata": {"description": description}} if description else {}
    return fields.String(validate=[validate.Length(max=longest), _STORABLE], **options)


class Record(Schema):
    """Loads to its `model`, and dumps only what is set."""

    model: ClassVar[Callable[..., object]]
    error_messages: ClassVar = {"type": "This must be a mapping of keys to values."}  # type: ignore[misc]

    def on_bind_field(self, field_name: str, field_obj: fields.Field[Any]) -> None:
        field_obj.error_messages = field_obj.error_messages | {"required": "This is required. Add it."}

    @pre_load
    def _suggest_keys(self, data: Any, **_: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        known = [field.data_key or name for name, field in self.fields.items()]
        if unknown := [str(key) for key in data if key not in known]:
            raise ValidationError({key: [f"There is no such key. {suggest(key, known)}"] for key in unknown})
        return {key: value for key, value in data.items() if value is not None}

    @post_load
    def _to_model(self, data: dict[str, Any], **_: Any) -> object:
        return self.build({key: tuple(value) if isinstance(value, list) else value for key, value in data.items()})

    @post_dump
    def _drop_unset(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {
            key: value
            for key, value in data.items()
            if value not in (None, [], {}) and (value != "" or key == "default")
        }

    def build(self, data: dict[str, Any]) -> object:
        return type(self).model(**data)


def suggest(wrong: str, known: list[str]) -> str:
    near = difflib.get_close_matches(wrong.lower(), known, n=1)
    return f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(known)}."


def refuse(key: str, message: str) -> ValidationError:
    return ValidationError({key: [message]})


class Text(fields.String):
    """Accepts a number as text, since people do not distinguish `2017` from `"2017"`."""

    def __init__(self, longest: int = 2000, *checks: Callable[[str], object], **options: Any) -> None:
        super().__init__(validate=[validate.Length(max=longest), _STORABLE, *checks], **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        return super()._deserialize(format_value(value) if isinstance(value, int | float) else value, *args, **kwargs)


def matching(pattern: str, error: str, **options: Any) -> Text:
    return Text(500, validate.Regexp(rf"(?:{pattern})\Z", error=error), **options)


def slug(**options: Any) -> Text:
    error = "{input!r} cannot be part of an address. Use lower-case letters, digits, dots, hyphens and underscores."
    return matching(r"[a-z0-9][a-z0-9._-]{0,99}", error, **options)


def identifier(**options: Any) -> Text:
    error = "Use letters, digits and underscores, starting with a letter."
    return matching(r"[A-Za-z][A-Za-z0-9_]{0,63}", error, **options)


def one_of(*choices: str, **options: Any) -> Text:
    return Text(100, validate.OneOf(choices, error="{input!r} is not one of: {choices}."), **options)


class Scalar(fields.Raw):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(value, str | int | float):
            raise ValidationError("This must be one value, not a list or a mapping.")
        return value


class Size(fields.Field[int]):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> int:
        if not (match := _SIZE.fullmatch(str(value))):
            raise ValidationError(f"{str(value)[:40]!r} is not a size. Write it like 200m or 2g.")
        return int(float(match[1]) * _UNITS[match[2].lower()])


class Many(fields.List[Any]):
    """A list. A single string is accepted as a list of one."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> list[Any]:
        return super()._deserialize([value] if isinstance(value, str) else value, *args, **kwargs)


class Words(fields.List[str]):
    """A command: a list of words, or a text that is split as a shell splits it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(Text(10_000), validate=validate.Length(1, 1000), **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> list[Any]:
        if isinstance(value, str):
            try:
                words, as_written = shlex.split(value), shlex.split(value, posix=False)
            except ValueError as error:
                raise ValidationError(f"This cannot be split into words: {error}.") from None
            if operator := next((word for word in as_written if word in _SHELL_OPERATORS), None):
                raise ValidationError(f"No shell runs the command, so {operator!r} has no meaning. Put it in a script.")
            value = words
        return super()._deserialize(value, *args, **kwargs)


class Short(fields.Nested):
    """A record with a short form: a single string is taken as the value of `key`."""

    def __init__(self, schema: type[Schema], key: str, **options: Any) -> None:
        super().__init__(schema, **options)
        self.main_key = key

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        return super()._deserialize({self.main_key: value} if isinstance(value, str) else value, *args, **kwargs)


def mapping(keys: fields.Field[Any], values: fields.Field[Any], **options: Any) -> fields.Dict:
    return fields.Dict(keys=keys, values=values, validate=validate.Length(max=1000), **options)
