"""Labels every pixel of a page as background. Replace `label` with your own method."""

import struct
import sys
import zlib
from pathlib import Path

# A pixel's blue channel holds its classes, which may be added up.
BACKGROUND, COMMENT, DECORATION, MAIN_TEXT = 1, 2, 4, 8


def label(image: Path) -> list[bytes]:
    """For each row of the page, the class of each pixel."""
    width, height = jpeg_size(image.read_bytes())
    return [bytes([BACKGROUND]) * width] * height


# These two spare this starter any dependency. With Pillow installed, Image.open and Image.save do the same.
def jpeg_size(data: bytes) -> tuple[int, int]:
    at = 2
    while data[at + 1] not in (0xC0, 0xC1, 0xC2):
        at += 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    height, width = struct.unpack_from(">HH", data, at + 5)
    return width, height


def blue_png(rows: list[bytes]) -> bytes:
    def chunk(kind: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    lines = [bytearray(1 + 3 * len(row)) for row in rows]
    for line, row in zip(lines, rows, strict=True):
        line[3::3] = row
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"".join(lines))) + chunk(b"IEND", b"")


image, layout = map(Path, sys.argv[1:])
layout.write_bytes(blue_png(label(image)))
