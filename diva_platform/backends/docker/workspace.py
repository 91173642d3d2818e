"""One run's container, and the folders that are mounted into it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from docker.errors import APIError

from diva_platform.backends import folders, mounts
from diva_platform.backends.base import Outcome, Program
from diva_platform.backends.docker import container_setup
from diva_platform.backends.docker.container_run import ContainerRun
from diva_platform.backends.docker.container_setup import Survey, bind
from diva_platform.backends.docker.containers import Container, copy_unreadable, create_volume
from diva_platform.backends.docker.engine import Engine, explain, faults
from diva_platform.errors import Failure, RunFailed

# The engine's refusals that stem from the image or the command. All others are the platform's fault.
_UNSTARTABLE = re.compile(
    r"unable to find (user|group)|uids and gids must be|cannot mkdir|chdir to cwd|not a directory"
    r"|argument list too long|invalid environment variable|invalid volume specification|destination can't be",
    re.IGNORECASE,
)


class DockerWorkspace(mounts.MountedWorkspace):
    def __init__(self, engine: Engine, folder: Path) -> None:
        super().__init__(folder)
        self._engine, self._image_id = engine, ""
        self._executables: set[str] = set()
        self.container: Container | None = None
        self.volumes: list[str] = []

    def add_folder(self, port: str, files: Mapping[str, Path], *, executable: bool = False) -> str:
        folder = super().add_folder(port, files, executable=executable)
        self._executables |= {f"{folder}/{name}" for name in files if executable}
        return folder

    def run(self, program: Program, cancelled: Callable[[], bool]) -> Outcome:
        self._image_id = program.image_id
        with faults("run the container"):
            try:
                return ContainerRun(self._create(program), program, self._writable).to_the_end(cancelled)
            except RunFailed as failure:
                return Outcome(failure)
            except APIError as error:
                if not _UNSTARTABLE.search(cause := explain(error).replace(str(self._folder), "")):
                    raise
                return Outcome(RunFailed(Failure.CANNOT_START, f"The image could not be started: {cause}"))

    def collect_file(self, name: str) -> Path:
        path = super().collect_file(name)
        copy_unreadable(self._engine, self._image_id, self._writable, [path])
        return path

    def collect_folder(self, name: str) -> dict[str, Path]:
        files = super().collect_folder(name)
        copy_unreadable(self._engine, self._image_id, self._writable, list(files.values()))
        return files

    def _create(self, program: Program) -> Container:
        self._engine.check_disks()
        image = container_setup.survey(self._engine, program, self._folder)
        if (beside := f"{image.workdir}/{program.command[0]}") in self._executables:
            image = replace(image, executable=beside)
        config = container_setup.configuration(self._engine, program, image, self._engine_mounts(program, image))
        self.container = Container.create(self._engine, self._folder, config)
        return self.container

    def _engine_mounts(self, program: Program, image: Survey) -> list[dict[str, Any]]:
        bound = self._all_mounts(program, has_home=image.has_home, has_tmp=image.has_tmp)
        found = [bind(mount.source, mount.target, read_only=mount.is_read_only) for mount in bound]
        for number, target in enumerate(mounts.volumes_of(program, image.volumes, bound)):
            folder = folders.make_open(self._writable / f"volume-{number}")
            self.volumes.append(create_volume(self._engine, self._folder, folder))
            found.append({"Type": "volume", "Source": self.volumes[-1], "Target": target})
        return found
