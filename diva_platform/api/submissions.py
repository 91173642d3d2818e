"""Following and amending a submission."""

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields
from sqlalchemy.orm import undefer

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api import replies
from diva_platform.api.context import request_time, store, viewer
from diva_platform.api.schemas import text
from diva_platform.competitions import amendments, item_results, phases, submissions
from diva_platform.errors import Forbidden, NotFound
from diva_platform.schemas.files import FILE_OR_FOLDER
from diva_platform.schemas.reports import ScoreReportsSchema
from diva_platform.schemas.submissions import (
    ItemResultPageSchema,
    ScoringPageSchema,
    SubmissionPageSchema,
    SubmissionSchema,
)
from diva_platform.serializers import submissions as serializers
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Account,
    Item,
    ItemResult,
    Json,
    Leaderboard,
    Phase,
    Scoring,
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


class SubmissionQuerySchema(replies.PageSchema):
    phase = text()
    task = text()
    team = text()
    status = fields.Enum(SubmissionStatus, by_value=True)


class AmendmentSchema(Schema):
    description = text(5000)
    final = fields.Boolean(metadata={"description": "Once a team has chosen any, only its chosen entries are ranked."})


class ReasonSchema(Schema):
    reason = text(2000, required=True, metadata={"description": "The team reads it."})


def visible_submission(session: Session, who: Viewer, competition: str, submission_id: str) -> Submission:
    submission = submissions.get(session, submission_id)
    if submission.leaderboard.phase.competition.name != competition or not policy.sees_submission(who, submission):
        raise submissions.not_found(submission_id)
    return submission


def scoring_with_items(session: Session, who: Viewer, competition: str, submission_id: str) -> Scoring:
    """The current score, else the pass under way, for a viewer who may see its items."""
    submission = visible_submission(session, who, competition, submission_id)
    scoring = submission.current_scoring or next(reversed(submission.scorings), None)
    if scoring is None:
        raise NotFound("This submission has not been run yet.")
    if not policy.sees_items(who, scoring):
        raise Forbidden("Single items are shown only for a public split, once its results are released.")
    return scoring


@routes.get("")
@routes.arguments(SubmissionQuerySchema, location="query")
@routes.response(200, SubmissionPageSchema)
def list_submissions(wanted: Json, name: str) -> Json:
    """The caller's own submissions; for an organizer, all."""
    policy.require_account(who := viewer())
    with store().read() as session:
        query = submissions.of_competition(phases.get_competition(session, name))
        query = query.join(Leaderboard.task).join(Submission.account).where(policy.own_submissions(who))
        columns = {"phase": Phase.name, "task": TaskVersion.name, "team": Account.name, "status": Submission.status}
        query = query.where(*(column == wanted[key] for key, column in columns.items() if key in wanted))
        page = replies.page_of_query(session, query, wanted)
        return replies.paged("submissions", page, lambda one: serializers.submission(session, who, one))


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
    """Describe it, or choose it as final."""
    time = request_time()
    policy.require_account(who := viewer())
    with store().write() as session:
        submission = visible_submission(session, who, name, submission_id)
        policy.require_acting_for(who, submission.account_id, "change a submission")
        if "description" in body:
            amendments.describe(session, who, submission, body["description"])
        if "final" in body:
            amendments.choose(session, who, submission, time, final=body["final"])
    return _view(who, submission_id)


@routes.post("/<submission_id>/withdraw")
@routes.response(200, SubmissionSchema)
def withdraw_submission(name: str, submission_id: str) -> Json:
    """Take it out of the competition for good."""
    time = request_time()
    policy.require_account(who := viewer())
    with store().write() as session:
        submission = visible_submission(session, who, name, submission_id)
        policy.require_acting_for(who, submission.account_id, "withdraw a submission")
        amendments.withdraw(session, who, submission, time)
    return _view(who, submission_id)


@routes.post("/<submission_id>/disqualify")
@routes.arguments(ReasonSchema)
@routes.response(200, SubmissionSchema)
def disqualify_submission(body: Json, name: str, submission_id: str) -> Json:
    """Take it off the leaderboard, with a reason."""
    policy.require_organizer(who := viewer(), "disqualify a submission")
    with store().write() as session:
        submission = visible_submission(session, who, name, submission_id)
        amendments.disqualify(session, who, submission, body["reason"])
    return _view(who, submission_id)


@routes.post("/<submission_id>/reinstate")
@routes.response(200, SubmissionSchema)
def reinstate_submission(name: str, submission_id: str) -> Json:
    """Undo a disqualification."""
    policy.require_organizer(who := viewer(), "reinstate a submission")
    with store().write() as session:
        amendments.reinstate(session, who, visible_submission(session, who, name, submission_id))
    return _view(who, submission_id)


@routes.get("/<submission_id>/scores")
@routes.arguments(replies.PageSchema, location="query")
@routes.response(200, ScoringPageSchema)
def list_scores(paging: Json, name: str, submission_id: str) -> Json:
    """Every score that it has had, oldest first, and how each was made."""
    who = viewer()
    with store().read() as session:
        scorings = [
            one
            for one in visible_submission(session, who, name, submission_id).scorings
            if policy.sees_scoring(who, one)
        ]
        return replies.paged(
            "scores", replies.page_of_list(scorings, paging), lambda one: serializers.scoring(session, who, one)
        )


@routes.get("/<submission_id>/reports")
@routes.response(200, ScoreReportsSchema)
def get_reports(name: str, submission_id: str) -> Json:
    """The evaluator's score report; one for each group where groups are ranked apart."""
    who = viewer()
    with store().read() as session:
        return {"reports": serializers.reports(session, scoring_with_items(session, who, name, submission_id))}


@routes.get("/<submission_id>/items")
@routes.arguments(replies.PageSchema, location="query")
@routes.response(200, ItemResultPageSchema)
def list_item_results(paging: Json, name: str, submission_id: str) -> Json:
    """Each item's scores, and for the team its outputs and its run."""
    who = viewer()
    with store().read() as session:
        scoring = scoring_with_items(session, who, name, submission_id)
        results, links = replies.page_of_query(
            session, item_results.of_scoring(scoring).options(undefer(ItemResult.reported)), paging
        )
        return {"items": serializers.items(session, who, scoring, results), **links}


@routes.get("/<submission_id>/items/<item>/outputs/<port>")
@routes.get("/<submission_id>/items/<item>/outputs/<port>/<path:path>", endpoint="get_item_output_file")
@routes.doc(responses=FILE_OR_FOLDER)
def get_item_output(name: str, submission_id: str, item: str, port: str, path: str | None = None) -> flask.Response:
    """What the submission gave for one item."""
    who = viewer()
    with store().read() as session:
        scoring = scoring_with_items(session, who, name, submission_id)
        if not policy.sees_outputs(session, who, scoring):
            raise Forbidden("A submission's outputs are shown only to its team.")
        result = session.scalar(item_results.of_scoring(scoring).where(Item.name == item))
    return replies.send_stored(store().blobs, result.outputs.get(port) if result else None, path)


def _view(who: Viewer, submission_id: str) -> Json:
    """After an act, once its transaction has ended."""
    with store().read() as session:
        return serializers.submission(session, who, submissions.get(session, submission_id))
