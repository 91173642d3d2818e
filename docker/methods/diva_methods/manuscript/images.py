"""Reads scans, and writes label images."""

from enum import IntFlag
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Raster = NDArray[Any]


class Label(IntFlag):
    """The bits of a label image's blue channel. A pixel may have several."""

    BACKGROUND = 1
    COMMENT = 2
    DECORATION = 4
    MAIN_TEXT = 8


def read_image(path: Path) -> Raster:
    """Blue, green and red, also of a grey file."""
    # The platform has turned the page upright. A tag is left only in an older dataset, whose scores ignore it.
    image = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if image is None:
        raise SystemExit(f"{path} cannot be read as an image. Give a JPEG, PNG or TIFF file.")
    return image


def write_labels(labels: Raster, path: Path) -> None:
    image = np.zeros((*labels.shape, 3), np.uint8)
    image[..., 0] = labels
    path.write_bytes(cv2.imencode(".png", image)[1].tobytes())
