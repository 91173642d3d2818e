"""A method's command line: `resolve` fixes it at registration, and `build` fills it in for each run."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import PurePosixPath

from diva_platform.errors import Invalid
from diva_platform.manifests.compatibility import PICTURE_FORMATS, check_fits, format_of
from diva_platform.manifests.model import MethodManifest, Port, TaskManifest

# `${name}` belongs to a shell that the command itself starts.
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)(?::stem)?\}")
_NUMBERS_OF = re.compile(r"\{(\w+)\.\.\.\}")
_SHELLS = ("sh", "bash", "dash", "ash")
_SHELL_OPTIONS = ("pipefail", "errexit", "nounset", "xtrace")
WORD_PART = re.compile(r"""[^\s"'=;]+""")
_INTERPRETER = re.compile(r"(ba|da|a|j)?sh|python[0-9.]*|node|irb|R|perl|julia")


def resolve(
    manifest: MethodManifest, task: TaskManifest | None, entrypoint: Sequence[str], cmd: Sequence[str]
) -> MethodManifest:
    """Returns the manifest with its final command, ports and limits, given the image's ENTRYPOINT and CMD."""
    task_inputs = task.inputs if task else {}
    own_values = [name for name, port in manifest.inputs.items() if not port.is_path and name not in task_inputs]
    if task:
        manifest = replace(
            manifest,
            inputs=_merged(task.inputs, manifest.inputs),
            outputs=_merged(task.outputs, manifest.outputs),
            limits=task.limits,
        )
        check_fits(manifest, task)
    # A program with `output_folders` knows where to write without being told.
    paths = {
        name: port
        for name, port in path_ports(manifest).items()
        if name in manifest.inputs or not manifest.output_folders
    }
    command = tuple(manifest.command or entrypoint or cmd)
    _check_program(manifest, command, cmd if entrypoint else ())
    command = _with_stems(command, paths, manifest.outputs)
    given = named(command, paths)
    arguments = task.arguments if task else tuple(str(port.file) for port in paths.values())
    remedy = _remedy(command, paths, arguments)
    if not given and paths:
        if part := next((part for word in command[1:] for part in hard_coded_files(word, paths)), None):
            raise Invalid(f"The command names {part!r}, which will not be this run's file. Name the files {remedy}.")
        command = append(command, arguments)
    elif unnamed := [str(port.file) for name, port in paths.items() if name not in given and not port.optional]:
        raise Invalid(
            f"The command '{shlex.join(command)}' leaves out {', '.join(unnamed)}. "
            f"Name every file, {remedy}. Or name none, to have them appended.{_about_stems(manifest.outputs, unnamed)}"
        )
    for name in own_values:
        if not any(name in _PLACEHOLDER.findall(word) or word == f"{{{name}...}}" for word in command):
            raise Invalid(
                f"The command '{shlex.join(command)}' never gets the input {name}. Write {{{name}}} where it belongs."
            )
    return replace(manifest, command=command)


def build(manifest: MethodManifest, values: Mapping[str, str]) -> list[str]:
    """`values` has each port's path or text. A word that names an absent port, alone or after `=`, is left out."""
    ports = {**manifest.inputs, **manifest.outputs}
    by_file = {port.file: name for name, port in path_ports(manifest).items()}

    def fill(found: re.Match[str]) -> str:
        if found[1] not in ports:
            return found[0]
        value = values.get(found[1], "")
        return value.removesuffix(PurePosixPath(value).suffix) if found[0].endswith(":stem}") else value

    words = []
    for word in manifest.command or ():
        head, equals, tail = word.rpartition("=")
        tail = f"{{{by_file[file]}}}" if (file := tail.removeprefix("./")) in by_file else tail
        template, alone = head + equals + tail, _PLACEHOLDER.fullmatch(tail)
        if (listed := _NUMBERS_OF.fullmatch(word)) and listed[1] in ports:
            # Numbers only, so that a caller cannot add a flag or a path of its own.
            words += re.findall(r"-?[0-9]+(?:\.[0-9]+)?", values.get(listed[1], ""))
        elif not (alone and alone[1] in ports and alone[1] not in values):
            # The placeholders are replaced in a single step, so that braces inside a value stay as they are.
            words.append(_PLACEHOLDER.sub(fill, template))
    return words


def _merged(of_task: Mapping[str, Port], own: Mapping[str, Port]) -> dict[str, Port]:
    """A file that a method declares again keeps the task's classes, unless it names its own."""
    ports = {**of_task, **own}
    for name, port in of_task.items():
        if format_of(ports[name].file or "") in PICTURE_FORMATS:
            ports[name] = replace(ports[name], classes=ports[name].classes or port.classes)
    return ports


def path_ports(manifest: MethodManifest) -> dict[str, Port]:
    return {name: port for name, port in {**manifest.inputs, **manifest.outputs}.items() if port.is_path}


def _refers_to(word: str, name: str, port: Port) -> bool:
    return word.rpartition("=")[2].removeprefix("./") == port.file or name in _PLACEHOLDER.findall(word)


def _stem(port: Port) -> str:
    return str(port.file).removesuffix(PurePosixPath(str(port.file)).suffix)


def named(command: Sequence[str], paths: Mapping[str, Port]) -> set[str]:
    """One stem names all the files that have it, since a program such as Tesseract writes several."""
    stems = {_stem(port) for name, port in paths.items() if any(f"{{{name}:stem}}" in word for word in command)}
    return {
        name
        for name, port in paths.items()
        if _stem(port) in stems or any(_refers_to(word, name, port) for word in command)
    }


def _with_stems(command: tuple[str, ...], paths: Mapping[str, Port], outputs: Mapping[str, Port]) -> tuple[str, ...]:
    """The word `out` stands for the stem of `out.txt`, where the command names other files and would lack this one."""
    if not (given := named(command, paths)):
        return command
    lacking = [name for name, port in paths.items() if name in outputs and name not in given and not port.optional]
    by_stem = {_stem(paths[name]): f"{{{name}:stem}}" for name in reversed(lacking)}
    parts = (word.rpartition("=") for word in command[1:])
    return (command[0], *(head + equals + by_stem.get(tail.removeprefix("./"), tail) for head, equals, tail in parts))


def _about_stems(outputs: Mapping[str, Port], unnamed: Sequence[str]) -> str:
    stems = [_stem(port) for port in outputs.values() if port.file in unnamed and port.file != _stem(port)]
    return f" If the program adds the extension itself, write {stems[0]}." if stems else ""


def _check_program(manifest: MethodManifest, command: tuple[str, ...], usual_arguments: Sequence[str]) -> None:
    if not command or (manifest.command is None and is_bare_interpreter(command)):
        if usual_arguments:
            raise Invalid(
                f"The image {manifest.image} has the ENTRYPOINT {command[0]}, and the files would replace its CMD. "
                f"Give --command {shlex.quote(shlex.join([*command, *usual_arguments]))}, or `command:`."
            )
        found = f"only starts {command[0]}, as its base image does" if command else "has no ENTRYPOINT or CMD"
        raise Invalid(f"The image {manifest.image} {found}. Name your program with --command, or `command:`.")
    ports = [*manifest.inputs, *manifest.outputs]
    for word in manifest.command or ():
        if (alone := _PLACEHOLDER.fullmatch(word.rpartition("=")[2])) and alone[1] not in ports:
            raise Invalid(f"The command holds {alone[0]}, but the ports are: {', '.join(ports)}.")


def hard_coded_files(word: str, paths: Mapping[str, Port]) -> list[str]:
    """Returns the parts of the word that have the same extension as a port's file."""
    suffixes = {PurePosixPath(str(port.file)).suffix.lower() for port in paths.values()} - {""}
    suffixes |= {".jpeg"} if ".jpg" in suffixes else set()
    return [part for part in WORD_PART.findall(word) if PurePosixPath(part).suffix.lower() in suffixes]


def _remedy(command: tuple[str, ...], paths: Mapping[str, Port], arguments: tuple[str, ...]) -> str:
    inside = " ".join(f"{{{name}}}" for name in paths)
    if shell_of(command) or (PurePosixPath(command[0]).name in _SHELLS and "-c" in command):
        return f"as {inside} within the script"

    def is_plain(word: str) -> bool:
        return not (hard_coded_files(word, paths) or any(_refers_to(word, name, port) for name, port in paths.items()))

    example = shlex.join([command[0], *takewhile(is_plain, command[1:]), *arguments])
    return f"as in '{example}', or as {inside} within a word"


def append(command: tuple[str, ...], arguments: tuple[str, ...]) -> tuple[str, ...]:
    """Docker's shell form drops arguments, unless the script asks for them."""
    if not (shell := shell_of(command)) or re.search(r"\$\{?0", script := command[-1]):
        return (*command, *arguments)
    asks = re.search(r"\$\{?[1-9@*]", script)
    return (*command[:-1], script if asks else script.rstrip("; \n") + ' "$@"', shell, *arguments)


def shell_of(command: Sequence[str]) -> str | None:
    """The shell that gets the last word as its script. A Dockerfile's SHELL may put other words around it."""
    if len(command) < 3 or not re.fullmatch(r"-[a-z]*c[a-z]*", command[-2]):
        return None
    before = dropwhile(lambda word: word.startswith("-") or word in _SHELL_OPTIONS, reversed(command[:-2]))
    return shell if PurePosixPath(shell := next(before, "")).name in _SHELLS else None


def is_bare_interpreter(command: Sequence[str]) -> bool:
    return len(command) == 1 and bool(_INTERPRETER.fullmatch(PurePosixPath(command[0]).name))
