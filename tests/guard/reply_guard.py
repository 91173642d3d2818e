"""Holds every reply of the API to the OpenAPI document: its status, its media type and its JSON.

It listens to Flask's signal, so it hears every application in the process. A fault is written to the file that
REPLY_FAULTS names, which a test's server inherits. The fixture in tests/fixtures/replies.py then fails the test.
"""

import json
import os
from pathlib import Path

import flask
import jsonschema_rs
from flask_smorest.spec.plugins import FlaskPlugin

LOG_VARIABLE = "REPLY_FAULTS"
# The ids of the operations that have given this process a faultless reply of success.
validated = set()
# Every application has the same routes, so the first one's document serves the whole process.
_document = {}
_validators = {}


def install():
    flask.request_finished.connect(_check)


def _check(app, response):
    request = flask.request
    # DIVAServices is a protocol of its own, and Flask answers OPTIONS by itself.
    if not request.path.startswith("/api/") or request.path.split("/")[2] == "v2" or request.method == "OPTIONS":
        return
    if "diva" not in app.extensions or LOG_VARIABLE not in os.environ:
        return
    if not _document:
        _document.update(json.loads(json.dumps(app.extensions["diva"].fixed_routes())))
    try:
        faults = list(_faults(request, response))
    except Exception as error:
        # Flask would turn it into a status 500, which a test might overlook.
        faults = [repr(error)]
    for fault in faults:
        with Path(os.environ[LOG_VARIABLE]).open("a") as log:
            log.write(f"{request.method} {request.url_rule or request.path} gave {response.status_code}: {fault}\n")
    if not faults and response.status_code < 300 and request.method != "HEAD":
        validated.add(_operation(request)["operationId"])


def _operation(request):
    path = FlaskPlugin.flaskpath2openapi(request.url_rule.rule)
    return _document["paths"][path]["get" if request.method == "HEAD" else request.method.lower()]


def _faults(request, response):
    if response.status_code >= 400:
        declared = _document["components"]["responses"]["DEFAULT_ERROR"]
    elif request.url_rule is None:
        # The router has redirected an address with a doubled slash.
        return
    elif not (declared := _operation(request)["responses"].get(str(response.status_code))):
        yield "the status is not declared"
        return
    content = declared.get("content", {})
    # Only a file from the disk may have any media type, and any content.
    is_file = response.direct_passthrough
    if not content:
        if response.status_code not in (204, 304):
            yield "no content is declared"
    elif response.mimetype not in content and not (is_file and "*/*" in content):
        yield f"the media type {response.mimetype} is not declared"
    elif response.is_json and not (is_file and "*/*" in content):
        yield from problems(content[response.mimetype]["schema"], json.loads(response.get_data()))


def problems(schema, value):
    """Returns how a value departs from a schema, which may refer to the document's components."""
    if (key := json.dumps(schema)) not in _validators:
        whole = schema | {"components": _document["components"]}
        _validators[key] = jsonschema_rs.Draft202012Validator(whole, validate_formats=True)
    return [problem for error in _validators[key].iter_errors(value) for problem in _describe(error)]


def _describe(error):
    """A nullable object that fails is told by its inner faults, which name the key."""
    inner = [one for branch in getattr(error.kind, "context", ()) for one in branch]
    deeper = [one for one in inner if not one.message.endswith('is not of type "null"')]
    if deeper:
        return [problem for one in deeper for problem in _describe(one)]
    return [f"/{'/'.join(map(str, error.instance_path))}: {error.message[-300:]}"]
