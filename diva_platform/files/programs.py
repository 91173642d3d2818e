"""Unpacks a program that came in a ZIP, and prepares it to run."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from diva_evaluators import archives
from diva_evaluators.errors import BadFile
from diva_platform.errors import Invalid

_INTERPRETERS = {".sh": ["sh"], ".py": ["python3"], ".pl": ["perl"], ".jar": ["java", "-jar"]}
_FOREIGN = {b"MZ": "Windows", b"\xcf\xfa\xed\xfe": "macOS", b"\xca\xfe\xba\xbe": "macOS"}
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_MAX_SCRIPT_BYTES = 2**22


def unpack(path: Path, name: str, command: Sequence[str], scratch: Path) -> tuple[dict[str, Path], list[str]]:
    """Returns the program's files, and the command that starts it from their folder."""
    try:
        files = archives.extract(path, scratch, keep_dotfiles=True)
    except BadFile as error:
        raise Invalid(f"{name}: {error.cause} Give a ZIP, or the program's folder.") from None
    if not files:
        raise Invalid(f"{name} holds no files.")
    files = _without_top_folder(files, command)
    for file_name, file in files.items():
        _fix_line_endings(file_name, file)
    return files, _start_command(command, files, name)


def _without_top_folder(files: dict[str, Path], command: Sequence[str]) -> dict[str, Path]:
    while not any(word.removeprefix("./") in files for word in command):
        if len({name.partition("/")[0] for name in files}) > 1 or not all("/" in name for name in files):
            break
        files = {name.partition("/")[2]: path for name, path in files.items()}
    return files


def _fix_line_endings(name: str, path: Path) -> None:
    """A byte-order mark hides the `#!`, and a shell takes a carriage return as part of a word."""
    if path.stat().st_size <= _MAX_SCRIPT_BYTES:
        content = path.read_bytes().removeprefix(_BYTE_ORDER_MARK)
        if (content.startswith(b"#!") or name.endswith(".sh")) and b"\0" not in content:
            path.write_bytes(content.replace(b"\r\n", b"\n"))


def _start_command(command: Sequence[str], files: Mapping[str, Path], archive_name: str) -> list[str]:
    program = command[0].removeprefix("./")
    suffix = PurePosixPath(program).suffix
    if program not in files:
        is_own = command[0].startswith("./") or suffix in (*_INTERPRETERS, ".exe")
        if is_own and not program.startswith("/"):
            raise Invalid(f"{archive_name} has no file {program}. It holds, for example:", list(files)[:10])
        return list(command)
    with files[program].open("rb") as file:
        head = file.read(4)
    if system := next((system for start, system in _FOREIGN.items() if head.startswith(start)), None):
        raise Invalid(f"{program} is a {system} program, and methods run on Linux. Rebuild it, or send result files.")
    interpreter = [] if head.startswith((b"#!", b"\x7fELF")) else _INTERPRETERS.get(suffix, ["sh"])
    return [*interpreter, f"./{program}", *command[1:]]
