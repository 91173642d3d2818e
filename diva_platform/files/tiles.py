"""Cuts large images into tiles at every zoom level. Each image is decoded once, into a pyramid that is kept on disk.

The coloured copies of label images are kept in the same folder.
"""

import hashlib
import json
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyvips

from diva_evaluators import images, orientation
from diva_evaluators.errors import BadFile
from diva_evaluators.picture_formats import LOADERS
from diva_evaluators.tiff_pages import has_several_pages
from diva_platform.errors import Invalid, NotFound, TooMany
from diva_platform.files import colours, labels, zipped_pages
from diva_platform.files.formats import MAX_CONVERTED_PIXELS, format_by_content

TILE_PIXELS = 512
MAX_SIDE = 30_000
# CMYK with alpha has five. A TIFF may claim thousands, which would multiply the limit on pixels.
MAX_BANDS = 5
MAX_KEPT_BYTES = 2 * 2**30
KEPT_SECONDS = 24 * 3600
# Pillow reads the last two, as it does to convert them.
FORMATS = (*LOADERS, "jp2", "bmp")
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
    # Pairs of a label and its name. An output that has them is a label image, however it looks.
    classes: tuple[tuple[int, str], ...] = ()
    # Set for a page that lies in the ZIP at `path`.
    member: str | None = None
    # Set for the files of a dataset whose orientation tags are ignored, and for what is made from them.
    as_stored: bool = False


@dataclass(frozen=True)
class Pyramid:
    """Level 0 is the full size, and each further level halves it."""

    path: Path
    width: int
    height: int
    levels: int
    legend: list[dict[str, str]]
    has_more_pages: bool = False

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
    path = _kept(folder, layer, ".tif", _save_pyramid)
    image = pyvips.Image.tiffload(str(path))
    return Pyramid(path, image.width, image.height, image.get_n_pages(), **json.loads(image.get("image-description")))


@lru_cache(maxsize=1024)
def is_label_image(layer: Layer) -> bool:
    if layer.classes:
        return True
    with _decoding():
        return _label_legend(layer) is not None


def coloured_copy(folder: Path, layer: Layer) -> Path:
    """Returns a PNG file with the labels in the viewer's colours, on white."""
    if not is_label_image(layer):
        raise NotFound("This output is not a label image, so it has no coloured copy.")
    return _kept(folder, layer, ".png", _save_coloured)


def _kept(folder: Path, layer: Layer, suffix: str, save: Callable[[Layer, Path], None]) -> Path:
    key = json.dumps([layer.sha256, layer.member, layer.kind, layer.legend, layer.classes, layer.as_stored])
    name = hashlib.sha256(key.encode()).hexdigest()
    path = folder / f"{name}{suffix}"
    if not path.exists():
        with _decoding():
            if not path.exists():
                folder.mkdir(exist_ok=True)
                _evict_old_files(folder)
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    save(layer, draft := Path(scratch, path.name))
                    draft.replace(path)
    # The modification time records the last use, which decides which file is evicted first.
    os.utime(path)
    return path


@contextmanager
def _decoding() -> Iterator[None]:
    if not _WAITING.acquire(blocking=False):
        raise TooMany("Many images are being prepared. Try again in a moment.")
    try:
        with _DECODING:
            yield
    except BadFile as error:
        raise Invalid(f"This image cannot be shown. {error.cause}") from None
    except (pyvips.Error, EOFError):
        raise Invalid("This image is damaged, and cannot be shown.") from None
    finally:
        _WAITING.release()


def _save_pyramid(layer: Layer, path: Path) -> None:
    source = zipped_pages.unpack(layer.path, layer.member, path.with_name("page")) if layer.member else layer.path
    image = _shown(layer, source)
    legend: list[dict[str, str]] = []
    if layer.kind == "errors":
        image, legend = _recoloured(image, dict(layer.legend))
    elif layer.kind == "output" and (by_label := _label_legend(layer)) is not None:
        image, legend = _coloured_labels(image, by_label), list(by_label.values())
    image, about = image.copy(), {"legend": legend, "has_more_pages": has_several_pages(source)}
    image.set_type(pyvips.GValue.gstr_type, "image-description", json.dumps(about))
    packing: dict[str, Any] = {"compression": "jpeg", "Q": 88}
    if image.hasalpha():
        packing = {"compression": "deflate", "level": 1, "predictor": "none"}
    # libvips does not read back a small image from larger tiles than these.
    size = {"tile_width": 128, "tile_height": 128}
    image.tiffsave(str(path), tile=True, pyramid=True, depth="onetile", keep="other", **size, **packing)


def _save_coloured(layer: Layer, path: Path) -> None:
    image = _coloured_labels(_shown(layer, layer.path), _label_legend(layer) or {})
    image.flatten(background=255).pngsave(str(path), compression=3, keep="none")


def _shown(layer: Layer, path: Path) -> pyvips.Image:
    image = _open(path, is_page=layer.kind == "page")
    return orientation.turned(image, orientation.UPRIGHT if layer.as_stored else orientation.orientation_of(path))


def _open(path: Path, *, is_page: bool = False) -> pyvips.Image:
    """Open the image as three 8-bit bands, which can be read only once, from top to bottom."""
    if (file_format := format_by_content(path) or "") not in FORMATS:
        raise Invalid(f"Only images in these formats can be shown: {', '.join(FORMATS)}.")
    # This second guard affects the whole process. Set on import, it could also affect an evaluator.
    pyvips.block_untrusted_set(True)
    loader = LOADERS.get(file_format)
    image = getattr(pyvips.Image, loader)(str(path), access="sequential") if loader else _in_8_bits(path, file_format)
    if image.width * image.height > MAX_CONVERTED_PIXELS or max(image.width, image.height) > MAX_SIDE:
        raise Invalid(
            f"This image of {image.width} × {image.height} pixels is too large to show. "
            f"The limits are {MAX_CONVERTED_PIXELS // 10**6} megapixels, and {MAX_SIDE} pixels on a side."
        )
    if image.bands > MAX_BANDS:
        raise Invalid(f"This image has {image.bands} channels, and only up to {MAX_BANDS} can be shown.")
    if is_page and image.format != "uchar":
        image = _in_8_bits(path, file_format)
    return image.colourspace("srgb")[:3]


def _in_8_bits(path: Path, file_format: str) -> pyvips.Image:
    with images.decoding(path):
        return images.open_stored(path, file_format, MAX_CONVERTED_PIXELS)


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


def _label_legend(layer: Layer) -> dict[int, dict[str, str]] | None:
    """Returns None unless it is a label image. A pixel's label is its blue value."""
    _, green, blue = _open(layer.path).hist_find().numpy().reshape(-1, 3).T
    # Red is left out, because DIVA-HisDB marks boundary pixels with it.
    if not layer.classes and (green[_BRIGHT:].any() or blue[_BRIGHT:].any() or not blue[1:].any()):
        return None
    return labels.legend(blue.tolist(), dict(layer.classes))


def _coloured_labels(image: pyvips.Image, legend: dict[int, dict[str, str]]) -> pyvips.Image:
    """A label that is not in the legend becomes transparent."""
    table = np.array([_rgba(legend.get(label, {}).get("colour")) for label in range(256)], np.uint8)
    return _looked_up(image[2], table)


def _looked_up(index: pyvips.Image, table: Any) -> pyvips.Image:
    return index.maplut(pyvips.Image.new_from_array(table.reshape(1, -1, 4))).copy(interpretation="srgb")


def _rgba(colour: str | None) -> list[int]:
    return [*colours.channels(colour), 255] if colour else [0, 0, 0, 0]


def _evict_old_files(folder: Path) -> None:
    kept = 0
    # Another web process may be clearing the same folder.
    with suppress(FileNotFoundError):
        for path in sorted([*folder.glob("*.tif"), *folder.glob("*.png")], key=lambda path: -path.stat().st_mtime):
            status = path.stat()
            kept += status.st_size
            if kept > MAX_KEPT_BYTES or status.st_mtime < time.time() - KEPT_SECONDS:
                path.unlink()
