"""Following a submission."""

import flask
from flask_smorest import Blueprint

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api import replies
from diva_platform.api.context import store, viewer
from diva_platform.competitions import item_results, phases, submissions
from diva_platform.errors import Forbidden, NotFound
from diva_platform.store.database import Session
from diva_platform.store.models import Item, Json, Score, Submission
from diva_platform.views import submissions as views

routes = Blueprint(
    "submissions",
    __name__,
    url_prefix="/api/competitions/<name>/submissions",
    description="Following submissions.",
)


def visible_submission(session: Session, who: Viewer, competition: str, submission_id: str) -> Submission:
    submission = submissions.get(session, submission_id)
    if submission.leaderboard.phase.competition.name != competition or not policy.sees_submission(who, submission):
        raise submissions.not_found(submission_id)
    return submission


def score_with_items(session: Session, who: Viewer, competition: str, submission_id: str) -> Score:
    """The current score, else the pass under way, for a viewer who may see its items."""
    submission = visible_submission(session, who, competition, submission_id)
    score = submission.current_score or next(reversed(submission.scores), None)
    if score is None:
        raise NotFound("This submission has not been run yet.")
    if not policy.sees_items(who, score):
        raise Forbidden("Single items are shown only for a public split, once its results are released.")
    return score


@routes.get("")
@routes.arguments(replies.PageSchema, location="query")
@routes.response(200)
def list_submissions(paging: Json, name: str) -> Json:
    """The caller's own submissions; for an organizer, all."""
    policy.require_account(who := viewer())
    with store().read() as session:
        query = submissions.of_competition(phases.get_competition(session, name))
        page = replies.page_of_query(session, query.where(policy.own_submissions(who)), paging)
        return replies.paged("submissions", page, lambda one: views.submission(session, who, one))


@routes.get("/<submission_id>")
@routes.response(200)
def get_submission(name: str, submission_id: str) -> Json:
    """Its status and score."""
    who = viewer()
    with store().read() as session:
        return views.submission(session, who, visible_submission(session, who, name, submission_id))


@routes.get("/<submission_id>/reports")
@routes.response(200)
def get_reports(name: str, submission_id: str) -> Json:
    """The evaluator's score report; one for each group where groups are ranked apart."""
    who = viewer()
    with store().read() as session:
        return {"reports": views.reports(session, score_with_items(session, who, name, submission_id))}


@routes.get("/<submission_id>/items")
@routes.arguments(replies.PageSchema, location="query")
@routes.response(200)
def list_item_results(paging: Json, name: str, submission_id: str) -> Json:
    """Each item's scores, and for the team its outputs and its run."""
    who = viewer()
    with store().read() as session:
        score = score_with_items(session, who, name, submission_id)
        results, links = replies.page_of_query(session, item_results.of_score(score), paging)
        return {"items": views.items(session, who, score, results), **links}


@routes.get("/<submission_id>/items/<item>/outputs/<port>")
@routes.get("/<submission_id>/items/<item>/outputs/<port>/<path:path>")
@routes.response(200)
def get_item_output(name: str, submission_id: str, item: str, port: str, path: str | None = None) -> flask.Response:
    """What the submission gave for one item."""
    who = viewer()
    with store().read() as session:
        score = score_with_items(session, who, name, submission_id)
        if not policy.sees_outputs(session, who, score):
            raise Forbidden("A submission's outputs are shown only to its team.")
        result = session.scalar(item_results.of_score(score).where(Item.name == item))
    return replies.send_stored(store().blobs, result.outputs.get(port) if result else None, path)
