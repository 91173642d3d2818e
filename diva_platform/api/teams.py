from functools import partial

from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform import accounts, policy
from diva_platform.api.context import store, viewer
from diva_platform.api.fields import text
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import teammates, teams
from diva_platform.errors import Forbidden
from diva_platform.lookups import organized_competition, visible_competition
from diva_platform.schemas.teams import (
    DecidedTeamSchema,
    InvitationPageSchema,
    InvitationSchema,
    TeamPageSchema,
    TeamSchema,
)
from diva_platform.serializers import teams as serializers
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, Json, Team

routes = Blueprint("teams", __name__, url_prefix="/api/competitions/<name>", description="Joining.")
_DECISIONS = {"invite": teams.invite, "approve": teams.approve, "refuse": teams.refuse}


class TeamDetailsSchema(Schema):
    members = fields.List(text(), validate=validate.Length(max=100))
    affiliations = fields.List(text(500), validate=validate.Length(max=100))
    contact = text(500)
    tasks = fields.List(text(), validate=validate.Length(max=1000), metadata={"description": "Empty for all."})
    accept_rules = fields.Boolean(metadata={"description": "Needed to join a competition that has rules."})
    alone = fields.Boolean(metadata={"description": "Found a team of your own, although another has invited you."})


@routes.get("/teams")
@routes.arguments(PageSchema, location="query")
@routes.response(200, TeamPageSchema)
def list_teams(paging: Json, name: str) -> Json:
    """The caller's own team; for an organizer, all."""
    policy.require_account(who := viewer())
    with store().read() as session:
        competition = visible_competition(session, who, name)
        query = teams.of_competition(competition).where(policy.own_teams(who, competition))
        return paged(session, "teams", query, paging, partial(serializers.team, session))


@routes.put("/teams/<account>")
@routes.arguments(TeamDetailsSchema)
@routes.response(200, TeamSchema)
def join_competition(body: Json, name: str, account: str) -> Json:
    """Join under your own name or that of a team that has invited you, or change the team's details.

    What is left out stays as it is.
    """
    policy.require_account(who := viewer())
    with store().write() as session:
        policy.require_may_join_as(session, who, competition := visible_competition(session, who, name), account)
        team = teams.find(session, competition.id, (named := accounts.get(session, account)).id)
        if team and (invitation := teammates.find(team, who.id)) and not invitation.joined:
            teammates.accept(session, who, invitation, accept_rules=body.get("accept_rules", False))
        return serializers.team(session, teams.join(session, who, competition, named, **body))


@routes.post("/teams/<account>/<any(invite, approve, refuse):decision>")
@routes.response(200, DecidedTeamSchema)
def decide_on_team(name: str, account: str, decision: str) -> Json:
    """Invite, approve or refuse a team."""
    who = viewer()
    with store().write() as session:
        competition = organized_competition(session, who, name, f"{decision} a team")
        team = serializers.team(
            session, _DECISIONS[decision](session, who, competition, accounts.get(session, account))
        )
    staying = (
        f"{team['name']} can submit no more, but its entries stay: {team['submissions']}. "
        f"Disqualify those that must go: {team['submissions_url'].replace('/api/', '/', 1)}"
    )
    return team | {"warnings": [staying] if decision == "refuse" and team["submissions"] else []}


@routes.get("/invitations")
@routes.arguments(PageSchema, location="query")
@routes.response(200, InvitationPageSchema)
def list_invitations(paging: Json, name: str) -> Json:
    """The teams that have invited the caller."""
    policy.require_account(who := viewer())
    with store().read() as session:
        query = teams.inviting(visible_competition(session, who, name), who.id)
        return paged(session, "invitations", query, paging, InvitationSchema.of)


@routes.put("/teams/<account>/accounts/<teammate>")
@routes.response(200, TeamSchema)
def invite_teammate(name: str, account: str, teammate: str) -> Json:
    """Invite an account into a team. Once it has joined, it shares the team's quota and entries."""
    policy.require_account(who := viewer())
    with store().write() as session:
        competition = visible_competition(session, who, name)
        policy.require_may_invite(who, competition, _find(session, competition, account))
        team = teams.get(session, competition, accounts.get(session, account))
        teammates.invite(session, who, team, accounts.get(session, teammate))
        return serializers.team(session, team)


@routes.delete("/teams/<account>/accounts/<teammate>")
@routes.response(204)
def remove_teammate(name: str, account: str, teammate: str) -> None:
    """Leave a team or decline its invitation; or, for the team, remove an account. Its entries stay with the team."""
    policy.require_account(who := viewer())
    with store().write() as session:
        team = _find(session, competition := visible_competition(session, who, name), account)
        found = next((one for one in (team.teammates if team else ()) if one.account.name == teammate), None)
        if not (found and policy.may_remove(who, found)):
            policy.require_acting_for_team(who, competition, team, "remove an account from it")
            if found:
                raise Forbidden(f"Only the team's founder, or an organizer, may remove {teammate}.")
        team = teams.get(session, competition, accounts.get(session, account))
        teammates.remove(session, who, team, accounts.get(session, teammate))


def _find(session: Session, competition: Competition, name: str) -> Team | None:
    account = accounts.find(session, name)
    return teams.find(session, competition.id, account.id) if account else None
