"""Registering methods, evaluators and pipelines."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import flask
from flask_smorest import Blueprint
from marshmallow import EXCLUDE

from diva_platform import accounts, policy
from diva_platform.api import turns
from diva_platform.api.context import allow_image_archive, services, store, uploads_of, viewer
from diva_platform.api.manifests import manifest_of, read_manifest, takes_manifest
from diva_platform.api.schemas import PullTokenSchema, credentials_of
from diva_platform.catalog import calls, pinning, pipelines, registrations, tasks
from diva_platform.competitions import inputs
from diva_platform.manifests.model import EvaluatorManifest, MethodManifest, PipelineManifest
from diva_platform.serializers import catalog
from diva_platform.serializers import registrations as serializers
from diva_platform.store import audit, space
from diva_platform.store.models import Json, MethodVersion

routes = Blueprint("registrations", __name__, url_prefix="/api", description=__doc__)
_SAMPLE = "sample."


@routes.post("/methods")
@takes_manifest(routes)
@routes.response(202)
def register_method() -> tuple[Json, int, Json]:
    """Register a method, or its next version. Follow `url` until the status is `ready` or `refused`.

    As a multipart form it takes the `manifest` as text, an image `archive`, and `sample.PORT` for a trial.
    """
    policy.require_account(viewer())
    return _register(MethodManifest)


@routes.post("/evaluators")
@takes_manifest(routes)
@routes.response(202)
def register_evaluator() -> tuple[Json, int, Json]:
    """Register an evaluator, or its next version, in the same way as a method."""
    policy.require_organizer(viewer(), "add an evaluator")
    return _register(EvaluatorManifest)


@routes.post("/pipelines")
@takes_manifest(routes)
@routes.response(201)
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
@routes.response(200)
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
        registrations.check_limits(session, who, accounts.get(session, who.name), is_alone=True)
    if request.mimetype == "multipart/form-data":
        allow_image_archive()
        manifest = manifest_of(kind, request.form.get("manifest", "").encode())
        body = routes.ARGUMENTS_PARSER.parse(PullTokenSchema(), location="form", unknown=EXCLUDE)
    else:
        manifest, body = read_manifest(kind)
    parts = _with_sample(manifest)
    if archives := uploads_of("archive"):
        parts = replace(parts, archive=store().blobs.put_file("image.tar", archives[0].path))
    else:
        credentials = credentials_of(body, who.name)
        with turns.PULLING.take(who.id) if credentials else nullcontext():
            pinned = pinning.pin_at_once(services().machine, manifest.image, credentials, organizer=who.organizer)
        parts = replace(parts, pinned=pinned)
    with store().write() as session:
        pending = registrations.request(session, who, accounts.get(session, who.name), manifest, parts)
    with store().read() as session:
        view = serializers.registration(session, who, registrations.get(session, pending.id))
    return view, 202, {"Location": view["url"]}


def _with_sample(manifest: MethodManifest) -> registrations.Parts:
    """The owner's own sample, else a public item of the method's task, else none."""
    request = flask.request
    files = {key.removeprefix(_SAMPLE): uploads_of(key) for key in request.files if key.startswith(_SAMPLE)}
    values = {key.removeprefix(_SAMPLE): text for key, text in request.form.items() if key.startswith(_SAMPLE)}
    with store().read() as session:
        ports = {**(tasks.get(session, manifest.task).manifest.inputs if manifest.task else {}), **manifest.inputs}
        public = inputs.sample_of_task(session, manifest.task) if manifest.task else None
    if files or values:
        return registrations.Parts(sample=calls.store_arguments(store(), ports, files, values))
    if public:
        return registrations.Parts(sample=calls.Arguments(public[1], {}), sample_split_id=public[0].id)
    return registrations.Parts()
