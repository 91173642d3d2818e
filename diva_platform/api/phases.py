from datetime import datetime

from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform import accounts
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.competitions import phase_actions, phases, teams
from diva_platform.lookups import organized_competition
from diva_platform.manifests.competition_schemas import zoned_time
from diva_platform.schemas.competitions import PhaseSchema, ReleasedPhaseSchema, WarningsSchema
from diva_platform.serializers import competitions as serializers
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Phase

routes = Blueprint(
    "phases", __name__, url_prefix="/api/competitions/<name>/phases/<phase>", description="Deadlines and releases."
)


class ExtensionRequestSchema(Schema):
    closes = zoned_time(required=True)


class DeadlineSchema(ExtensionRequestSchema):
    confirm = fields.Boolean(load_default=False, metadata={"description": "Needed for an earlier deadline."})


class ReleaseSchema(Schema):
    force = fields.Boolean(load_default=False, metadata={"description": "Even while entries are on their way."})


@routes.post("/extend")
@routes.arguments(DeadlineSchema)
@routes.response(200, PhaseSchema)
def extend_phase(body: Json, name: str, phase: str) -> Json:
    """Set a phase's deadline to any future time."""
    who = viewer()
    with store().write() as session:
        found = _organized(session, who, name, phase, "move a deadline")
        phase_actions.extend(session, who, found, body["closes"], confirm=body["confirm"])
        return serializers.phase(session, who, found)


@routes.put("/extensions/<account>")
@routes.arguments(ExtensionRequestSchema)
@routes.response(200, PhaseSchema)
def extend_for_team(body: Json, name: str, phase: str, account: str) -> Json:
    """Give one team a later deadline."""
    return _extend_for(name, phase, account, body["closes"])


@routes.delete("/extensions/<account>")
@routes.response(200, PhaseSchema)
def end_extension(name: str, phase: str, account: str) -> Json:
    """Take a team's extension back."""
    return _extend_for(name, phase, account, None)


@routes.post("/close")
@routes.response(200, PhaseSchema)
def close_phase(name: str, phase: str) -> Json:
    """End a phase now, for every team."""
    who = viewer()
    with store().write() as session:
        phase_actions.close(session, who, found := _organized(session, who, name, phase, "close a phase"))
        return serializers.phase(session, who, found)


@routes.get("/release")
@routes.response(200, WarningsSchema)
def check_release(name: str, phase: str) -> Json:
    """What speaks against a release now: entries that have no score, or a phase that is still open."""
    who = viewer()
    with store().read() as session:
        found = _organized(session, who, name, phase, "release results")
        return {"warnings": phase_actions.release_warnings(session, found)}


@routes.post("/release")
@routes.arguments(ReleaseSchema, required=False)
@routes.response(200, ReleasedPhaseSchema)
def release_results(body: Json, name: str, phase: str) -> Json:
    """Show a phase's results to everyone. It answers 409 while entries that began in time are on their way."""
    who = viewer()
    with store().write() as session:
        found = _organized(session, who, name, phase, "release results")
        phase_actions.release(session, who, found, force=body["force"])
        return serializers.phase(session, who, found) | {"warnings": phase_actions.release_warnings(session, found)}


def _extend_for(name: str, phase: str, account: str, closes: datetime | None) -> Json:
    who = viewer()
    with store().write() as session:
        found = _organized(session, who, name, phase, "give an extension")
        # An account that has yet to join, as one that missed the deadline for its first entry, stands for itself.
        team = teams.find(session, found.competition_id, (named := accounts.get(session, account)).id)
        phase_actions.extend_for(session, who, found, team.account if team else named, closes)
        return serializers.phase(session, who, found)


def _organized(session: Session, who: Viewer, name: str, phase: str, act: str) -> Phase:
    return phases.get_phase(organized_competition(session, who, name, act), phase)
