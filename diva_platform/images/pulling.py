"""Downloads an image from its registry into the store. What the store has already is not fetched again."""

import json
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from diva_platform.images import checks, oci, stored
from diva_platform.images.registries import Denied, RegistryAway, Repository
from diva_platform.images.sources import Sources
from diva_platform.store import space
from diva_platform.store.blobs import DamagedFile, StoredFile
from diva_platform.store.database import Store

# As many as Docker fetches.
_LAYERS_AT_ONCE = 3
_log = logging.getLogger(__name__)


def pull(store: Store, sources: Sources, version: str, platforms: Sequence[str]) -> tuple[str, stored.StoredImage]:
    """`version` is what `sources.find_digest` gave, or else the tag. Raises Invalid, TooLarge or RegistryAway.

    Also returns the digest that `docker push` printed, which may stand for several architectures.
    """
    failures: list[RegistryAway | Denied] = []
    for repository in sources.for_downloads():
        if failures:
            _log.warning("%s is fetched in another way. %s", sources.reference.text, failures[-1])
        try:
            with repository:
                return _Download(store, repository, sources.reference.text).image(version, platforms)
        except (RegistryAway, Denied) as failure:
            failures.append(failure)
    # Only the last source had the entrant's own rights, so only its refusal is the entrant's business.
    if isinstance(last := failures[-1], Denied):
        raise last
    raise RegistryAway(last.message, min(one.retry_seconds for one in failures if isinstance(one, RegistryAway)))


class _Download:
    """A file of the store is used only if the repository has it too: its digest alone must not open it to anyone."""

    def __init__(self, store: Store, repository: Repository, name: str) -> None:
        self._store, self._blobs, self._repository, self._name = store, store.blobs, repository, name
        self._manifests: list[StoredFile] = []

    def image(self, version: str, platforms: Sequence[str]) -> tuple[str, stored.StoredImage]:
        name, max_bytes = self._name, self._store.settings.max_image_bytes
        with oci.well_formed(oci.outdated(name)):
            described, layers = oci.parts(name, self._manifest(version), self._manifest, platforms)
            checks.check_size(name, sum(layer.size for layer in set(layers)), max_bytes)
            # A file that the store has may be larger than the manifest says.
            if (config := self._blob(described))["size"] > checks.MAX_JSON_BYTES:
                raise ValueError(described)
            checks.choose_platform(name, [checks.platform_of(self._blobs.read_json(config))], platforms)
        with ThreadPoolExecutor(_LAYERS_AT_ONCE) as pool:
            distinct = list(dict.fromkeys(layers))
            files = dict(zip(distinct, pool.map(self._blob, distinct), strict=True))
        in_order = [files[layer] for layer in layers]
        image = stored.verified(name, self._blobs, config, in_order, max_bytes=max_bytes, manifests=self._manifests)
        return f"sha256:{self._manifests[0]['sha256']}", image

    def _manifest(self, version: str) -> Any:
        kept = self._kept(version.removeprefix("sha256:")) if oci.DIGEST.fullmatch(version) else None
        if kept and kept.stat().st_size <= checks.MAX_JSON_BYTES and self._repository.digest_of(version):
            content = kept.read_bytes()
        else:
            content = self._repository.manifest(version)
        self._manifests.append(self._blobs.put_bytes("manifest.json", content))
        return json.loads(content)

    def _blob(self, blob: oci.Descriptor) -> StoredFile:
        # Of two pulls that need one layer, the second waits here and then finds it in the store.
        with self._blobs.partial(blob.sha256) as file:
            if not (kept := self._kept(blob.sha256)):
                space.require_room(self._store.settings, 2 * blob.size - file.tell())
                self._repository.download(blob, file)
                file.flush()
                arrived = self._blobs.put_file("part", Path(file.name))
                file.truncate(0)
                if arrived["sha256"] != blob.sha256:
                    raise RegistryAway(f"{self._repository.title} sent a layer that does not match its digest.")
                return arrived
        self._repository.require_blob(blob)
        return {"name": "part", "sha256": blob.sha256, "size": kept.stat().st_size}

    def _kept(self, sha256: str) -> Path | None:
        with suppress(DamagedFile):
            return self._blobs.path(sha256) if self._blobs.has(sha256) else None
        return None
