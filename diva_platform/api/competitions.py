from functools import partial

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform import accounts, policy
from diva_platform.api.context import store, viewer
from diva_platform.api.fields import text
from diva_platform.api.manifests import YAML, read_manifest, send_yaml, takes_manifest
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import adding, deleting, phases, split_checks
from diva_platform.errors import Forbidden, Invalid
from diva_platform.lookups import organized_competition, visible_competition
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import CompetitionManifest
from diva_platform.schemas.competitions import (
    AddedCompetitionSchema,
    CompetitionPageSchema,
    CompetitionSchema,
)
from diva_platform.schemas.setup import DeletedSchema, EditedCompetitionSchema, ManifestsSchema
from diva_platform.serializers import competition_pages
from diva_platform.serializers import competitions as serializers
from diva_platform.store.models import Json

routes = Blueprint("competitions", __name__, url_prefix="/api/competitions", description="Tasks in phases.")


class RevisionSchema(Schema):
    revision = text(
        64,
        "Refuse if the competition has changed since its manifest had this `revision`. With `new`, if it exists.",
        load_default=None,
    )


class DraftSchema(RevisionSchema):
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
    who, manifest = _adder_and_manifest()
    warnings = adding.add(store(), policy, who, manifest, draft=query["draft"], revision=query["revision"])
    with store().read() as session:
        added = phases.get_competition(session, manifest.name)
        who = accounts.Viewer.of(session, accounts.get(session, who.name))
        warnings += split_checks.warnings(session, added)
        warnings += competition_pages.missing_image_warnings(session, added, manifest.description, manifest.rules)
        return serializers.competition(session, who, added) | {"warnings": warnings}


@routes.post("/<name>/check")
@routes.arguments(RevisionSchema, location="query")
@takes_manifest(routes)
@routes.response(200, ManifestsSchema)
def check_competition(query: Json, name: str) -> Json:
    """Check a manifest, its name and its organizers before its dataset is added. It changes nothing."""
    who, manifest = _adder_and_manifest()
    if manifest.name != name:
        raise Invalid(f"The manifest is that of {manifest.name}, and the address names {name}.")
    with store().read() as session:
        adding.check(session, policy, who, manifest, query["revision"])
    return {"manifests": [to_json(manifest)]}


@routes.get("/<name>")
@routes.response(200, CompetitionSchema)
def get_competition(name: str) -> Json:
    """Its phases, the versions that they pin, and the caller's quota."""
    who = viewer()
    with store().read() as session:
        return serializers.competition(session, who, visible_competition(session, who, name))


@routes.get("/<name>/manifest")
@routes.response(200, EditedCompetitionSchema)
def get_competition_manifest(name: str) -> Json:
    """For its organizers: its manifest, with the deadlines that are in force."""
    who = viewer()
    with store().read() as session:
        competition = organized_competition(session, who, name, "read its manifest")
        return {"manifest": to_json(adding.manifest_in_force(competition)), "revision": adding.revision_of(competition)}


@routes.get("/<name>/manifest.yaml")
@routes.doc(responses=YAML)
def download_competition_manifest(name: str) -> flask.Response:
    """The same, as a file for `diva add`."""
    who = viewer()
    with store().read() as session:
        manifest = adding.manifest_in_force(organized_competition(session, who, name, "read its manifest"))
    return send_yaml(f"{name}.yaml", manifest)


@routes.post("/<name>/publish")
@routes.response(200, CompetitionSchema)
def publish_competition(name: str) -> Json:
    """Show a draft to everyone, with the datasets that it uses. This cannot be undone."""
    who = viewer()
    with store().write() as session:
        adding.publish(session, who, competition := organized_competition(session, who, name, "publish it"))
        return serializers.competition(session, who, competition)


@routes.delete("/<name>")
@routes.response(200, DeletedSchema)
def delete_competition(name: str) -> Json:
    """For its owner, while no team has entered. The organizers' baselines go with it, and its datasets stay."""
    who = viewer()
    with store().write() as session:
        competition = organized_competition(session, who, name, "delete it")
        if not policy.owns_competition(who, competition):
            raise Forbidden(f"Only the owner of {name} may delete it.")
        deleting.delete(session, who, competition)
    deleting.purge(store())
    return {"deleted": name}


def _adder_and_manifest() -> tuple[accounts.Viewer, CompetitionManifest]:
    policy.require_account(who := viewer())
    if not who.competitions:
        policy.require_host(who, "add a competition")
    return who, read_manifest(CompetitionManifest)[0]
