"""Registering methods, evaluators and pipelines."""

from dataclasses import replace
from functools import partial

import flask
from flask_smorest import Blueprint
from marshmallow import EXCLUDE

from diva_platform import accounts, policy
from diva_platform.api.context import allow_image_archive, services, store, uploads_of, viewer
from diva_platform.api.fields import PullTokenSchema
from diva_platform.api.manifests import manifest_of, read_manifest, takes_manifest
from diva_platform.catalog import fetching, pipelines, registrations
from diva_platform.competitions import trials
from diva_platform.manifests.model import EvaluatorManifest, MethodManifest, PipelineManifest
from diva_platform.schemas.methods import CatalogEntrySchema
from diva_platform.schemas.runs import RegistrationSchema
from diva_platform.serializers import catalog
from diva_platform.serializers import runs as serializers
from diva_platform.store import audit, space
from diva_platform.store.models import Json, MethodVersion

routes = Blueprint("registrations", __name__, url_prefix="/api", description=__doc__)
_SAMPLE = "sample."


@routes.post("/methods")
@takes_manifest(routes)
@routes.response(202, RegistrationSchema)
def register_method() -> tuple[Json, int, Json]:
    """Register a method, or its next version. Follow `url` until the status is `ready` or `refused`.

    As a multipart form it takes the `manifest` as text, an image `archive`, and `sample.PORT` for a trial.
    """
    policy.require_account(viewer())
    return _register(MethodManifest)


@routes.post("/evaluators")
@takes_manifest(routes)
@routes.response(202, RegistrationSchema)
def register_evaluator() -> tuple[Json, int, Json]:
    """Register an evaluator, or its next version, in the same way as a method."""
    policy.require_host(viewer(), "add an evaluator")
    return _register(EvaluatorManifest)


@routes.post("/pipelines")
@takes_manifest(routes)
@routes.response(201, CatalogEntrySchema)
def add_pipeline() -> Json:
    """Add a pipeline, or its next version. It then answers among the methods."""
    owner_id = policy.require_account(who := viewer())
    manifest, _ = read_manifest(PipelineManifest)
    with store().write() as session:
        version = pipelines.add(
            session, accounts.get(session, who.name), manifest, partial(policy.may_be_step, owner_id)
        )
        audit.record(session, who, "register-pipeline", version.method.full_name)
    with store().read() as session:
        return catalog.entry(session, who, session.get_one(MethodVersion, version.id))


@routes.get("/registrations/<registration_id>")
@routes.response(200, RegistrationSchema)
def get_registration(registration_id: str) -> Json:
    """How a registration is going, and its trial."""
    policy.require_account(who := viewer())
    with store().read() as session:
        found = registrations.get(session, registration_id)
        if not policy.sees_registration(who, found):
            raise registrations.not_found(registration_id)
        return serializers.registration(session, who, found)


def _register(kind: type[MethodManifest]) -> tuple[Json, int, Json]:
    who, request = viewer(), flask.request
    space.require_room(store().settings)
    with store().read() as session:
        registrations.check_limits(session, who, owner := accounts.get(session, who.name), is_alone=True)
    if request.mimetype == "multipart/form-data":
        allow_image_archive("archive")
        manifest = manifest_of(kind, request.form.get("manifest", "").encode())
        body = routes.ARGUMENTS_PARSER.parse(PullTokenSchema(), location="form", unknown=EXCLUDE)
    else:
        manifest, body = read_manifest(kind)
    files = {key.removeprefix(_SAMPLE): uploads_of(key) for key in request.files if key.startswith(_SAMPLE)}
    values = {key.removeprefix(_SAMPLE): text for key, text in request.form.items() if key.startswith(_SAMPLE)}
    parts = trials.sample_for(store(), manifest, files, values)
    if archives := uploads_of("archive"):
        parts = replace(parts, archive=registrations.store_archive(store(), archives[0]))
    else:
        parts = replace(parts, image=fetching.begin_for(services().machine, who, owner.id, manifest.image, body))
    with store().write() as session:
        pending = registrations.request(session, who, accounts.get(session, who.name), manifest, parts)
    with store().read() as session:
        result = serializers.registration(session, who, registrations.get(session, pending.id))
    return result, 202, {"Location": result["url"]}
