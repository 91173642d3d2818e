"""The OpenAPI document, with a typed operation for each method that the caller may see, and its explorer."""

import copy
from pathlib import Path

import flask
import flask_swagger_ui
from flask_smorest import Blueprint

from diva_platform import policy
from diva_platform.api.context import services, store, viewer
from diva_platform.catalog import methods, usage
from diva_platform.schemas.files import EXPLORER_FILE, HTML
from diva_platform.schemas.system import OpenApiDocumentSchema
from diva_platform.serializers import openapi
from diva_platform.store.models import Json

routes = Blueprint("openapi", __name__, url_prefix="/api", description="This API, described.")
_EXPLORER_FILES = Path(flask_swagger_ui.__file__).with_name("dist")
_EXPLORER_PAGE = """<!doctype html>
<html lang="en">
<title>diva-platform API</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<link rel="stylesheet" href="explorer/swagger-ui.css">
<div id="explorer"></div>
<script src="explorer/swagger-ui-bundle.js"></script>
<script src="explorer/start.js"></script>
"""
# The document depends on the token, so it is fetched again once one is given.
_EXPLORER_SCRIPT = """
let token = null;
const again = (action, system) => (given) => {
  token = given.token ? given.token.value : null;
  system.specActions.download("openapi.json");
  return action(given);
};
SwaggerUIBundle({
  dom_id: "#explorer",
  url: "openapi.json",
  validatorUrl: null,
  filter: true,
  plugins: [() => ({ statePlugins: { auth: { wrapActions: { authorize: again, logout: again } } } })],
  requestInterceptor: (request) => {
    if (token) request.headers.Authorization = `Bearer ${token}`;
    return request;
  },
});
"""
_EXPLORER_POLICY = "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'"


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
    return flask.Response(_EXPLORER_PAGE, headers={"Content-Security-Policy": _EXPLORER_POLICY})


@routes.get("/explorer/<any('start.js', 'swagger-ui.css', 'swagger-ui-bundle.js'):name>")
@routes.doc(responses=EXPLORER_FILE)
def get_explorer_file(name: str) -> flask.Response:
    """What the explorer's page loads."""
    if name == "start.js":
        return flask.Response(_EXPLORER_SCRIPT, mimetype="text/javascript")
    return flask.send_from_directory(_EXPLORER_FILES, name)
