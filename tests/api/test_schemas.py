"""The OpenAPI document declares every reply, and the guard that holds replies to it can fail."""

import re

import flask
import pytest
from openapi_spec_validator import validate

from tests.fixtures.contest import TEXT, manifest
from tests.guard import reply_guard


def operations(document):
    return {
        f"{method.upper()} {path}": operation
        for path, item in document["paths"].items()
        for method, operation in item.items()
        if method != "parameters"
    }


@pytest.fixture
def document(platform):
    return platform.anonymous.get("openapi.json")


@pytest.mark.slow
def test_the_document_is_valid_openapi(document):
    validate(document)


def test_every_route_is_an_operation_with_a_declared_reply(platform, document):
    declared = operations(document)
    routes = [
        f"{method} {re.sub(r'<(?:[^>]*:)?([^>]*)>', lambda found: '{' + found[1] + '}', rule.rule)}"
        for rule in platform.app.url_map.iter_rules()
        if rule.rule.startswith("/api/") and not rule.endpoint.startswith("divaservices.")
        for method in rule.methods - {"HEAD", "OPTIONS"}
    ]
    assert len(routes) > 90
    for route in routes:
        replies = declared[route]["responses"]
        assert replies["default"] == {"$ref": "#/components/responses/DEFAULT_ERROR"}, route
        bodies = [
            body["schema"]
            for status, reply in replies.items()
            if status.startswith("2")
            for body in reply.get("content", {}).values()
        ]
        assert "204" in replies or (bodies and all(bodies)), route


def test_every_operation_has_a_name_of_its_own(platform):
    """flask-smorest numbers the endpoints of a function with several rules. Give each an `endpoint`."""
    document = platform.app.extensions["diva"].fixed_routes()
    names = [operation["operationId"] for operation in operations(document).values()]
    assert len(set(names)) == len(names)
    assert [name for name in names if not re.fullmatch(r"[a-z]+(_[a-z]+)*", name)] == []


def test_a_methods_own_operation_describes_its_runs(platform):
    owner = platform.user()
    method = owner.register(manifest("shout"))
    replies = owner.get("openapi.json")["paths"][f"/api/methods/{method['full_name']}"]["post"]["responses"]
    queued = owner.request("POST", method["url"], files=TEXT).json()
    ended = owner.until(queued, "succeeded")
    for status, run in [("202", queued), ("200", ended)]:
        schema = replies[status]["content"]["application/json"]["schema"]
        assert reply_guard.problems(schema, run) == []
        assert reply_guard.problems(schema, run | {"outputs": {"answer": "INK"}})


HEALTHY = {"status": "ok", "workers": 0}


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (HEALTHY | {"workers": "0"}, '/workers: "0" is not of type "integer"'),
        (HEALTHY | {"workers": None}, '/workers: null is not of type "integer"'),
        (HEALTHY | {"status": "fine"}, '/status: "fine" is not one of'),
        ({"status": "ok"}, '"workers" is a required property'),
        (HEALTHY | {"secret": 1}, "'secret' was unexpected"),
        ((HEALTHY, 201), "the status is not declared"),
        ("ok", "the media type text/html is not declared"),
        (({"error": "no"}, 404), '/error: "no" is not of type "object"'),
    ],
)
def test_the_guard_finds_an_undeclared_reply(platform, take_reply_faults, reply, fault):
    platform.app.view_functions["system.get_health"] = lambda: flask.make_response(reply)
    platform.anonymous.request("GET", "health")
    [found] = take_reply_faults()
    assert fault in found
