"""Suspending an account, which ends all its work, and letting it back in."""

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from diva_platform import accounts, clock
from diva_platform.accounts import Viewer
from diva_platform.catalog import registrations
from diva_platform.competitions import scorings, submissions
from diva_platform.errors import Conflict
from diva_platform.runs import queueing
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Registration, RegistrationStatus, Run, Submission, SubmissionStatus

_SUSPENDED = {"code": "suspended", "message": "An organizer suspended the account meanwhile. No quota was used."}


def suspend(session: Session, actor: Viewer, account: Account, reason: str = "") -> None:
    """Its scores stay on the leaderboards, and its accepted entries wait."""
    if account.id == actor.id or account.name == accounts.BUNDLED:
        raise Conflict(f"{account.name} is your own account, or the platform's, so you cannot suspend it.")
    if account.suspended_at:
        return
    account.suspended_at = clock.now()
    cancelled = queueing.cancel(session, Run.account_id == account.id, wake=False)
    for submission in _own(session, account, SubmissionStatus.PREPARING):
        submissions.reject(session, submission, _SUSPENDED)
    under_way = _own(session, account, SubmissionStatus.RUNNING, SubmissionStatus.SCORED)
    scorings.stop(session, [scoring for submission in under_way for scoring in submission.scorings])
    preparing = (Registration.owner_id == account.id, Registration.status == RegistrationStatus.PREPARING)
    for pending in session.scalars(sa.select(Registration).where(*preparing)).all():
        registrations.refuse(session, pending, _SUSPENDED)
    audit.record(session, actor, "suspend-account", account.name, reason=reason, cancelled_runs=cancelled)


def reinstate(session: Session, actor: Viewer, account: Account) -> None:
    """The scoring that the suspension stopped goes on."""
    if account.suspended_at is None:
        raise Conflict(f"The account {account.name} is not suspended.")
    account.suspended_at = None
    for submission in _own(session, account, SubmissionStatus.WAITING):
        if submission.launched and not submission.is_suspended:
            scorings.start(session, submission)
    audit.record(session, actor, "reinstate-account", account.name)


def _own(session: Session, account: Account, *statuses: SubmissionStatus) -> list[Submission]:
    is_own = (Submission.account_id == account.id) | (Submission.owner_id == account.id)
    query = sa.select(Submission).where(is_own, Submission.status.in_(statuses))
    return list(session.scalars(query.options(selectinload(Submission.scorings))))
