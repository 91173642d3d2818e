"""Reads what `docker save` wrote, and passes on the image alone: without tags, and with every layer verified."""

import gzip
import hashlib
import io
import json
import posixpath
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import zstandard

from diva_platform.errors import Invalid
from diva_platform.images import checks

_NAME = "The image in the archive"
_REMEDY = "Make it with 'docker save -o image.tar IMAGE'; it may be gzipped."
_CHUNK_BYTES = 2**20
_MAX_MEMBERS = 10_000
_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"
# A name, a size, and the content in pieces.
Member = tuple[str, int, Iterable[bytes]]


class _Bounded:
    """Limits each read, since tarfile reads a header's extension whole, however large it claims to be."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.seek, self.tell, self.seekable = stream, stream.seek, stream.tell, stream.seekable

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2 * checks.MAX_JSON_BYTES:
            raise tarfile.ReadError("oversized header")
        return self._stream.read(size)


@contextmanager
def untagged(path: Path, *, platform: str, max_bytes: int) -> Iterator[Iterator[bytes]]:
    """Yields a new archive, in pieces. Raises Invalid or TooLarge."""
    with ExitStack() as stack:
        stream = _unzipped(stack.enter_context(path.open("rb")))
        if isinstance(stream, zstandard.ZstdDecompressionReader):
            raise Invalid(f"An archive cannot be compressed with zstd as a whole. {_REMEDY}")
        with _readable():
            archive = stack.enter_context(tarfile.open(fileobj=cast(IO[bytes], _Bounded(stream)), mode="r:"))
            members = _members(archive, max_bytes)
            config, layers = _image(archive, members, platform)
            _verify(archive, layers, max_bytes)
        yield tar_pieces(_files(archive, config, layers))


def tar_pieces(members: Iterable[Member]) -> Iterator[bytes]:
    """A tar archive that is made as it is read, which `tarfile` cannot do."""
    for name, size, content in members:
        header = tarfile.TarInfo(name)
        header.size = size
        yield header.tobuf()
        yield from content
        yield bytes(-size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError):
        raise Invalid(f"The file is not an image archive, or it is damaged or cut short. {_REMEDY}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Invalid(f"The archive's description of its image is broken. {_REMEDY}") from None


def _unzipped(stream: IO[bytes]) -> IO[bytes]:
    start = cast(io.BufferedReader, stream).peek(4)[:4]
    if start == _ZSTD:
        # The containerd image store saves layers as their registry had them.
        return zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
    return cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if start.startswith(_GZIP) else stream


def _members(archive: tarfile.TarFile, max_bytes: int) -> dict[str, tarfile.TarInfo]:
    members = {}
    for count, member in enumerate(archive):
        if count >= _MAX_MEMBERS:
            raise Invalid(f"The archive holds over {_MAX_MEMBERS:,} files, as 'docker export' writes. {_REMEDY}")
        checks.check_size(_NAME, member.offset_data + member.size, max_bytes)
        members[posixpath.normpath(member.name)] = member
    return members


def _find(members: dict[str, tarfile.TarInfo], name: str) -> tarfile.TarInfo:
    member = members.get(posixpath.normpath(name))
    # A layer that occurs twice is saved once, and linked to.
    if member and (member.issym() or member.islnk()):
        folder = posixpath.dirname(name) if member.issym() else ""
        member = members.get(posixpath.normpath(posixpath.join(folder, member.linkname)))
    if member is None or not member.isreg():
        raise Invalid(f"The archive lacks {name[:200]}. {_REMEDY}")
    return member


def _open(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    return cast(IO[bytes], archive.extractfile(member))


def _image(
    archive: tarfile.TarFile, members: dict[str, tarfile.TarInfo], platform: str
) -> tuple[bytes, list[tuple[tarfile.TarInfo, str]]]:
    """The image's configuration, and each layer with the digest that it must have."""

    def read(name: str) -> bytes:
        return _open(archive, _find(members, name)).read(checks.MAX_JSON_BYTES)

    entries: dict[str, Any] = {entry["Config"]: entry for entry in json.loads(read("manifest.json"))}
    if len(entries) != 1:
        raise Invalid(f"The archive holds {len(entries)} images. Save just one, by its name and tag.")
    [entry] = entries.values()
    content = read(entry["Config"])
    config = json.loads(content)
    checks.check_platform(_NAME, [checks.platform_of(config)], platform)
    checks.check_layer_count(_NAME, len(entry["Layers"]))
    layers = [_find(members, name) for name in entry["Layers"]]
    return content, list(zip(layers, map(str, config["rootfs"]["diff_ids"]), strict=True))


def _verify(archive: tarfile.TarFile, layers: list[tuple[tarfile.TarInfo, str]], max_bytes: int) -> None:
    """An engine skips the layers that it already has, so it would accept any file in their place."""
    digests, unpacked_bytes = {}, 0
    for member in _in_order(layers):
        digest, layer = hashlib.sha256(), _unzipped(_open(archive, member))
        while chunk := layer.read(_CHUNK_BYTES):
            unpacked_bytes += len(chunk)
            checks.check_size(_NAME, unpacked_bytes, max_bytes)
            digest.update(chunk)
        digests[member] = f"sha256:{digest.hexdigest()}"
    if any(digests[member] != wanted for member, wanted in layers):
        raise Invalid(f"A layer in the archive is not the one that its image names. {_REMEDY}")


def _in_order(layers: list[tuple[tarfile.TarInfo, str]]) -> list[tarfile.TarInfo]:
    # Going back in a gzipped file means reading it again from its start.
    return sorted({member for member, _ in layers}, key=lambda member: member.offset)


def _files(archive: tarfile.TarFile, config: bytes, layers: list[tuple[tarfile.TarInfo, str]]) -> Iterator[Member]:
    for member in _in_order(layers):
        yield f"layer-{member.offset}.tar", member.size, iter(partial(_open(archive, member).read, _CHUNK_BYTES), b"")
    names = [f"layer-{member.offset}.tar" for member, _ in layers]
    manifest = json.dumps([{"Config": "config.json", "RepoTags": None, "Layers": names}]).encode()
    yield "config.json", len(config), [config]
    yield "manifest.json", len(manifest), [manifest]
