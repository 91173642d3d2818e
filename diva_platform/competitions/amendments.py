"""What happens to a submission after it is made: described, chosen as final, withdrawn or disqualified."""

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.competitions import scoring
from diva_platform.errors import Conflict, Forbidden, Invalid
from diva_platform.manifests.model import Way
from diva_platform.store import audit, signals
from diva_platform.store.database import Session
from diva_platform.store.models import Submission, SubmissionStatus


def describe(session: Session, actor: Viewer, submission: Submission, description: str) -> None:
    submission.description = description
    _record(session, actor, "describe-submission", submission)


def choose(session: Session, actor: Viewer, submission: Submission, *, final: bool) -> None:
    """Once a team has chosen any, only its chosen entries are ranked."""
    _check_in_time(actor, submission, "choose its final entries")
    _check_in_the_running(submission)
    limit = submission.leaderboard.phase.rules.finals_per_team
    others = sa.select(sa.func.count()).where(
        Submission.leaderboard_id == submission.leaderboard_id,
        Submission.account_id == submission.account_id,
        Submission.id != submission.id,
        Submission.final,
        Submission.status.not_in(SubmissionStatus.out_of_the_running()),
    )
    if final and limit is not None and session.execute(others).scalar_one() >= limit:
        raise Conflict(f"A team may choose {limit} final entries for this task. Take back another choice first.")
    submission.final = final
    _record(session, actor, "choose-final", submission, final=final)


def withdraw(session: Session, actor: Viewer, submission: Submission) -> None:
    """Its place in the quota comes back only if the team can have learnt nothing of the split from it."""
    _check_in_time(actor, submission, "withdraw an entry")
    _check_in_the_running(submission)
    if not submission.scores and submission.way is not Way.ONLINE:
        submission.uses_quota = False
    _take_out(session, submission, SubmissionStatus.WITHDRAWN)
    submission.error = None
    _record(session, actor, "withdraw-submission", submission)


def disqualify(session: Session, actor: Viewer, submission: Submission, reason: str) -> None:
    """Its team is told the reason. Its scores are kept, and leave the leaderboard."""
    if not reason.strip():
        raise Invalid("Give a reason, which the team will read.")
    _check_in_the_running(submission)
    if submission.status in (SubmissionStatus.PREPARING, SubmissionStatus.RECEIVING):
        raise Conflict(f"This submission is still {submission.status}. Wait until it is accepted, or withdraw it.")
    _take_out(session, submission, SubmissionStatus.DISQUALIFIED)
    submission.error = {"code": "disqualified", "message": reason}
    _record(session, actor, "disqualify", submission, reason=reason)


def reinstate(session: Session, actor: Viewer, submission: Submission) -> None:
    """Undo a disqualification. Without an up-to-date score, it is owed a batch."""
    if submission.status is not SubmissionStatus.DISQUALIFIED:
        raise Conflict(f"This submission is {submission.status}, not disqualified.")
    score = submission.current_score
    is_scored = score is not None and score.versions == submission.leaderboard.versions
    submission.status, submission.error = SubmissionStatus.SCORED if is_scored else SubmissionStatus.WAITING, None
    _record(session, actor, "reinstate", submission)


def _take_out(session: Session, submission: Submission, status: SubmissionStatus) -> None:
    scoring.cancel(session, submission)
    submission.status, submission.final = status, False


def _check_in_time(actor: Viewer, submission: Submission, act: str) -> None:
    phase = submission.leaderboard.phase
    if phase.is_closed and not actor.organizer:
        raise Forbidden(f"The phase {phase.name} has closed, so a team can no longer {act}. Ask an organizer.")


def _check_in_the_running(submission: Submission) -> None:
    if submission.status in SubmissionStatus.out_of_the_running():
        raise Conflict(f"This submission is {submission.status}.")


def _record(session: Session, actor: Viewer, action: str, submission: Submission, **details: object) -> None:
    signals.send(session, signals.RANKINGS)
    audit.record(session, actor, action, submission.id, team=submission.account.name, **details)
