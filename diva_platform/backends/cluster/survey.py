"""What an engine would work out from an image's configuration and files before it starts a container."""

import posixpath
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diva_platform import root_folders

_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_MAX_TABLE_BYTES = 2**20
_MAX_ID = 2**31 - 1


@dataclass(frozen=True)
class Survey:
    # USER as the image has it. The ids are None if it is unknown there.
    user: str
    uid: int | None
    gid: int | None
    workdir: str
    # Without HOME if the user has no home folder.
    env: dict[str, str]
    volumes: list[str]
    has_tmp: bool


def reads(name: str) -> bool:
    """Returns True for the regular files that a survey needs."""
    return posixpath.basename(name) in ("passwd", "group")


def of(config: Mapping[str, Any], root: Path) -> Survey:
    """`config` is the part of that name in the image's configuration."""
    user = str(config.get("User") or "")
    name, _, group = user.partition(":")
    account = _entry(root, "passwd", name or "0", columns=6)
    uid = _id(account[2] if account else "0" if name in ("", "root") else name)
    listed = _entry(root, "group", group, columns=3) if group else None
    gid = _id(listed[2] if listed else ("0" if group == "root" else group) or (account[3] if account else "0"))
    variables = config.get("Env") or ()
    env = {"PATH": _USUAL_PATH} | dict(one.split("=", 1) for one in variables if "=" in one)
    home = env.pop("HOME", "") or (account[5] if account else "/")
    if home != "/" and stat.S_ISDIR(_mode(root, home)):
        env["HOME"] = home
    tmp = _mode(root, "/tmp")
    return Survey(
        user=user,
        uid=uid,
        gid=gid,
        workdir=posixpath.join("/", str(config.get("WorkingDir") or "")),
        env=env,
        volumes=[posixpath.normpath(posixpath.join("/", path)) for path in config.get("Volumes") or ()],
        has_tmp=stat.S_ISDIR(tmp) and (uid == 0 or bool(tmp & stat.S_IWOTH)),
    )


def _id(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 11 and int(text) <= _MAX_ID else None


def _mode(root: Path, path: str) -> int:
    with suppress(OSError, ValueError):
        return root_folders.resolve(root, path).lstat().st_mode
    return 0


def _entry(root: Path, table: str, key: str, *, columns: int) -> list[str] | None:
    """The line of /etc/passwd or /etc/group with that name or id."""
    if not stat.S_ISREG(_mode(root, f"/etc/{table}")):
        return None
    with root_folders.resolve(root, f"/etc/{table}").open("rb") as file:
        lines = [line.split(":") for line in file.read(_MAX_TABLE_BYTES).decode(errors="replace").splitlines()]
    return next((fields for fields in lines if len(fields) >= columns and key in (fields[0], fields[2])), None)
