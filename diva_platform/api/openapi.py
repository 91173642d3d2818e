"""The OpenAPI document, with a typed operation for each method that the caller may see, and its explorer."""

import copy

import flask
from flask_smorest import Blueprint

from diva_platform import policy
from diva_platform.api import explorer
from diva_platform.api.context import services, store, viewer
from diva_platform.catalog import methods, usage
from diva_platform.schemas.files import EXPLORER_FILE, HTML
from diva_platform.schemas.system import OpenApiDocumentSchema
from diva_platform.serializers import openapi
from diva_platform.store.models import Json

routes = Blueprint("openapi", __name__, url_prefix="/api", description="This API, described.")


@routes.get("/openapi.json")
@routes.response(200, OpenApiDocumentSchema)
def get_openapi_document() -> Json:
    """This document."""
    who = viewer()
    document = copy.deepcopy(services().fixed_routes())
    with store().read() as session:
        for evaluators in (False, True):
            for method in session.scalars(usage.search(evaluators=evaluators).where(policy.visible_methods(who))):
                document["paths"] |= openapi.paths(methods.version_of(method), document["components"]["schemas"]["Run"])
    return document


@routes.get("/explorer")
@routes.doc(responses=HTML)
def get_explorer() -> flask.Response:
    """A page on which to try this API."""
    return explorer.page()


@routes.get("/explorer/<any('start.js', 'swagger-ui.css', 'swagger-ui-bundle.js'):name>")
@routes.doc(responses=EXPLORER_FILE)
def get_explorer_file(name: str) -> flask.Response:
    """What the explorer's page loads."""
    return explorer.file(name)
