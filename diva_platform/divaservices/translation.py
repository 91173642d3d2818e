"""From the protocol's document to a manifest, and from a manifest to the protocol's description."""

import posixpath
from dataclasses import astuple, replace
from typing import cast

from diva_platform.divaservices import documents, mime_types
from diva_platform.divaservices.documents import Entry
from diva_platform.manifests.loading import from_json
from diva_platform.manifests.model import Limits, MethodManifest, Port, PortType, Publish
from diva_platform.manifests.values import format_value
from diva_platform.store.models import Json, MethodVersion

EVALUATOR_TYPE = "evaluation"
_PROGRAMS = "/input"
_OUTPUT = "/output"
# A method with a `resultFile` may expect its output folder at these paths too.
_DATA, _DATA_OUTPUT = "/data", "/data/output"
_RESULT_FILE = "result.json"


def manifest_of(description: Json, method: Json, *, name: str, publish: Publish, cap: Limits) -> MethodManifest:
    inputs, outputs = documents.entries(description)
    result = next((entry for entry in inputs if entry.tag == "resultFile"), None)
    program = posixpath.join(_PROGRAMS, method["executable_path"])
    general = description["general"]
    # A result file may hold the outputs in place of files, and a method that declares one may not write it.
    optional = {"optional": result is not None}
    manifest = {
        "name": name,
        "image": method["imageName"],
        "command": ["java", "-jar"] * (method["executableType"] == "java" and program.endswith(".jar"))
        + [program, *(_argument(entry, has_result=result is not None) for entry in inputs)],
        "inputs": {entry.port: _port(entry) for entry in inputs if entry.tag not in documents.RESERVED},
        "outputs": {entry.port: _output(entry) | optional for entry in outputs if entry.tag != "number"},
        "workdir": _OUTPUT,
        "output_folders": [_OUTPUT],
        "description": general["description"],
        "authors": [general["author"]],
        "licence": str(general.get("license") or ""),
        "citation": f"doi:{general['DOI']}" if general.get("DOI") else "",
    }
    if result:
        if all(port["file"] != _RESULT_FILE for port in manifest["outputs"].values()):
            manifest["outputs"][result.port] = {"file": _RESULT_FILE} | optional
        manifest |= {"output_folders": [_OUTPUT, _DATA, _DATA_OUTPUT], "error_file": "error.txt"}
    # The protocol has no way to ask for limits, so the defaults apply, lowered to the operator's caps.
    limits = Limits(*map(min, astuple(Limits()), astuple(cap)))
    return replace(cast(MethodManifest, from_json(manifest)), limits=limits, publish=publish)


def description_of(version: MethodVersion) -> Json:
    """Describe a method that was added by manifest. Clients derive its address from `type` and `name`."""
    method, manifest = version.method, version.manifest
    return {
        "general": {
            "name": method.name,
            "type": EVALUATOR_TYPE if method.is_evaluator else method.owner.name,
            "description": manifest.about.description,
            "author": ", ".join(manifest.about.authors) or method.owner.name,
            "license": manifest.about.licence,
        },
        "input": [*(_described_input(name, port) for name, port in manifest.inputs.items()), {"outputFolder": {}}],
        "output": [_described_output(name, port) for name, port in manifest.outputs.items()],
    }


def _argument(entry: Entry, *, has_result: bool) -> str:
    return {
        "outputFolder": f"{_DATA_OUTPUT if has_result else _OUTPUT}/",
        "resultFile": f"{_DATA}/{_RESULT_FILE}",
        "folder": f"{{{entry.port}}}/",
        "highlighter": f"{{{entry.port}...}}",
    }.get(entry.tag, f"{{{entry.port}}}")


def _port(entry: Entry) -> Json:
    port: Json
    match entry.tag, entry.options:
        case "file", options:
            first, *others = mime_types.formats_for(options["mimeTypes"])
            port = {"file": entry.port, "formats": ["*"]} if first == "*" else {"file": f"{entry.port}.{first}"}
            port.setdefault("formats", others)
        case "folder", _:
            port = {"type": "folder", "file": f"{entry.port}-folder"}
        case "highlighter", _:
            return {"type": "text", "description": f"The {entry.body['type']}'s coordinates: x y x y ..."}
        case "select", options:
            port = {"type": "choice", "choices": options["values"], "default": options["values"][options["default"]]}
        case "text", options:
            port = {"type": "text", "default": options["default"]}
        case _, options:
            port = {"type": "number"} | {key: options.get(key) for key in ("default", "min", "max")}
    return port | {"description": entry.body["description"]}


def _output(entry: Entry) -> Json:
    port = _port(entry)
    if entry.tag == "folder":
        return port | {"file": entry.name}
    if filename := entry.options.get("filename"):
        return port | {"file": filename, "formats": mime_types.formats_for(entry.options["mimeTypes"])}
    return port


def _described_input(name: str, port: Port) -> Json:
    options: Json = {"required": port.default is None and not port.optional}
    match port.type:
        case PortType.FILE:
            tag, options = "file", options | mime_types.mime_options(port)
        case PortType.FOLDER:
            tag = "folder"
        case PortType.TEXT:
            tag, options = "text", options | {"default": port.default or ""}
        case PortType.CHOICE | PortType.BOOLEAN:
            values = list(port.choices) or ["false", "true"]
            default = 0 if port.default is None else values.index(format_value(port.default))
            tag, options = "select", options | {"values": values, "default": default}
        case _:
            default_number = (port.min or 0) if port.default is None else port.default
            steps = 1 if port.type is PortType.INTEGER else None
            numbers = {"default": default_number, "min": port.min, "max": port.max, "steps": steps}
            tag, options = "number", options | {key: value for key, value in numbers.items() if value is not None}
    return {tag: {"name": name, "description": port.description, "options": options}}


def _described_output(name: str, port: Port) -> Json:
    described = {"name": name, "description": port.description}
    if port.type is PortType.FOLDER:
        return {"folder": described}
    options = mime_types.mime_options(port)
    kind = options["mimeType"].partition("/")[0]
    return {"file": described | {"type": kind, "options": options | {"visualization": kind == "image"}}}
