"""The schemas of methods and evaluators."""

import re
from dataclasses import replace
from typing import Any

from marshmallow import fields, validate

from diva_platform.errors import Invalid
from diva_platform.manifests import model
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of
from diva_platform.manifests.fields import (
    POSITIVE,
    Many,
    Record,
    Scalar,
    Short,
    Size,
    Text,
    Words,
    identifier,
    mapping,
    matching,
    refuse,
    slug,
)
from diva_platform.manifests.model import Mode, Port, PortType, Publish
from diva_platform.manifests.values import parse_value

_REPORT = Port(file="report.json")
_VALUE = re.compile(r"[0-9]+(\.[0-9]+)?|true|false", re.IGNORECASE)
_LABEL = r"[1-9]?[0-9]|1[0-9]{2}|2[0-4][0-9]|25[0-5]"
# The excluded folders hold mounts of the sandbox and of the backend.
_OUTPUT_FOLDER = r"(?!/(dev|diva|etc|proc|run|sbin|sys|tmp|usr)(/|$))(/\w[\w.-]{0,99})+"


def _file_name() -> Text:
    return matching(r"\w[\w.+-]{0,99}", "{input!r} must be a plain name such as in.jpg, with no folder or space.")


class PortSchema(Record):
    type = fields.Enum(PortType, by_value=True)
    file = _file_name()
    formats = Many(matching(r"\*|\.?\w{1,10}", "Give an extension, such as tif, or '*'."))
    default = Scalar()
    min = fields.Float()
    max = fields.Float()
    choices = Many(Text())
    optional = fields.Boolean()
    description = Text()
    classes = mapping(matching(_LABEL, "A label is a whole number from 0 to 255."), Text(100, validate.Length(min=1)))

    def build(self, data: dict[str, Any]) -> Port:
        port = Port(**data)
        if port.classes and not (port.type is PortType.FILE and format_of(port.file or "") in PICTURE_FORMATS):
            raise refuse("classes", "Only a label image has classes. Name a file such as out.png.")
        if port.is_path and port.file is None:
            raise refuse("file", "A file or folder needs the name that stands for it in the command. Else give `type`.")
        if port.type is PortType.FILE and _VALUE.fullmatch(port.file or ""):
            kind = "integer" if str(port.file).isdecimal() else "number" if "." in str(port.file) else "boolean"
            raise refuse("file", f"This would name a file. For a value, write {{type: {kind}, default: {port.file}}}.")
        if port.type is PortType.CHOICE and not port.choices:
            raise refuse("choices", "A choice needs its list of choices.")
        if port.min is not None and port.max is not None and port.min > port.max:
            raise refuse("min", "This is above `max`.")
        try:
            default = None if port.default is None else parse_value("The default", port, port.default)
        except Invalid as error:
            raise refuse("default", str(error)) from None
        return replace(port, default=default, formats=tuple(name.lstrip(".").lower() for name in port.formats))


def ports(**options: Any) -> fields.Dict:
    return mapping(identifier(), Short(PortSchema, "file"), **options)


def check_ports(inputs: dict[str, Port], outputs: dict[str, Port]) -> None:
    if twice := inputs.keys() & outputs.keys():
        raise refuse("outputs", f"{min(twice)!r} is also an input. Give each port its own name.")
    if not all(port.is_path for port in outputs.values()):
        raise refuse("outputs", "An output is a file or a folder.")
    files = [port.file for port in (*inputs.values(), *outputs.values()) if port.is_path]
    if repeated := next((file for file in files if files.count(file) > 1), None):
        raise refuse("outputs", f"{repeated!r} stands for two ports. Give each its own file name.")


class LimitsSchema(Record):
    model = model.Limits
    cpus = fields.Float(validate=validate.Range(min=0.1))
    memory_bytes = Size(data_key="memory", validate=validate.Range(min=2**23, error="Give at least 8m."))
    timeout_seconds = fields.Float(validate=POSITIVE)
    output_bytes = Size(data_key="output", validate=POSITIVE)
    processes = fields.Integer(validate=validate.Range(min=8))


class DescribedSchema(Record):
    name = slug(required=True)
    description = Text(20_000, attribute="about.description")
    authors = Many(Text(), attribute="about.authors")
    licence = Text(attribute="about.licence")
    citation = Text(attribute="about.citation")
    source = Text(attribute="about.source")

    def build(self, data: dict[str, Any]) -> object:
        about = data.get("about", {})
        if data.get("publish") is Publish.OPEN_SOURCE and not about.get("source"):
            raise refuse("publish", "Open source needs `source`, saying where it is. Else choose closed-source.")
        return super().build(data | {"about": model.About(**about | {"authors": tuple(about.get("authors", ()))})})


class MethodSchema(DescribedSchema):
    model = model.MethodManifest
    image = matching(r"[\w][\w./:@-]*", "{input!r} is not an image's name, such as team/layout:1.0.", required=True)
    command = Words()
    task = slug()
    inputs = ports()
    outputs = ports()
    limits = fields.Nested(LimitsSchema)
    mode = fields.Enum(Mode, by_value=True)
    workdir = matching(r"/.*", "This must be an absolute path in the image.")
    env = mapping(matching(r"[A-Za-z_]\w*", "This is not a variable's name."), Text(10_000))
    publish = fields.Enum(Publish, by_value=True)
    output_folders = Many(
        matching(_OUTPUT_FOLDER, "{input!r} must be an absolute path outside the system's folders, such as /output."),
        validate=validate.Length(max=8),
    )
    error_file = _file_name()

    def build(self, data: dict[str, Any]) -> object:
        if data.get("mode") is Mode.SET and (data.get("output_folders") or data.get("error_file")):
            raise refuse("mode", "`output_folders` and `error_file` need `mode: item`.")
        if "task" not in data and not data.get("outputs") and not data.get("output_folders"):
            raise refuse("outputs", "A method needs `outputs`, or a `task` that gives it its ports.")
        check_ports(data.get("inputs", {}), data.get("outputs", {}))
        return super().build(data)


class EvaluatorSchema(MethodSchema):
    model = model.EvaluatorManifest
    worst = fields.Float()
    checks_results = fields.Boolean()
    checks_against = Many(identifier())

    class Meta:
        exclude = ("task", "output_folders")

    def build(self, data: dict[str, Any]) -> object:
        data = {"publish": Publish.CLOSED_SOURCE, "outputs": {"report": _REPORT}} | data
        report = data["outputs"].get("report")
        if report is None or report.optional or report.type is not PortType.FILE:
            raise refuse("outputs", "An evaluator's score report is the output `report`. Write `report: report.json`.")
        if data["publish"] is Publish.PRIVATE:
            raise refuse("publish", "An evaluator is always published. Choose open-source or closed-source.")
        if data.get("mode", Mode.ITEM) is Mode.ITEM and "worst" not in data:
            raise refuse("worst", "Say what a failed item scores, such as `worst: 0`.")
        if data.get("mode", Mode.ITEM) is Mode.ITEM and data.get("checks_results"):
            raise refuse("checks_results", "Only a `mode: set` evaluator can check results.")
        files = {name for name, port in data.get("inputs", {}).items() if port.type is PortType.FILE}
        if (checked := set(data.get("checks_against", ()))) and not (data.get("checks_results") and checked <= files):
            raise refuse("checks_against", "This names file inputs of an evaluator that has `checks_results: true`.")
        return super().build(data)
