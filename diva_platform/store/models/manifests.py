"""The column in which a table stores a manifest."""

import json
from functools import cached_property, lru_cache
from typing import Generic, TypeVar, cast

from sqlalchemy.orm import Mapped

from diva_platform.manifests.loading import from_json
from diva_platform.manifests.model import Manifest
from diva_platform.store.models.base import Json

_Kind = TypeVar("_Kind", bound=Manifest)


class HasManifest(Generic[_Kind]):
    """A mixin for a table whose `document` never changes."""

    document: Mapped[Json]

    @cached_property
    def manifest(self) -> _Kind:
        return cast(_Kind, load_manifest(json.dumps(self.document)))


# Checking a manifest costs more than the rest of a run's bookkeeping, and a batch reads the same one each time.
@lru_cache(maxsize=2048)
def load_manifest(text: str) -> Manifest:
    return from_json(json.loads(text))
