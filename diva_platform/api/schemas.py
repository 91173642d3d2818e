"""Fields that several routes share."""

from typing import Any

from marshmallow import Schema, fields, validate

from diva_platform.sandbox.interface import Credentials
from diva_platform.store.models import Json


def text(longest: int = 200, **options: Any) -> fields.String:
    # PostgreSQL stores no NUL, and UTF-8 has no lone surrogate.
    storable = validate.Regexp(r"[^\x00\ud800-\udfff]*\Z", error="This holds a character that is not text.")
    return fields.String(validate=[validate.Length(max=longest), storable], **options)


def binary(description: str) -> fields.Raw:
    """Documents a file in a form."""
    return fields.Raw(metadata={"type": "string", "format": "binary", "description": description})


class PullTokenSchema(Schema):
    pull_user = text(metadata={"description": "The user name for a private image's registry."})
    pull_token = text(10_000, metadata={"description": "Used for one pull, and not kept."})


def credentials_of(body: Json, account: str) -> Credentials | None:
    return Credentials(body.get("pull_user") or account, body["pull_token"]) if body.get("pull_token") else None
