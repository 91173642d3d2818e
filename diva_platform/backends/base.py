"""All that the rest of the platform knows of a backend. Each must pass tests/backends/contract."""

import io
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from diva_platform.errors import RunFailed
from diva_platform.findings import Finding
from diva_platform.images.model import Image
from diva_platform.images.stored import StoredImage
from diva_platform.manifests.model import Limits


@dataclass(frozen=True)
class Resources:
    cpus: float = 0
    memory_bytes: int = 0

    @classmethod
    def of(cls, limits: Limits) -> "Resources":
        return cls(limits.cpus, limits.memory_bytes)

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(self.cpus + other.cpus, self.memory_bytes + other.memory_bytes)

    def __sub__(self, other: "Resources") -> "Resources":
        return Resources(self.cpus - other.cpus, self.memory_bytes - other.memory_bytes)

    def capped(self, other: "Resources") -> "Resources":
        return Resources(min(self.cpus, other.cpus), min(self.memory_bytes, other.memory_bytes))

    def share_of(self, capacity: "Resources") -> float:
        """The larger of the two fractions. Above 1, these resources do not fit."""
        return max(self.cpus / capacity.cpus, self.memory_bytes / capacity.memory_bytes)


@dataclass(frozen=True)
class Program:
    image_id: str
    # A bare program name is sought in the working directory, then on PATH.
    command: Sequence[str]
    # A backend gives no more CPUs than it has.
    resources: Resources
    timeout_seconds: float
    output_bytes: int
    processes: int
    workdir: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    # More paths at which the folder of its outputs appears.
    output_folders: Sequence[str] = ()
    # Folders to treat as if the image declared them as VOLUMEs.
    volumes: Sequence[str] = ()
    # It needs /dev/kvm. That is the platform's fault where the operator has not allowed it.
    kvm: bool = False
    # Only for the platform's own builds and probes, on a backend that `needs_proof`: it gets the network.
    is_trusted: bool = False


@dataclass(frozen=True)
class Outcome:
    # None when the program exited with status 0 within its limits, or was cancelled.
    failure: RunFailed | None
    cancelled: bool = False
    exit_status: int | None = None
    # Standard output and error together. A long log is cut, keeping its end.
    log: bytes = b""
    seconds: float = 0.0
    peak_memory_bytes: int | None = None


class Workspace(Protocol):
    """One run's files. Each `add_` method returns the path as the program sees it."""

    def add_file(self, port: str, name: str, source: Path) -> str:
        """Give the program a file that it cannot alter, in a folder that it may write to."""

    def add_folder(self, port: str, files: Mapping[str, Path], *, executable: bool = False) -> str:
        """Give the program a read-only folder, or if `executable`, a copy to work in. The keys are relative paths."""

    def output_path(self, name: str, *, folder: bool = False) -> str:
        """Where the program must write `name`. A folder is made for it."""

    def run(self, program: Program, cancelled: Callable[[], bool]) -> Outcome:
        """Run to the end, asking `cancelled` about once a second. Raises PlatformFault if the backend fails."""

    def written_files(self) -> list[str]:
        """The names of the regular files that lie directly in the folder of the outputs, in order."""

    def collect_file(self, name: str) -> Path:
        """A readable regular file. Raises RunFailed: missing-output, or invalid-output for a link or the like."""

    def collect_folder(self, name: str) -> dict[str, Path]:
        """The regular files below an output folder, by relative path. Links are never followed."""


class Backend(Protocol):
    """Carries out runs. It is made from the settings without connecting to anything, and is used by many threads.

    A method raises Invalid or TooLarge if an image is to blame, and PlatformFault for any trouble of its own.
    """

    # Recorded with each image, and shown in provenance.
    name: str
    # What the operator can do when a probe fails, by the name of its check (see probes.py).
    remedies: Mapping[str, str] = {}
    # Its limits depend on how the site is set up, so a worker tries them before it runs a stranger's code.
    needs_proof: bool = False
    # A scheduler places the runs, so the size of a worker's own machine does not count.
    is_scheduled: bool = False
    # It gives a run whole CPUs, and holds it to them.
    gives_whole_cpus: bool = False

    def is_available(self) -> bool:
        """False until the backend has answered once. It may be started after the platform, so this asks again."""
        return True

    def check(self) -> None:
        """Raises PlatformFault if no run could start now. It is called before each run, so it must be cheap."""

    def notice(self) -> str | None:
        """Why runs under way are waiting, if they are. It asks nobody, and returns at once."""
        return None

    def known_address(self) -> tuple[str, int] | None:
        """An IP address and port that answer any node, to try the network with. None if runs are on this machine."""
        return None

    def diagnose(self) -> Iterator[Finding]:
        """The findings of `diva doctor` that need no run. If the backend is unusable, the first one has failed."""
        return iter(())

    def disks(self) -> list[Path]:
        """A folder on each disk whose free space `check` watches."""
        return []

    def platform(self) -> str:
        """What its images must be built for, such as linux/amd64."""

    def save(self, image_id: str) -> AbstractContextManager[io.BufferedReader]:
        """An archive of an image that was found or built here."""

    def find(self, reference: str) -> Image | None:
        """The image of this name or id, if it is here already. Finding it proves nobody's right to it."""
        return None

    def prepare(self, image_id: str, stored: Callable[[], StoredImage], *, only_copy: bool = False) -> str:
        """Make a stored image runnable, asking for its files only if need be. Returns the id to run it by.

        With `only_copy`, the store will not keep the image, so no `remove_images` may take it.
        """

    def build_bundled(self, name: str, say: Callable[[str], None]) -> Image:
        """The image `evaluators`, `methods`, `wine` or `qemu`, which is built again only if its sources change."""

    def remove_images(self, image_ids: Collection[str], *, dry_run: bool) -> list[int]:
        """Remove those that nobody else uses, by the ids that `prepare` was given. Returns their sizes."""
        return []

    def workspace(self, run_id: str) -> AbstractContextManager[Workspace]:
        """A fresh sandbox for one run. On exit, nothing of the run remains."""

    def sweep(self) -> None:
        """Remove what this home's dead processes have left behind. Runs under way are spared."""

    def close(self) -> None:
        """Close its connections."""
        return
