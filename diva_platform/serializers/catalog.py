import sqlalchemy as sa

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.catalog import usage
from diva_platform.schemas.methods import MethodResultSchema
from diva_platform.serializers import methods
from diva_platform.serializers.links import link
from diva_platform.store.database import Session
from diva_platform.store.models import Json, MethodVersion, Score, Submission, SubmissionStatus

_MAX_RESULTS = 50


def entry(session: Session, viewer: Viewer, version: MethodVersion) -> Json:
    """A method's description, with what is known of it from its runs and submissions."""
    scored = (
        sa.select(Submission)
        .join(MethodVersion)
        .where(MethodVersion.method_id == version.method_id, Submission.status == SubmissionStatus.SCORED)
        .order_by(Submission.created_at.desc())
        .limit(_MAX_RESULTS)
    )
    results = [
        _result(score)
        for submission in session.scalars(scored)
        if submission.current_scoring and policy.sees_scores(viewer, submission.leaderboard)
        for score in submission.current_scoring.scores
    ]
    return methods.method(viewer, version) | {
        "usual_seconds": usage.usual_seconds(session, version),
        "results": results,
    }


def _result(score: Score) -> Json:
    leaderboard = score.scoring.submission.leaderboard
    address = link("competitions", leaderboard.phase.competition.name, "leaderboards", leaderboard.task.name)
    return MethodResultSchema.of(score, leaderboard_url=f"{address}?phase={leaderboard.phase.name}")
