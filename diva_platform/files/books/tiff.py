"""Lists a TIFF's pages, and copies one into a file of its own. No pixel is decoded, so none changes."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from diva_platform.errors import TooLarge
from diva_platform.files.books.pages import MAX_PAGES, BadPage

MAX_PAGE_BYTES = 2**30
_MAX_TAGS = 200 * MAX_PAGES
_MAX_VALUE_BYTES = 8 * 2**20
_MAX_PIECES = 250_000
_CHUNK_BYTES = 2**20

# The numbers of TIFF 6.0, appendix A.
_KIND, _OLD_KIND, _WIDTH, _HEIGHT, _BITS, _COMPRESSION, _COLOURS = 254, 255, 256, 257, 258, 259, 262
_STRIPS, _SAMPLES, _PAGE_NAME, _TILES, _YCBCR = 273, 277, 285, 324, 6
_REDUCED, _ONE_OF_MANY, _MASK = 1, 2, 4
# For each tag that points to data, the tag with its sizes.
_SIZE_TAGS = {513: 514, _STRIPS: 279, _TILES: 325}
# Old-style JPEG points to its tables without stating their sizes. These are the largest.
_TABLE_BYTES = {519: 64, 520: 272, 521: 272}
# What describes the pixels, with the colour profile. The rest describes the whole file, or points into it.
_COPIED = {*range(256, 348), *range(512, 533), 34675} - {270, 288, 289, 297, 330}
_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 16: 8}
_NUMBER_CODES = {1: "B", 3: "H", 4: "I", 8: "H", 9: "I", 16: "Q"}
_LONG, _LONG8 = 4, 16


class _Field(NamedTuple):
    type: int
    length: int
    # The value if it fits, or else its position.
    inline: bytes


@dataclass(frozen=True)
class _Frame:
    position: int
    width: int
    height: int
    kind: int
    is_tiled: bool
    label: str | None

    def is_smaller_copy_of(self, other: "_Frame") -> bool:
        """Some programs mark neither thumbnails nor a pyramid's levels. These have their page's shape."""
        has_shape = abs(self.width * other.height - self.height * other.width) <= other.width + other.height
        is_page = self.kind & _ONE_OF_MANY or self.label not in (None, other.label)
        return has_shape and not is_page and 0 < self.width <= 0.6 * other.width


class _File:
    """Reading past the end raises EOFError."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.size = file, os.fstat(file.fileno()).st_size
        head = self.read(0, 4)
        self.order, self._is_big = "<" if head.startswith(b"II") else ">", b"+" in head
        self._pointer = struct.Struct(self.order + ("Q" if self._is_big else "I"))

    def read(self, position: int, count: int) -> bytes:
        if position + count > self.size:
            raise EOFError
        self._file.seek(position)
        return self._file.read(count)

    def fields(self, position: int) -> tuple[dict[int, _Field], int]:
        """A directory's fields, and where its pointer to the next directory lies."""
        counter = struct.Struct(self.order + ("Q" if self._is_big else "H"))
        entry = struct.Struct(self.order + ("HHQ8s" if self._is_big else "HHI4s"))
        [count] = counter.unpack(self.read(position, counter.size))
        if not 0 < count < 2**16:
            raise EOFError
        entries = entry.iter_unpack(self.read(position + counter.size, count * entry.size))
        return {tag: _Field(*rest) for tag, *rest in entries}, position + counter.size + count * entry.size

    def value(self, field: _Field, max_bytes: int = _MAX_VALUE_BYTES) -> bytes:
        size = field.length * _TYPE_BYTES.get(field.type, 0)
        if size <= len(field.inline):
            return field.inline[:size]
        return self.read(self._pointer.unpack(field.inline)[0], min(size, max_bytes))

    def numbers(self, field: _Field | None, most: int = _MAX_PIECES) -> list[int]:
        if not field or field.type not in _NUMBER_CODES:
            return []
        value = self.value(field, most * _TYPE_BYTES[field.type])
        return [number for [number] in struct.iter_unpack(self.order + _NUMBER_CODES[field.type], value)]

    def number(self, field: _Field | None, default: int = 0) -> int:
        return next(iter(self.numbers(field, 1)), default)

    def frames(self) -> Iterator[_Frame]:
        pointer, seen, tags = self._pointer.size, {0}, 0
        while (position := self._pointer.unpack(self.read(pointer, self._pointer.size))[0]) not in seen:
            seen.add(position)
            fields, following = self.fields(position)
            if (tags := tags + max(10, (following - position) // 12)) > _MAX_TAGS:
                raise TooLarge(f"The TIFF has more than the limit of {_MAX_TAGS:,} tags. Split it into parts.")
            pointer = following
            width, height, kind, old_kind = (
                self.number(fields.get(tag)) for tag in (_WIDTH, _HEIGHT, _KIND, _OLD_KIND)
            )
            kind |= {2: _REDUCED, 3: _ONE_OF_MANY}.get(old_kind, 0)
            yield _Frame(position, width, height, kind, _TILES in fields, self._label(fields.get(_PAGE_NAME)))

    def _label(self, field: _Field | None) -> str | None:
        try:
            text = self.value(field, 1000).partition(b"\0")[0] if field else b""
            return text.decode() or None
        except UnicodeDecodeError:
            return text.decode("latin-1")
        except EOFError:
            return None


class Tiff:
    """If the chain of pages breaks off, one more page stands for the rest, and fails."""

    def __init__(self, path: Path) -> None:
        self._path = path
        frames, is_broken = [], False
        with path.open("rb") as file:
            try:
                for frame in _File(file).frames():
                    frames.append(frame)
            except EOFError:
                is_broken = True
        self._pages = _pages_among(frames)
        self.labels = [page.label for page in self._pages] + [None] * is_broken

    def write(self, index: int, target: Path) -> tuple[Path, str | None]:
        if index == len(self._pages):
            raise BadPage("The TIFF is cut short or damaged here, so this page and any later ones cannot be found.")
        target = target.with_suffix(".tif")
        try:
            with self._path.open("rb") as source, target.open("wb") as output:
                _copy(_File(source), self._pages[index], output)
        except (EOFError, struct.error):
            target.unlink()
            raise BadPage("This page of the TIFF is cut short or damaged.") from None
        return target, None


def has_several_pages(path: Path) -> bool:
    """For a TIFF. Thumbnails, masks and the levels of a pyramid are no pages."""
    frames = []
    with path.open("rb") as file:
        try:
            # No page has this many smaller copies.
            for frame in islice(_File(file).frames(), 64):
                frames.append(frame)
        except EOFError:
            return bool(frames)
    return len(_pages_among(frames)) > 1


def _pages_among(frames: list[_Frame]) -> list[_Frame]:
    full = [frame for frame in frames if not frame.kind & (_REDUCED | _MASK)] or frames
    pairs = list(zip(full[1:], full, strict=False))
    if all(frame.is_smaller_copy_of(before) for frame, before in pairs):
        return full[:1]
    # Among several pages, a small one may be a slip of paper. Only a pyramid has tiles.
    return full[:1] + [frame for frame, before in pairs if not (frame.is_tiled and frame.is_smaller_copy_of(before))]


def _copy(source: _File, frame: _Frame, output: IO[bytes]) -> None:
    """Writes a classic TIFF in the source's byte order: the data, then the long values, then the directory."""
    fields = {tag: field for tag, field in source.fields(frame.position)[0].items() if tag in _COPIED}
    if not (frame.width and frame.height and fields.keys() & _SIZE_TAGS.keys()):
        raise EOFError
    output.write(bytes(8))
    numbers = {tag: source.numbers(field) for tag, field in fields.items() if field.type == _LONG8}
    numbers |= _copy_pieces(source, frame, fields, output)
    entries = []
    for tag in sorted(fields.keys() | numbers.keys()):
        if tag in numbers:
            kind, value = _LONG, struct.pack(f"{source.order}{len(numbers[tag])}I", *numbers[tag])
        elif not (value := source.value(fields[tag])):
            continue
        else:
            kind = fields[tag].type
        inline = value if len(value) <= 4 else struct.pack(f"{source.order}I", _append(output, value))
        entries.append(struct.pack(f"{source.order}HHI4s", tag, kind, len(value) // _TYPE_BYTES[kind], inline))
    directory = _append(output, struct.pack(f"{source.order}H", len(entries)) + b"".join(entries) + bytes(4))
    output.seek(0)
    output.write((b"II" if source.order == "<" else b"MM") + struct.pack(f"{source.order}HI", 42, directory))


def _copy_pieces(source: _File, frame: _Frame, fields: dict[int, _Field], output: IO[bytes]) -> dict[int, list[int]]:
    """Copies the strips or tiles, and returns the new values of the tags that locate them."""
    values: dict[int, list[int]] = {}
    # Blank tiles may share their data.
    copied: dict[tuple[int, int], int] = {}
    for tag in filter(fields.__contains__, [*_TABLE_BYTES, *_SIZE_TAGS]):
        if fields[tag].length > _MAX_PIECES:
            raise BadPage(f"This page has more than the limit of {_MAX_PIECES:,} strips or tiles.")
        starts = source.numbers(fields[tag])
        if tag in _TABLE_BYTES:
            sizes = [max(0, min(_TABLE_BYTES[tag], source.size - start)) for start in starts]
        else:
            sizes = values[_SIZE_TAGS[tag]] = _sizes(source, frame, fields, tag, starts)
        pieces = list(zip(starts, sizes, strict=True))
        if (total := sum(size for _, size in set(pieces))) > source.size:
            raise EOFError
        if total > MAX_PAGE_BYTES:
            raise BadPage(f"This page has {total >> 20:,} MB. The limit is {MAX_PAGE_BYTES >> 20:,} MB.")
        for start, size in pieces:
            if (start, size) not in copied:
                copied[start, size] = output.tell() if start else 0
                for done in range(0, size, _CHUNK_BYTES):
                    output.write(source.read(start + done, min(_CHUNK_BYTES, size - done)))
        values[tag] = [copied[piece] for piece in pieces]
    return values


def _sizes(source: _File, frame: _Frame, fields: dict[int, _Field], tag: int, starts: list[int]) -> list[int]:
    sizes = source.numbers(fields.get(_SIZE_TAGS[tag]))
    if len(starts) == 1 and tag != _TILES:
        # Some programs state a wrong size for a single strip, or none, so readers work it out.
        compression, samples, bits = (source.number(fields.get(one), 1) for one in (_COMPRESSION, _SAMPLES, _BITS))
        if compression == 1 and source.number(fields.get(_COLOURS)) != _YCBCR:
            return [-(-frame.width * samples * bits // 8) * frame.height]
        if not any(sizes):
            return [max(0, min(source.size - starts[0], frame.width * frame.height * samples * bits // 4 + 4096))]
    if not starts or len(sizes) < len(starts):
        raise EOFError
    return sizes[: len(starts)]


def _append(output: IO[bytes], value: bytes) -> int:
    """Returns the value's position, which must be even."""
    output.write(bytes(output.tell() % 2))
    position = output.tell()
    output.write(value)
    return position
