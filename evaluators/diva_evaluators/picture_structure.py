"""Tells from a picture's structure, without decoding it, whether it is cut short and whether it is lossy.

Each format has a walk that yields after every small step, so that the caller can limit the work. It raises EOFError
if the file ends before the picture does. What follows the picture, such as a motion photo's video, is never read.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

_WINDOW_BYTES = 4096
# Within compressed data, 0xff is followed by 0 or by a restart marker. More of them before a marker are padding.
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_END_MARKER = b"\xff\xd9"
_TIFF_COMPRESSION, _TIFF_COLOURS, _YCBCR = 259, 262, 6
# The width, the height, the samples in a pixel, and the bits in a sample.
_TIFF_MEASURES = (256, 257, 277, 258)
# The tags of where the strips begin and of their sizes, and the same for tiles.
_TIFF_PIECES = ((273, 279), (324, 325))
# No pixel can be read without the palette and the JPEG tables either. Tag 281 is the greatest sample.
_TIFF_TAGS = {*_TIFF_MEASURES, _TIFF_COMPRESSION, _TIFF_COLOURS, 281, 320, 347}.union(*_TIFF_PIECES)
_TIFF_NUMBERS = {3: "H", 4: "I", 7: "B", 16: "Q"}
# None, four kinds of fax, LZW, two of Deflate, PackBits, LZMA and Zstandard.
_LOSSLESS_TIFF = {1, 2, 3, 4, 32771, 5, 8, 32946, 32773, 34925, 50000}
_MAX_TIFF_PIECES = 250_000
_MAX_HEADER_STEPS = 10_000


def steps_to_end(path: Path, file_format: str | None, most: int) -> int:
    """Returns how many steps were taken, and stops unconcerned at `most`. Raises EOFError if the file is cut short."""
    if file_format not in _WALKS:
        return 0
    with path.open("rb") as file:
        return sum(1 for _ in islice(_WALKS[file_format](file), max(most, 0)))


def lossy_kind(path: Path, file_format: str | None) -> str | None:
    """Names the kind of file if its compression may have changed pixels. Raises EOFError if it is cut short."""
    with path.open("rb") as file:
        if file_format == "webp":
            return None if b"VP8L" in islice(_webp_chunks(file), _MAX_HEADER_STEPS) else "lossy WebP"
        if file_format == "tif":
            tags = tiff_tags(path)
            is_exact = set(tags.get(_TIFF_COMPRESSION, ())) <= _LOSSLESS_TIFF
            return None if is_exact and _YCBCR not in tags.get(_TIFF_COLOURS, ()) else "lossy TIFF"
    # JPEG 2000 can be lossless, but its header does not tell whether data was dropped.
    return {"jpg": "JPEG", "jp2": "JPEG 2000"}.get(file_format or "")


def tiff_tags(path: Path) -> dict[int, tuple[int, ...]]:
    """Those of the first page that matter here. Raises EOFError if the file is cut short."""
    with path.open("rb") as file:
        return next(filter(None, islice(_tiff_pages(file), _MAX_HEADER_STEPS)), {})


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _read(file: IO[bytes], position: int, count: int) -> bytes:
    if position + count > _size(file):
        raise EOFError
    file.seek(position)
    return file.read(count)


def _jpeg(file: IO[bytes]) -> Iterator[object]:
    position = 2
    while True:
        file.seek(position)
        if len(window := file.read(_WINDOW_BYTES)) < 2:
            raise EOFError
        if not (marker := _JPEG_MARKER.search(window)):
            position += len(window) - 1
        elif marker[0] == _END_MARKER:
            return
        else:
            # A segment is passed over by its length, since it may hold a thumbnail with an end marker of its own.
            position += marker.end()
            position += int.from_bytes(_read(file, position, 2))
        yield None


def _png(file: IO[bytes]) -> Iterator[object]:
    position, kind = 8, b""
    while kind != b"IEND":
        length, kind = struct.unpack(">I4s", _read(file, position, 8))
        # A download that broke off may have left zeros in place of the rest.
        if not kind.isalpha():
            raise EOFError
        position += 12 + length
        yield None


def _webp_chunks(file: IO[bytes]) -> Iterator[bytes]:
    position, end = 12, 8 + int.from_bytes(_read(file, 4, 4), "little")
    while position + 8 <= end:
        kind, length = struct.unpack("<4sI", _read(file, position, 8))
        _read(file, position + 8 + length, 0)
        position += 8 + length + length % 2
        yield kind


def _jpeg_2000(file: IO[bytes]) -> Iterator[object]:
    position, length, is_stream = 0, 0, _read(file, 0, 1) == b"\xff"
    while not is_stream:
        position += length
        length, kind = struct.unpack(">I4s", _read(file, position, 8))
        length = int.from_bytes(_read(file, position + 8, 8)) if length == 1 else length
        is_stream = kind == b"jp2c" or not length
        yield None
    # Without a length, the stream lasts until the file ends.
    if length:
        _read(file, position + length, 0)
    elif _END_MARKER not in _read(file, max(_size(file) - _WINDOW_BYTES, 0), min(_size(file), _WINDOW_BYTES)):
        raise EOFError


def _tiff_pages(file: IO[bytes]) -> Iterator[dict[int, tuple[int, ...]] | None]:
    """Yields the tags of each page that matter here, and None for the steps between."""
    head = _read(file, 0, 4)
    order, is_big = "<" if head.startswith(b"II") else ">", b"+" in head
    count_code, pointer_code, pointer_bytes = ("Q", "Q", 8) if is_big else ("H", "I", 4)

    def numbers(position: int, codes: str) -> tuple[int, ...]:
        return struct.unpack(order + codes, _read(file, position, struct.calcsize(order + codes)))

    [page], seen = numbers(pointer_bytes, pointer_code), {0}
    while page not in seen:
        seen.add(page)
        [entries], position, tags = numbers(page, count_code), page + (8 if is_big else 2), {}
        for _ in range(entries):
            tag, kind, count = numbers(position, f"HH{pointer_code}")
            position += 4 + pointer_bytes
            if tag in _TIFF_TAGS and (code := _TIFF_NUMBERS.get(kind)) and count <= _MAX_TIFF_PIECES:
                is_inline = count * struct.calcsize(order + code) <= pointer_bytes
                tags[tag] = numbers(position if is_inline else numbers(position, pointer_code)[0], f"{count}{code}")
                yield from [None] * (count // 100)
            position += pointer_bytes
            yield None
        yield tags
        [page] = numbers(position, pointer_code)


def _tiff(file: IO[bytes]) -> Iterator[object]:
    for tags in _tiff_pages(file):
        if tags:
            for starts, sizes in _TIFF_PIECES:
                pieces = zip(tags.get(starts, ()), _plain_size(tags) or tags.get(sizes, ()), strict=False)
                _read(file, max(map(sum, pieces), default=0), 0)
        yield None


def _plain_size(tags: dict[int, tuple[int, ...]]) -> tuple[int, ...]:
    """That of a page in one uncompressed strip. Some programs state a wrong one, so readers work it out too."""
    width, height, samples, bits = (min(tags.get(tag, ()), default=1) for tag in _TIFF_MEASURES)
    is_plain = tags.get(_TIFF_COMPRESSION, (1,)) == (1,) and len(tags.get(_TIFF_PIECES[0][0], ())) == 1
    # In YCbCr, several pixels may share their colour's samples.
    return (-(-width * samples * bits // 8) * height,) if is_plain and _YCBCR not in tags.get(_TIFF_COLOURS, ()) else ()


_WALKS: dict[str | None, Callable[[IO[bytes]], Iterator[object]]] = {
    "jpg": _jpeg,
    "png": _png,
    "webp": _webp_chunks,
    "jp2": _jpeg_2000,
    "tif": _tiff,
}
