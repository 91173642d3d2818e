"""Taking part online, item by item."""

import flask
from flask_smorest import Blueprint
from marshmallow import EXCLUDE, Schema, fields

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api import replies
from diva_platform.api.context import services, store, upload, viewer
from diva_platform.api.schemas import text
from diva_platform.api.submissions import visible_submission
from diva_platform.competitions import inputs, online, uploads
from diva_platform.errors import Invalid
from diva_platform.runs import queueing
from diva_platform.store.database import Session
from diva_platform.store.models import Files, Json, Submission
from diva_platform.views.common import link
from diva_platform.views.runs import stored_file

routes = Blueprint(
    "online", __name__, url_prefix="/api/competitions/<name>/submissions/<submission_id>/next", description=__doc__
)
_CHECK_SECONDS = 600


class AnswerSchema(Schema):
    item = text(required=True)
    failed = fields.Boolean(load_default=False, metadata={"description": "Give the item up; it counts as the worst."})


@routes.get("")
@routes.response(200)
def get_next_item(name: str, submission_id: str) -> Json:
    """The item that awaits a result, with its inputs. `item` is null once the submission is complete."""
    who = viewer(key_in_url=True)
    with store().read() as session:
        return _state(session, _own(session, who, name, submission_id))


@routes.get("/<item>/<port>")
@routes.response(200)
def get_next_input(name: str, submission_id: str, item: str, port: str) -> flask.Response:
    """An input of the item that awaits a result."""
    who = viewer(key_in_url=True)
    with store().read() as session:
        submission = _own(session, who, name, submission_id)
        current = online.require_current(session, submission, item)
        files = inputs.item_inputs(submission.leaderboard.task.manifest, current)
    return replies.send_stored(store().blobs, files.get(port))


@routes.post("")
@routes.doc(requestBody={"required": True, "content": {"multipart/form-data": {"schema": AnswerSchema}}})
@routes.response(200)
def answer_item(name: str, submission_id: str) -> Json:
    """Send the current item's result, with a file for each of the task's outputs. The reply is the next item."""
    who = viewer(key_in_url=True)
    with store().read() as session:
        task = _own(session, who, name, submission_id).leaderboard.task.manifest
    body = routes.ARGUMENTS_PARSER.parse(AnswerSchema(), location="form", unknown=EXCLUDE)
    outputs: Files = {}
    if body["failed"] and flask.request.files:
        raise Invalid("Send either the result or failed=true, not both.")
    if not body["failed"]:
        outputs = online.admit(store(), task, {port: upload(file) for port, file in flask.request.files.items()})
        _check(who, name, submission_id, body["item"], outputs)
    with store().write() as session:
        online.answer(session, submission := _own(session, who, name, submission_id), body["item"], outputs)
        return _state(session, submission)


def _own(session: Session, who: Viewer, competition: str, submission_id: str) -> Submission:
    policy.require_account(who)
    submission = visible_submission(session, who, competition, submission_id)
    policy.require_online_entrant(session, who, submission)
    return submission


def _check(who: Viewer, competition: str, submission_id: str, item: str, outputs: Files) -> None:
    with store().write() as session:
        online.require_current(session, submission := _own(session, who, competition, submission_id), item)
        check = uploads.start_check(session, submission, {item: outputs})
    if check:
        services().waiting_room.wait(check.id, _CHECK_SECONDS)
        with store().read() as session:
            if problems := uploads.malformed(session, queueing.get(session, check.id)):
                raise Invalid("The result was refused. Mend it and send it again.", problems)


def _state(session: Session, submission: Submission) -> Json:
    leaderboard, item = submission.leaderboard, online.current_item(session, submission)
    address = ("competitions", leaderboard.phase.competition.name, "submissions", submission.id, "next")
    files = inputs.item_inputs(leaderboard.task.manifest, item) if item else {}
    name = item.name if item else None
    return {
        "url": link(*address),
        "dataset_url": link("datasets", leaderboard.split.dataset.name, leaderboard.split.dataset.number),
        "item": name,
        "inputs": {port: stored_file(session.store.blobs, file, *address, name, port) for port, file in files.items()},
        "done": online.answered(session, submission),
        "total": leaderboard.split.item_count,
    }
