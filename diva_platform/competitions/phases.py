"""Finding a competition, its phases and leaderboards."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.errors import NotFound
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, Leaderboard, Phase

# The start of the name of a competition whose rows are being removed. No manifest can give such a name.
DELETED = "~"


class PhaseState(StrEnum):
    UPCOMING = "upcoming"
    OPEN = "open"
    CLOSED = "closed"


def state_of(phase: Phase, team_id: int | None) -> PhaseState:
    """It is still open to a team that has an extension. One that was closed before its start never opens."""
    now = clock.now()
    if phase.is_closed_at(now, team_id):
        return PhaseState.CLOSED
    return PhaseState.OPEN if phase.is_open_at(now, team_id) else PhaseState.UPCOMING


def get_competition(session: Session, name: str) -> Competition:
    if competition := find_competition(session, name):
        return competition
    raise not_found(name)


def find_competition(session: Session, name: str) -> Competition | None:
    return None if name.startswith(DELETED) else session.scalar(sa.select(Competition).where(Competition.name == name))


def not_found(name: str) -> NotFound:
    return NotFound(f"There is no competition {name!r}.")


def get_phase(competition: Competition, name: str) -> Phase:
    for phase in competition.phases:
        if phase.name == name:
            return phase
    known = ", ".join(phase.name for phase in competition.phases)
    raise NotFound(f"{competition.name} has no phase {name!r}. Its phases are: {known}.")


def get_leaderboard(phase: Phase, task: str) -> Leaderboard:
    for leaderboard in phase.leaderboards:
        if leaderboard.task.name == task:
            return leaderboard
    known = ", ".join(leaderboard.task.name for leaderboard in phase.leaderboards)
    raise NotFound(f"{phase.competition.name} has no task {task!r}. Its tasks are: {known}.")


def phase_for_submitting(
    competition: Competition, name: str | None, at: datetime | None = None, team_id: int | None = None
) -> Phase:
    """By default the first that is open, so that a forgotten flag never spends a final entry."""
    if name:
        return get_phase(competition, name)
    open_ones = (phase for phase in competition.phases if phase.is_open_at(at or clock.now(), team_id))
    return next(open_ones, competition.phases[-1])


def newest_first() -> sa.Select[Competition]:
    return sa.select(Competition).where(~Competition.name.startswith(DELETED)).order_by(Competition.id.desc())
