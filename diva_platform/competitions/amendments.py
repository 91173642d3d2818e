"""What happens to a submission after it is made: described, chosen as final, withdrawn or disqualified."""

from datetime import timedelta

from diva_platform.accounts import Viewer
from diva_platform.competitions import finals, rules, scorings, statuses, submissions, ways
from diva_platform.competitions.statuses import Event
from diva_platform.errors import Conflict, Forbidden, Invalid
from diva_platform.store import audit, signals
from diva_platform.store.database import Session
from diva_platform.store.models import Submission, SubmissionStatus

# These requests are small, so the grace for uploads would only let a team wait for the results before it decides.
_GRACE_SECONDS = 10


def describe(session: Session, actor: Viewer, submission: Submission, description: str) -> None:
    """It changes no score, so it is allowed after the deadline too."""
    submission.description = description.strip()
    _record(session, actor, "describe-submission", submission)


def choose(session: Session, actor: Viewer, submission: Submission, time: rules.RequestTime, *, final: bool) -> None:
    """Once a team has chosen any, only its chosen entries are ranked in the groups that they compete in."""
    check_choice(session, actor, submission, time, final=final)
    submission.final = final
    _record(session, actor, "choose-final", submission, final=final)


def check_choice(
    session: Session, actor: Viewer, submission: Submission, time: rules.RequestTime, *, final: bool
) -> None:
    _check_in_time(session, actor, submission, time, "choose its final entries")
    statuses.require(submission, statuses.IN_THE_RUNNING)
    if final and submission.baseline:
        raise Conflict("This entry is a baseline, which takes no rank, so it cannot be a final entry.")
    if final and not finals.may_be_chosen(session, submission):
        limit = submission.leaderboard.phase.rules.finals_per_team
        where = "each group of this task" if submission.leaderboard.task.manifest.rank.is_per_group else "this task"
        entries = "entry" if limit == 1 else "entries"
        raise Conflict(f"A team may choose {limit} final {entries} for {where}. Take back another choice first.")


def mark_baseline(session: Session, actor: Viewer, submission: Submission, *, baseline: bool) -> None:
    statuses.require(submission, statuses.IN_THE_RUNNING)
    submission.baseline, submission.final = baseline, submission.final and not baseline
    _record(session, actor, "mark-baseline", submission, baseline=baseline)


def withdraw(session: Session, actor: Viewer, submission: Submission, time: rules.RequestTime) -> None:
    """Its place in the quota comes back only if the team can have learnt nothing of the split from it."""
    check_withdrawal(session, actor, submission, time)
    if not submission.scorings and not ways.BY_NAME[submission.way].item_by_item:
        submission.uses_quota = False
    if submission.status in statuses.UNACCEPTED:
        submissions.abandon(session, submission)
    scorings.stop(session, submission.scorings)
    statuses.change(submission, Event.WITHDRAW)
    submission.final = False
    _record(session, actor, "withdraw-submission", submission)


def check_withdrawal(session: Session, actor: Viewer, submission: Submission, time: rules.RequestTime) -> None:
    _check_in_time(session, actor, submission, time, "withdraw an entry")
    statuses.require(submission, Event.WITHDRAW.sources)


def disqualify(session: Session, actor: Viewer, submission: Submission, reason: str) -> None:
    """Its team is told the reason. Its scores are kept, and leave the leaderboard."""
    if not reason.strip():
        raise Invalid("Give a reason, which the team will read.")
    if submission.status in statuses.UNACCEPTED:
        raise Conflict(f"This submission is still {submission.status}. Wait until it is accepted, or withdraw it.")
    submission.before_disqualification = {"status": submission.status, "error": submission.error}
    scorings.stop(session, submission.scorings)
    statuses.change(submission, Event.DISQUALIFY, {"code": "disqualified", "message": reason})
    _record(session, actor, "disqualify", submission, reason=reason)


def reinstate(session: Session, actor: Viewer, submission: Submission) -> None:
    """Undo a disqualification. A final entry is final again, unless its team has chosen others in its place."""
    statuses.require(submission, Event.REINSTATE.sources, ", not disqualified")
    # An older release did not record the earlier status.
    before, scoring = submission.before_disqualification or {"status": "scored"}, submission.current_scoring
    submission.final = submission.final and finals.may_be_chosen(session, submission)
    if before["status"] == SubmissionStatus.SCORED and scoring and scoring.versions == submission.leaderboard.versions:
        event = Event.REINSTATE_SCORED
    else:
        event = Event.REINSTATE_FAILED if before["status"] == SubmissionStatus.FAILED else Event.REINSTATE
    statuses.change(submission, event, before.get("error"))
    if before["status"] == SubmissionStatus.RUNNING and not submission.is_suspended:
        scorings.start(session, submission)
    submission.before_disqualification = None
    _record(session, actor, "reinstate", submission)


def _check_in_time(session: Session, actor: Viewer, submission: Submission, time: rules.RequestTime, act: str) -> None:
    phase, team_id = submission.leaderboard.phase, submission.account_id
    is_late = phase.is_closed_at(max(time.began, time.received - timedelta(seconds=_GRACE_SECONDS)), team_id)
    if (is_late or rules.is_overtaken(session, phase, team_id, time)) and not actor.organizes(phase.competition_id):
        raise Forbidden(f"The phase {phase.name} has closed, so a team can no longer {act}. Ask an organizer.")


def _record(session: Session, actor: Viewer, action: str, submission: Submission, **details: object) -> None:
    signals.send(session, signals.RANKINGS)
    audit.record(
        session,
        actor,
        action,
        submission.id,
        competition_id=submission.competition_id,
        team=submission.account.name,
        **details,
    )
