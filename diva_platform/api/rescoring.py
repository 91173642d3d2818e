from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from diva_platform import policy
from diva_platform.api.batches import launched
from diva_platform.api.context import store, viewer
from diva_platform.api.fields import text
from diva_platform.competitions import adding, phases, rescoring
from diva_platform.competitions.pins import Pins
from diva_platform.lookups import organized_competition, visible_submission
from diva_platform.schemas.batches import LaunchedBatchSchema
from diva_platform.store import space
from diva_platform.store.models import Json

routes = Blueprint("rescoring", __name__, url_prefix="/api/competitions/<name>", description="Scoring again.")


class RescoreSchema(Schema):
    phase = text(load_default=None, metadata={"description": "By default, every phase."})
    task = text(load_default=None, metadata={"description": "By default, every task."})


class VerifySchema(Schema):
    submissions = fields.List(text(), required=True, validate=validate.Length(1, 1000))


@routes.post("/rescore")
@routes.arguments(RescoreSchema, required=False)
@routes.response(202, LaunchedBatchSchema)
def rescore(body: Json, name: str) -> tuple[Json, int, Json]:
    """Score again with the newest dataset, task and evaluator. The finished batch shows what moved."""
    who = viewer()
    space.require_room(store().settings)
    with store().read() as session:
        manifest = organized_competition(session, who, name, "re-score").manifest
    pins = Pins(store(), policy, who, manifest)
    with store().write() as session:
        competition = organized_competition(session, who, name, "re-score")
        phase = phases.get_phase(competition, body["phase"]) if body["phase"] else None
        made = rescoring.rescore(session, who, competition, phase, body["task"], pins)
        kept = [] if body["phase"] or body["task"] else adding.outdated_datasets(session, competition)
    warnings = [
        f"{name} keeps version {one.number} of {one.name}. Its organizers would read the later one, so only whoever "
        "added that can move to it, and must be listed under `organizers`."
        for one in kept
    ]
    return launched(*made, warnings=warnings)


@routes.post("/verify")
@routes.arguments(VerifySchema)
@routes.response(202, LaunchedBatchSchema)
def verify_submissions(body: Json, name: str) -> tuple[Json, int, Json]:
    """Run submissions afresh. The finished batch shows whether their outputs and scores repeat."""
    who = viewer()
    space.require_room(store().settings)
    with store().write() as session:
        competition = organized_competition(session, who, name, "verify a submission")
        members = [visible_submission(session, who, name, one) for one in dict.fromkeys(body["submissions"])]
        batch = rescoring.verify(session, who, competition, members)
    return launched(batch)
