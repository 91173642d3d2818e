import sqlalchemy as sa

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.catalog import usage
from diva_platform.serializers import methods
from diva_platform.serializers.common import link
from diva_platform.store.database import Session
from diva_platform.store.models import Json, MethodVersion, Submission, SubmissionStatus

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
    return methods.method(viewer, version) | {
        "usual_seconds": usage.usual_seconds(session, version),
        "results": [
            result
            for submission in session.scalars(scored)
            if policy.sees_scores(viewer, submission.leaderboard)
            for result in _results(submission)
        ],
    }


def _results(submission: Submission) -> list[Json]:
    leaderboard, scoring = submission.leaderboard, submission.current_scoring
    competition, task, phase = leaderboard.phase.competition.name, leaderboard.task, leaderboard.phase.name
    return [
        {
            "competition": competition,
            "phase": phase,
            "task": task.name,
            "group": score.group,
            "version": submission.version.number if submission.version else None,
            "metric": task.manifest.rank.metric,
            "score": score.value,
            "leaderboard_url": f"{link('competitions', competition, 'leaderboards', task.name)}?phase={phase}",
        }
        for score in (scoring.scores if scoring else ())
    ]
