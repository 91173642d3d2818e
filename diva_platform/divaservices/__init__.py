"""The DIVAServices v2 protocol, as a translation onto the platform's methods and calls."""

import flask

from diva_platform.divaservices import errors
from diva_platform.divaservices.links import BASE
from diva_platform.divaservices.routes import algorithms, collections, methods


def register(app: flask.Flask) -> None:
    protocol = flask.Blueprint("divaservices", __name__)
    protocol.register_error_handler(Exception, errors.respond)
    for routes in (algorithms.routes, collections.routes, collections.transfers, methods.routes):
        protocol.register_blueprint(routes, url_prefix=BASE)
    # One client builds the address of its upload from the host alone.
    protocol.register_blueprint(collections.routes, name="root")
    app.register_blueprint(protocol)
    app.before_request(_refuse_unknown_address)
    app.after_request(_allow_other_origins)


def _is_addressed() -> bool:
    return f"{flask.request.path}/".startswith((f"{BASE}/", "/collections/"))


def _refuse_unknown_address() -> flask.Response | None:
    """Flask does not pass routing errors to a blueprint, so they get the protocol's error shape here."""
    error = flask.request.routing_exception
    return errors.respond(error) if error and error.code in (404, 405) and _is_addressed() else None


def _allow_other_origins(response: flask.Response) -> flask.Response:
    """Allow CORS from anywhere. With `*`, a browser hides the reply to any request that carried cookies."""
    if _is_addressed():
        response.access_control_allow_origin = "*"
        response.headers["Access-Control-Allow-Methods"] = "GET, POST, PUT, DELETE"
        response.headers["Access-Control-Allow-Headers"] = "Authorization, Content-Type, *"
    return response
