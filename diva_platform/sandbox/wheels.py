"""Fetches the bundled images' libraries on this machine, since a build may have no network."""

import importlib.metadata
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from diva_platform.errors import PlatformFault

LIBRARIES = ("lxml", "matplotlib", "numpy", "opencv-python-headless", "pillow", "pyvips-binary", "shapely")
# It publishes no wheel. Being pure Python, it is copied from this environment.
COPIED = "pyvips"
_OLDEST_GLIBC_MINOR = 17


@dataclass(frozen=True)
class Target:
    python: str
    machine: str
    glibc: str

    @property
    def platforms(self) -> list[str]:
        minors = range(int(self.glibc.split(".")[1]), _OLDEST_GLIBC_MINOR - 1, -1)
        return [*(f"manylinux_2_{minor}_{self.machine}" for minor in minors), f"manylinux2014_{self.machine}"]


def versions() -> dict[str, str]:
    """Of those libraries that are installed here."""
    found = {}
    for name in (*LIBRARIES, COPIED):
        with suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def copied_files() -> dict[str, Path]:
    files = importlib.metadata.files(COPIED) or []
    return {str(file): Path(file.locate()) for file in files if file.suffix == ".py" or file.name == "METADATA"}


def fetch(target: Target, cache: Path, say: Callable[[str], None]) -> list[Path]:
    """`cache` is for this target and these versions alone."""
    if not cache.exists():
        cache.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache.parent) as temporary:
            wheels, constraints = Path(temporary, "wheels"), Path(temporary, "constraints.txt")
            installed = {each.name: each.version for each in importlib.metadata.distributions()}
            constraints.write_text("".join(f"{name}=={version}\n" for name, version in installed.items()))
            if _download(target, wheels, "--constraint", str(constraints)):
                say(f"The libraries' versions here are not all to be had for Python {target.python}. Trying others.")
                if complaint := _download(target, wheels):
                    raise PlatformFault(f"pip could not fetch the bundled images' libraries: {complaint}")
            wheels.rename(cache)
    return sorted(cache.glob("*.whl"))


def _download(target: Target, folder: Path, *options: str) -> str | None:
    """pip's complaint, if it fails."""
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", f"--dest={folder}"]
    command += [f"--python-version={target.python}", *(f"--platform={name}" for name in target.platforms)]
    done = subprocess.run([*command, *options, *LIBRARIES], capture_output=True, text=True, check=False)
    return (done.stderr.strip()[-1000:] or "It gave no cause.") if done.returncode else None
