"""Fields of requests that several routes share."""

from marshmallow import Schema, fields

from diva_platform.manifests.fields import text as text


def binary(description: str) -> fields.Raw:
    """Documents a file in a form."""
    return fields.Raw(metadata={"type": "string", "format": "binary", "description": description})


class PullTokenSchema(Schema):
    pull_user = text(metadata={"description": "The user at a private image's registry; by default its owner."})
    pull_token = text(10_000, metadata={"description": "Used for this pull, and never stored."})
