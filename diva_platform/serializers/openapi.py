"""A method's endpoint, in the terms of OpenAPI."""

from diva_platform.files import input_files
from diva_platform.files.formats import media_type
from diva_platform.manifests.model import Port, PortType
from diva_platform.schemas.runs import CALL_HEADERS, CALL_STATUSES
from diva_platform.store.models import Json, MethodVersion

_JSON_TYPES = {PortType.CHOICE: "string", PortType.TEXT: "string"}


def _record(properties: Json, *required: str) -> Json:
    return {"type": "object", "properties": properties, "required": list(required)}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def paths(version: MethodVersion, run_schema: Json) -> Json:
    """Returns the method's own path, which calls its newest version, and a path for each version that answers."""
    method = version.method
    address = f"/api/{'evaluators' if method.is_evaluator else 'methods'}/{method.full_name}"
    # Generators drop a path's slashes from its types' names, so only a title tells `net/1` from `net1`.
    found = [(address, version, "newest")]
    found += [(f"{address}/{one.number}", one, f"version {one.number}") for one in method.versions if not one.withdrawn]
    return {path: {"post": _operation(path, one, title, run_schema)} for path, one, title in found}


def _operation(path: str, version: MethodVersion, title: str, run_schema: Json) -> Json:
    manifest = version.manifest
    required = [name for name, port in manifest.inputs.items() if port.default is None and not port.optional]
    labels = input_files.label_ports(manifest)
    form = _record({name: _field(port, labels=name in labels) for name, port in manifest.inputs.items()}, *required)
    outputs = {name: _named("Download") | {"description": port.description} for name, port in manifest.outputs.items()}
    # This is a copy and not `allOf`, with which generators lose the narrower `outputs`.
    own = run_schema | {"properties": run_schema["properties"] | {"outputs": _record(outputs)}}
    form |= {"title": f"{title} form", "additionalProperties": False}
    replies = {
        str(status): {
            "description": text,
            "content": {"application/json": {"schema": own | {"title": f"{title} {status}"}}},
        }
        for status, text in CALL_STATUSES.items()
    }
    return {
        "operationId": path.removeprefix("/api/"),
        "tags": [version.method.full_name],
        "summary": f"Run {version.method.full_name}, version {version.number}",
        "description": manifest.about.description,
        "parameters": CALL_HEADERS,
        "requestBody": {
            "required": bool(required),
            "content": {"multipart/form-data": {"schema": form}},
        },
        "responses": replies | {"default": {"$ref": "#/components/responses/DEFAULT_ERROR"}},
    }


def _field(port: Port, *, labels: bool) -> Json:
    if port.is_path:
        takes = input_files.what_it_takes(port, labels=labels)
        return {
            "type": "string",
            "format": "binary",
            "contentMediaType": media_type(port.file or ""),
            "description": f"{port.description} {takes} An earlier output's URL will also do.".strip(),
        }
    field = {
        "type": _JSON_TYPES.get(port.type, port.type.value),
        "description": port.description,
        "default": port.default,
        "minimum": port.min,
        "maximum": port.max,
        "enum": list(port.choices) or None,
    }
    return {key: value for key, value in field.items() if value is not None}
