"""Saves error pictures, alone and over the page."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyvips

from diva_evaluators.images import Pixels, decoding, open_image

# The official tools lay a picture over the page with this opacity.
OPACITY = 0.57


def palette(colours: Iterable[str]) -> Pixels:
    """A row of red, green and blue for each "#rrggbb"."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def save(picture: Pixels, page: Path | None, prefix: str) -> list[Path]:
    """Saves the picture alone, and over the page if there is one, under the official tools' file names."""
    alone = save_png(picture, Path(f"{prefix}visualization.png"))
    return [alone, save_overlay(picture, page, Path(f"{prefix}overlap.png"))] if page else [alone]


def save_png(picture: Pixels, path: Path) -> Path:
    path.write_bytes(_as_image(picture).pngsave_buffer(compression=3))
    return path


def save_overlay(picture: Pixels, page: Path, path: Path) -> Path:
    """Saves the picture over the page, as RGBA in the picture's size, with their top left corners together."""
    height, width = picture.shape[:2]
    below = open_image(page).embed(0, 0, width, height)
    blended = (_as_image(picture) * OPACITY + below * (1 - OPACITY) + 0.5).cast("uchar")
    with decoding(page):
        # A photograph hardly compresses, so the fastest level is used.
        content = blended.bandjoin(255).pngsave_buffer(compression=1, filter="sub")
    path.write_bytes(content)
    return path


def _as_image(picture: Pixels) -> pyvips.Image:
    height, width, bands = picture.shape
    image = pyvips.Image.new_from_memory(np.ascontiguousarray(picture).data, width, height, bands, "uchar")
    return image.copy(interpretation="srgb" if bands > 2 else "b-w")
