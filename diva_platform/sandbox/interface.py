"""What the rest of the platform knows of running a program: no Docker here."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from diva_platform.errors import RunFailed


@dataclass(frozen=True)
class Program:
    image_id: str
    # A bare program name is sought in the working directory, then on PATH.
    command: Sequence[str]
    cpus: float
    memory_bytes: int
    timeout_seconds: float
    output_bytes: int
    processes: int
    workdir: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    # More paths at which the folder of its outputs appears.
    output_folders: Sequence[str] = ()


@dataclass(frozen=True)
class Outcome:
    # None when the program exited with status 0 within its limits, or was cancelled.
    failure: RunFailed | None
    cancelled: bool
    exit_status: int | None
    # Standard output and error together. A long log is cut, keeping its end.
    log: bytes
    seconds: float
    peak_memory_bytes: int | None


class Workspace(Protocol):
    """One run's files. Each `add_` method returns the path as the program sees it."""

    def add_file(self, port: str, name: str, source: Path) -> str:
        """Give the program a file that it cannot alter, in a folder that it may write to."""

    def add_folder(self, port: str, files: Mapping[str, Path], *, executable: bool = False) -> str:
        """Give the program a read-only folder, or if `executable`, a copy to work in. The keys are relative paths."""

    def output_path(self, name: str, *, folder: bool = False) -> str:
        """Where the program must write `name`. A folder is made for it."""

    def run(self, program: Program, cancelled: Callable[[], bool]) -> Outcome:
        """Run to the end, asking `cancelled` about once a second. Raises PlatformFault if the engine fails."""

    def written_files(self) -> list[str]:
        """The names of the regular files that lie directly in the folder of the outputs, in order."""

    def collect_file(self, name: str) -> Path:
        """A readable regular file. Raises RunFailed: missing-output, or invalid-output for a link or the like."""

    def collect_folder(self, name: str) -> dict[str, Path]:
        """The regular files below an output folder, by relative path. Links are never followed."""


class Runner(Protocol):
    # "docker" or "process"; recorded in provenance.
    name: str

    def workspace(self, run_id: str) -> AbstractContextManager[Workspace]:
        """On exit, nothing of the run remains."""

    def sweep(self) -> None:
        """Remove what this scratch folder's runs have left behind. Those under way are spared."""


@dataclass(frozen=True)
class Credentials:
    username: str
    token: str = field(repr=False)


@dataclass(frozen=True)
class Image:
    # The engine's id, by which the image is always run.
    id: str
    # The registry's manifest digest, or the id for an image that came from no registry.
    digest: str
    size_bytes: int
    entrypoint: tuple[str, ...]
    cmd: tuple[str, ...]
    workdir: str
