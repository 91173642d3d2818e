"""Listing, describing and running methods, and their results."""

from pathlib import PurePosixPath

import flask

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.api.downloads import send_stored
from diva_platform.catalog import methods
from diva_platform.divaservices import calling, jobs, results, services
from diva_platform.divaservices.errors import ProtocolError, invalid_as
from diva_platform.divaservices.routes import Routes, caller, json_body
from diva_platform.errors import NotFound
from diva_platform.store.database import Session
from diva_platform.store.models import CallJob, Json

routes = Routes("methods", __name__)


@routes.get("/")
def list_methods() -> list[Json]:
    who = viewer()
    with store().read() as session:
        return services.listing(session, who)


@routes.get("/<method_type>/<name>/<int:number>")
def describe(method_type: str, name: str, number: int) -> Json:
    who = viewer()
    with store().read() as session:
        return services.describe(session, _service(session, who, method_type, name, number, "RequestError"))


@routes.post("/<method_type>/<name>/<int:number>")
def call(method_type: str, name: str, number: int) -> Json:
    who = caller()
    with store().read() as session:
        service = _service(session, who, method_type, name, number, "MethodNotAvailable")
        policy.require_steps_callable(session, service.version)
    with invalid_as("ParameterError"):
        call_id, count = calling.call(store(), who, service, json_body())
    return results.accepted(call_id, list(range(count)))


@routes.get("/results/<call_id>.json")
def get_call(call_id: str) -> Json:
    who = caller()
    with store().read() as session:
        return results.accepted(call_id, [job.position for job in _jobs(session, who, call_id)])


@routes.get("/results/<call_id>/data_<int(max=1000000000):position>/<path:path>")
def get_result(call_id: str, position: int, path: str) -> Json | flask.Response:
    who, path = caller(), path.removesuffix("/")
    with store().read() as session:
        [job] = _jobs(session, who, call_id, position)
        result = results.Result(session, who, job)
    if path == results.result_path(position):
        return result.json
    file, blobs = result.files.get(path), store().blobs
    stored = blobs.put_bytes(PurePosixPath(path).name, file) if isinstance(file, bytes) else file
    return send_stored(blobs, stored)


def _service(session: Session, who: Viewer, kind: str, name: str, number: int, error_type: str) -> services.Service:
    if not (service := services.find(session, who, kind.lower(), name.lower(), number)):
        raise ProtocolError(error_type, f"There is no method {kind}/{name}/{number} that you may see.", 404)
    # This refuses a version that was withdrawn.
    methods.version_of(service.version.method, service.version.number)
    return service


def _jobs(session: Session, who: Viewer, call_id: str, position: int | None = None) -> list[CallJob]:
    if found := jobs.of_call(session, who, call_id, position):
        return found
    raise NotFound("There is no such result that you may see. It may have expired.")
