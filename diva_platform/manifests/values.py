"""Parses and formats the values of parameters."""

import math
import re

from marshmallow import ValidationError, fields

from diva_platform.errors import Invalid
from diva_platform.manifests.model import Port, PortType, Value

MAX_TEXT_CHARACTERS = 10_000
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


def parse_value(name: str, port: Port, raw: Value) -> Value:
    text = format_value(raw)
    try:
        value = _convert(port, text)
    except (ValueError, ValidationError):
        raise Invalid(f"{name}: {text[:60]!r} is not {_wanted(port)}.") from None
    if port.type in (PortType.INTEGER, PortType.NUMBER):
        if port.min is not None and float(value) < port.min:
            raise Invalid(f"{name}: {text} is below the minimum, {port.min:g}.")
        if port.max is not None and float(value) > port.max:
            raise Invalid(f"{name}: {text} is above the maximum, {port.max:g}.")
    return value


def format_value(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value)


def _convert(port: Port, text: str) -> Value:
    match port.type:
        case PortType.INTEGER if _INTEGER.fullmatch(text.strip()):
            return int(text)
        case PortType.NUMBER if "_" not in text and math.isfinite(float(text)):
            return float(text)
        case PortType.BOOLEAN:
            return fields.Boolean().deserialize(text.strip().lower())
        case PortType.CHOICE if text in port.choices:
            return text
        case PortType.TEXT if len(text) <= MAX_TEXT_CHARACTERS and not _NOT_TEXT.search(text):
            return text
    raise ValueError


def _wanted(port: Port) -> str:
    return {
        PortType.INTEGER: "a whole number",
        PortType.NUMBER: "a finite number",
        PortType.BOOLEAN: "true or false",
        PortType.CHOICE: f"one of: {', '.join(port.choices)}",
        PortType.TEXT: f"plain text of at most {MAX_TEXT_CHARACTERS} characters",
    }.get(port.type, f"a {port.type}")
