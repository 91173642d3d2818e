"""The label images. Each bit of the blue value is a class, and red from 128 marks the truth's boundary pixels."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyvips
from numpy.typing import NDArray

from diva_evaluators.errors import BadFile
from diva_evaluators.images import Pixels, open_labels, strips

BACKGROUND = 1
_RED, _BLUE, _ALPHA = 0, 2, 3
_CHUNK_PIXELS = 2**19


@dataclass(frozen=True)
class Labels:
    blue: Pixels
    # Empty for a prediction.
    boundary: NDArray[np.bool_]
    is_transparent: bool


@dataclass(frozen=True)
class Tally:
    """How many pixels have each combination that occurs. Every figure follows from these."""

    boundary: NDArray[np.bool_]
    true: NDArray[np.int64]
    predicted: NDArray[np.int64]
    pixels: NDArray[np.int64]


def read_labels(path: Path, *, with_boundary: bool = False) -> Labels:
    return _decode(open_labels(path), path, with_boundary=with_boundary)


def read_pair(truth: Path, prediction: Path) -> tuple[Labels, Labels]:
    """The prediction is at least as large as the truth."""
    true, predicted = open_labels(truth), open_labels(prediction)
    if predicted.width < true.width or predicted.height < true.height:
        sizes = f"It is {predicted.width}×{predicted.height} pixels, and the page is {true.width}×{true.height}"
        raise BadFile(prediction, f"{sizes}. Write the labels in the page's size.")
    with ThreadPoolExecutor(1) as beside:
        decoded = beside.submit(_decode, predicted, prediction, with_boundary=False)
        return _decode(true, truth, with_boundary=True), decoded.result()


def tally(truth: Labels, prediction: Labels) -> Tally:
    """A larger prediction counts with its top left part."""
    height, width = truth.blue.shape
    counts = np.zeros(2**17, np.int64)
    step = _CHUNK_PIXELS // width
    for top in range(0, height, step):
        planes = (truth.boundary, truth.blue, prediction.blue[:height, :width])
        flag, true, predicted = (plane[top : top + step].ravel() for plane in planes)
        # Labels come in long runs, and finding those is many times faster than counting pixel by pixel.
        changes = (flag[1:] != flag[:-1]) | (true[1:] != true[:-1]) | (predicted[1:] != predicted[:-1])
        ends = np.append(np.flatnonzero(changes), len(changes))
        keys = flag[ends].astype(np.int64) << 16 | true[ends].astype(np.int64) << 8 | predicted[ends]
        np.add.at(counts, keys, np.diff(ends, prepend=-1))
    found = np.flatnonzero(counts)
    return Tally(found >> 16 == 1, found >> 8 & 255, found & 255, counts[found])


def _decode(image: pyvips.Image, path: Path, *, with_boundary: bool) -> Labels:
    blue = np.empty((image.height, image.width), np.uint8)
    boundary = np.empty(blue.shape if with_boundary else (0, 0), bool)
    is_transparent = False
    for rows, strip in strips(image, path):
        bands = strip.shape[2]
        if bands > _ALPHA and strip[..., _ALPHA].min() < 255:
            is_transparent = True
            # The official tool blends on black.
            strip = ((strip * strip[..., _ALPHA:].astype(np.uint16) + 127) // 255).astype(np.uint8)
        blue[rows] = strip[..., _BLUE if bands > 1 else 0]
        if with_boundary:
            # Comparing a copy is faster than comparing every third byte in place.
            np.greater_equal(strip[..., _RED].copy(), 128, out=boundary[rows])
    return Labels(blue, boundary, is_transparent)
