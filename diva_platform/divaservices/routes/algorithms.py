"""Registering methods."""

from diva_platform import policy
from diva_platform.api.context import services, store, viewer
from diva_platform.divaservices import algorithms
from diva_platform.divaservices.errors import invalid_as
from diva_platform.divaservices.routes import Routes, json_body
from diva_platform.errors import Forbidden
from diva_platform.store.models import Algorithm, Json

routes = Routes("algorithms", __name__)


@routes.post("/algorithms")
def register() -> Json:
    policy.require_account(viewer())
    return _register(None)


@routes.put("/algorithms/<identifier>")
def register_next_version(identifier: str) -> Json:
    account_id = policy.require_account(who := viewer())
    with store().read() as session:
        earlier = algorithms.get(session, who, identifier, error_type="AlgorithmNotFound")
    if earlier.registration.owner_id != account_id:
        raise Forbidden("Only a method's owner adds a version to it.")
    return _register(earlier)


@routes.get("/algorithms/<identifier>")
def get_status(identifier: str) -> Json:
    policy.require_account(who := viewer())
    with store().read() as session:
        return algorithms.status(session, who, algorithms.get(session, who, identifier))


@routes.delete("/algorithms/<identifier>")
def delete(identifier: str) -> str:
    policy.require_account(who := viewer())
    with store().write() as session:
        algorithms.delete(session, who, algorithms.get(session, who, identifier))
    return ""


def _register(after: Algorithm | None) -> Json:
    with invalid_as("ValidationError"):
        algorithm = algorithms.register(services().machine, viewer(), json_body(), after=after)
    return {"statusCode": 200, "identifier": algorithm.id, "statusText": "The registration has begun."}
