from functools import partial

from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform import accounts, policy
from diva_platform.api.context import store, viewer
from diva_platform.api.manifests import read_manifest, takes_manifest
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import adding, phases, split_checks
from diva_platform.lookups import visible_competition
from diva_platform.manifests.model import CompetitionManifest
from diva_platform.schemas.competitions import (
    AddedCompetitionSchema,
    CompetitionPageSchema,
    CompetitionSchema,
)
from diva_platform.serializers import competitions as serializers
from diva_platform.store.models import Json

routes = Blueprint("competitions", __name__, url_prefix="/api/competitions", description="Tasks in phases.")


class DraftSchema(Schema):
    draft = fields.Boolean(load_default=False, metadata={"description": "A new one is seen only by its organizers."})


@routes.get("")
@routes.arguments(PageSchema, location="query")
@routes.response(200, CompetitionPageSchema)
def list_competitions(paging: Json) -> Json:
    """All competitions, newest first."""
    who = viewer()
    with store().read() as session:
        query = phases.newest_first().where(policy.visible_competitions(who))
        return paged(session, "competitions", query, paging, partial(serializers.competition, session, who))


@routes.post("")
@routes.arguments(DraftSchema, location="query")
@takes_manifest(routes)
@routes.response(201, AddedCompetitionSchema)
def add_competition(query: Json) -> Json:
    """Add a competition, or update it."""
    policy.require_account(who := viewer())
    if not who.competitions:
        policy.require_host(who, "add a competition")
    manifest, _ = read_manifest(CompetitionManifest)
    warnings = adding.add(store(), policy, who, manifest, draft=query["draft"])
    with store().read() as session:
        added = phases.get_competition(session, manifest.name)
        who = accounts.Viewer.of(session, accounts.get(session, who.name))
        warnings += split_checks.warnings(session, added)
        return serializers.competition(session, who, added) | {"warnings": warnings}


@routes.get("/<name>")
@routes.response(200, CompetitionSchema)
def get_competition(name: str) -> Json:
    """Its phases, the versions that they pin, and the caller's quota."""
    who = viewer()
    with store().read() as session:
        return serializers.competition(session, who, visible_competition(session, who, name))
