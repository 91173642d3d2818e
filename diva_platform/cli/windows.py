"""Windows' rules for a command that runs on the user's own machine."""

import re
import shlex
from pathlib import PureWindowsPath

_BATCH_FILES = (".bat", ".cmd")
_PROGRAMS = (".exe", ".com", *_BATCH_FILES)
_WORD = re.compile(r'(?:\\[\\"]|"(?:\\[\\"]|[^"])*"?|\S)+')
_QUOTE = re.compile(r'(\\*)"')


def to_posix(command: str) -> str:
    """Returns the text that a POSIX shell splits into the words that Windows finds in `command`.

    On Windows only double quotes group words, and a backslash is special only before one.
    """
    return _WORD.sub(lambda word: _requote(word[0]), command)


def is_program(path: str) -> bool:
    """Windows has no `#!`, so it cannot start a script, even one that `shutil.which` finds."""
    return PureWindowsPath(path).suffix.lower() in _PROGRAMS


def for_subprocess(words: list[str]) -> list[str] | str:
    """cmd.exe reads a batch file's arguments, and would take an unquoted `&` in a file's name as a second command."""
    if PureWindowsPath(words[0]).suffix.lower() in _BATCH_FILES:
        return " ".join('"' + word.replace('"', '""') + '"' for word in words)
    return words


def _requote(word: str) -> str:
    # A plain word stays bare, so that an operator such as `>` is still refused.
    if not set(word) & set("\\\"'"):
        return word
    return shlex.quote(_QUOTE.sub(lambda match: "\\" * (len(match[1]) // 2) + '"' * (len(match[1]) % 2), word))
