"""Tells a picture's format from its first bytes."""

import re

_SIGNATURES = {
    "jpg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "tif": rb"II[*+]\x00|MM\x00[*+]",
    "jp2": rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51",
    "bmp": rb"BM.{4}\x00{4}",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
    "pnm": rb"P[1-6]\s",
    "avif": rb".{4}ftypavi[fs]",
    "heic": rb".{4}ftyp(he[iv][cxms]|m[is]f1)",
    "pdf": rb"%PDF-",
    "jxl": rb"\xff\x0a|\x00\x00\x00\x0cJXL ",
    "djvu": rb"AT&TFORM",
    "psd": rb"8BPS",
    "eps": rb"%!PS",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "xml": rb"(\xef\xbb\xbf)?\s*<[?!a-zA-Z]",
    "lfs": rb"version https://",
}
# The formats that the evaluators and the truth tools read.
PILLOW_NAMES = {
    "jpg": "JPEG",
    "png": "PNG",
    "tif": "TIFF",
    "jp2": "JPEG2000",
    "bmp": "BMP",
    "gif": "GIF",
    "webp": "WEBP",
    "pnm": "PPM",
    "avif": "AVIF",
}
# Naming the loader keeps a stranger's file away from libvips's other readers.
LOADERS = {"jpg": "jpegload", "png": "pngload", "tif": "tiffload", "webp": "webpload", "gif": "gifload"}
_NAMES = {
    "jpg": "a JPEG",
    "tif": "a TIFF",
    "jp2": "a JPEG 2000",
    "webp": "a WebP",
    "avif": "an AVIF",
    "jxl": "a JPEG XL",
    "djvu": "a DjVu",
    "psd": "a Photoshop",
    "eps": "a PostScript",
    "xml": "an XML, SVG or HTML",
    "lfs": "a Git LFS pointer",
}
HEAD_BYTES = 16


def format_by_signature(head: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)


def described(file_format: str) -> str:
    """Such as "a JPEG 2000 file"."""
    return f"{_NAMES.get(file_format, f'a {file_format.upper()}')} file"
