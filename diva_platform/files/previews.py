"""Shows label images, whose pixel values are nearly black, in visible colours."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from diva_platform.files import colours

_MAX_LABELS = 256
_MAX_PIXELS = 80_000_000
_BRIGHT = 64


def preview(path: Path) -> Image.Image | None:
    """Returns None unless the file is a PNG label image. Photographs and bright images need no preview."""
    try:
        with Image.open(path, formats=["PNG"]) as opened:
            if opened.width * opened.height > _MAX_PIXELS:
                return None
            image = ImageOps.exif_transpose(opened).convert("RGB")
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
    palette = [colours.of_label(label) for label in range(_MAX_LABELS)]
    # The commonest label is the background.
    palette[counts.index(max(counts))] = "#ffffff"
    indexed.putpalette(b"".join(map(colours.channels, palette)))
    return indexed
