"""For a method that failed: the part of its image that its command skips, and a command that has that part.

An ENTRYPOINT often only sets up an environment, and then runs CMD. Such a beginning of a command is called a wrapper.
"""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from diva_platform.manifests import commands
from diva_platform.manifests.model import MethodManifest, Port

_Words = tuple[str, ...]
# A shell is not among them, since wrappers are written for one.
_LANGUAGE = re.compile(r"python[0-9.]*|node|Rscript|perl|julia|java|ruby")
_RUNS_ITS_ARGUMENTS = re.compile(r'(^|[;&\n]|\bexec) *"?\$\{?[@*0]')
_ONLY_TELLS = {"-h", "--help", "help", "--version"}


def left_out(manifest: MethodManifest, entrypoint: Sequence[str], cmd: Sequence[str]) -> str | None:
    """Returns None if the command skips nothing that may matter."""
    command, entrypoint, cmd = tuple(manifest.command or ()), tuple(entrypoint), tuple(cmd)
    start, paths = entrypoint or cmd, commands.path_ports(manifest)
    if not start or commands.is_bare_interpreter(start):
        return None
    for own in (commands.append(start, ()), start):
        if command[: len(own)] == own:
            return _about_cmd(own, cmd, command[len(own) :], paths) if entrypoint else None
    said = f"The command replaced the image's {'ENTRYPOINT' if entrypoint else 'CMD'}, {shlex.join(start)}."
    # An ENTRYPOINT that is handed this very program is a wrapper as a whole, in whichever language.
    is_handed_it = bool(entrypoint and cmd) and _name(cmd[0]) == _name(command[0])
    wrapper = None if is_handed_it else _before_program(start, command)
    if wrapper is None and entrypoint:
        wrapper = entrypoint
    if wrapper:
        if _has_all(command, wrapper):
            return None
        return f"{said} If that sets up an environment, {_advice(commands.append(_with_script(wrapper), command))}"
    if _has_all(command, tuple(start[-1].split()[-1:])):
        return None
    return f"{said} To run that instead, {_advice(_with_files((*entrypoint, *cmd), (), paths))}"


def _about_cmd(entrypoint: _Words, cmd: _Words, rest: _Words, paths: Mapping[str, Port]) -> str | None:
    """`rest` is what follows the ENTRYPOINT in the command."""
    others = [word for word in rest if not commands.named((word,), paths)]
    if not cmd or cmd[0] in rest or any(not word.startswith("-") for word in others):
        return None
    if all(word in _ONLY_TELLS or (" " not in word and commands.hard_coded_files(word, paths)) for word in cmd):
        return None
    said = f"The files replaced the image's CMD, {shlex.join(cmd)}."
    if commands.is_bare_interpreter(cmd):
        return f"{said} Name your program: {_advice((*entrypoint, 'YOUR-PROGRAM'))}"
    condition = "If the program needs that" if cmd[0].startswith("-") else "If its ENTRYPOINT runs that"
    return f"{said} {condition}, {_advice(_with_files((*entrypoint, *cmd), rest if others else (), paths))}"


def _before_program(start: _Words, command: _Words) -> _Words | None:
    """The wrapper of the program that the image starts: empty if it has none, and None if no program is found."""
    if (shell := commands.shell_of(start)) is None:
        position = _program_position(start, command)
        return None if position is None else start[:position]
    words = re.split(r"(?<=[\s;&])(?=[^\s;&])", start[-1])
    position = _program_position([word.strip() for word in words], command)
    if position is None or _RUNS_ITS_ARGUMENTS.search(start[-1]):
        return None
    script = "".join(words[:position])
    is_plain = script.strip() in ("", "exec") and start[:-1] == (shell, "-c")
    return () if is_plain else (*start[:-1], f'{script}"$@"')


def _program_position(words: Sequence[str], command: _Words) -> int | None:
    """The last is taken, since an environment may be named after its language."""
    is_shell = commands.is_bare_interpreter(command[:1])
    for position in reversed(range(len(words))):
        name = _name(words[position])
        is_same = name == _name(command[0]) and (not is_shell or tuple(words[position + 1 :][:1]) == command[1:2])
        if is_same or _LANGUAGE.fullmatch(name):
            return position
    return None


def _with_script(wrapper: _Words) -> _Words:
    """A wrapper that ends in `bash -lc` takes its command as a single word."""
    return (*wrapper, 'exec "$@"') if commands.shell_of((*wrapper, "")) else wrapper


def _with_files(words: _Words, rest: _Words, paths: Mapping[str, Port]) -> _Words:
    """Puts the run's files in the place of the image's examples, if each file has one. Otherwise they follow."""
    examples = [part for word in words[1:] for part in commands.hard_coded_files(word, paths)]
    if commands.named(words, paths) or not (examples or rest):
        return words
    free = {name: port for name, port in paths.items() if not port.optional}
    files, ports = tuple(str(port.file) for port in free.values()), {}
    for example in examples:
        if name := next((name for name in free if commands.hard_coded_files(example, {name: free[name]})), None):
            ports[example] = f"{{{name}}}"
            del free[name]
    if free or len(ports) != len(examples):
        return commands.append(words, rest or files)
    return tuple(commands.WORD_PART.sub(lambda part: ports.get(part[0], part[0]), word) for word in words)


def _has_all(command: _Words, words: _Words) -> bool:
    """Returns True if the command has these words, apart from their flags and folders."""
    wanted = {_name(word) for word in words if not word.startswith("-")}
    return wanted <= set(map(_name, command))


def _name(word: str) -> str:
    return word if " " in word else PurePosixPath(word).name


def _advice(words: _Words) -> str:
    """Double quotes inside leave the single ones around the command readable, and a manifest takes what is between."""
    line = " ".join(
        word if re.fullmatch(r"[^\s'\"\\#]+", word) else '"{}"'.format(re.sub(r'(["\\])', r"\\\1", word))
        for word in words
    )
    return f"set `command:` in the manifest, or give --command {shlex.quote(line)}."
