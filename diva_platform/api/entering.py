"""Making a submission."""

import re

import flask
from flask_smorest import Blueprint
from marshmallow import fields

from diva_platform import accounts, policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import services, store, viewer
from diva_platform.api.manifests import manifest_of
from diva_platform.api.schemas import PullTokenSchema, credentials_of, text
from diva_platform.catalog import methods, pinning
from diva_platform.competitions import phases, submissions
from diva_platform.errors import Forbidden, Invalid
from diva_platform.manifests.model import MethodManifest, Mode, Publish, Way
from diva_platform.store.database import Session
from diva_platform.store.models import Json, MethodVersion
from diva_platform.views import submissions as views

routes = Blueprint("entering", __name__, url_prefix="/api/competitions/<name>/submissions", description="Taking part.")


class EntrySchema(PullTokenSchema):
    task = text(required=True)
    phase = text(metadata={"description": "By default, the first that is open."})
    image = text(500)
    method = text(metadata={"description": "In place of an image: a method that is registered already."})
    command = text(10_000)
    mode = fields.Enum(Mode, by_value=True)
    name = text(metadata={"description": "By default, the image's."})
    description = text(5000, load_default="")
    publish = fields.Enum(Publish, by_value=True)
    source = text(2000)
    team = text(metadata={"description": "For an organizer: the team on whose behalf this is entered."})


@routes.post("")
@routes.doc(requestBody={"required": True, "content": {"application/json": {"schema": EntrySchema}}})
@routes.response(202)
def submit(name: str) -> tuple[Json, int, Json]:
    """Enter a method for a task. Follow `url` until the status is no longer `preparing`."""
    policy.require_account(who := viewer())
    body = routes.ARGUMENTS_PARSER.parse(EntrySchema(), location="json" if flask.request.is_json else "form")
    if ("image" in body) == ("method" in body):
        raise Invalid("Give either `image` or `method`.")
    with store().read() as session:
        entry = _entry(session, who, name, body, Way.IMAGE)
        entry.check(session)
        registered = _registered(session, entry, body)
        manifest = None if registered else _manifest(session, entry, body)
    credentials = credentials_of(body, who.name)
    pinned = None
    if manifest:
        pinned = pinning.pin_at_once(services().machine, manifest.image, credentials, organizer=who.organizer)
    with store().write() as session:
        entry = _entry(session, who, name, body, Way.IMAGE)
        if manifest:
            submission = submissions.submit_image(session, entry, manifest, pinned=pinned)
        else:
            assert registered is not None
            version = session.get_one(MethodVersion, registered.id)
            if "publish" in body and policy.acts_for(who, version.method.owner_id):
                methods.set_publishing(session, version.method, body["publish"], body.get("source"))
            submission = submissions.submit_version(session, entry, version)
        view = views.submission(session, who, submission)
    return view, 202, {"Location": view["url"]}


def _entry(session: Session, who: Viewer, competition: str, body: Json, way: Way) -> submissions.Entry:
    if body.get("team", who.name) != who.name:
        policy.require_organizer(who, "submit for another team")
    phase = phases.phase_for_submitting(phases.get_competition(session, competition), body.get("phase"))
    team = accounts.get(session, body.get("team", who.name))
    return submissions.Entry(who, team, phases.get_leaderboard(phase, body["task"]), way, body["description"])


def _registered(session: Session, entry: submissions.Entry, body: Json) -> MethodVersion | None:
    """The method that `method` names, or that `image` names where it is no image of that method."""
    reference = body.get("method") or body.get("image", "")
    method, number = methods.find_by_reference(session, reference, entry.team.name)
    if "method" not in body:
        is_method = method and policy.may_enter(entry.team.id, method) and "command" not in body
        if not (method and is_method) or any(one.document.get("image") == reference for one in method.versions):
            return None
    if method is None or not policy.sees_method(entry.actor, method):
        raise methods.not_found(reference)
    if not policy.may_enter(entry.team.id, method):
        raise Forbidden(f"{method.full_name} is not yours. A team enters its own methods, or bundled ones.")
    return methods.version_of(method, number)


def _manifest(session: Session, entry: submissions.Entry, body: Json) -> MethodManifest:
    task = entry.leaderboard.task.name
    name = body.get("name") or re.split("[:@]", body["image"].rpartition("/")[2])[0].lower()
    existing = methods.find(session, entry.team.name, name)
    if existing and "name" not in body and existing.versions[-1].manifest.task != task:
        # One image often serves several tasks, and each is a method of its own.
        name = f"{name}-{task}"
        existing = methods.find(session, entry.team.name, name)
    document = {"name": name, "task": task, "description": body["description"]}
    if existing:
        document |= {"publish": existing.publish, "source": existing.source}
    given = {key: body[key] for key in ("image", "command", "mode", "publish", "source") if key in body}
    return manifest_of(MethodManifest, {key: str(value) for key, value in (document | given).items() if value})
