"""Making a submission, in any of the ways."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath

import flask
from flask_smorest import Blueprint
from marshmallow import fields

from diva_platform import accounts, policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import allow_image_archive, services, store, uploads_of, viewer
from diva_platform.api.manifests import manifest_of
from diva_platform.api.schemas import PullTokenSchema, binary, credentials_of, text
from diva_platform.catalog import methods, pinning, registration
from diva_platform.competitions import online, phases, submissions, uploads
from diva_platform.errors import Forbidden, Invalid
from diva_platform.files import formats, programs
from diva_platform.manifests.model import MethodManifest, Mode, Publish, Way
from diva_platform.store.database import Session
from diva_platform.store.models import Json, MethodVersion, Submission
from diva_platform.views import submissions as views

routes = Blueprint("entering", __name__, url_prefix="/api/competitions/<name>/submissions", description="Taking part.")
# The slow work is done first, outside any transaction. What is left then enters the submission.
Enter = Callable[[Session, submissions.Entry], Submission]
_WAYS = {
    "image": Way.IMAGE,
    "method": Way.IMAGE,
    "archive": Way.ARCHIVE,
    "program": Way.PROGRAM,
    "results": Way.RESULTS,
    "online": Way.ONLINE,
}
# The fields that only some of them take.
_TAKEN_BY = {
    "command": ("image", "archive", "program"),
    "mode": ("image", "archive", "program"),
    "name": ("image", "archive", "program", "results", "online"),
    "publish": ("image", "method", "archive", "program"),
    "source": ("image", "method", "archive", "program"),
    "base_image": ("program",),
    "allow_missing": ("results",),
}


class EntrySchema(PullTokenSchema):
    task = text(required=True)
    phase = text(metadata={"description": "By default, the first that is open."})
    image = text(500)
    method = text(metadata={"description": "In place of an image: a method that is registered already."})
    online = fields.Boolean(metadata={"description": "Begin or resume a submission that is sent item by item."})
    command = text(10_000)
    mode = fields.Enum(Mode, by_value=True)
    base_image = text(metadata={"description": "For a program: one of the competition's `base_images`."})
    allow_missing = fields.Boolean(metadata={"description": "For results: a missing item counts as the worst."})
    name = text(100, metadata={"description": "By default, the image's or the file's."})
    description = text(5000, load_default="")
    publish = fields.Enum(Publish, by_value=True)
    source = text(2000)
    team = text(metadata={"description": "For an organizer: the team on whose behalf this is entered."})


class EntryFormSchema(EntrySchema):
    archive = binary("What `docker save` wrote.")
    program = binary("A ZIP with a program and its dependencies.")
    results = binary("A result file, or a ZIP of them. It may be repeated.")


@routes.post("")
@routes.doc(
    requestBody={
        "required": True,
        "content": {"application/json": {"schema": EntrySchema}, "multipart/form-data": {"schema": EntryFormSchema}},
    }
)
@routes.response(202)
def submit(name: str) -> tuple[Json, int, Json]:
    """Enter for a task. Follow `url` until the status is no longer `preparing`."""
    policy.require_account(who := viewer(key_in_url=True))
    allow_image_archive()
    body = routes.ARGUMENTS_PARSER.parse(EntrySchema(), location="json" if flask.request.is_json else "form")
    submission = enter(who, name, body)
    with store().read() as session:
        view = views.submission(session, who, submissions.get(session, submission.id))
    return view, 202, {"Location": view["url"]}


def enter(who: Viewer, competition: str, body: Json) -> Submission:
    """`body` is what EntrySchema loads. Files are taken from the request."""
    given = [key for key in _WAYS if body.get(key) or uploads_of(key)]
    if len(given) != 1 or bool(uploads_of(given[0])) != (given[0] in ("archive", "program", "results")):
        raise Invalid("Give one of: `image`, `method` or `online`, or a file as `archive`, `program` or `results`.")
    with store().read() as session:
        entry = _entry(session, who, competition, body, _WAYS[given[0]])
        if registered := entry.way is Way.IMAGE and _registered(session, entry, body):
            entry, given = replace(entry, way=Way.PROGRAM if registered.fixed_inputs else Way.IMAGE), ["method"]
        if idle := [key for key, takers in _TAKEN_BY.items() if body.get(key) and given[0] not in takers]:
            what = "a registered method" if registered else f"`{given[0]}`"
            raise Invalid(f"{', '.join(idle)}: this has no effect with {what}. Leave it out.")
        if entry.way is not Way.ONLINE:
            entry.check(session)
        finish = _method(registered, body) if registered else _PREPARE[entry.way](session, entry, body)
    with store().write() as session:
        return finish(session, _entry(session, who, competition, body, entry.way))


def _entry(session: Session, who: Viewer, competition: str, body: Json, way: Way) -> submissions.Entry:
    if body.get("team", who.name) != who.name:
        policy.require_organizer(who, "submit for another team")
    phase = phases.phase_for_submitting(phases.get_competition(session, competition), body.get("phase"))
    team = accounts.get(session, body.get("team", who.name))
    return submissions.Entry(who, team, phases.get_leaderboard(phase, body["task"]), way, body["description"])


def _registered(session: Session, entry: submissions.Entry, body: Json) -> MethodVersion | None:
    """The method that `method` names, or that `image` names where it is no image of that method."""
    reference = body.get("method") or body["image"]
    method, number = methods.find_by_reference(session, reference, entry.team.name)
    if not body.get("method"):
        # Another team's method of that name says nothing of what a registry holds under it.
        is_own = method and (method.owner_id == entry.team.id or method.versions[-1].bundled) and "command" not in body
        if not (method and is_own) or any(one.document.get("image") == reference for one in method.versions):
            return None
    if method is None or not policy.sees_method(entry.actor, method):
        raise methods.not_found(reference)
    if not policy.may_enter(session, entry.team.id, version := methods.version_of(method, number)):
        raise Forbidden(f"A team enters its own or bundled methods, or pipelines of those. {reference} is not one.")
    return version


def _method(registered: MethodVersion, body: Json) -> Enter:
    def finish(session: Session, entry: submissions.Entry) -> Submission:
        version = session.get_one(MethodVersion, registered.id)
        if "publish" in body and version.method.owner_id == entry.team.id:
            methods.set_publishing(session, version.method, body["publish"], body.get("source"))
        return submissions.submit_version(session, entry, version)

    return finish


def _image(session: Session, entry: submissions.Entry, body: Json) -> Enter:
    name = re.split("[:@]", body["image"].rpartition("/")[2])[0]
    manifest, credentials = _manifest(session, entry, body, name), credentials_of(body, entry.actor.name)
    pinned = pinning.pin_at_once(services().machine, manifest.image, credentials, organizer=entry.actor.organizer)
    return lambda session, entry: submissions.submit_image(session, entry, manifest, registration.Parts(pinned=pinned))


def _archive(session: Session, entry: submissions.Entry, body: Json) -> Enter:
    upload = uploads_of("archive")[0]
    name = upload.name.partition(".")[0]
    manifest = _manifest(session, entry, body | {"image": registration.ARCHIVE_IMAGE}, name)
    parts = registration.Parts(archive=store().blobs.put_file("image.tar", upload.path))
    return lambda session, entry: submissions.submit_image(session, entry, manifest, parts)


def _program(session: Session, entry: submissions.Entry, body: Json) -> Enter:
    offered, upload = entry.leaderboard.phase.competition.manifest.base_images, uploads_of("program")[0]
    if not (image := offered.get(body.get("base_image") or next(iter(offered), ""))):
        raise Invalid(f"base_image: choose one of: {', '.join(offered)}.")
    manifest = _manifest(session, entry, body | {"image": image}, PurePosixPath(upload.name).stem)
    if manifest.command is None:
        raise Invalid("A program needs its command, such as --command run.sh.")
    with store().scratch_folder() as scratch:
        files, command = programs.unpack(upload.path, upload.name, manifest.command, scratch)
        stored = {name: store().blobs.put_file(path.name, path) for name, path in files.items()}
    # It is the organizer who named the base image.
    pinned = pinning.pin_at_once(services().machine, image, None, organizer=True)
    parts = registration.Parts(pinned=pinned, program=store().blobs.put_folder("program", stored))
    manifest = replace(manifest, command=tuple(command))
    return lambda session, entry: submissions.submit_image(session, entry, manifest, parts)


def _results(session: Session, entry: submissions.Entry, body: Json) -> Enter:
    sent, items = uploads_of("results"), uploads.items_of(session, entry.leaderboard)
    task = entry.leaderboard.task.manifest
    received = uploads.receive(store(), task, items, sent, allow_missing=body.get("allow_missing", False))
    # An organizer's file may be named after a hidden item.
    own = len(sent) == 1 and entry.actor.id == entry.team.id
    name = body.get("name") or (PurePosixPath(formats.safe_name(sent[0].name, "results")).stem if own else "results")
    return lambda session, entry: submissions.submit_results(session, entry, name, received)


def _online(session: Session, entry: submissions.Entry, body: Json) -> Enter:
    policy.require_dataset_access(session, entry.actor, entry.leaderboard.split.dataset)
    return lambda session, entry: online.begin(session, entry, body.get("name") or "online")


_PREPARE = {Way.IMAGE: _image, Way.ARCHIVE: _archive, Way.PROGRAM: _program, Way.RESULTS: _results, Way.ONLINE: _online}


def _manifest(session: Session, entry: submissions.Entry, body: Json, default_name: str) -> MethodManifest:
    task = entry.leaderboard.task.name
    name = body.get("name") or "-".join(re.findall(r"[a-z0-9][a-z0-9._]*", default_name.lower()))[:60] or task
    existing = methods.find(session, entry.team.name, name)
    if existing and "name" not in body and existing.versions[-1].manifest.task != task:
        # One image often serves several tasks, and each is a method of its own.
        name = f"{name}-{task}"
        existing = methods.find(session, entry.team.name, name)
    earlier = existing.versions[-1].document if existing else {}
    # A new image does not take the method's entry in the catalogue away.
    document: Json = {key: earlier[key] for key in ("description", "authors", "licence", "citation") if key in earlier}
    document |= {"name": name, "task": task, "source": existing.source if existing else ""}
    keys = ("image", "command", "mode", "publish", "source", "description")
    return manifest_of(MethodManifest, document | {key: str(body[key]) for key in keys if body.get(key)})
