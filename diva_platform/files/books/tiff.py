"""Lists a TIFF's pages, and copies one into a file of its own. No pixel is decoded, so none changes."""

import struct
from pathlib import Path
from typing import IO

from diva_evaluators.tiff_pages import (
    MAX_PIECES,
    MAX_TAGS,
    TILES,
    TYPE_BYTES,
    Field,
    Frame,
    TiffFile,
    TooManyTags,
    pages_among,
)
from diva_platform.errors import TooLarge
from diva_platform.files.books.pages import BadPage

MAX_PAGE_BYTES = 2**30
_CHUNK_BYTES = 2**20

# The numbers of TIFF 6.0, appendix A.
_BITS, _COMPRESSION, _COLOURS, _STRIPS, _SAMPLES, _YCBCR = 258, 259, 262, 273, 277, 6
# For each tag that points to data, the tag with its sizes.
_SIZE_TAGS = {513: 514, _STRIPS: 279, TILES: 325}
# Old-style JPEG points to its tables without stating their sizes. These are the largest.
_TABLE_BYTES = {519: 64, 520: 272, 521: 272}
# What describes the pixels, with the colour profile. The rest describes the whole file, or points into it.
_COPIED = {*range(256, 348), *range(512, 533), 34675} - {270, 288, 289, 297, 330}
_LONG, _LONG8 = 4, 16


class Tiff:
    """If the chain of pages breaks off, one more page stands for the rest, and fails."""

    def __init__(self, path: Path) -> None:
        self._path = path
        frames, is_broken = [], False
        with path.open("rb") as file:
            try:
                for frame in TiffFile(file).frames():
                    frames.append(frame)
            except EOFError:
                is_broken = True
            except TooManyTags:
                raise TooLarge(f"The TIFF has more than the limit of {MAX_TAGS:,} tags. Split it into parts.") from None
        self._pages = pages_among(frames)
        self.labels = [page.label for page in self._pages] + [None] * is_broken

    def write(self, index: int, target: Path) -> tuple[Path, str | None]:
        if index == len(self._pages):
            raise BadPage("The TIFF is cut short or damaged here, so this page and any later ones cannot be found.")
        target = target.with_suffix(".tif")
        try:
            with self._path.open("rb") as source, target.open("wb") as output:
                _copy(TiffFile(source), self._pages[index], output)
        except (EOFError, struct.error):
            target.unlink()
            raise BadPage("This page of the TIFF is cut short or damaged.") from None
        return target, None


def _copy(source: TiffFile, frame: Frame, output: IO[bytes]) -> None:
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
        entries.append(struct.pack(f"{source.order}HHI4s", tag, kind, len(value) // TYPE_BYTES[kind], inline))
    directory = _append(output, struct.pack(f"{source.order}H", len(entries)) + b"".join(entries) + bytes(4))
    output.seek(0)
    output.write((b"II" if source.order == "<" else b"MM") + struct.pack(f"{source.order}HI", 42, directory))


def _copy_pieces(source: TiffFile, frame: Frame, fields: dict[int, Field], output: IO[bytes]) -> dict[int, list[int]]:
    """Copies the strips or tiles, and returns the new values of the tags that locate them."""
    values: dict[int, list[int]] = {}
    # Blank tiles may share their data.
    copied: dict[tuple[int, int], int] = {}
    for tag in filter(fields.__contains__, [*_TABLE_BYTES, *_SIZE_TAGS]):
        if fields[tag].length > MAX_PIECES:
            raise BadPage(f"This page has more than the limit of {MAX_PIECES:,} strips or tiles.")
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


def _sizes(source: TiffFile, frame: Frame, fields: dict[int, Field], tag: int, starts: list[int]) -> list[int]:
    sizes = source.numbers(fields.get(_SIZE_TAGS[tag]))
    if len(starts) == 1 and tag != TILES:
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
