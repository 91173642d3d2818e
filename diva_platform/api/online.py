"""Taking part online, item by item."""

import flask
from flask_smorest import Blueprint
from marshmallow import EXCLUDE, Schema, fields

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api import entering
from diva_platform.api.context import began, request_time, services, store, upload, viewer
from diva_platform.api.downloads import send_stored
from diva_platform.api.fields import text
from diva_platform.competitions import inputs, online
from diva_platform.errors import Invalid
from diva_platform.lookups import visible_submission
from diva_platform.schemas.files import FILE
from diva_platform.schemas.submissions import NextItemSchema
from diva_platform.serializers.links import link
from diva_platform.serializers.runs import stored_file
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Submission

routes = Blueprint(
    "online", __name__, url_prefix="/api/competitions/<name>/submissions/<submission_id>/next", description=__doc__
)


class AnswerSchema(Schema):
    item = text(required=True)
    failed = fields.Boolean(load_default=False, metadata={"description": "Give the item up; it counts as the worst."})


@routes.get("")
@routes.response(200, NextItemSchema)
def get_next_item(name: str, submission_id: str) -> Json:
    """The item that awaits a result, with its inputs. `item` is null once the submission is complete."""
    who = viewer(key_in_url=True)
    with store().read() as session:
        return _state(session, _own(session, who, name, submission_id))


@routes.get("/<item>/<port>")
@routes.doc(responses=FILE)
def get_next_input(name: str, submission_id: str, item: str, port: str) -> flask.Response:
    """An input of the item that awaits a result."""
    who = viewer(key_in_url=True)
    with store().read() as session:
        submission = _own(session, who, name, submission_id)
        current = online.require_current(session, submission, item, began())
        files = inputs.item_inputs(submission.leaderboard.task.manifest, current)
    return send_stored(store().blobs, files.get(port))


@routes.post("")
@routes.doc(requestBody={"required": True, "content": {"multipart/form-data": {"schema": AnswerSchema}}})
@routes.response(200, NextItemSchema)
def answer_item(name: str, submission_id: str) -> Json:
    """Send the current item's result, with a file for each of the task's outputs. The reply is the next item."""
    who = viewer(key_in_url=True)
    with store().read() as session:
        submission = _own(session, who, name, submission_id)
        phase = submission.leaderboard.phase
        # Only the last answer makes an entry that a batch or a release would miss.
        is_last = not phase.is_closed_at(began(), submission.account_id) and online.is_at_last_item(session, submission)
    with services().arrivals.announced(who, phase.competition_id if is_last else None, began()) as arrival:
        body = routes.ARGUMENTS_PARSER.parse(AnswerSchema(), location="form", unknown=EXCLUDE)
        time, sent = request_time(), {port: upload(file) for port, file in flask.request.files.items()}
        if body["failed"] and sent:
            raise Invalid("Send either the result or failed=true, not both.")
        arrival.phase = phase.name
        answer = online.Answer(body["item"], sent, body["failed"], time)
        warnings = online.answer(store(), services().waiting_room, submission_id, answer, arrival)
    with store().read() as session:
        return _state(session, _own(session, who, name, submission_id)) | {"warnings": warnings}


@routes.after_request
def _record_refusal(response: flask.Response) -> flask.Response:
    """A malformed answer is not recorded, since the team simply sends it again."""
    is_notable = flask.request.method == "POST" and (response.status_code == 403 or response.status_code >= 500)
    return entering.record_refusal(response) if is_notable else response


def _own(session: Session, who: Viewer, competition: str, submission_id: str) -> Submission:
    policy.require_account(who)
    submission = visible_submission(session, who, competition, submission_id)
    policy.require_online_entrant(session, who, submission)
    return submission


def _state(session: Session, submission: Submission) -> Json:
    leaderboard, item = submission.leaderboard, online.current_item(session, submission, began())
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
