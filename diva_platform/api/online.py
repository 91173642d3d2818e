"""Taking part online, item by item."""

import flask
from flask_smorest import Blueprint
from marshmallow import EXCLUDE, Schema, fields

from diva_platform import accounts, policy
from diva_platform.accounts import Viewer
from diva_platform.api import entering, replies, turns
from diva_platform.api.context import began, request_time, services, store, upload, viewer
from diva_platform.api.schemas import text
from diva_platform.api.submissions import visible_submission
from diva_platform.catalog import entry_limits
from diva_platform.competitions import inputs, online, trials
from diva_platform.errors import Failure, Invalid, PlatformFault
from diva_platform.runs import queueing
from diva_platform.serializers.common import link
from diva_platform.serializers.runs import stored_file
from diva_platform.store.database import Session
from diva_platform.store.models import Files, Item, Json, RunStatus, Submission

routes = Blueprint(
    "online", __name__, url_prefix="/api/competitions/<name>/submissions/<submission_id>/next", description=__doc__
)
_CHECK_SECONDS = 600
_JUDGED = (RunStatus.SUCCEEDED, RunStatus.FAILED)
# By submission. An answer that waits for its check takes no seat in the callers' waiting room.
_CHECKING = turns.Turns(500)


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
        current = online.require_current(session, submission, item, began())
        files = inputs.item_inputs(submission.leaderboard.task.manifest, current)
    return replies.send_stored(store().blobs, files.get(port))


@routes.post("")
@routes.doc(requestBody={"required": True, "content": {"multipart/form-data": {"schema": AnswerSchema}}})
@routes.response(200)
def answer_item(name: str, submission_id: str) -> Json:
    """Send the current item's result, with a file for each of the task's outputs. The reply is the next item."""
    who = viewer(key_in_url=True)
    with store().read() as session:
        submission = _own(session, who, name, submission_id)
        task, phase = submission.leaderboard.task.manifest, submission.leaderboard.phase
        # Only the last answer makes an entry that a batch or a release would miss.
        is_last = not phase.is_closed_at(began()) and online.is_at_last_item(session, submission)
    with services().arrivals.announced(who, phase.competition_id if is_last else None, began()) as arrival:
        body = routes.ARGUMENTS_PARSER.parse(AnswerSchema(), location="form", unknown=EXCLUDE)
        time, sent = request_time(), {port: upload(file) for port, file in flask.request.files.items()}
        if body["failed"] and sent:
            raise Invalid("Send either the result or failed=true, not both.")
        arrival.phase = phase.name
        with _CHECKING.take(submission_id):
            with turns.ENTERING.wait(), store().read() as session:
                submission = _own(session, who, name, submission_id)
                item = online.require_current(session, submission, body["item"], time.began)
                is_last = online.is_at_last_item(session, submission)
                entry_limits.check_storage(
                    session, submission.account, sum(one.path.stat().st_size for one in sent.values())
                )
            outputs = {} if body["failed"] else online.store_outputs(store(), task, sent)
            if outputs:
                _check(who, name, submission_id, item, outputs)
            with turns.ENTERING.wait(), store().write() as session:
                arrival.end(session)
                online.answer(session, _own(session, who, name, submission_id), item, outputs, time, is_last=is_last)
    with store().read() as session:
        return _state(session, _own(session, who, name, submission_id))


@routes.after_request
def _record_refusal(response: flask.Response) -> flask.Response:
    """Not of a malformed answer, which the team simply sends again."""
    is_notable = flask.request.method == "POST" and (response.status_code == 403 or response.status_code >= 500)
    return entering.record_refusal(response) if is_notable else response


def _own(session: Session, who: Viewer, competition: str, submission_id: str) -> Submission:
    policy.require_account(who)
    submission = visible_submission(session, who, competition, submission_id)
    policy.require_online_entrant(session, who, submission)
    return submission


def _check(who: Viewer, competition: str, submission_id: str, item: Item, outputs: Files) -> None:
    with turns.ENTERING.wait(), store().write() as session:
        check = online.start_check(session, _own(session, who, competition, submission_id), item, outputs)
    if check is None:
        return
    if not check.finished:
        services().waiting_room.wait(check.id, _CHECK_SECONDS)
    with store().read() as session:
        check = queueing.get(session, check.id)
        accounts.require_active((submission := _own(session, who, competition, submission_id)).account)
        may_try_again = not submission.leaderboard.phase.is_closed
    # After the deadline no retry would be in time, so an answer that the platform could not check is taken as it is.
    if may_try_again and (check.error_code is Failure.PLATFORM or check.status not in _JUDGED):
        raise PlatformFault("The result could not be checked yet, and nothing was lost. Send it again.")
    if objections := trials.objections(store().blobs, check):
        raise Invalid("The result was refused. Mend it and send it again.", [f"malformed: {one}" for one in objections])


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
