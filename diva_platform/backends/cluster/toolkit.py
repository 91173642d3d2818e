"""The base image's Python and the code of backends/node, on the shared storage, so a node needs no Python."""

import os
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path

import diva_platform
from diva_platform import root_folders, scratch
from diva_platform.backends import folders
from diva_platform.backends.cluster import locks
from diva_platform.backends.cluster.image_folder import Converted, ImageFolder
from diva_platform.backends.node import confinement
from diva_platform.errors import PlatformFault
from diva_platform.images import bundled, libraries, unpacking

# All that backends/node may import.
_MODULES = ("errors.py", "root_folders.py", "scratch.py", "backends/folders.py", "backends/node/*.py")
_PACKAGE = Path(diva_platform.__file__).parent
_CALL = "import sys; sys.path[:0] = sys.argv[1:2]; __import__(sys.argv[2], fromlist=['main']).main(*sys.argv[3:])"
_LOADERS = ("usr/lib/*/ld-linux*.so.?", "lib/*/ld-linux*.so.?", "usr/lib64/ld-linux*.so.?")
# A copy of the loader that does not know the list of libraries to load into every program.
_OWN_LOADER, _PRELOAD_LIST = "ld.so", b"/etc/ld.so.preload"


@dataclass(frozen=True)
class Toolkit:
    root: Path
    # The base image, which it was made from.
    image: Converted
    # These are relative to the root.
    loader: Path
    python: Path
    sources: Path

    def command(self, module: str, *arguments: str, at: Path | None = None) -> list[str]:
        """Calls `main` of a module of backends/node. `at` is where the root is mounted, if anywhere."""
        sources = str((at or self.root) / self.sources)
        return [*self._python(at or self.root), "-B", "-c", _CALL, sources, f"{_node()}.{module}", *arguments]

    def describe(self) -> libraries.Target:
        return libraries.Target.described_as(self._try(libraries.DESCRIBE))

    def _python(self, root: Path) -> list[str]:
        """Started through its own loader, it uses no library of the system around it."""
        path = f"{root / self.loader.parent}:{root / self.python.parent.with_name('lib')}"
        loader = [str(root / self.sources / _OWN_LOADER), "--inhibit-cache", "--library-path", path]
        return [*loader, str(root / self.python), "-I", "-S", "-X", "utf8"]

    def _try(self, code: str, *arguments: str) -> str:
        """The base image is the operator's choice, so it may run here."""
        command = [*self._python(self.root), "-c", code, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env={}, umask=0o022)
        if done.returncode:
            raise PlatformFault(f"{libraries.BASE_NEEDS}, and libseccomp. It said: {done.stderr.strip()[-300:]}")
        return done.stdout

    def _install(self, sources: dict[str, bytes]) -> None:
        for name, content in sources.items():
            folders.make_open((file := self.root / self.sources / name).parent)
            file.write_bytes(content)
            file.chmod(0o444)
        # In a pod that file is the image's, and no option turns it off.
        content = (self.root / self.loader).read_bytes().replace(_PRELOAD_LIST, bytes(len(_PRELOAD_LIST)))
        (loader := self.root / self.sources / _OWN_LOADER).write_bytes(content)
        loader.chmod(0o555)
        self.describe()
        # This stores their bytecode, which would otherwise be compiled in every run.
        modules = ", ".join(f"{_node()}.{Path(name).stem}" for name in sources if "/node/" in name and "__" not in name)
        code = f"import sys, ctypes; sys.path[:0] = sys.argv[1:]; import {modules}; ctypes.CDLL('libseccomp.so.2')"
        self._try(code, str(self.root / self.sources))
        (self.root / self.sources / "ready").touch()


def prepare(images: ImageFolder, base: Converted) -> Toolkit:
    root = images.path / f"toolkit-{base.folder.name}"
    files = [path for pattern in _MODULES for path in _PACKAGE.glob(pattern)]
    sources = {str(path.relative_to(_PACKAGE.parent)): path.read_bytes() for path in files}
    with locks.locked(images.lock_of(root.name)):
        if not root.exists():
            scratch.remove(draft := root.with_suffix(".part"))
            _unpack(base, draft)
            draft.rename(root)
        loaders = (path for pattern in _LOADERS for path in root.glob(pattern))
        pythons = (root_folders.resolve(root, f"{folder}/python3") for folder in base.survey.env["PATH"].split(":"))
        if not (loader := next(loaders, None)) or not (python := next(filter(Path.is_file, pythons), None)):
            raise PlatformFault(f"{libraries.BASE_NEEDS}.")
        # Workers of two releases may run side by side.
        version = Path("diva", bundled.digest("", sources)[:16])
        toolkit = Toolkit(root, base, loader.relative_to(root), python.relative_to(root), version)
        if not (root / version / "ready").exists():
            scratch.remove(root / version)
            toolkit._install(sources)
    return toolkit


def _node() -> str:
    return confinement.__name__.rpartition(".")[0]


def _unpack(base: Converted, root: Path) -> None:
    unpacking.unpack(base.stored, root)
    # Wherever it is mounted, no link may lead out of it.
    for link in [Path(path) for path, status in folders.walk(root) if stat.S_ISLNK(status.st_mode)]:
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(f"{root}{target}", link.parent))
    for folder in (confinement.RUN, confinement.IMAGE, confinement.LOCAL, confinement.ROOT, "/dev", "/proc", "/sys"):
        folders.make_open(Path(f"{root}{folder}"))
    for name in ("hostname", "resolv.conf"):
        (root / "etc" / name).unlink(missing_ok=True)
        (root / "etc" / name).touch()
