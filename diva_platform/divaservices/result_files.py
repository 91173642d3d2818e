"""Reads the `resultFile`: the JSON file in which older DIVAServices methods deliver their outputs."""

import base64
import json
import math
from dataclasses import dataclass
from typing import Any

from marshmallow import EXCLUDE, INCLUDE, Schema, fields, validate

from diva_platform.divaservices import documents
from diva_platform.errors import Invalid
from diva_platform.settings import MEGABYTE
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.models import Json

# The file is read into the web server's memory.
MAX_BYTES = 64 * MEGABYTE
MAX_ENTRIES = 10_000
_VALUE_TAGS = ("number", "string", "array", "highlighter")


class _ResultSchema(Schema):
    output = fields.List(fields.Dict(), required=True, validate=validate.Length(max=MAX_ENTRIES))


class _OptionsSchema(Schema):
    visualization = fields.Boolean(load_default=False)


class _FileSchema(Schema):
    name = fields.String(required=True)
    mime_type = fields.String(data_key="mime-type", attribute="mime-type", required=True)
    content = fields.String(required=True)
    options = fields.Nested(_OptionsSchema(unknown=INCLUDE), load_default=lambda: {"visualization": False})


@dataclass(frozen=True)
class Delivered:
    tag: str
    body: Any
    # Only a `file` entry has content.
    content: bytes | None = None


def read(blobs: Blobs, stored: StoredFile) -> list[Delivered]:
    """Raises Invalid, whose message may quote the file."""
    if stored["size"] > MAX_BYTES:
        raise Invalid(f"It has more than {MAX_BYTES // MEGABYTE} MB.")
    try:
        document = json.loads(blobs.read(stored), parse_constant=lambda _: None, parse_float=_finite)
        output = documents.load_with(_ResultSchema(unknown=EXCLUDE), document)["output"]
        return [_delivered(tag, body) for tagged in output for tag, body in tagged.items()]
    except (ValueError, RecursionError) as error:
        raise Invalid(f"It is not JSON, or a file's content is not base64: {str(error)[:200]}.") from None


def _delivered(tag: str, body: Any) -> Delivered:
    if isinstance(body, dict) and "mimetype" in body:
        # MATLAB's field names cannot contain a hyphen.
        body["mime-type"] = body.pop("mimetype")
    if tag in _VALUE_TAGS:
        return Delivered(tag, body)
    if tag != "file":
        raise Invalid(f"{tag[:80]!r} is not a type of output. The types are: file, {', '.join(_VALUE_TAGS)}.")
    file: Json = documents.load_with(_FileSchema(unknown=INCLUDE), body)
    text = file.pop("content")
    content = text.encode(errors="replace") if file["mime-type"].startswith("text/") else base64.b64decode(text)
    return Delivered(tag, file, content)


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None
