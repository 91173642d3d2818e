"""Archives and layers may be compressed in four ways, which their first bytes tell apart."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from typing import IO, Any, cast

import zstandard

# What reading damaged content raises.
ERRORS = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstandard.ZstdError)
_CHUNK_BYTES = 2**16
# Twice what `xz -9` needs, and zstd's own limit. A header may ask for 4 GB.
_MAX_MEMORY_BYTES = 2**27
_STARTS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}


def kind_of(start: bytes) -> str | None:
    return next((kind for kind, pattern in _STARTS.items() if re.match(pattern, start)), None)


def explain(error: Exception, usual: str) -> str:
    """`usual` is the complaint for content that is simply damaged."""
    if isinstance(error, lzma.LZMAError | zstandard.ZstdError) and "memory" in str(error).lower():
        return f"Unpacking it would take over {_MAX_MEMORY_BYTES // 2**20} MB. Compress it with a smaller window."
    return usual


def unpacked(file: io.BufferedReader) -> IO[bytes]:
    kind = kind_of(file.peek(8))
    return cast(IO[bytes], _READERS[kind](file) if kind else file)


class _XzReader(io.RawIOBase):
    """`lzma.open` takes no limit on memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._xz = file, lzma.LZMADecompressor(memlimit=_MAX_MEMORY_BYTES)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content:
            packed = b""
            if self._xz.eof:
                # Another stream may follow, after some padding.
                if not (packed := (self._xz.unused_data + self._file.read(_CHUNK_BYTES)).lstrip(b"\0")):
                    return 0
                self._xz = lzma.LZMADecompressor(memlimit=_MAX_MEMORY_BYTES)
            elif self._xz.needs_input and not (packed := self._file.read(_CHUNK_BYTES)):
                raise EOFError
            content = self._xz.decompress(packed, len(buffer))
        buffer[: len(content)] = content
        return len(content)


class _Bzip2Reader(bz2.BZ2File):
    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(size)
        except OSError as error:
            # It reports damaged content in this way, but with no number.
            raise error if error.errno else EOFError() from None


_READERS: dict[str, Callable[[IO[bytes]], object]] = {
    "gzip": gzip.open,
    "bzip2": _Bzip2Reader,
    "xz": lambda file: io.BufferedReader(_XzReader(file)),
    "zstd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}
