"""Reading the manifest in a request, and turning manifests from YAML into JSON and back."""

from collections.abc import Callable
from typing import TypeVar

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform import policy
from diva_platform.api.context import viewer
from diva_platform.api.downloads import send_attachment
from diva_platform.api.fields import PullTokenSchema
from diva_platform.errors import Invalid
from diva_platform.manifests.loading import from_json, parse, to_json, to_yaml
from diva_platform.manifests.model import Manifest
from diva_platform.schemas.files import text
from diva_platform.schemas.setup import ManifestsSchema
from diva_platform.store.models import Json

routes = Blueprint("manifests", __name__, url_prefix="/api/manifests", description="YAML to JSON, and back.")
YAML = text("application/yaml")
Kind = TypeVar("Kind", bound=Manifest)
_YAML_TYPES = ("application/yaml", "application/x-yaml", "text/yaml")
MAX_MANIFEST_BYTES = 2**20


class ManifestSchema(PullTokenSchema):
    manifest = fields.Dict(required=True, metadata={"description": "As /api/manifest-schema.json describes."})


class ConversionSchema(Schema):
    yaml = fields.String(load_default="", metadata={"description": "Any number of manifests."})
    manifests = fields.List(fields.Dict(), load_default=[], validate=validate.Length(max=100))


@routes.post("/convert")
@routes.arguments(ConversionSchema)
@routes.response(200, ManifestsSchema)
def convert_manifests(body: Json) -> Json:
    """Check manifests that are given in either form, and return them in both. It changes nothing."""
    if not (who := viewer()).competitions:
        policy.require_host(who, "convert manifests")
    found = list(map(from_json, body["manifests"]))
    if body["yaml"] or not found:
        found += parse(body["yaml"], "The YAML")
    return {"manifests": list(map(to_json, found)), "yaml": to_yaml(*found)}


def send_yaml(file_name: str, manifest: Manifest) -> flask.Response:
    return send_attachment(to_yaml(manifest), _YAML_TYPES[0], file_name)


def manifest_of(kind: type[Kind], document: Json | bytes) -> Kind:
    found = [from_json({"kind": kind.kind} | document)] if isinstance(document, dict) else parse(document, "manifest")
    if len(found) != 1 or type(found[0]) is not kind:
        raise Invalid(f"This address takes one manifest, of kind '{kind.kind}'.")
    return found[0]


def takes_manifest(blueprint: Blueprint) -> Callable[[Callable[..., object]], Callable[..., object]]:
    """Documents a body that `read_manifest` reads."""
    content = {
        "application/json": {"schema": ManifestSchema},
        "application/yaml": {"schema": {"type": "object"}},
    }
    return blueprint.doc(requestBody={"required": True, "content": content})  # type: ignore[no-any-return]


def read_manifest(kind: type[Kind]) -> tuple[Kind, Json]:
    """Returns the request's manifest, sent as YAML or within JSON, and the JSON's other fields."""
    request = flask.request
    request.max_content_length = MAX_MANIFEST_BYTES
    if request.mimetype in _YAML_TYPES:
        return manifest_of(kind, request.get_data()), {}
    body = Blueprint.ARGUMENTS_PARSER.parse(ManifestSchema(), location="json")
    return manifest_of(kind, body["manifest"]), body
