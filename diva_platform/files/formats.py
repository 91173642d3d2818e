"""Detects a file's format from its content, cleans its name, and validates pictures and outputs."""

import json
import mimetypes
import re
import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from lxml import etree
from PIL import Image

from diva_evaluators import picture_formats, picture_structure
from diva_platform.errors import Invalid
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of
from diva_platform.manifests.model import Port

# The formats that the platform tells by their first bytes.
SIGNATURES = (*PICTURE_FORMATS, "pdf", "zip")
MAX_CONVERTED_PIXELS = 80_000_000
# Parsed, JSON can take 25 times its size. A larger file is left to the evaluator, whose memory is limited.
MAX_CHECKED_JSON_BYTES = 4 * 2**20
# The XML parser keeps every open element and every attribute of a tag, at up to 20 times their size.
MAX_CHECKED_XML_BYTES = 8 * 2**20
# Real PNG encoders write a chunk for every 8 kB or more, or at worst for every row.
MAX_PNG_CHUNKS = 250_000
_CHUNK_BYTES = 2**20
MAX_NAME_CHARACTERS = 255
# Control characters, those that turn the text's direction, halves of characters, and two that XML cannot hold.
_UNSAFE_IN_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class _Discard:
    def close(self) -> None:
        pass


def _xml_parser() -> etree.XMLParser:
    return etree.XMLParser(target=_Discard(), resolve_entities=False, no_network=True, huge_tree=True)  # type: ignore[arg-type]


@dataclass
class Budget:
    """How much of one upload may still be checked. Later files are left to the evaluator, whose time is limited."""

    json_bytes: int = 16 * 2**20
    xml_bytes: int = 64 * 2**20
    png_chunks: int = 1_000_000
    # A step is 4 kB of a JPEG, or one chunk or tag of another picture.
    picture_steps: int = 250_000
    # The files share one parser, because a parser holds its memory until garbage collection.
    xml_parser: etree.XMLParser = field(default_factory=_xml_parser)


def media_type(name: str) -> str:
    kind, packing = mimetypes.guess_type(f"file{PurePosixPath(name).suffix}")
    return kind if kind and not packing else "application/octet-stream"


def format_by_content(path: Path) -> str | None:
    """Returns the format that the first bytes show, or None for text and other files with no known signature."""
    with path.open("rb") as file:
        return format_by_signature(file.read(16))


def format_by_signature(head: bytes) -> str | None:
    return found if (found := picture_formats.format_by_signature(head)) in SIGNATURES else None


def picture_size(path: Path) -> tuple[int, int] | None:
    """Returns the width and height from the header, or None if that cannot be read."""
    if not (reader := PICTURE_FORMATS.get(format_by_content(path) or "")):
        return None
    try:
        with Image.open(path, formats=[reader]) as image:
            return image.size
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def check_pixel_count(width: int, height: int) -> None:
    """Raises ValueError if a picture is too large to be decoded in the server."""
    if width * height > MAX_CONVERTED_PIXELS:
        raise ValueError(f"it has more than {MAX_CONVERTED_PIXELS} pixels")


def safe_name(name: str, fallback: str) -> str:
    """Returns the last part of a path that a client sent, shortened to fit any file system."""
    path = PurePosixPath("".join(filter(str.isprintable, name)).replace("\\", "/"))
    stem = path.stem.encode()[:200].decode(errors="ignore")
    suffix = path.suffix.encode()[:20].decode(errors="ignore")
    return stem + suffix if stem.strip(".") else fallback


def sent_name(name: str) -> str:
    """Returns the file's name as its sender has it, which may hold what `safe_name` drops, such as a narrow space."""
    return _UNSAFE_IN_TEXT.sub("", name).replace("\\", "/").rpartition("/")[2][:MAX_NAME_CHARACTERS]


def picture_fault(path: Path, budget: Budget, *, labels: bool = False) -> str | None:
    """Says why a picture is of no use: it is cut short, or it holds `labels` and is lossy. No pixel is decoded."""
    actual = format_by_content(path)
    try:
        budget.picture_steps -= picture_structure.steps_to_end(path, actual, budget.picture_steps)
        lossy = labels and picture_structure.lossy_kind(path, actual)
    except EOFError:
        return f"it is cut short or damaged, as its {path.stat().st_size:,} bytes end before the picture does"
    return f"it is a {lossy} file, whose compression alters labels. Save the original labels as PNG" if lossy else None


def check_output(port: Port, path: Path, budget: Budget | None = None) -> None:
    """Checks the file's structure without decoding pixels, which is left to the evaluator in its sandbox."""
    wanted, actual = format_of(port.file or ""), format_by_content(path)
    budget, size = budget or Budget(), path.stat().st_size
    # These two formats have a lossy form and a lossless one.
    is_exact = bool(port.classes) and wanted in ("tif", "webp")
    try:
        if wanted in SIGNATURES and actual != wanted:
            raise ValueError(f"it is a {actual} file" if actual else "it is empty" if not size else "it starts wrongly")
        with path.open("rb") as file:
            if wanted == "png" and budget.png_chunks > 0:
                _check_png(file, budget)
            elif wanted in ("jpg", "jp2", "tif", "webp") and (fault := picture_fault(path, budget, labels=is_exact)):
                raise ValueError(fault)
            elif wanted == "xml" and size <= min(budget.xml_bytes, MAX_CHECKED_XML_BYTES):
                budget.xml_bytes -= size
                # Some producers put a blank line before the declaration.
                etree.fromstring(file.read().removeprefix(b"\xef\xbb\xbf").lstrip(), budget.xml_parser)
            elif wanted == "json" and size <= min(budget.json_bytes, MAX_CHECKED_JSON_BYTES):
                budget.json_bytes -= size
                json.load(file)
    except (ValueError, RecursionError, etree.XMLSyntaxError) as error:
        raise Invalid(f"{port.file} is not a valid {wanted.upper()} file: {str(error)[:200]}.") from None


def _check_png(file: IO[bytes], budget: Budget) -> None:
    file.seek(8)
    seen, chunks = set(), 0
    while b"IEND" not in seen:
        if (chunks := chunks + 1) > MAX_PNG_CHUNKS:
            raise ValueError(f"it has more than the limit of {MAX_PNG_CHUNKS} chunks")
        budget.png_chunks -= 1
        if len(header := file.read(8)) < 8:
            raise ValueError("it is cut short")
        length, kind = struct.unpack(">I4s", header)
        checksum = zlib.crc32(kind)
        while length and (data := file.read(min(length, _CHUNK_BYTES))):
            checksum, length = zlib.crc32(data, checksum), length - len(data)
        if file.read(4) != struct.pack(">I", checksum):
            raise ValueError("it is cut short or damaged")
        seen |= {kind} & {b"IHDR", b"IDAT", b"IEND"}
    if len(seen) < 3:
        raise ValueError("it holds no picture")
