"""A caller's calls as a whole. Each one is a run, under /api/runs."""

from flask_smorest import Blueprint

from diva_platform import policy
from diva_platform.api.context import store, viewer
from diva_platform.catalog import call_quotas
from diva_platform.catalog.books import removal
from diva_platform.schemas.runs import CallStorageSchema
from diva_platform.serializers import runs as serializers
from diva_platform.store.models import Json

routes = Blueprint("calls", __name__, url_prefix="/api/calls", description="The storage that one's calls take.")


@routes.get("/storage")
@routes.response(200, CallStorageSchema)
def get_call_storage() -> Json:
    """How much the caller's calls take, and may take."""
    account_id = policy.require_account(viewer())
    with store().read() as session:
        return serializers.storage(session, account_id)


@routes.delete("/finished")
@routes.response(204)
def delete_finished_calls() -> None:
    """Delete all of the caller's own calls and books that have ended, with their files."""
    account_id = policy.require_account(viewer())
    removal.delete_finished(store(), account_id)
    call_quotas.delete_finished(store(), account_id)
