"""Each method's and evaluator's own endpoint."""

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform import policy
from diva_platform.api import idempotency
from diva_platform.api.context import store, viewer
from diva_platform.api.fields import text
from diva_platform.api.paging import PageSchema, paged
from diva_platform.api.runs import answer_run, call_form
from diva_platform.catalog import call_quotas, calls, drawing, methods, search, turns, usage
from diva_platform.lookups import callable_version, own_method, visible_method
from diva_platform.manifests.model import Publish
from diva_platform.schemas.methods import CatalogEntrySchema, EvaluatorPageSchema, MethodPageSchema, MethodSchema
from diva_platform.schemas.runs import CALL_HEADERS, CALL_STATUSES, RunSchema
from diva_platform.serializers import catalog
from diva_platform.serializers import methods as serializers
from diva_platform.store import audit, space
from diva_platform.store.models import Json

routes = Blueprint("methods", __name__, url_prefix="/api", description="Describing and calling methods.")
_CALL_BODY = {"content": {"multipart/form-data": {"schema": {"type": "object", "description": "By input port."}}}}


class SearchSchema(PageSchema):
    q = text(load_default="", metadata={"description": "Words to find in names, kinds, tasks and descriptions."})


class PublishingSchema(Schema):
    publish = fields.Enum(Publish, by_value=True, required=True)
    source = text(2000)


@routes.get("/methods")
@routes.arguments(SearchSchema, location="query")
@routes.response(200, MethodPageSchema)
def list_methods(query: Json) -> Json:
    """The methods that the caller may see."""
    return _list("methods", query, evaluators=False)


@routes.get("/evaluators")
@routes.arguments(SearchSchema, location="query")
@routes.response(200, EvaluatorPageSchema)
def list_evaluators(query: Json) -> Json:
    """All evaluators."""
    return _list("evaluators", query, evaluators=True)


@routes.get("/methods/<owner>/<name>")
@routes.get("/methods/<owner>/<name>/<int:version>", endpoint="get_method_version")
@routes.get("/evaluators/<name>", endpoint="get_evaluator")
@routes.get("/evaluators/<name>/<int:version>", endpoint="get_evaluator_version")
@routes.response(200, CatalogEntrySchema)
def get_method(name: str, owner: str | None = None, version: int | None = None) -> Json:
    """Its inputs, outputs and limits."""
    who = viewer()
    with store().read() as session:
        return catalog.entry(session, who, methods.version_of(visible_method(session, who, owner, name), version))


@routes.post("/methods/<owner>/<name>")
@routes.post("/methods/<owner>/<name>/<int:version>", endpoint="call_method_version")
@routes.post("/evaluators/<name>", endpoint="call_evaluator")
@routes.post("/evaluators/<name>/<int:version>", endpoint="call_evaluator_version")
@routes.doc(parameters=CALL_HEADERS, requestBody=_CALL_BODY)
@routes.alt_response(200, schema=RunSchema, description=CALL_STATUSES[200], success=True)
@routes.response(202, RunSchema, description=CALL_STATUSES[202])
def call_method(name: str, owner: str | None = None, version: int | None = None) -> tuple[Json, int, Json]:
    """Run it on a form with a field for each input. With `Prefer: wait=N`, wait up to N seconds for the result."""
    who, request = viewer(), flask.request
    policy.require_caller(who, store().settings)
    key = idempotency.given_key()
    space.require_room(store().settings)
    with store().read() as session:
        called = callable_version(session, who, owner, name, version)
        # This is asked before the upload is read, so that a refusal is quick and stores nothing.
        call_quotas.check(session, who.id, calls=0 if key else 1, incoming_bytes=request.content_length or 0)
    ports = called.manifest.inputs
    arguments = call_form(who, ports).arguments(store(), called.manifest, ports)
    arguments = drawing.with_drawing(store().blobs, called.manifest, arguments)
    with turns.CALLING.wait(), store().write() as session:
        # It may have been withdrawn while the upload was read.
        run = calls.start(session, who, callable_version(session, who, owner, name, called.number), arguments, key=key)
    return answer_run(who, run, unfinished_status=202)


@routes.patch("/methods/<owner>/<name>")
@routes.arguments(PublishingSchema)
@routes.response(200, MethodSchema)
def publish_method(body: Json, owner: str, name: str) -> Json:
    """Change how a method is published, for all its versions."""
    who = viewer()
    with store().write() as session:
        method = own_method(session, who, owner, name)
        methods.set_publishing(session, method, body["publish"], body.get("source"))
        audit.record(session, who, "publish", method.full_name, publish=method.publish)
        return serializers.method(who, method.versions[-1])


@routes.delete("/methods/<owner>/<name>/<int:version>")
@routes.response(200, MethodSchema)
def withdraw_method_version(owner: str, name: str, version: int) -> Json:
    """Withdraw a version, which ends its calls and then answers 410."""
    who = viewer()
    with store().write() as session:
        withdrawn = methods.version_of(own_method(session, who, owner, name), version)
        methods.withdraw(session, who, withdrawn)
        return serializers.method(who, withdrawn)


def _list(key: str, query: Json, *, evaluators: bool) -> Json:
    who = viewer()
    visible = usage.search(evaluators=evaluators).where(policy.visible_methods(who))
    with store().read() as session:
        found = search.matching(session, visible, query["q"])
        return paged(session, key, found, query, lambda method: catalog.entry(session, who, methods.version_of(method)))
