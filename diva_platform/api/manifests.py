"""Adding what a manifest declares."""

from collections.abc import Callable
from typing import TypeVar

import flask
from flask_smorest import Blueprint
from marshmallow import fields

from diva_platform import accounts, policy
from diva_platform.api.context import services, store, viewer
from diva_platform.api.schemas import PullTokenSchema, credentials_of
from diva_platform.catalog import pinning, registration
from diva_platform.errors import Invalid
from diva_platform.manifests.loading import from_json, parse
from diva_platform.manifests.model import EvaluatorManifest, Manifest, MethodManifest
from diva_platform.store.models import Json
from diva_platform.views import methods as views

routes = Blueprint("registrations", __name__, url_prefix="/api", description="Registering methods and evaluators.")
Kind = TypeVar("Kind", bound=Manifest)
_YAML_TYPES = ("application/yaml", "application/x-yaml", "text/yaml")
MAX_MANIFEST_BYTES = 2**20


class ManifestSchema(PullTokenSchema):
    manifest = fields.Dict(required=True, metadata={"description": "As /api/manifest-schema.json describes."})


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
    """The request's manifest, sent as YAML or within JSON, and the JSON's other fields."""
    request = flask.request
    request.max_content_length = MAX_MANIFEST_BYTES
    if request.mimetype in _YAML_TYPES:
        return manifest_of(kind, request.get_data()), {}
    body = routes.ARGUMENTS_PARSER.parse(ManifestSchema(), location="json")
    return manifest_of(kind, body["manifest"]), body


@routes.post("/methods")
@takes_manifest(routes)
@routes.response(202)
def register_method() -> tuple[Json, int, Json]:
    """Register a method, or its next version. Follow `url` until the status is `ready` or `refused`."""
    policy.require_account(viewer())
    return _register(*read_manifest(MethodManifest))


@routes.post("/evaluators")
@takes_manifest(routes)
@routes.response(202)
def register_evaluator() -> tuple[Json, int, Json]:
    """Register an evaluator, or its next version."""
    policy.require_organizer(viewer(), "add an evaluator")
    return _register(*read_manifest(EvaluatorManifest))


@routes.get("/registrations/<registration_id>")
@routes.response(200)
def get_registration(registration_id: str) -> Json:
    """How a registration is going."""
    policy.require_account(who := viewer())
    with store().read() as session:
        found = registration.get(session, registration_id)
        if not policy.sees_registration(who, found):
            raise registration.not_found(registration_id)
        return views.registration(who, found)


def _register(manifest: MethodManifest, body: Json) -> tuple[Json, int, Json]:
    who = viewer()
    credentials = credentials_of(body, who.name)
    pinned = pinning.pin_at_once(services().machine, manifest.image, credentials, organizer=who.organizer)
    with store().write() as session:
        pending = registration.request(session, who, accounts.get(session, who.name), manifest, pinned=pinned)
        view = views.registration(who, pending)
    return view, 202, {"Location": view["url"]}
