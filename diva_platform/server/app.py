"""Wires the web application together."""

import importlib
import pkgutil
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import flask
from apispec import BasePlugin
from flask_smorest import Api
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.wrappers import Response

from diva_platform import api, divaservices, site
from diva_platform.api import context, errors, idempotency
from diva_platform.competitions.incoming import Arrivals
from diva_platform.errors import Invalid, NotFound
from diva_platform.runs.machine import Machine
from diva_platform.runs.waiting import WaitingRoom
from diva_platform.schemas.base import ErrorSchema, header, name_enum
from diva_platform.settings import MEGABYTE, Settings
from diva_platform.site import rendering
from diva_platform.store.database import Store

MAX_JSON_BYTES = MEGABYTE


class _Api(Api):  # type: ignore[misc]
    ERROR_SCHEMA = ErrorSchema

    def handle_http_exception(self, error: Exception) -> Response:
        return _refuse(error)


class _Operations(BasePlugin):
    """Adds to the OpenAPI document what holds for every operation."""

    def path_helper(self, path: str | None = None, operations: Any = None, parameters: Any = None, **more: Any) -> None:
        for method, operation in operations.items():
            operation["operationId"] = more["rule"].endpoint.rpartition(".")[2]
            if method != "get":
                csrf = header(context.CSRF_HEADER, "Needed only with the site's cookie in place of a token.")
                operation.setdefault("parameters", []).append(csrf)
            if method == "post" and idempotency.covers(more["rule"].endpoint):
                operation["parameters"].append(idempotency.PARAMETER)


def create_app(settings: Settings) -> flask.Flask:
    app = flask.Flask("diva_platform", static_folder=None)
    app.request_class = context.Request
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.config.update(
        API_TITLE="diva-platform",
        API_VERSION=version("diva-platform"),
        OPENAPI_VERSION="3.1.0",
        MAX_CONTENT_LENGTH=int(settings.max_upload_mb * MEGABYTE),
    )
    if settings.proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=settings.proxies, x_proto=1, x_host=1)  # type: ignore[method-assign]
    app.extensions[context.EXTENSION] = open_services(settings, _add_api(app).spec.to_dict)
    idempotency.add_to(app)
    site.add_to(app)
    app.register_error_handler(Exception, _refuse)
    app.before_request(_check_request)
    divaservices.register(app)
    app.after_request(_add_headers)
    return app


def open_services(settings: Settings, fixed_routes: Callable[[], dict[str, Any]]) -> context.Services:
    """All the state of an app."""
    store, seats = Store(settings), settings.web_threads * 3 // 4
    return context.Services(store, Machine(store), WaitingRoom(store, seats), Arrivals(store), fixed_routes)


def _add_api(app: flask.Flask) -> _Api:
    described = _Api(app, spec_kwargs={"security": [{"token": []}, {}], "extra_plugins": [_Operations()]})
    described.ma_plugin.converter.add_attribute_function(name_enum)
    described.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    for module in pkgutil.iter_modules(api.__path__):
        if routes := getattr(importlib.import_module(f"{api.__name__}.{module.name}"), "routes", None):
            described.register_blueprint(routes)
    return described


def _refuse(error: Exception) -> Response:
    is_api = flask.request.path.split("/")[1:2] == ["api"]
    return errors.respond(error) if is_api else rendering.refuse(error)


def _check_request() -> None:
    request = flask.request
    # Under a web server that does not say when the request began, this first call fixes the time.
    context.began()
    if "\0" in request.path:
        raise NotFound("No address holds a NUL character.")
    if any("\0" in value for value in request.args.values()):
        raise Invalid("No query holds a NUL character.")
    if request.is_json:
        # JSON is read into memory whole. A route that takes more raises the limit itself.
        request.max_content_length = MAX_JSON_BYTES


def _add_headers(response: flask.Response) -> flask.Response:
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response
