"""Finds the pages of a TIFF among its frames. No pixel is decoded."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from diva_evaluators.picture_formats import format_by_signature

MAX_TAGS = 2_000_000
MAX_PIECES = 250_000
_MAX_VALUE_BYTES = 8 * 2**20

# The numbers of TIFF 6.0, appendix A.
_KIND, _OLD_KIND, _WIDTH, _HEIGHT, _PAGE_NAME, TILES = 254, 255, 256, 257, 285, 324
_REDUCED, _ONE_OF_MANY, _MASK = 1, 2, 4
TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 16: 8}
_NUMBER_CODES = {1: "B", 3: "H", 4: "I", 8: "H", 9: "I", 16: "Q"}


class TooManyTags(Exception):
    """The frames together have more than `MAX_TAGS`."""


class Field(NamedTuple):
    type: int
    length: int
    # The value if it fits, or else its position.
    inline: bytes


@dataclass(frozen=True)
class Frame:
    position: int
    width: int
    height: int
    kind: int
    is_tiled: bool
    label: str | None

    def is_smaller_copy_of(self, other: "Frame") -> bool:
        """Some programs mark neither thumbnails nor a pyramid's levels. These have their page's shape."""
        has_shape = abs(self.width * other.height - self.height * other.width) <= other.width + other.height
        is_page = self.kind & _ONE_OF_MANY or self.label not in (None, other.label)
        return has_shape and not is_page and 0 < self.width <= 0.6 * other.width


class TiffFile:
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

    def fields(self, position: int) -> tuple[dict[int, Field], int]:
        """A directory's fields, and where its pointer to the next directory lies."""
        counter = struct.Struct(self.order + ("Q" if self._is_big else "H"))
        entry = struct.Struct(self.order + ("HHQ8s" if self._is_big else "HHI4s"))
        [count] = counter.unpack(self.read(position, counter.size))
        if not 0 < count < 2**16:
            raise EOFError
        entries = entry.iter_unpack(self.read(position + counter.size, count * entry.size))
        return {tag: Field(*rest) for tag, *rest in entries}, position + counter.size + count * entry.size

    def value(self, field: Field, max_bytes: int = _MAX_VALUE_BYTES) -> bytes:
        size = field.length * TYPE_BYTES.get(field.type, 0)
        if size <= len(field.inline):
            return field.inline[:size]
        return self.read(self._pointer.unpack(field.inline)[0], min(size, max_bytes))

    def numbers(self, field: Field | None, most: int = MAX_PIECES) -> list[int]:
        if not field or field.type not in _NUMBER_CODES:
            return []
        value = self.value(field, most * TYPE_BYTES[field.type])
        return [number for [number] in struct.iter_unpack(self.order + _NUMBER_CODES[field.type], value)]

    def number(self, field: Field | None, default: int = 0) -> int:
        return next(iter(self.numbers(field, 1)), default)

    def frames(self) -> Iterator[Frame]:
        pointer, seen, tags = self._pointer.size, {0}, 0
        while (position := self._pointer.unpack(self.read(pointer, self._pointer.size))[0]) not in seen:
            seen.add(position)
            fields, following = self.fields(position)
            if (tags := tags + max(10, (following - position) // 12)) > MAX_TAGS:
                raise TooManyTags
            pointer = following
            width, height, kind, old_kind = (
                self.number(fields.get(tag)) for tag in (_WIDTH, _HEIGHT, _KIND, _OLD_KIND)
            )
            kind |= {2: _REDUCED, 3: _ONE_OF_MANY}.get(old_kind, 0)
            yield Frame(position, width, height, kind, TILES in fields, self._label(fields.get(_PAGE_NAME)))

    def _label(self, field: Field | None) -> str | None:
        try:
            text = self.value(field, 1000).partition(b"\0")[0] if field else b""
            return text.decode() or None
        except UnicodeDecodeError:
            return text.decode("latin-1")
        except EOFError:
            return None


def has_several_pages(path: Path) -> bool:
    """False for any other file than a TIFF. Thumbnails, masks and the levels of a pyramid are no pages."""
    frames = []
    with path.open("rb") as file:
        if format_by_signature(file.read(4)) != "tif":
            return False
        try:
            # No page has this many smaller copies.
            for frame in islice(TiffFile(file).frames(), 64):
                frames.append(frame)
        except (EOFError, TooManyTags):
            return bool(frames)
    return len(pages_among(frames)) > 1


def pages_among(frames: list[Frame]) -> list[Frame]:
    full = [frame for frame in frames if not frame.kind & (_REDUCED | _MASK)] or frames
    pairs = list(zip(full[1:], full, strict=False))
    if all(frame.is_smaller_copy_of(before) for frame, before in pairs):
        return full[:1]
    # Among several pages, a small one may be a slip of paper. Only a pyramid has tiles.
    return full[:1] + [frame for frame, before in pairs if not (frame.is_tiled and frame.is_smaller_copy_of(before))]
