from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform import accounts, policy
from diva_platform.api.context import store, viewer
from diva_platform.api.fields import text
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import phases, teams
from diva_platform.schemas.competitions import TeamPageSchema, TeamSchema
from diva_platform.store.models import Json

routes = Blueprint("teams", __name__, url_prefix="/api/competitions/<name>/teams", description="Joining.")
_DECISIONS = {"invite": teams.invite, "approve": teams.approve, "refuse": teams.refuse}


class TeamDetailsSchema(Schema):
    members = fields.List(text(), validate=validate.Length(max=100))
    affiliations = fields.List(text(500), validate=validate.Length(max=100))
    contact = text(500)
    tasks = fields.List(text(), validate=validate.Length(max=1000), metadata={"description": "Empty for all."})


@routes.get("")
@routes.arguments(PageSchema, location="query")
@routes.response(200, TeamPageSchema)
def list_teams(paging: Json, name: str) -> Json:
    """The caller's own team; for an organizer, all."""
    policy.require_account(who := viewer())
    with store().read() as session:
        query = teams.of_competition(phases.get_competition(session, name)).where(policy.own_teams(who))
        return paged(session, "teams", query, paging, TeamSchema.of)


@routes.put("/<account>")
@routes.arguments(TeamDetailsSchema)
@routes.response(200, TeamSchema)
def join_competition(body: Json, name: str, account: str) -> Json:
    """Join, or change the team's details. What is left out stays as it is."""
    policy.require_named(who := viewer(), account, "join for it")
    with store().write() as session:
        competition = phases.get_competition(session, name)
        return TeamSchema.of(teams.join(session, who, competition, accounts.get(session, account), **body))


@routes.post("/<account>/<any(invite, approve, refuse):decision>")
@routes.response(200, TeamSchema)
def decide_on_team(name: str, account: str, decision: str) -> Json:
    """Invite, approve or refuse a team."""
    policy.require_organizer(who := viewer(), f"{decision} a team")
    with store().write() as session:
        competition = phases.get_competition(session, name)
        return TeamSchema.of(_DECISIONS[decision](session, who, competition, accounts.get(session, account)))
