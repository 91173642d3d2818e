"""The manifests that come with the platform."""

from collections.abc import Iterator
from pathlib import Path

import diva_manifests

from diva_platform.manifests.loading import parse
from diva_platform.manifests.model import Manifest


def manifests(folder: str) -> Iterator[Manifest]:
    for path in sorted(Path(next(iter(diva_manifests.__path__)), folder).glob("*.yaml")):
        yield from parse(path.read_bytes(), path.name)
