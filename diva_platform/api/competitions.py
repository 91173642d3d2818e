from functools import partial

from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform import policy
from diva_platform.api.context import store, viewer
from diva_platform.api.manifests import read_manifest, takes_manifest
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import phase_actions, phases, split_checks
from diva_platform.competitions.pins import Pins
from diva_platform.manifests.competition_schemas import zoned_time
from diva_platform.manifests.model import CompetitionManifest
from diva_platform.schemas.competitions import (
    AddedCompetitionSchema,
    CompetitionPageSchema,
    CompetitionSchema,
    PhaseSchema,
    ReleasedPhaseSchema,
)
from diva_platform.serializers import competitions as serializers
from diva_platform.store.models import Json

routes = Blueprint("competitions", __name__, url_prefix="/api/competitions", description="Tasks in phases.")


class DeadlineSchema(Schema):
    closes = zoned_time(required=True)


class ReleaseSchema(Schema):
    force = fields.Boolean(load_default=False, metadata={"description": "Even while entries are on their way."})


@routes.get("")
@routes.arguments(PageSchema, location="query")
@routes.response(200, CompetitionPageSchema)
def list_competitions(paging: Json) -> Json:
    """All competitions, newest first."""
    who = viewer()
    with store().read() as session:
        return paged(
            session, "competitions", phases.newest_first(), paging, partial(serializers.competition, session, who)
        )


@routes.post("")
@takes_manifest(routes)
@routes.response(201, AddedCompetitionSchema)
def add_competition() -> Json:
    """Add a competition, or update it."""
    policy.require_organizer(who := viewer(), "add a competition")
    manifest, _ = read_manifest(CompetitionManifest)
    pins = Pins(store(), manifest)
    with store().write() as session:
        phases.add_competition(session, who, manifest, pins)
    with store().read() as session:
        added = phases.get_competition(session, manifest.name)
        return serializers.competition(session, who, added) | {"warnings": split_checks.warnings(session, added)}


@routes.get("/<name>")
@routes.response(200, CompetitionSchema)
def get_competition(name: str) -> Json:
    """Its phases, the versions that they pin, and the caller's quota."""
    who = viewer()
    with store().read() as session:
        return serializers.competition(session, who, phases.get_competition(session, name))


@routes.post("/<name>/phases/<phase>/extend")
@routes.arguments(DeadlineSchema)
@routes.response(200, PhaseSchema)
def extend_phase(body: Json, name: str, phase: str) -> Json:
    """Move a phase's deadline later."""
    policy.require_organizer(who := viewer(), "move a deadline")
    with store().write() as session:
        found = phases.get_phase(phases.get_competition(session, name), phase)
        phase_actions.extend(session, who, found, body["closes"])
        return serializers.phase(session, who, found)


@routes.post("/<name>/phases/<phase>/close")
@routes.response(200, PhaseSchema)
def close_phase(name: str, phase: str) -> Json:
    """End a phase now."""
    policy.require_organizer(who := viewer(), "close a phase")
    with store().write() as session:
        phase_actions.close(session, who, found := phases.get_phase(phases.get_competition(session, name), phase))
        return serializers.phase(session, who, found)


@routes.post("/<name>/phases/<phase>/release")
@routes.arguments(ReleaseSchema, required=False)
@routes.response(200, ReleasedPhaseSchema)
def release_results(body: Json, name: str, phase: str) -> Json:
    """Show a phase's results to everyone. It answers 409 while entries that began in time are on their way."""
    policy.require_organizer(who := viewer(), "release results")
    with store().write() as session:
        found = phases.get_phase(phases.get_competition(session, name), phase)
        phase_actions.release(session, who, found, force=body["force"])
        unscored = phase_actions.count_unscored(session, found)
        warning = f"Entries that have no score yet, and will join the leaderboard when they get one: {unscored}."
        return serializers.phase(session, who, found) | {"warnings": [warning] if unscored else []}
