"""Joining a competition, and the organizer's answer."""

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.competitions import rules
from diva_platform.errors import Forbidden, Invalid, NotFound
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Competition, Team, TeamStatus


def of_competition(competition: Competition) -> sa.Select[Team]:
    return sa.select(Team).where(Team.competition_id == competition.id).order_by(Team.id)


def get(session: Session, competition: Competition, account: Account) -> Team:
    if team := rules.team_of(session, competition.id, account.id):
        return team
    raise NotFound(f"{account.name} has not joined {competition.name}.")


def join(
    session: Session,
    actor: Viewer,
    competition: Competition,
    account: Account,
    *,
    members: list[str] | None = None,
    affiliations: list[str] | None = None,
    contact: str | None = None,
    tasks: list[str] | None = None,
) -> Team:
    """Join, or change the team's details. Those that are not given stay, and a refused team stays refused."""
    manifest = competition.manifest
    known = [task.name for task in manifest.tasks]
    if unknown := [task for task in tasks or () if task not in known]:
        raise Invalid(f"{competition.name} has no task {unknown[0]!r}. Its tasks are: {', '.join(known)}.")
    if not (team := rules.team_of(session, competition.id, account.id)):
        if manifest.signup == "by-invitation" and not actor.organizer:
            raise Forbidden(f"{competition.name} is by invitation. Ask an organizer to invite {account.name}.")
        checked = manifest.signup == "open" or actor.organizer
        team = _add(session, competition, account, TeamStatus.APPROVED if checked else TeamStatus.PENDING)
    if team.status is TeamStatus.INVITED:
        team.status = TeamStatus.APPROVED
    team.members = team.members if members is None else members
    team.affiliations = team.affiliations if affiliations is None else affiliations
    team.contact = team.contact if contact is None else contact
    team.tasks = team.tasks if tasks is None else [task for task in known if task in tasks]
    audit.record(session, actor, "join", competition.name, team=account.name, tasks=team.tasks)
    return team


def invite(session: Session, actor: Viewer, competition: Competition, account: Account) -> Team:
    """The team is approved when it joins, or at once if it has joined already."""
    if not (team := rules.team_of(session, competition.id, account.id)):
        team = _add(session, competition, account, TeamStatus.INVITED)
    elif team.status is not TeamStatus.INVITED:
        team.status = TeamStatus.APPROVED
    audit.record(session, actor, "invite-team", competition.name, team=account.name)
    return team


def approve(session: Session, actor: Viewer, competition: Competition, account: Account) -> Team:
    team = get(session, competition, account)
    team.status = TeamStatus.APPROVED
    audit.record(session, actor, "approve-team", competition.name, team=account.name)
    return team


def refuse(session: Session, actor: Viewer, competition: Competition, account: Account) -> Team:
    """It can submit no more. What it has submitted stays until that is disqualified."""
    team = get(session, competition, account)
    team.status = TeamStatus.REFUSED
    audit.record(session, actor, "refuse-team", competition.name, team=account.name)
    return team


def _add(session: Session, competition: Competition, account: Account, status: TeamStatus) -> Team:
    session.add(team := Team(competition_id=competition.id, account=account, status=status))
    session.flush()
    return team
