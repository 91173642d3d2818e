import flask
from flask_smorest import Blueprint
from marshmallow import Schema

from diva_platform import policy
from diva_platform.api.context import store, viewer
from diva_platform.api.fields import text
from diva_platform.competitions import notes, submissions
from diva_platform.errors import NotFound
from diva_platform.lookups import organized_submission, visible_submission
from diva_platform.schemas.files import PLAIN_TEXT
from diva_platform.schemas.submissions import SubmissionSchema
from diva_platform.serializers import runs
from diva_platform.serializers import submissions as serializers
from diva_platform.store.models import Json

routes = Blueprint(
    "notes",
    __name__,
    url_prefix="/api/competitions/<name>/submissions/<submission_id>/notes",
    description="What organizers tell a team.",
)


class NewNoteSchema(Schema):
    run = text(load_default=None, metadata={"description": "The id of the run whose log the team may read."})
    note = text(5000, load_default="")


@routes.post("")
@routes.arguments(NewNoteSchema)
@routes.response(201, SubmissionSchema)
def share_with_team(body: Json, name: str, submission_id: str) -> Json:
    """Share a note, or one run's log, with a submission's team. A method may print what it saw, so read it first."""
    who, log = viewer(), None
    with store().read() as session:
        submission = organized_submission(session, who, name, submission_id, "write to a team")
        if body["run"]:
            log = runs.log(session, who, notes.shareable_run(session, submission, body["run"]))
    stored = None if log is None else store().blobs.put_bytes("log.txt", log)
    with store().write() as session:
        notes.add(session, who, submissions.get(session, submission_id), body["note"], stored, body["run"])
    with store().read() as session:
        return serializers.submission(session, who, submissions.get(session, submission_id))


@routes.get("/<int(max=1000000):note>/log")
@routes.doc(responses=PLAIN_TEXT)
def get_shared_log(name: str, submission_id: str, note: int) -> flask.Response:
    """A log that an organizer has shared."""
    who = viewer()
    with store().read() as session:
        submission = visible_submission(session, who, name, submission_id)
        policy.require_acting_for(who, submission, "read what was shared with it")
        if not (log := notes.get(submission, note).log):
            raise NotFound("This note has no log.")
    return flask.Response(store().blobs.read(log), mimetype="text/plain")
