"""Runs each program in a fresh container of a Docker engine, which must see the home at the same path as we do."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError

from diva_platform import scratch
from diva_platform.backends.base import Backend, Workspace
from diva_platform.backends.docker import building, diagnosis, unused_images
from diva_platform.backends.docker.containers import (
    ATTEMPT_LABEL,
    SCRATCH_LABEL,
    Container,
    reclaim_folders,
    remove_volume,
)
from diva_platform.backends.docker.engine import Engine, explain, faults
from diva_platform.backends.docker.images import DockerImages
from diva_platform.backends.docker.workspace import DockerWorkspace
from diva_platform.errors import PlatformFault
from diva_platform.findings import Finding
from diva_platform.images.model import Image
from diva_platform.settings import Settings

_PING_SECONDS = 20
_log = logging.getLogger(__name__)


class DockerBackend(DockerImages, Backend):
    name = "docker"
    remedies = diagnosis.REMEDIES

    def __init__(self, settings: Settings, client: DockerClient | None = None) -> None:
        self.engine, self._scratch = Engine(settings, client), scratch.Scratch(settings.scratch / self.name)

    def is_available(self) -> bool:
        return self.engine.connect() is not None

    def check(self) -> None:
        with faults("reach the engine"):
            self.engine.request("GET", "/_ping", timeout=_PING_SECONDS)
            self.engine.check_disks()

    def disks(self) -> list[Path]:
        return self.engine.disks

    def diagnose(self) -> Iterator[Finding]:
        return diagnosis.findings(self.engine)

    def build_bundled(self, name: str, say: Callable[[str], None]) -> Image:
        return building.build(self, name, say)

    def remove_images(self, image_ids: Collection[str], *, dry_run: bool) -> list[int]:
        return unused_images.remove(self.engine.client, image_ids, dry_run=dry_run)

    @contextmanager
    def workspace(self, run_id: str) -> Iterator[Workspace]:
        with faults("carry out the run"), self._scratch.attempt(run_id) as folder:
            workspace = DockerWorkspace(self.engine, folder)
            try:
                yield workspace
            finally:
                self._clean_up(workspace, folder)

    def sweep(self) -> None:
        with faults("remove what earlier runs left"):
            mine = {"label": f"{SCRATCH_LABEL}={self._scratch.path}"}
            api = self.engine.client.api
            for listed in [*api.containers(all=True, filters=mine), *(api.volumes(filters=mine)["Volumes"] or ())]:
                if self._scratch.is_abandoned(listed["Labels"][ATTEMPT_LABEL]):
                    try:
                        if "Id" in listed:
                            Container(self.engine, listed["Id"]).remove()
                        else:
                            remove_volume(self.engine, listed["Name"])
                    except APIError as error:
                        # One that the engine cannot get rid of must not keep all the rest.
                        _log.warning("The engine cannot remove a container or a volume: %s", explain(error))
            for folder in self._scratch.abandoned():
                self._remove_folder(folder)

    def close(self) -> None:
        if self.engine.connected:
            self.engine.connected.close()

    def _clean_up(self, workspace: DockerWorkspace, folder: Path) -> None:
        """What cannot be removed now, as when the engine is down, goes with the next sweep."""
        try:
            with faults("clean up after a run"):
                if workspace.container:
                    workspace.container.remove()
                for name in workspace.volumes:
                    remove_volume(self.engine, name)
                self._remove_folder(folder)
        except PlatformFault as fault:
            _log.warning("%s", fault)

    def _remove_folder(self, folder: Path) -> None:
        if not scratch.remove(folder):
            # The container is never started, so any image will do.
            for image_id in self.engine.client.api.images(quiet=True)[:1]:
                reclaim_folders(self.engine, str(image_id), folder / "writable")
            if not scratch.remove(folder):
                _log.warning("%s could not be removed.", folder)
