"""Fetches the bundled images' libraries on this machine, since a build may have no network."""

import importlib.metadata
import re
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from diva_platform.errors import PlatformFault

NAMES = (
    "lxml",
    "matplotlib",
    "numpy",
    "opencv-python-headless",
    "pillow",
    "pycocotools",
    "pyvips-binary",
    "rapidfuzz",
    "regex",
    "shapely",
)
# It publishes no wheel. Being pure Python, it is copied from this environment.
COPIED = "pyvips"
_OLDEST_GLIBC_MINOR = 17
# For the base image's Python.
DESCRIBE = "import platform as p; print(p.python_version(), p.machine(), *p.libc_ver())"
BASE_NEEDS = "DIVA_BASE_IMAGE needs python3, 3.11 or later, and glibc"


@dataclass(frozen=True)
class Target:
    python: str
    machine: str
    glibc: str

    @classmethod
    def described_as(cls, said: str) -> "Target":
        """From what DESCRIBE printed."""
        if not (found := re.fullmatch(r"(3\.(\d+)\.\d+)\S* (\w+) glibc (\S+)\s*", said)) or int(found[2]) < 11:
            raise PlatformFault(f"{BASE_NEEDS}. It said: {said.strip()}")
        return cls(python=found[1], machine=found[3], glibc=found[4])

    @property
    def platforms(self) -> list[str]:
        minors = range(int(self.glibc.split(".")[1]), _OLDEST_GLIBC_MINOR - 1, -1)
        return [*(f"manylinux_2_{minor}_{self.machine}" for minor in minors), f"manylinux2014_{self.machine}"]


def versions() -> dict[str, str]:
    """The versions of those libraries that are installed here."""
    found = {}
    for name in (*NAMES, COPIED):
        with suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def fetch(target: Target, folder: Path, say: Callable[[str], None]) -> dict[str, Path]:
    """Returns their files, by their names below site-packages. If those here do not suit, pip fills `folder`."""
    if files := _installed_files(target):
        return files | _copied_files()
    say("Fetching the libraries of the bundled images. This takes a minute, once.")
    packages, constraints = folder / "packages", folder / "constraints.txt"
    installed = {each.name: each.version for each in importlib.metadata.distributions()}
    constraints.write_text("".join(f"{name}=={version}\n" for name, version in installed.items()))
    if _install(target, packages, "--constraint", str(constraints)):
        say(f"The libraries' versions here are not all to be had for Python {target.python}. Trying others.")
        if complaint := _install(target, packages):
            raise PlatformFault(f"pip could not fetch the bundled images' libraries: {complaint}")
    fetched = {str(path.relative_to(packages)): path for path in packages.rglob("*") if path.is_file()}
    return fetched | _copied_files()


def _installed_files(target: Target) -> dict[str, Path] | None:
    """Those of the libraries and all that they need, if each was installed here from a wheel that suits the target."""
    major, minor = target.python.split(".")[:2]
    if not (sysconfig.get_config_var("SOABI") or "").startswith(f"cpython-{major}{minor}-"):
        return None
    distributions = reversed(list(importlib.metadata.distributions()))
    installed = {str(canonicalize_name(each.name)): each for each in distributions}
    if not installed.keys() >= set(NAMES):
        return None
    files: dict[str, Path] = {}
    needed, suitable = list(NAMES), {"any", *target.platforms}
    for name in needed:
        library = installed[name]
        platforms = re.findall(r"^Tag: .*-(\S+)", library.read_text("WHEEL") or "", re.MULTILINE)
        if suitable.isdisjoint(platforms) or not (listed := library.files):
            return None
        kept = (file for file in listed if ".." not in file.parts and file.suffix != ".pyc")
        files |= {str(file): Path(file.locate()) for file in kept}
        required = map(Requirement, library.requires or ())
        names = {canonicalize_name(each.name) for each in required if not each.marker or each.marker.evaluate()}
        needed += (installed.keys() & names) - set(needed)
    return files if all(path.is_file() for path in files.values()) else None


def _copied_files() -> dict[str, Path]:
    files = importlib.metadata.files(COPIED) or []
    return {str(file): Path(file.locate()) for file in files if file.suffix == ".py" or file.name == "METADATA"}


def _install(target: Target, folder: Path, *options: str) -> str | None:
    """Returns pip's complaint if it fails."""
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-user", "--only-binary=:all:"]
    command += [f"--python-version={target.python}", *(f"--platform={name}" for name in target.platforms)]
    done = subprocess.run([*command, f"--target={folder}", *options, *NAMES], capture_output=True, text=True)
    return (done.stderr.strip()[-1000:] or "It gave no cause.") if done.returncode else None
