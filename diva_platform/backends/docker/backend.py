"""Runs each program in a fresh container of a Docker engine, which must see the home at the same path as we do."""

import logging
import socket
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from docker import DockerClient
from docker.errors import APIError, NotFound

from diva_platform import findings, scratch
from diva_platform.backends import folders
from diva_platform.backends.base import Backend, Program, Workspace
from diva_platform.backends.docker import (
    building,
    container_files,
    container_setup,
    diagnosis,
    engine,
    images,
    unused_images,
)
from diva_platform.backends.docker.container_setup import Survey
from diva_platform.backends.docker.workspace import DockerWorkspace
from diva_platform.errors import PlatformFault
from diva_platform.images.model import Credentials, Image
from diva_platform.settings import GIGABYTE, Settings

SCRATCH_LABEL = "diva.scratch"
ATTEMPT_LABEL = "diva.attempt"
_PING_SECONDS = 20

logger = logging.getLogger(__name__)


class DockerBackend(Backend):
    name = "docker"
    remedies = diagnosis.REMEDIES

    def __init__(self, settings: Settings, client: DockerClient | None = None) -> None:
        self.settings, self._client = settings, client
        self._scratch = scratch.Scratch(settings.scratch / self.name)
        self._max_image_bytes = int(settings.max_image_gb * GIGABYTE)
        self._surveys: dict[tuple[str, str | None, str], Survey] = {}
        self._connecting, self._has_leftovers = threading.Lock(), threading.Event()

    def is_available(self) -> bool:
        with self._connecting:
            self._client = self._client or engine.connect()
            return self._client is not None

    @property
    def client(self) -> DockerClient:
        if self.is_available() and self._client:
            return self._client
        raise PlatformFault(f"No Docker engine answers on {socket.gethostname()}. Start one, or set DOCKER_HOST.")

    @cached_property
    def info(self) -> dict[str, Any]:
        return dict(self.client.api.info())

    def close(self) -> None:
        if self._client:
            self._client.close()

    def check(self) -> None:
        with engine.faults("reach the engine"):
            engine.request(self.client, "GET", "/_ping", timeout=_PING_SECONDS)
            self.check_disks()

    def diagnose(self) -> Iterator[findings.Finding]:
        return diagnosis.findings(self.info if self.is_available() else None, self.settings)

    def pull(self, reference: str, credentials: Credentials | None) -> Image:
        allowed = self.settings.registries
        image = images.pull(
            self.client, reference, credentials=credentials, registries=allowed, max_bytes=self._max_image_bytes
        )
        if not self.settings.keep_images:
            # With no copy to load it from, a tag keeps it from another server's `diva gc` and `docker image prune`.
            with engine.faults("tag an image"):
                self.client.api.tag(image.id, "diva-kept", image.id.removeprefix("sha256:"))
        return image

    def load(self, archive: Path) -> Image:
        return images.load_archive(self.client, archive, max_bytes=self._max_image_bytes)

    def save(self, image_id: str, archive: Path) -> None:
        images.save_archive(self.client, image_id, archive)

    def find(self, reference: str) -> Image | None:
        return images.inspect(self.client, reference)

    def prepare(self, image_id: str, archive: Callable[[], Path]) -> str:
        return image_id if images.has(self.client, image_id) else self.load(archive()).id

    def build_bundled(self, name: str, say: Callable[[str], None]) -> Image:
        return building.build(self.client, name, base_image=self.settings.base_image, say=say)

    def remove_images(self, image_ids: Collection[str], *, spared: Collection[str], dry_run: bool) -> list[int]:
        return unused_images.remove(self.client, image_ids, spared, dry_run=dry_run)

    @contextmanager
    def workspace(self, run_id: str) -> Iterator[Workspace]:
        with engine.faults("carry out the run"), self._scratch.attempt(run_id) as folder:
            workspace = DockerWorkspace(self, folder)
            try:
                yield workspace
            finally:
                self._clean_up(workspace, folder)

    def sweep(self) -> None:
        with engine.faults("remove what earlier runs left"):
            mine = {"label": f"{SCRATCH_LABEL}={self._scratch.path}"}
            for container in self.client.api.containers(all=True, filters=mine):
                if self._scratch.is_abandoned(container["Labels"][ATTEMPT_LABEL]):
                    try:
                        self._remove_container(container["Id"])
                    except APIError as error:
                        # One that the engine cannot get rid of must not keep all the rest.
                        logger.warning("The engine cannot remove a container: %s", engine.explain(error))
            for folder in self._scratch.abandoned():
                self._remove_folder(folder)

    def labels(self, folder: Path) -> dict[str, str]:
        return {SCRATCH_LABEL: str(self._scratch.path), ATTEMPT_LABEL: folder.name}

    def survey(self, program: Program, folder: Path) -> Survey:
        key = (program.image_id, program.workdir, program.command[0])
        if key not in self._surveys:
            self._surveys[key] = container_setup.survey(self.client, program, self.labels(folder))
        return self._surveys[key]

    def check_disks(self) -> None:
        for disk in self._disks:
            folders.require_free_space(disk, self.settings.min_free_mb)

    @cached_property
    def _disks(self) -> list[Path]:
        layers = Path(self.info["DockerRootDir"])
        # The engine's own disk is out of sight when it is in a virtual machine.
        with suppress(OSError):
            if layers.stat().st_dev != self.settings.scratch.stat().st_dev:
                return [self.settings.scratch, layers]
        return [self.settings.scratch]

    def _clean_up(self, workspace: DockerWorkspace, folder: Path) -> None:
        """What cannot be removed now, as when the engine is down, goes with the next run."""
        try:
            with engine.faults("clean up after a run"):
                if workspace.container:
                    self._remove_container(workspace.container)
                self._remove_folder(folder)
            if self._has_leftovers.is_set():
                self._has_leftovers.clear()
                self.sweep()
        except PlatformFault as fault:
            logger.warning("%s", fault)
            self._has_leftovers.set()
        if workspace.met_fault:
            self._has_leftovers.set()

    def _remove_container(self, container: str) -> None:
        try:
            self.client.api.remove_container(container, v=True, force=True)
        except APIError as error:
            if not isinstance(error, NotFound) and "already in progress" not in engine.explain(error):
                raise

    def _remove_folder(self, folder: Path) -> None:
        if not scratch.remove(folder):
            # The container is never started, so any image will do.
            for image_id in self.client.api.images(quiet=True)[:1]:
                container_files.reclaim_folders(self.client, str(image_id), self.labels(folder), folder / "writable")
            if not scratch.remove(folder):
                logger.warning("%s could not be removed.", folder)
