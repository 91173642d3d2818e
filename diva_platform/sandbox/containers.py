"""Runs a stranger's program in a fresh container."""

import logging
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from docker import DockerClient
from docker.errors import APIError, NotFound

from diva_platform.errors import Failure, PlatformFault, RunFailed
from diva_platform.sandbox import container_files, container_setup, engine, folders
from diva_platform.sandbox.container_run import ContainerRun
from diva_platform.sandbox.container_setup import Survey, bind
from diva_platform.sandbox.interface import Outcome, Program, Workspace

SCRATCH_LABEL = "diva.scratch"
ATTEMPT_LABEL = "diva.attempt"
_INPUTS = PurePosixPath("/diva/input")
_OUTPUTS = PurePosixPath("/diva/output")
# The engine's refusals that stem from the image or the command. All others are the platform's fault.
_UNSTARTABLE = re.compile(
    r"unable to find (user|group)|uids and gids must be|cannot mkdir|chdir to cwd|not a directory"
    r"|argument list too long|invalid environment variable|invalid volume specification|destination can't be",
    re.IGNORECASE,
)

logger = logging.getLogger(__name__)


class DockerRunner:
    """`scratch` must have the same path for the engine as for this process."""

    name = "docker"

    def __init__(
        self, client: DockerClient, scratch: Path, *, runtime: str | None = None, min_free_bytes: int = 0
    ) -> None:
        self.client, self.runtime = client, runtime
        self._scratch, self._min_free_bytes = folders.Scratch(scratch), min_free_bytes
        self._surveys: dict[tuple[str, str | None, str], Survey] = {}
        self._has_leftovers = threading.Event()

    @contextmanager
    def workspace(self, run_id: str) -> Iterator[Workspace]:
        with engine.faults("carry out the run"), self._scratch.attempt(run_id) as folder:
            workspace = _Workspace(self, folder)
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
            for attempt in self._scratch.attempts():
                if self._scratch.is_abandoned(attempt):
                    self._remove_folder(self._scratch.path / attempt)

    def labels(self, folder: Path) -> dict[str, str]:
        return {SCRATCH_LABEL: str(self._scratch.path), ATTEMPT_LABEL: folder.name}

    def survey(self, program: Program, folder: Path) -> Survey:
        key = (program.image_id, program.workdir, program.command[0])
        if key not in self._surveys:
            self._surveys[key] = container_setup.survey(self.client, program, self.labels(folder))
        return self._surveys[key]

    def check_disks(self) -> None:
        for disk in self._disks:
            folders.require_free_space(disk, self._min_free_bytes)

    @property
    def cpus(self) -> int:
        """The engine refuses a limit above this. In a virtual machine, it has fewer than the worker sees."""
        return int(self._info["NCPU"])

    @cached_property
    def _info(self) -> dict[str, Any]:
        return dict(self.client.api.info())

    @cached_property
    def _disks(self) -> list[Path]:
        layers = Path(self._info["DockerRootDir"])
        # The engine's own disk is out of sight when it is in a virtual machine.
        with suppress(OSError):
            if layers.stat().st_dev != self._scratch.path.stat().st_dev:
                return [self._scratch.path, layers]
        return [self._scratch.path]

    def _clean_up(self, workspace: "_Workspace", folder: Path) -> None:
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
        if not folders.remove(folder):
            # The container is never started, so any image will do.
            for image_id in self.client.api.images(quiet=True)[:1]:
                container_files.reclaim_folders(self.client, str(image_id), self.labels(folder), folder / "writable")
            if not folders.remove(folder):
                logger.warning("%s could not be removed.", folder)


class _Workspace:
    """Under `given` lie links to the stored inputs, which are only ever mounted read-only."""

    def __init__(self, runner: DockerRunner, folder: Path) -> None:
        self._runner, self._client, self._folder = runner, runner.client, folder
        self._labels = runner.labels(folder)
        self._given, self._writable = folder / "given", folder / "writable"
        self._inputs, self._outputs = self._writable / "input", self._writable / "output"
        self._mounts: list[dict[str, Any]] = []
        self._executables: set[str] = set()
        self._image_id = ""
        self.container: str | None = None
        self.met_fault = False

    def add_file(self, port: str, name: str, source: Path) -> str:
        given, place = folders.below(self._given, port, name), folders.below(self._inputs, port, name)
        folders.make_open(given.parent)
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
        path = folders.below(self._outputs, name)
        folders.make_open(path if folder else path.parent)
        return str(_OUTPUTS / name)

    def run(self, program: Program, cancelled: Callable[[], bool]) -> Outcome:
        self._image_id = program.image_id
        try:
            with engine.faults("run the container"):
                return self._run(program, cancelled)
        except RunFailed as failure:
            return Outcome(failure, False, None, b"", 0.0, None)
        except PlatformFault:
            # The engine may have made a container whose id never arrived.
            self.met_fault = True
            raise

    def written_files(self) -> list[str]:
        return folders.written_files(self._outputs)

    def collect_file(self, name: str) -> Path:
        path = folders.output_file(self._outputs, name)
        self._make_readable([path])
        return path

    def collect_folder(self, name: str) -> dict[str, Path]:
        files = folders.output_folder(self._outputs, name)
        self._make_readable(list(files.values()))
        return files

    def _mount(self, given: Path, target: PurePosixPath) -> str:
        self._mounts.append(bind(given, str(target), read_only=True))
        return str(target)

    def _run(self, program: Program, cancelled: Callable[[], bool]) -> Outcome:
        runner = self._runner
        runner.check_disks()
        program = replace(program, cpus=min(program.cpus, runner.cpus))
        try:
            image = runner.survey(program, self._folder)
            if (beside := f"{image.workdir}/{program.command[0]}") in self._executables:
                image = replace(image, executable=beside)
            mounts = self._all_mounts(program, image)
            config = container_setup.configuration(program, image, mounts, self._labels, runner.runtime)
            self.container = container = engine.create_container(self._client, config)
            return ContainerRun(
                self._client, container, program, self._writable, check_disks=runner.check_disks, reclaim=self._reclaim
            ).to_the_end(cancelled)
        except APIError as error:
            cause = engine.explain(error)
            if _UNSTARTABLE.search(cause):
                cause = cause.replace(str(self._folder), "")
                raise RunFailed(Failure.CANNOT_START, f"The image could not be started: {cause}") from None
            raise

    def _all_mounts(self, program: Program, image: Survey) -> list[dict[str, Any]]:
        hosts = self._folder / "hosts"
        hosts.write_text(container_setup.HOSTS)
        hosts.chmod(0o444)
        writable = {str(_INPUTS): self._inputs} | dict.fromkeys([str(_OUTPUTS), *program.output_folders], self._outputs)
        if not image.has_home:
            writable[container_setup.HOME] = self._writable / "home"
        if not image.has_tmp:
            writable["/tmp"] = self._writable / "tmp"
        mounts = [bind(folders.make_open(source), target) for target, source in writable.items()]
        mounts += [bind(hosts, "/etc/hosts", read_only=True), *self._mounts]
        for number, target in enumerate(sorted(set(image.volumes) - {mount["Target"] for mount in mounts})):
            mounts.append(container_setup.volume(folders.make_open(self._writable / f"volume-{number}"), target))
        return mounts

    def _reclaim(self) -> None:
        container_files.reclaim_folders(self._client, self._image_id, self._labels, self._writable)

    def _make_readable(self, paths: list[Path]) -> None:
        container_files.copy_unreadable(self._client, self._image_id, self._labels, self._writable, paths)
