"""A pipeline's schema, and the check that its steps fit each other."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from marshmallow import fields, validate

from diva_platform.errors import Invalid
from diva_platform.manifests import model
from diva_platform.manifests.compatibility import connects
from diva_platform.manifests.fields import Record, Scalar, Short, Text, identifier, mapping, matching, refuse
from diva_platform.manifests.method_schemas import DescribedSchema, PortSchema, ports
from diva_platform.manifests.model import PipelineManifest, PipelineOutput, Port, PortType, Publish, Step
from diva_platform.manifests.values import parse_value

# In wiring, this takes the place of a step's name to refer to the pipeline's own inputs.
INPUT = "input"
MAX_STEPS = 20


def _source(**options: Any) -> Text:
    return matching(r"\w+\.\w+", "Write input.PORT or STEP.PORT.", **options)


class StepSchema(Record):
    model = model.Step
    name = identifier(required=True)
    method = Text(200, required=True)
    wiring = mapping(identifier(), _source())
    options = mapping(identifier(), Scalar())


class OutputSchema(PortSchema):
    source = _source(data_key="from", required=True)

    class Meta:
        fields = ("source", "type", "file", "optional", "description", "classes")

    def build(self, data: dict[str, Any]) -> Port:
        return PipelineOutput(**data)


class PipelineSchema(DescribedSchema):
    model = PipelineManifest
    inputs = ports(required=True)
    steps = fields.List(fields.Nested(StepSchema), required=True, validate=validate.Length(1, MAX_STEPS))
    outputs = mapping(identifier(), Short(OutputSchema, "from"), required=True)
    publish = fields.Enum(Publish, by_value=True)

    def build(self, data: dict[str, Any]) -> object:
        names = [INPUT, *(step.name for step in data["steps"])]
        if len(set(names)) < len(names):
            raise refuse("steps", f"Give each step a name of its own, other than {INPUT!r}.")
        if not data["outputs"]:
            raise refuse("outputs", "A pipeline needs an output.")
        return super().build(data)


def resolve(pipeline: PipelineManifest, methods: Mapping[str, model.MethodManifest]) -> PipelineManifest:
    """Returns the pipeline with the types of its outputs. `methods` maps each step's name to its method."""
    available = {f"{INPUT}.{name}": port for name, port in pipeline.inputs.items()}
    problems = []
    for step in pipeline.steps:
        method = methods[step.name]
        problems += [f"The step {step.name}: {problem}" for problem in _problems(step, method.inputs, available)]
        available |= {f"{step.name}.{name}": port for name, port in method.outputs.items()}
    outputs: dict[str, PipelineOutput] = {}
    for name, output in pipeline.outputs.items():
        if output.source.startswith(f"{INPUT}.") or not (port := available.get(output.source)):
            problems.append(f"The output {name}: no step gives {output.source}.")
            continue
        file = output.file or port.file
        if not connects(port, replace(port, file=file, formats=())):
            problems.append(f"The output {name}: {output.source} is like {port.file}, not {file}.")
        if any(other.file == file for other in outputs.values()):
            problems.append(f"The output {name}: another is also named {file}. Write {{from: ..., file: ...}}.")
        description = output.description or port.description
        output = replace(output, description=description, classes=output.classes or port.classes)
        outputs[name] = replace(output, type=port.type, file=file, optional=port.optional)
    if problems:
        raise Invalid(f"The steps of the pipeline {pipeline.name} do not fit.", problems)
    return replace(pipeline, inputs=_inputs_with_classes(pipeline, methods), outputs=outputs)


def _inputs_with_classes(pipeline: PipelineManifest, methods: Mapping[str, model.MethodManifest]) -> dict[str, Port]:
    """An input holds labels if a step takes it as labels."""
    taken_as = {
        source: classes
        for step in pipeline.steps
        for name, source in step.wiring.items()
        if (classes := methods[step.name].inputs[name].classes)
    }
    return {
        name: replace(port, classes=port.classes or taken_as.get(f"{INPUT}.{name}"))
        for name, port in pipeline.inputs.items()
    }


def _problems(step: Step, inputs: Mapping[str, Port], available: Mapping[str, Port]) -> list[str]:
    given = {**step.wiring, **step.options}
    problems = [f"it has no input {name}. Its inputs are: {', '.join(inputs)}." for name in given if name not in inputs]
    for name, port in inputs.items():
        is_required = port.default is None and not port.optional
        if source := step.wiring.get(name):
            if source not in available:
                problems.append(f"nothing before it gives {source}. Choose from: {', '.join(available)}.")
            elif not _fits(available[source], port):
                problems.append(f"{name} takes {_kind(port)}, and {source} is {_kind(available[source])}.")
            elif is_required and available[source].optional:
                problems.append(f"{name} is required, and {source} may be absent.")
        elif name in step.options:
            try:
                parse_value(name, port, step.options[name])
            except Invalid as error:
                problems.append(str(error))
        elif is_required:
            problems.append(f"its input {name} is required, and neither `wiring` nor `options` gives it.")
    return problems


def _fits(source: Port, target: Port) -> bool:
    if source.is_path:
        return connects(source, target)
    return (
        source.type is target.type
        and set(source.choices) <= set(target.choices)
        and (target.min is None or (source.min is not None and source.min >= target.min))
        and (target.max is None or (source.max is not None and source.max <= target.max))
    )


def _kind(port: Port) -> str:
    if port.type is PortType.FILE:
        return f"a file like {port.file}"
    bounds = [f"{word} {value:g}" for word, value in (("from", port.min), ("to", port.max)) if value is not None]
    return " ".join([f"a value of type {port.type}", *bounds, *port.choices])
