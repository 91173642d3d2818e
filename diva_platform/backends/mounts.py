"""A run's folder, for a sandbox that has parts of it mounted. The paths are the same on every backend."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from diva_platform.backends import folders
from diva_platform.backends.base import Program
from diva_platform.errors import Failure, RunFailed

HOSTNAME = "sandbox"
HOME = "/diva/home"
_INPUTS = PurePosixPath("/diva/input")
_OUTPUTS = PurePosixPath("/diva/output")
_HOSTS = f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n".encode()
_MAX_VOLUMES = 100


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    is_read_only: bool = False


class MountedWorkspace(folders.FolderWorkspace):
    """Links to the stored inputs lie outside `writable`, and are only ever mounted read-only."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._inputs = self._writable / "input"
        self._mounts: list[Mount] = []

    def add_file(self, port: str, name: str, source: Path) -> str:
        given, place = self._folder / f"given-{len(self._mounts)}", folders.below(self._inputs, port, name)
        folders.share(source, given)
        folders.make_open(place.parent)
        place.touch()
        return self._mount(given, _INPUTS / port / name)

    def add_folder(self, port: str, files: Mapping[str, Path], *, executable: bool = False) -> str:
        if executable:
            folders.share_all(files, folders.below(self._inputs, port), executable=True)
            return str(_INPUTS / port)
        given = folders.below(self._given, port)
        folders.share_all(files, given, executable=False)
        folders.make_open(self._inputs / port)
        return self._mount(given, _INPUTS / port)

    def output_path(self, name: str, *, folder: bool = False) -> str:
        super().output_path(name, folder=folder)
        return str(_OUTPUTS / name)

    def _mount(self, given: Path, target: PurePosixPath) -> str:
        self._mounts.append(Mount(given, str(target), is_read_only=True))
        return str(target)

    def _all_mounts(self, program: Program, *, has_home: bool, has_tmp: bool) -> list[Mount]:
        """In the order in which to mount them."""
        (hosts := self._folder / "hosts").unlink(missing_ok=True)
        hosts.write_bytes(_HOSTS + (Path("/etc/hosts").read_bytes() if program.is_trusted else b""))
        hosts.chmod(0o444)
        writable = {str(_INPUTS): self._inputs} | dict.fromkeys([str(_OUTPUTS), *program.output_folders], self._outputs)
        if not has_home:
            writable[HOME] = self._writable / "home"
        if not has_tmp:
            writable["/tmp"] = self._writable / "tmp"
        own = [Mount(folders.make_open(source), target) for target, source in writable.items()]
        return [*own, Mount(hosts, "/etc/hosts", is_read_only=True), *self._mounts]


def volumes_of(program: Program, declared: Iterable[str], mounts: Iterable[Mount]) -> list[str]:
    """The VOLUMEs that nothing else is mounted on."""
    volumes = {*declared, *program.volumes} - {"/dev/shm", *(mount.target for mount in mounts)}
    if len(volumes) > _MAX_VOLUMES:
        raise RunFailed(Failure.CANNOT_START, f"The image declares more than {_MAX_VOLUMES} VOLUMEs.")
    return sorted(volumes)
