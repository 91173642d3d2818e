"""Cuts large images into tiles at every zoom level. Each image is decoded once, into a pyramid that is kept on disk."""

import hashlib
import json
import os
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyvips

from diva_platform.errors import Invalid, NotFound, TooMany
from diva_platform.files import colours
from diva_platform.files.formats import MAX_CONVERTED_PIXELS, format_by_content

TILE_PIXELS = 512
MAX_SIDE = 30_000
# CMYK with alpha has five. A TIFF may claim thousands, which would multiply the limit on pixels.
MAX_BANDS = 5
MAX_KEPT_BYTES = 2 * 2**30
KEPT_SECONDS = 24 * 3600
# Naming the loader keeps a stranger's file away from libvips's readers of SVG and other rich formats.
LOADERS = {"jpg": "jpegload", "png": "pngload", "tif": "tiffload", "webp": "webpload", "gif": "gifload"}
_BRIGHT = 64
_MAX_WAITING = 16
# Only one image is decoded at a time, which limits the memory and the threads that page views can take.
_DECODING = threading.Lock()
_WAITING = threading.BoundedSemaphore(_MAX_WAITING)

# libvips's cache would keep decoded pages in memory, and deleted pyramids open.
pyvips.cache_set_max(0)


@dataclass(frozen=True)
class Layer:
    path: Path
    sha256: str
    # "errors" is recoloured by its legend. An "output" is coloured if it is a label image.
    kind: Literal["page", "errors", "output"]
    # Pairs of a colour and its meaning.
    legend: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Pyramid:
    """Level 0 is the full size, and each further level halves it."""

    path: Path
    width: int
    height: int
    levels: int
    legend: list[dict[str, str]]

    def tile(self, level: int, column: int, row: int) -> bytes:
        """Returns the tile as WebP. A tile at the edge is padded with transparent pixels."""
        image = pyvips.Image.tiffload(str(self.path), page=level) if level < self.levels else None
        left, top = column * TILE_PIXELS, row * TILE_PIXELS
        if image is None or left >= image.width or top >= image.height:
            raise NotFound("The image has no such tile.")
        part = image.crop(left, top, min(TILE_PIXELS, image.width - left), min(TILE_PIXELS, image.height - top))
        whole = (part if part.hasalpha() else part.addalpha()).embed(0, 0, TILE_PIXELS, TILE_PIXELS)
        return bytes(whole.webpsave_buffer(Q=80, effort=1, keep="none"))


def pyramid(folder: Path, layer: Layer) -> Pyramid:
    name = hashlib.sha256(json.dumps([layer.sha256, layer.kind, layer.legend]).encode()).hexdigest()
    path = folder / f"{name}.tif"
    if not path.exists():
        _build_under_lock(layer, path)
    # The modification time records the last use, which decides which pyramid is evicted first.
    os.utime(path)
    image = pyvips.Image.tiffload(str(path))
    legend = json.loads(image.get("image-description"))
    return Pyramid(path, image.width, image.height, image.get_n_pages(), legend)


def _build_under_lock(layer: Layer, path: Path) -> None:
    if not _WAITING.acquire(blocking=False):
        raise TooMany("Many images are being prepared. Try again in a moment.")
    try:
        with _DECODING:
            if not path.exists():
                path.parent.mkdir(exist_ok=True)
                _evict_old_pyramids(path.parent)
                _build(layer, path)
    except pyvips.Error:
        raise Invalid("This image is damaged, and cannot be shown.") from None
    finally:
        _WAITING.release()


def _build(layer: Layer, path: Path) -> None:
    image = _open(layer.path)
    legend: list[dict[str, str]] = []
    if layer.kind == "errors":
        image, legend = _recoloured(image, dict(layer.legend))
    elif layer.kind == "output":
        image, legend = _labels(layer.path) or (image, legend)
    image = image.copy()
    image.set_type(pyvips.GValue.gstr_type, "image-description", json.dumps(legend))
    packing: dict[str, Any] = {"compression": "jpeg", "Q": 88}
    if image.hasalpha():
        packing = {"compression": "deflate", "level": 1, "predictor": "none"}
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        # libvips does not read back a small image from larger tiles than these.
        size = {"tile_width": 128, "tile_height": 128}
        image.tiffsave(str(draft), tile=True, pyramid=True, depth="onetile", keep="other", **size, **packing)
        draft.replace(path)


def _open(path: Path) -> pyvips.Image:
    """Open the image as three 8-bit bands, which can be read only once, from top to bottom."""
    if not (loader := LOADERS.get(format_by_content(path) or "")):
        raise Invalid(f"Only images in these formats can be shown: {', '.join(LOADERS)}.")
    # This second guard affects the whole process. Set on import, it could also affect an evaluator.
    pyvips.block_untrusted_set(True)
    image = getattr(pyvips.Image, loader)(str(path), access="sequential")
    if image.width * image.height > MAX_CONVERTED_PIXELS or max(image.width, image.height) > MAX_SIDE:
        raise Invalid(
            f"This image of {image.width} × {image.height} pixels is too large to show. "
            f"The limits are {MAX_CONVERTED_PIXELS // 10**6} megapixels, and {MAX_SIDE} pixels on a side."
        )
    if image.bands > MAX_BANDS:
        raise Invalid(f"This image has {image.bands} channels, and only up to {MAX_BANDS} can be shown.")
    return image.colourspace("srgb")[:3]


def _recoloured(image: pyvips.Image, legend: dict[str, str]) -> tuple[pyvips.Image, list[dict[str, str]]]:
    # Each pixel is looked up by the top five bits of its channels. Colours that are not in the legend stay.
    table = np.full((32, 32, 32, 4), 255, np.uint8)
    table[..., :3] = np.moveaxis(np.indices((32, 32, 32)), 0, -1) * 255 // 31
    shown = colours.replacements_for(legend)
    for colour, replacement in shown.items():
        table[tuple(channel >> 3 for channel in colours.channels(colour))] = _rgba(replacement)
    index = (image >> 3).recomb([[1024, 32, 1]]).cast("ushort")
    entries = [{"colour": new, "meaning": meaning} for old, meaning in legend.items() if (new := shown[old])]
    return _looked_up(index, table), entries


def _labels(path: Path) -> tuple[pyvips.Image, list[dict[str, str]]] | None:
    """Returns a label image in visible colours, its commonest label transparent, or None for any other image."""
    _, green, blue = _open(path).hist_find().numpy().reshape(-1, 3).T
    # Red is left out, because DIVA-HisDB marks boundary pixels with it.
    if green[_BRIGHT:].any() or blue[_BRIGHT:].any() or not blue[1:].any():
        return None
    shown = {label: colours.of_label(label) for label in np.flatnonzero(blue).tolist() if label != blue.argmax()}
    table = np.array([_rgba(shown.get(label)) for label in range(256)], np.uint8)
    entries = [{"colour": colour, "meaning": f"Label {label}"} for label, colour in shown.items()]
    return _looked_up(_open(path)[2], table), entries


def _looked_up(index: pyvips.Image, table: Any) -> pyvips.Image:
    return index.maplut(pyvips.Image.new_from_array(table.reshape(1, -1, 4))).copy(interpretation="srgb")


def _rgba(colour: str | None) -> list[int]:
    return [*colours.channels(colour), 255] if colour else [0, 0, 0, 0]


def _evict_old_pyramids(folder: Path) -> None:
    kept = 0
    # Another web process may be clearing the same folder.
    with suppress(FileNotFoundError):
        for path in sorted(folder.glob("*.tif"), key=lambda path: -path.stat().st_mtime):
            status = path.stat()
            kept += status.st_size
            if kept > MAX_KEPT_BYTES or status.st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()
