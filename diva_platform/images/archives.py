"""Takes the image of an archive into the store: what `docker save` writes, or an OCI layout. Tags are ignored."""

import io
import json
import posixpath
import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, cast

from diva_platform.errors import Invalid
from diva_platform.images import checks, compression, oci, stored
from diva_platform.store import space
from diva_platform.store.blobs import CHUNK_BYTES
from diva_platform.store.database import Store

_NAME = "The image in the archive"
_REMEDY = "Make it with 'docker save -o image.tar IMAGE', or as an OCI archive; it may be compressed."
_MAX_MEMBERS = 10_000
_MAX_HEADERS_BYTES = 32 * 2**20
# One for each architecture.
_MAX_IMAGES = 32
# For headers, and for the description of an image that is just at the limit.
_SPARE_BYTES = 2**20
# The names of an image's configuration and of its layers.
_Names = tuple[str, list[str]]


def read(store: Store, file: io.BufferedReader, platforms: Sequence[str], max_bytes: int) -> stored.StoredImage:
    """Raises Invalid or TooLarge."""
    with store.scratch_folder() as folder:
        try:
            files = _Files(store, file, folder, max_bytes)
        except (tarfile.TarError, RecursionError, ValueError, *compression.ERRORS) as error:
            usual = f"The file is not an image archive, or it is damaged or cut short. {_REMEDY}"
            raise Invalid(compression.explain(error, usual)) from None
        with oci.well_formed(f"The archive's description of its image is broken. {_REMEDY}"):
            config, layers = _choose(files, platforms)
            checks.check_layer_count(_NAME, len(layers))
            paths = [files.find(name) for name in (config, *layers)]
        kept = {}
        for path in dict.fromkeys(paths):
            space.require_room(store.settings, path.stat().st_size)
            kept[path] = store.blobs.put_file("part", path)
            path.unlink()
    return stored.verified(_NAME, store.blobs, kept[paths[0]], [kept[path] for path in paths[1:]], max_bytes=max_bytes)


class _Files:
    """Unpacks an archive in one pass, under names of its own, since a compressed one cannot be read in any order."""

    def __init__(self, store: Store, file: io.BufferedReader, folder: Path, max_bytes: int) -> None:
        self._paths: dict[str, Path] = {}
        self._links: dict[str, str] = {}
        stream = _Forward(compression.unpacked(file))
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r:") as archive:
            for count, member in enumerate(archive):
                if count >= _MAX_MEMBERS:
                    raise Invalid(
                        f"The archive holds over {_MAX_MEMBERS:,} files, as 'docker export' writes. {_REMEDY}"
                    )
                checks.check_size(_NAME, member.offset_data + member.size - _SPARE_BYTES, max_bytes)
                name = posixpath.normpath(member.name)
                if member.issym() or member.islnk():
                    # A layer that occurs twice is saved once, and linked to.
                    beside = posixpath.dirname(name) if member.issym() else ""
                    self._links[name] = posixpath.normpath(posixpath.join(beside, member.linkname))
                elif member.isreg() and not member.issparse():
                    space.require_room(store.settings, member.size)
                    self._paths[name] = folder / str(count)
                    stream.content_bytes += member.size
                    with self._paths[name].open("wb") as target:
                        shutil.copyfileobj(cast(IO[bytes], archive.extractfile(member)), target, CHUNK_BYTES)
        # An unpacked image may have been packed again with its folder.
        tops = (posixpath.dirname(name) for name in self._paths if name.endswith(("manifest.json", "oci-layout")))
        self._top = min((top for top in tops if "__MACOSX" not in top), key=len, default="")

    def has(self, name: str) -> bool:
        return self._full(name) in self._paths

    def find(self, name: str) -> Path:
        if not self.has(name):
            raise Invalid(f"The archive lacks {name[:200]}. {_REMEDY}")
        return self._paths[self._full(name)]

    def json(self, name: str) -> Any:
        if (path := self.find(name)).stat().st_size > checks.MAX_JSON_BYTES:
            raise ValueError(name)
        return json.loads(path.read_bytes())

    def _full(self, name: str) -> str:
        full = posixpath.normpath(posixpath.join(self._top, name))
        return self._links.get(full, full)


class _Forward:
    """Lets tarfile go through a stream that cannot seek. It keeps every header, however large, so those are limited."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._position, self.content_bytes = stream, 0, 0

    def read(self, size: int) -> bytes:
        if not 0 <= size <= CHUNK_BYTES or self._position - self.content_bytes > _MAX_HEADERS_BYTES:
            raise tarfile.ReadError("oversized header")
        content = self._stream.read(size)
        self._position += len(content)
        return content

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError("members overlap")
        while self._position < position and self.read(min(position - self._position, CHUNK_BYTES)):
            pass

    def tell(self) -> int:
        return self._position


def _choose(files: _Files, platforms: Sequence[str]) -> _Names:
    """Docker's list comes first, as some versions write a faulty index beside it. But it names one architecture."""
    is_oci = files.has("index.json")
    listed = files.json("manifest.json") or [] if files.has("manifest.json") or not is_oci else []
    images = {entry["Config"]: list(entry["Layers"] or ()) for entry in listed}
    if len(images) > _MAX_IMAGES:
        raise _several(len(images))
    offered = {config: checks.platform_of(files.json(config)) for config in images}
    if is_oci and set(offered.values()).isdisjoint(platforms):
        try:
            return _of_index(files, platforms)
        except Invalid:
            # Where the index names an architecture whose files were left out, Docker's list gives the better refusal.
            if not images:
                raise
    wanted = checks.choose_platform(_NAME, offered.values(), platforms)
    images = {config: layers for config, layers in images.items() if offered[config] == wanted}
    if len(images) != 1:
        raise _several(len(images))
    return images.popitem()


def _of_index(files: _Files, platforms: Sequence[str]) -> _Names:
    def name_of(digest: str) -> str:
        return f"blobs/{digest.replace(':', '/')}"

    index = files.json("index.json")
    # Unlike a registry's index, this one lists whatever images were saved.
    if len(same := {one["digest"] for one in index["manifests"] if _fits(one, platforms)}) > 1:
        raise _several(len(same))
    config, layers = oci.parts(_NAME, index, lambda digest: files.json(name_of(digest)), platforms)
    checks.choose_platform(_NAME, [checks.platform_of(files.json(name_of(config.digest)))], platforms)
    return name_of(config.digest), [name_of(layer.digest) for layer in layers]


def _several(count: int) -> Invalid:
    return Invalid(f"The archive holds {count} images. Save just one, by its name and tag.")


def _fits(entry: Any, platforms: Sequence[str]) -> bool:
    platform = entry.get("platform") or {}
    return checks.platform_of(platform) == platforms[0] and not platform.get("variant")
