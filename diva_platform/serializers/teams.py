import sqlalchemy as sa

from diva_platform.competitions import statuses, teams
from diva_platform.schemas.teams import TeamSchema
from diva_platform.serializers.links import link
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Submission, Team


def team(session: Session, shown: Team) -> Json:
    """For the team itself, or an organizer."""
    standing = teams.entries_of(shown).where(Submission.status.in_([*statuses.UNACCEPTED, *statuses.IN_THE_RUNNING]))
    return TeamSchema.of(
        shown,
        accounts=[shown.account.name, *(one.account.name for one in shown.teammates if one.joined)],
        invited=[one.account.name for one in shown.teammates if not one.joined],
        submissions=session.scalar(standing.with_only_columns(sa.func.count(Submission.id))),
        submissions_url=f"{link('competitions', shown.competition.name, 'submissions')}?team={shown.account.name}",
    )
