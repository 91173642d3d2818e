from collections.abc import Sequence

from flask_smorest import Blueprint
from marshmallow import Schema, fields

from diva_platform.api.context import store, viewer
from diva_platform.api.fields import text
from diva_platform.api.paging import PageSchema, paged
from diva_platform.competitions import batches, phases
from diva_platform.lookups import organized_competition
from diva_platform.schemas.batches import BatchPageSchema, BatchSchema, LaunchedBatchSchema
from diva_platform.serializers import competitions as serializers
from diva_platform.store import space
from diva_platform.store.models import Batch, Json, Submission

routes = Blueprint(
    "batches", __name__, url_prefix="/api/competitions/<name>/batches", description="Running what is owed."
)


class LaunchSchema(Schema):
    phase = text(load_default=None, metadata={"description": "By default, every phase."})
    retry_failed_items = fields.Boolean(
        load_default=False, metadata={"description": "Also give every item on which a method failed another try."}
    )


def launched(
    batch: Batch, passed_over: Sequence[Submission] = (), *, warnings: Sequence[str] = ()
) -> tuple[Json, int, Json]:
    """Returns the reply for a new batch. Call it once the write transaction has ended."""
    who = viewer()
    with store().read() as session:
        result = serializers.batch(session, who, session.get_one(Batch, batch.id))
    skipped = [
        f"The submission {one.id} is not tried again: {one.account.name} has since used its place in the quota."
        for one in passed_over
    ]
    return result | {"warnings": [*warnings, *skipped]}, 202, {"Location": result["url"]}


@routes.post("")
@routes.arguments(LaunchSchema, required=False)
@routes.response(202, LaunchedBatchSchema)
def launch_batch(body: Json, name: str) -> tuple[Json, int, Json]:
    """Run and score whatever is still owed."""
    who = viewer()
    space.require_room(store().settings)
    with store().write() as session:
        competition = organized_competition(session, who, name, "launch a batch")
        phase = phases.get_phase(competition, body["phase"]) if body["phase"] else None
        made = batches.launch(session, who, competition, phase, retry_failed_items=body["retry_failed_items"])
    return launched(*made)


@routes.get("")
@routes.arguments(PageSchema, location="query")
@routes.response(200, BatchPageSchema)
def list_batches(paging: Json, name: str) -> Json:
    """The competition's batches, newest first."""
    who = viewer()
    with store().read() as session:
        query = batches.of_competition(organized_competition(session, who, name, "watch batches"))
        return paged(
            session, "batches", query, paging, lambda batch: serializers.batch(session, who, batch, compare=False)
        )


@routes.get("/<batch_id>")
@routes.response(200, BatchSchema)
def get_batch(name: str, batch_id: str) -> Json:
    """A batch's progress, by submission."""
    who = viewer()
    with store().read() as session:
        return serializers.batch(
            session, who, batches.get(session, organized_competition(session, who, name, "watch batches"), batch_id)
        )


@routes.post("/<batch_id>/cancel")
@routes.response(200, BatchSchema)
def cancel_batch(name: str, batch_id: str) -> Json:
    """Stop a batch. The next one takes up where it stopped."""
    who = viewer()
    with store().write() as session:
        batches.cancel(
            session, who, batches.get(session, organized_competition(session, who, name, "cancel a batch"), batch_id)
        )
    with store().read() as session:
        return serializers.batch(session, who, session.get_one(Batch, batch_id))
