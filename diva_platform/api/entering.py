"""Making a submission, in any of the ways."""

import re
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

import flask
from flask_smorest import Blueprint
from marshmallow import fields

from diva_platform import accounts, policy
from diva_platform.accounts import Viewer
from diva_platform.api import turns
from diva_platform.api.context import (
    allow_image_archive,
    began,
    idle,
    request_time,
    services,
    store,
    uploads_of,
    viewer,
)
from diva_platform.api.manifests import manifest_of
from diva_platform.api.schemas import PullTokenSchema, binary, credentials_of, text
from diva_platform.catalog import methods, pinning, registrations
from diva_platform.competitions import incoming, online, phases, submissions, trials, uploads
from diva_platform.competitions.rules import RequestTime
from diva_platform.errors import DivaError, Forbidden, Invalid
from diva_platform.files import formats, programs
from diva_platform.manifests.model import MethodManifest, Mode, Publish, Way
from diva_platform.serializers import submissions as serializers
from diva_platform.store import space
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Json, Leaderboard, MethodVersion, Submission

routes = Blueprint("entering", __name__, url_prefix="/api/competitions/<name>/submissions", description="Taking part.")
# A way has three steps. The first reads what it needs, and returns the second: its slow work, which holds no connection
# to the database. That returns the third, which enters the submission in a write transaction.
Enter = Callable[[Session, submissions.Entry], Submission]
Work = Callable[[], Enter]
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
    with store().read() as session:
        incoming.check_refusals(session, who)
        competition = phases.get_competition(session, name)
        may_be_in_time = who.organizer or any(phase.is_open_at(began()) for phase in competition.phases)
    with services().arrivals.announced(who, competition.id if may_be_in_time else None, began()) as arrival:
        allow_image_archive()
        body = routes.ARGUMENTS_PARSER.parse(EntrySchema(), location="json" if flask.request.is_json else "form")
        submission = _enter(who, name, body, request_time(), arrival)
    with store().read() as session:
        view = serializers.submission(session, who, submissions.get(session, submission.id))
    return view, 202, {"Location": view["url"]}


@routes.after_request
def record_refusal(response: flask.Response) -> flask.Response:
    """Also of a request that was refused before it reached the route, as for a full disk."""
    request, error = flask.request, response.json["error"] if response.status_code >= 400 and response.json else None
    with suppress(DivaError):
        if error and request.view_args and (who := viewer(key_in_url=True)).id:
            incoming.record_refusal(store(), who, request.view_args["name"], began(), error)
    return response


def _enter(who: Viewer, competition: str, body: Json, time: RequestTime, arrival: incoming.Arrival) -> Submission:
    """`body` is what EntrySchema loads. Files are taken from the request."""
    given = [key for key in _WAYS if body.get(key) or uploads_of(key)]
    if len(given) != 1 or bool(uploads_of(given[0])) != (given[0] in ("archive", "program", "results")):
        raise Invalid("Give one of: `image`, `method` or `online`, or a file as `archive`, `program` or `results`.")
    with turns.ENTERING.take(who.id), store().read() as session:
        entry = _entry(session, who, competition, body, _WAYS[given[0]], time)
        if registered := entry.way is Way.IMAGE and _registered(session, entry, body):
            entry, given = replace(entry, way=Way.PROGRAM if registered.fixed_inputs else Way.IMAGE), ["method"]
        if unused := [key for key, takers in _TAKEN_BY.items() if body.get(key) and given[0] not in takers]:
            what = "a registered method" if registered else f"`{given[0]}`"
            raise Invalid(f"{', '.join(unused)}: this has no effect with {what}. Leave it out.")
        if entry.way is not Way.ONLINE:
            entry.check(session)
            entry.check_limits(session)
        arrival.phase = entry.leaderboard.phase.name
        work = _method(registered, body) if registered else _PREPARE[entry.way](session, entry, body)
    space.require_room(store().settings)
    finish = work()
    with turns.ENTERING.take(who.id), store().write() as session:
        arrival.end(session)
        leaderboard, team = session.get_one(Leaderboard, entry.leaderboard.id), session.get_one(Account, entry.team.id)
        return finish(session, replace(entry, leaderboard=leaderboard, team=team))


def _entry(
    session: Session, who: Viewer, competition: str, body: Json, way: Way, time: RequestTime
) -> submissions.Entry:
    if body.get("team", who.name) != who.name:
        policy.require_organizer(who, "submit for another team")
    phase = phases.phase_for_submitting(phases.get_competition(session, competition), body.get("phase"), time.began)
    team = accounts.get(session, body.get("team", who.name))
    return submissions.Entry(who, team, phases.get_leaderboard(phase, body["task"]), way, time, body["description"])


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


def _method(registered: MethodVersion, body: Json) -> Work:
    def finish(session: Session, entry: submissions.Entry) -> Submission:
        version = session.get_one(MethodVersion, registered.id)
        publish = body.get("publish") if version.method.owner_id == entry.team.id else None
        return submissions.submit_version(session, entry, version, publish, body.get("source"))

    return lambda: finish


def _image(session: Session, entry: submissions.Entry, body: Json) -> Work:
    name = re.split("[:@]", body["image"].rpartition("/")[2])[0]
    manifest, credentials = _manifest(session, entry, body, name), credentials_of(body, entry.actor.name)

    def pull() -> Enter:
        with turns.PULLING.take(entry.team.id) if credentials or entry.actor.organizer else nullcontext():
            pinned = pinning.pin_at_once(
                services().machine, manifest.image, credentials, organizer=entry.actor.organizer
            )
        return partial(submissions.submit_image, manifest=manifest, parts=registrations.Parts(pinned=pinned))

    return pull


def _archive(session: Session, entry: submissions.Entry, body: Json) -> Work:
    upload = uploads_of("archive")[0]
    name = upload.name.partition(".")[0]
    manifest = _manifest(session, entry, body | {"image": registrations.ARCHIVE_IMAGE}, name)

    def keep() -> Enter:
        with idle():
            parts = registrations.Parts(archive=store().blobs.put_file("image.tar", upload.path))
        return partial(submissions.submit_image, manifest=manifest, parts=parts)

    return keep


def _program(session: Session, entry: submissions.Entry, body: Json) -> Work:
    offered, upload = entry.leaderboard.phase.competition.manifest.base_images, uploads_of("program")[0]
    if not (image := offered.get(body.get("base_image") or next(iter(offered), ""))):
        raise Invalid(f"base_image: choose one of: {', '.join(offered)}.")
    manifest = _manifest(session, entry, body | {"image": image}, PurePosixPath(upload.name).stem)
    if (command := manifest.command) is None:
        raise Invalid("A program needs its command, such as --command run.sh.")

    def unpack() -> Enter:
        blobs = store().blobs
        with turns.UNPACKING.take(entry.team.id), store().scratch_folder() as scratch:
            files, starting = programs.unpack(upload.path, upload.name, command, scratch)
            entry.check_storage(store(), sum(path.stat().st_size for path in files.values()))
            stored = dict(zip(files, blobs.put_files((path.name, path) for path in files.values()), strict=True))
        with turns.PULLING.take(entry.team.id):
            # It is the organizer who named the base image.
            pinned = pinning.pin_at_once(services().machine, image, None, organizer=True)
        parts = registrations.Parts(pinned=pinned, program=blobs.put_folder("program", stored))
        return partial(submissions.submit_image, manifest=replace(manifest, command=tuple(starting)), parts=parts)

    return unpack


def _results(session: Session, entry: submissions.Entry, body: Json) -> Work:
    sent, leaderboard = uploads_of("results"), entry.leaderboard
    shown = trials.checked_inputs(leaderboard, policy.downloadable_files(session, entry.actor, leaderboard.split))
    # An organizer's file may be named after a hidden item.
    own = len(sent) == 1 and entry.actor.id == entry.team.id
    name = body.get("name") or (PurePosixPath(formats.safe_name(sent[0].name, "results")).stem if own else "results")

    def unpack() -> Enter:
        with turns.UNPACKING.take(entry.team.id):
            check_size, allow_missing = partial(entry.check_storage, store()), body.get("allow_missing", False)
            received = uploads.receive(store(), leaderboard, sent, shown, check_size, allow_missing=allow_missing)
        return partial(submissions.submit_results, name=name, received=received)

    return unpack


def _online(session: Session, entry: submissions.Entry, body: Json) -> Work:
    policy.require_dataset_access(session, entry.actor, entry.leaderboard.split.dataset)
    return lambda: partial(online.begin, name=body.get("name") or "online")


_PREPARE = {Way.IMAGE: _image, Way.ARCHIVE: _archive, Way.PROGRAM: _program, Way.RESULTS: _results, Way.ONLINE: _online}


def _manifest(session: Session, entry: submissions.Entry, body: Json, default_name: str) -> MethodManifest:
    registrations.check_limits(session, entry.actor, entry.team, is_alone=False)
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
