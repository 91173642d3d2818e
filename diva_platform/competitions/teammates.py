"""The accounts of a team: inviting one, accepting that, and leaving."""

from diva_platform import accounts
from diva_platform.accounts import Viewer
from diva_platform.competitions import teams
from diva_platform.errors import Conflict, Forbidden, NotFound, TooMany
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Submission, SubmissionStatus, Team, Teammate, TeamStatus

MAX_TEAMMATES = 50


def find(team: Team, account_id: int | None) -> Teammate | None:
    return next((one for one in team.teammates if one.account_id == account_id), None)


def invite(session: Session, actor: Viewer, team: Team, account: Account) -> None:
    if team.status in (TeamStatus.INVITED, TeamStatus.REFUSED):
        raise Conflict(f"The team {team.account.name} does not take part, so it cannot invite anyone.")
    if account.name == accounts.BUNDLED:
        raise Conflict(f"The account {account.name} is the platform's own.")
    if account.id == team.account_id or find(team, account.id):
        return
    if len(team.teammates) >= MAX_TEAMMATES:
        raise TooMany(f"A team may invite {MAX_TEAMMATES} accounts. Take back an invitation first.")
    team.teammates.append(Teammate(account=account))
    teams.record(session, actor, "invite-teammate", team, account=account.name)


def accept(session: Session, actor: Viewer, invitation: Teammate, *, accept_rules: bool) -> None:
    """A team that the account had founded ends, if it has nothing that would be lost or would escape the quota."""
    team, competition = invitation.team, invitation.team.competition
    if team.status is TeamStatus.REFUSED:
        raise Conflict(f"An organizer has refused the team {team.account.name}.")
    teams.refuse_if_entered_for_another(session, competition, invitation.account_id, team.account_id)
    if own := teams.find(session, competition.id, actor.id):
        _check_may_end(session, actor, own)
        session.delete(own)
    teams.require_rules_accepted(competition, accept_rules=accept_rules)
    invitation.joined = True
    teams.record(session, actor, "join-team", team)


def remove(session: Session, actor: Viewer, team: Team, account: Account) -> None:
    """What the account has entered stays with the team."""
    if account.id == team.account_id:
        raise Conflict(f"The team has its name from {account.name}, who therefore cannot leave it.")
    if not (teammate := find(team, account.id)):
        raise NotFound(f"{account.name} is not in the team {team.account.name}, and is not invited.")
    team.teammates.remove(teammate)
    teams.record(session, actor, "remove-teammate", team, account=account.name)


def _check_may_end(session: Session, actor: Viewer, own: Team) -> None:
    name = own.competition.name
    if own.account_id != actor.id:
        raise Conflict(f"You are in the team {own.account.name}. Leave it first: 'diva team leave {name}'.")
    if own.status is TeamStatus.REFUSED:
        raise Forbidden(f"An organizer has refused your request to join {name}. Ask that organizer.")
    if any(one.joined for one in own.teammates):
        raise Conflict("Others have joined your own team, so you cannot join another. They must leave it first.")
    counts = Submission.uses_quota | (Submission.status == SubmissionStatus.FAILED)
    if session.scalar(teams.entries_of(own).where(counts).limit(1)):
        raise Conflict(
            "Your own team has entries already, and the quotas of two teams cannot be merged. "
            "If the other team has none, invite its accounts into yours."
        )
