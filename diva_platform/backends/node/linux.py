"""The system calls that Python 3.11 lacks."""

import ctypes
import os
from pathlib import Path

READ_ONLY, NO_SETUID, NO_DEVICES, NO_EXEC, REMOUNT, BIND, RECURSIVE = 1, 2, 4, 8, 0x20, 0x1000, 0x4000
NEW_USER_NAMESPACE = 0x10000000
SET_DUMPABLE, DROP_CAPABILITY, SET_NO_NEW_PRIVILEGES = 4, 24, 38

_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: object) -> None:
    if getattr(_libc, name)(*arguments) == -1:
        raise OSError(number := ctypes.get_errno(), os.strerror(number), name)


def prctl(option: int, value: int) -> None:
    call("prctl", option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def mount(source: Path | str, target: Path, flags: int, kind: str = "", options: str = "") -> None:
    call("mount", os.fsencode(source), bytes(target), kind.encode(), ctypes.c_ulong(flags), options.encode())


def execute(command: list[str]) -> None:
    """As Docker's init does it: PATH is searched, and /bin/sh gets a script that lacks its first line."""
    words = [os.fsencode(word) for word in command]
    call("execvp", words[0], (ctypes.c_char_p * (len(words) + 1))(*words, None))
