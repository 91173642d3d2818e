"""The manifests that come with the platform."""

from collections.abc import Iterator
from pathlib import Path

import diva_manifests

from diva_evaluators import EVALUATORS
from diva_evaluators.manifests import manifest
from diva_platform.manifests.loading import from_json, parse
from diva_platform.manifests.model import Manifest


def manifests(folder: str) -> Iterator[Manifest]:
    if folder == "evaluators":
        # These have no YAML files: each measure declares its ports in Python.
        yield from (from_json(manifest(name)) for name in sorted(EVALUATORS))
    for path in sorted(Path(next(iter(diva_manifests.__path__)), folder).glob("*.yaml")):
        yield from parse(path.read_bytes(), path.name)
