"""Stored manifests, read back."""

import json
from functools import lru_cache

from diva_platform.manifests.loading import from_json
from diva_platform.manifests.model import Manifest
from diva_platform.store.models.base import Json


def manifest_of(document: Json) -> Manifest:
    return _checked(json.dumps(document))


# Checking a manifest costs more than the rest of a run's bookkeeping, and a batch reads the same one each time.
@lru_cache(maxsize=2048)
def _checked(text: str) -> Manifest:
    return from_json(json.loads(text))
