"""The label images. Each bit of the blue value is a class, and red from 128 marks the truth's boundary pixels."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyvips
from numpy.typing import NDArray

from diva_evaluators.errors import BadFile
from diva_evaluators.images import Pixels, open_labels, strips

BACKGROUND = 1
_RED, _BLUE, _ALPHA = 0, 2, 3


class Runs(NamedTuple):
    """A strip of rows. Labels come in long runs, and finding those is many times faster than going pixel by pixel."""

    # The position of each run's last pixel, in reading order.
    ends: NDArray[np.int32]
    # The blue value, plus 256 on a boundary pixel of the truth.
    values: NDArray[np.uint16]


@dataclass(frozen=True)
class Labels:
    path: Path
    # The file's width and height. A larger prediction's strips hold only its top left part.
    size: tuple[int, int]
    strips: list[Runs]
    is_transparent: bool


@dataclass(frozen=True)
class Tally:
    """How many pixels have each combination that occurs. Every figure follows from these."""

    boundary: NDArray[np.bool_]
    true: NDArray[np.int64]
    predicted: NDArray[np.int64]
    pixels: NDArray[np.int64]


def check_labels(path: Path) -> None:
    for _ in strips(open_labels(path), path):
        pass


def check_covers(path: Path, predicted: pyvips.Image, width: int, height: int) -> None:
    if predicted.width < width or predicted.height < height:
        sizes = f"It is {predicted.width}×{predicted.height} pixels, and the page is {width}×{height}"
        is_crosswise = (predicted.height, predicted.width) == (width, height)
        hint = " Width and height are exchanged: a picture counts as a viewer shows it, by its EXIF orientation."
        raise BadFile(path, f"{sizes}. Write the labels in the page's size.{hint if is_crosswise else ''}")


def read_truth(path: Path) -> Labels:
    image = open_labels(path)
    return _decode(image, path, image, with_boundary=True)


def read_pair(truth: Path, prediction: Path) -> tuple[Labels, Labels]:
    """The prediction is at least as large as the truth."""
    true, predicted = open_labels(truth), open_labels(prediction)
    check_covers(prediction, predicted, true.width, true.height)
    with ThreadPoolExecutor(1) as beside:
        decoded = beside.submit(_decode, predicted, prediction, true, with_boundary=False)
        return _decode(true, truth, true, with_boundary=True), decoded.result()


def combined_runs(truth: Labels, prediction: Labels) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """For each strip: its runs' lengths, and their boundary flag, true value and predicted value as three bytes."""
    for true, predicted in zip(truth.strips, prediction.strips, strict=True):
        # Where a run ends in both images, the repeated end gives a harmless run of no pixels.
        ends = np.sort(np.concatenate([true.ends, predicted.ends]), kind="stable")
        keys = true.values[true.ends.searchsorted(ends)].astype(np.int64) << 8
        keys |= predicted.values[predicted.ends.searchsorted(ends)] & 255
        lengths = ends.astype(np.int64) + 1
        lengths[1:] = ends[1:] - ends[:-1]
        yield lengths, keys


def tally(truth: Labels, prediction: Labels) -> Tally:
    counts = np.zeros(2**17, np.int64)
    for lengths, keys in combined_runs(truth, prediction):
        np.add.at(counts, keys, lengths)
    found = np.flatnonzero(counts)
    return Tally(found >> 16 == 1, found >> 8 & 255, found & 255, counts[found])


def _decode(image: pyvips.Image, path: Path, page: pyvips.Image, *, with_boundary: bool) -> Labels:
    size, bands = (image.width, image.height), image.bands
    if size != (page.width, page.height):
        # The rest of the file is decoded too, or damage below the scored part would go unnoticed.
        check_labels(path)
        image = image.crop(0, 0, page.width, page.height)
    runs, is_transparent = [], False
    for _, strip in strips(image, path):
        ends = _run_ends(strip.ravel(), bands)
        pixels = strip.reshape(-1, bands).take(ends, axis=0).astype(np.uint16)
        if bands > _ALPHA and pixels[:, _ALPHA].min() < 255:
            is_transparent = True
            # The official tool blends on black.
            pixels = (pixels * pixels[:, _ALPHA:] + 127) // 255
        values = pixels[:, _BLUE if bands > 1 else 0].copy()
        if with_boundary:
            values |= pixels[:, _RED] >> 7 << 8
        runs.append(Runs(ends.astype(np.int32), values))
    return Labels(path, size, runs, is_transparent)


def _run_ends(samples: Pixels, bands: int) -> NDArray[np.intp]:
    # Comparing all bytes in place is faster than picking out a band.
    differs = np.empty(len(samples), bool)
    np.not_equal(samples[bands:], samples[:-bands], out=differs[:-bands])
    differs[-bands:] = True
    ends = differs.nonzero()[0] // bands
    distinct: NDArray[np.intp] = ends[np.append(ends[1:] != ends[:-1], True)]
    return distinct
