"""Makes and removes containers, and reaches their files with the engine's rights, running no stranger's code."""

import base64
import io
import json
import os
import secrets
import shutil
import stat
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from docker.errors import APIError, NotFound

from diva_platform.backends import folders
from diva_platform.backends.docker.engine import Engine, Query, explain

SCRATCH_LABEL = "diva.scratch"
ATTEMPT_LABEL = "diva.attempt"
# The engine reports modes as Go does.
_GO_FOLDER = 1 << 31
_MOUNT = "/diva-reclaimed"


class Container:
    def __init__(self, engine: Engine, container_id: str) -> None:
        self.engine, self.id = engine, container_id

    @classmethod
    def create(cls, engine: Engine, attempt: Path, config: dict[str, Any]) -> "Container":
        reply = engine.request("POST", "/containers/create", body=json.dumps(config | {"Labels": _labels(attempt)}))
        return cls(engine, json.loads(reply)["Id"])

    def request(self, method: str, action: str, query: Query = None, **options: Any) -> bytes:
        return self.engine.request(method, f"/containers/{self.id}{action}", query, **options)

    def remove(self) -> None:
        try:
            self.request("DELETE", "", {"v": 1, "force": 1})
        except APIError as error:
            if not isinstance(error, NotFound) and "already in progress" not in explain(error):
                raise

    def mode(self, path: str, *, follow: bool = True) -> int:
        """The `st_mode` of a folder or file, through any link. 0 if there is none."""
        try:
            with self.engine.stream("HEAD", f"/containers/{self.id}/archive", {"path": path}) as response:
                status = json.loads(base64.b64decode(response.headers["X-Docker-Container-Path-Stat"]))
        except APIError:
            # A loop of links, or a file in a folder's place, is answered with status 500 and no cause.
            # So the engine is at fault only if it cannot see the root either.
            self.request("HEAD", "/archive", {"path": "/"})
            return 0
        if follow and status["linkTarget"]:
            return self.mode(status["linkTarget"], follow=False)
        return (stat.S_IFDIR if status["mode"] & _GO_FOLDER else stat.S_IFREG) | int(status["mode"]) & 0o777

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        """Anything but a regular file reads as empty."""
        reply = self.engine.stream("GET", f"/containers/{self.id}/archive", {"path": path})
        with reply as response, tarfile.open(fileobj=response, mode="r|") as archive:
            member = archive.next()
            yield (archive.extractfile(member) if member and member.isreg() else None) or io.BytesIO()


def create_volume(engine: Engine, attempt: Path, folder: Path) -> str:
    """A volume in a folder of ours. The engine fills it with what the image has there, and we can measure it.

    It is made apart from its container, where Podman would ignore the options. So it is also removed apart.
    """
    options = {"type": "none", "o": "bind", "device": str(folder)}
    body = {"Name": f"diva-{secrets.token_hex(12)}", "DriverOpts": options, "Labels": _labels(attempt)}
    return str(json.loads(engine.request("POST", "/volumes/create", body=json.dumps(body)))["Name"])


def remove_volume(engine: Engine, name: str) -> None:
    with suppress(NotFound):
        engine.request("DELETE", f"/volumes/{name}")


@contextmanager
def unstarted(engine: Engine, image_id: str, attempt: Path, mounted: Path | None = None) -> Iterator[Container]:
    mounts = [{"Type": "bind", "Source": str(mounted), "Target": _MOUNT}] if mounted else []
    config = {"Image": image_id, "Entrypoint": ["/never-started"], "User": "0", "NetworkDisabled": True}
    container = Container.create(engine, attempt, config | {"HostConfig": {"NetworkMode": "none", "Mounts": mounts}})
    try:
        yield container
    finally:
        container.remove()


def reclaim_folders(engine: Engine, image_id: str, writable: Path) -> None:
    """Lets a server that is not root list and empty the folders that a container made."""
    if os.geteuid() == 0 or not (closed := _closed_folders(writable)):
        return
    with unstarted(engine, image_id, writable.parent, writable) as container:
        # Each round shows what lies one level deeper.
        while closed:
            # Unpacking a folder over itself changes its mode, and leaves its content.
            body = b"".join(map(_open_folder, closed)) + bytes(2 * tarfile.BLOCKSIZE)
            container.request("PUT", "/archive", {"path": _MOUNT}, body=body)
            before, closed = closed, _closed_folders(writable)
            if closed == before:
                raise PermissionError(f"The engine left {writable / closed[0]} closed to this user.")


def copy_unreadable(engine: Engine, image_id: str, writable: Path, paths: list[Path]) -> None:
    """Replaces each file below `writable` that this user cannot read by a copy of its own."""
    if unreadable := [path for path in paths if not os.access(path, os.R_OK)]:
        with unstarted(engine, image_id, writable.parent, writable) as container:
            copy = writable.with_name("copy")
            for path in unreadable:
                with container.open(f"{_MOUNT}/{path.relative_to(writable)}") as content, copy.open("wb") as target:
                    shutil.copyfileobj(content, target)
                copy.replace(path)


def _labels(attempt: Path) -> dict[str, str]:
    """They name the folder of an attempt, by which a sweep tells whether it is abandoned."""
    return {SCRATCH_LABEL: str(attempt.parent), ATTEMPT_LABEL: attempt.name}


def _open_folder(name: str) -> bytes:
    member = tarfile.TarInfo(name)
    member.type, member.mode = tarfile.DIRTYPE, 0o777
    return member.tobuf(tarfile.GNU_FORMAT)


def _closed_folders(folder: Path) -> list[str]:
    return [
        os.path.relpath(path, folder)
        for path, status in folders.walk(folder)
        if stat.S_ISDIR(status.st_mode)
        and (status.st_mode & stat.S_ISVTX or not os.access(path, os.R_OK | os.W_OK | os.X_OK))
    ]
