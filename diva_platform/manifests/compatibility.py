"""Checks that files fit ports, that methods and evaluators fit tasks, and that limits fit the operator's caps."""

from dataclasses import fields
from pathlib import PurePosixPath

from diva_platform.errors import Invalid
from diva_platform.manifests.model import Limits, MethodManifest, Port, TaskManifest
from diva_platform.manifests.values import parse_value

# The picture formats that are converted into each other, with Pillow's name for each.
PICTURE_FORMATS = dict(jpg="JPEG", png="PNG", tif="TIFF", jp2="JPEG2000", bmp="BMP", gif="GIF", webp="WEBP")  # noqa: C408
_SAME_FORMAT = {"jpeg": "jpg", "jpe": "jpg", "tiff": "tif", "j2k": "jp2", "jpx": "jp2", "jpf": "jp2"}


def format_of(name: str) -> str:
    extension = PurePosixPath(name).suffix.lower().lstrip(".")
    return _SAME_FORMAT.get(extension, extension)


def formats_of(port: Port) -> list[str]:
    """Returns the formats that the port accepts. The format of its `file` comes first."""
    return [format_of(port.file or ""), *(format_of(f"any.{name}") for name in port.formats)]


def accepts(port: Port, file_format: str) -> bool:
    return bool({file_format, "*", ""} & set(formats_of(port)))


def connects(source: Port, target: Port) -> bool:
    return source.type is target.type and accepts(target, format_of(source.file or ""))


def check_fits(method: MethodManifest, task: TaskManifest) -> None:
    problems = [
        f"It needs the input {name}, like the task's {port.file}."
        for name, port in task.inputs.items()
        if port.is_path and not (name in method.inputs and connects(port, method.inputs[name]))
    ]
    problems += [
        f"It needs the output {name}, like the task's {port.file}."
        for name, port in task.outputs.items()
        if not (name in method.outputs and connects(method.outputs[name], port))
    ]
    problems += [
        f"Its input {name} needs a default, since the task does not supply it."
        for name, port in method.inputs.items()
        if not (port.is_path and name in task.inputs) and port.default is None and not port.optional
    ]
    if problems:
        raise Invalid(f"The method {method.name} does not fit the task {task.name}.", problems)


def truth_names(task: TaskManifest) -> set[str]:
    """Returns the names of the item's files that the evaluator takes as `truth`, which no method may receive."""
    return {source.removeprefix("dataset.") for port, source in task.wiring.items() if port == "truth"}


def check_task(task: TaskManifest) -> None:
    if leaked := truth_names(task) & task.inputs.keys():
        raise Invalid(f"The task {task.name} would give its truth, {min(leaked)}, to methods. Take it out of `inputs`.")
    for name, port in {**task.inputs, **task.outputs}.items():
        is_named = any(word.rpartition("=")[2] == port.file or f"{{{name}}}" in word for word in task.arguments)
        if port.is_path and not is_named:
            raise Invalid(f"The `arguments` of the task {task.name} leave out {port.file}, the file of its {name}.")


def check_wiring(task: TaskManifest, evaluator: MethodManifest) -> None:
    ports = evaluator.inputs
    problems = []
    for name, source in task.wiring.items():
        output = task.outputs.get(source.removeprefix("method.")) if source.startswith("method.") else None
        if name not in ports or not ports[name].is_path:
            problems.append(f"wiring.{name}: it has no such file input. Its inputs are: {', '.join(ports)}.")
        elif output and not connects(output, ports[name]):
            problems.append(f"wiring.{name}: it takes {ports[name].file}, and methods write {output.file}.")
    for name, value in task.options.items():
        try:
            if name not in ports:
                raise Invalid(f"options.{name}: it has no such input. Its inputs are: {', '.join(ports)}.")
            parse_value(f"options.{name}", ports[name], value)
        except Invalid as error:
            problems.append(str(error))
    problems += [
        f"Its input {name} is required, and neither `wiring` nor `options` gives it."
        for name, port in ports.items()
        if name not in {**task.wiring, **task.options} and port.default is None and not port.optional
    ]
    if problems:
        raise Invalid(f"The task {task.name} does not fit the evaluator {evaluator.name}.", problems)


def check_limits(limits: Limits, cap: Limits) -> None:
    for field in fields(Limits):
        asked, most = getattr(limits, field.name), getattr(cap, field.name)
        if asked > most:
            unit, scale = ("g", 2**30) if field.name.endswith("_bytes") else ("", 1)
            raise Invalid(
                f"limits.{field.name.removesuffix('_bytes')}: {asked / scale:g}{unit} is more than this server "
                f"allows. Ask for {most / scale:g}{unit} at most."
            )
