"""Following and amending a submission."""

from functools import partial

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields
from sqlalchemy.orm import undefer

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import request_time, store, viewer
from diva_platform.api.downloads import send_stored
from diva_platform.api.fields import text
from diva_platform.api.paging import PageSchema, page_of_list, page_of_query, paged
from diva_platform.competitions import amendments, item_results, submissions
from diva_platform.errors import Forbidden
from diva_platform.lookups import (
    organized_submission,
    scoring_with_items,
    visible_competition,
    visible_submission,
)
from diva_platform.schemas.files import FILE_OR_FOLDER, STEM
from diva_platform.schemas.reports import ScoreReportsSchema
from diva_platform.schemas.submissions import (
    ItemResultPageSchema,
    ScoringPageSchema,
    SubmissionPageSchema,
    SubmissionSchema,
)
from diva_platform.serializers import submissions as serializers
from diva_platform.store.models import (
    Account,
    Item,
    ItemResult,
    Json,
    Leaderboard,
    Phase,
    Submission,
    SubmissionStatus,
    TaskVersion,
)

routes = Blueprint(
    "submissions",
    __name__,
    url_prefix="/api/competitions/<name>/submissions",
    description="Following submissions.",
)


class SubmissionQuerySchema(PageSchema):
    phase = text()
    task = text()
    team = text()
    status = fields.Enum(SubmissionStatus, by_value=True)


class AmendmentSchema(Schema):
    description = text(5000)
    final = fields.Boolean(metadata={"description": "Once a team has chosen any, only its chosen entries are ranked."})
    baseline = fields.Boolean(metadata={"description": "For an organizer: it is shown, but takes no rank."})


class ReasonSchema(Schema):
    reason = text(2000, required=True, metadata={"description": "The team reads it."})


@routes.get("")
@routes.arguments(SubmissionQuerySchema, location="query")
@routes.response(200, SubmissionPageSchema)
def list_submissions(wanted: Json, name: str) -> Json:
    """The caller's own submissions; for an organizer, all."""
    policy.require_account(who := viewer())
    with store().read() as session:
        query = submissions.of_competition(competition := visible_competition(session, who, name))
        query = query.join(Leaderboard.task).join(Submission.account).where(policy.own_submissions(who, competition))
        columns = {"phase": Phase.name, "task": TaskVersion.name, "team": Account.name, "status": Submission.status}
        query = query.where(*(column == wanted[key] for key, column in columns.items() if key in wanted))
        query = serializers.for_a_list(query)
        return paged(session, "submissions", query, wanted, partial(serializers.submission, session, who))


@routes.get("/<submission_id>")
@routes.response(200, SubmissionSchema)
def get_submission(name: str, submission_id: str) -> Json:
    """Its status and score."""
    who = viewer(key_in_url=True)
    with store().read() as session:
        return serializers.submission(session, who, visible_submission(session, who, name, submission_id))


@routes.patch("/<submission_id>")
@routes.arguments(AmendmentSchema)
@routes.response(200, SubmissionSchema)
def amend_submission(body: Json, name: str, submission_id: str) -> Json:
    """Describe it, choose it as final, or mark it as a baseline."""
    time = request_time()
    policy.require_account(who := viewer())
    with store().write() as session:
        submission = visible_submission(session, who, name, submission_id)
        policy.require_acting_for(who, submission, "change a submission")
        if "description" in body:
            amendments.describe(session, who, submission, body["description"])
        if "baseline" in body:
            policy.require_organizer_of(who, submission.leaderboard.phase.competition, "mark a baseline")
            amendments.mark_baseline(session, who, submission, baseline=body["baseline"])
        if "final" in body:
            amendments.choose(session, who, submission, time, final=body["final"])
    return _amended(who, submission_id)


@routes.post("/<submission_id>/withdraw")
@routes.response(200, SubmissionSchema)
def withdraw_submission(name: str, submission_id: str) -> Json:
    """Take it out of the competition for good."""
    time = request_time()
    policy.require_account(who := viewer())
    with store().write() as session:
        submission = visible_submission(session, who, name, submission_id)
        policy.require_acting_for(who, submission, "withdraw a submission")
        amendments.withdraw(session, who, submission, time)
    return _amended(who, submission_id)


@routes.post("/<submission_id>/disqualify")
@routes.arguments(ReasonSchema)
@routes.response(200, SubmissionSchema)
def disqualify_submission(body: Json, name: str, submission_id: str) -> Json:
    """Take it off the leaderboard, with a reason."""
    who = viewer()
    with store().write() as session:
        submission = organized_submission(session, who, name, submission_id, "disqualify a submission")
        amendments.disqualify(session, who, submission, body["reason"])
    return _amended(who, submission_id)


@routes.post("/<submission_id>/reinstate")
@routes.response(200, SubmissionSchema)
def reinstate_submission(name: str, submission_id: str) -> Json:
    """Undo a disqualification."""
    who = viewer()
    with store().write() as session:
        submission = organized_submission(session, who, name, submission_id, "reinstate a submission")
        amendments.reinstate(session, who, submission)
    return _amended(who, submission_id)


@routes.get("/<submission_id>/scores")
@routes.arguments(PageSchema, location="query")
@routes.response(200, ScoringPageSchema)
def list_scores(paging: Json, name: str, submission_id: str) -> Json:
    """Every score that it has had, oldest first, and how each was made."""
    who = viewer()
    with store().read() as session:
        submission = visible_submission(session, who, name, submission_id)
        scorings, links = page_of_list([one for one in submission.scorings if policy.sees_scoring(who, one)], paging)
        return {"scores": [serializers.scoring(session, who, one) for one in scorings], **links}


@routes.get("/<submission_id>/reports")
@routes.response(200, ScoreReportsSchema)
def get_reports(name: str, submission_id: str) -> Json:
    """The evaluator's score report; one for each group where groups are ranked apart."""
    who = viewer()
    with store().read() as session:
        return {"reports": serializers.reports(session, scoring_with_items(session, who, name, submission_id))}


@routes.get("/<submission_id>/items")
@routes.arguments(PageSchema, location="query")
@routes.response(200, ItemResultPageSchema)
def list_item_results(paging: Json, name: str, submission_id: str) -> Json:
    """Each item's scores, and for the team its outputs and its run."""
    who = viewer()
    with store().read() as session:
        scoring = scoring_with_items(session, who, name, submission_id)
        results, links = page_of_query(
            session, item_results.of_scoring(scoring).options(undefer(ItemResult.reported)), paging
        )
        return {"items": serializers.items(session, who, scoring, results), **links}


@routes.get("/<submission_id>/items/<item>/outputs/<port>")
@routes.get("/<submission_id>/items/<item>/outputs/<port>/<path:path>", endpoint="get_item_output_file")
@routes.doc(parameters=[STEM], responses=FILE_OR_FOLDER)
def get_item_output(name: str, submission_id: str, item: str, port: str, path: str | None = None) -> flask.Response:
    """What the submission gave for one item."""
    who = viewer()
    with store().read() as session:
        scoring = scoring_with_items(session, who, name, submission_id)
        if not policy.sees_outputs(session, who, scoring):
            raise Forbidden("A submission's outputs are shown only to its team.")
        result = session.scalar(item_results.of_scoring(scoring).where(Item.name == item))
    return send_stored(store().blobs, result.outputs.get(port) if result else None, path)


def _amended(who: Viewer, submission_id: str) -> Json:
    """Returns the submission after a change. Call it once the write transaction has ended."""
    with store().read() as session:
        return serializers.submission(session, who, submissions.get(session, submission_id))
