"""Who may submit, when, how and how often."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from diva_platform import clock, datasets
from diva_platform.errors import Forbidden, Invalid, TooMany
from diva_platform.manifests.model import Mode
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Leaderboard, Phase, Submission

_DAY = timedelta(days=1)
_TAKES_A_PLACE = Submission.uses_quota & ~Submission.is_organizers_baseline()


@dataclass(frozen=True)
class RequestTime:
    """When a request began, and when its body had arrived. Nothing after that counts against its sender."""

    began: datetime
    received: datetime


@dataclass(frozen=True)
class Quota:
    """What a team has left for one task in one phase. None is no limit."""

    total: int | None
    today: int | None


def quota_left(session: Session, leaderboard: Leaderboard, account_id: int, at: datetime | None = None) -> Quota:
    rules = leaderboard.phase.rules
    used = sa.select(sa.func.count()).where(
        Submission.leaderboard_id == leaderboard.id,
        Submission.account_id == account_id,
        _TAKES_A_PLACE,
    )
    # A sliding day is the same in every time zone.
    recent = used.where(Submission.created_at > (at or clock.now()) - _DAY)

    def left(limit: int | None, query: sa.Select[int]) -> int | None:
        return None if limit is None else max(0, limit - session.execute(query).scalar_one())

    return Quota(left(rules.per_team, used), left(rules.per_day, recent))


def check_quota(session: Session, leaderboard: Leaderboard, account: Account, at: datetime) -> None:
    phase, quota = leaderboard.phase, quota_left(session, leaderboard, account.id, at)
    where = f"for {leaderboard.task.name} in the phase {phase.name}"
    if quota.total == 0:
        raise TooMany(f"{account.name} has used its quota of {phase.rules.per_team} submissions {where}.")
    if quota.today == 0:
        raise TooMany(
            f"{account.name} has used its daily quota of {phase.rules.per_day} submissions {where}. "
            "One comes free 24 hours after it was made."
        )


def retake_place(session: Session, submission: Submission) -> bool:
    """An entry that the platform failed gave its place in the quota back. Returns False if the team has used it."""
    rules, own = submission.leaderboard.phase.rules, submission.created_at
    if submission.uses_quota or (submission.baseline and submission.by_organizer):
        submission.uses_quota = True
        return True
    others = sa.select(Submission.created_at).where(
        Submission.leaderboard_id == submission.leaderboard_id,
        Submission.account_id == submission.account_id,
        _TAKES_A_PLACE,
    )
    times = sorted([own, *session.scalars(others)])
    days = ([time for time in times if first <= time < first + _DAY] for first in times if first <= own < first + _DAY)
    is_full = rules.per_team is not None and len(times) > rules.per_team
    submission.uses_quota = not (is_full or (rules.per_day is not None and max(map(len, days)) > rules.per_day))
    return submission.uses_quota


def check_mode(phase: Phase, mode: Mode) -> None:
    if mode not in phase.rules.modes:
        raise Invalid(f"The phase {phase.name} does not take methods with 'mode: {mode}'.")


def check_dates(session: Session, phase: Phase, team_id: int, time: RequestTime) -> None:
    grace_seconds, closes = session.store.settings.deadline_grace_seconds, phase.closes_for(team_id)
    if phase.is_closed_at(time.began, team_id):
        raise Forbidden(f"The phase {phase.name} closed at {closes:%Y-%m-%d %H:%M %Z}.")
    if not phase.is_open_at(time.began, team_id):
        raise Forbidden(f"The phase {phase.name} opens at {phase.rules.opens:%Y-%m-%d %H:%M %z}.")
    if closes and (late := (time.received - closes).total_seconds()) > grace_seconds:
        raise Forbidden(
            f"This began before the phase {phase.name} closed, but its upload ended {late:.0f} seconds after that, "
            f"and the grace is {grace_seconds:g} seconds."
        )
    if is_overtaken(session, phase, team_id, time):
        raise Forbidden(
            f"This began before the phase {phase.name} closed, but its upload ended only after an organizer had "
            "handed out the results or the truth."
        )


def is_overtaken(session: Session, phase: Phase, team_id: int, time: RequestTime) -> bool:
    """Returns True if the request ended after the deadline, and could have used the phase's results or truth."""
    was_released = phase.released_at is not None and phase.released_at < time.received
    return phase.is_closed_at(time.received, team_id) and (was_released or is_truth_out(session, phase))


def is_truth_out(session: Session, phase: Phase) -> bool:
    """Returns True if a split that was hidden from its teams has since become public."""
    return any(datasets.became_public(session, leaderboard.split) for leaderboard in phase.leaderboards)
