"""All of a backend without an engine, but for how it starts a sandbox."""

import io
import math
import os
import secrets
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryFile

from diva_platform import scratch
from diva_platform.backends import folders
from diva_platform.backends.base import Backend, Outcome, Program, Resources, Workspace
from diva_platform.backends.cluster import building, locks, owners, toolkit
from diva_platform.backends.cluster.image_folder import Converted, ImageFolder
from diva_platform.backends.cluster.toolkit import Toolkit
from diva_platform.backends.cluster.workspace import ClusterWorkspace, Ending, Sandbox
from diva_platform.errors import PlatformFault
from diva_platform.images import bundled
from diva_platform.images.model import Image
from diva_platform.images.stored import StoredImage
from diva_platform.settings import GIGABYTE, MEGABYTE, Settings

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@contextmanager
def faults(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PlatformFault(f"The platform could not {doing}: {error.strerror or error}") from error


class ClusterBackend(Backend):
    """A subclass implements `carry_out` and `cancel_abandoned`."""

    needs_proof = True
    # False where the nodes get an image's files in another way.
    unpacks_images = True
    has_own_cgroups = True

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.owners = owners.Owners(settings.shared / "scratch" / self.name)
        images = (settings.shared / ("images" if self.unpacks_images else "pod-images")).resolve()
        self.images = ImageFolder(images, settings.min_free_mb, with_files=self.unpacks_images)
        self._toolkit: Toolkit | None = None
        self._making_toolkit = threading.Lock()

    def carry_out(self, sandbox: Sandbox, cancelled: Callable[[], bool]) -> Ending:
        """Start the init and wait for its end. Raises PlatformFault, or RunFailed if the image is to blame."""
        raise NotImplementedError

    def cancel_abandoned(self) -> None:
        """Remove from the cluster what this site's dead owners put there, and return when it is gone."""
        raise NotImplementedError

    def largest_node(self) -> Resources:
        """A run that asks for more gets this much."""
        return Resources(self.settings.node_cpus or math.inf, int(self.settings.node_memory_gb * GIGABYTE) or 2**62)

    def longest_run_seconds(self) -> float:
        """Likewise. It is asked after `largest_node`."""
        return math.inf

    def toolkit(self, say: Callable[[str], None] = lambda _: None) -> Toolkit:
        with self._making_toolkit, faults("prepare the base image"):
            if self._toolkit is None or not self._toolkit.root.exists():
                self._toolkit = toolkit.prepare(self.images, self._base(say))
            return self._toolkit

    def check(self) -> None:
        with faults("use DIVA_SHARED_DIR"):
            folders.require_free_space(self.owners.folder, self.settings.min_free_mb)

    def platform(self) -> str:
        machine = os.uname().machine
        return f"linux/{_ARCHITECTURES.get(machine, machine)}"

    def prepare(self, image_id: str, stored: Callable[[], StoredImage], *, only_copy: bool = False) -> str:
        with faults("convert an image"):
            image = self.images.add(image_id, stored)
            if only_copy:
                self.images.keep(image)
        return image_id

    def find(self, reference: str) -> Image | None:
        with faults("look up an image"):
            return image.describe() if (image := self.images.find(reference)) else None

    @contextmanager
    def save(self, image_id: str) -> Iterator[io.BufferedReader]:
        with faults("save an image"), TemporaryFile(dir=self.settings.scratch) as file:
            file.writelines(self._converted(image_id).stored.archive("localhost/diva-image:saved"))
            file.seek(0)
            with open(file.fileno(), "rb", closefd=False) as reader:
                yield reader

    def remove_images(self, image_ids: Collection[str], *, dry_run: bool) -> list[int]:
        with faults("remove an image"):
            return [size for one in image_ids if (size := self.images.remove(one, dry_run=dry_run)) is not None]

    def build_bundled(self, name: str, say: Callable[[str], None]) -> Image:
        tools = self.toolkit(say)
        parent = self.build_bundled(bundled.PARENTS[name], say).id if name in bundled.PARENTS else tools.image.id
        tag = bundled.tag(name, parent)
        with faults(f"build the bundled {name}"), locks.locked(self.images.lock_of(f"build-{name}")):
            if not self.images.find(tag):
                with building.built(self, self.settings, name, self._converted(parent), tools.describe(), say) as image:
                    self._add_as(tag, image)
            return self._converted(tag).describe()

    @contextmanager
    def workspace(self, run_id: str) -> Iterator[Workspace]:
        with faults("carry out the run"):
            (folder := self.owners.folder / secrets.token_hex(8)).mkdir(0o700)
            try:
                yield ClusterWorkspace(folder, self._run)
            finally:
                scratch.remove(folder)

    def sweep(self) -> None:
        with faults("remove what earlier runs left"):
            dead = self.owners.dead_folders()
            self.cancel_abandoned()
            for folder in dead:
                owners.remove(folder)
            self.images.sweep()

    def close(self) -> None:
        self.owners.close()

    def _run(self, workspace: ClusterWorkspace, program: Program, cancelled: Callable[[], bool]) -> Outcome:
        if program.kvm:
            raise PlatformFault(f"The backend {self.name} has no KVM. Unset DIVA_VM_KVM, and send the machine again.")
        with faults("carry out the run"):
            folders.require_free_space(self.owners.folder, self.settings.min_free_mb)
            resources = program.resources.capped(self.largest_node())
            seconds = min(program.timeout_seconds, self.longest_run_seconds())
            program = replace(program, resources=resources, timeout_seconds=seconds)
            image, reserve = self._converted(program.image_id), int(self.settings.min_free_mb * MEGABYTE)
            sandbox = workspace.sandbox(program, image, reserve, has_own_cgroup=self.has_own_cgroups)
            return workspace.outcome(program, self.carry_out(sandbox, cancelled))

    def _converted(self, reference: str) -> Converted:
        if image := self.images.find(reference):
            return image
        raise PlatformFault(f"The image {reference} has vanished from DIVA_SHARED_DIR.")

    def _base(self, say: Callable[[str], None]) -> Converted:
        """Its name stands for the image that was pulled first, as on an engine."""
        name = self.settings.base_image
        with locks.locked(self.images.lock_of("base")):
            if not self.images.find(name):
                say(f"Pulling the base image {name}.")
                with building.pulled_base(self.settings, self.platform()) as image:
                    self._add_as(name, image)
        self.images.keep(base := self._converted(name))
        return base

    def _add_as(self, name: str, image: StoredImage) -> None:
        self.images.give_name(name, self.prepare(image.describe().id, lambda: image))
