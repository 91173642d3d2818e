"""Label images, whose values are all but black, in colours that can be seen."""

import itertools
from pathlib import Path

import numpy as np
from PIL import Image

# White for the commonest label, then Okabe and Ito's colours, which stay apart under colour blindness.
_BACKGROUND = (255, 255, 255)
_COLOURS = [(0, 114, 178), (230, 159, 0), (204, 121, 167), (0, 158, 115), (86, 180, 233), (213, 94, 0), (240, 228, 66)]
_MAX_LABELS = 256
_MAX_PIXELS = 80_000_000
_BRIGHT = 64


def preview(path: Path) -> Image.Image | None:
    """None for a file that is no label image: not a PNG, a photograph, or bright enough as it is."""
    try:
        with Image.open(path, formats=["PNG"]) as opened:
            if opened.width * opened.height > _MAX_PIXELS:
                return None
            image = opened.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        return None
    counted = image.getcolors(_MAX_LABELS)
    pixels = np.asarray(image)
    # Red is left out, because DIVA-HisDB marks boundary pixels with it.
    if counted is None or pixels[..., 1:].max() >= _BRIGHT:
        return None
    labels = pixels[..., 2] if pixels[..., 2].any() else pixels.max(axis=2)
    indexed = Image.fromarray(labels)
    counts = indexed.histogram()
    palette = dict(zip(_by_meaning(), itertools.cycle(_COLOURS))) | {counts.index(max(counts)): _BACKGROUND}
    indexed.putpalette([channel for label in range(_MAX_LABELS) for channel in palette[label]])
    return indexed


def _by_meaning() -> list[int]:
    """A label keeps its colour from page to page. Single bits and small numbers, the usual labels, all differ."""
    usual = [8, 2, 4, 3, 1, 0, 5]
    return usual + [label for label in range(_MAX_LABELS) if label not in usual]
