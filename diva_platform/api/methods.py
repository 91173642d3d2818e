"""Each method's and evaluator's own endpoint."""

import flask
import sqlalchemy as sa
from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform import accounts, policy
from diva_platform.accounts import Viewer
from diva_platform.api import replies
from diva_platform.api.context import store, upload, viewer
from diva_platform.api.runs import answer_run
from diva_platform.api.schemas import text
from diva_platform.catalog import calls, methods
from diva_platform.errors import Forbidden
from diva_platform.manifests.model import Publish
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Method, MethodVersion
from diva_platform.views import methods as views

routes = Blueprint("methods", __name__, url_prefix="/api", description="Describing and calling methods.")


class PublishingSchema(Schema):
    publish = fields.Enum(Publish, by_value=True, required=True)
    source = text(2000)


def visible_method(session: Session, who: Viewer, owner: str | None, name: str) -> Method:
    """Without an owner, an evaluator."""
    method = methods.find(session, owner or accounts.BUNDLED, name, evaluator=owner is None)
    if method is None or not policy.sees_method(who, method):
        raise methods.not_found(f"{owner}/{name}" if owner else name)
    return method


@routes.get("/methods")
@routes.arguments(replies.PageSchema, location="query")
@routes.response(200)
def list_methods(paging: Json) -> Json:
    """The methods that the caller may see."""
    return _list("methods", paging, evaluators=False)


@routes.get("/evaluators")
@routes.arguments(replies.PageSchema, location="query")
@routes.response(200)
def list_evaluators(paging: Json) -> Json:
    """All evaluators."""
    return _list("evaluators", paging, evaluators=True)


@routes.get("/methods/<owner>/<name>")
@routes.get("/methods/<owner>/<name>/<int:version>")
@routes.get("/evaluators/<name>")
@routes.get("/evaluators/<name>/<int:version>")
@routes.response(200)
def describe(name: str, owner: str | None = None, version: int | None = None) -> Json:
    """Its inputs, outputs and limits."""
    who = viewer()
    with store().read() as session:
        return views.method(who, methods.version_of(visible_method(session, who, owner, name), version))


@routes.post("/methods/<owner>/<name>")
@routes.post("/methods/<owner>/<name>/<int:version>")
@routes.post("/evaluators/<name>")
@routes.post("/evaluators/<name>/<int:version>")
@routes.response(202)
def call(name: str, owner: str | None = None, version: int | None = None) -> tuple[Json, int, Json]:
    """Run it on a form with a field for each input. With `Prefer: wait=N`, wait up to N seconds for the result."""
    who, request = viewer(), flask.request
    policy.require_caller(who, store().settings)
    with store().read() as session:
        called = methods.version_of(visible_method(session, who, owner, name), version)
    uploads = {field: [upload(file) for file in files] for field, files in request.files.lists()}
    arguments = calls.admit(store(), called, uploads, request.form.to_dict())
    with store().write() as session:
        run = calls.start(session, who, session.get_one(MethodVersion, called.id), arguments)
    return answer_run(who, run, unfinished_status=202)


@routes.patch("/methods/<owner>/<name>")
@routes.arguments(PublishingSchema)
@routes.response(200)
def publish(body: Json, owner: str, name: str) -> Json:
    """Change how a method is published, for all its versions."""
    who = viewer()
    with store().write() as session:
        method = _own_method(session, who, owner, name)
        methods.set_publishing(session, method, body["publish"], body.get("source"))
        audit.record(session, who, "publish", method.full_name, publish=method.publish)
        return views.method(who, method.versions[-1])


@routes.delete("/methods/<owner>/<name>/<int:version>")
@routes.response(200)
def withdraw(owner: str, name: str, version: int) -> Json:
    """Withdraw a version, which then answers 410."""
    who = viewer()
    with store().write() as session:
        withdrawn = methods.version_of(_own_method(session, who, owner, name), version)
        methods.withdraw(session, who, withdrawn)
        return views.method(who, withdrawn)


def _own_method(session: Session, who: Viewer, owner: str, name: str) -> Method:
    policy.require_account(who)
    method = visible_method(session, who, owner, name)
    if not policy.acts_for(who, method.owner_id):
        raise Forbidden(f"Only {owner} may change {method.full_name}.")
    return method


def _list(key: str, paging: Json, *, evaluators: bool) -> Json:
    who = viewer()
    query = sa.select(Method).where(
        Method.is_evaluator == evaluators,
        policy.visible_methods(who),
        Method.versions.any(~MethodVersion.withdrawn),
    )
    with store().read() as session:
        page = replies.page_of_query(session, query.order_by(Method.name, Method.id), paging)
        return replies.paged(key, page, lambda method: views.method(who, methods.version_of(method)))
