import sqlalchemy as sa
from flask_smorest import Blueprint

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.manifests.json_schema import json_schema
from diva_platform.schemas.accounts import CallerSchema
from diva_platform.schemas.system import HealthSchema, ManifestDefinitionSchema
from diva_platform.store.models import Json, Worker

routes = Blueprint("system", __name__, url_prefix="/api", description="The server and the caller.")


@routes.get("/health")
@routes.response(200, HealthSchema)
def get_health() -> Json:
    """Answers 200 when the server is ready."""
    with store().read() as session:
        return {"status": "ok", "workers": session.scalar(sa.select(sa.func.count(Worker.id)))}


@routes.get("/me")
@routes.response(200, CallerSchema)
def get_caller() -> Viewer:
    """The token's account."""
    policy.require_account(who := viewer())
    return who


@routes.get("/manifest-schema.json")
@routes.response(200, ManifestDefinitionSchema)
def get_manifest_schema() -> Json:
    """The JSON Schema of manifests, for editors."""
    return json_schema()
