"""What one process can run programs with."""

import os
import secrets
import socket
import threading
from collections import defaultdict
from typing import cast

from docker import DockerClient

from diva_platform.errors import PlatformFault
from diva_platform.runs.admission import Admission
from diva_platform.sandbox import engine, folders, images
from diva_platform.sandbox.containers import DockerRunner
from diva_platform.sandbox.interface import Runner
from diva_platform.sandbox.processes import ProcessRunner
from diva_platform.settings import GIGABYTE, MEGABYTE
from diva_platform.store.database import Store
from diva_platform.store.models import MethodVersion, PinnedImage

DOCKER = "docker"
PROCESS = "process"
_PING_SECONDS = 20


class Machine:
    def __init__(self, store: Store) -> None:
        settings = store.settings
        self.store = store
        self.host = socket.gethostname()
        self.id = f"{self.host}-{secrets.token_hex(4)}"
        self.admission = Admission(
            settings.worker_cpus or os.cpu_count() or 1,
            int(settings.worker_memory_gb * GIGABYTE) or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        )
        # Set to start nothing new, and to kill what is running.
        self.draining, self.abandoning = threading.Event(), threading.Event()
        self._engine: DockerClient | None = None
        self._runners: dict[str, Runner] = {PROCESS: ProcessRunner(settings.scratch / PROCESS)}
        self._present: dict[str, str] = {}
        self._connecting = threading.Lock()
        # By image, so that one caller's large image holds up no other.
        self._loading: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def find_engine(self) -> DockerClient | None:
        """Asks again each time until an engine answers, since one may be started after the platform."""
        settings = self.store.settings
        with self._connecting:
            if self._engine is None and (client := engine.connect()):
                self._runners[DOCKER] = DockerRunner(
                    client,
                    settings.scratch / DOCKER,
                    runtime=settings.runtime or None,
                    min_free_bytes=int(settings.min_free_mb * MEGABYTE),
                )
                self._engine = client
            return self._engine

    def engine(self) -> DockerClient:
        if client := self.find_engine():
            return client
        raise PlatformFault(f"No Docker engine answers on {self.host}. Start one, or set DOCKER_HOST.")

    def runners(self) -> list[Runner]:
        self.find_engine()
        return list(self._runners.values())

    def check_fit(self, version: MethodVersion) -> None:
        """Raises PlatformFault if this machine is in no state to run a version."""
        settings = self.store.settings
        folders.require_free_space(settings.scratch, int(settings.min_free_mb * MEGABYTE))
        if version.image and version.image.runner == DOCKER:
            with engine.faults("reach the engine"):
                engine.request(self.engine(), "GET", "/_ping", timeout=_PING_SECONDS)
                cast(DockerRunner, self._runners[DOCKER]).check_disks()

    def prepare(self, version: MethodVersion) -> tuple[Runner, str]:
        """The runner for a version, and its image's id there."""
        image = version.image
        assert image is not None
        if image.runner == PROCESS:
            if not version.bundled:
                raise PlatformFault("Only bundled code may run outside the sandbox.")
            return self._runners[PROCESS], image.id
        image_id = self._present.get(image.id) or self._fetch(image)
        return self._runners[DOCKER], image_id

    def forget_images(self) -> None:
        """After a fault, look again: someone may have removed an image from the engine."""
        self._present.clear()

    def _fetch(self, image: PinnedImage) -> str:
        client, image_id = self.engine(), image.id
        if not images.has(client, image_id):
            with self._loading[image.id]:
                if not images.has(client, image_id):
                    image_id = self._load(client, image)
        self._present[image.id] = image_id
        return image_id

    def _load(self, client: DockerClient, image: PinnedImage) -> str:
        if image.archive is None:
            raise PlatformFault(f"The engine on {self.host} lacks {image.id}, and the store has no copy of it.")
        archive = self.store.blobs.path(image.archive["sha256"])
        max_bytes = int(self.store.settings.max_image_gb * GIGABYTE)
        return images.load_archive(client, archive, max_bytes=max_bytes).id
