"""Reaches files through a container that is never started, and so with the engine's rights and no stranger's code."""

import base64
import io
import json
import os
import shutil
import stat
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from docker import DockerClient
from docker.errors import APIError

from diva_platform.backends import folders
from diva_platform.backends.docker import engine

# The engine reports modes as Go does.
_GO_FOLDER = 1 << 31
_MOUNT = "/diva-reclaimed"


class ContainerFiles:
    def __init__(self, client: DockerClient, container: str) -> None:
        self._client, self._archive = client, f"/containers/{container}/archive"

    def mode(self, path: str) -> int | None:
        """The `st_mode` of a folder or file, through any link. None if there is none."""
        status = self._status(path)
        if status is None:
            return None
        return (stat.S_IFDIR if status["mode"] & _GO_FOLDER else stat.S_IFREG) | int(status["mode"]) & 0o777

    def read(self, path: str, max_bytes: int) -> bytes:
        """The start of a regular file; empty for anything else."""
        if not stat.S_ISREG(self.mode(path) or 0):
            return b""
        with self.open(path) as content:
            return content.read(max_bytes)

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        with (
            engine.request(
                self._client,
                "GET",
                self._archive,
                params={"path": path},
                headers={"Accept-Encoding": None},
                stream=True,
            ) as response,
            tarfile.open(fileobj=response.raw, mode="r|") as archive,
        ):
            member = archive.next()
            yield (archive.extractfile(member) if member and member.isreg() else None) or io.BytesIO()

    def open_up(self, folder: str, names: list[str]) -> None:
        """Unpacking a folder over itself changes its mode, and leaves its content."""
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w", format=tarfile.GNU_FORMAT) as archive:
            for name in names:
                member = tarfile.TarInfo(name)
                member.type, member.mode = tarfile.DIRTYPE, 0o777
                archive.addfile(member)
        engine.request(self._client, "PUT", self._archive, params={"path": folder}, data=content.getvalue())

    def _status(self, path: str, *, follow: bool = True) -> dict[str, Any] | None:
        try:
            response = engine.request(self._client, "HEAD", self._archive, params={"path": path})
        except APIError:
            # A loop of links, or a file in a folder's place, is answered with status 500 and no cause.
            # So the engine is at fault only if it cannot see the root either.
            engine.request(self._client, "HEAD", self._archive, params={"path": "/"})
            return None
        status: dict[str, Any] = json.loads(base64.b64decode(response.headers["X-Docker-Container-Path-Stat"]))
        return self._status(status["linkTarget"], follow=False) if follow and status["linkTarget"] else status


@contextmanager
def of_image(
    client: DockerClient, image_id: str, labels: Mapping[str, str], folder: Path | None = None
) -> Iterator[ContainerFiles]:
    mounts = [{"Type": "bind", "Source": str(folder), "Target": _MOUNT}] if folder else []
    config = {
        "Image": image_id,
        "Entrypoint": ["/never-started"],
        "User": "0",
        "Labels": labels,
        "NetworkDisabled": True,
        "HostConfig": {"NetworkMode": "none", "Mounts": mounts},
    }
    container = engine.create_container(client, config)
    try:
        yield ContainerFiles(client, container)
    finally:
        client.api.remove_container(container, v=True, force=True)


def reclaim_folders(client: DockerClient, image_id: str, labels: Mapping[str, str], folder: Path) -> None:
    """Lets a server that is not root list and empty the folders that a container made."""
    if os.geteuid() == 0 or not (closed := _closed_folders(folder)):
        return
    with of_image(client, image_id, labels, folder) as files:
        # Each round shows what lies one level deeper.
        while closed:
            files.open_up(_MOUNT, closed)
            before, closed = closed, _closed_folders(folder)
            if closed == before:
                raise PermissionError(f"The engine left {folder / closed[0]} closed to this user.")


def copy_unreadable(
    client: DockerClient, image_id: str, labels: Mapping[str, str], folder: Path, paths: list[Path]
) -> None:
    """Replaces each file below `folder` that this user cannot read by a copy of its own."""
    if unreadable := [path for path in paths if not os.access(path, os.R_OK)]:
        with of_image(client, image_id, labels, folder) as files:
            copy = folder.with_name("copy")
            for path in unreadable:
                with files.open(f"{_MOUNT}/{path.relative_to(folder)}") as content, copy.open("wb") as target:
                    shutil.copyfileobj(content, target)
                copy.replace(path)


def _closed_folders(folder: Path) -> list[str]:
    return [
        os.path.relpath(path, folder)
        for path, status in folders.walk(folder)
        if stat.S_ISDIR(status.st_mode)
        and (status.st_mode & stat.S_ISVTX or not os.access(path, os.R_OK | os.W_OK | os.X_OK))
    ]
