"""The keys of the API's JSON replies: read from real replies, and looked up in an OpenAPI document.

A subject is an operation, a status and the path of an object in the reply, such as `GET /api/runs/* 200 outputs.*`.
Its facts are that object's keys. The refusals of all operations are one subject, `refusal`.
"""

import re
from collections import defaultdict

from tests.releases.surface import alternatives, operation_name, operations

REFUSAL = "refusal"
# The keys of these objects are names of ports, files or steps. They are recorded as `*`.
_BY_NAME = {"inputs", "outputs", "files", "steps"}
# All that is within these objects comes from a manifest, an evaluator or an audited act, so it is not recorded.
_DATA = {"metrics", "groups", "classes", "details", "failures", "parameters", "options", "wiring", "mounts"}
# Their form is that of a standard, and `surface` holds what they say.
_DOCUMENTS = {"GET /api/openapi.json", "GET /api/manifest-schema.json"}


def keys_of(replies):
    """Takes the entries of a reply log."""
    subjects = defaultdict(set)
    for method, rule, status, body in replies:
        name = operation_name(method, rule)
        # DIVAServices' routes under /api/v2 are not in the OpenAPI document.
        if method != "HEAD" and name not in _DOCUMENTS and not rule.startswith("/api/v2/"):
            for path, key in _keys(body):
                subjects[f"{REFUSAL if status >= 400 else f'{name} {status}'} {path}".strip()].add(key)
    return subjects


def _keys(value, path="", name=None):
    if isinstance(value, list):
        for element in value:
            yield from _keys(element, f"{path}[]")
    elif isinstance(value, dict) and name in _BY_NAME:
        for inner in value.values():
            yield from _keys(inner, f"{path}.*")
    elif isinstance(value, dict) and name not in _DATA:
        for key, inner in value.items():
            yield path, key
            yield from _keys(inner, f"{path}.{key}".lstrip("."), key)


def undeclared(released, document):
    """Lists the recorded keys that the document's schemas do not name."""
    responses = defaultdict(list)
    for name, operation in operations(document):
        for status, response in operation["responses"].items():
            for one in alternatives(response, document):
                if schema := one.get("content", {}).get("application/json", {}).get("schema"):
                    responses[f"{name} {status}" if status < "400" else REFUSAL].append(schema)
    found = []
    for subject, keys in released.items():
        reply, path = re.fullmatch(rf"({REFUSAL}|\S+ \S+ \d+) ?(.*)", subject).groups()
        schemas = responses[reply]
        for step in re.findall(r"\[\]|[^.[]+", path):
            schemas = _within(schemas, step, document)
        if lost := [key for key in keys if not _within(schemas, key, document)]:
            found.append(f"{subject}: {', '.join(lost)}")
    return found


def _within(schemas, step, document):
    """Returns the schemas of a key, of any element (`[]`) or of any value (`*`)."""
    keyword = {"[]": "items", "*": "additionalProperties"}.get(step)
    choices = [one for schema in schemas for one in alternatives(schema, document)]
    inner = [one.get(keyword) if keyword else one.get("properties", {}).get(step) for one in choices]
    return [schema for schema in inner if isinstance(schema, dict)]
