"""Rewrites a picture without its orientation tag, in its own format, depth and palette."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyvips
from PIL import Image

from diva_evaluators import depths, images, orientation
from diva_evaluators.picture_formats import LOADERS
from diva_evaluators.tiff_pages import has_several_pages
from diva_platform.errors import Invalid
from diva_platform.files.conversion import CONVERTING
from diva_platform.files.formats import format_by_content, format_by_signature
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of

# The formats that can have the tag, as file names give them.
_NAMED = ("jpg", "jfif", "mpo", "png", "tif", "webp", "")
_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_VIPS: dict[str, tuple[str, dict[str, Any]]] = {
    "jpg": ("jpeg", {"Q": 95, "subsample_mode": "off"}),
    "png": ("png", {"bitdepth": 16}),
    "tif": ("tiff", {"compression": "lzw"}),
    "webp": ("webp", {"lossless": True, "exact": True, "effort": 0}),
}
# Exif and XMP lie in this kind of a JPEG's segments. They come before the tables and the frame.
_METADATA_SEGMENT, _LEADING_SEGMENTS = 0xE1, {*range(0xE0, 0xF0), 0xFE, 0xDB, 0xC4, 0xDD, 0xC0, 0xC1, 0xC2}
_MAX_SEGMENTS = 10_000
# The largest picture, in four channels of 16 bits. A TIFF may state thousands of channels.
_MAX_BITS = 64 * images.MAX_PIXELS


def may_have_tag(name: str) -> bool:
    return format_of(name) in _NAMED


def starts_upright(head: bytes) -> bool:
    """Whether these first bytes show that there is nothing to turn. A TIFF or WebP may have its tag at the end."""
    if (file_format := format_by_signature(head)) in ("jpg", "png"):
        with suppress(pyvips.Error):
            image = getattr(pyvips.Image, f"{LOADERS[file_format]}_buffer")(head, access="sequential")
            return orientation.tag_of(image) == orientation.UPRIGHT
    return False


def needs_turning(path: Path) -> bool:
    """A TIFF of several pages stays whole, and its program must heed each page's tag."""
    return orientation.orientation_of(path) != orientation.UPRIGHT and not has_several_pages(path)


def rewrite(name: str, path: Path, target: Path, *, keep_stored: bool = False) -> Path:
    """Writes what a viewer shows, or else the stored pixels. Only a JPEG that is turned is compressed anew."""
    file_format, tag = format_by_content(path) or "", orientation.orientation_of(path)
    if not (sizes := images.sizes_of(path)):
        raise _refusal(name, "it is damaged")
    if math.prod(sizes[0]) > images.MAX_PIXELS:
        raise _refusal(name, f"it has more than {images.MAX_PIXELS:,} pixels")
    try:
        with CONVERTING:
            if keep_stored and file_format == "jpg":
                target.write_bytes(_without_metadata(path.read_bytes()))
            elif file_format in ("png", "tif") and depths.bits(path, file_format) <= 8:
                _with_pillow(path, file_format, target, tag, keep_stored=keep_stored)
            else:
                _with_vips(name, path, file_format, target, orientation.UPRIGHT if keep_stored else tag)
    except (pyvips.Error, OSError, EOFError, ValueError, SyntaxError):
        raise _refusal(name, "it is damaged, or of a kind that cannot be decoded") from None
    return target


def _refusal(name: str, cause: str) -> Invalid:
    return Invalid(f"{name} cannot be turned upright, as its orientation tag asks: {cause}. Save it without that tag.")


def _with_vips(name: str, path: Path, file_format: str, target: Path, tag: int) -> None:
    kind, options = _VIPS[file_format]
    stored = getattr(pyvips.Image, f"{kind}load")(str(path), access="sequential", fail_on="error", revalidate=True)
    if stored.width * stored.height * stored.bands * depths.bits(path, file_format) > _MAX_BITS:
        raise _refusal(name, f"it is too large, with its {stored.bands} channels")
    image = orientation.turned(stored, tag)
    if tag >= orientation.FIRST_SIDEWAYS:
        image = image.copy(xres=stored.yres, yres=stored.xres)
    getattr(image, f"{kind}save")(str(target), keep="icc", **options)


def _with_pillow(path: Path, file_format: str, target: Path, tag: int, *, keep_stored: bool) -> None:
    """libvips would replace a palette's indices, which may be labels, by their colours."""
    with path.open("rb") as file, Image.open(file, formats=[PICTURE_FORMATS[file_format]]) as opened:
        image = opened.copy()
    # Pillow turns a TIFF as it decodes it, and no other format.
    if keep_stored == (file_format == "tif"):
        image = image.transpose(_TRANSPOSES[orientation.inverse(tag) if keep_stored else tag])
    options = {
        key: image.info[key] for key in ("icc_profile", "transparency", "dpi") if image.info.get(key) is not None
    }
    if "dpi" in options and tag >= orientation.FIRST_SIDEWAYS and not keep_stored:
        options["dpi"] = options["dpi"][::-1]
    if file_format == "tif":
        options["compression"] = "group4" if image.mode == "1" else "tiff_lzw"
    image.info = {}
    image.save(target, PICTURE_FORMATS[file_format], **options)


def _without_metadata(jpeg: bytes) -> bytes:
    kept, position = [jpeg[:2]], 2
    for _ in range(_MAX_SEGMENTS):
        if len(head := jpeg[position : position + 4]) < 4 or head[0] != 0xFF or head[1] not in _LEADING_SEGMENTS:
            break
        end = position + 2 + int.from_bytes(head[2:])
        kept.append(b"" if head[1] == _METADATA_SEGMENT else jpeg[position:end])
        position = end
    return b"".join([*kept, jpeg[position:]])
