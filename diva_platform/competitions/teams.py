"""Joining a competition, and the organizer's answer."""

import hashlib

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.errors import Conflict, Forbidden, Invalid, NotFound
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Competition, Leaderboard, Phase, Submission, Team, Teammate, TeamStatus


class RulesNotAccepted(Invalid):
    code = "rules-not-accepted"


def of_competition(competition: Competition) -> sa.Select[Team]:
    return sa.select(Team).where(Team.competition_id == competition.id).order_by(Team.id)


def find(session: Session, competition_id: int, account_id: int | None) -> Team | None:
    """The team that the account has founded or joined."""
    joined = sa.select(Teammate.team_id).where(Teammate.account_id == account_id, Teammate.joined)
    has_it = (Team.account_id == account_id) | Team.id.in_(joined)
    return session.scalar(sa.select(Team).where(Team.competition_id == competition_id, has_it))


def inviting(competition: Competition, account_id: int | None) -> sa.Select[Team]:
    """The teams whose invitation the account has not answered."""
    taking_part = of_competition(competition).where(Team.status != TeamStatus.REFUSED)
    return taking_part.join(Teammate).where(Teammate.account_id == account_id, ~Teammate.joined)


def entries_of(team: Team) -> sa.Select[Submission]:
    own = sa.select(Submission).join(Leaderboard).join(Phase).where(Submission.account_id == team.account_id)
    return own.where(Phase.competition_id == team.competition_id)


def get(session: Session, competition: Competition, account: Account) -> Team:
    if team := find(session, competition.id, account.id):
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
    accept_rules: bool = False,
    alone: bool = False,
) -> Team:
    """Join, or change the team's details. Those that are not given stay, and a refused team stays refused.

    An account that a team has invited founds one of its own only with `alone`.
    """
    manifest = competition.manifest
    known = [task.name for task in manifest.tasks]
    if unknown := [task for task in tasks or () if task not in known]:
        raise Invalid(f"{competition.name} has no task {unknown[0]!r}. Its tasks are: {', '.join(known)}.")
    team, is_organizer = find(session, competition.id, account.id), actor.organizes(competition.id)
    if team is None and not is_organizer:
        check_may_found(session, competition, account, alone=alone)
    if (team is None or team.status is TeamStatus.INVITED) and not is_organizer:
        require_rules_accepted(competition, accept_rules=accept_rules)
    if team is None:
        checked = manifest.signup == "open" or is_organizer
        team = _add(session, competition, account, TeamStatus.APPROVED if checked else TeamStatus.PENDING)
    if team.status is TeamStatus.INVITED:
        team.status = TeamStatus.APPROVED
    team.members = team.members if members is None else members
    team.affiliations = team.affiliations if affiliations is None else affiliations
    team.contact = team.contact if contact is None else contact
    team.tasks = team.tasks if tasks is None else [task for task in known if task in tasks]
    record(session, actor, "join", team, tasks=team.tasks)
    if accept_rules and manifest.rules:
        team.rules_accepted_at = clock.now()
        # The log has every wording that the rules have had, and the hash tells which was accepted.
        record(session, actor, "accept-rules", team, sha256=hashlib.sha256(manifest.rules.encode()).hexdigest())
    return team


def invite(session: Session, actor: Viewer, competition: Competition, account: Account) -> Team:
    """The team is approved when it joins, or at once if it has joined already."""
    if not (team := find(session, competition.id, account.id)):
        team = _add(session, competition, account, TeamStatus.INVITED)
    elif team.status is not TeamStatus.INVITED:
        team.status = TeamStatus.APPROVED
    record(session, actor, "invite-team", team)
    return team


def approve(session: Session, actor: Viewer, competition: Competition, account: Account) -> Team:
    team = get(session, competition, account)
    team.status = TeamStatus.APPROVED
    record(session, actor, "approve-team", team)
    return team


def refuse(session: Session, actor: Viewer, competition: Competition, account: Account) -> Team:
    """It can submit no more. What it has submitted stays until that is disqualified."""
    team = get(session, competition, account)
    team.status = TeamStatus.REFUSED
    record(session, actor, "refuse-team", team)
    return team


def require_rules_accepted(competition: Competition, *, accept_rules: bool) -> None:
    if competition.manifest.rules and not accept_rules:
        raise RulesNotAccepted(
            f"To join {competition.name}, accept its rules. Read them on its page, and tick the box there, "
            f"or add --accept-rules to 'diva join {competition.name}'."
        )


def check_may_found(session: Session, competition: Competition, account: Account, *, alone: bool) -> None:
    """For an account that is in no team."""
    refuse_if_entered_for_another(session, competition, account.id, account.id)
    if not alone:
        _refuse_if_invited(session, competition, account)
    if competition.manifest.signup == "by-invitation":
        raise Forbidden(f"{competition.name} is by invitation. Ask an organizer to invite {account.name}.")


def check_takes_part(session: Session, competition: Competition, account: Account, team_id: int | None) -> None:
    """For an entry that `account` sends for its team, which was that of `team_id` when the request began."""
    team, manifest = find(session, competition.id, account.id), competition.manifest
    if (team.account_id if team else account.id) != team_id:
        raise Conflict(f"{account.name} has joined or left a team since this entry began. Send it again.")
    if team is None:
        check_may_found(session, competition, account, alone=False)
        if manifest.signup == "open" and not manifest.rules:
            return
    if team is None or team.status is TeamStatus.INVITED:
        rules = " --accept-rules" if manifest.rules else ""
        raise Forbidden(f"{account.name} has not joined {competition.name}. Run 'diva join {competition.name}{rules}'.")
    if team.status is not TeamStatus.APPROVED:
        raise Forbidden(f"The request of {team.account.name} to join {competition.name} is {team.status}.")


def check_may_enter(session: Session, leaderboard: Leaderboard, account: Account, team_id: int) -> None:
    """`check_takes_part`, for one task."""
    competition, task = leaderboard.phase.competition, leaderboard.task.name
    check_takes_part(session, competition, account, team_id)
    if (team := find(session, competition.id, account.id)) and team.tasks and task not in team.tasks:
        flags = "".join(f" --task {one}" for one in (*team.tasks, task))
        raise Forbidden(
            f"{team.account.name} joined only for {', '.join(team.tasks)}. "
            f"To add {task}, run 'diva join {competition.name}{flags}'."
        )


def refuse_if_entered_for_another(session: Session, competition: Competition, account_id: int, team_id: int) -> None:
    """Leaving a team must not bring a fresh quota."""
    sent = sa.select(Submission).join(Leaderboard).join(Phase).where(Phase.competition_id == competition.id)
    sent = sent.where(Submission.owner_id == account_id, Submission.uses_quota, ~Submission.by_organizer)
    if entry := session.scalar(sent.where(Submission.account_id.not_in([account_id, team_id])).limit(1)):
        raise Forbidden(
            f"{entry.owner.name} has entered for the team {entry.account.name}, and so cannot take part in another. "
            "Ask an organizer to invite you as a team of your own."
        )


def record(session: Session, actor: Viewer, action: str, team: Team, **details: object) -> None:
    name = team.competition.name
    audit.record(session, actor, action, name, competition_id=team.competition_id, team=team.account.name, **details)


def _refuse_if_invited(session: Session, competition: Competition, account: Account) -> None:
    """Founding a second team by mistake cannot be undone once it has an entry. Nor may an invitation accept itself."""
    if team := session.scalar(inviting(competition, account.id).limit(1)):
        command = f"diva join {competition.name} --team"
        raise Conflict(
            f"The team {team.account.name} has invited {account.name}. "
            f"To join it, run '{command} {team.account.name}'. "
            f"For a team of your own, run '{command} {account.name}'. The page Take part offers both."
        )


def _add(session: Session, competition: Competition, account: Account, status: TeamStatus) -> Team:
    session.add(team := Team(competition_id=competition.id, account=account, status=status))
    session.flush()
    return team
