from dataclasses import asdict
from datetime import timedelta

import flask
from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform.api.context import store, viewer
from diva_platform.api.downloads import send_zip
from diva_platform.errors import TooMany
from diva_platform.files.archive_format import OPTIONS, ArchiveOptions
from diva_platform.schemas.files import ZIP
from diva_platform.serializers import archive
from diva_platform.serializers.archive import plan as planning
from diva_platform.store import audit
from diva_platform.store.models import Json

routes = Blueprint("archives", __name__, url_prefix="/api/competitions/<name>", description="The archive for a paper.")
MAX_PER_HOUR = 60
_ACTION = "export-archive"

ArchiveQuerySchema = Schema.from_dict(
    {
        name: fields.Boolean(load_default=False, metadata={"description": f"Gives away {words['gives_away']}"})
        for name, words in OPTIONS.items()
    },
    name="ArchiveQuerySchema",
)


@routes.get("/archive.zip")
@routes.arguments(ArchiveQuerySchema, location="query")
@routes.doc(responses=ZIP)
def export_archive(query: Json, name: str) -> flask.Response:
    """For its organizers: manifests, leaderboards, item scores and predictions. By default, only what is public."""
    who, options = viewer(), ArchiveOptions(**query)
    plan = planning.make(store(), who, name, options)
    if flask.request.method == "GET":
        with store().write() as session:
            if audit.count(session, _ACTION, within=timedelta(hours=1), actor=who.name) >= MAX_PER_HOUR:
                raise TooMany(f"An account may export {MAX_PER_HOUR} archives in an hour. Try again later.")
            audit.record(session, who, _ACTION, name, competition_id=plan.competition_id, **asdict(options))
    return send_zip(archive.stream(store(), plan), f"{plan.name}.zip")
