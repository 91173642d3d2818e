"""The sources of the images that come with the platform."""

import hashlib
import importlib.util
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from diva_platform.images import libraries
from diva_platform.images.stored import tar_pieces

REPOSITORY = "diva-bundled"
# All others are built on the base image.
PARENTS = {"methods": "evaluators", "evaluators": "libraries"}
# These install Debian's packages, so they are built with a network.
LAUNCHERS = ("wine", "qemu")


def folder(name: str) -> Path:
    """Where an image's Dockerfile lies, in a checkout or an installed wheel."""
    return _package("diva_docker") / name


def fingerprint(name: str) -> str:
    """Changes with the sources of `evaluators` or `methods`, and with the versions of their libraries."""
    below = fingerprint("evaluators") if name == "methods" else repr(libraries.versions())
    return digest(below, sources(name))


def tag(name: str, parent_id: str) -> str:
    """It holds a digest of all that goes into the image."""
    versions = repr((libraries.NAMES, libraries.versions())) if name == "libraries" else ""
    return f"{REPOSITORY}/{name}:{digest(parent_id + versions, sources(name))[:32]}"


def context(
    name: str, target: Callable[[], libraries.Target], scratch: Path, say: Callable[[str], None]
) -> Iterator[bytes]:
    """A tar archive of the build's files, in pieces."""
    fetched = libraries.fetch(target(), scratch, say) if name == "libraries" else {}
    files: dict[str, bytes | Path] = {**sources(name), **{f"packages/{key}": path for key, path in fetched.items()}}
    contents = ((key, one if isinstance(one, bytes) else one.read_bytes()) for key, one in sorted(files.items()))
    return tar_pieces((key, len(content), [content]) for key, content in contents)


def _package(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    assert spec and spec.submodule_search_locations
    return Path(next(iter(spec.submodule_search_locations)))


def sources(name: str) -> dict[str, bytes]:
    """The files that an image is built from, by their names in its build context."""
    files = {"Dockerfile": (folder(name) / "Dockerfile").read_bytes()}
    if name != "libraries":
        package = _package("diva_evaluators") if name == "evaluators" else folder(name) / f"diva_{name}"
        paths = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        files |= {f"{package.name}/{path.relative_to(package)}": path.read_bytes() for path in paths}
    return files


def digest(below: str, context: Mapping[str, bytes]) -> str:
    listing = sorted((name, hashlib.sha256(content).hexdigest()) for name, content in context.items())
    return hashlib.sha256(repr((below, listing)).encode()).hexdigest()
