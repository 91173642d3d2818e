"""Detects a file's format from its content, converts input pictures, and validates outputs."""

import json
import mimetypes
import re
import struct
import threading
import zlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any

from lxml import etree
from PIL import Image

from diva_platform.errors import Invalid
from diva_platform.manifests.compatibility import PICTURE_FORMATS, accepts, format_of, formats_of
from diva_platform.manifests.model import Port

_SIGNATURES = {
    "jpg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "tif": rb"II[*+]\x00|MM\x00[*+]",
    "jp2": rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51",
    "bmp": rb"BM.{4}\x00{4}",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
    "pdf": rb"%PDF-",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
MAX_CONVERTED_PIXELS = 80_000_000
# Parsed, JSON can take 25 times its size. A larger file is left to the evaluator, whose memory is limited.
MAX_CHECKED_JSON_BYTES = 4 * 2**20
# The XML parser keeps every open element and every attribute of a tag, at up to 20 times their size.
MAX_CHECKED_XML_BYTES = 8 * 2**20
# Real PNG encoders write a chunk for every 8 kB or more, or at worst for every row.
MAX_PNG_CHUNKS = 250_000
_CHUNK_BYTES = 2**20
# A conversion holds the whole picture in memory, so only two threads may convert at once.
_CONVERTING = threading.Semaphore(2)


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
    # The files share one parser, because a parser holds its memory until garbage collection.
    xml_parser: etree.XMLParser = field(default_factory=_xml_parser)


def media_type(name: str) -> str:
    kind, packing = mimetypes.guess_type(f"file{PurePosixPath(name).suffix}")
    return kind if kind and not packing else "application/octet-stream"


def format_by_content(path: Path) -> str | None:
    """Returns the format that the first bytes show, or None for text and other files with no known signature."""
    with path.open("rb") as file:
        head = file.read(16)
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)


def safe_name(name: str, fallback: str) -> str:
    """Returns the last part of a path that a client sent, shortened to fit any file system."""
    path = PurePosixPath("".join(filter(str.isprintable, name)).replace("\\", "/"))
    stem = path.stem.encode()[:200].decode(errors="ignore")
    suffix = path.suffix.encode()[:20].decode(errors="ignore")
    return stem + suffix if stem.strip(".") else fallback


def check_input(port_name: str, port: Port, name: str, path: Path, scratch: Path) -> tuple[str, Path]:
    """Returns the input's final name and path. A picture in another format is converted into `scratch`."""
    name = safe_name(name, port.file or port_name)
    if accepts(port, "*"):
        return name, path
    wanted, actual = formats_of(port), format_by_content(path)
    stem = PurePosixPath(name).stem
    if actual in wanted:
        return name if format_of(name) == actual else f"{stem}.{actual}", path
    if actual in PICTURE_FORMATS and wanted[0] in PICTURE_FORMATS:
        return f"{stem}.{wanted[0]}", _convert(f"{port_name}: {name}", path, actual, scratch / f"converted.{wanted[0]}")
    # A format without a signature cannot be detected, so the program must check it. Office files are ZIPs.
    unsigned = [one for one in wanted if one not in _SIGNATURES]
    if unsigned and format_of(name) in unsigned and actual in (None, "zip"):
        return name, path
    if unsigned and actual is None and format_of(name) not in _SIGNATURES:
        return f"{stem}.{unsigned[0]}", path
    unknown = "not one" if path.stat().st_size else "empty"
    found = f"a {PICTURE_FORMATS.get(actual, actual.upper())} file" if actual else unknown
    raise Invalid(f"{port_name}: this input takes a {' or '.join(wanted)} file, and {name} is {found}.")


def check_output(port: Port, path: Path, budget: Budget | None = None) -> None:
    """Checks the file's structure without decoding pixels, which is left to the evaluator in its sandbox."""
    wanted, actual = format_of(port.file or ""), format_by_content(path)
    budget, size = budget or Budget(), path.stat().st_size
    try:
        if wanted in _SIGNATURES and actual != wanted:
            raise ValueError(f"it is a {actual} file" if actual else "it is empty" if not size else "it starts wrongly")
        with path.open("rb") as file:
            if wanted == "png" and budget.png_chunks > 0:
                _check_png(file, budget)
            elif wanted == "xml" and size <= min(budget.xml_bytes, MAX_CHECKED_XML_BYTES):
                budget.xml_bytes -= size
                # Some producers put a blank line before the declaration.
                etree.fromstring(file.read().removeprefix(b"\xef\xbb\xbf").lstrip(), budget.xml_parser)
            elif wanted == "json" and size <= min(budget.json_bytes, MAX_CHECKED_JSON_BYTES):
                budget.json_bytes -= size
                json.load(file)
    except (ValueError, RecursionError, etree.XMLSyntaxError) as error:
        raise Invalid(f"{port.file} is not a valid {wanted.upper()} file: {str(error)[:200]}.") from None


def _convert(label: str, path: Path, source_format: str, target: Path) -> Path:
    kind = PICTURE_FORMATS[source_format]
    try:
        with _CONVERTING, Image.open(path, formats=[kind]) as image:
            if image.width * image.height > MAX_CONVERTED_PIXELS:
                raise ValueError(f"it has more than {MAX_CONVERTED_PIXELS} pixels")
            # Smaller frames are thumbnails, or the levels of a pyramid.
            width, dpi = image.width, image.info.get("dpi")
            if getattr(image, "is_animated", False):
                image.seek(1)
                if image.width > 0.6 * width:
                    raise ValueError("it holds several pages")
                image.seek(0)
            if image.mode.startswith(("I", "F")):
                raise ValueError("it has more than 8 bits of grey")
            options: dict[str, Any] = {"quality": 95, "subsampling": 0} if target.suffix == ".jpg" else {}
            _opaque(image).save(target, **options, **{"dpi": dpi} if dpi else {})
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = str(error).replace(str(path), "").replace(str(target), "")
        raise Invalid(
            f"{label} is a {kind} file that cannot be converted: {cause}. Send it as {target.suffix}."
        ) from None
    return target


def _opaque(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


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
