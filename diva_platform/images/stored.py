"""An image in the store: its configuration and each layer are files of their own, which images share."""

import hashlib
import json
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

from diva_platform.errors import Invalid
from diva_platform.images import checks, compression, oci
from diva_platform.images.model import Image
from diva_platform.store.blobs import CHUNK_BYTES, Blobs, StoredFile

_MAX_KNOWN_LAYERS = 10_000
# Unpacking a layer takes long, and a common base comes again and again. The key is the hash of the stored file.
_known_layers: dict[str, "Layer"] = {}
# A name, a size, and the content in pieces.
Member = tuple[str, int, Iterable[bytes]]


class Layer(TypedDict):
    file: StoredFile
    # The digest and size of the unpacked layer.
    diff_id: str
    unpacked_bytes: int
    compression: str | None


@dataclass(frozen=True)
class Contents:
    config: StoredFile
    layers: list[Layer]
    # The registry's own documents. With these at hand, a second pull is not counted against a rate limit.
    manifests: list[StoredFile] = field(default_factory=list)


@dataclass(frozen=True)
class StoredImage:
    blobs: Blobs
    contents: Contents

    @classmethod
    def open(cls, blobs: Blobs, index: StoredFile) -> "StoredImage":
        return cls(blobs, Contents(**blobs.read_json(index)))

    def put_index(self) -> StoredFile:
        """The file that a row names to keep the whole image."""
        return self.blobs.put_index("image", asdict(self.contents))

    @property
    def files(self) -> list[StoredFile]:
        return [self.contents.config, *(layer["file"] for layer in self.contents.layers)]

    @property
    def size_bytes(self) -> int:
        return sum(layer["unpacked_bytes"] for layer in self.contents.layers)

    @property
    def archive_bytes(self) -> int:
        return sum(_sent_bytes(layer) for layer in self.contents.layers)

    def describe(self) -> Image:
        config, image_id = self.blobs.read_json(self.contents.config), f"sha256:{self.contents.config['sha256']}"
        running = config.get("config") or {}
        entrypoint, cmd = _words(running.get("Entrypoint")), _words(running.get("Cmd"))
        workdir, platform = str(running.get("WorkingDir") or ""), checks.platform_of(config)
        return Image(image_id, image_id, self.size_bytes, entrypoint, cmd, workdir, platform)

    def archive(self, tag: str) -> Iterator[bytes]:
        """As `docker save` would write it, in pieces."""
        return tar_pieces(self._members(tag))

    def sent_pieces(self, layer: Layer) -> Iterator[bytes]:
        """The layer as a plain or a gzipped tar archive."""
        return _pieces(self.blobs, layer["file"], unpack=not _is_sent_as_it_is(layer))

    def _members(self, tag: str) -> Iterator[Member]:
        names = [f"{layer['file']['sha256']}.tar" for layer in self.contents.layers]
        for name, layer in dict(zip(names, self.contents.layers, strict=True)).items():
            yield name, _sent_bytes(layer), self.sent_pieces(layer)
        manifest = json.dumps([{"Config": "config.json", "RepoTags": [tag], "Layers": names}]).encode()
        yield "config.json", self.contents.config["size"], [self.blobs.read(self.contents.config)]
        yield "manifest.json", len(manifest), [manifest]


def verified(
    name: str,
    blobs: Blobs,
    config: StoredFile,
    files: Sequence[StoredFile],
    *,
    max_bytes: int,
    manifests: Sequence[StoredFile] = (),
) -> StoredImage:
    """An engine skips the layers that it already has, so it would take any file in place of another team's layer."""
    with oci.well_formed(f"{name} has a broken configuration. Build it again."):
        diff_ids = _diff_ids(name, blobs.read_json(config))
        layers: list[Layer] = []
        for file, diff_id in zip(files, diff_ids, strict=True):
            layers.append(layer := _examine(name, blobs, file, sum(one["unpacked_bytes"] for one in layers), max_bytes))
            if layer["diff_id"] != diff_id:
                raise Invalid(f"{name} has a layer that is not the one that its configuration names. Build it again.")
        image = StoredImage(blobs, Contents(config, layers, list(manifests)))
        image.describe()
    checks.check_size(name, image.size_bytes, max_bytes)
    return image


def tar_pieces(members: Iterable[Member]) -> Iterator[bytes]:
    """A tar archive that is made as it is read, which `tarfile` cannot do."""
    for name, size, content in members:
        header = tarfile.TarInfo(name)
        header.size = size
        yield header.tobuf()
        yield from content
        yield bytes(-size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _is_sent_as_it_is(layer: Layer) -> bool:
    # Every engine reads gzip, but Docker before 23 does not read zstd.
    return layer["compression"] in (None, "gzip")


def _sent_bytes(layer: Layer) -> int:
    return layer["file"]["size"] if _is_sent_as_it_is(layer) else layer["unpacked_bytes"]


def _diff_ids(name: str, config: Any) -> list[str]:
    # Engines match keys in any letter case, so they could read another value than the one that was checked.
    for section in (config, config["rootfs"], config.get("config") or {}):
        if len({key.casefold() for key in section}) < len(section):
            raise ValueError(section)
    folded = {key.casefold(): value for key, value in config.items()}
    running = {key.casefold(): value for key, value in (folded.get("config") or {}).items()}
    # Podman would fill such a variable in from its own environment.
    if bare := next((variable for variable in _words(running.get("env")) if "=" not in variable), None):
        raise Invalid(f"{name} has an ENV with no value: {bare[:100]!r}. Write it as NAME=VALUE.")
    return list(config["rootfs"]["diff_ids"] or ())


def _examine(name: str, blobs: Blobs, file: StoredFile, bytes_before: int, max_bytes: int) -> Layer:
    if known := _known_layers.get(file["sha256"]):
        return known
    with blobs.path(file["sha256"]).open("rb") as stream:
        kind = compression.kind_of(stream.read(8))
    layer = Layer(file=file, diff_id=f"sha256:{file['sha256']}", unpacked_bytes=file["size"], compression=kind)
    if kind:
        digest, size = hashlib.sha256(), 0
        try:
            for piece in _pieces(blobs, file, unpack=True):
                # An engine would unpack it a second time, past the limit on size.
                if not size and compression.kind_of(piece):
                    raise Invalid(f"{name} has a layer that is compressed twice. Build it again.")
                checks.check_size(name, bytes_before + (size := size + len(piece)), max_bytes)
                digest.update(piece)
        except compression.ERRORS as error:
            raise Invalid(compression.explain(error, f"{name} has a damaged layer. Build it again.")) from None
        layer |= {"diff_id": f"sha256:{digest.hexdigest()}", "unpacked_bytes": size}
    if len(_known_layers) >= _MAX_KNOWN_LAYERS:
        _known_layers.clear()
    _known_layers[file["sha256"]] = layer
    return layer


def _pieces(blobs: Blobs, file: StoredFile, *, unpack: bool) -> Iterator[bytes]:
    with blobs.path(file["sha256"]).open("rb") as packed:
        stream = compression.unpacked(packed) if unpack else packed
        while piece := stream.read(CHUNK_BYTES):
            yield piece


def _words(value: object) -> tuple[str, ...]:
    """Docker also takes one string for a list."""
    words = [value] if isinstance(value, str) else value or []
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise TypeError(value)
    return tuple(words)
