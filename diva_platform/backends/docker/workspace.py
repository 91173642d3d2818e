"""One run's container, and the folders that are mounted into it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from docker.errors import APIError

from diva_platform.backends import folders
from diva_platform.backends.base import Outcome, Program
from diva_platform.backends.docker import container_setup
from diva_platform.backends.docker.container_run import ContainerRun
from diva_platform.backends.docker.container_setup import Survey, bind
from diva_platform.backends.docker.containers import Container, copy_unreadable, create_volume
from diva_platform.backends.docker.engine import Engine, explain, faults
from diva_platform.errors import Failure, RunFailed

_INPUTS = PurePosixPath("/diva/input")
_OUTPUTS = PurePosixPath("/diva/output")
_MAX_VOLUMES = 100
# The engine's refusals that stem from the image or the command. All others are the platform's fault.
_UNSTARTABLE = re.compile(
    r"unable to find (user|group)|uids and gids must be|cannot mkdir|chdir to cwd|not a directory"
    r"|argument list too long|invalid environment variable|invalid volume specification|destination can't be",
    re.IGNORECASE,
)


class DockerWorkspace(folders.FolderWorkspace):
    """Links to the stored inputs lie outside `writable`, and are only ever mounted read-only."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        super().__init__(folder)
        self._engine, self._inputs = engine, self._writable / "input"
        self._mounts: list[dict[str, Any]] = []
        self._executables: set[str] = set()
        self._image_id = ""
        self.container: Container | None = None
        self.volumes: list[str] = []

    def add_file(self, port: str, name: str, source: Path) -> str:
        given, place = self._folder / f"given-{len(self._mounts)}", folders.below(self._inputs, port, name)
        folders.share(source, given)
        folders.make_open(place.parent)
        place.touch()
        return self._mount(given, _INPUTS / port / name)

    def add_folder(self, port: str, files: Mapping[str, Path], *, executable: bool = False) -> str:
        if executable:
            folders.share_all(files, folders.below(self._inputs, port), executable=True)
            self._executables |= {str(_INPUTS / port / name) for name in files}
            return str(_INPUTS / port)
        given = folders.below(self._given, port)
        folders.share_all(files, given, executable=False)
        folders.make_open(self._inputs / port)
        return self._mount(given, _INPUTS / port)

    def output_path(self, name: str, *, folder: bool = False) -> str:
        super().output_path(name, folder=folder)
        return str(_OUTPUTS / name)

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

    def _mount(self, given: Path, target: PurePosixPath) -> str:
        self._mounts.append(bind(given, str(target), read_only=True))
        return str(target)

    def _create(self, program: Program) -> Container:
        self._engine.check_disks()
        image = container_setup.survey(self._engine, program, self._folder)
        if (beside := f"{image.workdir}/{program.command[0]}") in self._executables:
            image = replace(image, executable=beside)
        config = container_setup.configuration(self._engine, program, image, self._all_mounts(program, image))
        self.container = Container.create(self._engine, self._folder, config)
        return self.container

    def _all_mounts(self, program: Program, image: Survey) -> list[dict[str, Any]]:
        (hosts := self._folder / "hosts").write_bytes(container_setup.HOSTS)
        hosts.chmod(0o444)
        writable = {str(_INPUTS): self._inputs} | dict.fromkeys([str(_OUTPUTS), *program.output_folders], self._outputs)
        if not image.has_home:
            writable[container_setup.HOME] = self._writable / "home"
        if not image.has_tmp:
            writable["/tmp"] = self._writable / "tmp"
        mounts = [bind(folders.make_open(source), target) for target, source in writable.items()]
        mounts += [bind(hosts, "/etc/hosts", read_only=True), *self._mounts]
        declared = {*image.volumes, *program.volumes} - {"/dev/shm", *(mount["Target"] for mount in mounts)}
        if len(declared) > _MAX_VOLUMES:
            raise RunFailed(Failure.CANNOT_START, f"The image declares more than {_MAX_VOLUMES} VOLUMEs.")
        for number, target in enumerate(sorted(declared)):
            folder = folders.make_open(self._writable / f"volume-{number}")
            self.volumes.append(create_volume(self._engine, self._folder, folder))
            mounts.append({"Type": "volume", "Source": self.volumes[-1], "Target": target})
        return mounts
